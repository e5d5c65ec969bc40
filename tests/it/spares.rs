//! `spare_workers`.

use std::time::Duration;

use handoff_pool::*;

use crate::support::*;

fn with_spares(spares: usize, min: usize, max: usize) -> Pool {
    builder(min, max).spare_workers(spares).idle_time(Duration::ZERO).build().unwrap()
}

#[track_caller]
fn settles_at(pool: &Pool, workers: usize) {
    let idle = || pool.workers().iter().filter(|worker| worker.state == WorkerState::Idle).count();
    eventually(|| pool.allocated() == workers && idle() == workers - pool.used());
}

#[test]
fn spares_are_there_from_the_build_on_up_to_the_capacity() {
    for (spares, min, expected) in [(0, 0, 0), (2, 0, 2), (2, 3, 3), (usize::MAX, 1, 4)] {
        let pool = with_spares(spares, min, 4);
        let _held = Vec::from_iter((0..expected).map(|_| pool.try_reserve_idle().unwrap()));
    }
}

#[test]
fn a_caller_that_never_creates_a_thread_gets_an_elastic_pool() {
    let (pool, gate) = (with_spares(2, 0, 7), Gate::default());
    let _opens = gate.open_on_drop();
    let mut held = Vec::new();
    for used in 1..=7 {
        let permit = pool.try_reserve_idle().unwrap();
        if used % 2 == 0 {
            permit.start(gate.job())
        } else {
            held.push(permit)
        }
        settles_at(&pool, (used + 2).min(7));
    }
    assert!(matches!(pool.try_reserve_idle(), Err(Refusal::Full)));
    pool.add_capacity(5).unwrap();
    settles_at(&pool, 9);
    gate.open();
    pool.join_all();
    settles_at(&pool, held.len() + 2);
    drop(held);
    settles_at(&pool, 2);
}

#[test]
fn every_way_to_take_a_worker_brings_a_new_spare() {
    let (pool, gate) = (with_spares(1, 0, 8), Gate::default());
    gate.hold_jobs(&pool, 1);
    settles_at(&pool, 2);
    let _held = pool.reserve().unwrap();
    settles_at(&pool, 3);
    pool.scope(|scope| {
        let _opens = gate.open_on_drop();
        scope.try_start(gate.job()).unwrap();
        settles_at(&pool, 4);
    });
}

#[test]
fn spares_do_not_expire() {
    let pool = with_spares(3, 0, 8);
    for _ in 0..20 {
        assert_eq!(pool.collect(), 0);
        std::thread::sleep(MS);
    }
    assert_eq!((pool.stats().threads_started, pool.stats().threads_retired), (3, 0));
    pool.shutdown();
    assert_eq!((pool.stats().threads_started, pool.stats().threads_retired), (3, 3));
}

#[test]
fn a_spare_that_the_system_refused_comes_later() {
    let pool = with_spares(1, 0, 4);
    let usual = pool.stack_size();
    pool.set_stack_size(usize::MAX);
    let _held = pool.try_reserve_idle().unwrap();
    eventually(|| pool.stats().spawn_failed > 0);
    assert!(matches!(pool.try_reserve_idle(), Err(Refusal::NoIdleWorker)));
    pool.set_stack_size(usual);
    settles_at(&pool, 2);
}

#[test]
fn a_refill_that_races_shutdown_leaves_no_thread() {
    for _ in 0..scaled(300) {
        let pool = with_spares(2, 0, 8);
        (0..2).for_each(|_| pool.try_start(|| ()).unwrap());
        pool.shutdown();
        assert_eq!(pool.stats().threads_started, pool.stats().threads_retired);
        assert_eq!(pool.allocated(), 0);
    }
}
