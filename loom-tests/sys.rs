//! Stands in for `src/sys` under loom, and declares the models. Everything else that the models
//! run is the shipped code.
//!
//! No stand-in changes an ordering. Loom runs all of a model's threads on one real thread, so plain
//! `std` state here is invisible to it and adds no synchronisation.

#[path = "sys/atomic.rs"]
mod atomic;
#[path = "sys/channel.rs"]
mod channel;
#[path = "sys/locks.rs"]
mod locks;
#[path = "models/mod.rs"]
mod models;
#[path = "sys/os.rs"]
pub(crate) mod os;
#[path = "sys/script.rs"]
mod script;
#[path = "sys/thread.rs"]
mod thread;

pub(crate) use atomic::{
    AtomicBool, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize, futex_wait, futex_wake,
};
pub(crate) use channel::{Receiver, Sender, channel};
pub(crate) use locks::{Label, Mutex, OnceLock};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{AtomicPtr, fence};
pub(crate) use loom::thread::{yield_now as spin_loop, yield_now};
pub(crate) use script::now;
pub(crate) use thread::{Thread, ThreadHandle, current_thread, park, spawn};

pub(crate) mod advisory {
    pub(crate) use std::sync::atomic::{AtomicIsize, AtomicUsize};
}

/// Turns spinning off. A spin only repeats the load that comes before parking.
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
