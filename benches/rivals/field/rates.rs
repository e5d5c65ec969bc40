//! Loads that are measured by how long a number of operations takes.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::{Backoff, CachePadded};

use super::contestant::Contestant;
use super::{machine, work_for};

/// Jobs done, for each caller. Static, so that no job pays for a reference count.
static DONE: LazyLock<Vec<CachePadded<AtomicU64>>> =
    LazyLock::new(|| (0..machine::most_callers()).map(|_| CachePadded::default()).collect());

pub type Counter = &'static AtomicU64;

/// Spins briefly and then yields, so that it also works with more callers than CPUs.
pub fn wait_for(done: Counter, jobs: u64) {
    let backoff = Backoff::new();
    while done.load(Acquire) < jobs {
        backoff.snooze();
    }
}

/// Shares `operations` among `callers` threads, and times them from the first start to the last
/// end.
pub fn time_callers(
    callers: usize,
    operations: u64,
    call: impl Fn(Counter, u64) + Sync,
) -> Duration {
    let line_up = Barrier::new(callers);
    let run = |caller: usize| {
        DONE[caller].store(0, Relaxed);
        line_up.wait();
        let start = Instant::now();
        call(&DONE[caller], (operations + caller as u64) / callers as u64);
        (start, Instant::now())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..callers).map(|caller| scope.spawn(move || run(caller))).collect();
        let spans = threads.into_iter().map(|thread| thread.join().unwrap());
        let (start, end) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap();
        end - start
    })
}

pub fn job(done: Counter, length: Duration) -> impl FnOnce() + Send + Copy {
    move || {
        work_for(length);
        done.fetch_add(1, Release);
    }
}

/// Each caller waits for its job before it starts the next.
pub fn round_trips(pool: &Contestant, callers: usize, length: Duration, jobs: u64) -> Duration {
    time_callers(callers, jobs, |done, jobs| {
        for started in 1..=jobs {
            pool.start(job(done, length));
            wait_for(done, started);
        }
    })
}

/// Each caller starts jobs as fast as they are accepted. The time ends with the last job.
pub fn flood(pool: &Contestant, callers: usize, length: Duration, jobs: u64) -> Duration {
    time_callers(callers, jobs, |done, jobs| {
        (0..jobs).for_each(|_| pool.start(job(done, length)));
        wait_for(done, jobs);
    })
}

/// The pool's workers must all be busy. If it has a queue, this fills that first.
pub fn refusals(pool: &Contestant, callers: usize, calls: u64) -> Duration {
    while pool.try_start(|| ()) {}
    time_callers(callers, calls, |done, calls| {
        for _ in 0..calls {
            assert!(!black_box(pool).try_start(job(done, Duration::ZERO)));
        }
    })
}
