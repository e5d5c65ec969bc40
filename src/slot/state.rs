//! A slot's state word and every transition on it. `docs/design.md` has the diagram.
//!
//! Each write is a read-modify-write, so a Release reaches every later Acquire on the word,
//! whatever came between them.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use crate::sys::{self, AtomicU32};

const PHASE: u32 = 0b111;
/// No worker.
const EMPTY: u32 = 0;
/// A worker that anyone may claim.
const IDLE: u32 = 1;
/// Claimed by a call that is about to post a job.
const STARTING: u32 = 2;
/// Claimed by a permit.
const RESERVED: u32 = 3;
/// A job is posted, and the worker has not finished it.
const RUNNING: u32 = 4;
/// The worker has been told to leave. Until it has, a claimer may take it back.
const RETIRING: u32 = 5;

/// The worker may be asleep on the futex. Only the worker sets and clears this.
const PARKED: u32 = 1 << 3;
/// The slot's idle hint was cleared. Whoever next makes the slot idle must set it again.
const HIDDEN: u32 = 1 << 4;
/// The pool is closed: no more claims, and the worker leaves when it is idle. Never cleared.
const CLOSED: u32 = 1 << 5;
/// The posted job has a name.
const NAMED: u32 = 1 << 6;
/// The posted task is the pool's own. While `RESERVED`, the permit keeps the slot after it.
const CHORE: u32 = 1 << 7;

/// What a claim is for. Shutdown waits for a start, and not for a permit.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Intent {
    Start = STARTING,
    Reserve = RESERVED,
}

/// What a claim is spent on.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Posting {
    Job = RUNNING,
    NamedJob = RUNNING | NAMED,
    /// Frees the slot as a job does, and is not counted as one.
    Chore = RUNNING | CHORE,
    /// Runs on behalf of a permit, which keeps the slot.
    Errand = RESERVED | CHORE,
}

/// What a worker is to do next.
pub(crate) enum Order {
    Run,
    RunErrand,
    /// Leave, unless a claimer is faster.
    Leave,
    /// The pool is closed and the worker is idle: it is to retire itself.
    Retire,
}

/// What a successful claim on a vacant slot found there.
pub(crate) enum Vacancy {
    Empty,
    Retiring,
}

#[must_use]
#[derive(PartialEq)]
pub(crate) enum Hint {
    Intact,
    MustRestore,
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

    #[inline]
    fn hint(self) -> Hint {
        if self.has(HIDDEN) { Hint::MustRestore } else { Hint::Intact }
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

    pub(crate) fn is_retiring(self) -> bool {
        self.phase() == RETIRING
    }

    /// A job is accepted, or is about to be.
    pub(crate) fn has_job(self) -> bool {
        matches!(self.phase(), STARTING | RUNNING)
    }

    /// The worker took its job without having to be woken.
    #[inline]
    pub(crate) fn is_running_hot(self) -> bool {
        self.phase() == RUNNING && !self.is_parked()
    }

    pub(crate) fn is_vacant(self) -> bool {
        matches!(self.phase(), EMPTY | RETIRING)
    }

    #[inline]
    pub(crate) fn is_parked(self) -> bool {
        self.has(PARKED)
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
    pub(crate) fn is_chore(self) -> bool {
        self.has(CHORE)
    }

    #[inline]
    pub(crate) fn order(self) -> Option<Order> {
        match self.phase() {
            RUNNING => Some(Order::Run),
            RESERVED if self.is_chore() => Some(Order::RunErrand),
            RETIRING => Some(Order::Leave),
            IDLE if self.is_closed() => Some(Order::Retire),
            _ => None,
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
    fn change(&self, ordering: Ordering, change: impl Fn(Snapshot) -> u32) -> Snapshot {
        let (Ok(old) | Err(old)) = self.update(ordering, |old| Some(change(old)));
        old
    }

    #[inline]
    fn wake_if_parked(&self, old: Snapshot) {
        if old.is_parked() {
            sys::futex_wake(&self.0);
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
        // ORDERING: pairs with the Release in `post` for the worker, in `finish_errand` for a
        // permit, in `make_idle` for a retirement pass, and in `vacate` for shutdown.
        Snapshot(self.0.load(Acquire))
    }

    // A claimer's transitions.

    #[inline]
    pub(crate) fn claim_idle(&self, intent: Intent) -> Result<(), Snapshot> {
        // Guess the word of a spinning worker: a load first would fetch the cache line twice.
        let mut seen = Snapshot(IDLE);
        loop {
            let claimed = seen.with_phase(intent as u32);
            // ORDERING: pairs with the Release in `make_idle`, or in `vacate` if a worker has moved
            // in since: the last owner is done with the slot.
            match self.0.compare_exchange(seen.0, claimed, Acquire, Relaxed) {
                Ok(_) => return Ok(()),
                Err(word) => seen = Snapshot(word),
            }
            if !seen.is_idle() || seen.is_closed() {
                return Err(seen);
            }
        }
    }

    pub(crate) fn claim_vacant(&self, intent: Intent) -> Result<Vacancy, Snapshot> {
        // ORDERING: pairs with the Release in `vacate` or `make_idle`, as in `claim_idle`.
        let old = self.update(Acquire, |old| {
            (old.is_vacant() && !old.is_closed()).then(|| old.with_phase(intent as u32))
        })?;
        Ok(if old.is_empty() { Vacancy::Empty } else { Vacancy::Retiring })
    }

    /// Publishes the job cell. Returns whether the worker had to be woken.
    #[inline]
    pub(crate) fn post(&self, intent: Intent, posting: Posting) -> bool {
        // Only the claimer changes the phase now, so an addition does it and cannot fail.
        // ORDERING: pairs with the Acquire in the worker's `load_acquire`.
        let old = Snapshot(self.0.fetch_add(posting as u32 - intent as u32, Release));
        self.wake_if_parked(old);
        old.is_parked()
    }

    #[inline]
    pub(crate) fn unreserve(&self) -> Hint {
        let old = self.make_idle(PARKED | CLOSED);
        if old.is_closed() {
            self.wake_if_parked(old);
        }
        old.hint()
    }

    /// Records that the idle hint was cleared. Fails if the slot is idle by now.
    pub(crate) fn hide(&self) -> Result<(), Snapshot> {
        // ORDERING: pairs with the Acquire in `make_idle` and `install_worker`, so that the hint is
        // restored after it was cleared and not before.
        let result = self.update(Release, |old| (!old.is_idle()).then_some(old.0 | HIDDEN));
        result.map(drop)
    }

    #[inline]
    fn make_idle(&self, kept_flags: u32) -> Snapshot {
        // ORDERING: Release pairs with the next claim; Acquire pairs with `hide`.
        self.change(AcqRel, |old| old.0 & kept_flags | IDLE)
    }

    // The worker's transitions.

    /// Makes an empty slot idle, for a thread that no caller asked for.
    pub(crate) fn install_worker(&self) -> Option<Hint> {
        // ORDERING: pairs with the Release in `hide`, and in `vacate` for the last worker's counters.
        let result =
            self.update(Acquire, |old| (old.is_empty() && !old.is_closed()).then_some(IDLE));
        result.ok().map(Snapshot::hint)
    }

    /// Sleeps unless there is an order. May return early.
    pub(crate) fn park(&self) {
        if let Ok(old) = self.update(Relaxed, |old| old.order().is_none().then_some(old.0 | PARKED))
        {
            sys::futex_wait(&self.0, old.0 | PARKED);
        }
    }

    #[inline]
    pub(crate) fn finish(&self) -> Hint {
        self.make_idle(CLOSED).hint()
    }

    pub(crate) fn finish_errand(&self) {
        // ORDERING: pairs with the Acquire in the permit's `load_acquire`: the cell is free again.
        self.0.fetch_and(!(CHORE | PARKED), Release);
    }

    /// Empties the slot if `may` still holds.
    pub(crate) fn vacate(&self, may: impl Fn(Snapshot) -> bool) -> Option<Snapshot> {
        // ORDERING: pairs with the Acquire in the next claim or `install_worker`, and in shutdown's
        // `load_acquire`.
        let result =
            self.update(Release, |old| may(old).then_some(old.0 & (HIDDEN | CLOSED) | EMPTY));
        result.ok()
    }

    // Housekeeping.

    pub(crate) fn retire(&self) -> bool {
        let result = self.update(Relaxed, |old| old.is_idle().then(|| old.with_phase(RETIRING)));
        result.inspect(|&old| self.wake_if_parked(old)).is_ok()
    }

    pub(crate) fn close(&self) {
        let old = Snapshot(self.0.fetch_or(CLOSED, Relaxed));
        if old.is_idle() {
            self.wake_if_parked(old);
        }
    }
}
