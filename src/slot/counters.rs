//! A slot's record of its jobs, which `join_all` and `stats` read.
//!
//! A job has *run* once its user code is over, and is *finished* once its slot is free, its
//! admission undone and its latch counted down. Only a few atomic steps lie between the two.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::sys::AtomicU64;

/// In `finished`: someone sleeps until the next job is finished.
const WATCHED: u64 = 1;
/// In `finished`: a count of discarded workers that have yet to finish their last job. Their
/// successors can overtake them, so meanwhile the count of jobs does not say which are finished.
const DISCARDED_WORKER: u64 = 2;
/// In `finished`: the count of jobs.
const JOB: u64 = 1 << 11;

pub(crate) struct JobCounters {
    finished: AtomicU64,
    /// Jobs that have run, the pool's own included.
    ran: AtomicU64,
    /// Users' jobs that have run.
    completed: AtomicU64,
}

/// A job's place in its slot's sequence, counted from 1.
#[derive(Clone, Copy)]
pub(crate) struct JobSeq(u64);

impl JobSeq {
    #[inline]
    fn is_finished_in(self, finished: u64) -> bool {
        finished / JOB >= self.0 && finished % JOB < DISCARDED_WORKER
    }
}

impl JobCounters {
    pub(crate) fn new() -> Self {
        let [finished, ran, completed] = [0; 3].map(AtomicU64::new);
        Self { finished, ran, completed }
    }

    // For the worker.

    /// Only while it still has the slot, which makes it the only writer.
    #[inline]
    pub(crate) fn note_run(&self, is_users: bool) {
        self.ran.store(self.ran.load(Relaxed) + 1, Relaxed);
        self.completed.store(self.completed() + u64::from(is_users), Relaxed);
    }

    /// Must come before a discarded worker empties its slot.
    pub(crate) fn note_discarded_worker(&self) {
        self.finished.fetch_add(DISCARDED_WORKER, Relaxed);
    }

    /// Returns whether watchers must be woken.
    #[inline]
    #[must_use]
    pub(crate) fn finish(&self, is_discarded: bool) -> bool {
        let change = if is_discarded { JOB - DISCARDED_WORKER } else { JOB };
        // ORDERING: pairs with the Acquire in `load_finished` and `watch`.
        let is_watched = self.finished.fetch_add(change, Release) & WATCHED != 0;
        if is_watched {
            // ORDERING: pairs with the Release in `watch`: whoever set the flag has read the
            // event that it will sleep on.
            self.finished.fetch_and(!WATCHED, Acquire);
        }
        is_watched
    }

    // For observers.

    #[inline]
    pub(crate) fn completed(&self) -> u64 {
        self.completed.load(Relaxed)
    }

    #[inline]
    fn load_finished(&self) -> u64 {
        // ORDERING: pairs with the Release in `finish`.
        self.finished.load(Acquire)
    }

    /// The last job posted, unless all are finished. `posted` reads the slot's wrapping count.
    pub(crate) fn unfinished(&self, posted: impl FnOnce() -> u32) -> Option<JobSeq> {
        let finished = self.load_finished() / JOB;
        let open = posted().wrapping_sub(finished as u32);
        (open > 0).then(|| JobSeq(finished + u64::from(open)))
    }

    /// The number of the job that is running, or else of the next one.
    pub(crate) fn current_job(&self) -> u64 {
        self.ran.load(Relaxed) + 1
    }

    pub(crate) fn has_run(&self, job: JobSeq) -> bool {
        self.ran.load(Relaxed) >= job.0
    }

    /// Whether this job and every earlier one is finished.
    #[inline]
    pub(crate) fn is_finished(&self, job: JobSeq) -> bool {
        job.is_finished_in(self.load_finished())
    }

    /// As `is_finished`. If not, the next `finish` asks for the watchers to be woken.
    pub(crate) fn watch(&self, job: JobSeq) -> bool {
        // ORDERING: both halves pair with `finish`.
        job.is_finished_in(self.finished.fetch_or(WATCHED, AcqRel))
    }
}
