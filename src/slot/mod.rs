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
mod state;

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use counters::{JobCounters, JobSeq};
use job::JobCell;
pub use job::MAX_INLINE_JOB;
pub(crate) use job::{Run, Signal, Task, run_detached};
use state::State;
pub(crate) use state::{BecameIdle, Holding, Intent, Order, Posting, Reserve, Snapshot, Start};

use crate::sync::panics::Panics;
use crate::sync::{AtomicTime, Time, spin};
use crate::sys::{AtomicU32, Label, UnsafeCell};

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
    pub(crate) job_name: Label,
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

impl Slot {
    pub(crate) fn new() -> Self {
        Self {
            state: State::new(),
            posted: AtomicU32::new(0),
            cell: UnsafeCell::new(JobCell::new()),
            counters: JobCounters::new(),
            idle_since: AtomicTime::new(Time::NEVER),
            job_name: Label::default(),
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
    pub(crate) fn claim<I: Intent>(&self, index: usize) -> Result<Claim<I>, Snapshot> {
        self.state.claim::<I>()?;
        Ok(Claim { right: self.grant(), index, intent: PhantomData })
    }

    #[inline]
    pub(crate) fn post<I: Intent, J: Send>(
        &self,
        claim: Claim<I>,
        posting: Posting,
        task: Task<J, impl Run<J>>,
    ) {
        self.check(&claim.right);
        self.posted.store(self.posted().wrapping_add(1), Relaxed);
        // SAFETY: rule 1. The claim is this slot's, and is spent here.
        self.cell.with_mut(|cell| unsafe { (*cell).put(task) });
        if self.state.post::<I>(posting) {
            spin::note_wake();
        }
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

    pub(crate) fn park(&self) {
        self.state.park();
    }

    #[inline]
    pub(crate) fn run_job(&self, token: WorkerToken, panics: &Panics) -> (JobRan, Signal) {
        self.check(&token.0);
        assert!(matches!(self.state.load_acquire().order(), Some(Order::RunJob)));
        // SAFETY: rule 2, checked above. By rule 3 nobody can claim the slot until we allow it.
        let signal = self.cell.with_mut(|cell| unsafe { (*cell).run(panics) });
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
