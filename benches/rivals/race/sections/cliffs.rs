//! Loads on which a tuned path could fall off, against the mutex design.

use std::time::Duration;

use super::DUEL;
use crate::field::contestant::Kind;
use crate::field::{os, rates};
use crate::loads::latency::{self, Latencies, dispatch, steady};
use crate::loads::{calls, started};
use crate::table::Table;
use crate::units::{self, US, nanos};

const EMPTY: Duration = Duration::ZERO;

pub fn all(table: &mut Table) {
    let note = "Uneven gaps are log-uniform from 1 µs. Closures, names and the three pools get jobs \
                10 µs apart.";
    table.section("Cliffs", note, DUEL);
    let duel = |name: &str, load: &(dyn Fn(Kind) -> Latencies + Sync)| {
        table.race(name, ["p50", "mean"], DUEL, |kind| {
            let seen = load(kind).dispatch;
            [seen.median(), seen.mean()]
        });
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for (longest, jobs) in [(100, 2000), (10_000, 200)] {
        // Each order of magnitude is as likely as any other.
        let gaps: Vec<_> =
            (0..jobs).map(|_| US.mul_f64(f64::from(longest).powf(rng.f64()))).collect();
        duel(&format!("Uneven gaps to {}", units::length(longest * US)), &|kind| {
            dispatch(kind, &gaps)
        });
    }
    for burst in [3, 32] {
        let gaps: Vec<_> =
            (0..80 * burst).map(|job| if job % burst == 0 { 1000 * US } else { EMPTY }).collect();
        duel(&format!("Bursts of {burst}, 1 ms apart"), &|kind| dispatch(kind, &gaps));
    }
    let gaps = steady(10 * US);
    duel("Closure of 0 bytes", &|kind| latency::with_closure::<0>(kind, &gaps));
    duel("Closure of 48 bytes", &|kind| latency::with_closure::<48>(kind, &gaps));
    duel("Closure of 49 bytes", &|kind| latency::with_closure::<49>(kind, &gaps));
    duel("Closure of 1,024 bytes", &|kind| latency::with_closure::<1024>(kind, &gaps));
    duel("Three pools in turn", &|kind| {
        let pools = [(); 3].map(|()| started(kind));
        let mut turns = pools.iter().cycle();
        latency::measure(&gaps, false, |sent| {
            turns.next().unwrap().start(move || latency::arrive(sent))
        })
    });
    for length in [1, 10, 100, 1000].map(|micros| micros * US) {
        let (name, jobs) = (units::length(length), 50_000 / length.as_micros().max(5) as u64);
        table.rate(&format!("Jobs of {name}, round trip"), DUEL, jobs, |kind, jobs| {
            rates::round_trips(&started(kind), 1, length, jobs)
        });
        table.rate(&format!("Jobs of {name}, flood"), DUEL, jobs, |kind, jobs| {
            rates::flood(&started(kind), 1, length, jobs)
        });
    }
    table.race(
        "Large table of 2,048 idle workers",
        ["the four counters", "collect"],
        DUEL,
        |kind| {
            let pool = kind.build(0, 2048);
            pool.beside_long_jobs(2048, || ());
            [calls::counters(&pool, 1000), calls::collects(&pool, 1000)]
                .map(|total| nanos(total) / 1000.0)
        },
    );
    if os::IS_LINUX {
        duel("Named jobs", &|kind| calls::named(&started(kind), &gaps));
        let pinned = |kind| {
            os::pin_to_one_cpu();
            started(kind)
        };
        duel("One CPU, 10 µs apart", &|kind| latency::on_pool(&pinned(kind), &gaps));
        table.rate("One CPU, round trip", DUEL, 10_000, |kind, jobs| {
            rates::round_trips(&pinned(kind), 1, EMPTY, jobs)
        });
        table.rate("One CPU, flood", DUEL, 10_000, |kind, jobs| {
            rates::flood(&pinned(kind), 1, EMPTY, jobs)
        });
    }
}
