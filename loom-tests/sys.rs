//! Stands in for `src/sys` under loom, and declares the models. Everything else that the models
//! run is the shipped code.
//!
//! No stand-in changes an ordering. Loom runs all of a model's threads on one real thread, so plain
//! `std` state here is invisible to it and adds no synchronisation.

#[path = "sys/atomic.rs"]
mod atomic;
#[path = "sys/locks.rs"]
mod locks;
#[path = "models/mod.rs"]
mod models;
#[path = "sys/os.rs"]
pub(crate) mod os;
#[path = "../src/sys/priority.rs"]
mod priority;
#[path = "sys/process.rs"]
pub(crate) mod process;
#[path = "sys/script.rs"]
mod script;
#[path = "sys/sleep.rs"]
mod sleep;
#[path = "sys/thread.rs"]
mod thread;
#[path = "sys/unmodelled.rs"]
pub(crate) mod unmodelled;

pub(crate) use atomic::{AtomicBool, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};
pub(crate) use locks::{Label, Mutex, MutexGuard, OnceBox};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::fence;
pub use priority::Priority;
pub(crate) use priority::Scheduling;
pub(crate) use sleep::{
    futex_wait, futex_wake_all, futex_wake_one, nanos, nanos as coarse_nanos, sleep,
    yield_now as spin_loop, yield_now,
};
pub(crate) use thread::{ThreadHandle, spawn};

pub(crate) fn cpu_count() -> usize {
    1
}

/// Loom's macro does not take `const` initialisers.
macro_rules! loom_thread_local {
    ($(#[$doc:meta])* static $name:ident: $type:ty = const $init:block;) => {
        loom::thread_local!(static $name: $type = $init);
    };
}
pub(crate) use loom_thread_local as thread_local;
