//! When workers poll without a job: after `warm`, and ahead of a beat. Both come to an end.

use std::time::{Duration, Instant};

use handoff_pool::*;

use super::wakes::{eventually_no_thread_wakes, sleeps};
use super::*;
use crate::support::*;

/// Waits until exactly `count` of the pool's threads have stayed awake for far longer than a spin.
#[track_caller]
fn eventually_polling(pool: &Pool, count: usize) {
    let awake = || {
        let threads = threads_named(&format!("{}-", pool.name()));
        threads.into_iter().filter(|thread| !is_asleep(thread)).count()
    };
    eventually(|| {
        (0..10).all(|_| {
            thread::sleep(MS);
            awake() == count
        })
    });
}

#[test]
fn warm_has_workers_poll_but_leaves_a_cpu_and_a_later_call_replaces_it() {
    in_own_process(|| {
        let (pool, spare_cpus) = (builder(4, 4).name("warm").build().unwrap(), cpus() - 1);
        for workers in [1, usize::MAX, 2, 0] {
            pool.warm(workers, Duration::MAX);
            eventually_polling(&pool, workers.min(4).min(spare_cpus));
            run(&pool, || ());
            eventually_polling(&pool, workers.min(4).min(spare_cpus));
        }
        for time in [Duration::ZERO, MS] {
            pool.warm(1, Duration::MAX);
            eventually_polling(&pool, spare_cpus.min(1));
            pool.warm(1, time);
            eventually_no_thread_wakes(&pool);
        }
    });
}

#[test]
fn permits_neither_add_to_the_polling_workers_nor_end_their_polling() {
    in_own_process(|| {
        for spin in [Spin::Adaptive, Spin::Always] {
            let pool = builder(0, 6).name(format!("{spin:?}")).spin(spin).build().unwrap();
            let warm = || (spin == Spin::Adaptive).then(|| pool.warm(1, Duration::MAX));
            warm();
            let held = [(); 6].map(|()| pool.try_reserve().unwrap());
            eventually_polling(&pool, (cpus() - 1).min(1));
            drop(held);
            pool.warm(0, Duration::ZERO);

            // Here the warmth comes while the first worker is held, and perhaps asleep.
            let held = pool.try_reserve().unwrap();
            eventually_polling(&pool, usize::from(spin == Spin::Always).min(cpus() - 1));
            warm();
            eventually_polling(&pool, (cpus() - 1).min(1));
            drop(held);
            eventually_polling(&pool, (cpus() - 1).min(1));
        }
    });
}

#[test]
fn warm_straight_after_a_start_has_another_worker_poll() {
    in_own_process(|| {
        let pool = builder(2, 2).name("after").build().unwrap();
        for _ in 0..5 {
            let gate = Gate::default();
            let (_opens, job) = (gate.open_on_drop(), gate.job());
            pool.warm(1, Duration::MAX);
            eventually_polling(&pool, (cpus() - 1).min(1));
            let handle = pool.try_reserve().unwrap().spawn(job);
            pool.warm(1, Duration::MAX);
            eventually_polling(&pool, (cpus() - 1).min(1));
            gate.open();
            handle.join().unwrap();
        }
    });
}

#[test]
fn a_cpu_is_left_for_a_caller_whose_own_is_among_the_pools() {
    in_own_process(|| {
        let (all, count) = (allowed_cpus(), cpus());
        pin_to(&all[..1]);
        let pool = builder(count, count).name("wider").affinity(all).build().unwrap();
        pool.warm(usize::MAX, Duration::MAX);
        eventually_polling(&pool, count - 1);
    });
}

#[test]
fn warm_lasts_until_its_time_is_up() {
    in_own_process(|| {
        let pool = builder(1, 1).name("timed").build().unwrap();
        let worker = folder_of(run(&pool, gettid));
        eventually(|| {
            let before = sleeps(&pool)[0];
            let start = Instant::now();
            pool.warm(1, 50 * MS);
            eventually(|| !is_asleep(&worker) || start.elapsed() > 50 * MS);
            // On a busy machine the time can be up before the worker has had a turn.
            cpus() == 1 || (sleeps(&pool)[0] == before + 1 && start.elapsed() >= 50 * MS)
        });
        eventually_no_thread_wakes(&pool);
    });
}

#[test]
fn warm_does_nothing_where_nothing_polls() {
    in_own_process(|| {
        let never = builder(2, 2).name("never").spin(Spin::Never).build().unwrap();
        pin_to(&allowed_cpus()[..1]);
        for pool in [never, builder(2, 2).name("single").build().unwrap()] {
            let before = sleeps(&pool);
            pool.warm(2, Duration::MAX);
            assert_eq!(sleeps(&pool), before);
        }
    });
}

/// How often a worker with a CPU of its own wakes after the last beat.
fn wakes_after_a_rhythm(period: Duration, cpus: &[usize]) -> u64 {
    pin_to(&cpus[..1]);
    let pool = builder(1, 1).name("beat").affinity([cpus[cpus.len() - 1]]).build().unwrap();
    let worker = folder_of(run(&pool, gettid));
    let count = || status(&worker, "voluntary_ctxt_switches").parse::<u64>().unwrap();
    on_the_beat(period, 30, |_| drop(pool.try_start(|| ())));
    pool.join_all();
    let before = count();
    eventually_no_thread_wakes(&pool);
    // The first sleep may be the one that follows the last job.
    (count() - before).saturating_sub(1)
}

#[test]
fn no_thread_wakes_once_a_rhythm_has_stopped() {
    in_own_process(|| {
        let cpus = allowed_cpus();
        for period in [MS / 2, 3 * MS] {
            // On a busy machine the worker ignores the rhythm, which leaves nothing to stop.
            let attempt = |_| wakes_after_a_rhythm(period, &cpus);
            let wakes = (0..4).map(attempt).find(|&wakes| wakes > 0);
            eprintln!("wakes after a period of {period:?}: {wakes:?}");
            assert!(wakes <= Some(10));
        }
    });
}
