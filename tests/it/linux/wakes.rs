//! Which threads wake, by the kernel's count of their sleeps.

use std::time::Duration;

use handoff_pool::*;

use super::*;
use crate::support::*;

/// How often each of a pool's threads has gone to sleep, once they all stay asleep. The keeper is
/// last.
fn sleeps(pool: &Pool) -> Vec<u64> {
    let threads = threads_named(&format!("{}-", pool.name()));
    let read = || -> Option<Vec<u64>> {
        let count = |thread| status(thread, "voluntary_ctxt_switches").parse().unwrap();
        let sleeps = |thread| status(thread, "State").starts_with('S').then(|| count(thread));
        threads.iter().map(sleeps).collect()
    };
    let mut last = None;
    eventually(|| {
        let earlier = std::mem::replace(&mut last, read());
        last.is_some() && last == earlier
    });
    last.unwrap()
}

#[test]
fn at_its_minimum_an_idle_pool_wakes_no_thread() {
    in_own_process(|| {
        let pool = builder(2, 4).name("quiet").idle_time(MS).build().unwrap();
        assert_whole(&pool);
        eventually(|| threads_named("quiet-").len() == 3);
        // The keeper's last timer may still be running. After that, 50 idle times must pass in
        // peace.
        eventually(|| {
            let before = sleeps(&pool);
            thread::sleep(50 * MS);
            sleeps(&pool) == before
        });
    });
}

#[test]
fn a_sparse_job_wakes_one_worker_once() {
    in_own_process(|| {
        for gap in [MS, 10 * MS] {
            let pool = builder(4, 4).name(format!("sparse{gap:?}")).build().unwrap();
            let before = sleeps(&pool);
            for _ in 0..30 {
                pool.try_start(|| ()).unwrap();
                pool.join_all();
                thread::sleep(gap);
            }
            let after = sleeps(&pool);
            assert_eq!(after[1..], before[1..]);
            assert!(after[0] > before[0], "the worker never slept");
        }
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
            let before = (sleeps(&pool), pool.stats(), counts(&pool));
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
