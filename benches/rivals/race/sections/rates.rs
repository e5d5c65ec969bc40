//! Calls that are repeated as fast as they go.

use std::hint::black_box;
use std::time::Duration;

use handoff_pool::{Pool, Priority};

use crate::field::contestant::Kind::{self, *};
use crate::field::{machine, os, rates};
use crate::loads::{calls, claims, started};
use crate::table::Table;
use crate::units::Unit::{Count, Time};
use crate::units::{US, nanos};

const EMPTY: Duration = Duration::ZERO;

pub fn jobs(table: &mut Table) {
    let note = "In a round trip each caller waits for its empty job before it starts the next. In a \
                flood it starts them as fast as they are accepted. The figure is the elapsed time \
                over all the callers' operations.";
    table.section("Time per operation", note, Kind::POOLS);
    for callers in machine::doubling_to(machine::most_callers()) {
        table.rate(&format!("Round trip, {callers} calling"), Kind::POOLS, 15_000, |kind, jobs| {
            rates::round_trips(&started(kind), callers, EMPTY, jobs)
        });
    }
    for callers in [1, machine::workers()] {
        table.rate(&format!("Flood, {callers} calling"), Kind::POOLS, 30_000, |kind, jobs| {
            rates::flood(&started(kind), callers, EMPTY, jobs)
        });
    }
    let joinable = &[Handoff, HandoffNever, Rayon1, Rayon, Tokio, Threadfin];
    table.rate("Reserve, spawn and join", joinable, 3000, |kind, jobs| {
        calls::results(&started(kind), jobs)
    });
    for (name, jobs, length, helps) in [
        ("Scope of two 1 µs jobs", 2, US, false),
        ("Scope of two 1 µs jobs, one inline", 1, US, true),
        ("Scope of two 20 µs jobs", 2, 20 * US, false),
        ("Scope of four 20 µs jobs", 4, 20 * US, false),
    ] {
        table.rate(name, &[Handoff, Rayon1, Rayon], 1000, |kind, scopes| {
            calls::scopes(&started(kind), jobs, length, helps, scopes)
        });
    }
}

pub fn refusals(table: &mut Table) {
    const KINDS: &[Kind] = &[Handoff, Mutex, Threadfin, Channel, Rendezvous];
    let note = "The time of one call as its own thread sees it, so a refusal that shares nothing \
                costs the same from several threads. While jobs finish, each call is timed alone, \
                timer included.";
    table.section("Refusals", note, KINDS);
    let all_callers = || machine::doubling_to(machine::cpus());
    for (slots, callers) in all_callers().map(|callers| (16, callers)).chain([(4096, 1)]) {
        let name = format!("Refusal, {slots} slots, {callers} calling");
        table.race(&name, [""], KINDS, |kind| {
            // Long enough that the callers overlap.
            let calls = match kind {
                Handoff | Channel => 4_000_000,
                Mutex => 2_000_000 / slots as u64,
                _ => 200_000,
            };
            let pool = kind.build(slots, slots);
            let refuse = || rates::refusals(&pool, callers, calls * callers as u64);
            [nanos(pool.beside_long_jobs(slots, refuse)) / calls as f64]
        });
    }
    for callers in all_callers() {
        let name = format!("Refusal for no idle worker, {callers} calling");
        table.rate(&name, &[Handoff], 2_000_000, |_, calls| {
            let pool = Pool::builder().min_capacity(0).build().unwrap();
            rates::time_callers(callers, calls * callers as u64, |_, calls| {
                (0..calls).for_each(|_| assert!(black_box(&pool).try_reserve_idle().is_err()));
            })
        });
    }
    table.race("Refusal while 16 jobs keep finishing", ["p50", "p99", "p99.9"], KINDS, |kind| {
        let seen = claims::refusals_between_jobs(&kind.build(16, 16), 100 * US, 200_000);
        [50.0, 99.0, 99.9].map(|percent| seen.percentile(percent))
    });
}

pub fn claims(table: &mut Table) {
    let note = "In a pool of 1,024 workers. After each claim, one permit or job ends, picked at \
                random. With permits the figure includes that drop. With jobs it is the claim \
                alone: the mean of the fastest nine tenths, less the timer.";
    table.section("Claims", note, &[Handoff]);
    let race = |name, load: fn(&Pool, usize) -> f64| {
        table.race(name, ["0", "8", "64", "1,000"], &[Handoff], |kind| {
            let pool = kind.build(1024, 1024);
            [0, 8, 64, 1000].map(|others| load(pool.ours(), others))
        });
    };
    race("Claim, permits held", claims::beside_permits);
    race("Claim, jobs in flight", claims::beside_jobs);
}

pub fn other_calls(table: &mut Table) {
    let note =
        "Without root, Linux does not let a worker take back the priority that a job lowered.";
    table.section("Other calls, time for each", note, &[Handoff]);
    let time = |name, calls, call: &(dyn Fn(&Pool) + Sync)| {
        table.rate(name, &[Handoff], calls, |kind, calls| {
            calls::repeat(started(kind).ours(), calls, call)
        });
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
    time("Build a default pool and drop it", 200, &|_| drop(Pool::builder().build().unwrap()));

    let low_priority_jobs = |name, prepare: fn()| {
        const JOBS: u64 = 1000;
        table.race_in_units(name, [("", Time), ("new threads", Count)], &[Handoff], |kind| {
            prepare();
            let pool = started(kind);
            let threads_before = pool.ours().stats().threads_started;
            let elapsed = calls::repeat(pool.ours(), JOBS, |pool| {
                let mut permit = pool.reserve().unwrap();
                permit.set_priority(Priority::Low).unwrap();
                permit.spawn(|| ()).join().unwrap();
            });
            let threads = pool.ours().stats().threads_started - threads_before;
            [nanos(elapsed), threads as f64].map(|total| total / JOBS as f64)
        });
    };
    if os::is_root() {
        low_priority_jobs("Priority set, spawn and join, as root", || ());
    }
    low_priority_jobs("Priority set, spawn and join, unprivileged", os::give_up_root);
}
