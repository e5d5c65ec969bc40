//! The models, one race each, and what they share.

mod claims;
mod edges;
mod ending;
mod housekeeping;
mod parts;
mod results;
mod waiting;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::os::Inheritance;
use super::script::{self, Script};
use crate::Builder;
use crate::Pool;
use crate::runtime::keeper;

/// The only bound on the search. `LOOM_MAX_PREEMPTIONS` overrides it.
const PREEMPTIONS: usize = 2;

/// Runs `model` under every schedule, and checks that it returned each of `outcomes` and no other.
/// Schedules vary only inside [`race`].
fn check<T>(outcomes: impl IntoIterator<Item = T>, model: impl Fn() -> T + Send + Sync + 'static)
where
    T: Debug + Ord + Send + 'static,
{
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(PREEMPTIONS);
    (builder.max_duration, builder.max_permutations) = (None, None);
    builder.max_branches = 10_000;
    builder.expect_explicit_explore = true;
    let reached = Arc::new(Mutex::new(BTreeSet::new()));
    let record = Arc::clone(&reached);
    builder.check(move || {
        script::with(|script| *script = Script::default());
        let outcome = model();
        record.lock().unwrap().insert(outcome);
    });
    assert_eq!(*reached.lock().unwrap(), outcomes.into_iter().collect());
}

/// Explores `here` against the pool's threads.
fn explore<T>(here: impl FnOnce() -> T) -> T {
    loom::explore();
    let result = here();
    loom::stop_exploring();
    result
}

/// Explores `there`, on a new thread, against `here` and the pool's threads.
fn race<S, A, B>(
    subject: &Arc<S>,
    there: impl FnOnce(&S) -> A + Send + 'static,
    here: impl FnOnce(&S) -> B,
) -> (A, B)
where
    S: Send + Sync + 'static,
    A: Send + 'static,
{
    explore(|| {
        let theirs = Arc::clone(subject);
        let thread = loom::thread::Builder::new().stack_size(1 << 15).spawn(move || there(&theirs));
        let ours = here(subject);
        (thread.unwrap().join().unwrap(), ours)
    })
}

/// Lets the pool's threads run until they sleep.
fn settle() {
    (0..10).for_each(|_| loom::thread::yield_now());
}

fn builder(min: usize, max: usize) -> Builder {
    Pool::builder().min_capacity(min).max_capacity(max).idle_time(Duration::ZERO)
}

/// A pool whose workers have yet to run. It has no keeper, which would multiply the schedules of
/// races that it plays no part in.
fn unsettled_pool(min: usize, max: usize) -> Arc<Pool> {
    let plan = builder(min, max).into_plan().unwrap();
    let (shared, _requests) = plan.init(&Inheritance::current()).unwrap();
    // The bell would wake this thread, and so hide lost wake-ups. Once rung, it stays silent.
    shared.keeper.ring();
    super::park(None);
    script::with(|script| script.parks = 0);
    keeper::refill(&shared).unwrap();
    Arc::new(Pool::new(shared))
}

/// A pool without a keeper, and with `workers` workers asleep.
fn pool(min: usize, workers: usize, max: usize) -> Arc<Pool> {
    let pool = unsettled_pool(min, max);
    drop((0..workers).map(|_| pool.try_reserve().unwrap()).collect::<Vec<_>>());
    settle();
    pool
}

fn pool_with_keeper(builder: Builder) -> Arc<Pool> {
    let pool = builder.build().unwrap();
    settle();
    Arc::new(pool)
}

/// Shuts down, and checks that nothing is left.
fn finish(pool: &Pool) {
    pool.shutdown();
    assert_eq!((pool.used(), pool.allocated()), (0, 0));
    assert_eq!(script::with(|script| script.unjoined_threads), 0);
}

/// Plain memory. Loom reports any two accesses that the pool has not ordered.
#[derive(Clone, Default)]
struct Data(Arc<DataCell>);

#[derive(Default)]
struct DataCell {
    accesses: loom::cell::UnsafeCell<()>,
    count: std::sync::atomic::AtomicUsize,
}

#[allow(unsafe_code)]
// SAFETY: the cell holds nothing, and exists only for loom to watch.
unsafe impl Sync for DataCell {}

impl Data {
    fn bump(&self) {
        self.0.accesses.with_mut(|_| self.0.count.fetch_add(1, Relaxed));
    }

    fn get(&self) -> usize {
        self.0.accesses.with(|_| self.0.count.load(Relaxed))
    }

    fn job(&self) -> impl FnOnce() + Send + use<> {
        let data = self.clone();
        move || data.bump()
    }
}
