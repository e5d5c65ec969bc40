//! Getting a slot, and handing it a job.

use super::*;
use crate::slot::ToReserve;

#[test]
fn two_claimers_and_one_slot() {
    check([(true, false), (false, true), (true, true)], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let (theirs, ours) = (data.job(), data.job());
        let accepted =
            race(&pool, |pool| pool.try_start(theirs).is_ok(), |pool| pool.try_start(ours).is_ok());
        finish(&pool);
        assert_eq!(data.get(), usize::from(accepted.0) + usize::from(accepted.1));
        accepted
    });
}

/// The outcome is whether the worker was asleep when the job came.
#[test]
fn hand_off_against_parking() {
    for spurious_wakes in [0, 1] {
        check([false, true], move || {
            script::with(|script| script.spurious_wakes = spurious_wakes);
            let (pool, data) = (unsettled_pool(1), Data::default());
            let (job, done) = (data.job(), Flag::default());
            let jobs_done = done.clone();
            let slept = explore(|| {
                data.bump();
                let job = move || {
                    job();
                    jobs_done.set();
                };
                pool.try_start(job).unwrap();
                let slept = script::with(|script| !script.sleepers.is_empty());
                done.wait();
                slept
            });
            finish(&pool);
            assert_eq!(data.get(), 2);
            slept
        });
    }
}

/// The outcome is whether the second permit came before the worker had left the first job.
#[test]
fn a_name_against_the_job_before() {
    check([false, true], || {
        let pool = unsettled_pool(1);
        let refused = explore(|| {
            pool.try_reserve().unwrap().name("first").start(|| ());
            pool.try_reserve().map(|permit| permit.name("second").start(|| ())).is_err()
        });
        finish(&pool);
        refused
    });
}

/// With room at the gate, only the state word orders two uses of the job cell. The outcome is the
/// second job's slot.
#[test]
fn a_slot_reused_before_its_release() {
    check([Some(0), Some(1)], || {
        let pool = pool(2, 2, 2);
        let second = explore(|| {
            pool.try_start(|| ()).unwrap();
            pool.try_reserve().unwrap().spawn(current_slot)
        });
        finish(&pool);
        second.join().unwrap()
    });
}

/// The outcome is whether the racing start got in before the shrink.
#[test]
fn shrink_against_start() {
    check([false, true], || {
        let pool = pool(1, 2, 2);
        let held = pool.try_reserve().unwrap();
        let shrink = |pool: &Pool| {
            assert_eq!(pool.add_capacity(-1), Ok(1));
            assert!(matches!(pool.try_reserve(), Err(Refusal::Full)));
        };
        let (accepted, ()) = race(&pool, |pool| pool.try_start(|| ()).is_ok(), shrink);
        assert_eq!((pool.capacity(), pool.available()), (1, 0));
        drop(held);
        finish(&pool);
        accepted
    });
}

/// A scan hides slot 0 while its job finishes. The outcome is the slot that the scan got.
#[test]
fn the_hint_bitmap() {
    check([Some(0), Some(1)], || {
        let pool = pool(2, 2, 2);
        let permit = explore(|| {
            pool.try_start(|| ()).unwrap();
            let permit = pool.try_reserve().unwrap();
            pool.join_all();
            permit
        });
        let slot = permit.spawn(current_slot).join().unwrap();
        let next = pool.try_reserve().unwrap().spawn(current_slot).join().unwrap();
        assert_eq!(next, Some(0), "slot 0 has lost its hint");
        finish(&pool);
        slot
    });
}

/// There are as many workers as callers, so neither may be told that none is idle. The outcome is
/// whether both used the same slot.
#[test]
fn two_scans_and_two_idle_workers() {
    check([false, true], || {
        let (shared, pool) = with_pool(shared(builder(2, 2), 2));
        let borrow = |pool: &Pool| format!("{:?}", pool.try_reserve_idle().unwrap());
        let (theirs, ours) = race(&pool, borrow, borrow);
        assert_eq!(shared.table.hinted().count(), 2, "a slot has lost its hint");
        finish(&pool);
        theirs == ours
    });
}

/// A claim hides the sleeping worker's slot 1, while a scan may hide it too. The outcome is whether
/// the scan got that slot.
#[test]
fn taking_a_sleeper_against_a_scan() {
    check([false, true], || {
        let (shared, pool) = with_pool(shared(builder(2, 2), 2));
        let held = pool.try_reserve().unwrap();
        let scan = |shared: &Shared| {
            let Some(claim) = shared.table.claim_hinted::<ToReserve>() else { return false };
            let at = shared.table.at(claim.index());
            at.restore_hint(at.slot().give_back(claim));
            true
        };
        let (was_idle, ()) = race(&shared, scan, |_| drop(pool.try_reserve_idle().unwrap()));
        assert!(shared.table.hinted().any(|at| at.index() == 1), "slot 1 has lost its hint");
        drop(held);
        finish(&pool);
        was_idle
    });
}

/// Marks only pick the slot to try first, so each call still gets one of two workers. The outcome
/// is our slot.
#[test]
fn two_calls_that_mark_their_slots() {
    check([Some(0), Some(1)], || {
        let (shared, pool) = with_pool(shared(builder(2, 2), 2));
        shared.gate.set_contended(true);
        let reserve = |pool: &Pool| pool.try_reserve_idle().unwrap().into_owned();
        let (theirs, ours) = race(&pool, reserve, reserve);
        let slot = ours.spawn(current_slot).join().unwrap();
        drop(theirs);
        finish(&pool);
        slot
    });
}
