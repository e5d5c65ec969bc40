//! How many workers there are, retiring ones aside.
//!
//! A worker is struck off before its slot changes, and entered after. So the count may be too low
//! for a moment, but never too high: no pass can go below the minimum, and a caller that sees more
//! workers than users knows that one is idle.

use std::sync::atomic::Ordering::Relaxed;

use crate::sync::notify::Notify;
use crate::sys::{AtomicIsize, AtomicU64};

pub(crate) struct WorkerCount {
    pub(crate) min: usize,
    allocated: AtomicIsize,
    pub(crate) threads_started: AtomicU64,
    pub(crate) threads_retired: AtomicU64,
}

impl WorkerCount {
    pub(crate) fn new(min: usize) -> Self {
        Self {
            min,
            allocated: AtomicIsize::new(0),
            threads_started: AtomicU64::new(0),
            threads_retired: AtomicU64::new(0),
        }
    }

    pub(crate) fn allocated(&self) -> usize {
        self.allocated.load(Relaxed).max(0) as usize
    }

    /// At the minimum the keeper has no timer running, so going above it rings.
    pub(crate) fn enter(&self, keeper: &Notify) {
        if self.allocated.fetch_add(1, Relaxed) == self.min as isize {
            keeper.ring();
        }
    }

    pub(crate) fn decrement(&self) {
        self.allocated.fetch_sub(1, Relaxed);
    }

    /// Returns false, and does nothing, at the minimum.
    pub(crate) fn decrement_above_min(&self) -> bool {
        let fewer = |allocated| (allocated > self.min as isize).then(|| allocated - 1);
        self.allocated.fetch_update(Relaxed, Relaxed, fewer).is_ok()
    }
}
