//! `max_waiters` and `waiting`.

use std::task::Waker;
use std::thread;
use std::time::Duration;

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

#[test]
fn a_call_that_would_be_one_more_is_refused_at_once() {
    for bound in [0, 1, 5] {
        let pool = builder(1, 1).max_waiters(bound).build().unwrap();
        let _held = pool.reserve().unwrap();
        let _waiters = Vec::from_iter((0..bound).map(|_| Pending::new(&pool, Waker::noop())));
        for outcome in [
            pool.reserve(),
            pool.reserve_timeout(Duration::ZERO),
            pool.reserve_timeout(Duration::MAX),
            block_on(pool.reserve_async()),
            block_on(pool.reserve_owned()),
        ] {
            assert!(matches!(outcome, Err(Refusal::Full)));
        }
        let stats = pool.stats();
        assert_eq!((pool.waiting(), stats.refused, stats.gave_up), (bound, 5, 0));
    }
}

#[test]
fn the_bound_does_not_hold_up_growth() {
    let pool = builder(0, 3).max_waiters(0).build().unwrap();
    let held = [pool.reserve(), pool.reserve_timeout(PATIENCE), block_on(pool.reserve_owned())];
    assert!(held.iter().all(Result::is_ok));
}

#[test]
fn a_waiter_counts_until_it_ends_whichever_way() {
    let pool = builder(1, 1).max_waiters(1).build().unwrap();
    let held = pool.try_reserve().unwrap();
    let unpolled = pool.reserve_owned();
    assert!(matches!(pool.reserve_timeout(MS), Err(Refusal::TimedOut)));
    drop((Pending::new(&pool, Waker::noop()), unpolled));
    assert_eq!(pool.waiting(), 0);

    let mut lapsed = Pending::new(&pool, Waker::noop());
    assert!(lapsed.poll(Waker::noop()).is_pending());
    thread::sleep(4 * MS);
    drop(held);
    let mut held = None;
    eventually(|| {
        held = pool.try_reserve().ok();
        held.is_some()
    });
    assert_eq!(pool.waiting(), 1);
    assert!(matches!(pool.reserve_timeout(MS), Err(Refusal::Full)));
    drop(held);
    let _held = lapsed.finish().unwrap();
    assert_eq!(pool.waiting(), 0);

    thread::scope(|scope| {
        let blocked = scope.spawn(|| pool.reserve());
        eventually(|| pool.waiting() == 1);
        pool.close();
        assert!(matches!(blocked.join().unwrap(), Err(Refusal::Closed)));
    });
    assert_eq!(pool.waiting(), 0);
}

#[test]
fn of_a_crowd_exactly_the_bound_get_to_wait() {
    for _ in 0..scaled(50) {
        let (pool, refused) = (builder(1, 1).max_waiters(3).build().unwrap(), Count::default());
        let (held, together) = (pool.try_reserve().unwrap(), std::sync::Barrier::new(12));
        let call = || {
            together.wait();
            pool.reserve().map(|permit| permit.start(|| ())).unwrap_or_else(|_| refused.bump());
        };
        thread::scope(|scope| {
            (0..12).for_each(|_| drop(scope.spawn(call)));
            eventually(|| {
                assert!(pool.waiting() <= 3);
                refused.get() == 9 && pool.waiting() == 3
            });
            drop(held);
        });
        pool.join_all();
        let stats = pool.stats();
        assert_eq!((stats.completed, stats.waited, stats.refused), (3, 3, 9));
    }
}
