//! Promise 8: `join_all`, closing and shutdown all end, and wait for the right things.

use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{mem, thread};

use handoff_pool::*;

use crate::support::*;

#[test]
fn join_all_waits_for_a_job_on_a_worker_that_has_just_finished_one() {
    let pool = pool(1, 1);
    for _ in 0..scaled(2000) {
        let gate = Gate::default();
        run(&pool, || ());
        pool.try_start(gate.job()).unwrap();
        assert_eq!(pool.join_all_timeout(Duration::ZERO).unwrap_err().jobs(), 1);
        gate.open();
        assert_eq!(pool.join_all_timeout(Duration::MAX), Ok(()));
        assert_eq!(gate.passed.get(), 1);
    }
}

#[test]
fn join_all_waits_neither_for_permits_nor_for_later_jobs() {
    fn relay(pool: Arc<Pool>) {
        if let Ok(permit) = pool.reserve().map(Permit::into_owned) {
            permit.start(|| relay(pool));
        }
    }
    let pool = Arc::new(pool(3, 3));
    let _unused = pool.try_reserve().unwrap();
    // From here on there is always a job, because each starts the next before it ends.
    relay(Arc::clone(&pool));
    for _ in 0..100 {
        assert_eq!(pool.join_all_timeout(PATIENCE), Ok(()));
    }
    pool.shutdown();
}

#[test]
fn inside_a_job_join_all_skips_those_that_are_in_it() {
    let (pool, gate) = (pool(4, 4), Gate::default());
    gate.hold_jobs(&pool, 1);
    let together = Barrier::new(4);
    let join = || {
        together.wait();
        pool.join_all();
        assert_eq!(gate.passed.get(), 1);
    };
    pool.scope(|scope| {
        (0..3).for_each(|_| scope.try_start(join).unwrap());
        together.wait();
        assert_eq!(pool.join_all_timeout(MS).unwrap_err().jobs(), 4);
        gate.open();
    });
}

#[test]
fn dropping_a_pool_finishes_its_job_and_its_threads() {
    let (ran, exited) = (Count::default(), Count::default());
    for round in 1..=scaled(1000) {
        let (job, on_exit) = (ran.job(), exited.on_drop());
        let started = Pool::builder().build().unwrap().try_start(|| {
            job();
            on_exit.leave_on_this_thread();
        });
        assert_eq!((started.is_ok(), ran.get(), exited.get()), (true, round, round));
    }
}

#[test]
fn a_start_that_races_shutdown_has_run_or_comes_back() {
    for round in 0..scaled(300) {
        let (pool, ran, accepted) = (pool(round % 3, 4), Count::default(), Count::default());
        let start_until_closed = || loop {
            match pool.try_start(ran.job()).map_err(Refusal::from) {
                Ok(()) => accepted.bump(),
                Err(Refusal::Full) => thread::yield_now(),
                Err(refusal) => break assert!(matches!(refusal, Refusal::Closed)),
            }
        };
        let ran_by_shutdown = thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(start_until_closed)));
            eventually(|| accepted.get() >= round % 8);
            pool.shutdown();
            ran.get()
        });
        assert_eq!(ran_by_shutdown, accepted.get());
        assert_eq!(pool.stats().threads_started, pool.stats().threads_retired);
    }
}

#[test]
fn shutdown_runs_the_destructors_of_retired_workers_too() {
    let exited = Count::default();
    let hook = exited.clone();
    let builder = builder(2, 8).on_thread_start(move |_| hook.on_drop().leave_on_this_thread());
    let pool = builder.idle_time(Duration::ZERO).build().unwrap();
    assert_whole(&pool);
    eventually(|| pool.stats().threads_retired >= 6);
    assert_whole(&pool);
    pool.shutdown();
    assert_eq!(exited.get() as u64, pool.stats().threads_started);
}

#[test]
fn after_a_timed_shutdown_gives_up_drop_does_not_wait() {
    let (pool, gate) = (pool(0, 8), Gate::default());
    gate.hold_jobs(&pool, 4);
    let stuck = pool.shutdown_timeout(100 * MS).unwrap_err();
    assert_eq!(stuck.jobs(), 4);
    assert!(stuck.to_string().starts_with("4 jobs are still running"));
    drop(pool);
    gate.open();
    eventually(|| gate.passed.get() == 4);
}

#[test]
fn every_shutdown_waits_for_the_stop_hooks() {
    let (gate, returned) = (Gate::default(), Count::default());
    let pool = builder(2, 2).on_thread_stop(gate.hook()).build().unwrap();
    thread::scope(|scope| {
        for timeout in [PATIENCE, PATIENCE, Duration::MAX] {
            let (pool, gate, returned) = (&pool, &gate, &returned);
            scope.spawn(move || {
                assert_eq!(pool.shutdown_timeout(timeout), Ok(()));
                assert_eq!(gate.passed.get(), 2);
                returned.bump();
            });
        }
        eventually(|| gate.arrived.get() == 2);
        assert_eq!(returned.get(), 0);
        gate.open();
    });
}

#[test]
fn close_returns_at_once_and_jobs_run_on() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    gate.hold_jobs(&pool, 1);
    assert!(!pool.is_closed());
    pool.close();
    assert!(pool.is_closed());
    assert!(matches!(pool.try_start(|| ()).unwrap_err().refusal(), Refusal::Closed));
    gate.open();
    eventually(|| pool.workers().is_empty());
    assert_eq!(gate.passed.get(), 1);
}

#[test]
fn permits_outlive_the_pool() {
    let stopped = Count::default();
    let pool = builder(3, 3).on_thread_stop(stopped.hook()).build().unwrap();
    let [used, dropped] = [(); 2].map(|()| pool.try_reserve().unwrap().into_owned());
    drop(pool);
    assert_eq!(stopped.get(), 1);
    assert_eq!(used.spawn(|| 7).join().unwrap(), 7);
    drop(dropped);
    eventually(|| stopped.get() == 3);
}

#[test]
fn a_forgotten_permit_costs_only_its_slot() {
    // Its worker is never told to exit, so it would be there for the other tests to count.
    in_own_process(|| {
        let pool = pool(2, 2);
        mem::forget(pool.try_reserve().unwrap());
        assert_eq!(run(&pool, current_slot), Some(1));
        pool.shutdown();
        assert_eq!(pool.used(), 1);
    });
}

#[test]
fn a_job_can_drop_the_last_owner() {
    let (exited, gate) = (Count::default(), Gate::default());
    let pool = Arc::new(builder(3, 3).on_thread_stop(exited.hook()).build().unwrap());
    let (last_owner, wait) = (Arc::clone(&pool), gate.job());
    let job = pool.try_reserve().unwrap().spawn(move || {
        wait();
        Arc::into_inner(last_owner).is_some()
    });
    drop(pool);
    gate.open();
    assert!(job.join().unwrap());
    eventually(|| exited.get() == 3);
}

#[test]
fn on_its_own_threads_shutdown_only_closes() {
    let pool = Arc::new(pool(1, 1));
    let (in_job, in_destructor) = (Arc::clone(&pool), Arc::clone(&pool));
    let (done, is_done) = mpsc::channel();
    let still_running = run(&pool, move || {
        let at_exit = move || {
            in_destructor.shutdown();
            done.send(()).unwrap();
        };
        OnDrop::new(at_exit).leave_on_this_thread();
        in_job.shutdown();
        in_job.shutdown_timeout(Duration::MAX)
    });
    assert_eq!(still_running.unwrap_err().jobs(), 1);
    assert!(pool.is_closed());
    is_done.recv_timeout(PATIENCE).unwrap();
    pool.shutdown();
}

#[test]
fn a_job_of_one_pool_waits_for_another() {
    let ran = Count::default();
    let job = ran.job();
    let seen = run(&pool(1, 1), move || {
        pool(1, 1).try_start(job).unwrap();
        ran.get()
    });
    assert_eq!(seen, 1);
}

#[test]
fn a_pool_in_a_thread_local_finishes_its_jobs_as_its_thread_exits() {
    thread_local!(static POOL: Pool = pool(2, 4));
    let gate = Gate::default();
    let own = gate.clone();
    let owner = thread::spawn(move || POOL.with(|pool| own.hold_jobs(pool, 3)));
    eventually(|| owner.is_finished());
    gate.open();
    owner.join().unwrap();
    assert_eq!(gate.passed.get(), 3);
}
