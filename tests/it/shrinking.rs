//! Promise 6: the pool shrinks by itself.

use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::support::*;

#[test]
fn a_quiet_pool_falls_to_its_minimum_and_no_further() {
    for spin in [Spin::Adaptive, Spin::Always] {
        let (pool, gate) =
            (builder(4, 64).idle_time(50 * MS).spin(spin).build().unwrap(), Gate::default());
        gate.hold_jobs(&pool, 64);
        let start = Instant::now();
        gate.open();
        eventually(|| {
            let allocated = pool.allocated();
            assert!(allocated >= 4);
            assert!(allocated == 64 || start.elapsed() >= 50 * MS, "retired early");
            pool.stats().threads_retired == 60
        });
        assert_eq!((pool.allocated(), pool.workers().len(), pool.collect()), (4, 4, 0));
    }
}

#[test]
fn even_the_hot_worker_goes() {
    let pool = builder(0, 1).idle_time(MS).spin(Spin::Always).build().unwrap();
    run(&pool, || ());
    eventually(|| pool.stats().threads_retired == 1);
}

#[test]
fn a_trickle_keeps_one_worker() {
    let pool = builder(0, 16).idle_time(100 * MS).build().unwrap();
    assert_whole(&pool);
    eventually(|| {
        assert_eq!(run(&pool, current_slot), Some(0));
        pool.allocated() == 1
    });
}

#[test]
fn one_job_at_a_time_reuses_one_worker_whoever_calls() {
    let pool = pool(4, 4);
    assert_whole(&pool);
    let worker = || run(&pool, || thread::current().id());
    let first = worker();
    for _ in 0..20 {
        assert_eq!(thread::scope(|scope| scope.spawn(worker).join().unwrap()), first);
    }
}

#[test]
fn collect_spares_the_busy_and_the_unexpired() {
    let patient = pool(0, 3);
    assert_whole(&patient);
    assert_eq!((patient.collect(), patient.allocated()), (0, 3));

    let eager = builder(0, 3).idle_time(Duration::ZERO).build().unwrap();
    let held = [(); 3].map(|()| eager.try_reserve().unwrap());
    assert_eq!((eager.collect(), eager.allocated()), (0, 3));
    drop(held);
    eager.collect();
    eventually(|| eager.workers().is_empty());
}

#[test]
fn a_dropped_permit_restarts_the_idle_time() {
    let pool = builder(0, 1).idle_time(40 * MS).build().unwrap();
    let held = pool.try_reserve().unwrap();
    thread::sleep(60 * MS);
    let start = Instant::now();
    drop(held);
    eventually(|| pool.collect() == 1 || pool.allocated() == 0);
    assert!(start.elapsed() >= 40 * MS);
}

// On Windows, a thread-local's destructor holds up every thread's start and exit.
#[cfg(not(windows))]
#[test]
fn a_stuck_leaver_holds_up_nothing_but_shutdown() {
    let gate = Gate::default();
    let pool = builder(0, 1).idle_time(Duration::ZERO).build().unwrap();
    for round in 1..=3 {
        let stuck = OnDrop::new(gate.job());
        run(&pool, || stuck.leave_on_this_thread());
        eventually(|| pool.stats().threads_retired == round);
    }
    assert_whole(&pool);
    gate.open();
    pool.shutdown();
    assert_eq!(gate.passed.get(), 3);
}
