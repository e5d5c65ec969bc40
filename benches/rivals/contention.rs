//! Rates under contention, with criterion. The ratios in the docs come from `race`, which runs the
//! same loads with the contestants interleaved.

#[allow(dead_code, reason = "shared with the race")]
mod field;

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use field::contestant::{Contestant, Kind};
use field::{machine, rates};

fn compare(
    criterion: &mut Criterion,
    name: &str,
    kinds: &[Kind],
    long_jobs: usize,
    load: fn(&Contestant, usize, u64) -> Duration,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(1));
    for callers in machine::doubling_to(machine::most_callers()) {
        for kind in kinds {
            let pool = kind.build(machine::workers(), machine::workers());
            pool.beside_long_jobs(long_jobs, || {
                group.bench_function(BenchmarkId::new(kind.to_string(), callers), |bencher| {
                    bencher.iter_custom(|operations| load(&pool, callers, operations));
                });
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .configure_from_args();
    compare(&mut criterion, "round trip", Kind::POOLS, 0, |pool, callers, jobs| {
        rates::round_trips(pool, callers, Duration::ZERO, jobs)
    });
    compare(&mut criterion, "flood", Kind::POOLS, 0, |pool, callers, jobs| {
        rates::flood(pool, callers, Duration::ZERO, jobs)
    });
    let refusing = [Kind::Handoff, Kind::Mutex, Kind::Threadfin, Kind::Channel, Kind::Rendezvous];
    compare(&mut criterion, "refusal", &refusing, machine::workers(), rates::refusals);
    criterion.final_summary();
}
