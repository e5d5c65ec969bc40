//! Handles.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::support::*;

#[test]
fn a_joined_handles_worker_is_never_refused() {
    let (pool, dropped) = (pool(1, 1), Count::default());
    for round in 1..=scaled(100_000) {
        let capture = dropped.on_drop();
        let job = move || {
            let _capture = &capture;
            round
        };
        assert_eq!(run(&pool, job), round);
        assert_eq!((dropped.get(), pool.stats().completed), (round, round as u64));
        assert_eq!(pool.join_all_timeout(Duration::ZERO), Ok(()));
    }
}

#[test]
fn a_short_job_is_joined_beside_an_endless_one() {
    let (pool, gate) = (pool(2, 2), Gate::default());
    let endless = pool.try_reserve().unwrap().spawn(gate.job());
    assert_eq!(run(&pool, || 7), 7);
    assert!(!endless.is_finished());
    let endless = endless.join_timeout(Duration::ZERO).unwrap_err();
    gate.open();
    pool.join_all();
    assert!(endless.is_finished());
    endless.join_timeout(Duration::MAX).unwrap().unwrap();
}

#[test]
fn a_joined_panic_goes_to_the_handle_alone() {
    let (pool, reports) = with_handler(builder(1, 1));
    let failure = |job: fn()| pool.try_reserve().unwrap().spawn(job).join().unwrap_err();
    assert_eq!(failure(|| fail("literal")).to_string(), "the job panicked: literal");
    assert_eq!(failure(|| fail("owned".to_owned())).to_string(), "the job panicked: owned");
    assert_eq!(failure(|| fail(7)).into_panic().downcast_ref(), Some(&7));
    assert!(reports.try_recv().is_err());
    assert_eq!(pool.stats().panicked, 3);
}

#[test]
fn an_unjoined_panic_reaches_the_handler_whenever_the_handle_is_dropped() {
    let ((pool, reports), gate) = (with_handler(builder(1, 1)), Gate::default());
    let wait = gate.job();
    drop(pool.try_reserve().unwrap().spawn(|| {
        wait();
        fail("dropped early");
    }));
    gate.open();
    pool.join_all();
    assert_eq!(reports.try_recv(), Ok("dropped early"));

    let late = pool.try_reserve().unwrap().spawn(|| fail("dropped late"));
    drop(pool);
    assert!(reports.try_recv().is_err());
    drop(late);
    assert_eq!(reports.try_recv(), Ok("dropped late"));
}

#[test]
fn an_unwanted_result_is_dropped_before_join_all_returns() {
    let (pool, dropped) = (pool(1, 1), Count::default());
    for round in 1..=scaled(10_000) {
        let result = dropped.on_drop();
        drop(pool.try_reserve().unwrap().spawn(|| result));
        pool.join_all();
        assert_eq!(dropped.get(), round);
    }
}

#[test]
fn an_awaited_handle_wakes_its_newest_waker() {
    let (pool, gate, [old, new]) =
        (pool(1, 1), Gate::default(), [(); 2].map(|()| Count::default()));
    let mut handle = pool.try_reserve().unwrap().spawn(gate.job());
    let mut poll =
        |count: &Count| Pin::new(&mut handle).poll(&mut Context::from_waker(&count.waker()));
    assert!(poll(&old).is_pending() && poll(&new).is_pending());
    gate.open();
    eventually(|| new.get() == 1);
    assert_eq!(old.get(), 0);
    assert!(matches!(poll(&new), Poll::Ready(Ok(()))));
}
