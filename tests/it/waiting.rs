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
        |pool| patiently(|limit| pool.reserve_timeout(limit)),
        |pool| pool.reserve_timeout(Duration::MAX),
    ];
    for wait in blocking.into_iter().cycle().take(30) {
        let pool = pool(1, 1);
        let held = pool.try_reserve().unwrap();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| describe(wait(&pool)));
            eventually(|| pool.waiting() == 1);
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
fn a_zero_timeout_still_tries() {
    // Creating a thread can outlast the timeout on a busy machine.
    eventually(|| pool(0, 1).reserve_timeout(Duration::ZERO).is_ok());
    let pool = pool(1, 1);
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

#[test]
fn an_owned_future_can_be_stored_sent_and_outlive_its_pool() {
    fn stored<T: Send + Sync + Unpin + 'static>(future: T) -> T {
        future
    }
    let (pool, woken) = (pool(0, 1), Count::default());
    let [first, unpolled]: [Reserve; 2] = [(); 2].map(|()| stored(pool.reserve_owned()));
    assert_eq!((counts(&pool), pool.waiting()), ([0, 0, 1, 1], 0));
    let permit = thread::spawn(|| block_on(first)).join().unwrap().unwrap();
    let waiter = Pending::owned(&pool, &woken.waker());
    drop(pool);
    eventually(|| woken.get() == 1);
    assert!(matches!(waiter.finish(), Err(Refusal::Closed)));
    assert!(matches!(block_on(unpolled), Err(Refusal::Closed)));
    assert_eq!(permit.spawn(|| 7).join().unwrap(), 7);
}

#[test]
fn tasks_that_are_polled_by_their_wakers_are_all_served() {
    let (pool, ran) = (pool(0, 2), Count::default());
    for _ in 0..scaled(2000) {
        let (permit, job) = (pool.reserve_owned(), ran.job());
        poll_on_wake(async move { permit.await.unwrap().start(job) });
    }
    eventually(|| ran.get() == scaled(2000));
}

/// After a dropped permit the keeper runs the waker, and here that needs it to create a thread.
#[test]
fn a_task_that_is_polled_by_its_waker_can_make_the_pool_grow() {
    let (pool, ran) = (Arc::new(pool(1, 1)), Count::default());
    let (held, own, job) = (pool.try_reserve().unwrap(), Arc::clone(&pool), ran.job());
    poll_on_wake(async move {
        let _first = own.reserve_owned().await.unwrap();
        own.add_capacity(1).unwrap();
        own.reserve_owned().await.unwrap().start(job);
    });
    drop(held);
    eventually(|| ran.get() == 1);
    pool.shutdown();
}
