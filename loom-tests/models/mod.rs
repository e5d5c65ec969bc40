//! The models, one race each, and what they share.

mod claims;
mod edges;
mod ending;
mod growth;
mod housekeeping;
mod parking;
mod parts;
mod resizing;
mod results;
mod sharing;
mod stopping;
mod waiting;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;
use std::{panic, process};

use super::script::{self, Script};
use super::sleep::{pass_time, settle};
use super::thread::{Flag, STACK_SIZE};
use crate::runtime::{Shared, keeper, lifecycle};
use crate::{Builder, Permit, Pool, Refusal, Spin, current_slot};

const MILLISECOND: Duration = Duration::from_millis(1);

/// The bounds on a search, beside the stand-ins' limit on out-of-date loads.
#[derive(Clone, Copy)]
struct Bounds {
    /// `LOOM_MAX_PREEMPTIONS` overrides this.
    preemptions: usize,
    /// Each out-of-date load is tried, but no alternatives are after it.
    is_narrow: bool,
}

const WIDE: Bounds = Bounds { preemptions: 2, is_narrow: false };
/// These two are for races of three threads or more, each of many steps.
const NARROW: Bounds = Bounds { preemptions: 2, is_narrow: true };
const NARROWEST: Bounds = Bounds { preemptions: 1, is_narrow: true };

/// Runs `model` under every schedule, and checks that it returned each of `outcomes` and no other.
/// Schedules vary only inside [`explore`] and [`race`].
fn check<T: Debug + Ord + Send + 'static>(
    outcomes: impl IntoIterator<Item = T>,
    model: impl Fn() -> T + Send + Sync + 'static,
) {
    check_within(WIDE, outcomes, model);
}

fn check_within<T: Debug + Ord + Send + 'static>(
    Bounds { preemptions, is_narrow }: Bounds,
    outcomes: impl IntoIterator<Item = T>,
    model: impl Fn() -> T + Send + Sync + 'static,
) {
    exit_on_panic();
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    (builder.max_duration, builder.max_permutations) = (None, None);
    builder.max_branches = 10_000;
    builder.expect_explicit_explore = true;
    let reached = Arc::new(Mutex::new(BTreeSet::new()));
    let record = Arc::clone(&reached);
    builder.check(move || {
        script::with(|script| *script = Script { is_narrow, ..Script::default() });
        let outcome = model();
        record.lock().unwrap().insert(outcome);
    });
    assert_eq!(*reached.lock().unwrap(), outcomes.into_iter().collect());
}

/// The pool would catch a failed assertion or a report of loom's on one of its threads. A model
/// that wants a panic uses `resume_unwind`, which skips this hook.
fn exit_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            let thread = std::thread::current();
            // The test harness would capture `eprintln`, and lose it.
            let _ = writeln!(io::stderr(), "\n{} {panic}", thread.name().unwrap_or_default());
            process::exit(101);
        }));
    });
}

/// Explores `here` against the pool's threads.
fn explore<T>(here: impl FnOnce() -> T) -> T {
    script::with(|script| script.sleepers.clear());
    script::with(|script| script.is_exploring = true);
    loom::explore();
    let result = here();
    script::with(|script| script.is_exploring = false);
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
        let thread =
            loom::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || there(&theirs));
        let ours = here(subject);
        (thread.unwrap().join().unwrap(), ours)
    })
}

/// Whether this thread has slept on a futex since the exploration began.
fn has_slept() -> bool {
    script::with(|script| script.sleepers.contains(&loom::thread::current().id()))
}

fn exited_threads() -> usize {
    script::with(|script| script.exited_threads)
}

fn unjoined_threads() -> usize {
    script::with(|script| script.unjoined_threads)
}

/// Spinning is off, as a spin only repeats the load that comes before parking.
fn builder(min: usize, max: usize) -> Builder {
    Pool::builder().spin(Spin::Never).min_capacity(min).max_capacity(max).idle_time(Duration::ZERO)
}

/// A pool's state, with `workers` that have yet to run. Its keeper does nothing: a real one would
/// multiply the schedules of races that it plays no part in.
fn shared(builder: Builder, workers: usize) -> Arc<Shared> {
    let shared = builder.into_shared().unwrap();
    script::with(|script| script.empty_spawns = 1);
    keeper::start_in_child(&shared).unwrap();
    lifecycle::grow_to(&shared, workers).unwrap();
    shared
}

/// A pool without a keeper, whose workers have yet to run.
fn unsettled_pool(workers: usize) -> Arc<Pool> {
    Arc::new(Pool::new(shared(builder(workers, workers), workers)))
}

/// A pool without a keeper, and with `workers` workers asleep.
fn pool(min: usize, workers: usize, max: usize) -> Arc<Pool> {
    settled(Pool::new(shared(builder(min, max), workers)))
}

fn pool_with_keeper(builder: Builder) -> Arc<Pool> {
    settled(builder.build().unwrap())
}

fn shared_with_keeper(builder: Builder) -> (Arc<Shared>, Arc<Pool>) {
    let shared = builder.into_shared().unwrap();
    keeper::launch(&shared).unwrap();
    with_pool(shared)
}

fn with_pool(shared: Arc<Shared>) -> (Arc<Shared>, Arc<Pool>) {
    (Arc::clone(&shared), settled(Pool::new(shared)))
}

fn settled(pool: Pool) -> Arc<Pool> {
    settle();
    Arc::new(pool)
}

fn try_reserve(pool: &Pool) -> Result<Permit<'static>, Refusal> {
    pool.try_reserve().map(Permit::into_owned)
}

/// Shuts down, and checks that nothing is left.
fn finish(pool: &Pool) {
    pool.shutdown();
    assert_eq!((pool.used(), pool.allocated(), unjoined_threads()), (0, 0, 0));
}

/// A future, and whether it has been woken since its last poll.
struct Task<F> {
    future: Pin<Box<F>>,
    woken: Arc<Woken>,
}

#[derive(Default)]
struct Woken(std::sync::atomic::AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl<F: Future> Task<F> {
    fn new(future: F) -> Self {
        Self { future: Box::pin(future), woken: Arc::default() }
    }

    fn pending(future: F) -> Self {
        let mut task = Self::new(future);
        assert!(task.poll().is_none());
        task
    }

    fn poll(&mut self) -> Option<F::Output> {
        self.woken = Arc::default();
        let waker = Waker::from(Arc::clone(&self.woken));
        match self.future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    fn is_woken(&self) -> bool {
        self.woken.0.load(Relaxed)
    }

    /// For a future that must be ready by now, and must have been told so.
    fn output(mut self) -> F::Output {
        assert!(self.is_woken(), "the wake-up is lost");
        self.poll().expect("woken for nothing")
    }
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
