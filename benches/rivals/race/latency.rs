//! Dispatch latency: from just before the call to the job's first instruction, timer included.

use std::hint::{self, black_box};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use hdrhistogram::Histogram;

use crate::field::contestant::{Contestant, Kind};
use crate::field::{clock, os};
use crate::limit::Limit;

const MAX_JOBS: usize = 50_000;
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

pub fn wait_for_arrivals(jobs: usize) {
    while RECORDED.load(Acquire) < jobs {
        thread::yield_now();
    }
}

/// In nanoseconds.
pub struct Latencies {
    dispatch: Histogram<u64>,
    call: Histogram<u64>,
    /// The workers' CPU time and the caller's time in the call.
    pub cpu_per_job: f64,
}

impl Latencies {
    pub fn p50(&self) -> f64 {
        self.dispatch.value_at_quantile(0.5) as f64
    }

    pub fn p99(&self) -> f64 {
        self.dispatch.value_at_quantile(0.99) as f64
    }

    pub fn mean(&self) -> f64 {
        self.dispatch.mean()
    }

    pub fn call_p50(&self) -> f64 {
        self.call.value_at_quantile(0.5) as f64
    }
}

/// Calls `send` with the time, after each of `gaps`. It must cause one call of [`arrive`]. A gap
/// runs from the end of one call to the start of the next, whether or not the job has run.
pub fn measure(gaps: &[Duration], one_at_a_time: bool, mut send: impl FnMut(u64)) -> Latencies {
    let histogram = || Histogram::new_with_max(60_000_000_000, 3).unwrap();
    let (mut dispatch, mut call) = (histogram(), histogram());
    let mut calls = Vec::with_capacity(gaps.len());
    ARRIVED.store(0, Relaxed);
    RECORDED.store(0, Relaxed);
    let cpu_before = os::cpu_time_of_other_threads();
    let mut returned = clock();
    for (jobs, &gap) in gaps.iter().enumerate() {
        if gap >= SLEEP_FROM {
            thread::sleep(gap);
        }
        while clock() < returned + gap.as_nanos() as u64 {
            hint::spin_loop();
        }
        if one_at_a_time {
            wait_for_arrivals(jobs);
        }
        let sent = clock();
        send(sent);
        returned = clock();
        calls.push(returned - sent);
    }
    wait_for_arrivals(gaps.len());
    let cpu = os::cpu_time_of_other_threads().saturating_sub(cpu_before).as_nanos() as u64
        + calls.iter().sum::<u64>();
    for (latency, in_call) in LATENCIES.iter().zip(calls) {
        dispatch.saturating_record(latency.load(Relaxed));
        call.saturating_record(in_call);
    }
    Latencies { dispatch, call, cpu_per_job: cpu as f64 / gaps.len() as f64 }
}

pub fn on_pool(pool: &Contestant, gaps: &[Duration]) -> Latencies {
    measure(gaps, false, |sent| pool.start(move || arrive(sent)))
}

/// With four workers, or on one of the limits.
pub fn dispatch(kind: Kind, gaps: &[Duration]) -> Latencies {
    if let Kind::BareLine | Kind::BareFutex = kind {
        let limit = Limit::new(kind == Kind::BareFutex, arrive);
        return measure(gaps, true, |sent| limit.send(sent));
    }
    on_pool(&crate::warm(kind), gaps)
}

/// With a closure of `BYTES` bytes. As that may be none, the time goes through a static.
pub fn with_closure<const BYTES: usize>(kind: Kind, gaps: &[Duration]) -> Latencies {
    static SENT: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
    let (pool, bytes) = (crate::warm(kind), black_box([0u8; BYTES]));
    measure(gaps, true, |sent| {
        SENT.store(sent, Relaxed);
        pool.start(move || {
            arrive(SENT.load(Relaxed));
            black_box(&bytes);
        });
    })
}

/// Runs `body` beside one spinning thread for each CPU.
pub fn beside_hogs<T>(body: impl FnOnce() -> T) -> T {
    let is_over = CachePadded::new(AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    hint::spin_loop();
                }
            });
        }
        let result = body();
        is_over.store(true, Relaxed);
        result
    })
}
