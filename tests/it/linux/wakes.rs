//! Which threads wake, by the kernel's count of their sleeps.

use std::time::Duration;

use handoff_pool::*;

use super::*;
use crate::support::*;

/// How often each of a pool's threads has gone to sleep, once they all stay asleep. The keeper is
/// last.
pub fn sleeps(pool: &Pool) -> Vec<u64> {
    let threads = threads_named(&format!("{}-", pool.name()));
    let read = || -> Option<Vec<u64>> {
        let count = |thread| status(thread, "voluntary_ctxt_switches").parse().unwrap();
        let sleeps = |thread| is_asleep(thread).then(|| count(thread));
        threads.iter().map(sleeps).collect()
    };
    let mut last = None;
    eventually(|| {
        let earlier = std::mem::replace(&mut last, read());
        last.is_some() && last == earlier
    });
    last.unwrap()
}

/// A last timer may still be running. After that, a long time must pass in peace.
#[track_caller]
pub fn eventually_no_thread_wakes(pool: &Pool) {
    eventually(|| {
        let before = sleeps(pool);
        thread::sleep(100 * MS);
        sleeps(pool) == before
    });
}

#[test]
fn at_its_minimum_an_idle_pool_wakes_no_thread() {
    in_own_process(|| {
        let pool = builder(2, 4).name("quiet").idle_time(MS).build().unwrap();
        assert_whole(&pool);
        eventually(|| threads_named("quiet-").len() == 3);
        eventually_no_thread_wakes(&pool);
    });
}

/// How often each thread went to sleep again, over one job and the `gap` before it.
fn sleeps_for_a_job(pool: &Pool, gap: Duration) -> Vec<u64> {
    let before = sleeps(pool);
    thread::sleep(gap);
    pool.try_start(|| ()).unwrap();
    eventually(|| pool.used() == 0);
    sleeps(pool).iter().zip(before).map(|(after, before)| after - before).collect()
}

#[test]
fn a_sparse_job_wakes_one_worker_once() {
    in_own_process(|| {
        for spin in [Spin::Never, Spin::Adaptive] {
            let pool = builder(4, 4).name(format!("{spin:?}")).spin(spin).build().unwrap();
            // The first job can also sleep in a page fault.
            sleeps_for_a_job(&pool, Duration::ZERO);
            // Each gap is half as long again as the last, so there is no rhythm to wake up for.
            for gap in (0..11).map(|round| MS.mul_f64(1.5f64.powi(round))) {
                assert_eq!(sleeps_for_a_job(&pool, gap), [1, 0, 0, 0, 0], "{spin:?} after {gap:?}");
            }
        }
    });
}

#[test]
fn spares_wake_no_thread_once_they_are_there() {
    in_own_process(|| {
        let pool = builder(0, 8).name("spare").spare_workers(2).idle_time(MS).build().unwrap();
        assert_whole(&pool);
        eventually(|| threads_named("spare-").len() == 3);
        eventually_no_thread_wakes(&pool);
    });
}

#[test]
fn a_refusal_leaves_no_work_behind() {
    in_own_process(|| {
        for slots in [16, 256, scaled(4096)] {
            let pool =
                builder(slots, slots).name(format!("full{slots}")).stack_size(0).build().unwrap();
            let held: Vec<_> = (0..slots).map(|_| pool.try_reserve_idle().unwrap()).collect();
            assert!(pool.reserve_timeout(Duration::ZERO).is_err());
            let mut before = (sleeps(&pool), pool.stats(), counts(&pool));
            before.1.refused += scaled(100_000) as u64;
            for _ in 0..scaled(100_000) {
                assert!(matches!(pool.try_start(|| ()).unwrap_err().refusal(), Refusal::Full));
            }
            // With no waiter left, freeing a worker concerns nobody.
            drop(held);
            let _held: Vec<_> = (0..slots).map(|_| pool.try_reserve_idle().unwrap()).collect();
            assert_eq!((sleeps(&pool), pool.stats(), counts(&pool)), before);
        }
    });
}
