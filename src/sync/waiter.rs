//! Whoever is waiting: a thread or a task.

use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use crate::sys::{self, Thread};

pub(crate) enum Waiter {
    Thread(Thread),
    Task(Waker),
}

impl Waiter {
    /// Runs user code if this is a task.
    pub(crate) fn wake(self) {
        match self {
            Self::Thread(thread) => thread.unpark(),
            Self::Task(waker) => waker.wake(),
        }
    }
}

/// `None` is never, which is also when a timeout too long for the clock ends.
pub(crate) type Deadline = Option<Instant>;

pub(crate) fn deadline_in(timeout: Duration) -> Deadline {
    sys::now().checked_add(timeout)
}

pub(crate) fn has_passed(deadline: Deadline) -> bool {
    deadline.is_some_and(|deadline| sys::now() >= deadline)
}

/// Drives `poll` on this thread, sleeping between calls. It is called once more when time is up.
pub(crate) fn block_on<T>(
    deadline: Deadline,
    mut poll: impl FnMut(fn() -> Waiter) -> Poll<T>,
) -> Option<T> {
    loop {
        if let Poll::Ready(value) = poll(|| Waiter::Thread(sys::current_thread())) {
            return Some(value);
        }
        if has_passed(deadline) {
            return None;
        }
        sys::park(deadline);
    }
}
