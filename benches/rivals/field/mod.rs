//! The contestants, and the loads that both benchmarks put on them.

pub mod contestant;
pub mod machine;
pub mod mutex_pool;
pub mod os;
mod polling;
pub mod rates;

use std::hint;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Nanoseconds on a clock that every thread shares. Never 0.
pub fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64 + 1
}

/// Until the [`clock`] shows `time`.
pub fn spin_until(time: u64) {
    while clock() < time {
        hint::spin_loop();
    }
}

/// Keeps the CPU busy, as real work would.
pub fn work_for(length: Duration) {
    if !length.is_zero() {
        let start = Instant::now();
        while start.elapsed() < length {
            hint::spin_loop();
        }
    }
}
