//! Everything that loom or the operating system replaces. No other module names an atomic type,
//! a thread, the futex or the clock.

mod label;
#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub(crate) mod os;
#[cfg(unix)]
mod signals;

use std::sync::{MutexGuard, PoisonError};
use std::time::Instant;
use std::{io, thread};

pub(crate) use atomic_wait::{wait as futex_wait, wake_one as futex_wake};
pub(crate) use label::Label;
pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::OnceLock;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub(crate) use std::sync::mpsc::{Receiver, Sender, channel};
pub(crate) use std::thread::{Thread, current as current_thread};
pub(crate) use std::thread_local;

/// Atomics that only steer spinning. No promise rests on them, so loom leaves them alone.
pub(crate) mod advisory {
    pub(crate) use std::sync::atomic::{AtomicIsize, AtomicUsize};
}

pub(crate) type ThreadHandle = thread::JoinHandle<()>;

#[inline]
pub(crate) fn now() -> Instant {
    Instant::now()
}

pub(crate) fn cpu_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Sleeps until [`Thread::unpark`] or the deadline. May return early.
pub(crate) fn park(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => thread::park_timeout(deadline.saturating_duration_since(now())),
        None => thread::park(),
    }
}

pub(crate) fn spawn(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    // Rounding a size near `usize::MAX` up to a page overflows. No system grants this much either.
    let stack_size = stack_size.min(usize::MAX / 2);
    let builder = thread::Builder::new().name(name).stack_size(stack_size);
    builder.spawn(body)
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
}

/// An optional box that is exchanged in one atomic step.
pub(crate) type SwapCell<T> = crossbeam_utils::atomic::AtomicCell<Option<Box<T>>>;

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
