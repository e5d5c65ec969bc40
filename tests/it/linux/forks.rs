//! A pool survives `fork`: the shapes of process that people make.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use handoff_pool::*;

use super::process::*;
use super::*;
use crate::futures::*;
use crate::support::*;

#[test]
fn in_the_child_every_accepted_job_runs_and_the_pool_can_be_dropped() {
    forking(|| {
        let (pool, ran) = (pool(2, 16), Count::default());
        let Some(child) = fork() else {
            exit_after(|| {
                (0..10).for_each(|_| pool.try_start(ran.job()).unwrap());
                assert_eq!(run(&pool, || 7), 7);
                drop(pool);
                assert_eq!(ran.get(), 10);
            })
        };
        child.assert_success();
    });
}

#[test]
fn any_call_can_be_the_childs_first() {
    let calls: [fn(&Pool); 18] = [
        |pool| drop(block_on(pool.reserve_owned()).unwrap()),
        |pool| block_on(pool.shutdown_async()),
        |pool| pool.resize(4, 5).unwrap(),
        |pool| pool.set_idle_time(MS),
        |pool| pool.for_each(10, |_| assert_eq!(counts(pool)[..2], [0, 0])),
        |pool| pool.warm(1, MS),
        |pool| pool.try_start(|| ()).unwrap(),
        |pool| drop(pool.reserve().unwrap()),
        |pool| drop(pool.reserve_timeout(PATIENCE).unwrap()),
        |pool| assert!(matches!(pool.try_reserve_idle(), Err(Refusal::NoIdleWorker))),
        |pool| pool.scope(|scope| scope.try_start(|| ()).unwrap()),
        |pool| assert_eq!(pool.join_all_timeout(Duration::ZERO), Ok(())),
        |pool| assert_eq!(counts(pool), [0, 0, 3, 3]),
        |pool| assert_eq!(pool.stats(), Stats::default()),
        |pool| assert_eq!(pool.workers(), []),
        |pool| assert_eq!(pool.collect(), 0),
        |pool| assert_eq!(pool.add_capacity(70), Ok(73)),
        |pool| assert_eq!(pool.shutdown_timeout(PATIENCE), Ok(())),
    ];
    forking(|| {
        let (pool, gate) = (pool(3, 3), Gate::default());
        let _opens = gate.open_on_drop();
        for busy in [0, 3] {
            run(&pool, || ());
            gate.hold_jobs(&pool, busy);
            for call in calls {
                in_child(|| {
                    call(&pool);
                    if !pool.is_closed() {
                        assert_whole(&pool);
                    }
                    pool.shutdown();
                });
            }
        }
    });
}

#[test]
fn a_child_can_drop_a_pool_that_it_never_used() {
    forking(|| {
        let (pool, gate) = (pool(2, 2), Gate::default());
        gate.hold_jobs(&pool, 1);
        let Some(child) = fork() else { exit_after(|| drop(pool)) };
        gate.open();
        child.assert_success();
    });
}

/// The C library gives the stacks of the parent's threads, and so their ids, to the child's.
#[test]
fn dropping_a_pool_whose_threads_had_gone_touches_none_of_the_childs() {
    let uses_of_old_stacks: [fn(Pool); 2] = [
        |pool| {
            let gate = Gate::default();
            let thread = thread::spawn(gate.job());
            drop(pool);
            gate.open();
            thread.join().unwrap();
        },
        |pool| {
            // This overfills the cache of stacks, which unmaps the older ones.
            thread::Builder::new().stack_size(100 << 20).spawn(|| ()).unwrap().join().unwrap();
            drop(pool);
        },
    ];
    forking(|| {
        for drop_in_child in uses_of_old_stacks {
            let pool = builder(0, 1).name("gone").build().unwrap();
            pool.close();
            eventually(|| threads_named("gone-").is_empty());
            let Some(child) = fork() else { exit_after(|| drop_in_child(pool)) };
            child.assert_success();
        }
    });
}

#[test]
fn the_childs_pool_has_the_same_settings() {
    forking(|| {
        let (started, stopped) = (Count::default(), Count::default());
        let builder = builder(1, 2).name("kept").idle_time(MS).on_thread_start(started.hook());
        let (pool, reports) = with_handler(builder.on_thread_stop(stopped.hook()));
        pool.add_capacity(3).unwrap();
        pool.set_stack_size(1 << 20);
        in_child(|| {
            assert_eq!((pool.name(), pool.capacity(), pool.stack_size()), ("kept", 5, 1 << 20));
            pool.try_start(|| fail("in the child")).unwrap();
            assert_whole(&pool);
            assert_eq!(reports.try_recv(), Ok("in the child"));
            eventually(|| pool.allocated() == 1 && stopped.get() >= 4);
            assert_eq!(started.get() as u64, 1 + pool.stats().threads_started);
        });
        pool.close();
        in_child(|| assert!(matches!(pool.try_reserve(), Err(Refusal::Closed))));
    });
}

#[test]
fn the_childs_workers_have_the_pools_cpus_priority_policy_and_signal_mask_whoever_forks() {
    forking(|| {
        let (cpus, level) = (allowed_cpus(), nice());
        let last = *cpus.last().unwrap();
        let plain = pool(1, 1);
        let set = builder(1, 1).affinity([last]).priority(Priority::Lowest).build().unwrap();
        let settings = || (allowed_cpus(), nice(), policy(), is_signal_blocked());
        let usual_policy = policy();
        pin_to(&cpus[..1]);
        block_a_signal();
        assert!(set_policy(libc::SCHED_BATCH, 0));
        in_child(|| {
            assert_eq!(run(&plain, settings), (cpus, level, usual_policy, false));
            assert_eq!(run(&set, settings), (vec![last], 19, usual_policy, false));
        });
    });
}

#[test]
fn the_child_gets_its_spares_once_it_has_made_a_thread() {
    forking(|| {
        let pool = builder(0, 8).spare_workers(2).build().unwrap();
        in_child(|| {
            let _held = pool.try_reserve().unwrap();
            eventually(|| pool.allocated() == 3);
        });
    });
}

#[test]
fn a_daemon_uses_the_pool_after_its_parents_have_gone() {
    forking(|| {
        let (mut report, mut to_test) = UnixStream::pair().unwrap();
        let launcher = fork().unwrap_or_else(|| {
            exit_after(|| {
                let pool = pool(2, 4);
                assert_whole(&pool);
                for _ in 0..2 {
                    let parent = rustix::process::getpid();
                    if fork().is_some() {
                        exit_after(|| ());
                    }
                    eventually(|| rustix::process::getppid() != Some(parent));
                    rustix::process::setsid().unwrap();
                }
                assert_whole(&pool);
                let text = run(&pool, || "served");
                drop(pool);
                to_test.write_all(text.as_bytes()).unwrap();
            })
        });
        launcher.assert_success();
        drop(to_test);
        let mut text = String::new();
        report.read_to_string(&mut text).unwrap();
        assert_eq!(text, "served");
    });
}

#[test]
fn children_and_grandchildren_each_get_the_whole_pool_and_the_parent_notices_nothing() {
    fn serve(pool: &Pool, generations: usize) {
        assert_whole(pool);
        if generations > 0 {
            in_child(|| serve(pool, generations - 1));
            assert_whole(pool);
        }
        pool.shutdown();
    }
    forking(|| {
        let (pool, gate) = (default_pool(), Gate::default());
        assert_whole(pool);
        gate.hold_jobs(pool, 3);
        let view = || {
            let slots: Vec<_> = pool.workers().iter().map(|worker| worker.slot).collect();
            (counts(pool), pool.stats(), slots)
        };
        let before = view();
        let start = |generations| fork().unwrap_or_else(|| exit_after(|| serve(pool, generations)));
        [0, 0, 1, 2].map(start).into_iter().for_each(Child::assert_success);
        assert_eq!(view(), before);
        gate.open();
        assert_whole(pool);
        assert_eq!(gate.passed.get(), 3);
    });
}

#[test]
fn a_fork_that_races_the_default_pools_first_use_leaves_the_child_a_pool() {
    // A sanitizer's own locks do not survive that.
    if has_sanitizer("") {
        return;
    }
    forking(|| {
        for round in 0..scaled(40) as u64 {
            in_child(|| {
                let (is_running, has_forked) = (Count::default(), Gate::default());
                thread::scope(|scope| {
                    let _opens = has_forked.open_on_drop();
                    scope.spawn(|| (is_running.bump(), default_pool(), has_forked.wait()));
                    while is_running.get() == 0 {
                        thread::yield_now();
                    }
                    thread::sleep(Duration::from_micros(round % 4 * 50));
                    in_child(|| assert_eq!(run(default_pool(), || 7), 7));
                });
            });
        }
    });
}

#[test]
fn a_crowd_can_make_the_childs_first_call_together() {
    forking(|| {
        let pool = pool(2, 8);
        for _ in 0..20 {
            in_child(|| {
                let together = std::sync::Barrier::new(8);
                let call = || (together.wait(), pool.try_reserve().unwrap()).1;
                let permits = thread::scope(|scope| {
                    [(); 8].map(|()| scope.spawn(call)).map(|caller| caller.join().unwrap())
                });
                assert_eq!(counts(&pool), [8, 8, 8, 0]);
                drop(permits);
                assert_whole(&pool);
            });
        }
    });
}

/// Keeps workers starting, waiting and leaving until `body` returns.
fn beside_churn(body: impl FnOnce(&Pool)) {
    let pool = Arc::new(builder(0, 2).idle_time(Duration::ZERO).build().unwrap());
    let churn = || {
        while let Ok(permit) = pool.reserve() {
            permit.name("churn".to_owned()).start(|| ());
            drop((pool.workers(), pool.collect(), pool.join_all_timeout(Duration::ZERO)));
        }
    };
    let running = Count::default();
    thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| (running.bump(), churn()))));
        // The standard library takes a lock of its own as a thread starts.
        eventually(|| running.get() == 3);
        let closer = Arc::clone(&pool);
        let _closes = OnDrop::new(move || closer.close());
        body(&pool);
    });
}

#[test]
fn a_fork_can_come_at_any_moment() {
    // A sanitizer's own locks do not survive that.
    if has_sanitizer("") {
        return;
    }
    forking(|| {
        beside_churn(|pool| {
            for _ in 0..scaled(300) {
                in_child(|| {
                    assert_whole(pool);
                    pool.try_reserve().unwrap().name("child".to_owned()).start(|| ());
                    pool.shutdown();
                });
            }
        });
    });
}

#[test]
fn a_command_can_be_run_from_a_job_of_a_busy_pool() {
    use std::os::unix::process::CommandExt;
    let command = || {
        let mut command = Command::new("true");
        // SAFETY: the closure does nothing. Having one makes `Command` fork.
        unsafe { command.pre_exec(|| Ok(())) }.status().unwrap().success()
    };
    forking(|| {
        beside_churn(|pool| {
            for _ in 0..20 {
                assert!(command() && pool.reserve().unwrap().spawn(command).join().unwrap());
            }
        });
    });
}
