//! What permits, handles, futures, scopes and jobs from before a `fork` do in the child.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use handoff_pool::*;

use super::process::*;
use super::*;
use crate::futures::*;
use crate::support::*;

/// Gives `value` to `in_the_child` there, and returns the parent's copy.
#[track_caller]
fn lend<T>(value: T, in_the_child: impl FnOnce(T)) -> T {
    let Some(child) = fork() else { exit_after(|| in_the_child(value)) };
    child.assert_success();
    value
}

#[test]
fn an_old_permit_runs_its_job_with_its_name_and_priority() {
    forking(|| {
        let pool = pool(1, 1);
        let mut permit = pool.try_reserve().unwrap().name("old");
        permit.set_priority(Priority::Lowest).unwrap();
        let check = |permit: Permit<'_>| {
            let seen = permit.spawn(|| (os_name(), nice())).join().unwrap();
            assert_eq!(seen, ("old".to_owned(), 19));
            assert_eq!(run(&pool, nice), nice());
            assert_whole(&pool);
        };
        let permit = lend(permit, check);
        check(lend(permit, |permit| drop(lend(permit, check))));
    });
}

#[test]
fn an_old_permit_stays_valid_whatever_the_child_does_first() {
    let preludes: [fn(&Pool); 3] =
        [|_| (), |pool| pool.try_start(|| thread::sleep(5 * MS)).unwrap(), Pool::shutdown];
    let uses: [fn(Permit<'_>); 4] = [
        |permit| drop(permit),
        |permit| {
            let ran = Count::default();
            permit.into_owned().start(ran.job());
            eventually(|| ran.get() == 1);
        },
        |permit| assert_eq!(permit.name("late").spawn(os_name).join().unwrap(), "late"),
        |mut permit| {
            permit.set_priority(Priority::Lowest).unwrap();
            assert_eq!(permit.spawn(nice).join().unwrap(), 19);
        },
    ];
    forking(|| {
        let pool = pool(1, 1);
        for prelude in preludes {
            for use_it in uses {
                let _permit = lend(pool.try_reserve().unwrap(), |permit| {
                    assert_eq!(pool.used(), 0);
                    prelude(&pool);
                    use_it(permit);
                    eventually(|| pool.used() == 0);
                    if !pool.is_closed() {
                        assert_whole(&pool);
                    }
                });
            }
        }
    });
}

#[test]
fn an_old_permit_outlives_its_pool_and_can_be_dropped_with_a_priority() {
    forking(|| {
        let mut permit = pool(1, 1).try_reserve().unwrap().into_owned();
        permit.set_priority(Priority::Lowest).unwrap();
        let permit = lend(permit, drop);
        let _permit = lend(permit, |permit| assert_eq!(permit.spawn(|| 7).join().unwrap(), 7));
    });
}

#[test]
fn an_old_permit_panics_if_it_can_get_no_thread() {
    forking(|| {
        let (pool, ran) = (pool(1, 1), Count::default());
        let _permit = lend(pool.try_reserve().unwrap(), |permit| {
            let usual = pool.stack_size();
            pool.set_stack_size(usize::MAX);
            std::panic::set_hook(Box::new(|_| ()));
            assert!(catch_unwind(AssertUnwindSafe(|| permit.start(ran.job()))).is_err());
            pool.set_stack_size(usual);
            assert_whole(&pool);
            assert_eq!(ran.get(), 0);
        });
    });
}

#[test]
fn an_old_handle_gives_its_result_or_an_error() {
    let is_lost: [fn(JoinHandle<()>) -> bool; 4] = [
        |handle| handle.join().is_err_and(|error| error.to_string().contains("fork")),
        |handle| handle.join_timeout(Duration::ZERO).unwrap().is_err(),
        |handle| handle.is_finished() && handle.join().is_err(),
        |mut handle| {
            let polled = Pin::new(&mut handle).poll(&mut Context::from_waker(Waker::noop()));
            matches!(polled, Poll::Ready(Err(_)))
        },
    ];
    forking(|| {
        let (pool, gate) = (pool(2, 2), Gate::default());
        let _opens = gate.open_on_drop();
        let finished = pool.try_reserve().unwrap().spawn(|| 7);
        pool.join_all();
        lend(finished, |finished| assert_eq!(finished.join().unwrap(), 7));

        let mut running = lend(pool.try_reserve().unwrap().spawn(gate.job()), drop);
        for is_lost in is_lost {
            running = lend(running, |running| assert!(is_lost(running)));
            // Also when its slot has been used again.
            running = lend(running, |running| {
                assert_whole(&pool);
                assert!(is_lost(running));
            });
        }
        gate.open();
        running.join().unwrap();
    });
}

#[test]
fn an_old_handle_cannot_stop_the_childs_job_in_its_slot() {
    forking(|| {
        let (pool, gate) = (pool(1, 1), Gate::default());
        let _opens = gate.open_on_drop();
        lend(pool.try_reserve().unwrap().spawn(gate.job()), |old| {
            let new = pool.try_reserve().unwrap().spawn(|| wait_for_stop(20 * MS));
            old.request_stop();
            assert!(!new.join().unwrap());
        });
    });
}

#[test]
fn an_old_future_is_served_in_the_child_and_holds_nothing_back() {
    forking(|| {
        let (pool, gate) = (pool(1, 1), Gate::default());
        let _opens = gate.open_on_drop();
        gate.hold_jobs(&pool, 1);
        let waiters = [(); 2].map(|()| Pending::new(&pool, Waker::noop()));
        thread::sleep(3 * MS);
        let waiters = lend(waiters, |[first, second]| {
            assert_eq!(pool.waiting(), 0);
            assert_eq!(second.finish().unwrap().spawn(|| 7).join().unwrap(), 7);
            drop(first);
            assert_eq!(pool.waiting(), 0);
            assert_whole(&pool);
        });
        let [first, _] = lend(waiters, |[mut first, _second]| {
            let (held, woken) = (pool.try_reserve().unwrap(), Count::default());
            assert!(first.poll(&woken.waker()).is_pending());
            drop(held);
            eventually(|| woken.get() == 1);
            drop(first.finish().unwrap());
        });
        gate.open();
        pool.join_all();
        drop(first.finish().unwrap());
    });
}

#[test]
fn an_old_async_shutdown_closes_the_childs_pool_and_waits_for_nothing_of_the_parents() {
    forking(|| {
        for is_polled in [false, true] {
            let (pool, gate) = (pool(2, 2), Gate::default());
            let _opens = gate.open_on_drop();
            gate.hold_jobs(&pool, 1);
            let mut shutdown = Box::pin(pool.shutdown_async());
            let mut context = Context::from_waker(Waker::noop());
            assert!(!is_polled || shutdown.as_mut().poll(&mut context).is_pending());
            let shutdown = lend(shutdown, |shutdown| {
                block_on(shutdown);
                assert!(pool.is_closed());
            });
            assert_eq!(pool.is_closed(), is_polled);
            gate.open();
            block_on(shutdown);
        }
    });
}

#[test]
fn a_scope_carries_on_in_the_child_and_panics_if_it_lost_a_job() {
    forking(|| {
        for loses_a_job in [false, true] {
            let (pool, gate, ran) = (pool(2, 2), Gate::default(), Count::default());
            let mut child = None;
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                pool.scope(|scope| {
                    scope.try_start(ran.job()).unwrap();
                    pool.join_all();
                    if loses_a_job {
                        scope.try_start(gate.job()).unwrap();
                    }
                    child = fork();
                    if child.is_some() {
                        gate.open();
                    }
                    scope.try_start(ran.job()).unwrap();
                });
            }));
            let Some(child) = child else {
                exit_after(|| {
                    assert_eq!((outcome.is_err(), ran.get()), (loses_a_job, 2));
                    assert_whole(&pool);
                })
            };
            child.assert_success();
            assert_eq!((outcome.is_ok(), ran.get()), (true, 2));
        }
    });
}

#[test]
fn a_job_that_forks_can_use_its_pool_in_the_child() {
    forking(|| {
        let pool = Arc::new(pool(2, 2));
        let own = Arc::clone(&pool);
        run(&pool, move || {
            in_child(|| {
                assert_eq!(run(&own, || 7), 7);
                let (gate, ran) = (Gate::default(), Count::default());
                gate.hold_jobs(&own, 2);
                // Neither job is this one, though one of them has its slot.
                assert_eq!(own.join_all_timeout(MS).unwrap_err().jobs(), 2);
                gate.open();
                own.reserve().unwrap().start(ran.job());
                own.join_all();
                assert_eq!(ran.get(), 1);
            });
        });
        assert_whole(&pool);
    });
}

#[test]
fn a_job_that_forks_can_return_in_the_child() {
    forking(|| {
        let pool = Arc::new(pool(1, 1));
        let own = Arc::clone(&pool);
        let child = run(&pool, move || {
            let (child, returned) = (fork(), Count::default());
            if child.is_none() {
                // Its thread has no pool to go back to, so it exits.
                returned.on_drop().leave_on_this_thread();
                thread::spawn(move || {
                    exit_after(|| {
                        eventually(|| returned.get() == 1);
                        assert_whole(&own);
                        own.shutdown();
                    })
                });
            }
            child
        });
        child.unwrap().assert_success();
    });
}

#[test]
fn a_loop_that_lost_an_item_in_the_fork_panics_in_the_child() {
    forking(|| {
        let (pool, gate, child) = (pool(1, 1), Gate::default(), std::sync::OnceLock::new());
        let fork_and_open = || {
            if child.get_or_init(fork).is_some() {
                gate.open();
            }
        };
        let is_at_gate = || eventually(|| gate.arrived.get() == 1);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            side_by_side(&pool, || _ = (is_at_gate(), fork_and_open()), || gate.wait());
        }));
        match child.into_inner() {
            Some(Some(child)) => child.assert_success(),
            Some(None) => exit_after(|| {
                assert!(outcome.is_err());
                assert_whole(&pool);
                side_by_side(&pool, || (), || ());
            }),
            None => assert_eq!(cpus(), 1),
        }
        assert!(outcome.is_ok());
    });
}
