//! Callers that wait in line. A blocked caller's lost wake-up shows as a deadlock.

use super::*;

const LAPSE: Duration = Duration::from_millis(10);

/// Waits on a full pool while `free` runs. Also returns whether the waiter slept.
fn waiter_against(
    pool: &Arc<Pool>,
    free: impl FnOnce(&Pool) + Send + 'static,
) -> (Result<(), Refusal>, bool) {
    let wait = |pool: &Pool| (pool.reserve().map(Permit::into_owned), has_slept());
    let ((), (permit, slept)) = race(pool, free, wait);
    (permit.map(drop), slept)
}

#[test]
fn a_waiter_against_a_finishing_job() {
    check([false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let slept = explore(|| {
            pool.try_start(data.job()).unwrap();
            let _permit = pool.reserve().unwrap();
            assert_eq!(data.get(), 1);
            has_slept()
        });
        finish(&pool);
        slept
    });
}

#[test]
fn a_waiter_against_a_dropped_permit() {
    check([false, true], || {
        let pool = pool_with_keeper(builder(1, 1));
        let held = try_reserve(&pool).unwrap();
        let (reserved, slept) = waiter_against(&pool, |_| drop(held));
        reserved.unwrap();
        finish(&pool);
        slept
    });
}

/// A pool with a capacity of 1, and a second worker for when that grows.
fn shrunk_pool() -> Arc<Pool> {
    let pool = pool(1, 2, 2);
    pool.add_capacity(-1).unwrap();
    pool
}

#[test]
fn a_waiter_against_added_capacity() {
    check([false, true], || {
        let pool = shrunk_pool();
        let held = pool.try_reserve().unwrap();
        let (reserved, slept) =
            waiter_against(&pool, |pool| assert_eq!(pool.add_capacity(1), Ok(2)));
        reserved.unwrap();
        drop(held);
        finish(&pool);
        slept
    });
}

#[test]
fn a_waiter_against_closing() {
    check([false, true], || {
        let pool = pool(1, 1, 1);
        let held = pool.try_reserve().unwrap();
        let (reserved, slept) = waiter_against(&pool, Pool::close);
        assert!(matches!(reserved, Err(Refusal::Closed)));
        drop(held);
        finish(&pool);
        slept
    });
}

/// The first of two waiters is dropped while the one release arrives. The outcome is whether it had
/// been woken.
#[test]
fn a_cancelled_waiter() {
    check([false, true], || {
        let pool = pool(1, 1, 1);
        let held = pool.try_reserve().unwrap();
        let [first, second] = [(); 2].map(|()| Task::pending(pool.reserve_async()));
        let woken = Arc::clone(&first.woken);
        explore(|| {
            held.start(|| ());
            drop(first);
            pool.join_all();
        });
        settle();
        drop(second.output().unwrap());
        finish(&pool);
        woken.0.load(Relaxed)
    });
}

/// The second waiter is polled, and so holds the lock, while the first is to be woken. The outcome
/// is whether the first was woken by the time that the poll ended.
#[test]
fn serving_the_line_against_a_lock_holder() {
    check([false, true], || {
        let pool = shrunk_pool();
        let held = pool.try_reserve().unwrap();
        let [first, mut second] = [(); 2].map(|()| Task::pending(pool.reserve_async()));
        let poll = |_: &Pool| {
            assert!(second.poll().is_none(), "the second waiter went first");
            first.is_woken()
        };
        let (_, was_woken) = race(&pool, |pool| pool.add_capacity(1).unwrap(), poll);
        drop((first.output().unwrap(), second, held));
        finish(&pool);
        was_woken
    });
}

/// A job ends beside a new call and a waiter that has waited for `waited`. The outcome is whether
/// the new call got in, and whether the waiter's poll did.
fn hand_over_against_a_new_call(waited: Duration) -> (bool, bool) {
    let pool = pool(1, 1, 1);
    let held = pool.try_reserve().unwrap();
    let mut waiter = Task::pending(pool.reserve_async());
    pass_time(waited);
    held.start(|| ());
    let (new, polled) = race(&pool, try_reserve, |_| waiter.poll());
    let outcome = (new.is_ok(), polled.is_some());
    new.into_iter().for_each(|permit| permit.start(|| ()));
    settle();
    drop(polled.unwrap_or_else(|| waiter.output()).unwrap());
    finish(&pool);
    outcome
}

#[test]
fn a_new_call_may_overtake_a_recent_waiter() {
    check_within(NARROW, [(false, false), (false, true), (true, false)], || {
        hand_over_against_a_new_call(Duration::ZERO)
    });
}

#[test]
fn a_new_call_never_overtakes_a_due_waiter() {
    check_within(NARROW, [(false, false), (false, true)], || {
        hand_over_against_a_new_call(MILLISECOND)
    });
}

/// There is room for both, so the waiter must not count twice while it passes the gate. The outcome
/// is the new call's slot.
#[test]
fn no_false_refusal_during_a_waiters_turn() {
    check([Some(0), Some(1)], || {
        let pool = pool(2, 2, 2);
        let held = [(); 2].map(|()| pool.try_reserve().unwrap());
        let mut waiter = Task::pending(pool.reserve_async());
        pass_time(MILLISECOND);
        held.into_iter().for_each(|permit| permit.start(|| ()));
        pool.join_all();
        settle();
        let (new, polled) = race(&pool, try_reserve, |_| waiter.poll());
        let slot = new.unwrap().spawn(current_slot).join().unwrap();
        drop(polled.unwrap().unwrap());
        finish(&pool);
        slot
    });
}

/// The first waiter shows up just as the keeper takes it out. The outcome is whether it still got
/// the place. Either way both waiters are served in the end.
#[test]
fn a_lapse_against_a_late_poll() {
    check([false, true], || {
        let pool = pool_with_keeper(builder(1, 1));
        let held = pool.try_reserve().unwrap();
        let [mut late, next] = [(); 2].map(|()| Task::pending(pool.reserve_async()));
        drop(held);
        settle();
        assert!(late.is_woken() && !next.is_woken());
        pass_time(LAPSE);
        let polled = explore(|| late.poll());
        let was_in_time = polled.is_some();
        let served = [(polled.is_none()).then_some(late), Some(next)];
        drop(polled);
        for waiter in served.into_iter().rev().flatten() {
            settle();
            drop(waiter.output().unwrap());
        }
        finish(&pool);
        was_in_time
    });
}

/// The outcome is which of two calls got the one place in line.
#[test]
fn two_calls_against_the_bound_on_waiters() {
    check([(false, true), (true, false)], || {
        let pool = settled(Pool::new(shared(builder(1, 1).max_waiters(1), 1)));
        let held = pool.try_reserve().unwrap();
        let wait = |pool: &Pool| {
            let mut task = Task::new(pool.reserve_owned());
            let refused = task.poll().map(|outcome| assert!(matches!(outcome, Err(Refusal::Full))));
            refused.is_none().then_some(task)
        };
        let (theirs, ours) = race(&pool, wait, wait);
        assert_eq!((pool.waiting(), pool.stats().waited, pool.stats().refused), (1, 1, 1));
        let outcome = (theirs.is_some(), ours.is_some());
        drop((theirs, ours, held));
        finish(&pool);
        outcome
    });
}

/// Whoever sees a wait over finds it in the totals, and can take its place. The outcome is whether
/// we did.
#[test]
fn a_waiter_that_leaves_against_the_bound() {
    check([false, true], || {
        let pool = settled(Pool::new(shared(builder(1, 1).max_waiters(1), 1)));
        let held = pool.try_reserve().unwrap();
        let leaver = Task::pending(pool.reserve_owned());
        let follow = |pool: &Pool| {
            (pool.waiting() == 0).then(|| {
                assert_eq!(pool.stats().gave_up, 1);
                Task::pending(pool.reserve_owned())
            })
        };
        let ((), follower) = race(&pool, |_| drop(leaver), follow);
        let has_followed = follower.is_some();
        held.start(|| ());
        settle();
        drop(follower.map(|follower| follower.output().unwrap()));
        finish(&pool);
        has_followed
    });
}
