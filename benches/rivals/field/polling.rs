//! Lets the mutex design's workers poll after a job by the same rules as this crate's: for up to
//! 50 µs, only on a spare CPU, and less often after each miss. It does not learn a beat.

use std::hint;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

const BUDGET: Duration = Duration::from_micros(50);
const POLLS_PER_CLOCK_READING: u32 = 32;
const MAX_REST: u32 = 255;

/// What a pool's workers share.
pub struct Polling {
    spare_cpus: usize,
    polling: CachePadded<AtomicUsize>,
    /// Workers that were woken and need a CPU.
    waking: CachePadded<AtomicUsize>,
}

/// One worker's recent misses.
#[derive(Default)]
pub struct Backoff {
    rest: u32,
    next_rest: u32,
}

impl Polling {
    pub fn new(spare_cpus: usize) -> Self {
        Self { spare_cpus, polling: CachePadded::default(), waking: CachePadded::default() }
    }

    pub fn note_wake(&self) {
        self.waking.fetch_add(1, Relaxed);
    }

    pub fn note_awake(&self) {
        self.waking.fetch_sub(1, Relaxed);
    }

    /// Returns when `is_ready`, or when it is time to sleep.
    pub fn poll(&self, backoff: &mut Backoff, is_ready: impl Fn() -> bool) {
        if backoff.rest > 0 {
            backoff.rest -= 1;
            return;
        }
        let (others, start) = (self.polling.fetch_add(1, Relaxed), Instant::now());
        let poll_once = |_| {
            hint::spin_loop();
            is_ready()
        };
        *backoff = loop {
            if (0..POLLS_PER_CLOCK_READING).any(poll_once) {
                break Backoff::default();
            }
            if start.elapsed() >= BUDGET || others + self.waking.load(Relaxed) >= self.spare_cpus {
                let rest = backoff.next_rest;
                break Backoff { rest, next_rest: (2 * rest + 1).min(MAX_REST) };
            }
        };
        self.polling.fetch_sub(1, Relaxed);
    }
}
