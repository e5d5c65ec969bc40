//! How the keeper is woken, without a lock and without losing a ring.

use std::sync::atomic::Ordering::{Acquire, Release};

use crate::sync::waiter::{self, Deadline};
use crate::sys::{self, AtomicBool, Thread};

pub(crate) struct Notify {
    /// The thread's own park token would not do: a waker that the keeper runs could use it up.
    rung: AtomicBool,
    sleeper: Thread,
}

impl Notify {
    pub(crate) fn for_this_thread() -> Self {
        Self { rung: AtomicBool::new(false), sleeper: sys::current_thread() }
    }

    #[cold]
    pub(crate) fn ring(&self) {
        // ORDERING: pairs with `wait`: the keeper sees why it was rung.
        if !self.rung.swap(true, Release) {
            self.sleeper.unpark();
        }
    }

    pub(crate) fn wait(&self, deadline: Deadline) {
        // ORDERING: pairs with `ring`.
        while !self.rung.swap(false, Acquire) && !waiter::has_passed(deadline) {
            sys::park(deadline);
        }
    }
}
