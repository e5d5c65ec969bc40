//! Asking the keeper for workers.

use super::*;
use crate::sys::thread::SPAWN_ERROR;

/// The outcome is whether the job was accepted.
#[test]
fn a_request_against_closing() {
    check_within(NARROWEST, [false, true], || {
        let (pool, data) = (pool_with_keeper(builder(0, 1)), Data::default());
        let job = data.job();
        let ((), started) =
            race(&pool, Pool::close, |pool| pool.try_start(job).map_err(Refusal::from));
        assert!(matches!(started, Ok(()) | Err(Refusal::Closed)));
        finish(&pool);
        assert_eq!(data.get(), usize::from(started.is_ok()));
        started.is_ok()
    });
}

/// Shutdown must find every thread that the keeper creates. The outcome is how many it did create.
#[test]
fn growth_against_shutdown() {
    check([0, 1], || {
        let shared = shared(builder(0, 1), 0);
        let pool = Pool::new(Arc::clone(&shared));
        let shut_down = |_: &Arc<Shared>| {
            pool.shutdown();
            exited_threads()
        };
        let grow = |shared: &Arc<Shared>| _ = lifecycle::grow_to(shared, 1);
        let ((), exited) = race(&Arc::new(shared), grow, shut_down);
        assert_eq!((pool.stats().threads_started, unjoined_threads()), (exited as u64, 0));
        finish(&pool);
        exited
    });
}

/// Each gets a worker, and no thread is made in vain. The outcome is our slot.
#[test]
fn two_requests_at_once() {
    check_within(NARROWEST, [Some(0), Some(1)], || {
        let pool = pool_with_keeper(builder(0, 2));
        let (theirs, ours) = race(&pool, try_reserve, try_reserve);
        let slot = ours.unwrap().spawn(current_slot).join().unwrap();
        drop(theirs.unwrap());
        finish(&pool);
        assert_eq!(pool.stats().threads_started, 2);
        slot
    });
}

/// A caller that gives up holds nothing, and its worker is anyone's. The outcome is whether it got
/// the worker in time.
#[test]
fn a_request_against_its_timeout() {
    check_within(NARROW, [false, true], || {
        let pool = pool_with_keeper(builder(0, 1).idle_time(Duration::MAX));
        script::with(|script| script.timeouts = 1);
        let reserved = explore(|| pool.reserve_timeout(MILLISECOND).map(drop));
        assert!(matches!(reserved, Ok(()) | Err(Refusal::TimedOut)));
        settle();
        drop(pool.try_reserve_idle().unwrap());
        finish(&pool);
        reserved.is_ok()
    });
}

/// The caller learns the system's error, and the slot can be filled afterwards. The outcome is
/// whether the caller slept.
#[test]
fn a_request_against_a_failed_spawn() {
    check([false, true], || {
        let pool = pool_with_keeper(builder(0, 1));
        script::with(|script| script.failing_spawns = 1);
        let (refused, slept) = explore(|| (try_reserve(&pool), has_slept()));
        let Err(Refusal::Spawn(error)) = refused else { panic!("{refused:?}") };
        assert_eq!((error.raw_os_error(), pool.used()), (Some(SPAWN_ERROR), 0));
        pool.try_start(|| ()).unwrap();
        finish(&pool);
        slept
    });
}

/// A keeper that is awake anyway finds the request before its wake-up, and must still see what the
/// caller did first. The outcome is whether the caller slept.
#[test]
fn a_request_against_a_waking_keeper() {
    const STACK: usize = 1 << 20;
    check_within(NARROW, [false, true], || {
        let (shared, pool) = shared_with_keeper(builder(0, 1));
        shared.keeper.notify();
        let (permit, slept) = explore(|| {
            pool.set_stack_size(STACK);
            (pool.try_reserve().unwrap(), has_slept())
        });
        assert_eq!(script::with(|script| script.last_stack_size), STACK);
        drop(permit);
        finish(&pool);
        slept
    });
}
