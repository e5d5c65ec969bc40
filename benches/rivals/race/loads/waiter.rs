//! One caller waits for a worker, while another takes every free one without waiting.

use std::fmt;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::Pool;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::beside;
use crate::samples::Samples;
use crate::units::{MS, nanos};

/// A wait that gets this long is given up, and counts with this length.
pub const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub enum Waiter {
    Blocking,
    Async,
    /// In front of `spawn_blocking`.
    Semaphore,
}

impl fmt::Display for Waiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blocking => "reserve_timeout",
            Self::Async => "reserve_async",
            Self::Semaphore => "tokio's Semaphore",
        })
    }
}

/// Times `waits` calls of `reserve`, and passes each permit to `start`.
fn time_waits<P>(
    waits: usize,
    length: Duration,
    reserve: impl Fn() -> Option<P>,
    start: impl Fn(P),
) -> Samples {
    let (mut rng, begun) = (fastrand::Rng::with_seed(1), Instant::now());
    // A contestant that starves its waiter would take minutes.
    let is_in_time = |_: &_| begun.elapsed() < 4 * (length + MS) * waits as u32;
    let wait = |_| {
        // So that the pool is full again, and the wait begins anywhere within the jobs.
        thread::sleep(length.mul_f64(rng.f64()));
        let asked = Instant::now();
        let permit = reserve();
        let waited = asked.elapsed();
        permit.map(&start);
        nanos(waited)
    };
    (0..waits).take_while(is_in_time).map(wait).collect()
}

/// The time of each wait. Every job sleeps for `length`.
pub fn beside_stream(waiter: Waiter, capacity: usize, length: Duration, waits: usize) -> Samples {
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let job = move || thread::sleep(length);
    if let Waiter::Semaphore = waiter {
        let semaphore = Arc::new(Semaphore::new(capacity));
        let start = |permit| {
            tokio.spawn_blocking(move || {
                job();
                drop(permit);
            });
        };
        let acquire = async || timeout(PATIENCE, Arc::clone(&semaphore).acquire_owned()).await;
        let reserve = || tokio.block_on(acquire()).ok().map(Result::unwrap);
        let stream = || _ = Arc::clone(&semaphore).try_acquire_owned().map(start);
        return beside(1, stream, || time_waits(waits, length, reserve, start));
    }
    let pool = Pool::builder().min_capacity(capacity).max_capacity(capacity).build().unwrap();
    let reserve = || match waiter {
        Waiter::Blocking => pool.reserve_timeout(PATIENCE).ok(),
        _ => tokio.block_on(async { timeout(PATIENCE, pool.reserve_async()).await.ok()?.ok() }),
    };
    let stream = || drop(pool.try_start(job));
    beside(1, stream, || time_waits(waits, length, reserve, |permit| permit.start(job)))
}
