//! Everything that loom or the operating system replaces. No other module names an atomic type, a
//! thread, the futex or the clock, and this one imports nothing from the rest of the crate.

mod clock;
mod label;
#[cfg_attr(
    any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "ios",
        target_os = "freebsd"
    ),
    path = "unix/mod.rs"
)]
#[cfg_attr(windows, path = "windows/mod.rs")]
#[cfg_attr(
    not(any(
        target_os = "linux",
        target_os = "android",
        target_os = "macos",
        target_os = "ios",
        target_os = "freebsd",
        windows
    )),
    path = "unsupported.rs"
)]
pub(crate) mod os;
mod priority;

use std::io;
use std::sync::PoisonError;
use std::time::Duration;

pub(crate) use clock::{coarse_nanos, nanos};
pub(crate) use label::Label;
pub(crate) use once_cell::race::OnceBox;
pub(crate) use os::futex::{wake_all as futex_wake_all, wake_one as futex_wake_one};
pub(crate) use os::process;
pub(crate) use os::thread::{ThreadHandle, cpu_count};
pub use priority::Priority;
pub(crate) use priority::Scheduling;
pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::MutexGuard;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub(crate) use std::thread::{sleep, yield_now};
pub(crate) use std::thread_local;

/// What loom leaves alone: statics, which would outlive a model, and words that only steer
/// spinning or feed a report.
pub(crate) mod unmodelled {
    pub(crate) use once_cell::race::OnceBox;
    pub(crate) use std::sync::Mutex;
    pub(crate) use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};
}

/// Sleeps while `word` holds `expected`, for at most `timeout`. May return early.
pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    /// Fits every system's type for a timeout.
    const LONGEST: Duration = Duration::from_secs(3600);
    match timeout {
        None => os::futex::wait(word, expected),
        Some(timeout) => os::futex::wait_for(word, expected, timeout.min(LONGEST)),
    }
}

/// `body` must not panic.
pub(crate) fn spawn(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    // No system grants this much, and some make std panic if it is asked for.
    if stack_size > isize::MAX as usize {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    os::thread::spawn(name, stack_size, body)
}

/// A mutex without poisoning: no user code runs under any of ours.
#[derive(Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().ok()
    }

    /// Outlasts a holder that is running, and not one that has been preempted.
    pub(crate) fn try_lock_briefly(&self) -> Option<MutexGuard<'_, T>> {
        (0..100).find_map(|_| self.try_lock().ok_or_else(spin_loop).ok())
    }
}

/// `UnsafeCell` with loom's interface, which makes the extent of each access explicit.
#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
