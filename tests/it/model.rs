//! Random sequences of calls, checked against a sequential model of the counters.

use std::task::Waker;
use std::time::Duration;

use handoff_pool::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::futures::Pending;
use crate::support::{Gate, builder, counts, eventually, fail, scaled};

#[derive(Clone, Debug)]
enum Call {
    Reserve,
    ReserveIdle,
    DropPermit(Index),
    Spawn { permit: Index, panics: bool },
    Finish(Index),
    QuickStart,
    AddCapacity(isize),
    Collect,
    Resize { min: usize, max: usize },
    ExpireAtOnce(bool),
    GiveUp { by_timeout: bool },
    RequestStop(Index),
    ForEach(usize),
    Warm(usize),
    Close,
}

fn call() -> impl Strategy<Value = Call> {
    prop_oneof![
        12 => Just(Call::Reserve),
        4 => Just(Call::ReserveIdle),
        4 => any::<Index>().prop_map(Call::DropPermit),
        8 => any::<(Index, bool)>().prop_map(|(permit, panics)| Call::Spawn { permit, panics }),
        6 => any::<Index>().prop_map(Call::Finish),
        4 => Just(Call::QuickStart),
        6 => (-3..=3isize).prop_map(Call::AddCapacity),
        2 => Just(Call::Collect),
        2 => (0..3usize).prop_map(Call::Warm),
        3 => (0..9usize).prop_map(Call::ForEach),
        3 => (0..4usize, 0..6usize).prop_map(|(min, max)| Call::Resize { min, max }),
        2 => any::<bool>().prop_map(Call::ExpireAtOnce),
        4 => any::<bool>().prop_map(|by_timeout| Call::GiveUp { by_timeout }),
        3 => any::<Index>().prop_map(Call::RequestStop),
        1 => Just(Call::Close),
    ]
}

#[derive(Default)]
struct Model {
    min: usize,
    capacity: usize,
    allocated: usize,
    used: usize,
    expires_at_once: bool,
    is_closed: bool,
    completed: u64,
    panicked: u64,
    refused: u64,
    gave_up: u64,
}

impl Model {
    fn admit(&mut self, may_grow: bool) -> Result<(), Refusal> {
        if self.is_closed {
            return Err(Refusal::Closed);
        } else if self.used >= self.capacity {
            self.refused += 1;
            return Err(Refusal::Full);
        } else if self.used == self.allocated && !may_grow {
            self.refused += 1;
            return Err(Refusal::NoIdleWorker);
        }
        self.used += 1;
        self.allocated = self.allocated.max(self.used);
        Ok(())
    }

    fn finish(&mut self, panics: bool) {
        self.used -= 1;
        self.completed += 1;
        self.panicked += u64::from(panics);
    }

    fn idle_time(&self) -> Duration {
        if self.expires_at_once { Duration::ZERO } else { Duration::MAX }
    }

    /// Returns whether workers come or go in the background.
    fn settle(&mut self) -> bool {
        let is_filling = self.allocated < self.min;
        if self.is_closed {
            self.allocated = self.used;
        } else if self.expires_at_once || is_filling {
            self.allocated = self.used.max(self.min);
        }
        self.is_closed || self.expires_at_once || is_filling
    }
}

/// Opens its gate when it is dropped, so that a failing case can shut its pool down.
struct Job {
    gate: Gate,
    /// Gives whether the job was asked to stop.
    handle: Option<JoinHandle<bool>>,
    panics: bool,
    is_asked_to_stop: bool,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.gate.open();
    }
}

fn pick<T>(items: &mut Vec<T>, index: Index) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(index.index(items.len())))
}

#[track_caller]
fn same<T>(actual: Result<T, Refusal>, expected: Result<(), Refusal>) -> Option<T> {
    assert_eq!(format!("{:?}", actual.as_ref().err()), format!("{:?}", expected.err()));
    actual.ok()
}

fn follow(mut model: Model, calls: Vec<Call>) {
    let pool = builder(model.min, model.capacity).idle_time(model.idle_time()).build().unwrap();
    let (mut permits, mut jobs) = (Vec::new(), Vec::new());
    for call in calls {
        match call {
            Call::Reserve => permits.extend(same(pool.try_reserve(), model.admit(true))),
            Call::ReserveIdle => permits.extend(same(pool.try_reserve_idle(), model.admit(false))),
            Call::DropPermit(index) => model.used -= pick(&mut permits, index).into_iter().count(),
            Call::Spawn { permit, panics } => {
                jobs.extend(pick(&mut permits, permit).map(|permit| {
                    let gate = Gate::default();
                    let wait = gate.job();
                    let job = move || {
                        wait();
                        if panics {
                            fail(());
                        }
                        stop_requested()
                    };
                    Job { gate, handle: Some(permit.spawn(job)), panics, is_asked_to_stop: false }
                }))
            }
            Call::Finish(index) => {
                if let Some(job) = &mut pick(&mut jobs, index) {
                    job.gate.open();
                    let expected = (!job.panics).then_some(job.is_asked_to_stop || model.is_closed);
                    assert_eq!(job.handle.take().unwrap().join().ok(), expected);
                    model.finish(job.panics);
                }
            }
            Call::RequestStop(index) => {
                if let Some(mut job) = pick(&mut jobs, index) {
                    job.handle.as_ref().unwrap().request_stop();
                    job.is_asked_to_stop = true;
                    jobs.push(job);
                }
            }
            Call::Resize { min, max } => {
                let is_valid = max >= min.max(1);
                assert_eq!(pool.resize(min, max).is_ok(), is_valid);
                if is_valid {
                    (model.min, model.capacity) = (min, max);
                }
            }
            Call::ExpireAtOnce(expires_at_once) => {
                model.expires_at_once = expires_at_once;
                pool.set_idle_time(model.idle_time());
            }
            Call::GiveUp { .. } if model.is_closed || model.used < model.capacity => {}
            Call::GiveUp { by_timeout } => {
                if by_timeout {
                    same(pool.reserve_timeout(Duration::ZERO), Err(Refusal::TimedOut));
                } else {
                    let _waiter = Pending::owned(&pool, Waker::noop());
                    assert_eq!(pool.waiting(), 1);
                }
                model.gave_up += 1;
            }
            Call::QuickStart => {
                let started = pool.scope(|scope| scope.try_start(|| ()).map_err(Refusal::from));
                same(started, model.admit(true)).inspect(|()| model.finish(false));
            }
            Call::AddCapacity(change) => {
                let new = model
                    .capacity
                    .checked_add_signed(change)
                    .filter(|&new| new >= model.min.max(1));
                assert_eq!(pool.add_capacity(change).ok(), new);
                model.capacity = new.unwrap_or(model.capacity);
            }
            Call::Collect => assert_eq!(pool.collect(), 0),
            Call::Warm(workers) => pool.warm(workers, Duration::from_micros(200)),
            Call::ForEach(count) => {
                let mut items = vec![0; count];
                pool.for_each_mut(&mut items, |index, item| *item += index + 1);
                assert!(items.into_iter().eq(1..=count));
            }
            Call::Close => {
                pool.close();
                model.is_closed = true;
            }
        }
        let is_settling = model.settle();
        let available = model.capacity.saturating_sub(model.used);
        let expected = [model.allocated, model.used, model.capacity, available];
        if is_settling {
            pool.collect();
            eventually(|| {
                pool.allocated() == model.allocated && pool.workers().len() == model.allocated
            });
        }
        assert_eq!(counts(&pool)[usize::from(is_settling)..], expected[usize::from(is_settling)..]);
        let stats = pool.stats();
        assert_eq!(
            [stats.completed, stats.panicked, stats.refused, stats.waited, stats.gave_up],
            [model.completed, model.panicked, model.refused, model.gave_up, model.gave_up]
        );
        assert_eq!(
            (pool.min_capacity(), pool.idle_time(), pool.waiting(), stats.spawn_failed),
            (model.min, model.idle_time(), 0, 0)
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: scaled(400) as u32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_counters_follow_the_model(
        min in 0..3usize,
        headroom in 1..4usize,
        expires_at_once: bool,
        calls in prop::collection::vec(call(), 0..60),
    ) {
        let capacity = min + headroom;
        follow(Model { min, capacity, allocated: min, expires_at_once, ..Model::default() }, calls);
    }
}
