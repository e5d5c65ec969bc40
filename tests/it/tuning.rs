//! `resize` and `set_idle_time`.

use std::thread;
use std::time::Duration;

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

fn bounds(pool: &Pool) -> (usize, usize) {
    (pool.min_capacity(), pool.capacity())
}

#[test]
fn a_bad_resize_changes_nothing_and_names_the_setting_and_its_range() {
    let pool = pool(2, 3);
    for (min, max, setting, range) in [
        (0, 0, "max", "1 to 65536"),
        (1, MAX_CAPACITY + 1, "max", "to 65536"),
        (5, 4, "min", "0 to 4"),
        (usize::MAX, usize::MAX, "capacity", "to 65536"),
    ] {
        let text = pool.resize(min, max).unwrap_err().to_string();
        assert!(text.contains(setting) && text.contains(range), "{text}");
        assert_eq!(bounds(&pool), (2, 3));
    }
    assert_eq!((pool.resize(0, MAX_CAPACITY), bounds(&pool)), (Ok(()), (0, MAX_CAPACITY)));
}

#[test]
fn the_pool_fills_to_a_higher_minimum_and_falls_to_a_lower_one() {
    let pool = builder(1, 2).idle_time(MS).build().unwrap();
    for (min, max) in [(70, 80), (3, 3), (0, 1), (5, 5)] {
        pool.resize(min, max).unwrap();
        assert_eq!(bounds(&pool), (min, max));
        eventually(|| pool.allocated() == min && pool.workers().len() == min);
        assert_whole(&pool);
    }
}

#[test]
fn add_capacity_keeps_to_the_new_minimum() {
    let pool = pool(3, 3);
    pool.resize(1, 3).unwrap();
    assert_eq!(pool.add_capacity(-2), Ok(1));
    pool.resize(4, 5).unwrap();
    assert!(pool.add_capacity(-2).unwrap_err().to_string().contains("from 4 to"));
}

#[test]
fn a_resize_wakes_waiters_and_binds_new_calls() {
    let (pool, woken) = (pool(1, 1), Count::default());
    let _held = pool.try_reserve().unwrap();
    let waiter = Pending::new(&pool, &woken.waker());
    pool.resize(0, 3).unwrap();
    eventually(|| woken.get() == 1);
    let second = waiter.finish().unwrap();
    pool.resize(0, 1).unwrap();
    assert_eq!(second.spawn(|| 7).join().unwrap(), 7);
    assert!(matches!(pool.try_reserve(), Err(Refusal::Full)));
}

#[test]
fn a_closed_pool_does_not_fill() {
    let pool = pool(0, 4);
    pool.close();
    let _ = pool.resize(4, 4);
    pool.shutdown();
    assert_eq!(pool.stats().threads_started, 0);
}

#[test]
fn racing_resizes_leave_one_callers_pair() {
    let (pool, together) = (pool(0, 1), std::sync::Barrier::new(3));
    let pairs = [(0, 1), (2, 3), (4, 5)];
    let mixed = Count::default();
    let race = |(min, max)| {
        for _ in 0..scaled(300) {
            for _ in 0..20 {
                pool.resize(min, max).unwrap();
            }
            together.wait();
            if !pairs.contains(&bounds(&pool)) {
                mixed.bump();
            }
            together.wait();
        }
    };
    thread::scope(|scope| pairs.into_iter().for_each(|pair| drop(scope.spawn(move || race(pair)))));
    assert_eq!(mixed.get(), 0);
    assert_whole(&pool);
}

#[test]
fn a_shrink_that_races_a_higher_minimum_never_ends_below_it() {
    let pool = pool(0, 4);
    for _ in 0..scaled(1000) {
        pool.resize(0, 4).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| pool.add_capacity(-3));
            pool.resize(3, 4).unwrap();
        });
        assert_eq!(bounds(&pool), (3, 4));
    }
}

#[test]
fn a_shorter_idle_time_is_also_for_workers_that_are_idle_already() {
    for (old, new) in [(Duration::MAX, Duration::ZERO), (10 * PATIENCE, MS)] {
        let pool = builder(1, 4).idle_time(old).build().unwrap();
        assert_whole(&pool);
        assert_eq!(pool.idle_time(), old);
        pool.set_idle_time(new);
        assert_eq!(pool.idle_time(), new);
        eventually(|| pool.stats().threads_retired == 3);
    }
}

#[test]
fn a_longer_idle_time_is_also_for_workers_that_are_idle_already() {
    eventually(|| {
        let pool = builder(0, 2).idle_time(20 * MS).build().unwrap();
        let held = [(); 2].map(|()| pool.try_reserve().unwrap());
        let start = std::time::Instant::now();
        drop(held);
        thread::sleep(2 * MS);
        pool.set_idle_time(Duration::MAX);
        let was_in_time = start.elapsed() < 20 * MS;
        thread::sleep(50 * MS);
        assert!(!was_in_time || (pool.collect(), pool.allocated()) == (0, 2));
        was_in_time && pool.idle_time() == Duration::MAX
    });
}
