//! Jobs that come a fixed time after the last call returned.

use std::thread;
use std::time::{Duration, Instant};

use crate::field::contestant::Kind::{self, *};
use crate::field::{machine, os};
use crate::loads::latency::{self, Latencies, arrive, dispatch, steady};
use crate::loads::{beside_hogs, calls, started};
use crate::table::Table;
use crate::units::{MS, US, length, nanos};

const TAIL: [&str; 3] = ["p50", "p99", "p99.9"];

fn tail(seen: &Latencies) -> [f64; 3] {
    [50.0, 99.0, 99.9].map(|percent| seen.dispatch.percentile(percent))
}

pub fn one_caller(table: &mut Table) {
    let everyone = &[Kind::POOLS, &[HandoffAlways, BareLine, BareFutex]].concat();
    let note = "From just before the call to the job's first instruction, with the timer and any \
                retries. The caller spins through each gap.";
    table.section("Latency", note, everyone);
    table.race("Gaps of 10 µs", ["p50", "p99", "p99.9", "in the call"], everyone, |kind| {
        let seen = dispatch(kind, &steady(10 * US));
        let [p50, p99, p999] = tail(&seen);
        [p50, p99, p999, seen.call.median()]
    });
    for gap in [0, 1, 3, 30].map(|micros| micros * US) {
        table.race(&format!("Gaps of {}", length(gap)), ["p50"], everyone, |kind| {
            [dispatch(kind, &steady(gap)).dispatch.median()]
        });
    }
    table.race("Idle for 50 ms", ["CPU"], Kind::POOLS, |kind| {
        let _pool = started(kind);
        thread::sleep(20 * MS);
        let before = os::cpu_time_of_other_threads();
        thread::sleep(50 * MS);
        [nanos(os::cpu_time_of_other_threads().saturating_sub(before))]
    });
}

pub fn under_load(table: &mut Table) {
    // Rayon is not for jobs that block.
    let for_blocking: Vec<_> =
        Kind::POOLS.iter().copied().filter(|kind| !matches!(kind, Rayon1 | Rayon)).collect();
    let note = "Jobs in flight sleep for random times, in a pool of 32. The long jobs are in a pool \
                of 1,024. Hogs are one spinning thread for each CPU.";
    table.section("Latency under load", note, Kind::POOLS);
    let few = (machine::cpus() / 2).max(2);
    for (callers, gap, jobs) in [(few, 10 * US, 2000), (machine::most_callers(), 300 * US, 200)] {
        let name = format!("Several callers, {callers} with gaps of {}", length(gap));
        table.race(&name, TAIL, Kind::POOLS, |kind| {
            let pool = started(kind);
            let send = |sent| pool.start(move || arrive(sent));
            tail(&latency::measure_callers(callers, &vec![gap; jobs], send))
        });
    }
    table.race("About 8 in flight, 40 µs apart", TAIL, &for_blocking, |kind| {
        tail(&latency::overlapping(kind, 8, 40 * US))
    });
    table.race("Beside 1,020 long jobs", ["p50", "p50 without them"], &for_blocking, |kind| {
        let pool = kind.build(1024, 1024);
        let p50 = || latency::on_pool(&pool, &steady(10 * US)).dispatch.median();
        let without = p50();
        [pool.beside_long_jobs(1020, p50), without]
    });
    table.race("Hogs, 10 µs apart", TAIL, Kind::POOLS, |kind| {
        tail(&beside_hogs(|| dispatch(kind, &[10 * US; 15_000])))
    });
}

pub fn growth(table: &mut Table) {
    const KINDS: &[Kind] = &[Handoff, Mutex, ThreadSpawn];
    const THREADS: usize = 200;
    table.section("Growth", "Every start needs a new thread.", KINDS);
    table.race("Growth, one start at a time", ["p50", "in the call"], KINDS, |kind| {
        let seen = calls::growing(kind, THREADS, |send| {
            latency::measure(&[100 * US; THREADS], true, send)
        });
        [seen.dispatch.median(), seen.call.median()]
    });
    for callers in [1, machine::workers(), machine::most_callers()] {
        let gaps = vec![Duration::ZERO; THREADS.div_ceil(callers)];
        let (name, threads) = (format!("Growth, {callers} calling at once"), callers * gaps.len());
        table.race(&name, ["p50", "mean in the call", "elapsed per thread"], KINDS, |kind| {
            calls::growing(kind, threads, |send| {
                let start = Instant::now();
                let seen = latency::measure_callers(callers, &gaps, send);
                let elapsed = nanos(start.elapsed());
                [seen.dispatch.median(), seen.call.mean(), elapsed / threads as f64]
            })
        });
    }
}
