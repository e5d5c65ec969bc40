//! Retirement, discarded workers and the keeper.

use super::*;
use crate::Priority;
use crate::Refusal;
use crate::sys;

/// The outcome is how many the pass retired.
#[test]
fn claim_against_the_retirement_pass() {
    check([0, 1], || {
        let (pool, data) = (pool(0, 1, 1), Data::default());
        let reserve = |pool: &Pool| pool.try_reserve().unwrap().into_owned();
        let (retired, permit) = race(&pool, Pool::collect, reserve);
        assert_eq!(pool.allocated(), 1);
        permit.start(data.job());
        finish(&pool);
        assert_eq!(data.get(), 1);
        retired
    });
}

/// The outcome is how many threads it took.
#[test]
fn taking_back_a_retiring_slot() {
    check([1, 2], || {
        let (pool, data) = (pool(0, 1, 1), Data::default());
        pool.try_start(data.job()).unwrap();
        pool.join_all();
        settle();
        explore(|| {
            assert_eq!(pool.collect(), 1);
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
        assert_eq!((pool.allocated(), script::with(|script| script.exited_threads)), (1, 1));
        finish(&pool);
        retired
    });
}

/// The keeper sleeps without a timer at the minimum. Unless growth wakes it, the worker never
/// goes, and loom reports a deadlock. The outcome is whether the keeper had gone to sleep.
#[test]
fn the_keepers_wake_up() {
    check([false, true], || {
        script::with(|script| script.timers_fire = true);
        let (stopped, stops) = sys::channel();
        let pool = builder(0, 1).on_thread_stop(move |slot| stopped.send(slot).unwrap());
        let (pool, permit, slept) = explore(|| {
            let pool = pool.build().unwrap();
            let slept = script::with(|script| script.parks > 0);
            let permit = pool.try_reserve().unwrap().into_owned();
            (pool, permit, slept)
        });
        drop(permit);
        assert_eq!(stops.recv().unwrap(), 0);
        finish(&pool);
        slept
    });
}

/// The outcome is whether the keeper made the worker before it saw the closing.
#[test]
fn growth_by_the_keeper_against_closing() {
    check([false, true], || {
        let (pool, data) = (pool_with_keeper(builder(0, 1)), Data::default());
        script::with(|script| script.callers_are_foreign = true);
        let job = data.job();
        let ((), started) =
            race(&pool, Pool::close, |pool| pool.try_start(job).map_err(Refusal::from));
        assert!(matches!(started, Ok(()) | Err(Refusal::Closed)));
        finish(&pool);
        assert_eq!(data.get(), usize::from(started.is_ok()));
        started.is_ok()
    });
}

fn lowered_permit(pool: &Pool) -> crate::Permit<'_> {
    script::with(|script| script.denies_raising_priority = true);
    let mut permit = pool.try_reserve().unwrap();
    permit.set_priority(Priority::Low).unwrap();
    permit
}

/// The keeper and a caller both replace a discarded worker. The outcome is whether the caller's
/// job ran on the keeper's thread.
#[test]
fn refill_against_a_claim() {
    check([false, true], || {
        let (pool, data) = (pool_with_keeper(builder(1, 1)), Data::default());
        let permit = lowered_permit(&pool);
        settle();
        let was_refilled = explore(|| {
            permit.spawn(data.job()).join().unwrap();
            let was_refilled = pool.allocated() == 1;
            pool.try_start(data.job()).unwrap();
            was_refilled
        });
        settle();
        finish(&pool);
        assert_eq!((data.get(), pool.stats().threads_started), (2, 2));
        was_refilled
    });
}

/// The next worker's job can end before the discarded one has concluded its own. The outcome is
/// whether the second start found the slot free.
#[test]
fn a_discarded_worker_against_its_successor() {
    check([false, true], || {
        let pool = pool(0, 1, 2);
        let permit = lowered_permit(&pool);
        settle();
        let second = explore(|| {
            permit.start(|| ());
            pool.try_reserve().unwrap()
        });
        let slot = second.spawn(crate::current_slot).join().unwrap();
        pool.join_all();
        assert_eq!(pool.used(), 0);
        finish(&pool);
        pool.join_all();
        slot == Some(0)
    });
}

/// The outcome is whether the permit had to sleep for the worker's reply.
#[test]
fn an_errand_against_the_job_after() {
    check([false, true], || {
        let (pool, data) = (unsettled_pool(1, 1), Data::default());
        let slept = explore(|| {
            let mut permit = pool.try_reserve().unwrap();
            permit.set_priority(Priority::Low).unwrap();
            let slept = script::with(|script| script.parks > 0);
            permit.start(data.job());
            slept
        });
        finish(&pool);
        assert_eq!((data.get(), pool.stats().completed), (1, 1));
        slept
    });
}
