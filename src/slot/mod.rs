//! A slot: the job cell, and the rights that guard it.
//!
//! 1. Only the holder of the slot's one [`Claim`] writes the cell, and posting spends the claim.
//! 2. Only the holder of the slot's one [`WorkerToken`] runs the cell, and only once it has observed
//!    a posting.
//! 3. After a posting, only the token can make the slot claimable or give the claim back.
#![allow(unsafe_code)]

pub(crate) mod counters;
pub(crate) mod job;
pub(crate) mod state;

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use crate::slot::counters::JobCounters;
use crate::slot::job::{JobCell, Run, Signal, Task};
use crate::slot::state::{Hint, Intent, Order, Posting, Snapshot, State, Vacancy};
use crate::sync::panics::Panics;
use crate::sync::spin;
use crate::sys::{AtomicU32, AtomicU64, Label, UnsafeCell};

/// A hand-off touches only the first 64 bytes: `state`, `posted`, and the cell up to the end of an
/// inline job.
#[repr(C)]
pub(crate) struct Slot {
    state: State,
    /// Jobs ever posted here, wrapping. Written under a claim.
    posted: AtomicU32,
    cell: UnsafeCell<JobCell>,
    pub(crate) counters: JobCounters,
    /// When the worker was first seen resting, on the pool's clock, or `UNDATED`.
    idle_since: AtomicU64,
    pub(crate) job_name: Label,
}

// SAFETY: rules 1 to 3 give the cell to one thread at a time, and every task in it is `Send`.
unsafe impl Sync for Slot {}

const UNDATED: u64 = 0;

/// Ties a right to the slot that granted it.
struct Right {
    index: usize,
    address: usize,
}

/// The right to post one job.
#[must_use]
pub(crate) struct Claim {
    right: Right,
    intent: Intent,
}

/// The right to be a slot's worker.
#[must_use]
pub(crate) struct WorkerToken(Right);

impl Claim {
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.right.index
    }
}

impl Slot {
    pub(crate) fn new() -> Self {
        Self {
            state: State::new(),
            posted: AtomicU32::new(0),
            cell: UnsafeCell::new(JobCell::new()),
            counters: JobCounters::new(),
            idle_since: AtomicU64::new(UNDATED),
            job_name: Label::default(),
        }
    }

    #[inline]
    fn grant(&self, index: usize) -> Right {
        let address = ptr::from_ref(self).addr();
        Right { index, address }
    }

    #[inline]
    fn check(&self, right: &Right) {
        assert!(right.address == ptr::from_ref(self).addr());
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
    pub(crate) fn date(&self, now: u64) -> u64 {
        match self.idle_since.load(Relaxed) {
            UNDATED => {
                self.idle_since.store(now, Relaxed);
                now
            }
            since => since,
        }
    }

    #[inline]
    fn undate(&self) {
        self.idle_since.store(UNDATED, Relaxed);
    }

    // Winning a right.

    #[inline]
    pub(crate) fn claim_idle(&self, index: usize, intent: Intent) -> Result<Claim, Snapshot> {
        self.state.claim_idle(intent)?;
        let right = self.grant(index);
        Ok(Claim { right, intent })
    }

    /// If the slot was empty, the claimer also gets the token, and must find it a thread.
    pub(crate) fn claim_vacant(
        &self,
        index: usize,
        intent: Intent,
    ) -> Result<(Claim, Option<WorkerToken>), Snapshot> {
        let token = match self.state.claim_vacant(intent)? {
            Vacancy::Empty => Some(WorkerToken(self.grant(index))),
            Vacancy::Retiring => None,
        };
        let right = self.grant(index);
        Ok((Claim { right, intent }, token))
    }

    pub(crate) fn install_worker(&self, index: usize) -> Option<(WorkerToken, Hint)> {
        self.undate();
        let hint = self.state.install_worker()?;
        Some((WorkerToken(self.grant(index)), hint))
    }

    // Spending a claim.

    #[inline]
    fn publish<J: Send>(&self, claim: &Claim, posting: Posting, task: Task<J, impl Run<J>>) {
        // SAFETY: rule 1. Both callers check the claim and own it.
        self.cell.with_mut(|cell| unsafe { (*cell).put(task) });
        if self.state.post(claim.intent, posting) {
            spin::note_wake();
        }
    }

    #[inline]
    pub(crate) fn post<J: Send>(&self, claim: Claim, posting: Posting, task: Task<J, impl Run<J>>) {
        self.check(&claim.right);
        self.posted.store(self.posted().wrapping_add(1), Relaxed);
        self.publish(&claim, posting, task);
    }

    /// Runs `task` on the worker and keeps the claim. `wait` must wait for the task's signal.
    pub(crate) fn send_errand<J: Send, T>(
        &self,
        claim: Claim,
        task: Task<J, impl Run<J>>,
        wait: impl FnOnce() -> T,
    ) -> (Claim, T) {
        self.check(&claim.right);
        self.publish(&claim, Posting::Errand, task);
        let reply = wait();
        assert!(!self.state.load_acquire().is_chore(), "rule 3");
        (claim, reply)
    }

    #[inline]
    pub(crate) fn unreserve(&self, claim: Claim) -> Hint {
        self.check(&claim.right);
        self.undate();
        self.state.unreserve()
    }

    /// Empties a slot for which no thread could be made.
    pub(crate) fn abandon(&self, claim: Claim, token: WorkerToken) {
        self.check(&claim.right);
        self.finish_and_leave(Ran(token));
    }

    // For the worker.

    pub(crate) fn park(&self) {
        self.state.park();
    }

    /// Runs the posted task, and returns the proof that it has run.
    #[inline]
    pub(crate) fn run(&self, token: WorkerToken, panics: &Panics) -> (Ran, Signal) {
        self.check(&token.0);
        let order = self.state.load_acquire().order();
        assert!(matches!(order, Some(Order::Run | Order::RunErrand)));
        // SAFETY: rule 2, checked above. By rule 3 nobody can claim the slot until we allow it.
        let signal = self.cell.with_mut(|cell| unsafe { (*cell).run(panics) });
        (Ran(token), signal)
    }

    #[inline]
    pub(crate) fn finish(&self, Ran(token): Ran) -> (WorkerToken, Hint) {
        self.check(&token.0);
        self.undate();
        (token, self.state.finish())
    }

    pub(crate) fn finish_errand(&self, Ran(token): Ran) -> WorkerToken {
        self.check(&token.0);
        self.state.finish_errand();
        token
    }

    /// Ends a job and the token in one step, for a worker that must not run another.
    pub(crate) fn finish_and_leave(&self, Ran(token): Ran) -> Snapshot {
        self.check(&token.0);
        self.state.vacate(|_| true).expect("unconditional")
    }

    /// Ends the token, unless a claimer has taken the worker back.
    pub(crate) fn leave(&self, token: WorkerToken) -> Result<Snapshot, WorkerToken> {
        self.check(&token.0);
        self.state.vacate(Snapshot::is_retiring).ok_or(token)
    }
}

/// A token whose posted task has run, and whose slot is not yet free.
#[must_use]
pub(crate) struct Ran(WorkerToken);
