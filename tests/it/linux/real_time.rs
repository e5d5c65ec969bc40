//! Real-time policies. Where the system denies them, only the denial is tested.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use handoff_pool::*;
use libc::{SCHED_FIFO, SCHED_OTHER};

use super::*;
use crate::support::*;

fn on_real_time_thread(body: impl FnOnce() + Send) {
    on_new_thread(|| {
        if set_policy(SCHED_FIFO, 1) {
            body();
        }
    });
}

fn policy_and_nice() -> (i32, i32) {
    (policy(), nice())
}

#[test]
fn a_hot_worker_with_a_real_time_policy_lets_the_others_run() {
    on_real_time_thread(|| {
        let cpu = *allowed_cpus().last().unwrap();
        let pool = builder(2, 2).affinity([cpu]).spin(Spin::Always).build().unwrap();
        assert_whole(&pool);
        assert_eq!(run(&pool, policy), SCHED_FIFO);
    });
}

#[test]
fn a_pools_priority_takes_its_workers_out_of_a_real_time_policy() {
    on_real_time_thread(|| {
        for (priority, level) in [(Priority::Lowest, 19), (Priority::Normal, 0)] {
            let pool = builder(1, 2).priority(priority).build().unwrap();
            for permit in [(); 2].map(|()| pool.try_reserve().unwrap()) {
                assert_eq!(permit.spawn(policy_and_nice).join().unwrap(), (SCHED_OTHER, level));
            }
        }
        assert_eq!(policy(), SCHED_FIFO);
    });
}

#[test]
fn a_jobs_priority_takes_that_job_alone_out_of_a_real_time_policy() {
    in_own_process(|| {
        for prepare in [|| (), give_up_privilege] {
            on_real_time_thread(|| {
                prepare();
                let pool = pool(1, 1);
                let mut permit = pool.try_reserve().unwrap();
                permit.set_priority(Priority::Low).unwrap();
                assert_eq!(permit.spawn(policy_and_nice).join().unwrap(), (SCHED_OTHER, 10));
                assert_eq!(run(&pool, policy_and_nice), policy_and_nice());
            });
        }
    });
}

#[test]
fn a_denied_priority_leaves_the_real_time_policy_in_place() {
    in_own_process(|| {
        on_real_time_thread(|| {
            give_up_privilege();
            let pool = pool(1, 1);
            let mut permit = pool.try_reserve().unwrap();
            assert!(permit.set_priority(Priority::Highest).is_err());
            assert_eq!(permit.spawn(policy_and_nice).join().unwrap(), policy_and_nice());
        });
    });
}

/// A real-time thread that spins on an ordinary one of the same CPU never gets what it waits for.
#[test]
fn no_real_time_thread_spins_on_an_ordinary_one() {
    in_own_process(|| {
        // The kernel kills the process if such a thread uses this much CPU time without a sleep.
        let microseconds = Some(300_000);
        setrlimit(Resource::Rttime, Rlimit { current: microseconds, maximum: microseconds })
            .unwrap();
        pin_to(&allowed_cpus()[..1]);
        on_real_time_thread(|| {
            let pool = builder(0, 4).idle_time(Duration::ZERO).build().unwrap();
            let is_over = AtomicBool::new(false);
            let call = |round: usize| {
                let permit = pool.try_reserve().unwrap();
                if round % 4 == 0 {
                    permit.spawn(|| ()).join().unwrap()
                } else {
                    drop(permit)
                }
                pool.collect();
            };
            thread::scope(|scope| {
                scope.spawn(|| {
                    assert!(set_policy(SCHED_OTHER, 0));
                    (0..).take_while(|_| !is_over.load(SeqCst)).for_each(call);
                });
                for round in 0..scaled(15_000) {
                    thread::sleep(Duration::from_micros(10 + round as u64 % 50));
                    call(round);
                }
                is_over.store(true, SeqCst);
            });
        });
    });
}

fn policy_and_level() -> (i32, i32) {
    let mut level = -1;
    // SAFETY: the kernel's `sched_param` is one integer, and the pointer is to a live one.
    unsafe { libc::syscall(libc::SYS_sched_getparam, 0, &mut level) };
    (policy(), level)
}

#[test]
fn every_worker_has_the_real_time_level_exactly_if_the_system_grants_it() {
    let before = policy_and_level();
    for level in [1, 99] {
        let built = builder(1, 2).priority(Priority::Lowest).real_time(level).build();
        assert_eq!(built.is_ok(), on_new_thread(|| set_policy(SCHED_FIFO, level.into())));
        let Ok(pool) = built else { continue };
        let mut lent = pool.try_reserve().unwrap();
        lent.set_priority(Priority::Low).unwrap();
        assert_eq!(lent.spawn(policy_and_nice).join().unwrap(), (SCHED_OTHER, 10));
        for permit in [(); 2].map(|()| pool.try_reserve().unwrap()) {
            assert_eq!(permit.spawn(policy_and_level).join().unwrap(), (SCHED_FIFO, level.into()));
        }
    }
    assert_eq!(policy_and_level(), before);
}

#[test]
fn a_denied_level_fails_the_build_and_says_how_to_get_the_right() {
    unprivileged(|| {
        for min in [0, 2] {
            let error = builder(min, 2).name("denied").real_time(1).build().unwrap_err();
            let text = error.to_string();
            assert!(
                text.contains("CAP_SYS_NICE") && text.to_lowercase().contains("rtprio"),
                "{text}"
            );
            eventually(|| threads_named("denied").is_empty());
        }
        let pool = builder(0, 1).real_time(1).priority(Priority::Lowest).build().unwrap();
        assert_eq!(run(&pool, policy_and_nice), (SCHED_OTHER, 19));
    });
}
