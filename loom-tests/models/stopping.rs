//! Asking a job to stop, and shutting down without blocking.

use super::*;
use crate::{stop_requested, wait_for_stop};

/// The outcome is whether the job slept.
fn a_sleeping_job_against(stop: fn(&Pool, &crate::JoinHandle<bool>)) {
    check([false, true], move || {
        let pool = pool(1, 1, 1);
        let slept = explore(|| {
            let job = pool.try_reserve().unwrap().spawn(|| {
                assert!(wait_for_stop(Duration::MAX));
                has_slept()
            });
            stop(&pool, &job);
            job.join().unwrap()
        });
        finish(&pool);
        slept
    });
}

#[test]
fn a_stop_request_against_the_jobs_sleep() {
    a_sleeping_job_against(|_, job| job.request_stop());
}

#[test]
fn closing_against_the_jobs_sleep() {
    a_sleeping_job_against(|pool, _| pool.close());
}

/// The request is for the first job, however late it lands. The outcome is whether that one saw it.
#[test]
fn a_stop_request_against_the_next_job() {
    check_within(NARROW, [false, true], || {
        let pool = pool(1, 1, 1);
        let first = pool.try_reserve().unwrap().spawn(stop_requested);
        let request = move |_: &Pool| {
            first.request_stop();
            first
        };
        let start_next = |pool: &Pool| {
            pool.join_all();
            pool.try_reserve().unwrap().spawn(stop_requested)
        };
        let (first, next) = race(&pool, request, start_next);
        assert!(!next.join().unwrap());
        finish(&pool);
        first.join().unwrap()
    });
}

/// Has the keeper look until it has joined every worker that can exit.
fn let_the_keeper_join() {
    settle();
    pass_time(Duration::from_secs(1));
    settle();
}

/// The outcome is whether the first poll was ready.
#[test]
fn an_async_shutdown_against_the_last_exit() {
    check_within(NARROW, [false, true], || {
        let pool = pool_with_keeper(builder(1, 1));
        let mut shutdown = Task::new(pool.shutdown_async());
        let was_ready = explore(|| shutdown.poll().map(|()| assert!(exited_threads() > 0)));
        if was_ready.is_none() {
            let_the_keeper_join();
            shutdown.output();
        }
        finish(&pool);
        was_ready.is_some()
    });
}

/// The keeper of a closed pool may just have found nothing but a permit to wait for. The outcome is
/// whether it had gone to sleep on that when the job began.
#[test]
fn an_async_shutdown_against_a_permits_job() {
    check_within(NARROW, [false, true], || {
        let (pool, may_end) = (pool_with_keeper(builder(1, 1)), Flag::default());
        let (permit, end) = (pool.try_reserve().unwrap(), may_end.clone());
        let mut shutdown = Task::new(pool.shutdown_async());
        let keeper_slept = explore(|| {
            pool.close();
            let keeper_slept = script::with(|script| !script.sleepers.is_empty());
            permit.start(move || may_end.wait());
            assert!(shutdown.poll().is_none());
            keeper_slept
        });
        settle();
        assert!(shutdown.poll().is_none(), "the job is still running");
        end.set();
        let_the_keeper_join();
        shutdown.output();
        finish(&pool);
        keeper_slept
    });
}
