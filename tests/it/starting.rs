//! Promises 1 to 4: exactly once, no false refusal, what you joined is free, never over capacity.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::support::*;

#[test]
fn accepted_jobs_run_once_each_on_a_thread_of_their_own() {
    for spin in [Spin::Adaptive, Spin::Never, Spin::Always] {
        let pool = builder(2, 8).spin(spin).build().unwrap();
        let (all_at_once, ran) = (Arc::new(Barrier::new(8)), Count::default());
        for _ in 0..8 {
            let (all_at_once, ran) = (Arc::clone(&all_at_once), ran.clone());
            let job = move || {
                all_at_once.wait();
                ran.bump();
            };
            pool.try_start(job).unwrap();
        }
        pool.join_all();
        assert_eq!((ran.get(), pool.stats().completed, pool.stats().threads_started), (8, 8, 8));
    }
}

#[test]
fn a_crowd_gets_exactly_the_capacity_and_the_rest_get_their_jobs_back() {
    let (pool, gate, start) = (pool(0, 2), Gate::default(), Barrier::new(32));
    let dropped = Count::default();
    let call = || {
        let (capture, wait) = (dropped.on_drop(), gate.job());
        start.wait();
        pool.try_start(move || {
            wait();
            drop(capture);
        })
    };
    let refused: Vec<_> = thread::scope(|scope| {
        let callers = [(); 32].map(|()| scope.spawn(call));
        callers.into_iter().filter_map(|caller| caller.join().unwrap().err()).collect()
    });
    assert_eq!(refused.len(), 30);
    assert!(refused.iter().all(|error| matches!(error.refusal(), Refusal::Full)));
    assert_eq!(dropped.get(), 0);
    gate.open();
    pool.join_all();
    assert_eq!((gate.passed.get(), dropped.get()), (2, 2));
    refused.into_iter().for_each(|error| error.into_job()());
    assert_eq!((gate.passed.get(), dropped.get()), (32, 32));
}

#[test]
fn closures_of_any_size_and_alignment_arrive_whole() {
    #[derive(Clone, Copy)]
    #[repr(align(128))]
    struct Aligned(u8);

    fn send<T: Copy + Send + Sync + 'static>(value: T, check: fn(&T) -> bool) {
        let (pool, intact) = (pool(1, 1), Count::default());
        let count = intact.clone();
        let job = move || {
            let value = black_box(&value);
            if check(value) && std::ptr::from_ref(value).is_aligned() {
                count.bump();
            }
        };
        pool.try_start(job.clone()).unwrap();
        pool.join_all();
        pool.scope(|scope| scope.try_start(job.clone()).unwrap());
        run(&pool, job);
        assert_eq!(intact.get(), 3);
    }
    send((), |()| true);
    send([7u8; 32], |bytes| *bytes == [7; 32]);
    send([7u8; 33], |bytes| *bytes == [7; 33]);
    send([u128::MAX; 2], |words| *words == [u128::MAX; 2]);
    send([7u8; 4096], |bytes| *bytes == [7; 4096]);
    send(Aligned(7), |aligned| aligned.0 == 7);
}

#[test]
fn a_joined_worker_is_never_refused() {
    let (pool, dropped) = (pool(1, 1), Count::default());
    for round in 0..scaled(100_000) {
        let capture = dropped.on_drop();
        pool.try_start(move || drop(capture)).unwrap();
        pool.join_all();
        assert_eq!(dropped.get(), round + 1);
    }
}

#[test]
fn callers_within_the_capacity_are_never_refused_while_workers_retire() {
    let pool = builder(0, 4).idle_time(Duration::ZERO).build().unwrap();
    let rounds = scaled(3000);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..rounds {
                    assert!(run(&pool, current_slot) < Some(4));
                    pool.collect();
                }
            });
        }
    });
    assert_eq!(pool.stats().completed, 4 * rounds as u64);
}

#[test]
fn starts_spaced_around_the_idle_time_all_run() {
    let (pool, ran) = (builder(0, 1).idle_time(MS).build().unwrap(), Count::default());
    for round in 0..400 {
        pool.try_start(ran.job()).unwrap();
        pool.join_all();
        // The gap is the input: it sweeps across the moment of retirement.
        thread::sleep(Duration::from_micros(700 + round * 4));
    }
    assert_eq!(ran.get(), 400);
}

#[test]
fn reserving_an_idle_worker_never_grows_the_pool() {
    let pool = pool(1, 2);
    let _first = pool.try_reserve_idle().unwrap();
    assert!(matches!(pool.try_reserve_idle(), Err(Refusal::NoIdleWorker)));
    assert_eq!(counts(&pool), [1, 1, 2, 1]);
    let _second = pool.try_reserve().unwrap();
    assert!(matches!(pool.try_reserve_idle(), Err(Refusal::Full)));
    pool.close();
    assert!(matches!(pool.try_reserve_idle(), Err(Refusal::Closed)));
}

#[test]
fn a_shrink_binds_new_calls_and_spares_running_jobs() {
    let pool = pool(1, 4);
    let gates = [(); 4].map(|()| Gate::default());
    let jobs = gates.each_ref().map(|gate| pool.try_reserve().unwrap().spawn(gate.job()));
    assert_eq!(pool.add_capacity(-3), Ok(1));
    for (gate, job) in gates.iter().zip(jobs) {
        assert_eq!(pool.available(), 0);
        assert!(matches!(pool.try_reserve(), Err(Refusal::Full)));
        gate.open();
        job.join().unwrap();
    }
    assert_whole(&pool);
}

#[test]
fn capacity_grows_past_the_built_size() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    for capacity in 1..=70 {
        gate.hold_jobs(&pool, 1);
        assert!(pool.try_start(|| ()).is_err());
        assert_eq!(pool.add_capacity(1), Ok(capacity + 1));
    }
    assert!(pool.workers().iter().map(|worker| worker.slot).eq(0..70));
    gate.open();
    assert_whole(&pool);
}

#[test]
fn a_refused_thread_gives_the_job_back() {
    let (pool, ran) = (pool(0, 2), Count::default());
    let usual = pool.stack_size();
    pool.set_stack_size(usize::MAX);
    let refused = pool.try_start(ran.job()).unwrap_err();
    assert!(matches!(refused.refusal(), Refusal::Spawn(_)));
    assert!(matches!(pool.reserve(), Err(Refusal::Spawn(_))));
    pool.join_all();
    assert_eq!((ran.get(), counts(&pool)), (0, [0, 0, 2, 2]));
    pool.set_stack_size(usual);
    pool.try_start(refused.into_job()).unwrap();
    assert_whole(&pool);
    assert_eq!(ran.get(), 1);
}

#[test]
fn two_thousand_jobs_run_at_once() {
    assert_whole(&builder(0, scaled(2000)).stack_size(0).build().unwrap());
}

#[test]
fn short_jobs_find_the_free_slots_among_long_ones() {
    let (pool, gate) = (pool(0, 200), Gate::default());
    let mut permits: Vec<_> = (0..200).map(|_| pool.try_reserve().unwrap()).collect();
    let (high, low) = (permits.remove(150), permits.remove(70));
    permits.into_iter().for_each(|permit| permit.start(gate.job()));
    drop(high);
    assert_eq!(run(&pool, current_slot), Some(150));
    drop(low);
    assert_eq!(run(&pool, current_slot), Some(70));
    gate.open();
    pool.join_all();
    assert_eq!(run(&pool, current_slot), Some(0));
}

#[test]
fn a_panic_reaches_the_handler_and_not_the_next_job() {
    let (pool, reports) = with_handler(builder(1, 1));
    let worker = run(&pool, || thread::current().id());
    pool.try_start(|| fail("lost")).unwrap();
    pool.join_all();
    assert_eq!(reports.try_recv(), Ok("lost"));
    assert_eq!(run(&pool, || (thread::current().id(), thread::panicking())), (worker, false));
    assert_eq!((pool.stats().completed, pool.stats().panicked), (3, 1));
}

#[test]
fn a_timeout_is_waited_out() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    let job = pool.try_reserve().unwrap().spawn(gate.job());
    let start = Instant::now();
    assert!(matches!(pool.reserve_timeout(10 * MS), Err(Refusal::TimedOut)));
    assert!(job.join_timeout(10 * MS).is_err());
    assert!(pool.join_all_timeout(10 * MS).is_err());
    assert!(pool.shutdown_timeout(10 * MS).is_err());
    assert!(start.elapsed() >= 40 * MS);
    gate.open();
    pool.shutdown();
}
