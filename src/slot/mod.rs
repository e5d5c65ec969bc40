//! One slot: its state word, its job cell and its counters, and the rights that guard the cell.
//!
//! 1. Only the holder of the slot's one [`Claim`] writes the cell. Posting a job spends the claim,
//!    and posting a call borrows it until the call is over.
//! 2. Only the holder of the slot's one [`WorkerToken`] runs the cell, and only once it has seen a
//!    job posted, or has begun a call.
//! 3. After a job is posted, only that worker can make the slot claimable again.
#![allow(unsafe_code)]

mod call;
mod counters;
mod job;
pub(crate) mod state;

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use counters::{JobCounters, JobSeq};
use job::JobCell;
pub use job::MAX_INLINE_JOB;
pub(crate) use job::{Run, Signal, Task, run_detached};
use state::State;
pub(crate) use state::{
    BecameIdle, Holding, IfAsleep, Intent, Order, Posting, Snapshot, ToHelp, ToReserve, ToStart,
};

use crate::sync::panics::Panics;
use crate::sync::{AtomicTime, Time, spin};
use crate::sys::{self, AtomicU32, UnsafeCell};

/// A hand-off touches only the first 64 bytes: `state`, `posted`, and the cell up to the end of an
/// inline job.
#[repr(C)]
pub(crate) struct Slot {
    state: State,
    /// Jobs ever posted here, wrapping. Written under a claim.
    posted: AtomicU32,
    cell: UnsafeCell<JobCell>,
    pub(crate) counters: JobCounters,
    /// When the worker was first seen idle, or `NEVER` if it has not been since its last use.
    idle_since: AtomicTime,
    /// When the job began, or when it was posted to a sleeping worker. `NEVER` between jobs.
    started_at: AtomicTime,
    /// The CPU of the caller that last woke the worker, or `u32::MAX`.
    waker_cpu: AtomicU32,
}

// SAFETY: rules 1 to 3 give the cell to one thread at a time, and every task in it is `Send`.
unsafe impl Sync for Slot {}

/// Ties a right to the slot that granted it.
struct Right(usize);

/// The right to post one job, and under a [`Holding`] intent any number of calls before it.
#[must_use]
pub(crate) struct Claim<I> {
    right: Right,
    index: usize,
    intent: PhantomData<I>,
}

impl<I> Claim<I> {
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.index
    }
}

/// The right to be a slot's worker.
#[must_use]
pub(crate) struct WorkerToken(Right);

/// A worker's token while its job has run and its slot is not yet free.
#[must_use]
pub(crate) struct JobRan(WorkerToken);

/// When and where a caller woke a worker.
pub(crate) struct Wake {
    pub(crate) time: Time,
    pub(crate) cpu: Option<u32>,
}

impl Slot {
    pub(crate) fn new() -> Self {
        Self {
            state: State::new(),
            posted: AtomicU32::new(0),
            cell: UnsafeCell::new(JobCell::new()),
            counters: JobCounters::new(),
            idle_since: AtomicTime::new(Time::NEVER),
            started_at: AtomicTime::new(Time::NEVER),
            waker_cpu: AtomicU32::new(u32::MAX),
        }
    }

    #[inline]
    fn grant(&self) -> Right {
        Right(ptr::from_ref(self).addr())
    }

    #[inline]
    fn check(&self, right: &Right) {
        assert!(right.0 == self.grant().0);
    }

    // For anyone.

    #[inline]
    pub(crate) fn load_relaxed(&self) -> Snapshot {
        self.state.load_relaxed()
    }

    pub(crate) fn load_acquire(&self) -> Snapshot {
        self.state.load_acquire()
    }

    #[inline]
    pub(crate) fn posted(&self) -> u32 {
        self.posted.load(Relaxed)
    }

    pub(crate) fn hide(&self) -> Result<(), Snapshot> {
        self.state.hide()
    }

    pub(crate) fn retire(&self) -> bool {
        self.state.retire()
    }

    pub(crate) fn close(&self) {
        self.state.close();
    }

    pub(crate) fn nudge(&self) {
        self.state.nudge();
    }

    /// Whether a polling worker has yet to see its job. That lasts only if it has lost its CPU.
    pub(crate) fn is_yet_to_begin(&self) -> bool {
        self.load_relaxed().is_running_hot() && self.started_at.get() == Time::NEVER
    }

    /// For a slot that was seen running. Zero if the worker has yet to begin.
    pub(crate) fn running_for(&self) -> Duration {
        Time::now() - self.started_at.get()
    }

    /// Since when the worker has been idle. If nobody has noted that yet, the answer is `now`.
    pub(crate) fn idle_since(&self, now: Time) -> Time {
        match self.idle_since.get() {
            Time::NEVER => {
                self.idle_since.set(now);
                now
            }
            since => since,
        }
    }

    // For a claimer.

    #[inline]
    pub(crate) fn claim<I: Intent>(
        &self,
        index: usize,
        if_asleep: IfAsleep,
    ) -> Result<Claim<I>, Snapshot> {
        self.state.claim::<I>(if_asleep)?;
        Ok(Claim { right: self.grant(), index, intent: PhantomData })
    }

    /// Returns the job's number in the slot's wrapping count.
    #[inline]
    pub(crate) fn post<I: Intent, J: Send>(
        &self,
        claim: Claim<I>,
        spin: &spin::Policy,
        posting: Posting,
        task: Task<J, impl Run<J>>,
    ) -> u32 {
        self.check(&claim.right);
        let posted = self.posted().wrapping_add(1);
        self.posted.store(posted, Relaxed);
        // SAFETY: rule 1. The claim is this slot's, and is spent here.
        self.cell.with_mut(|cell| unsafe { (*cell).put(task) });
        self.wake_if_parked(self.state.post::<I>(posting), spin);
        posted
    }

    #[inline]
    fn wake_if_parked(&self, old: Snapshot, spin: &spin::Policy) {
        if old.is_parked() {
            self.wake(old, spin);
        }
    }

    /// The worker's own clock would include the time that it takes to wake.
    #[cold]
    fn wake(&self, old: Snapshot, spin: &spin::Policy) {
        self.waker_cpu.store(sys::os::current_cpu().unwrap_or(u32::MAX), Relaxed);
        self.started_at.set(Time::now());
        spin.note_wake();
        self.state.wake_if_parked(old);
    }

    #[inline]
    pub(crate) fn give_back(&self, claim: Claim<impl Holding>) -> BecameIdle {
        self.check(&claim.right);
        self.idle_since.set(Time::NEVER);
        self.state.give_back()
    }

    // For the keeper.

    /// Has `create` make a worker, unless the slot is closed or has one. If it fails, it must have
    /// dropped the token.
    pub(crate) fn install_worker<E>(
        &self,
        create: impl FnOnce(WorkerToken) -> Result<(), E>,
    ) -> Option<Result<BecameIdle, E>> {
        self.state.begin_creating().then(|| {
            self.idle_since.set(Time::NEVER);
            create(WorkerToken(self.grant())).inspect_err(|_| _ = self.state.vacate(|_| true))?;
            Ok(self.state.install_worker())
        })
    }

    /// Keeps a retiring worker, if it has yet to leave.
    pub(crate) fn take_back(&self) -> Option<BecameIdle> {
        self.load_relaxed().is_retiring().then(|| self.idle_since.set(Time::NEVER))?;
        self.state.take_back()
    }

    // For the worker.

    /// Sleeps until `until`, unless there is an order. Returns the wake-up, if a posting gave one.
    pub(crate) fn park(&self, until: Time) -> Option<Wake> {
        self.state.park(until);
        let time = Some(self.started_at.get()).filter(|&time| time != Time::NEVER)?;
        self.started_at.set(Time::NEVER);
        Some(Wake { time, cpu: Some(self.waker_cpu.load(Relaxed)).filter(|&cpu| cpu != u32::MAX) })
    }

    #[inline]
    pub(crate) fn run_job(
        &self,
        token: WorkerToken,
        panics: &Panics,
        now: Time,
    ) -> (JobRan, Signal) {
        self.check(&token.0);
        self.started_at.set(now);
        assert!(matches!(self.state.load_acquire().order(), Some(Order::RunJob)));
        // SAFETY: rule 2, checked above. By rule 3 nobody can claim the slot until we allow it.
        let signal = self.cell.with_mut(|cell| unsafe { (*cell).run(panics) });
        self.started_at.set(Time::NEVER);
        (JobRan(token), signal)
    }

    #[inline]
    pub(crate) fn finish_job(&self, JobRan(token): JobRan) -> (WorkerToken, BecameIdle) {
        self.check(&token.0);
        self.idle_since.set(Time::NEVER);
        (token, self.state.finish_job())
    }

    /// Ends a job and empties the slot in one step, for a worker that must not run another.
    pub(crate) fn finish_job_and_leave(&self, JobRan(token): JobRan) {
        self.check(&token.0);
        self.state.vacate(|_| true);
    }

    /// Empties the slot, unless the keeper has taken the worker back.
    pub(crate) fn leave(&self, token: WorkerToken) -> Result<(), WorkerToken> {
        self.check(&token.0);
        if self.state.vacate(Snapshot::is_retiring) { Ok(()) } else { Err(token) }
    }
}
