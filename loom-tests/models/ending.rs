//! `join_all`, closing and shutdown.

use super::*;

/// The outcome is whether `join_all` slept.
#[test]
fn join_all_against_completion() {
    check([false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let slept = explore(|| {
            pool.try_start(data.job()).unwrap();
            pool.join_all();
            assert_eq!((data.get(), pool.stats().completed), (1, 1));
            drop(pool.try_reserve_idle().unwrap());
            has_slept()
        });
        finish(&pool);
        slept
    });
}

/// Each waits in `join_all` while the other has yet to finish. The outcome is whether either slept.
#[test]
fn two_jobs_in_join_all() {
    check([false, true], || {
        let pool = pool(2, 2, 2);
        let permits = [(); 2].map(|()| pool.try_reserve().unwrap());
        let [first_done, second_done] = [(); 2].map(|()| Flag::default());
        let [first, second] = [&first_done, &second_done].map(|done| {
            let (pool, done) = (Arc::clone(&pool), done.clone());
            move || {
                pool.join_all();
                done.set();
            }
        });
        let (go, is_first_done) = (Flag::default(), first_done.clone());
        let may_go = go.clone();
        let [first_permit, second_permit] = permits;
        second_permit.start(move || {
            may_go.wait();
            second();
            is_first_done.wait();
        });
        settle();
        let slept = explore(|| {
            first_permit.start(move || {
                go.set();
                first();
            });
            settle();
            !(first_done.is_set() && second_done.is_set())
        });
        // A job that is skipped gives no wake-up.
        while !(second_done.is_set() & first_done.is_set()) {
            assert!(crate::sys::nanos() < 10_000_000, "a job still waits");
            pass_time(MILLISECOND);
            settle();
        }
        finish(&pool);
        slept
    });
}

/// The outcome is whether the job was accepted.
#[test]
fn start_against_shutdown() {
    check([false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let job = data.job();
        let shut_down = |pool: &Pool| {
            pool.shutdown();
            assert_eq!(unjoined_threads(), 0);
            data.get()
        };
        let (accepted, ran) = race(&pool, |pool| pool.try_start(job).is_ok(), shut_down);
        assert_eq!(ran, usize::from(accepted));
        finish(&pool);
        accepted
    });
}

/// Shutdown must join a worker that is leaving anyway. The outcome is whether it had left its slot.
#[test]
fn retirement_against_shutdown() {
    check([false, true], || {
        let pool = pool(0, 1, 1);
        explore(|| {
            assert_eq!(pool.collect(), 1);
            let has_left = pool.workers().is_empty();
            finish(&pool);
            has_left
        })
    });
}

/// The worker must exit with no further call. The outcome is whether the pool was closed
/// before the drop.
#[test]
fn a_dropped_permit_against_closing() {
    check([false, true], || {
        let pool = pool(1, 1, 1);
        let permit = pool.try_reserve().unwrap();
        let ((), was_closed) = race(&pool, Pool::close, |pool| {
            let was_closed = pool.is_closed();
            drop(permit);
            was_closed
        });
        settle();
        assert_eq!(exited_threads(), 1);
        finish(&pool);
        was_closed
    });
}

/// Both want to join a worker that has left its slot. The outcome is whether it was joined before
/// the shutdown began.
#[test]
fn the_keepers_join_against_shutdown() {
    check_within(NARROW, [false, true], || {
        let may_exit = Flag::default();
        let exit = may_exit.clone();
        let pool = pool_with_keeper(builder(0, 1).on_thread_stop(move |_| may_exit.wait()));
        drop(pool.try_reserve().unwrap());
        assert_eq!(pool.collect(), 1);
        settle();
        explore(|| {
            pass_time(MILLISECOND);
            exit.set();
            pool.close();
            let was_joined = unjoined_threads() < 2;
            finish(&pool);
            was_joined
        })
    });
}

/// Shutdown skips the worker of an unused permit, but not the one that had the slot before. The
/// outcome is whether that one had exited when the permit was taken.
#[test]
fn an_exiting_worker_against_its_successors_permit() {
    check([false, true], || {
        let may_exit = Flag::default();
        let exit = may_exit.clone();
        let (shared, pool) =
            with_pool(shared(builder(0, 1).on_thread_stop(move |_| may_exit.wait()), 1));
        assert_eq!(pool.collect(), 1);
        settle();
        let (permit, had_exited) = explore(|| {
            exit.set();
            lifecycle::grow_to(&shared, 1).unwrap();
            let (permit, had_exited) = (pool.try_reserve().unwrap(), exited_threads() == 1);
            pool.shutdown();
            assert_eq!(exited_threads(), 1);
            (permit, had_exited)
        });
        drop(permit);
        finish(&pool);
        had_exited
    });
}

/// `Ok` means that every thread has gone. The outcome is whether they went in time.
#[test]
fn a_timed_shutdown_against_the_last_exit() {
    check_within(NARROW, [false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let went = explore(|| {
            pool.try_start(data.job()).unwrap();
            let went = pool.shutdown_timeout(Duration::ZERO).is_ok();
            assert!(!went || (data.get(), unjoined_threads()) == (1, 0));
            went
        });
        finish(&pool);
        went
    });
}
