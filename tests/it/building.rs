//! Settings, errors and the default pool.

use std::cell::Cell;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use handoff_pool::*;

use crate::support::*;

#[test]
fn each_default_gives_way_to_the_other_bound() {
    let sizes = |builder: Builder| counts(&builder.build().unwrap());
    assert_eq!(sizes(Pool::builder()), [2, 0, 16, 16]);
    assert_eq!(sizes(Pool::builder().max_capacity(1)), [1, 0, 1, 1]);
    assert_eq!(sizes(Pool::builder().min_capacity(20)), [20, 0, 20, 20]);
    assert_eq!(sizes(builder(0, MAX_CAPACITY)), [0, 0, MAX_CAPACITY, MAX_CAPACITY]);
}

#[test]
fn a_bad_setting_is_named_with_its_range() {
    let message = |builder: Builder| builder.build().unwrap_err().to_string();
    assert_eq!(message(builder(0, 0)), "max_capacity is 0, and must be from 1 to 65536");
    assert_eq!(message(builder(0, 65_537)), "max_capacity is 65537, and must be from 1 to 65536");
    assert_eq!(message(builder(5, 4)), "min_capacity is 5, and must be from 0 to 4");
    assert_eq!(
        message(Pool::builder().min_capacity(70_000)),
        "min_capacity is 70000, and must be from 0 to 65536"
    );
    assert!(message(builder(0, 1).affinity([])).contains("affinity is 0"));
    assert!(message(builder(0, 1).affinity(0..)).contains("from 1 to 65536"));
    assert!(message(builder(0, 1).affinity([100_000, usize::MAX])).contains("affinity"));
}

#[test]
fn a_real_time_level_out_of_range_fails_the_build_even_with_no_worker() {
    for level in [0, 100, u8::MAX] {
        let text = builder(0, 1).real_time(level).build().unwrap_err().to_string();
        assert_eq!(text, format!("real_time is {level}, and must be from 1 to 99"));
    }
}

#[test]
fn capacity_stays_in_its_range() {
    let pool = pool(2, 3);
    let error = pool.add_capacity(-2).unwrap_err();
    assert_eq!(error.to_string(), "capacity 3 cannot change by -2: it must stay from 2 to 65536");
    for change in [isize::MIN, isize::MAX, 65_534] {
        assert!(pool.add_capacity(change).is_err());
    }
    assert_eq!(pool.add_capacity(0), Ok(3));
    assert_eq!(pool.add_capacity(65_533), Ok(MAX_CAPACITY));
    assert!(builder(0, 1).build().unwrap().add_capacity(-1).is_err());
}

#[test]
fn extreme_idle_times_work() {
    for idle_time in [Duration::ZERO, Duration::from_nanos(1), Duration::MAX] {
        let pool = builder(0, 3).idle_time(idle_time).build().unwrap();
        assert_whole(&pool);
        if idle_time == Duration::MAX {
            assert_eq!((pool.collect(), pool.allocated()), (0, 3));
        } else {
            eventually(|| pool.allocated() == 0);
        }
    }
}

#[test]
fn the_smallest_stack_has_room_for_a_backtrace() {
    let pool = builder(1, 1).stack_size(1).build().unwrap();
    assert!(pool.stack_size() >= 64 << 10);
    assert!(!run(&pool, || std::backtrace::Backtrace::force_capture().to_string()).is_empty());
}

#[test]
fn a_new_stack_size_is_for_new_workers() {
    let pool = builder(0, 1).stack_size(1).build().unwrap();
    pool.set_stack_size(32 << 20);
    assert_eq!(pool.stack_size(), 32 << 20);
    let overflows_the_default = || {
        let large = [std::hint::black_box(1u8); 3 << 20];
        std::hint::black_box(&large)[7]
    };
    assert_eq!(run(&pool, overflows_the_default), 1);
}

#[test]
fn a_stack_that_std_grants_is_granted() {
    // On a 32-bit system there is room for only one or two of these.
    in_own_process(|| {
        if let Ok(thread) = thread::Builder::new().stack_size(1 << 30).spawn(|| ()) {
            thread.join().unwrap();
            assert_eq!(run(&builder(1, 1).stack_size(1 << 30).build().unwrap(), || 7), 7);
        }
    });
}

#[test]
fn an_impossible_stack_is_an_error() {
    let error = builder(1, 1).stack_size(usize::MAX).build().unwrap_err();
    assert!(matches!(error, BuildError::Spawn(_)));
    assert!(error.to_string().contains("stack_size") && error.source().is_some());
}

#[test]
fn any_text_is_a_name() {
    for name in [String::new(), "é".repeat(5000), "a\0b".to_owned(), "{}%s\n".to_owned()] {
        let pool = builder(1, 1).name(&name).build().unwrap();
        assert_eq!(pool.name(), name);
        assert!(run(&pool, || thread::current().name().unwrap().ends_with("-0")));

        let gate = Gate::default();
        pool.try_reserve().unwrap().name("replaced").name(name.clone()).start(gate.job());
        let worker = pool.workers().remove(0);
        assert_eq!(
            (worker.slot, worker.state, worker.job_name),
            (0, WorkerState::Busy, Some(name))
        );
        gate.open();
        pool.join_all();
        assert_eq!(pool.workers()[0].state, WorkerState::Idle);

        let next = pool.try_reserve().unwrap();
        assert_eq!(pool.workers()[0].job_name, None);
        drop(next.name("never started"));
        let _next = pool.try_reserve().unwrap();
        assert_eq!(pool.workers()[0].job_name, None);
    }
}

#[test]
fn hooks_run_on_each_worker_with_its_slot() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let hook = |event| {
        let log = Arc::clone(&log);
        move |slot| log.lock().unwrap().push((event, slot, current_slot()))
    };
    let drain = || {
        let mut events: Vec<_> = log.lock().unwrap().drain(..).collect();
        events.sort_unstable();
        events
    };
    let pool =
        builder(2, 3).on_thread_start(hook("start")).on_thread_stop(hook("stop")).build().unwrap();
    assert_eq!(drain(), [("start", 0, Some(0)), ("start", 1, Some(1))]);
    assert_whole(&pool);
    assert_eq!(drain(), [("start", 2, Some(2))]);
    drop(pool);
    assert_eq!(drain(), [0, 1, 2].map(|slot| ("stop", slot, Some(slot))));
}

#[test]
fn the_default_pool_is_built_once() {
    in_own_process(|| {
        assert!(builder(2, 1).build_default().is_err());
        let pool = builder(1, 3).build_default().unwrap();
        assert!(std::ptr::eq(pool, default_pool()));
        assert_eq!(default_pool().capacity(), 3);
        assert!(matches!(Pool::builder().build_default(), Err(BuildError::DefaultExists)));
    });
}

#[test]
fn the_process_exits_with_a_job_on_the_default_pool() {
    in_own_process(|| {
        let endless = || loop {
            thread::park();
        };
        default_pool().try_start(endless).unwrap();
        assert_eq!(counts(default_pool()), [2, 1, 16, 15]);
    });
}

#[test]
fn errors_cross_threads_and_become_io_errors() {
    fn kind(error: impl Error + Send + Sync + Into<io::Error>) -> io::ErrorKind {
        assert!(!format!("{error} {error:?}").is_empty());
        error.into().kind()
    }
    let pool = pool(1, 1);
    let failed = pool.try_reserve().unwrap().spawn(|| fail(7)).join().unwrap_err();
    assert_eq!(kind(failed), io::ErrorKind::Other);
    let _held = pool.try_reserve().unwrap();
    let not_sync = Cell::new(0);
    assert_eq!(
        kind(pool.try_start(move || not_sync.set(1)).unwrap_err()),
        io::ErrorKind::WouldBlock
    );
    assert_eq!(kind(pool.reserve_timeout(Duration::ZERO).unwrap_err()), io::ErrorKind::TimedOut);
    assert_eq!(kind(builder(0, 0).build().unwrap_err()), io::ErrorKind::InvalidInput);
    assert_eq!(kind(pool.add_capacity(-1).unwrap_err()), io::ErrorKind::InvalidInput);
}
