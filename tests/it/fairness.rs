//! The order in which waiters are served, and turns that are not taken.
//!
//! A test thread can be held up for long enough to lapse. So a wake that should come late is
//! checked against a lower bound, and what holds only during a turn is tried until it was seen
//! within one.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use handoff_pool::*;

use crate::futures::*;
use crate::support::*;

/// Well over the time for which a waiter may be overtaken.
const OLD: Duration = Duration::from_millis(4);
/// Well under the time after which a waiter lapses.
const TURN: Duration = Duration::from_millis(5);

/// Which waiter was woken when.
#[derive(Clone, Default)]
struct Wakes(Arc<Mutex<Vec<(usize, Instant)>>>);

impl Wakes {
    fn waker(&self, number: usize) -> Waker {
        let wakes = self.clone();
        waker(move || wakes.0.lock().unwrap().push((number, Instant::now())))
    }

    fn waiters<'a>(&self, pool: &'a Pool, count: usize) -> Vec<Pending<'a>> {
        (0..count).map(|number| Pending::new(pool, &self.waker(number))).collect()
    }

    /// Waits for that many wakes, and gives them in the order in which they came.
    #[track_caller]
    fn first(&self, count: usize) -> Vec<(usize, Instant)> {
        eventually(|| self.0.lock().unwrap().len() >= count);
        self.0.lock().unwrap()[..count].to_vec()
    }
}

#[test]
fn waiters_are_served_oldest_first() {
    eventually(|| {
        let (pool, wakes) = (pool(1, 1), Wakes::default());
        let mut held = pool.try_reserve().unwrap();
        for (number, mut waiter) in wakes.waiters(&pool, 6).into_iter().enumerate() {
            let start = Instant::now();
            if number % 2 == 0 {
                held.start(|| ())
            } else {
                drop(held)
            }
            assert_eq!(wakes.first(number + 1)[number].0, number);
            let outcome = waiter.poll(Waker::noop());
            if start.elapsed() > TURN {
                return false;
            }
            let Poll::Ready(outcome) = outcome else { panic!("woken for nothing") };
            held = outcome.unwrap();
        }
        true
    });
}

#[test]
fn no_new_call_overtakes_an_old_waiter() {
    type Call = fn(&Pool) -> bool;
    let is_refused: [Call; 6] = [
        |pool| matches!(pool.try_start(|| ()).map_err(Refusal::from), Err(Refusal::Full)),
        |pool| matches!(pool.try_reserve(), Err(Refusal::Full)),
        |pool| matches!(pool.try_reserve_idle(), Err(Refusal::Full)),
        |pool| matches!(pool.reserve_timeout(Duration::ZERO), Err(Refusal::TimedOut)),
        |pool| pool.scope(|scope| scope.try_start(|| ()).is_err()),
        |pool| {
            let mut is_alone = [false; 2];
            pool.for_each_mut(&mut is_alone, |_, is_alone| {
                *is_alone = pool.workers()[0].state == WorkerState::Idle
            });
            is_alone == [true; 2]
        },
    ];
    for (number, is_refused) in is_refused.into_iter().enumerate() {
        for by_job in [true, false] {
            eventually(|| {
                let (pool, woken) = (pool(1, 1), Count::default());
                let held = pool.try_reserve().unwrap();
                let mut waiter = Pending::new(&pool, &woken.waker());
                thread::sleep(OLD);
                let start = Instant::now();
                if by_job {
                    held.start(|| ())
                } else {
                    drop(held)
                }
                eventually(|| woken.get() == 1);
                let outcome = (is_refused(&pool), waiter.poll(Waker::noop()).is_ready());
                let was_its_turn = start.elapsed() < TURN;
                assert!(!was_its_turn || outcome == (true, true), "call {number}: {outcome:?}");
                was_its_turn
            });
        }
    }
}

#[test]
fn a_stream_of_starts_does_not_starve_a_waiter() {
    const CAPACITY: usize = 4;
    let (pool, accepted) = (pool(CAPACITY, CAPACITY), Count::default());
    let mut overtaken: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            while !pool.is_closed() {
                if pool.try_start(|| thread::sleep(5 * MS)).is_ok() {
                    accepted.bump();
                }
            }
        });
        let wait = |_| {
            eventually(|| pool.available() == 0);
            let before = accepted.get();
            let _permit = pool.reserve_timeout(250 * MS);
            accepted.get() - before
        };
        let overtaken = (0..15).map(wait).collect();
        pool.close();
        overtaken
    });
    // The median, as a waiter that the machine holds up loses its turn.
    overtaken.sort_unstable();
    assert!(overtaken[7] <= 2 * CAPACITY, "overtaken {overtaken:?} times");
}

#[test]
fn more_capacity_wakes_as_many_waiters_and_the_next_only_after_a_lapse() {
    for (waiting, added) in [(scaled(100_000), 1), (50, 7)] {
        let (pool, wakes) = (pool(1, 1), Wakes::default());
        let _held = pool.try_reserve().unwrap();
        let _waiters = wakes.waiters(&pool, waiting);
        let start = Instant::now();
        pool.add_capacity(added as isize).unwrap();
        let mut woken = wakes.first(added + 1);
        woken.retain(|&(_, time)| time < start + TURN);
        assert!(woken.iter().all(|&(number, _)| number < added), "{woken:?}");
    }
}

#[test]
fn more_capacity_serves_as_many_waiters_without_a_lapse() {
    eventually(|| {
        let (pool, wakes) = (pool(1, 1), Wakes::default());
        let _held = pool.try_reserve().unwrap();
        let _waiters = wakes.waiters(&pool, 20);
        let start = Instant::now();
        pool.add_capacity(7).unwrap();
        wakes.first(7)[6].1 < start + TURN
    });
}

#[test]
fn a_future_dropped_after_its_wake_up_passes_it_on_without_a_lapse() {
    eventually(|| {
        let (pool, wakes) = (pool(1, 1), Wakes::default());
        let held = pool.try_reserve().unwrap();
        let mut waiters = wakes.waiters(&pool, 3);
        let start = Instant::now();
        held.start(|| ());
        assert_eq!(wakes.first(1)[0].0, 0);
        drop([waiters.remove(1), waiters.remove(0)]);
        let (next, time) = wakes.first(2)[1];
        let was_its_turn = time < start + TURN;
        assert!(!was_its_turn || next == 2);
        waiters.remove(0).finish().unwrap().start(|| ());
        was_its_turn
    });
}

#[test]
fn a_waiter_that_finds_the_pool_full_again_keeps_its_rank_and_its_newest_waker() {
    eventually(|| {
        let (pool, wakes) = (pool(1, 1), Wakes::default());
        let held = pool.try_reserve().unwrap();
        let mut waiters = wakes.waiters(&pool, 2);
        let start = Instant::now();
        pool.add_capacity(1).unwrap();
        assert_eq!(wakes.first(1)[0].0, 0);
        pool.add_capacity(-1).unwrap();
        assert!(waiters[0].poll(&wakes.waker(100)).is_pending());
        let was_its_turn = start.elapsed() < TURN;
        drop(held);
        assert!(!was_its_turn || wakes.first(2)[1].0 == 100);
        was_its_turn
    });
}

#[test]
fn a_thread_is_served_behind_futures_that_nobody_polls() {
    let pool = pool(16, 16);
    let held = [(); 16].map(|()| pool.try_reserve().unwrap());
    let unpolled = [(); 16].map(|()| Pending::new(&pool, Waker::noop()));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| patiently(|limit| pool.reserve_timeout(limit)).map(drop));
        eventually(|| pool.waiting() == 17);
        drop(held);
        waiter.join().unwrap().unwrap();
    });
    let _served = unpolled.map(|late| late.finish().unwrap());
}

#[test]
fn any_number_of_unpolled_waiters_cost_a_few_turns() {
    for count in [1, 30, scaled(3000)] {
        let pool = pool(1, 1);
        eventually(|| {
            let held = pool.try_reserve().unwrap();
            let _unpolled = Wakes::default().waiters(&pool, count);
            thread::sleep(OLD);
            let start = Instant::now();
            drop(held);
            drop(patiently(|limit| pool.reserve_timeout(limit)).unwrap());
            start.elapsed() < 100 * MS
        });
    }
}

#[test]
fn any_number_of_waiters_that_answer_one_wake_and_no_more_cost_a_few_turns() {
    let pool = pool(1, 1);
    eventually(|| {
        let (held, gate) = (pool.try_reserve().unwrap(), Gate::default());
        let mut waiters = Wakes::default().waiters(&pool, scaled(40_000));
        let _last = Pending::new(&pool, &gate_waker(&gate));
        drop(held);
        // The first one's lapse wakes them all. None lapses while the keeper is in the last waker.
        eventually(|| gate.arrived.get() == 1);
        let outcomes = Vec::from_iter(waiters.iter_mut().map(|waiter| waiter.poll(Waker::noop())));
        gate.open();
        let start = Instant::now();
        drop(outcomes);
        drop(patiently(|limit| pool.reserve_timeout(limit)).unwrap());
        start.elapsed() < 150 * MS
    });
}

#[test]
fn a_lapsed_waiter_holds_nothing_back_and_is_served_when_it_is_polled() {
    let (pool, woken) = (pool(1, 1), Count::default());
    let held = pool.try_reserve().unwrap();
    let mut late = Pending::new(&pool, Waker::noop());
    thread::sleep(OLD);
    drop(held);
    eventually(|| pool.try_reserve().is_ok());
    // Had that only overtaken the waiter, its turn would be over by the end of these.
    thread::sleep(50 * MS);
    eventually(|| (0..100).all(|_| pool.try_reserve().is_ok()));

    let held = pool.try_reserve().unwrap();
    assert!(late.poll(&woken.waker()).is_pending());
    drop(held);
    eventually(|| woken.get() == 1);
    drop(late.finish().unwrap());
    assert_whole(&pool);
}

#[test]
fn wakers_that_drop_their_futures_run_in_constant_stack() {
    let events: [for<'a> fn(&'a Pool, Permit<'a>); 4] = [
        |_, held| held.start(|| ()),
        |_, held| drop(held),
        |pool, _held| _ = pool.add_capacity(1),
        |pool, _held| pool.close(),
    ];
    // An overflow would take the other tests with it.
    in_own_process(|| {
        for event in events {
            let (pool, dropped) = (pool(1, 1), Count::default());
            let held = pool.try_reserve().unwrap();
            for _ in 0..scaled(30_000) {
                let task = Arc::new(Mutex::new(None));
                let doomed = Arc::clone(&task);
                let waker = waker(move || {
                    let future = doomed.lock().unwrap().take();
                    drop(future);
                });
                *task.lock().unwrap() = Some((Pending::owned(&pool, &waker), dropped.on_drop()));
            }
            event(&pool, held);
            eventually(|| dropped.get() == scaled(30_000));
        }
    });
}
