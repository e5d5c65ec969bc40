//! `join_all`, closing and shutdown.

use super::*;

fn has_slept() -> bool {
    script::with(|script| script.parks > 0)
}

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

/// Each waits in `join_all` while the other has yet to finish, and the second outlasts the first.
/// The outcome is whether either slept.
#[test]
fn two_jobs_in_join_all() {
    check([false, true], || {
        let pool = pool(2, 2, 2);
        let [first, second] = [(); 2].map(|()| pool.try_reserve().unwrap());
        let [(first_done, after_first), (second_done, after_second)] =
            [(); 2].map(|()| crate::sys::channel());
        let (go, may_go) = crate::sys::channel();
        let [first_pool, second_pool] = [(); 2].map(|()| Arc::clone(&pool));
        second.start(move || {
            may_go.recv().unwrap();
            second_pool.join_all();
            after_first.recv().unwrap();
            second_done.send(()).unwrap();
        });
        settle();
        explore(|| {
            first.start(move || {
                go.send(()).unwrap();
                first_pool.join_all();
                first_done.send(()).unwrap();
            });
            after_second.recv().unwrap();
        });
        let slept = has_slept();
        finish(&pool);
        slept
    });
}

/// The outcome is whether the job was accepted.
fn start_against_shutdown_with(workers: usize) {
    check([false, true], move || {
        let (pool, data) = (pool(workers, workers, 1), Data::default());
        let job = data.job();
        let shut_down = |pool: &Pool| {
            pool.shutdown();
            assert_eq!(script::with(|script| script.unjoined_threads), 0);
            data.get()
        };
        let (accepted, ran) = race(&pool, |pool| pool.try_start(job).is_ok(), shut_down);
        assert_eq!(ran, usize::from(accepted));
        finish(&pool);
        accepted
    });
}

#[test]
fn start_against_shutdown() {
    start_against_shutdown_with(1);
}

#[test]
fn growth_against_shutdown() {
    start_against_shutdown_with(0);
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
        assert_eq!(script::with(|script| script.exited_threads), 1);
        finish(&pool);
        was_closed
    });
}
