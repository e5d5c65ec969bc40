//! Dispatch latency: from just before the call to the job's first instruction, timer included.

use std::hint::black_box;
use std::sync::Barrier;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::limit::Limit;
use super::started;
use crate::field::contestant::{Contestant, Kind};
use crate::field::{clock, os, spin_until};
use crate::samples::Samples;
use crate::units::{US, nanos};

const MAX_JOBS: usize = 1 << 20;
/// A caller sleeps through a gap this long. A shorter one is below what a timer can keep.
const SLEEP_FROM: Duration = Duration::from_micros(300);

static LATENCIES: [AtomicU64; MAX_JOBS] = [const { AtomicU64::new(0) }; MAX_JOBS];
static ARRIVED: CachePadded<AtomicUsize> = CachePadded::new(AtomicUsize::new(0));
static RECORDED: CachePadded<AtomicUsize> = CachePadded::new(AtomicUsize::new(0));

/// The job of every latency load.
#[inline]
pub fn arrive(sent: u64) {
    let latency = clock() - sent;
    LATENCIES[ARRIVED.fetch_add(1, Relaxed)].store(latency, Relaxed);
    RECORDED.fetch_add(1, Release);
}

fn wait_for_arrivals(jobs: usize) {
    assert!(jobs <= MAX_JOBS, "a round has too many jobs to record");
    while RECORDED.load(Acquire) < jobs {
        thread::yield_now();
    }
}

/// In nanoseconds.
pub struct Latencies {
    pub dispatch: Samples,
    pub call: Samples,
    /// The workers' CPU time and the caller's time in the call. Only for a single caller.
    pub cpu_per_job: f64,
}

/// `calls` returns the time of each call that it made. Each must cause one call of [`arrive`].
pub fn record(calls: impl FnOnce() -> Samples) -> Latencies {
    ARRIVED.store(0, Relaxed);
    RECORDED.store(0, Relaxed);
    let cpu_before = os::cpu_time_of_other_threads();
    let call = calls();
    let jobs = call.0.len();
    wait_for_arrivals(jobs);
    let cpu = nanos(os::cpu_time_of_other_threads().saturating_sub(cpu_before)) + call.sum();
    let dispatch = LATENCIES[..jobs].iter().map(|latency| latency.load(Relaxed) as f64).collect();
    Latencies { dispatch, call, cpu_per_job: cpu / jobs as f64 }
}

/// Equal gaps, as many as take about a twentieth of a second.
pub fn steady(gap: Duration) -> Vec<Duration> {
    vec![gap; (50_000 * US).div_duration_f64(gap.max(10 * US)) as usize]
}

/// A gap runs from the end of one call to the start of the next, whether or not the job has run.
fn call_after_gaps(gaps: &[Duration], one_at_a_time: bool, mut send: impl FnMut(u64)) -> Samples {
    let mut returned = clock();
    let call = |(jobs, &gap): (usize, &Duration)| {
        if gap >= SLEEP_FROM {
            thread::sleep(gap);
        }
        spin_until(returned + gap.as_nanos() as u64);
        if one_at_a_time {
            wait_for_arrivals(jobs);
        }
        let sent = clock();
        send(sent);
        returned = clock();
        (returned - sent) as f64
    };
    gaps.iter().enumerate().map(call).collect()
}

/// Calls `send` with the time, after each of `gaps`.
pub fn measure(gaps: &[Duration], one_at_a_time: bool, send: impl FnMut(u64)) -> Latencies {
    record(|| call_after_gaps(gaps, one_at_a_time, send))
}

/// As [`measure`], on each of `callers` threads at once.
pub fn measure_callers(callers: usize, gaps: &[Duration], send: impl Fn(u64) + Sync) -> Latencies {
    let line_up = Barrier::new(callers);
    let call = || {
        line_up.wait();
        call_after_gaps(gaps, false, &send)
    };
    record(|| {
        thread::scope(|scope| {
            let threads: Vec<_> = (0..callers).map(|_| scope.spawn(call)).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap().0).collect()
        })
    })
}

pub fn on_pool(pool: &Contestant, gaps: &[Duration]) -> Latencies {
    measure(gaps, false, |sent| pool.start(move || arrive(sent)))
}

/// On a pool of the usual size, or on one of the limits.
pub fn dispatch(kind: Kind, gaps: &[Duration]) -> Latencies {
    if let Kind::BareLine | Kind::BareFutex = kind {
        let limit = Limit::new(kind == Kind::BareFutex, arrive);
        return measure(gaps, true, |sent| limit.send(sent));
    }
    on_pool(&started(kind), gaps)
}

/// With a closure of `BYTES` bytes. As that may be none, the time goes through a static.
pub fn with_closure<const BYTES: usize>(kind: Kind, gaps: &[Duration]) -> Latencies {
    static SENT: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
    let (pool, bytes) = (started(kind), black_box([0u8; BYTES]));
    measure(gaps, true, |sent| {
        SENT.store(sent, Relaxed);
        pool.start(move || {
            arrive(SENT.load(Relaxed));
            black_box(&bytes);
        });
    })
}

/// Each job sleeps for a random time, so that about `in_flight` overlap and end in any order.
pub fn overlapping(kind: Kind, in_flight: u32, gap: Duration) -> Latencies {
    let workers = 4 * in_flight as usize;
    let (pool, mut rng) = (kind.build(workers, workers), fastrand::Rng::with_seed(1));
    pool.beside_long_jobs(workers, || ());
    measure(&steady(gap), false, |sent| {
        let length = 2 * gap * rng.u32(0..=in_flight);
        pool.start(move || {
            arrive(sent);
            thread::sleep(length);
        });
    })
}
