//! Stands in for `src/sys`, on the simulated machine.

mod atomic;
#[path = "../../../../src/sys/label.rs"]
mod label;
mod locks;
pub(crate) mod os;
#[path = "../../../../src/sys/priority.rs"]
mod priority;
mod thread;

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use atomic::*;
pub(crate) use label::Label;
pub(crate) use locks::{Condvar, Mutex, MutexGuard};
pub(crate) use once_cell::race::OnceBox;
pub use priority::Priority;
pub(crate) use priority::Scheduling;
pub(crate) use thread::{simulated_thread_local as thread_local, *};

use crate::machine::{self, cost};

/// Loom leaves these alone. Here the atomics among them move cache lines like any others.
pub(crate) mod unmodelled {
    pub(crate) use std::sync::Mutex;

    pub(crate) use super::OnceBox;
    pub(crate) use super::atomic::*;
}

/// The machine has no `fork` and no limits.
pub(crate) mod process {
    use std::io;

    pub(crate) fn fork_count() -> usize {
        0
    }

    pub(crate) fn watch_for_forks() -> io::Result<()> {
        Ok(())
    }

    pub(crate) fn holds_loader_lock() -> bool {
        false
    }

    pub(crate) fn has_lost_its_threads() -> bool {
        false
    }

    pub(crate) fn check_room(_threads: usize, _stack_size: usize) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn spin_loop() {
    machine::spend(cost::PAUSE);
}

/// The pool takes a tick for a nanosecond.
pub(crate) fn nanos() -> u64 {
    machine::spend(cost::CLOCK);
    machine::now()
}

pub(crate) fn coarse_nanos() -> u64 {
    machine::spend(cost::COARSE_CLOCK);
    machine::now() / cost::COARSE_STEP * cost::COARSE_STEP
}

pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let ticks = timeout.map(|timeout| timeout.as_nanos().try_into().unwrap_or(u64::MAX));
    machine::sleep(ptr::from_ref(word).addr(), ticks, || word.0.load(Relaxed) == expected);
}

pub(crate) fn futex_wake_one(word: &AtomicU32) {
    machine::wake(ptr::from_ref(word).addr(), 1);
}

pub(crate) fn futex_wake_all(word: &AtomicU32) {
    machine::wake(ptr::from_ref(word).addr(), usize::MAX);
}
