//! A worker that expects a job, from `warm` or from a rhythm, keeps every promise.

use std::time::Duration;

use crate::support::*;

#[test]
fn jobs_run_on_off_and_after_the_beat() {
    let (pool, ran) = (pool(1, 1), Count::default());
    let mut started = 0;
    for period in [MS / 5, MS, MS / 2] {
        on_the_beat(period, 100, |beat| {
            // Once the rhythm is known, some beats are skipped and some have a second job.
            for _ in 0..if beat < 50 { 1 } else { [1, 1, 1, 0, 1, 1, 2][beat % 7] } {
                run(&pool, ran.job());
                started += 1;
            }
        });
    }
    assert_eq!((ran.get(), pool.stats().threads_started), (started, 1));
}

#[test]
fn a_worker_that_expects_a_beat_still_retires_and_shuts_down() {
    for retires in [true, false] {
        let idle_time = if retires { 5 * MS } else { Duration::MAX };
        let pool = builder(0, 1).idle_time(idle_time).build().unwrap();
        on_the_beat(MS, 40, |_| run(&pool, || ()));
        eventually(|| !retires || pool.allocated() == 0);
        assert_eq!(patiently(|limit| pool.shutdown_timeout(limit)), Ok(()));
    }
}

#[test]
fn warm_reserves_and_creates_nothing() {
    for min in [0, 2] {
        let pool = pool(min, 4);
        pool.warm(usize::MAX, Duration::MAX);
        assert_eq!(counts(&pool), [min, 0, 4, 4]);
        assert_eq!(pool.join_all_timeout(Duration::ZERO), Ok(()));
        drop(Vec::from_iter((0..min).map(|_| pool.try_reserve_idle().unwrap())));
        assert_eq!((pool.stats().threads_started, pool.stats().completed), (min as u64, 0));
        assert_whole(&pool);
        assert_eq!(patiently(|limit| pool.shutdown_timeout(limit)), Ok(()));
        pool.warm(1, Duration::MAX);
        assert_eq!(pool.allocated(), 0);
    }
}

#[test]
fn a_warmed_worker_retires_when_that_is_over_and_not_before() {
    let pool = builder(0, 3).idle_time(MS).build().unwrap();
    let (held, warmed) = ([(); 3].map(|()| pool.try_reserve().unwrap()), (cpus() - 1).min(1));
    pool.warm(1, Duration::MAX);
    drop(held);
    eventually(|| pool.allocated() <= warmed);
    std::thread::sleep(20 * MS);
    assert_eq!((pool.collect(), pool.allocated()), (0, warmed));
    pool.warm(1, 5 * MS);
    eventually(|| pool.stats().threads_retired == 3);
}
