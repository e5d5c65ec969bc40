//! A slot's state word and every transition on it. `docs/design.md` has the diagram.
//!
//! Each write is a read-modify-write, so a Release reaches every later Acquire on the word,
//! whatever came between them. The worker sleeps on this same word, so no wake-up is lost: either
//! `park` finds the order, or whoever gives it finds `PARKED`.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use crate::sync::{Time, spin};
use crate::sys::{self, AtomicU32};

const PHASE: u32 = 0b111;
/// No worker.
const EMPTY: u32 = 0;
/// The keeper is creating the worker.
const CREATING: u32 = 1;
/// A worker that anyone may claim.
const IDLE: u32 = 2;
/// Claimed by a call that is about to post a job.
const STARTING: u32 = 3;
/// Claimed by a permit.
const RESERVED: u32 = 4;
/// Claimed by `for_each`.
const HELPING: u32 = 5;
/// A job is posted, and the worker has not finished it.
const RUNNING: u32 = 6;
/// The worker has been told to leave. Until it has, the keeper may take it back.
const RETIRING: u32 = 7;

/// The worker may be asleep on the futex. Only the worker sets and clears this.
const PARKED: u32 = 1 << 3;
/// The slot's idle hint was cleared. Whoever next makes the slot idle must set it again.
const HIDDEN: u32 = 1 << 4;
/// The pool is closed: no more claims, and the worker leaves when it is idle. Never cleared.
const CLOSED: u32 = 1 << 5;
/// The posted job has a name.
const NAMED: u32 = 1 << 6;
/// The posted job is the pool's own, and only has the worker reset its priority.
const RESETS_PRIORITY: u32 = 1 << 7;
/// The claimer has posted a call, after which it keeps the slot.
const CALL_POSTED: u32 = 1 << 8;
/// The worker has begun the call, so it can no longer be taken back.
const CALL_BEGUN: u32 = 1 << 9;
/// The claimer may be asleep on the futex until the call ends.
const CLAIMER_PARKED: u32 = 1 << 10;
const CALL: u32 = CALL_POSTED | CALL_BEGUN | CLAIMER_PARKED;
/// The worker is to think again before it sleeps, as the pool is being kept warm.
const NUDGED: u32 = 1 << 11;

/// What a claim is for.
pub(crate) trait Intent {
    const PHASE: u32;
}

/// An intent whose claim outlasts a call on the worker, and can be given back.
pub(crate) trait Holding: Intent {}

/// To post a job at once. Shutdown waits for that.
pub(crate) enum ToStart {}
/// To back a permit. Shutdown does not wait for that.
pub(crate) enum ToReserve {}
/// To take part in a `for_each`. Shutdown waits for that.
pub(crate) enum ToHelp {}

impl Intent for ToStart {
    const PHASE: u32 = STARTING;
}

impl Intent for ToReserve {
    const PHASE: u32 = RESERVED;
}

impl Intent for ToHelp {
    const PHASE: u32 = HELPING;
}

impl Holding for ToReserve {}
impl Holding for ToHelp {}

/// What a claim does if the worker is asleep.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfAsleep {
    Pass,
    Take,
    /// The claimer must then clear the slot's idle hint.
    TakeAndHide,
}

/// The job that a claim is spent on.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Posting {
    Job = RUNNING,
    NamedJob = RUNNING | NAMED,
    /// Frees the slot as a job does, and is not counted as one.
    ResetPriority = RUNNING | RESETS_PRIORITY,
}

/// What a worker is to do next.
pub(crate) enum Order {
    RunJob,
    /// Run the call, unless the claimer takes it back first.
    RunCall,
    /// Leave, unless the keeper takes the worker back first.
    Leave,
    /// The pool is closed and the worker is idle: it is to retire itself.
    Retire,
}

/// Shows that a slot has just become idle.
#[must_use]
pub(crate) struct BecameIdle {
    pub(crate) needs_hint: bool,
}

/// The word at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot(u32);

impl Snapshot {
    #[inline]
    fn phase(self) -> u32 {
        self.0 & PHASE
    }

    #[inline]
    fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    #[inline]
    fn with_phase(self, phase: u32) -> u32 {
        self.0 & !PHASE | phase
    }

    pub(crate) fn has_worker(self) -> bool {
        !matches!(self.phase(), EMPTY | CREATING)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.phase() == EMPTY
    }

    #[inline]
    pub(crate) fn is_idle(self) -> bool {
        self.phase() == IDLE
    }

    pub(crate) fn is_reserved(self) -> bool {
        self.phase() == RESERVED
    }

    pub(crate) fn is_helping(self) -> bool {
        self.phase() == HELPING
    }

    /// Claimed, with nothing posted.
    pub(crate) fn is_held(self) -> bool {
        matches!(self.phase(), STARTING | RESERVED | HELPING) && !self.has_call()
    }

    pub(crate) fn is_retiring(self) -> bool {
        self.phase() == RETIRING
    }

    /// A user's job is accepted, or is about to be.
    pub(crate) fn has_job(self) -> bool {
        matches!(self.phase(), STARTING | RUNNING) && !self.resets_priority()
    }

    /// The worker took its job without having to be woken.
    #[inline]
    pub(crate) fn is_running_hot(self) -> bool {
        self.phase() == RUNNING && !self.is_parked()
    }

    #[inline]
    pub(crate) fn is_parked(self) -> bool {
        self.has(PARKED)
    }

    /// For the word from which a posted job or call was taken: undoes the poster's `note_wake`.
    #[inline]
    pub(crate) fn note_awake(self, spin: &spin::Policy) {
        if self.is_parked() {
            spin.note_awake();
        }
    }

    /// A job has been posted, or a call has begun.
    pub(crate) fn is_running(self) -> bool {
        self.phase() == RUNNING && !self.resets_priority() || self.has(CALL_BEGUN)
    }

    #[inline]
    pub(crate) fn is_hidden(self) -> bool {
        self.has(HIDDEN)
    }

    #[inline]
    pub(crate) fn is_closed(self) -> bool {
        self.has(CLOSED)
    }

    #[inline]
    pub(crate) fn is_named(self) -> bool {
        self.has(NAMED)
    }

    #[inline]
    pub(crate) fn resets_priority(self) -> bool {
        self.has(RESETS_PRIORITY)
    }

    #[inline]
    pub(crate) fn has_call(self) -> bool {
        self.has(CALL_POSTED)
    }

    #[inline]
    pub(crate) fn order(self) -> Option<Order> {
        match self.phase() {
            RUNNING => Some(Order::RunJob),
            RETIRING => Some(Order::Leave),
            IDLE if self.is_closed() => Some(Order::Retire),
            _ => self.has_call().then_some(Order::RunCall),
        }
    }
}

#[repr(transparent)]
pub(crate) struct State(AtomicU32);

impl State {
    pub(crate) fn new() -> Self {
        Self(AtomicU32::new(EMPTY | HIDDEN))
    }

    /// Returns the word as it was, whether or not `change` accepted it.
    #[inline]
    fn update(
        &self,
        ordering: Ordering,
        change: impl Fn(Snapshot) -> Option<u32>,
    ) -> Result<Snapshot, Snapshot> {
        let result = self.0.fetch_update(ordering, Relaxed, |word| change(Snapshot(word)));
        result.map(Snapshot).map_err(Snapshot)
    }

    #[inline]
    pub(crate) fn wake_if_parked(&self, old: Snapshot) {
        if old.is_parked() {
            sys::futex_wake_one(&self.0);
        }
    }

    /// The word, with no claim to see what led to it.
    #[inline]
    pub(crate) fn load_relaxed(&self) -> Snapshot {
        Snapshot(self.0.load(Relaxed))
    }

    /// The word, and everything that led to it.
    #[inline]
    pub(crate) fn load_acquire(&self) -> Snapshot {
        // ORDERING: pairs with the Release in `publish` for the worker, in `finish_call` for the
        // claimer, and in `make_idle` for a retirement pass and for shutdown.
        Snapshot(self.0.load(Acquire))
    }

    /// Makes the slot idle if `may` holds, and clears every flag but `kept`.
    #[inline]
    fn make_idle(&self, kept: u32, may: impl Fn(Snapshot) -> bool) -> Option<BecameIdle> {
        // ORDERING: Release pairs with `claim` and `load_acquire`; Acquire pairs with `hide`.
        let old = self.update(AcqRel, |old| may(old).then_some(old.0 & kept | IDLE)).ok()?;
        if old.is_closed() && kept & PARKED != 0 {
            self.wake_if_parked(old);
        }
        Some(BecameIdle { needs_hint: old.has(HIDDEN) })
    }

    // A claimer's transitions.

    #[inline]
    pub(crate) fn claim<I: Intent>(&self, if_asleep: IfAsleep) -> Result<(), Snapshot> {
        // Guess the word of a polling worker: a load first would fetch the cache line twice.
        let mut seen = Snapshot(IDLE);
        loop {
            let hides = seen.is_parked() && if_asleep == IfAsleep::TakeAndHide;
            let claimed = seen.with_phase(I::PHASE) | if hides { HIDDEN } else { 0 };
            // ORDERING: pairs with the Release in `make_idle`: the last owner is done with the
            // slot.
            match self.0.compare_exchange(seen.0, claimed, Acquire, Relaxed) {
                Ok(_) => return Ok(()),
                Err(word) => seen = Snapshot(word),
            }
            if !seen.is_idle()
                || seen.is_closed()
                || seen.is_parked() && if_asleep == IfAsleep::Pass
            {
                return Err(seen);
            }
        }
    }

    /// Publishes the job cell. The caller must wake the worker if the old word says so.
    #[inline]
    #[must_use]
    fn publish(&self, change: u32) -> Snapshot {
        // Only the claimer changes these bits now, so an addition does it and cannot fail.
        // ORDERING: pairs with the Acquire in the worker's `load_acquire` and `begin_call`.
        Snapshot(self.0.fetch_add(change, Release))
    }

    #[inline]
    #[must_use]
    pub(crate) fn post<I: Intent>(&self, posting: Posting) -> Snapshot {
        self.publish(posting as u32 - I::PHASE)
    }

    #[inline]
    #[must_use]
    pub(crate) fn post_call(&self) -> Snapshot {
        self.publish(CALL_POSTED)
    }

    /// Fails if the worker has begun the call, or is done with it.
    #[inline]
    pub(crate) fn take_call_back(&self) -> Option<Snapshot> {
        self.update(Relaxed, |old| (old.0 & CALL == CALL_POSTED).then_some(old.0 & !CALL)).ok()
    }

    /// Sleeps unless the call has ended. May return early. The worker is not asleep on the word
    /// meanwhile, so the wake-up that `finish_call` gives is the claimer's.
    pub(crate) fn park_during_call(&self) {
        if let Ok(old) =
            self.update(Relaxed, |old| old.has_call().then_some(old.0 | CLAIMER_PARKED))
        {
            Time::NEVER.sleep_on(&self.0, old.0 | CLAIMER_PARKED);
        }
    }

    #[inline]
    pub(crate) fn give_back(&self) -> BecameIdle {
        self.make_idle(PARKED | NUDGED | CLOSED, |_| true).expect("unconditional")
    }

    /// Records that the idle hint was cleared. Fails if the slot is idle by now.
    pub(crate) fn hide(&self) -> Result<(), Snapshot> {
        // ORDERING: pairs with the Acquire in `make_idle`, so that the hint is restored after it
        // was cleared and not before.
        let result = self.update(Release, |old| (!old.is_idle()).then_some(old.0 | HIDDEN));
        result.map(drop)
    }

    // The worker's transitions.

    /// Sleeps until `until`, unless there is an order or a nudge. May return early.
    pub(crate) fn park(&self, until: Time) {
        let may_sleep = |old: Snapshot| old.order().is_none() && !old.has(NUDGED);
        if let Ok(old) = self.update(Relaxed, |old| may_sleep(old).then_some(old.0 | PARKED)) {
            until.sleep_on(&self.0, old.0 | PARKED);
        }
        // With an order, the flag stays until that is done, to show that the worker was woken.
        // ORDERING: pairs with `nudge`: the worker sees for how long it is to poll.
        let _ =
            self.update(Acquire, |old| old.order().is_none().then_some(old.0 & !(PARKED | NUDGED)));
    }

    #[inline]
    pub(crate) fn finish_job(&self) -> BecameIdle {
        self.make_idle(CLOSED, |_| true).expect("unconditional")
    }

    /// Fails if the claimer has taken the call back.
    #[inline]
    pub(crate) fn begin_call(&self) -> Option<Snapshot> {
        // ORDERING: pairs with the Release in `publish`.
        self.update(Acquire, |old| old.has_call().then_some(old.0 | CALL_BEGUN)).ok()
    }

    #[inline]
    pub(crate) fn finish_call(&self) {
        // ORDERING: pairs with the Acquire in the claimer's `load_acquire`: the cell is free again.
        if self.0.fetch_and(!(CALL | PARKED), Release) & CLAIMER_PARKED != 0 {
            sys::futex_wake_one(&self.0);
        }
    }

    /// Empties the slot if `may` still holds.
    pub(crate) fn vacate(&self, may: impl Fn(Snapshot) -> bool) -> bool {
        // ORDERING: pairs with the Acquire in `begin_creating`.
        self.update(Release, |old| may(old).then_some(old.0 & (HIDDEN | CLOSED) | EMPTY)).is_ok()
    }

    // The keeper's transitions.

    pub(crate) fn begin_creating(&self) -> bool {
        let is_open = |old: Snapshot| old.is_empty() && !old.is_closed();
        // ORDERING: pairs with the Release in `vacate`: the last worker is done with the slot.
        self.update(Acquire, |old| is_open(old).then_some(old.with_phase(CREATING))).is_ok()
    }

    pub(crate) fn install_worker(&self) -> BecameIdle {
        self.make_idle(PARKED | NUDGED | CLOSED, |_| true).expect("unconditional")
    }

    pub(crate) fn take_back(&self) -> Option<BecameIdle> {
        self.make_idle(PARKED | NUDGED | CLOSED, |old| old.is_retiring() && !old.is_closed())
    }

    // Anyone's transitions.

    pub(crate) fn retire(&self) -> bool {
        let result = self.update(Relaxed, |old| old.is_idle().then(|| old.with_phase(RETIRING)));
        result.inspect(|&old| self.wake_if_parked(old)).is_ok()
    }

    pub(crate) fn nudge(&self) {
        // ORDERING: pairs with the Acquire in `park`.
        let old = Snapshot(self.0.fetch_or(NUDGED, Release));
        if old.order().is_none() {
            self.wake_if_parked(old);
        }
    }

    pub(crate) fn close(&self) {
        let old = Snapshot(self.0.fetch_or(CLOSED, Relaxed));
        if old.is_idle() {
            self.wake_if_parked(old);
        }
    }
}
