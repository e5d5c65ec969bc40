//! `for_each` and `for_each_mut`.

use std::cell::Cell;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

use handoff_pool::*;

use crate::futures::block_on;
use crate::support::*;

#[test]
fn each_item_is_visited_once_with_its_index() {
    let pool = pool(4, 4);
    for count in (0..70).chain([1000, 4097, scaled(1_000_003)]) {
        // These can be sent to another thread but not shared.
        let mut items = vec![Cell::new(0); count];
        pool.for_each_mut(&mut items, |index, item| item.set(item.get() + index + 1));
        assert!(items.iter().map(Cell::get).eq(1..=count));

        let visits = Vec::from_iter((0..count.min(5000)).map(|_| Count::default()));
        pool.for_each(visits.len(), |index| visits[index].bump());
        assert!(visits.iter().all(|visits| visits.get() == 1));
    }
    let visits = Count::default();
    pool.for_each_mut(&mut [(); 100], |_, ()| visits.bump());
    assert_eq!(visits.get(), 100);
}

#[test]
fn when_it_returns_its_workers_are_free_and_have_completed_no_job() {
    let pool = pool(1, 1);
    for round in 0..scaled(20_000) {
        let mut items = [0; 8];
        pool.for_each_mut(&mut items, |_, item| *item = round);
        assert_eq!((items, pool.used()), ([round; 8], 0));
        drop(pool.try_reserve_idle().unwrap());
    }
    assert_eq!((pool.stats().completed, pool.stats().threads_started), (0, 1));
}

#[test]
fn on_a_full_empty_or_closed_pool_the_caller_does_it_all() {
    let [full, empty, closed] = [pool(1, 1), pool(0, 4), pool(2, 2)];
    let _held = full.try_reserve().unwrap();
    closed.close();
    for pool in [&full, &empty, &closed] {
        let (caller, started) = (thread::current().id(), pool.stats().threads_started);
        let mut ran_on = [None; 20];
        pool.for_each_mut(&mut ran_on, |_, id| {
            thread::sleep(MS / 10);
            *id = Some(thread::current().id());
        });
        assert_eq!((ran_on, pool.stats().threads_started), ([Some(caller); 20], started));
    }
}

#[test]
fn it_takes_at_most_one_thread_for_each_cpu() {
    let (pool, threads) = (pool(cpus() + 3, cpus() + 3), Mutex::new(HashSet::new()));
    pool.for_each(30 * cpus(), |_| {
        assert!(pool.used() < cpus());
        threads.lock().unwrap().insert(thread::current().id());
        thread::sleep(MS);
    });
    assert!(threads.into_inner().unwrap().len() <= cpus());
}

#[test]
fn a_worker_counts_as_used_while_it_helps() {
    let pool = pool(1, 1);
    let check = || {
        assert_eq!((counts(&pool), current_slot()), ([1, 1, 1, 0], Some(0)));
        assert!(matches!(pool.try_reserve(), Err(Refusal::Full)));
        assert_eq!(pool.workers()[0].state, WorkerState::Busy);
    };
    side_by_side(&pool, || (), check);
    assert_whole(&pool);
}

#[test]
fn a_thread_that_is_stuck_on_one_item_holds_back_few_others() {
    if cpus() == 1 {
        return;
    }
    let (pool, done) = (pool(1, 1), Count::default());
    for stuck in [0, 99] {
        let before = done.get();
        pool.for_each(100, |index| {
            eventually(|| index != stuck || done.get() > before + 50);
            done.bump();
        });
    }
}

#[test]
fn it_nests_in_itself_in_jobs_and_among_many_callers() {
    fn visit(pool: &Pool, depth: usize, leaves: &Count) {
        if depth == 0 {
            return leaves.bump();
        }
        pool.for_each(4, |_| visit(pool, depth - 1, leaves));
    }
    for max in [1, 2, 7] {
        let (pool, leaves) = (pool(max, max), Count::default());
        thread::scope(|threads| {
            (0..3).for_each(|_| drop(threads.spawn(|| visit(&pool, 5, &leaves))));
            pool.scope(|scope| scope.start_or_run(|| visit(&pool, 5, &leaves)));
        });
        assert_eq!(leaves.get(), 4 * 1024);
        assert_whole(&pool);
    }
}

#[test]
fn a_panic_comes_out_once_the_other_item_has_ended() {
    if cpus() == 1 {
        return;
    }
    let (pool, reports) = with_handler(builder(1, 1));
    for is_on_caller in [true, false] {
        let (unwound, ended) = (Count::default(), Count::default());
        let failing = || {
            let _unwinding = unwound.on_drop();
            fail("item");
        };
        let slow = || {
            eventually(|| unwound.get() == 1);
            thread::sleep(5 * MS);
            ended.bump();
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            if is_on_caller {
                side_by_side(&pool, failing, slow);
            } else {
                side_by_side(&pool, slow, failing);
            }
        }));
        assert_eq!((outcome.unwrap_err().downcast_ref(), ended.get()), (Some(&"item"), 1));
        assert_eq!((pool.used(), run(&pool, thread::panicking)), (0, false));
    }
    assert!(reports.try_recv().is_err());
}

#[test]
fn every_item_panics_with_a_payload_whose_destructor_panics() {
    let (pool, dropped) = (pool(1, 1), Count::default());
    let failing = || fail((dropped.on_drop(), OnDrop::new(|| fail("payload"))));
    let outcome = catch_unwind(AssertUnwindSafe(|| side_by_side(&pool, failing, failing)));
    assert!(catch_unwind(AssertUnwindSafe(|| drop(outcome))).is_err() || cpus() == 1);
    assert_whole(&pool);
    assert_eq!(dropped.get(), if cpus() == 1 { 0 } else { 2 });
}

#[test]
fn a_shutdown_waits_for_a_helping_worker() {
    let pool = pool(1, 1);
    let give_up = || assert_eq!(pool.shutdown_timeout(MS).unwrap_err().threads(), 1);
    side_by_side(&pool, || (), || thread::scope(|scope| scope.spawn(give_up).join().unwrap()));
    assert_eq!(patiently(|limit| pool.shutdown_timeout(limit)), Ok(()));
}

/// Only the caller can free its helper, and it does so after its last item.
#[test]
fn in_an_item_a_shutdown_only_closes() {
    let shutdowns: [fn(&Pool); 3] = [
        |pool| assert!(patiently(|limit| pool.shutdown_timeout(limit)).is_err()),
        |pool| block_on(pool.shutdown_async()),
        Pool::shutdown,
    ];
    for shut_down in shutdowns {
        let [first, second] = [pool(1, 1), pool(1, 1)];
        side_by_side(&first, || shut_down(&first), || ());
        side_by_side(&second, || (), || shut_down(&second));
        for pool in [first, second] {
            assert_eq!(pool.is_closed(), cpus() > 1);
            assert_eq!(patiently(|limit| pool.shutdown_timeout(limit)), Ok(()));
        }
    }
}

#[test]
fn join_all_in_an_item_or_beyond_it_skips_the_job_that_runs_the_loop() {
    let pool = pool(3, 3);
    let join_all = || assert_eq!(patiently(|limit| pool.join_all_timeout(limit)), Ok(()));
    let in_a_job = |body: &(dyn Fn() + Sync)| pool.scope(|scope| scope.try_start(body).unwrap());
    in_a_job(&|| side_by_side(&pool, || (), join_all));
    in_a_job(&|| side_by_side(&pool, join_all, || ()));
    let pool_has_room = || eventually(|| pool.used() == 2);
    in_a_job(&|| side_by_side(&pool, || (), || _ = (pool_has_room(), in_a_job(&join_all))));
}
