//! The workers that the keeper must hold: the minimum and the spares.

use super::*;

/// Long enough for the keeper to try a refill again, and to retire and join any surplus.
fn let_the_keeper_catch_up() {
    for _ in 0..3 {
        settle();
        pass_time(50 * MILLISECOND);
    }
    settle();
}

/// A pass may work from the old minimum. The outcome is how many it retired.
#[test]
fn a_resize_against_a_retirement_pass() {
    check_within(NARROWEST, [0, 1], || {
        let pool = pool_with_keeper(builder(0, 1));
        drop(pool.try_reserve().unwrap());
        let (_, retired) = race(&pool, |pool| pool.resize(1, 1).unwrap(), Pool::collect);
        let_the_keeper_catch_up();
        assert_eq!(pool.allocated(), 1);
        finish(&pool);
        retired
    });
}

/// The keeper may still create the worker of a minimum that has gone. The outcome is whether it
/// did.
#[test]
fn a_lower_minimum_against_a_refill() {
    check_within(NARROW, [0, 1], || {
        let pool = pool_with_keeper(builder(0, 1));
        explore(|| [1, 0].into_iter().for_each(|min| pool.resize(min, 1).unwrap()));
        let_the_keeper_catch_up();
        assert_eq!((pool.allocated(), unjoined_threads()), (0, 1));
        finish(&pool);
        pool.stats().threads_started
    });
}

/// The second worker's slot is in a new segment. The outcome is how many there were on return.
#[test]
fn a_higher_minimum_against_a_refill() {
    check_within(NARROW, [0, 1, 2], || {
        let pool = pool_with_keeper(builder(0, 1));
        let allocated = explore(|| {
            [1, 2].into_iter().for_each(|size| pool.resize(size, size).unwrap());
            pool.allocated()
        });
        let_the_keeper_catch_up();
        assert_eq!((pool.allocated(), pool.stats().threads_started), (2, 2));
        finish(&pool);
        allocated
    });
}

/// A pass may retire what a claim has just made the spare. The outcome is how many it retired.
#[test]
fn a_spare_against_a_retirement_pass() {
    check_within(NARROW, [0, 1], || {
        let pool = pool_with_keeper(builder(0, 2).spare_workers(1));
        drop([(); 2].map(|()| pool.try_reserve().unwrap()));
        settle();
        let permit = explore(|| {
            pass_time(MILLISECOND);
            let permit = pool.try_reserve_idle().unwrap();
            settle();
            permit
        });
        let_the_keeper_catch_up();
        drop(pool.try_reserve_idle().expect("there is no spare"));
        let retired = pool.stats().threads_retired;
        drop(permit);
        finish(&pool);
        retired
    });
}

/// The keeper replaces a spare while the pool shuts down. The outcome is how many threads it made.
#[test]
fn a_spare_against_closing() {
    check_within(NARROW, [1, 2], || {
        let pool = pool_with_keeper(builder(0, 2).spare_workers(1));
        let (permit, exited) = explore(|| {
            let permit = pool.try_reserve_idle().unwrap();
            pool.shutdown();
            (permit, exited_threads())
        });
        settle();
        let started = pool.stats().threads_started;
        assert_eq!(exited as u64, started - 1, "only the permit's worker stays");
        drop(permit);
        finish(&pool);
        started
    });
}

/// A start leaves it to its worker to ask for the next spare. The outcome is whether that was there
/// when the start had returned.
#[test]
fn a_spare_against_a_start() {
    check_within(NARROW, [false, true], || {
        let (pool, may_end) = (pool_with_keeper(builder(0, 2).spare_workers(1)), Flag::default());
        let end = may_end.clone();
        let was_there = explore(|| {
            pool.try_start(move || may_end.wait()).unwrap();
            pool.allocated() == 2
        });
        settle();
        drop(pool.try_reserve_idle().expect("there is no spare"));
        end.set();
        finish(&pool);
        was_there
    });
}
