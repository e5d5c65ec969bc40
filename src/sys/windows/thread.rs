//! Creating a thread, and joining it with or without waiting.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::{Arc, Barrier};
use std::{io, thread};

use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use super::process::holds_loader_lock;
use super::settings::Cpus;

/// Returns once the thread is past the loader lock. So a destructor, which holds that lock, can
/// wait for any job that has been accepted.
pub(in crate::sys) fn spawn(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    if holds_loader_lock() {
        return Err(io::ErrorKind::Deadlock.into());
    }
    let started = Arc::new(Barrier::new(2));
    let has_started = Arc::clone(&started);
    let thread = thread::Builder::new().name(name).stack_size(stack_size).spawn(move || {
        has_started.wait();
        drop(has_started);
        body();
    })?;
    started.wait();
    Ok(ThreadHandle(thread.into()))
}

/// Dropping this detaches the thread.
pub(crate) struct ThreadHandle(OwnedHandle);

impl ThreadHandle {
    /// Waits until the thread has exited, destructors included.
    pub(crate) fn join(self) {
        self.exits_within(INFINITE);
    }

    /// As `join`, if that needs no waiting.
    pub(crate) fn try_join(self) -> Result<(), Self> {
        if self.exits_within(0) { Ok(()) } else { Err(self) }
    }

    fn exits_within(&self, millis: u32) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), millis) == WAIT_OBJECT_0 }
    }
}

/// How many CPUs the calling thread can use. std would ignore its CPU set.
pub(crate) fn cpu_count() -> usize {
    Cpus::current().count().max(1)
}
