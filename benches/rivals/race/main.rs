//! Races the pool against its rivals and the physical limits. `docs/performance.md` has the method.

mod calls;
#[path = "../field/mod.rs"]
mod field;
mod latency;
mod limit;
mod plot;
mod table;

use std::path::Path;
use std::thread;
use std::time::Duration;

use field::contestant::Contestant;
use field::contestant::Kind::{self, *};
use field::{os, rates};
use handoff_pool::{Pool, Priority};
use latency::{Latencies, beside_hogs, dispatch};
use table::{Table, time};

const WORKERS: usize = 4;
const US: Duration = Duration::from_micros(1);
const EMPTY: Duration = Duration::ZERO;
const EVERYONE: &[Kind] = &[
    Handoff,
    HandoffAlways,
    Mutex,
    Rayon1,
    Rayon4,
    Tokio,
    Threadfin,
    Channel,
    BareLine,
    BareFutex,
];
const DUEL: &[Kind] = &[Handoff, Mutex];

/// A pool of four workers whose threads have all started.
fn warm(kind: Kind) -> Contestant {
    let pool = kind.build(WORKERS, WORKERS);
    pool.beside_long_jobs(if kind == Rayon1 { 1 } else { WORKERS }, || ());
    pool
}

/// Equal gaps, as many as take about a tenth of a second.
fn steady(gap: Duration) -> Vec<Duration> {
    vec![gap; (100_000 / gap.as_micros().max(10) as usize).max(30)]
}

fn nanos(duration: Duration) -> f64 {
    duration.as_nanos() as f64
}

fn latencies(table: &mut Table) {
    table.section("Latency", EVERYONE);
    let gaps = steady(10 * US);
    table.race("10 µs apart", ["p50", "p99", "in the call"], EVERYONE, |kind| {
        let seen = dispatch(kind, &gaps);
        [seen.p50(), seen.p99(), seen.call_p50()]
    });
    table.race(
        "Beside 1,020 long jobs",
        ["p50", "p50 without them"],
        &[Handoff, Mutex, Tokio, Threadfin, Channel],
        |kind| {
            let pool = kind.build(1024, 1024);
            let p50 = || latency::on_pool(&pool, &gaps).p50();
            let without = p50();
            [pool.beside_long_jobs(1020, p50), without]
        },
    );
    table.race("1 ms apart", ["p50", "CPU per job"], EVERYONE, |kind| {
        let seen = dispatch(kind, &[1000 * US; 400]);
        [seen.p50(), seen.cpu_per_job]
    });
    for (gap, jobs) in [(10 * US, 20_000), (300 * US, 2000)] {
        table.race(
            &format!("Hogs, {} apart", time(nanos(gap))),
            ["p50", "p99"],
            Kind::POOLS,
            |kind| {
                let seen = beside_hogs(|| dispatch(kind, &vec![gap; jobs]));
                [seen.p50(), seen.p99()]
            },
        );
    }
    table.race("Idle for 0.1 s", ["CPU"], Kind::POOLS, |kind| {
        let _pool = warm(kind);
        thread::sleep(20_000 * US);
        let before = os::cpu_time_of_other_threads();
        thread::sleep(100_000 * US);
        [nanos(os::cpu_time_of_other_threads().saturating_sub(before))]
    });
}

fn sweep(table: &mut Table) {
    table.section("Gap sweep", EVERYONE);
    let gaps = [0, 1, 3, 10, 30, 60, 100, 300, 1000, 3000, 10_000].map(|micros| micros * US);
    let race = |gap| {
        let name = format!("Gaps of {}", time(nanos(gap)));
        let [row] =
            table.race(&name, ["p50"], EVERYONE, |kind| [dispatch(kind, &steady(gap)).p50()])?;
        Some((nanos(gap), row))
    };
    let rows: Vec<_> = gaps.into_iter().filter_map(race).collect();
    if rows.len() == gaps.len() {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dispatch.svg");
        // A logarithmic axis has no place for the gap of zero.
        plot::draw(&path, &rows[1..]).unwrap();
        eprintln!("The plot is in {}", path.display());
    }
}

fn throughput(table: &mut Table) {
    table.section("Time per operation", Kind::POOLS);
    for callers in [1, 2, 4, 8] {
        table.rate(&format!("Round trip, {callers} calling"), Kind::POOLS, 20_000, |kind, jobs| {
            rates::round_trips(&warm(kind), callers, EMPTY, jobs)
        });
    }
    for callers in [1, 4] {
        table.rate(&format!("Flood, {callers} calling"), Kind::POOLS, 50_000, |kind, jobs| {
            rates::flood(&warm(kind), callers, EMPTY, jobs)
        });
    }
    for (slots, callers) in [(16, 1), (16, 2), (4096, 1)] {
        let name = format!("Refusal, {slots} slots, {callers} calling");
        table.race(&name, [""], &[Handoff, Mutex, Threadfin, Channel], |kind| {
            let (pool, calls) = (
                kind.build(slots, slots),
                if kind == Mutex { 2_000_000 / slots as u64 } else { 500_000 },
            );
            [nanos(pool.beside_long_jobs(slots, || rates::refusals(&pool, callers, calls)))
                / calls as f64]
        });
    }
    table.rate(
        "Reserve, spawn and join",
        &[Handoff, Rayon1, Rayon4, Tokio, Threadfin],
        10_000,
        |kind, jobs| calls::results(&warm(kind), jobs),
    );
    for (name, jobs, length, helps) in [
        ("Scope of two 1 µs jobs", 2, US, false),
        ("Scope of two 1 µs jobs, one inline", 1, US, true),
        ("Scope of two 20 µs jobs", 2, 20 * US, false),
        ("Scope of four 20 µs jobs", 4, 20 * US, false),
    ] {
        table.rate(name, &[Handoff, Rayon1, Rayon4], 3000, |kind, scopes| {
            calls::scopes(&warm(kind), jobs, length, helps, scopes)
        });
    }
    table.section("Growth", &[Handoff, Mutex, ThreadSpawn]);
    table.race(
        "A start that grows the pool",
        ["p50", "in the call"],
        &[Handoff, Mutex, ThreadSpawn],
        |kind| {
            let seen = calls::growth(kind, 200);
            [seen.p50(), seen.call_p50()]
        },
    );
}

fn other_calls(table: &mut Table) {
    table.section("Other calls, time for each", &[Handoff]);
    let time = |name, calls, call: &(dyn Fn(&Pool) + Sync)| {
        table.rate(name, &[Handoff], calls, |kind, calls| calls::repeat(&warm(kind), calls, call));
    };
    time("Reserve, and drop the permit", 100_000, &|pool| drop(pool.try_reserve_idle().unwrap()));
    time("Start and join_all", 20_000, &|pool| {
        pool.try_start(|| ()).unwrap();
        pool.join_all();
    });
    let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
    time("Reserve, spawn and await on tokio", 5000, &|pool| {
        tokio.block_on(async { pool.reserve_async().await.unwrap().spawn(|| ()).await.unwrap() });
    });
    time("Set a priority, spawn and join", 2000, &|pool| {
        let mut permit = pool.reserve().unwrap();
        permit.set_priority(Priority::Low).unwrap();
        permit.spawn(|| ()).join().unwrap();
    });
    time("Build a default pool and drop it", 200, &|_| drop(Pool::builder().build().unwrap()));
}

fn cliffs(table: &mut Table) {
    table.section("Cliffs", DUEL);
    let duel = |name: &str, load: &(dyn Fn(Kind) -> Latencies + Sync)| {
        table.race(name, ["p50", "mean"], DUEL, |kind| {
            let seen = load(kind);
            [seen.p50(), seen.mean()]
        });
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for (longest, jobs) in [(100, 2000), (10_000, 400)] {
        // Each order of magnitude is as likely as any other.
        let gaps: Vec<_> =
            (0..jobs).map(|_| US.mul_f64(f64::from(longest).powf(rng.f64()))).collect();
        duel(&format!("Random gaps to {}", time(nanos(longest * US))), &|kind| {
            dispatch(kind, &gaps)
        });
    }
    for burst in [3, 32] {
        let gaps: Vec<_> =
            (0..150 * burst).map(|job| if job % burst == 0 { 1000 * US } else { EMPTY }).collect();
        duel(&format!("Bursts of {burst}, 1 ms apart"), &|kind| dispatch(kind, &gaps));
    }
    let gaps = steady(10 * US);
    duel("Closure of 0 bytes", &|kind| latency::with_closure::<0>(kind, &gaps));
    duel("Closure of 48 bytes", &|kind| latency::with_closure::<48>(kind, &gaps));
    duel("Closure of 49 bytes", &|kind| latency::with_closure::<49>(kind, &gaps));
    duel("Closure of 1,024 bytes", &|kind| latency::with_closure::<1024>(kind, &gaps));
    duel("Three pools in turn", &|kind| {
        let pools = [(); 3].map(|()| warm(kind));
        let mut turns = pools.iter().cycle();
        latency::measure(&gaps, false, |sent| {
            turns.next().unwrap().start(move || latency::arrive(sent))
        })
    });
    for length in [1, 10, 100, 1000].map(|micros| micros * US) {
        let (name, jobs) = (time(nanos(length)), 100_000 / length.as_micros().max(5) as u64);
        table.rate(&format!("Jobs of {name}, round trip"), DUEL, jobs, |kind, jobs| {
            rates::round_trips(&warm(kind), 1, length, jobs)
        });
        table.rate(&format!("Jobs of {name}, flood"), DUEL, jobs, |kind, jobs| {
            rates::flood(&warm(kind), 1, length, jobs)
        });
    }
    for callers in [1, 8] {
        table.rate(&format!("Timed waits, {callers} calling"), DUEL, 10_000, |kind, jobs| {
            calls::timed_waits(&warm(kind), callers, 5 * US, jobs)
        });
        table.rate(&format!("Async waits, {callers} calling"), DUEL, 10_000, |kind, jobs| {
            calls::async_waits(&warm(kind), callers, 5 * US, jobs)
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
    if cfg!(target_os = "linux") {
        duel("Named jobs", &|kind| calls::named(&warm(kind), &gaps));
        let pinned = |kind| {
            os::pin_to_one_cpu();
            warm(kind)
        };
        duel("One CPU, 10 µs apart", &|kind| latency::on_pool(&pinned(kind), &gaps));
        table.rate("One CPU, round trip", DUEL, 20_000, |kind, jobs| {
            rates::round_trips(&pinned(kind), 1, EMPTY, jobs)
        });
        table.rate("One CPU, flood", DUEL, 20_000, |kind, jobs| {
            rates::flood(&pinned(kind), 1, EMPTY, jobs)
        });
    }
}

fn main() {
    let mut table = Table::from_args();
    for section in [latencies, throughput, other_calls, cliffs, sweep] {
        section(&mut table);
    }
}
