//! What is done to a contestant, and how it is timed.

pub mod blocks;
pub mod calls;
pub mod claims;
pub mod latency;
mod limit;
pub mod schedule;
pub mod waiter;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{hint, thread};

use crossbeam_utils::CachePadded;

use crate::field::contestant::{Contestant, Kind};
use crate::field::machine;

/// A pool of the usual size whose threads have all started.
pub fn started(kind: Kind) -> Contestant {
    let workers = machine::workers();
    let pool = kind.build(workers, workers);
    pool.beside_long_jobs(if kind == Kind::Rayon1 { 1 } else { workers }, || ());
    pool
}

/// Runs `body` while `threads` others call `step` without pause.
pub fn beside<T>(threads: usize, step: impl Fn() + Sync, body: impl FnOnce() -> T) -> T {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_over = CachePadded::new(AtomicBool::new(false));
    thread::scope(|scope| {
        let _stop = StopOnDrop(&is_over);
        for _ in 0..threads {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    step();
                }
            });
        }
        body()
    })
}

/// Runs `body` beside one spinning thread for each CPU.
pub fn beside_hogs<T>(body: impl FnOnce() -> T) -> T {
    beside(machine::cpus(), hint::spin_loop, body)
}
