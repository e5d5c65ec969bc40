//! A timeout is a timeout. Each obstacle stays at a gate until the call has returned.

use std::pin::Pin;
use std::task::Context;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

/// Checks that `call` keeps to its limit, at least when the machine lets it, and gives the result.
#[track_caller]
fn on_time<T>(mut call: impl FnMut(Duration) -> T) -> T {
    let mut result = None;
    for limit in [Duration::ZERO, 3 * MS] {
        eventually(|| {
            let start = Instant::now();
            result = Some(call(limit));
            start.elapsed() < limit + 50 * MS
        });
    }
    result.unwrap()
}

/// The jobs and threads that a shutdown is left with.
fn left_by_shutdown(pool: &Pool, limit: Duration) -> (usize, usize) {
    let left = pool.shutdown_timeout(limit).unwrap_err();
    (left.jobs(), left.threads())
}

/// Checks every timed call on a pool whose one worker is at `gate` before its job has ended.
#[track_caller]
fn assert_all_time_out(pool: &Pool, gate: &Gate) {
    let _opens = gate.open_on_drop();
    eventually(|| gate.arrived.get() == 1);
    assert!(matches!(on_time(|limit| pool.reserve_timeout(limit)), Err(Refusal::TimedOut)));
    let left = on_time(|limit| pool.join_all_timeout(limit)).unwrap_err();
    assert_eq!((left.jobs(), left.threads()), (1, 0));
    assert_eq!(on_time(|limit| left_by_shutdown(pool, limit)), (1, 1));
    gate.open();
    assert_eq!((patiently(|limit| pool.shutdown_timeout(limit)), gate.passed.get()), (Ok(()), 1));
}

/// Checks a pool with no job, one of whose workers stops at `gate` on its way out.
#[track_caller]
fn assert_shutdown_times_out(pool: &Pool, gate: &Gate) {
    let _opens = gate.open_on_drop();
    eventually(|| on_time(|limit| left_by_shutdown(pool, limit)) == (0, 1));
    let text = pool.shutdown_timeout(Duration::ZERO).unwrap_err().to_string();
    assert!(text.contains('1') && !text.contains("0 jobs"), "{text}");
    assert_eq!(pool.join_all_timeout(Duration::ZERO), Ok(()));
    gate.open();
    assert_eq!((patiently(|limit| pool.shutdown_timeout(limit)), gate.passed.get()), (Ok(()), 1));
}

#[test]
fn against_a_start_hook() {
    let gate = Gate::default();
    let pool = builder(0, 1).on_thread_start(gate.hook()).build().unwrap();
    let mut job = Some(pool.try_reserve().unwrap().spawn(|| ()));
    on_time(|limit| job = Some(job.take().unwrap().join_timeout(limit).unwrap_err()));
    assert_all_time_out(&pool, &gate);
}

#[test]
fn against_a_captures_destructor() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    let capture = OnDrop::new(gate.job());
    let mut job = Some(pool.try_reserve().unwrap().spawn(move || _ = &capture));
    on_time(|limit| job = Some(job.take().unwrap().join_timeout(limit).unwrap_err()));
    assert_all_time_out(&pool, &gate);
}

#[test]
fn against_an_unwanted_results_destructor() {
    let (pool, gate, handle_is_gone) = (pool(1, 1), Gate::default(), Gate::default());
    let (wait, result) = (handle_is_gone.job(), OnDrop::new(gate.job()));
    drop(pool.try_reserve().unwrap().spawn(|| (wait(), result)));
    handle_is_gone.open();
    assert_all_time_out(&pool, &gate);
}

#[test]
fn against_the_panic_handler() {
    let gate = Gate::default();
    let handler = gate.clone();
    let pool = builder(1, 1).panic_handler(move |_| handler.wait()).build().unwrap();
    pool.try_start(|| fail(())).unwrap();
    assert_all_time_out(&pool, &gate);
}

#[test]
fn against_a_stop_hook() {
    let gate = Gate::default();
    assert_shutdown_times_out(&builder(1, 1).on_thread_stop(gate.hook()).build().unwrap(), &gate);
}

#[test]
#[cfg_attr(windows, ignore = "a thread-local's destructor holds up every thread's start and exit")]
fn against_a_thread_locals_destructor_whether_its_worker_has_retired_or_not() {
    // On Windows, other workers could not exit either.
    let workers = if cfg!(windows) { 1 } else { 3 };
    for (min, idle_time) in [(workers, PATIENCE), (0, Duration::ZERO)] {
        let (pool, gate) = (builder(min, 3).idle_time(idle_time).build().unwrap(), Gate::default());
        let stuck = OnDrop::new(gate.job());
        run(&pool, || stuck.leave_on_this_thread());
        eventually(|| min > 0 || gate.arrived.get() == 1);
        assert_shutdown_times_out(&pool, &gate);
    }
}

#[test]
fn against_a_waker_on_a_worker() {
    let (pool, job_gate, gate) = (pool(1, 1), Gate::default(), Gate::default());
    let mut handle = pool.try_reserve().unwrap().spawn(job_gate.job());
    assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&gate_waker(&gate))).is_pending());
    job_gate.open();
    eventually(|| gate.arrived.get() == 1);
    assert_shutdown_times_out(&pool, &gate);
}

#[test]
fn against_a_thread_that_is_slow_to_be_created() {
    let pool = pool(1, 1);
    let gate = hold_keeper(&pool);
    let opens = gate.open_on_drop();
    pool.add_capacity(2).unwrap();
    let held = pool.try_reserve_idle().unwrap();
    assert!(matches!(on_time(|limit| pool.reserve_timeout(limit)), Err(Refusal::TimedOut)));
    // A job that needs no new thread is not held up.
    assert_eq!(held.spawn(|| 7).join().unwrap(), 7);
    drop(opens);
    // The growth that was given up costs no slot.
    eventually(|| pool.used() == 0);
    assert_whole(&pool);
}

#[test]
fn against_a_waker_on_the_keeper() {
    let pool = pool(1, 1);
    let _opens = hold_keeper(&pool).open_on_drop();
    assert_eq!(on_time(|limit| pool.join_all_timeout(limit)), Ok(()));
    if let Err(left) = on_time(|limit| pool.shutdown_timeout(limit)) {
        assert_eq!((left.jobs(), left.threads() > 0), (0, true));
    }
}

#[test]
fn threads_counts_busy_and_leaving_workers_but_not_those_of_permits() {
    let (jobs, hooks) = (Gate::default(), Gate::default());
    let pool = builder(6, 6).on_thread_stop(hooks.hook()).build().unwrap();
    let _opens = [jobs.open_on_drop(), hooks.open_on_drop()];
    let _unused = pool.try_reserve().unwrap();
    jobs.hold_jobs(&pool, 2);
    assert_eq!(left_by_shutdown(&pool, MS), (2, 5));
    jobs.open();
    eventually(|| hooks.arrived.get() == 5);
    assert_eq!(left_by_shutdown(&pool, MS), (0, 5));
    hooks.open();
    assert_eq!(patiently(|limit| pool.shutdown_timeout(limit)), Ok(()));
}

#[test]
fn a_zero_timeout_is_enough_to_shut_an_idle_pool_down() {
    for _ in 0..10 {
        eventually(|| {
            let exited = Count::default();
            let hook = exited.clone();
            let builder =
                builder(4, 4).on_thread_start(move |_| hook.on_drop().leave_on_this_thread());
            let is_down = builder.build().unwrap().shutdown_timeout(Duration::ZERO).is_ok();
            assert!(!is_down || exited.get() == 4);
            is_down
        });
    }
}

#[test]
fn after_a_timed_shutdown_gives_up_on_a_hook_drop_does_not_wait() {
    let gate = Gate::default();
    let pool = builder(1, 1).on_thread_stop(gate.hook()).build().unwrap();
    assert!(pool.shutdown_timeout(MS).is_err());
    drop(pool);
    gate.open();
    eventually(|| gate.passed.get() == 1);
}
