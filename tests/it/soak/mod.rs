//! A seeded mix of everything, on one CPU and on all, quiet and beside CPU hogs.
//!
//! `SOAK_JOBS` sets the length and `SOAK_SEED` the seed. The seed fixes each thread's calls; their
//! interleaving is up to the scheduler.

mod caller;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, hint, thread};

use fastrand::Rng;
use handoff_pool::*;

use self::caller::{Caller, SHARE};
use crate::linux::{allowed_cpus, pin_to, unprivileged};
use crate::support::*;

/// One pool's life, which ends in a shutdown that races the callers. Returns how many jobs ran.
fn round(rng: &mut Rng, callers: usize, calls: usize) -> usize {
    let is_roomy = rng.bool();
    let capacity = if is_roomy { callers * SHARE } else { rng.usize(1..=callers) };
    let exited = Count::default();
    let hook = exited.clone();
    let leave_a_destructor = move |slot| {
        let exited = hook.clone();
        let at_exit = move || {
            thread::sleep(Duration::from_micros(slot as u64 % 3 * 100));
            exited.bump();
        };
        OnDrop::new(at_exit).leave_on_this_thread();
    };
    let pool = builder(rng.usize(..=capacity.min(2)), capacity)
        .idle_time(Duration::from_micros([0, 0, 50, 2000][rng.usize(..4)]))
        .spin([Spin::Adaptive, Spin::Adaptive, Spin::Never, Spin::Always][rng.usize(..4)])
        .spare_workers([0, 0, 1, 2][rng.usize(..4)])
        .max_waiters([usize::MAX, usize::MAX, 1, 0][rng.usize(..4)])
        .on_thread_start(leave_a_destructor)
        .build()
        .unwrap();
    let floor = rng.bool().then_some(capacity);
    let call = |rng: Rng| {
        let mut caller = Caller::new(&pool, rng, is_roomy, floor);
        for _ in (0..calls).take_while(|_| !pool.is_closed()) {
            caller.act();
        }
        caller.shut_down();
        caller
    };
    let callers: Vec<_> = thread::scope(|scope| {
        let callers = Vec::from_iter(
            (0..callers).map(|_| rng.fork()).map(|rng| scope.spawn(move || call(rng))),
        );
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    assert_eq!(exited.get() as u64, pool.stats().threads_started);
    let (stats, sum) =
        (pool.stats(), |count: fn(&Caller<'_>) -> u64| callers.iter().map(count).sum());
    assert_eq!(
        (stats.refused, stats.spawn_failed, pool.waiting()),
        (sum(|caller| caller.refused), 0, 0)
    );
    let (cancelled, timed_out): (u64, u64) =
        (sum(|caller| caller.cancelled), sum(|caller| caller.timed_out));
    assert!(
        (cancelled..=cancelled + timed_out).contains(&stats.gave_up)
            && stats.gave_up <= stats.waited
    );
    let records: Vec<_> = callers.iter().flat_map(|caller| &caller.records).collect();
    for (record, should_run) in &records {
        assert_eq!(
            (record.runs.load(Relaxed), record.drops.load(Relaxed)),
            (u8::from(*should_run), 1)
        );
    }
    assert_eq!((pool.used(), pool.allocated()), (0, 0));
    assert_eq!(pool.stats().threads_started, pool.stats().threads_retired);
    records.iter().filter(|(_, has_run)| *has_run).count()
}

fn soak() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let (jobs, seed) = (setting("SOAK_JOBS", scaled(100_000)), setting("SOAK_SEED", 1));
    let (mut rng, cpus) = (Rng::with_seed(seed as u64), allowed_cpus());
    for (cpu_count, hogs) in [(1, 0), (cpus.len(), 0), (1, 1), (cpus.len(), cpus.len())] {
        pin_to(&cpus[..cpu_count]);
        let callers = cpu_count.max(2) + 1;
        let is_over = AtomicBool::new(false);
        let hog = || {
            while !is_over.load(Relaxed) {
                hint::spin_loop();
            }
        };
        thread::scope(|scope| {
            (0..hogs).for_each(|_| drop(scope.spawn(hog)));
            let rounds = scope.spawn(|| {
                // This test and its twin each run half of the jobs, in four settings.
                let mut ran = 0;
                while ran < jobs / 8 {
                    ran += round(&mut rng, callers, scaled(2000));
                }
                eprintln!("seed {seed}, {cpu_count} CPUs, {hogs} hogs: {ran} jobs");
            });
            let outcome = rounds.join();
            is_over.store(true, Relaxed);
            outcome.unwrap();
        });
    }
}

#[test]
fn every_job_is_accounted_for() {
    crate::linux::on_new_thread(soak);
}

/// Here a lowered priority costs its worker.
#[test]
fn without_privilege_every_job_is_accounted_for() {
    unprivileged(soak);
}
