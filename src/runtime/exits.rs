//! Threads that have left the table and are not joined yet.
//!
//! Joining waits for thread-local destructors, which may take for ever, so neither a caller nor the
//! keeper does it. While the pool is open, each leaver joins the one before it. Shutdown joins the
//! last of those, and all that leave because of the closing.

use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::panics;
use crate::sync::swap_cell::SwapCell;
use crate::sys::{AtomicUsize, Mutex, ThreadHandle};

#[derive(Default)]
pub(crate) struct Exits {
    /// Workers that may have emptied their slots, and have not handed in their handles. They do
    /// that after the stop hook, so that no leaver waits for another's hook.
    in_transit: AtomicUsize,
    last_retired: SwapCell<ThreadHandle>,
    at_closing: Mutex<Vec<ThreadHandle>>,
    /// Held while joining, so that every concurrent shutdown waits.
    joining: Mutex<()>,
}

impl Exits {
    /// Must come before a worker tries to empty its slot, and be followed by `end_transit`.
    pub(crate) fn begin_transit(&self) {
        self.in_transit.fetch_add(1, Relaxed);
    }

    pub(crate) fn end_transit(&self) {
        // ORDERING: pairs with `is_quiet`: shutdown finds the handle.
        self.in_transit.fetch_sub(1, Release);
    }

    pub(crate) fn is_quiet(&self) -> bool {
        // ORDERING: pairs with `end_transit`.
        self.in_transit.load(Acquire) == 0
    }

    /// Returns the previous leaver, which the caller must join.
    pub(crate) fn hand_in_retired(&self, own: ThreadHandle) -> Option<ThreadHandle> {
        self.last_retired.swap(Some(own))
    }

    pub(crate) fn hand_in_at_closing(&self, thread: ThreadHandle) {
        self.at_closing.lock().push(thread);
    }

    pub(crate) fn join_all(&self) {
        let _joining = self.joining.lock();
        let threads = mem::take(&mut *self.at_closing.lock());
        threads.into_iter().for_each(join);
        self.last_retired.swap(None).into_iter().for_each(join);
    }
}

pub(crate) fn join(thread: ThreadHandle) {
    // A thread can panic only in dropping the pool's hooks, when there is no handler left to tell.
    thread.join().unwrap_or_else(panics::discard);
}
