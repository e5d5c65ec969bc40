//! What `stats` and `workers` say of overload and of stuck jobs.

use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

#[test]
fn refused_counts_full_and_no_idle_worker_and_nothing_else() {
    let pool = pool(0, 1);
    pool.try_reserve_idle().unwrap_err();
    let _held = pool.try_reserve().unwrap();
    pool.try_start(|| ()).unwrap_err();
    pool.try_reserve().unwrap_err();
    pool.try_reserve_idle().unwrap_err();
    pool.scope(|scope| drop(scope.try_start(|| ()).unwrap_err()));
    assert_eq!(pool.stats().refused, 5);

    pool.scope(|scope| scope.start_or_run(|| ()));
    pool.for_each(10, |_| ());
    pool.reserve_timeout(MS).unwrap_err();
    drop(Pending::new(&pool, Waker::noop()));
    pool.close();
    pool.try_start(|| ()).unwrap_err();
    assert_eq!(pool.stats().refused, 5);
}

#[test]
fn refusals_from_many_threads_are_counted_exactly() {
    let (pool, threads, calls) = (pool(1, 1), 4 * cpus() + 1, scaled(20_000));
    let _held = pool.try_reserve().unwrap();
    let refuse = || (0..calls).for_each(|_| drop(pool.try_reserve().unwrap_err()));
    // The second lot may get what the first one's threads left behind.
    for _ in 0..2 {
        thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(refuse))));
    }
    assert_eq!(pool.stats().refused, (2 * threads * calls) as u64);
}

#[test]
fn spawn_failed_counts_each_thread_that_was_refused() {
    let pool = pool(0, 2);
    pool.set_stack_size(usize::MAX);
    pool.try_start(|| ()).unwrap_err();
    pool.reserve().unwrap_err();
    let stats = pool.stats();
    assert_eq!((stats.spawn_failed, stats.threads_started, stats.refused), (2, 0, 0));
}

#[test]
fn each_wait_is_counted_once_and_so_is_giving_up() {
    let pool = pool(1, 1);
    let waits = || (pool.stats().waited, pool.stats().gave_up);
    let held = pool.reserve().unwrap();
    drop(pool.reserve_owned());
    assert_eq!((waits(), pool.stats().wait_time), ((0, 0), Duration::ZERO));
    pool.reserve_timeout(Duration::ZERO).unwrap_err();
    assert_eq!(waits(), (1, 1));
    pool.reserve_timeout(MS).unwrap_err();
    assert_eq!(waits(), (2, 2));
    drop(Pending::new(&pool, Waker::noop()));
    assert_eq!(waits(), (3, 3));

    let mut served = Pending::new(&pool, Waker::noop());
    assert!(served.poll(Waker::noop()).is_pending());
    drop(held);
    let _held = served.finish().unwrap();
    assert_eq!(waits(), (4, 3));

    let closed = Pending::new(&pool, Waker::noop());
    pool.close();
    closed.finish().unwrap_err();
    assert_eq!(waits(), (5, 3));
}

#[test]
fn wait_time_is_the_sum_of_the_waits_that_have_ended() {
    let pool = pool(1, 1);
    let held = pool.try_reserve().unwrap();
    let start = Instant::now();
    let [served, dropped] = [(); 2].map(|()| Pending::new(&pool, Waker::noop()));
    thread::sleep(20 * MS);
    assert_eq!(pool.stats().wait_time, Duration::ZERO);
    drop((dropped, held));
    let _held = served.finish().unwrap();
    let two_waits = pool.stats().wait_time;
    assert!((40 * MS..=2 * start.elapsed()).contains(&two_waits), "{two_waits:?}");

    let start = Instant::now();
    pool.reserve_timeout(10 * MS).unwrap_err();
    let third = pool.stats().wait_time - two_waits;
    assert!((MS..=start.elapsed()).contains(&third), "{third:?}");
}

#[test]
fn running_for_is_the_age_of_any_running_job() {
    const SLACK: Duration = Duration::from_millis(30);
    let ways: [fn(&Pool, &Gate); 4] = [
        |pool, gate| pool.try_start(gate.job()).unwrap(),
        |pool, gate| pool.try_reserve().unwrap().name("named").start(gate.job()),
        |pool, gate| drop(pool.try_reserve().unwrap().spawn(gate.job())),
        |pool, gate| {
            let permit = pool.try_reserve().unwrap();
            thread::sleep(2 * SLACK);
            assert_eq!(pool.workers()[0].running_for, None);
            permit.start(gate.job());
        },
    ];
    // One worker, so each job also follows an old one.
    let pool = pool(1, 1);
    for start_job in ways {
        eventually(|| {
            let gate = Gate::default();
            start_job(&pool, &gate);
            let start = Instant::now();
            eventually(|| gate.arrived.get() == 1);
            thread::sleep(3 * SLACK);
            let (running_for, age) = (pool.workers()[0].running_for, start.elapsed());
            gate.open();
            pool.join_all();
            assert_eq!(pool.workers()[0].running_for, None);
            running_for.unwrap().abs_diff(age) < SLACK
        });
    }
}
