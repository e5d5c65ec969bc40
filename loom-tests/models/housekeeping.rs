//! Retirement, discarded workers and the keeper's other duties.

use super::*;
use crate::Priority;

/// The outcome is how many the pass retired, and how many threads it took to serve the caller.
#[test]
fn claim_against_the_retirement_pass() {
    check_within(NARROW, [(0, 1), (1, 1), (1, 2)], || {
        let (pool, data) = (pool_with_keeper(builder(0, 1)), Data::default());
        drop(pool.try_reserve().unwrap());
        settle();
        let (retired, permit) = race(&pool, Pool::collect, try_reserve);
        permit.unwrap().start(data.job());
        settle();
        assert_eq!(pool.allocated(), 1);
        finish(&pool);
        assert_eq!(data.get(), 1);
        (retired, pool.stats().threads_started)
    });
}

/// The outcome is how many threads it took.
#[test]
fn taking_back_a_retiring_worker() {
    check([1, 2], || {
        let (shared, data) = (shared(builder(0, 1), 1), Data::default());
        let pool = Pool::new(Arc::clone(&shared));
        pool.try_start(data.job()).unwrap();
        settle();
        explore(|| {
            assert_eq!(pool.collect(), 1);
            lifecycle::grow_to(&shared, 1).unwrap();
            pool.try_start(data.job()).unwrap();
        });
        pool.join_all();
        assert_eq!((data.get(), pool.allocated()), (2, 1));
        finish(&pool);
        pool.stats().threads_started
    });
}

#[test]
fn two_passes_keep_the_minimum() {
    check([(1, 0), (0, 1)], || {
        let pool = pool(1, 2, 2);
        let retired = race(&pool, Pool::collect, Pool::collect);
        settle();
        assert_eq!((pool.allocated(), exited_threads()), (1, 1));
        finish(&pool);
        retired
    });
}

/// A pass lowers the count for a moment before it loses to a claim. A keeper that sees this must
/// not leave its timer off. The outcome is how many the pass retired.
#[test]
fn the_keepers_timer_against_a_failed_retirement() {
    check_within(NARROW, [0, 1], || {
        let (shared, pool) = shared_with_keeper(builder(0, 1));
        drop(pool.try_reserve().unwrap());
        settle();
        let claim = |pool: &Pool| {
            let permit = pool.try_reserve_idle().map(Permit::into_owned);
            shared.keeper.notify();
            permit
        };
        let (retired, permit) = race(&pool, Pool::collect, claim);
        drop(permit);
        for _ in 0..2 {
            settle();
            pass_time(MILLISECOND);
        }
        settle();
        assert_eq!((exited_threads(), unjoined_threads()), (1, 1));
        finish(&pool);
        retired
    });
}

/// Its worker cannot go back to its own priority, and so leaves after the job.
fn lowered_permit(pool: &Pool) -> Permit<'_> {
    let mut permit = pool.try_reserve().unwrap();
    permit.set_priority(Priority::Low).unwrap();
    settle();
    permit
}

/// Whoever joins the job finds a worker. The outcome is whether `join` slept.
#[test]
fn a_discarded_worker_against_its_replacement() {
    check_within(NARROW, [false, true], || {
        let (pool, data) = (pool_with_keeper(builder(0, 1)), Data::default());
        let permit = lowered_permit(&pool);
        let slept = explore(|| {
            permit.spawn(data.job()).join().unwrap();
            let slept = has_slept();
            pool.try_reserve_idle().unwrap().start(data.job());
            slept
        });
        finish(&pool);
        assert_eq!((data.get(), pool.stats().threads_started), (2, 2));
        slept
    });
}

/// The outcome is whether the permit had to sleep for the worker's reply.
#[test]
fn a_call_against_the_job_after() {
    check([false, true], || {
        let (pool, data) = (unsettled_pool(1), Data::default());
        let slept = explore(|| {
            let mut permit = pool.try_reserve().unwrap();
            permit.set_priority(Priority::High).unwrap_err();
            let slept = has_slept();
            permit.start(data.job());
            slept
        });
        finish(&pool);
        assert_eq!((data.get(), pool.stats().completed), (1, 1));
        slept
    });
}
