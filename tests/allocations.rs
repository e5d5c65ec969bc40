//! Promise 5, and memory that stays flat. A binary of its own, for the counting allocator.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[path = "it/linux/process.rs"]
mod process;
#[allow(dead_code, reason = "shared with the main test binary")]
#[path = "it/support.rs"]
mod support;

use std::alloc::System;
use std::hint::black_box;
use std::thread;

use handoff_pool::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use support::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Runs `body` where no other thread allocates. The test harness's main thread does, on its way to
/// sleep, and on a busy machine that can be well into the test.
fn alone(body: impl FnOnce()) {
    in_own_process(|| {
        if cfg!(target_os = "linux") {
            let harness = format!("/proc/self/task/{}/status", std::process::id());
            eventually(|| std::fs::read_to_string(&harness).unwrap().contains("State:\tS"));
        }
        body();
    });
}

/// Allocations and frees by every thread, until the pool's jobs are done.
fn heap_calls(pool: &Pool, calls: impl FnOnce()) -> (usize, usize) {
    let region = Region::new(ALLOCATOR);
    calls();
    eventually(|| pool.used() == 0);
    let change = region.change();
    (change.allocations + change.reallocations, change.deallocations)
}

/// The promises hold from a thread's first call on.
fn heap_calls_of_a_new_thread(pool: &Pool, calls: impl FnOnce() + Send) -> (usize, usize) {
    thread::scope(|scope| scope.spawn(|| heap_calls(pool, calls)).join().unwrap())
}

fn job_of<const BYTES: usize>() -> impl FnOnce() + Send + Copy {
    let bytes = [0u8; BYTES];
    move || _ = black_box(bytes)
}

#[test]
fn the_warm_path_neither_allocates_nor_frees() {
    alone(|| {
        let (pool, job) = (pool(2, 2), job_of::<MAX_INLINE_JOB>());
        let calls = || {
            for _ in 0..1000 {
                eventually(|| pool.used() == 0);
                pool.try_start(job).unwrap();
                pool.try_reserve_idle().unwrap().start(job);
                eventually(|| pool.used() == 0);
                let held =
                    [pool.try_reserve_idle().unwrap(), pool.try_reserve().unwrap().into_owned()];
                assert!(pool.try_start(job).is_err() && pool.try_start(job_of::<1024>()).is_err());
                drop(held);
            }
        };
        assert_eq!(heap_calls_of_a_new_thread(&pool, calls), (0, 0));
    });
}

#[test]
fn warm_and_jobs_on_a_beat_neither_allocate_nor_free() {
    alone(|| {
        let pool = pool(2, 2);
        let calls = || {
            on_the_beat(MS, 50, |_| drop(pool.try_start(|| ())));
            for (workers, time) in [(1, MS), (usize::MAX, std::time::Duration::MAX), (0, MS)] {
                pool.warm(workers, time);
                thread::sleep(2 * MS);
            }
        };
        assert_eq!(heap_calls_of_a_new_thread(&pool, calls), (0, 0));
    });
}

#[test]
fn for_each_neither_allocates_nor_frees_even_if_the_caller_has_to_sleep() {
    alone(|| {
        let (pool, is_shared) = (pool(2, 8), cpus() > 1);
        let calls = || {
            if is_shared {
                side_by_side_unchecked(&pool, || (), || thread::sleep(20 * MS));
            }
            let (mut items, large) = ([0u8; 100], [1u8; 1024]);
            for _ in 0..1000 {
                pool.for_each_mut(&mut items, move |index, item| *item = large[index]);
                pool.for_each(3, |_| pool.for_each(3, |_| ()));
            }
        };
        assert_eq!(heap_calls_of_a_new_thread(&pool, calls), (0, 0));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn in_a_forked_child_calls_that_never_create_a_thread_do_not_allocate() {
    let calls: [fn(&Pool); 3] = [
        |pool| assert!(matches!(pool.try_reserve_idle(), Err(Refusal::NoIdleWorker))),
        |pool| pool.for_each(10, |_| ()),
        |pool| pool.warm(1, MS),
    ];
    process::forking(|| {
        let pool = pool(2, 2);
        pool.try_reserve().unwrap().name("old".to_owned()).start(|| ());
        for call in calls {
            process::in_child(|| {
                let region = Region::new(ALLOCATOR);
                call(&pool);
                assert_eq!(region.change(), stats_alloc::Stats::default());
            });
        }
    });
}

#[test]
fn an_owned_future_is_made_without_allocating() {
    alone(|| {
        let pool = pool(1, 1);
        let calls = || {
            let _held = pool.try_reserve().unwrap();
            drop(black_box(pool.reserve_owned()));
        };
        assert_eq!(heap_calls_of_a_new_thread(&pool, calls), (0, 0));
    });
}

#[test]
fn a_large_job_is_boxed_once() {
    alone(|| {
        let pool = pool(1, 1);
        let start = || pool.try_start(job_of::<{ MAX_INLINE_JOB + 1 }>()).unwrap();
        assert_eq!(heap_calls(&pool, start), (1, 1));
    });
}

#[test]
fn spawn_and_a_scope_allocate_once() {
    alone(|| {
        let pool = pool(2, 2);
        let spawn = || drop(pool.try_reserve().unwrap().spawn(job_of::<1024>()));
        assert_eq!(heap_calls(&pool, spawn).0, 1);
        let jobs = |scope: &Scope<'_, '_>| {
            (0..1000).for_each(|_| scope.start_or_run(job_of::<MAX_INLINE_JOB>()))
        };
        let scope = || {
            pool.scope(|scope| {
                jobs(scope);
                // Sleeping at the end would allocate where the system's mutex is boxed.
                eventually(|| pool.used() == 0);
            });
        };
        assert_eq!(heap_calls(&pool, scope).0, 1);
    });
}

#[test]
fn an_unused_slot_costs_under_256_bytes() {
    alone(|| {
        let bytes = |slots| {
            let region = Region::new(ALLOCATOR);
            let _pool = pool(0, slots);
            region.change().bytes_allocated - region.change().bytes_deallocated
        };
        // The fixed part grows with the machine's CPUs, and the process's first pool has more.
        let [_, fixed] = [1, 1].map(bytes);
        for slots in [1024, MAX_CAPACITY] {
            let added = bytes(slots) - fixed;
            assert!(added <= 256 * (slots - 1), "{added} bytes for {slots} slots");
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn growing_and_retiring_leaves_nothing_behind() {
    fn footprint() -> [(&'static str, usize, usize); 4] {
        let read = |path| std::fs::read_to_string(path).unwrap();
        let heap = ALLOCATOR.stats();
        let resident_pages = read("/proc/self/statm").split(' ').nth(1).unwrap().parse().unwrap();
        // The slack is for the C library's caches and arenas, and epoch's deferred names.
        [
            ("heap bytes", heap.bytes_allocated - heap.bytes_deallocated, 300_000),
            ("threads", std::fs::read_dir("/proc/self/task").unwrap().count(), 8),
            ("mappings", read("/proc/self/maps").lines().count(), 80),
            // A sanitizer holds on to freed memory.
            ("resident pages", if scaled(1) == 1 { resident_pages } else { 0 }, 500),
        ]
    }
    alone(|| {
        let pool = builder(0, 1).idle_time(std::time::Duration::ZERO).build().unwrap();
        let cycle = |_| {
            let retired = pool.stats().threads_retired;
            pool.try_reserve().unwrap().name("cycle".to_owned()).spawn(|| ()).join().unwrap();
            while pool.stats().threads_retired == retired {
                pool.collect();
                thread::yield_now();
            }
        };
        (0..scaled(2000)).for_each(cycle);
        let before = footprint();
        (0..scaled(30_000)).for_each(cycle);
        assert!(pool.stats().threads_started >= scaled(30_000) as u64);
        for ((what, before, slack), (_, after, _)) in before.into_iter().zip(footprint()) {
            eprintln!("{what}: {before}, then {after}");
            assert!(after <= before + slack);
        }
    });
}
