//! A count that one waiter can wait out: a handle's one job, a scope's many, or a new pool's
//! threads.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Poll;

use crate::sync::spin;
use crate::sync::waiter::{self, Deadline, Waiter};
use crate::sys::{AtomicUsize, Mutex};

const WAITING: usize = 1;
const ONE: usize = 2;

/// Something that owns a latch, and that a worker keeps alive while it counts down.
pub(crate) trait Completion: Send + Sync {
    fn latch(&self) -> &Latch;
}

pub(crate) struct Latch {
    word: AtomicUsize,
    /// Touched only once the waiter has given up spinning. The worker never blocks on it.
    waiter: Mutex<Option<Waiter>>,
}

impl Latch {
    pub(crate) fn new(count: usize) -> Self {
        Self { word: AtomicUsize::new(count * ONE), waiter: Mutex::default() }
    }

    pub(crate) fn count_up(&self) {
        self.word.fetch_add(ONE, Relaxed);
    }

    /// Returns the waiter, if the caller must wake it.
    #[must_use]
    pub(crate) fn count_down(&self) -> Option<Waiter> {
        // ORDERING: Release pairs with `is_open` and `poll`; Acquire pairs with `poll`.
        if self.word.fetch_sub(ONE, AcqRel) != ONE | WAITING {
            return None;
        }
        // If the waiter holds the lock, it is in `poll` and has yet to read the count.
        self.waiter.try_lock()?.take()
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        // ORDERING: pairs with `count_down`.
        self.word.load(Acquire) < ONE
    }

    pub(crate) fn poll(&self, waiter: Waiter) -> Poll<()> {
        let replaced = self.waiter.lock().replace(waiter);
        // ORDERING: both halves pair with `count_down`. The Release shows it the unlocked waiter.
        let is_open = self.word.fetch_or(WAITING, AcqRel) < ONE;
        drop(replaced);
        if is_open { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Spins briefly, then sleeps. Returns false if the deadline came first.
    pub(crate) fn wait(&self, policy: spin::Policy, deadline: Deadline) -> bool {
        policy.spin_as_caller(deadline, || self.is_open()) || self.sleep(deadline)
    }

    pub(crate) fn sleep(&self, deadline: Deadline) -> bool {
        waiter::block_on(deadline, |waiter| self.poll(waiter())).is_some()
    }
}
