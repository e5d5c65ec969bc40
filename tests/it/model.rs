//! Random sequences of calls, checked against a sequential model of the counters.

use std::time::Duration;

use handoff_pool::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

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
}

impl Model {
    fn admit(&mut self, may_grow: bool) -> Result<(), Refusal> {
        if self.is_closed {
            return Err(Refusal::Closed);
        } else if self.used >= self.capacity {
            return Err(Refusal::Full);
        } else if self.used == self.allocated && !may_grow {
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

    /// Returns whether workers leave in the background.
    fn retire(&mut self) -> bool {
        if self.is_closed {
            self.allocated = self.used;
        } else if self.expires_at_once {
            self.allocated = self.used.max(self.min);
        }
        self.is_closed || self.expires_at_once
    }
}

/// Opens its gate when it is dropped, so that a failing case can shut its pool down.
struct Job(Gate, Option<JoinHandle<()>>, bool);

impl Drop for Job {
    fn drop(&mut self) {
        self.0.open();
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
    let idle_time = if model.expires_at_once { Duration::ZERO } else { Duration::MAX };
    let pool = builder(model.min, model.capacity).idle_time(idle_time).build().unwrap();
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
                    };
                    Job(gate, Some(permit.spawn(job)), panics)
                }))
            }
            Call::Finish(index) => {
                if let Some(Job(gate, handle, panics)) = &mut pick(&mut jobs, index) {
                    gate.open();
                    assert_eq!(handle.take().unwrap().join().is_err(), *panics);
                    model.finish(*panics);
                }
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
            Call::Close => {
                pool.close();
                model.is_closed = true;
            }
        }
        let is_retiring = model.retire();
        let available = model.capacity.saturating_sub(model.used);
        let expected = [model.allocated, model.used, model.capacity, available];
        if is_retiring {
            pool.collect();
            eventually(|| {
                pool.allocated() == model.allocated && pool.workers().len() == model.allocated
            });
        }
        assert_eq!(counts(&pool)[usize::from(is_retiring)..], expected[usize::from(is_retiring)..]);
        assert_eq!(
            (pool.stats().completed, pool.stats().panicked),
            (model.completed, model.panicked)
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
