//! Blocking, timed and async waits for a worker.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

/// Checks that `event` wakes each kind of waiter on a full pool, and what the waiter then gets.
fn wakes_a_waiter(expected: &str, event: for<'a> fn(&'a Pool, Permit<'a>) -> Option<Permit<'a>>) {
    let describe = |outcome: Result<Permit<'_>, Refusal>| format!("{:?}", outcome.map(drop));
    type Wait = fn(&Pool) -> Result<Permit<'_>, Refusal>;
    let blocking: [Wait; 3] = [
        Pool::reserve,
        |pool| pool.reserve_timeout(PATIENCE),
        |pool| pool.reserve_timeout(Duration::MAX),
    ];
    for wait in blocking.into_iter().cycle().take(90) {
        let (pool, calling) = (pool(1, 1), Count::default());
        let held = pool.try_reserve().unwrap();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                calling.bump();
                describe(wait(&pool))
            });
            eventually(|| calling.get() == 1);
            let _kept = event(&pool, held);
            assert_eq!(waiter.join().unwrap(), expected);
        });
    }
    let (pool, woken) = (pool(1, 1), Count::default());
    let held = pool.try_reserve().unwrap();
    let waiter = Pending::new(&pool, &woken.waker());
    let _kept = event(&pool, held);
    eventually(|| woken.get() == 1);
    assert_eq!(describe(waiter.finish()), expected);
}

#[test]
fn a_finished_job_wakes_a_waiter() {
    wakes_a_waiter("Ok(())", |_, held| {
        held.start(|| ());
        None
    });
}

#[test]
fn a_dropped_permit_wakes_a_waiter() {
    wakes_a_waiter("Ok(())", |_, _held| None);
}

#[test]
fn added_capacity_wakes_a_waiter() {
    wakes_a_waiter("Ok(())", |pool, held| pool.add_capacity(1).ok().and(Some(held)));
}

#[test]
fn shutdown_wakes_a_waiter() {
    wakes_a_waiter("Err(Closed)", |pool, held| {
        pool.shutdown();
        Some(held)
    });
}

#[test]
fn a_future_dropped_after_its_wake_up_passes_it_on() {
    let (pool, woken) = (pool(1, 1), [(); 3].map(|()| Count::default()));
    let held = pool.try_reserve().unwrap();
    let [first, second, third] = woken.each_ref().map(|woken| Pending::new(&pool, &woken.waker()));
    held.start(|| ());
    eventually(|| woken[0].get() == 1);
    assert_eq!(woken.each_ref().map(Count::get), [1, 0, 0]);
    drop(second);
    drop(first);
    eventually(|| woken[2].get() == 1);
    third.finish().unwrap().start(|| ());
}

#[test]
fn an_overtaken_waiter_keeps_its_rank_and_its_newest_waker() {
    let (pool, [old, new, behind]) = (pool(1, 1), [(); 3].map(|()| Count::default()));
    let held = pool.try_reserve().unwrap();
    let mut first = Pending::new(&pool, &old.waker());
    let _second = Pending::new(&pool, &behind.waker());
    held.start(|| ());
    eventually(|| old.get() == 1);
    let overtaker = pool.try_reserve().unwrap();
    assert!(first.poll(&new.waker()).is_pending());
    drop(overtaker);
    eventually(|| new.get() == 1);
    assert_eq!((old.get(), behind.get()), (1, 0));
}

#[test]
fn a_zero_timeout_still_tries() {
    let pool = pool(0, 1);
    let _held = pool.reserve_timeout(Duration::ZERO).unwrap();
    assert!(matches!(pool.reserve_timeout(Duration::ZERO), Err(Refusal::TimedOut)));
}

#[test]
fn many_tasks_share_few_workers() {
    let (pool, tasks) = (Arc::new(pool(0, 3)), scaled(2000));
    let runtime = tokio::runtime::Builder::new_multi_thread().build().unwrap();
    let task = |number| {
        let pool = Arc::clone(&pool);
        runtime
            .spawn(async move { pool.reserve_async().await.unwrap().spawn(move || number).await })
    };
    let results: Vec<_> = (0..tasks).map(task).collect();
    let results = results.into_iter().map(|task| runtime.block_on(task).unwrap().unwrap());
    assert!(results.eq(0..tasks));
}
