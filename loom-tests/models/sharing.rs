//! `for_each`, between its caller and its workers.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::*;

/// With a CPU for each worker.
fn pool_of(workers: usize) -> Arc<Pool> {
    let shared = shared(builder(workers, workers), workers);
    shared.spin.set_cpus(workers + 1, false);
    settled(Pool::new(shared))
}

/// Runs two items, and then checks that each has run at most once, that nobody touches the caller's
/// frame any more, and that the worker is free. Returns which were the worker's, of those that ran.
fn share(pool: &Pool, each: impl Fn() + Sync) -> (std::thread::Result<()>, Vec<bool>) {
    let (frame, mut items) = (Data::default(), [(); 2].map(|()| (Data::default(), None)));
    let run = |_, (data, is_workers): &mut (Data, Option<bool>)| {
        assert!(is_workers.replace(current_slot().is_some()).is_none());
        each();
        frame.get();
        data.bump();
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| pool.for_each_mut(&mut items, run)));
    frame.bump();
    items.iter().for_each(|(data, _)| data.bump());
    assert_eq!(pool.used(), 0);
    (outcome, items.iter().filter_map(|item| item.1).collect())
}

/// The slot's next job follows at once. The outcome is who ran the items: the caller
/// takes from the front.
#[test]
fn taking_an_offer_back_against_the_worker() {
    let outcomes = [[false, false], [false, true], [true, true]];
    check(outcomes.map(Vec::from), || {
        let (pool, data) = (pool_of(1), Data::default());
        let runners = explore(|| {
            let (outcome, runners) = share(&pool, || ());
            outcome.unwrap();
            pool.try_reserve_idle().unwrap().start(data.job());
            runners
        });
        finish(&pool);
        assert_eq!((data.get(), pool.stats().completed), (1, 1));
        runners
    });
}

/// Each side's item waits for the other's to begin, so the worker has one. The outcome is whether
/// the caller slept for it.
#[test]
fn the_last_item_against_the_callers_return() {
    check([false, true], || {
        let pool = pool_of(1);
        let slept = explore(|| {
            let meeting = Meeting::default();
            let (outcome, runners) = share(&pool, || meeting.attend());
            assert!(outcome.is_ok() && runners[0] != runners[1]);
            has_slept()
        });
        finish(&pool);
        slept
    });
}

#[derive(Default)]
struct Meeting([Flag; 2]);

impl Meeting {
    fn attend(&self) {
        let side = usize::from(current_slot().is_some());
        self.0[side].set();
        self.0[1 - side].wait();
    }
}

/// Both sides have begun an item. The outcome is whether the panic that came out is the worker's.
fn a_panic(outcomes: &[bool], panics: fn(bool) -> bool) {
    check(outcomes.to_vec(), move || {
        let (pool, meeting) = (pool_of(1), Meeting::default());
        let each = || {
            meeting.attend();
            let is_worker = current_slot().is_some();
            if panics(is_worker) {
                resume_unwind(Box::new(is_worker));
            }
        };
        let (outcome, _) = explore(|| share(&pool, each));
        finish(&pool);
        *outcome.unwrap_err().downcast::<bool>().unwrap()
    });
}

#[test]
fn a_panic_on_the_caller() {
    a_panic(&[false], |is_worker| !is_worker);
}

#[test]
fn a_panic_on_the_worker() {
    a_panic(&[true], |is_worker| is_worker);
}

#[test]
fn a_panic_on_both_sides() {
    a_panic(&[false, true], |_| true);
}

/// The worker leaves whether or not it was asked to help. The outcome is whether it ran an item.
#[test]
fn an_offer_against_closing() {
    check_within(NARROW, [false, true], || {
        let pool = pool_of(1);
        let ((), (outcome, runners)) = race(&pool, Pool::close, |pool| share(pool, || ()));
        assert!(outcome.is_ok() && runners.len() == 2);
        settle();
        assert_eq!(exited_threads(), 1);
        finish(&pool);
        runners.contains(&true)
    });
}

/// The first worker makes the offer to the second. The outcome is how many threads ran items.
#[test]
fn an_offer_that_a_worker_passes_on() {
    check_within(NARROW, [1, 2, 3], || {
        let pool = pool_of(2);
        let mut items = [(); 3].map(|()| (Data::default(), None));
        explore(|| {
            pool.for_each_mut(&mut items, |_, (data, runner)| {
                data.bump();
                *runner = current_slot();
            });
            assert!(items.iter().all(|(data, _)| data.get() == 1) && pool.used() == 0);
        });
        finish(&pool);
        items.iter().map(|item| item.1).collect::<BTreeSet<_>>().len()
    });
}
