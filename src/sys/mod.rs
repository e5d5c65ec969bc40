//! Everything that loom or the operating system replaces. No other module names an atomic type,
//! a thread, the futex or the clock.

mod label;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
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
    AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence,
};
pub(crate) use std::sync::mpsc::{Receiver, SyncSender as Sender};
pub(crate) use std::thread::{Thread, current as current_thread, yield_now};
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
    // No system grants this much, and some make std panic if it is asked for.
    if stack_size > usize::MAX / 4 {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let builder = thread::Builder::new().name(name).stack_size(stack_size);
    // Rust 1.85 panics if the calling thread is exiting, and that must not cost the claimed slot.
    crate::sync::panics::catch(|| builder.spawn(body))
        .unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
}

/// Bounded, because up to Rust 1.86 the unbounded kind can free twice if two first sends race with
/// the receiver's drop. Only the keeper's channel ever carries a second message.
pub(crate) fn channel<T>() -> (Sender<T>, Receiver<T>) {
    std::sync::mpsc::sync_channel(4)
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
