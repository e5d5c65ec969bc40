//! Creating a thread, and joining it with or without waiting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, thread};

use super::os;

/// Dropping this detaches the thread, whose stack is then freed when it exits.
pub(crate) struct ThreadHandle(thread::JoinHandle<()>);

impl ThreadHandle {
    /// Waits until the thread has exited, destructors included, and frees its stack.
    pub(crate) fn join(self) {
        // The pool's threads catch every panic.
        let _ = self.0.join();
    }

    /// As `join`, if that needs no waiting.
    pub(crate) fn try_join(self) -> Result<(), Self> {
        os::try_join(self.0).map_err(Self)
    }
}

pub(crate) fn spawn(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    // No system grants this much, and some make std panic if it is asked for.
    if stack_size > isize::MAX as usize {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let builder = thread::Builder::new().name(name).stack_size(stack_size);
    // Rust 1.85 panics if the calling thread is exiting.
    let spawned = catch_unwind(AssertUnwindSafe(|| builder.spawn(body)));
    spawned.unwrap_or_else(|_| Err(io::ErrorKind::Other.into())).map(ThreadHandle)
}

/// How many CPUs the calling thread can use.
pub(crate) fn cpu_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
