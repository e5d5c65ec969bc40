//! Threads leave independently: one that is stuck keeps its own thread and stack, and nothing else.

use std::time::Duration;

use handoff_pool::*;

use super::*;
use crate::support::*;

/// Too large for the C library to keep for reuse, and unlike any other mapping.
const STACK: usize = 47 << 20;

fn stacks() -> usize {
    let size = |line: &str| {
        let (start, end) = line.split(' ').next().unwrap().split_once('-').unwrap();
        u64::from_str_radix(end, 16).unwrap() - u64::from_str_radix(start, 16).unwrap()
    };
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let writable = maps.lines().filter(|line| line.contains(" rw"));
    writable.filter(|line| size(line).abs_diff(STACK as u64) < 3 << 20).count()
}

/// An empty pool whose workers leave as soon as they are idle.
fn eager_pool(max: usize) -> Pool {
    let pool = builder(0, max).name("eager").idle_time(Duration::ZERO).build().unwrap();
    pool.set_stack_size(STACK);
    pool
}

/// The eager pool's workers, and their stacks.
fn remains() -> (usize, usize) {
    (threads_named("eager-").len() - threads_named("eager-k").len(), stacks())
}

#[test]
fn destructors_run_side_by_side() {
    for leave in AT_THREAD_EXIT {
        let gate = Gate::default();
        let hook = gate.clone();
        let builder = builder(8, 8).on_thread_start(move |_| leave(OnDrop::new(hook.job())));
        let pool = builder.build().unwrap();
        let _opens = gate.open_on_drop();
        pool.close();
        eventually(|| gate.arrived.get() == 8);
        let left = pool.shutdown_timeout(MS).unwrap_err();
        assert_eq!((left.jobs(), left.threads()), (0, 8));
        gate.open();
        pool.shutdown();
        assert_eq!(gate.passed.get(), 8);
    }
}

#[test]
fn a_stuck_thread_keeps_only_itself_and_its_stack() {
    in_own_process(|| {
        for leave in AT_THREAD_EXIT {
            let (pool, gate, exited) = (eager_pool(1), Gate::default(), Count::default());
            let _opens = gate.open_on_drop();
            for round in 1..=3 {
                let stuck = OnDrop::new(gate.job());
                run(&pool, move || leave(stuck));
                eventually(|| gate.arrived.get() == round);
                for _ in 0..5 {
                    let (expected, on_exit) = (exited.get() + 1, exited.on_drop());
                    run(&pool, move || leave(on_exit));
                    eventually(|| exited.get() == expected);
                }
                eventually(|| remains() == (round, round));
            }
            // No call follows, so the pool has to notice by itself.
            gate.open();
            eventually(|| remains() == (0, 0));
        }
    });
}

#[test]
fn stacks_are_given_back_however_the_pool_ends() {
    let endings: [fn(Pool) -> Option<Pool>; 3] = [
        |pool| {
            pool.close();
            Some(pool)
        },
        |pool| pool.shutdown_timeout(MS).is_err().then_some(pool),
        |pool| {
            assert!(pool.shutdown_timeout(MS).is_err());
            None
        },
    ];
    in_own_process(|| {
        for end in endings {
            let (pool, gate) = (eager_pool(4), Gate::default());
            gate.hold_jobs(&pool, 4);
            assert_eq!(remains(), (4, 4));
            let kept = end(pool);
            gate.open();
            // With no pool left to join them, the C library frees a stack at the next exit.
            let most = usize::from(kept.is_none()) * 4;
            eventually(|| matches!(remains(), (0, stacks) if stacks <= most));
            drop(kept);
            eventually(|| {
                on_new_thread(|| ());
                stacks() == 0
            });
        }
    });
}

#[test]
fn discarded_workers_do_not_pile_up_behind_a_slow_one() {
    unprivileged(|| {
        let (pool, gate, exited) = (default_pool(), Gate::default(), Count::default());
        let discard = |on_exit: OnDrop| {
            let mut permit = pool.reserve().unwrap();
            permit.set_priority(Priority::Low).unwrap();
            permit.start(|| on_exit.leave_on_this_thread());
        };
        let threads = || threads_named(pool.name()).len();
        let at_most = threads() + pool.capacity() + 1;
        discard(OnDrop::new(gate.job()));
        eventually(|| gate.arrived.get() == 1);
        (0..100).for_each(|_| discard(exited.on_drop()));
        eventually(|| exited.get() == 100 && threads() <= at_most);
        gate.open();
    });
}
