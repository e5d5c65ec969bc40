//! A worker has all that a thread inherits from the building thread, and nothing from its caller.

use std::hint::black_box;
use std::num::NonZero;
use std::time::Duration;

use handoff_pool::*;
use rustix::process::{getpid, setpriority_process};
use rustix::thread::{current_timer_slack, no_new_privs, set_current_timer_slack};

use super::*;
use crate::support::*;

#[derive(Debug, PartialEq)]
struct Inherited {
    nice: i32,
    cpus: Vec<usize>,
    policy: i32,
    is_signal_blocked: bool,
    has_subnormals: bool,
    timer_slack: u64,
    has_no_new_privs: bool,
    is_filtered: bool,
    umask: String,
}

fn inherited() -> Inherited {
    Inherited {
        nice: nice(),
        cpus: allowed_cpus(),
        policy: policy(),
        is_signal_blocked: is_signal_blocked(),
        has_subnormals: (black_box(f32::MIN_POSITIVE) / black_box(4.0)).to_bits() != 0,
        timer_slack: current_timer_slack().unwrap(),
        has_no_new_privs: no_new_privs().unwrap(),
        // SAFETY: it takes no pointer.
        is_filtered: unsafe { libc::syscall(libc::SYS_getppid) } < 0,
        umask: status(folder_of(gettid()), "Umask"),
    }
}

fn flush_to_zero() {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    // SAFETY: it is the default control word with one more flag, on a thread that only looks at it.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9f80u32);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("msr fpcr, {}", in(reg) 1u64 << 24);
    }
}

fn take_an_own_umask() {
    // SAFETY: the calls take no pointers, and the first confines the second to this thread.
    unsafe {
        if libc::unshare(libc::CLONE_FS) == 0 {
            libc::umask(0o707);
        }
    }
}

const CHANGES: [fn(); 9] = [
    || setpriority_process(None, 19).unwrap(),
    || pin_to(&allowed_cpus()[..1]),
    || assert!(set_policy(libc::SCHED_BATCH, 0)),
    block_a_signal,
    flush_to_zero,
    || set_current_timer_slack(NonZero::new(123_456)).unwrap(),
    || rustix::thread::set_no_new_privs(true).unwrap(),
    || seccomp::deny(libc::SYS_getppid),
    take_an_own_umask,
];

#[test]
fn a_worker_has_the_builders_settings_whoever_makes_it() {
    unprivileged(|| {
        let mut unseen = 0;
        for change in CHANGES {
            let plain = pool(0, 1);
            let (changed, made_by_changed, expected) = on_new_thread(|| {
                change();
                (pool(0, 1), run(&plain, inherited), inherited())
            });
            assert_eq!(made_by_changed, inherited());
            assert_eq!(run(&changed, inherited), expected);
            unseen += usize::from(expected == inherited());
        }
        // A machine may have one CPU, and a container may forbid one call and set one flag itself.
        assert!(unseen <= 3);
    });
}

#[test]
fn a_worker_has_nothing_of_the_job_that_made_it_or_of_the_worker_before_it() {
    unprivileged(|| {
        let pool = builder(0, 2).idle_time(Duration::ZERO).build().unwrap();
        let mut made_by_job = None;
        pool.scope(|scope| {
            let change_and_grow = || {
                CHANGES.iter().for_each(|change| change());
                made_by_job = Some(run(&pool, inherited));
            };
            scope.try_start(change_and_grow).unwrap();
        });
        assert_eq!(made_by_job, Some(inherited()));
        eventually(|| pool.stats().threads_retired == 2);
        assert_eq!(run(&pool, inherited), inherited());
    });
}

#[test]
fn a_caller_that_may_not_create_threads_still_makes_the_pool_grow() {
    let pool = pool(0, 4);
    on_new_thread(|| {
        [libc::SYS_clone, libc::SYS_clone3].into_iter().for_each(seccomp::deny);
        assert!(is_emulated() || thread::Builder::new().spawn(|| ()).is_err());
        assert_whole(&pool);
    });
}

/// What the workers of a default pool have, when a thread with other settings is first to use it.
fn default_pool_of_an_odd_caller() -> Vec<Inherited> {
    on_new_thread(|| {
        [CHANGES[0], CHANGES[1], CHANGES[2], flush_to_zero].iter().for_each(|change| change());
        let permits = [(); 3].map(|()| default_pool().try_reserve().unwrap());
        permits.map(|permit| permit.spawn(inherited).join().unwrap()).into()
    })
}

#[test]
fn the_default_pool_takes_after_the_main_thread() {
    in_own_process(|| {
        let last_cpu = *allowed_cpus().last().unwrap();
        let mut cpus = CpuSet::new();
        cpus.set(last_cpu);
        sched_setaffinity(Some(getpid()), &cpus).unwrap();
        let main_nice = (nice() + 3).min(19);
        setpriority_process(Some(getpid()), main_nice).unwrap();
        let may_raise = on_new_thread(|| {
            setpriority_process(None, 19).and(setpriority_process(None, main_nice)).is_ok()
        });
        let nice = if may_raise { main_nice } else { 19 };
        for worker in default_pool_of_an_odd_caller() {
            assert_eq!(worker, Inherited { nice, cpus: vec![last_cpu], ..inherited() });
        }
    });
}

#[test]
fn without_privilege_the_default_pool_goes_as_far_as_it_may() {
    unprivileged(|| {
        for worker in default_pool_of_an_odd_caller() {
            assert_eq!(worker, Inherited { nice: 19, ..inherited() });
        }
    });
}

#[test]
fn a_default_pool_that_is_built_by_hand_takes_after_its_builder() {
    in_own_process(|| {
        let expected = on_new_thread(|| {
            CHANGES.iter().for_each(|change| change());
            builder(0, 1).build_default().unwrap();
            inherited()
        });
        assert_eq!(run(default_pool(), inherited), expected);
    });
}
