//! User code that panics, or misbehaves, wherever the pool runs it. None of it may cost a slot.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::Context;
use std::time::Duration;

use crate::futures::*;
use crate::support::*;

fn bomb(text: &'static str) -> OnDrop {
    OnDrop::new(move || fail(text))
}

#[test]
fn a_captures_destructor_panics() {
    let (pool, reports) = with_handler(builder(1, 1));
    let capture = bomb("capture");
    pool.try_start(move || _ = &capture).unwrap();
    assert_whole(&pool);
    assert_eq!(reports.try_recv(), Ok("capture"));
}

#[test]
fn an_unwanted_results_destructor_panics() {
    let ((pool, reports), gate) = (with_handler(builder(1, 1)), Gate::default());
    let wait = gate.job();
    drop(pool.try_reserve().unwrap().spawn(|| {
        wait();
        bomb("result")
    }));
    gate.open();
    assert_whole(&pool);
    assert_eq!(reports.try_recv(), Ok("result"));
}

#[test]
fn a_payloads_destructor_panics_without_end() {
    struct Endless;
    impl Drop for Endless {
        fn drop(&mut self) {
            fail(Self);
        }
    }
    for builder in [builder(1, 1), builder(1, 1).panic_handler(drop)] {
        let pool = builder.build().unwrap();
        pool.try_start(|| fail(Endless)).unwrap();
        assert_whole(&pool);
        drop(pool.try_reserve().unwrap().spawn(|| fail(Endless)));
        assert_whole(&pool);
        let scoped = std::panic::catch_unwind(|| {
            pool.scope(|scope| {
                (0..3).for_each(|_| scope.start_or_run(|| fail(Endless)));
                fail("body");
            });
        });
        assert!(scoped.unwrap_err().is::<&str>());
        assert_whole(&pool);
    }
}

#[test]
fn the_handler_panics() {
    let pool = builder(1, 1).panic_handler(|_| fail(bomb("payload"))).build().unwrap();
    pool.try_start(|| fail("job")).unwrap();
    assert_whole(&pool);
    assert_eq!(pool.stats().panicked, 1);
}

#[test]
fn the_hooks_panic() {
    let builder = builder(1, 2).on_thread_start(|_| fail("start")).on_thread_stop(|_| fail("stop"));
    let (pool, reports) = with_handler(builder);
    assert_whole(&pool);
    pool.shutdown();
    assert_eq!(Vec::from_iter(reports.try_iter()), ["start", "start", "stop", "stop"]);
}

#[test]
fn a_handles_waker_panics() {
    let ((pool, reports), gate) = (with_handler(builder(1, 1)), Gate::default());
    let mut handle = pool.try_reserve().unwrap().spawn(gate.job());
    let waker = waker(|| fail("waker"));
    assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&waker)).is_pending());
    gate.open();
    assert_whole(&pool);
    assert_eq!((reports.recv_timeout(PATIENCE), handle.join().is_ok()), (Ok("waker"), true));
}

#[test]
fn a_waiters_waker_panics_on_a_worker_on_the_keeper_and_in_close() {
    let ((pool, reports), hostile) = (with_handler(builder(1, 1)), waker(|| fail("waker")));
    for on_worker in [true, false] {
        let held = pool.try_reserve().unwrap();
        let waiter = Pending::new(&pool, &hostile);
        if on_worker {
            held.start(|| ())
        } else {
            drop(held)
        }
        assert_eq!(reports.recv_timeout(PATIENCE), Ok("waker"));
        drop(waiter);
        assert_whole(&pool);
    }
    let (_held, woken) = (pool.try_reserve().unwrap(), Count::default());
    let _waiters = [&hostile, &woken.waker()].map(|waker| Pending::new(&pool, waker));
    pool.close();
    eventually(|| woken.get() == 1);
}

#[test]
fn a_blocked_waker_does_not_hold_up_join_all() {
    let (pool, job_gate, waker_gate) = (pool(1, 1), Gate::default(), Gate::default());
    let mut handle = pool.try_reserve().unwrap().spawn(job_gate.job());
    let blocker = waker_gate.clone();
    let waker = waker(move || blocker.wait());
    assert!(Pin::new(&mut handle).poll(&mut Context::from_waker(&waker)).is_pending());
    job_gate.open();
    pool.join_all();
    assert_eq!(waker_gate.passed.get(), 0);
    waker_gate.open();
}

#[test]
fn a_wakers_destructor_panics() {
    let (pool, reports) = with_handler(builder(1, 1));
    let (held, capture) = (pool.try_reserve().unwrap(), Mutex::new(bomb("waker")));
    let waiter = Pending::new(&pool, &waker(move || _ = &capture));
    drop((waiter, held));
    assert_eq!(reports.try_recv(), Ok("waker"));
    assert_whole(&pool);
}

#[test]
fn a_stuck_stop_hook_does_not_keep_later_leavers_alive() {
    let (gate, exited) = (Gate::default(), Count::default());
    let first = Mutex::new(Some(gate.job()));
    let hook = move |_| {
        let wait = first.lock().unwrap().take();
        wait.into_iter().for_each(|wait| wait());
    };
    let pool = builder(0, 1).idle_time(Duration::ZERO).on_thread_stop(hook).build().unwrap();
    run(&pool, || ());
    eventually(|| gate.arrived.get() == 1);
    let on_exit = exited.on_drop();
    run(&pool, || on_exit.leave_on_this_thread());
    eventually(|| exited.get() == 1);
    gate.open();
}

#[test]
fn a_waker_drops_the_future_that_it_wakes() {
    static POOL: std::sync::LazyLock<handoff_pool::Pool> = std::sync::LazyLock::new(|| pool(1, 1));
    let (task, woken) = (Arc::new(Mutex::new(None)), Count::default());
    let held = POOL.try_reserve().unwrap();
    let doomed = Arc::clone(&task);
    let waker = waker(move || drop(doomed.lock().unwrap().take()));
    *task.lock().unwrap() = Some(Pending::new(&POOL, &waker));
    let next = Pending::new(&POOL, &woken.waker());
    held.start(|| ());
    eventually(|| woken.get() == 1);
    drop(next.finish().unwrap());
    POOL.shutdown();
}

#[test]
fn a_job_that_waits_in_its_start_hook_holds_up_no_other() {
    let gate = Gate::default();
    let hook = gate.clone();
    let slow_for_slot_1 = move |slot| {
        if slot == 1 {
            hook.wait()
        }
    };
    let pool = builder(1, 3).on_thread_start(slow_for_slot_1).build().unwrap();
    let _held = pool.try_reserve().unwrap();
    let delayed = pool.try_reserve().unwrap().spawn(|| 1);
    assert_eq!(run(&pool, || 2), 2);
    let delayed = delayed.join_timeout(Duration::ZERO).unwrap_err();
    gate.open();
    assert_eq!(delayed.join().unwrap(), 1);
}
