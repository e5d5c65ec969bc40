//! The promises that spreading calls over workers could break. A real machine needs three CPUs to
//! get there.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::machine::{self, Counts};
use crate::pool::Pool;
use crate::runtime::current::current_slot;
use crate::sys::{self, ThreadHandle};

const CORES: usize = 16;

fn on_threads(threads: usize, pool: &Rc<Pool>, body: impl Fn(&Pool) + Clone + 'static) {
    let start = |_| {
        let (pool, body) = (Rc::clone(pool), body.clone());
        ThreadHandle::new(move || body(&pool))
    };
    (0..threads).map(start).collect::<Vec<_>>().into_iter().for_each(ThreadHandle::join);
}

fn with_pool(workers: usize, body: impl FnOnce(Rc<Pool>) + 'static) -> Vec<Counts> {
    with_pool_on(CORES, workers, body)
}

fn with_pool_on(
    cores: usize,
    workers: usize,
    body: impl FnOnce(Rc<Pool>) + 'static,
) -> Vec<Counts> {
    let builder = Pool::builder().min_capacity(workers).max_capacity(workers);
    machine::run(cores, || body(Rc::new(builder.build().unwrap())))
}

fn slot_of_a_job(pool: &Pool) -> usize {
    pool.try_reserve().unwrap().spawn(current_slot).join().unwrap().unwrap()
}

/// Counts a thousand, after as many for the pool to settle. They have no handles, whose lines would
/// depend on the allocator.
fn count_jobs_one_at_a_time(pool: &Pool) {
    let run = |_| {
        _ = pool.try_start(|| ());
        machine::spend(2000);
    };
    (0..1000).for_each(run);
    machine::count_during(machine::now()..u64::MAX);
    (0..1000).for_each(run);
    machine::count_during(0..0);
}

fn transfers(counts: &[Counts]) -> u64 {
    counts.iter().map(|counts| counts.transfers).sum()
}

#[test]
fn as_many_callers_as_workers_are_never_refused_and_each_job_runs_once() {
    with_pool(6, |pool| {
        let runs = Arc::new(AtomicUsize::new(0));
        let theirs = Arc::clone(&runs);
        on_threads(6, &pool, move |pool| {
            for _ in 0..1000 {
                let runs = Arc::clone(&theirs);
                let job =
                    pool.try_reserve_idle().unwrap().spawn(move || runs.fetch_add(1, Relaxed));
                job.join().unwrap();
            }
        });
        assert_eq!((runs.load(Relaxed), pool.used()), (6000, 0));
    });
}

#[test]
fn straight_after_contention_one_job_at_a_time_gets_the_lowest_worker() {
    with_pool(CORES, |pool| {
        for jobs in 200..300 {
            on_threads(2 + jobs % 5, &pool, move |pool| {
                (0..jobs).for_each(|_| _ = slot_of_a_job(pool))
            });
            assert_eq!([(); 3].map(|()| slot_of_a_job(&pool)), [0; 3]);
            on_threads(1, &pool, |pool| assert_eq!(slot_of_a_job(pool), 0));
        }
    });
}

#[test]
fn straight_after_a_flood_one_job_at_a_time_gets_the_lowest_worker() {
    with_pool(6, |pool| {
        for calls in 200..300 {
            on_threads(1 + calls % 8, &pool, move |pool| {
                (0..calls).for_each(|_| _ = pool.try_start(|| machine::spend(300)));
            });
            pool.join_all();
            assert_eq!([(); 3].map(|()| slot_of_a_job(&pool)), [0; 3]);
        }
        assert!(pool.stats().refused > 0);
    });
}

#[test]
fn a_pool_that_stays_full_after_contention_refuses_without_moving_a_line() {
    let counts = with_pool(6, |pool| {
        on_threads(4, &pool, |pool| (0..200).for_each(|_| _ = slot_of_a_job(pool)));
        let _permits = [(); 6].map(|()| pool.try_reserve_idle().unwrap());
        machine::count_during(machine::now()..u64::MAX);
        on_threads(4, &pool, |pool| (0..10_000).for_each(|_| assert!(pool.try_reserve().is_err())));
        machine::count_during(0..0);
    });
    assert!(transfers(&counts) < 400);
}

#[test]
fn beside_a_long_job_one_job_at_a_time_wakes_one_worker() {
    with_pool(CORES, |pool| {
        (0..20).for_each(|_| _ = slot_of_a_job(&pool));
        pool.try_start(|| sys::sleep(Duration::from_millis(10))).unwrap();
        let slots: BTreeSet<_> = (0..100).map(|_| slot_of_a_job(&pool)).collect();
        assert_eq!(slots, [1].into());
    });
}

/// Slots 128 apart share a mark, and the table's later segments do not begin at a multiple of 64.
#[test]
fn in_a_grown_table_with_most_workers_held_one_job_at_a_time_settles_on_the_lowest_free() {
    const FREE: [usize; 6] = [70, 127, 128, 129, 198, 257];
    with_pool(5, |pool| {
        pool.resize(260, 260).unwrap();
        let mut permits: Vec<_> =
            (0..260).map(|slot| (slot, pool.try_reserve().unwrap())).collect();
        permits.retain(|(slot, _)| !FREE.contains(slot));
        for jobs in 200..220 {
            on_threads(2 + jobs % 5, &pool, move |pool| {
                (0..jobs).for_each(|_| assert!(FREE.contains(&slot_of_a_job(pool))))
            });
            assert_eq!([(); 3].map(|()| slot_of_a_job(&pool)), [FREE[0]; 3]);
        }
    });
}

#[test]
fn when_a_long_job_follows_contention_one_job_at_a_time_settles_on_one_worker() {
    with_pool(CORES, |pool| {
        for callers in 2..10 {
            on_threads(callers, &pool, |pool| (0..300).for_each(|_| _ = slot_of_a_job(pool)));
            pool.try_start(|| sys::sleep(Duration::from_millis(10))).unwrap();
            // Each worker that is still polling may get one job first.
            let slots: BTreeSet<_> = (0..1000).map(|_| slot_of_a_job(&pool)).skip(CORES).collect();
            assert_eq!(slots, [1].into());
            pool.join_all();
        }
    });
}

#[test]
fn after_a_peak_overlapping_calls_use_few_workers() {
    with_pool(CORES, |pool| {
        (0..2000).for_each(|_| _ = pool.try_start(|| machine::spend(600)));
        pool.join_all();
        let highest = Arc::new(AtomicUsize::new(0));
        let theirs = Arc::clone(&highest);
        on_threads(2, &pool, move |pool| {
            let slots = (0..2000).map(|_| slot_of_a_job(pool));
            theirs.fetch_max(slots.skip(1000).max().unwrap(), Relaxed);
        });
        assert!(highest.load(Relaxed) < 4, "slot {highest:?} cannot expire");
    });
}

/// In the flood, the lowest worker takes a job that outlasts the test.
#[test]
fn after_a_flood_one_job_at_a_time_moves_no_more_lines_than_without_one() {
    let [quiet, flooded] = [0, 2000].map(|jobs| {
        let counts = with_pool(2 * CORES, move |pool| {
            let flood = || {
                for job in 0..jobs {
                    _ = pool.try_start(move || machine::spend(job % 7 * 2000));
                }
            };
            flood();
            pool.join_all();
            pool.try_start(|| sys::sleep(Duration::from_millis(100))).unwrap();
            flood();
            count_jobs_one_at_a_time(&pool);
        });
        transfers(&counts)
    });
    assert!(flooded < quiet + 100, "{flooded} against {quiet}");
}

#[test]
fn beside_a_long_job_one_job_at_a_time_reuses_one_of_several_warm_workers() {
    with_pool(4, |pool| {
        pool.warm(4, Duration::from_millis(2));
        sys::sleep(Duration::from_micros(100));
        pool.try_start(|| sys::sleep(Duration::from_millis(10))).unwrap();
        let slots: BTreeSet<_> = (0..100).map(|_| slot_of_a_job(&pool)).collect();
        assert_eq!(slots, [1].into());
    });
}

/// The permits are taken during contention, so their slots have marks and keep their hints.
#[test]
fn beside_permits_from_contention_one_job_at_a_time_moves_no_more_lines_than_beside_others() {
    let [quiet, contended] = [0, 1000].map(|jobs| {
        let counts = with_pool_on(4, 4, move |pool| {
            (0..jobs).for_each(|_| _ = pool.try_start(|| ()));
            pool.join_all();
            let _permits = [(); 3].map(|()| pool.try_reserve().unwrap());
            count_jobs_one_at_a_time(&pool);
        });
        transfers(&counts)
    });
    assert!(contended < quiet + 100, "{contended} against {quiet}");
}

/// Every spare CPU has a polling worker, so no call comes to a sleeping one.
#[test]
fn when_a_long_job_follows_a_flood_one_job_at_a_time_settles_on_one_worker() {
    with_pool_on(4, 4, |pool| {
        for jobs in 1000..1020 {
            (0..jobs).for_each(|_| _ = pool.try_start(|| ()));
            pool.join_all();
            pool.try_start(|| sys::sleep(Duration::from_millis(1))).unwrap();
            let slots: BTreeSet<_> = (0..100).map(|_| slot_of_a_job(&pool)).skip(8).collect();
            assert_eq!(slots, [1].into());
            pool.join_all();
        }
    });
}
