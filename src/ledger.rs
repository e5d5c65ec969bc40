//! A slot's record of finished jobs, which `join_all` and `stats` read.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sys::AtomicU64;

/// Someone sleeps until the next job is finished.
const WATCHED: u64 = 1;

/// `joins` counts entries into `join_all` in its high half, and calls still inside in its low half.
const JOIN_ENTRY: u64 = 1 << 32;

pub(crate) struct Ledger {
    /// Twice the number of postings that are wholly over, plus `WATCHED`. The last thing that a
    /// worker writes for a job.
    finished: AtomicU64,
    /// Users' jobs that have run. Written before anyone can join them.
    completed: AtomicU64,
    joins: AtomicU64,
}

/// A job's place in its slot's sequence, counted from 1.
#[derive(Clone, Copy)]
pub(crate) struct Turn(u64);

/// The state of `joins` at one moment.
#[derive(Clone, Copy)]
pub(crate) struct JoinMark(u64);

impl Ledger {
    pub(crate) fn new() -> Self {
        Self { finished: AtomicU64::new(0), completed: AtomicU64::new(0), joins: AtomicU64::new(0) }
    }

    pub(crate) fn completed(&self) -> u64 {
        self.completed.load(Relaxed)
    }

    /// Only for the worker, while it still has the slot.
    #[inline]
    pub(crate) fn count_completed(&self) {
        self.completed.store(self.completed() + 1, Relaxed);
    }

    #[inline]
    fn finished(&self) -> u64 {
        // ORDERING: pairs with the Release in `finish`.
        self.finished.load(Acquire) >> 1
    }

    /// The last job posted, unless it is finished. `posted` reads the slot's wrapping count.
    #[inline]
    pub(crate) fn unfinished(&self, posted: impl FnOnce() -> u32) -> Option<Turn> {
        let finished = self.finished();
        let open = posted().wrapping_sub(finished as u32);
        (open > 0).then(|| Turn(finished + u64::from(open)))
    }

    #[inline]
    pub(crate) fn is_finished(&self, turn: Turn) -> bool {
        self.finished() >= turn.0
    }

    /// As `is_finished`. If it is not, the next `finish` asks for the watchers to be woken.
    pub(crate) fn watch(&self, turn: Turn) -> bool {
        // ORDERING: both halves pair with `finish`. The Release lets the worker find the watcher
        // in the wait list.
        self.finished.fetch_or(WATCHED, AcqRel) >> 1 >= turn.0
    }

    /// Returns whether watchers must be woken. Every earlier turn must be finished.
    #[inline]
    #[must_use]
    pub(crate) fn finish(&self, turn: Turn) -> bool {
        // ORDERING: Release pairs with `finished` and `watch`; Acquire pairs with `watch`.
        self.finished.swap(turn.0 << 1, AcqRel) & WATCHED != 0
    }

    pub(crate) fn enter_join(&self) {
        self.joins.fetch_add(JOIN_ENTRY + 1, Relaxed);
    }

    pub(crate) fn leave_join(&self) {
        self.joins.fetch_sub(1, Relaxed);
    }

    pub(crate) fn join_mark(&self) -> JoinMark {
        JoinMark(self.joins.load(Relaxed))
    }

    /// Whether this slot's job has been inside `join_all` at any time since `mark`.
    pub(crate) fn has_joined_since(&self, mark: JoinMark) -> bool {
        mark.0 % JOIN_ENTRY != 0 || self.join_mark().0 != mark.0
    }
}

impl Turn {
    #[inline]
    pub(crate) fn previous(self) -> Self {
        Self(self.0 - 1)
    }
}
