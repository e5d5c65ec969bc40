//! Asking a job to stop, and `shutdown_async`.

use std::pin::pin;
use std::sync::Arc;
use std::task::Context;
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

fn is_stopped() -> bool {
    patiently(wait_for_stop) && stop_requested()
}

#[test]
fn a_request_reaches_its_job_whenever_it_comes() {
    let pool = pool(1, 1);
    for round in 0..scaled(2000) {
        let job = pool.try_reserve().unwrap().spawn(is_stopped);
        if round % 10 == 0 {
            thread::sleep(Duration::from_micros(round as u64));
        }
        job.request_stop();
        assert!(job.join().unwrap());
    }
}

#[test]
fn a_request_stays_and_outlives_the_handle() {
    let (pool, gate, seen) = (pool(1, 1), Gate::default(), Count::default());
    let (wait, note) = (gate.job(), seen.job());
    let job = pool.try_reserve().unwrap().spawn(|| {
        wait();
        assert!(stop_requested() && wait_for_stop(Duration::ZERO) && wait_for_stop(Duration::MAX));
        note();
    });
    job.request_stop();
    job.request_stop();
    drop(job);
    gate.open();
    pool.join_all();
    assert_eq!(seen.get(), 1);
}

#[test]
fn a_request_is_for_no_other_job_beside_or_after_it() {
    let (pool, gate) = (pool(2, 2), Gate::default());
    let watch = || {
        let wait = gate.job();
        pool.try_reserve().unwrap().spawn(|| {
            wait();
            stop_requested() || wait_for_stop(MS)
        })
    };
    let (stopped, beside) = (pool.try_reserve().unwrap().spawn(is_stopped), watch());
    stopped.request_stop();
    eventually(|| stopped.is_finished());
    let after = watch();
    stopped.request_stop();
    gate.open();
    assert_eq!([stopped, beside, after].map(|job| job.join().unwrap()), [true, false, false]);
}

#[test]
fn a_request_that_races_the_end_of_its_job_never_reaches_the_next() {
    let pool = pool(1, 1);
    for _ in 0..scaled(10_000) {
        let first = pool.try_reserve().unwrap().spawn(|| ());
        first.request_stop();
        pool.join_all();
        let mut is_reached = true;
        pool.scope(|scope| {
            scope.try_start(|| is_reached = stop_requested()).unwrap();
            first.request_stop();
        });
        assert!(!is_reached);
    }
}

#[test]
fn a_request_reaches_neither_a_later_loop_nor_the_hooks_of_its_worker() {
    let (asked, stopped) = (Count::default(), Count::default());
    let hook = |calls: Count| {
        let asked = asked.clone();
        move |_| _ = (stop_requested().then(|| asked.bump()), calls.bump())
    };
    let builder = builder(1, 1).on_thread_start(hook(Count::default()));
    let pool = builder.on_thread_stop(hook(stopped.clone())).build().unwrap();
    let check = || assert!(!stop_requested());
    side_by_side(&pool, check, check);
    let job = pool.try_reserve().unwrap().spawn(is_stopped);
    job.request_stop();
    assert!(job.join().unwrap());
    side_by_side(&pool, check, check);
    pool.resize(0, 1).unwrap();
    pool.set_idle_time(Duration::ZERO);
    eventually(|| stopped.get() == 1);
    assert_eq!(asked.get(), 0);
}

#[test]
fn dropping_a_handle_asks_nothing() {
    let (pool, gate, (report, seen)) = (pool(1, 1), Gate::default(), std::sync::mpsc::channel());
    let wait = gate.job();
    drop(pool.try_reserve().unwrap().spawn(move || (wait(), report.send(stop_requested()))));
    gate.open();
    assert_eq!(seen.recv(), Ok(false));
}

#[test]
fn closing_asks_every_job_of_that_pool() {
    for delay in [Duration::ZERO, 5 * MS] {
        let (pool, other, stopped) = (pool(0, 4), pool(1, 1), Count::default());
        let job = || {
            let note = stopped.job();
            || _ = is_stopped().then(note)
        };
        pool.try_start(job()).unwrap();
        drop(pool.try_reserve().unwrap().spawn(job()));
        let late = pool.try_reserve().unwrap();
        pool.scope(|scope| {
            scope.try_start(job()).unwrap();
            thread::sleep(delay);
            pool.close();
        });
        late.start(job());
        pool.shutdown();
        assert_eq!((stopped.get(), run(&other, stop_requested)), (4, false));
    }
}

#[test]
fn without_a_request_or_outside_a_job_it_only_sleeps() {
    let sleep = || {
        let start = Instant::now();
        assert!(!stop_requested() && !wait_for_stop(Duration::ZERO) && !wait_for_stop(10 * MS));
        assert!(start.elapsed() >= 10 * MS);
    };
    let pool = pool(1, 1);
    run(&pool, sleep);
    pool.close();
    sleep();
    pool.scope(|scope| scope.start_or_run(sleep));
}

#[test]
fn shutdown_async_closes_at_its_first_poll_and_waits_for_jobs_and_hooks_without_blocking() {
    fn assert_send<T: Send>(future: T) -> T {
        future
    }
    let (job, hook, woken) = (Gate::default(), Gate::default(), Count::default());
    let pool = builder(2, 2).on_thread_stop(hook.hook()).build().unwrap();
    let _opens = [job.open_on_drop(), hook.open_on_drop()];
    job.hold_jobs(&pool, 1);
    drop(pool.shutdown_async());
    let mut shutdown = pin!(assert_send(pool.shutdown_async()));
    assert!(!pool.is_closed());
    let mut is_ready =
        || shutdown.as_mut().poll(&mut Context::from_waker(&woken.waker())).is_ready();
    assert!(!is_ready() && pool.is_closed());
    job.open();
    eventually(|| hook.arrived.get() == 2);
    assert!(!is_ready());
    hook.open();
    // With another waker, which has to replace the first.
    block_on(shutdown);
    assert_eq!((hook.passed.get(), pool.shutdown_timeout(Duration::ZERO)), (2, Ok(())));
}

#[test]
#[cfg_attr(windows, ignore = "a thread-local's destructor holds up every thread's start and exit")]
fn shutdown_async_waits_for_destructors_without_blocking() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    let (stuck, _opens) = (OnDrop::new(gate.job()), gate.open_on_drop());
    run(&pool, || stuck.leave_on_this_thread());
    let mut shutdown = pin!(pool.shutdown_async());
    for _ in 0..2 {
        assert!(shutdown.as_mut().poll(&mut Context::from_waker(&waker(|| ()))).is_pending());
        eventually(|| gate.arrived.get() == 1);
    }
    gate.open();
    block_on(shutdown);
    assert_eq!(gate.passed.get(), 1);
}

#[test]
fn shutdown_async_can_be_cancelled_repeated_and_shared() {
    for round in 0..scaled(200) {
        let (pool, gate) = (pool(round % 3, 3), Gate::default());
        gate.hold_jobs(&pool, 1);
        let _unused = pool.try_reserve().unwrap();
        let cancelled = pin!(pool.shutdown_async()).poll(&mut Context::from_waker(&waker(|| ())));
        assert!(cancelled.is_pending());
        thread::scope(|scope| {
            let shut_down = || (block_on(pool.shutdown_async()), assert_eq!(gate.passed.get(), 1));
            (0..2).for_each(|_| drop(scope.spawn(shut_down)));
            gate.open();
        });
        block_on(pool.shutdown_async());
    }
}

#[test]
fn a_task_that_is_polled_by_its_waker_can_drop_the_pool() {
    for _ in 0..scaled(100) {
        let (pool, done) = (pool(2, 2), Count::default());
        pool.try_start(|| ()).unwrap();
        let note = done.job();
        poll_on_wake(async move {
            pool.shutdown_async().await;
            drop(pool);
            note();
        });
        eventually(|| done.get() == 1);
    }
}

#[test]
fn on_its_own_threads_shutdown_async_only_closes() {
    let pool = Arc::new(pool(1, 1));
    let own = Arc::clone(&pool);
    run(&pool, move || block_on(own.shutdown_async()));
    assert!(pool.is_closed());
}
