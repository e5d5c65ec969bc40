//! A seeded mix of everything, on one CPU and on two, quiet and beside CPU hogs.
//!
//! `SOAK_JOBS` sets the length and `SOAK_SEED` the seed. The seed fixes each thread's calls; their
//! interleaving is up to the scheduler.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{env, hint, thread};

use fastrand::Rng;
use handoff_pool::*;

use crate::linux::{allowed_cpus, pin_to, unprivileged};
use crate::support::{PATIENCE, builder, fail, scaled};

const CALLERS: usize = 3;
/// The most slots that one caller has taken and not yet joined.
const SHARE: usize = 3;

/// One job's record: how often it ran, and how often its capture was dropped.
#[derive(Default)]
struct Record {
    runs: AtomicU8,
    drops: AtomicU8,
}

struct Capture(Arc<Record>);

impl Drop for Capture {
    fn drop(&mut self) {
        self.0.drops.fetch_add(1, Relaxed);
    }
}

struct Caller<'a> {
    pool: &'a Pool,
    rng: Rng,
    /// Whether every caller's share fits in the pool, so that any `Full` is false.
    is_roomy: bool,
    unjoined: usize,
    /// Each job, and whether it should have run.
    records: Vec<(Arc<Record>, bool)>,
}

impl Caller<'_> {
    fn job(&mut self) -> impl FnOnce() + Send + use<> {
        let capture = Capture(Arc::default());
        self.records.push((Arc::clone(&capture.0), true));
        let panics = self.rng.u8(..) == 0;
        move || {
            capture.0.runs.fetch_add(1, Relaxed);
            if panics {
                fail(());
            }
        }
    }

    fn check(&self, refusal: &Refusal) {
        match refusal {
            Refusal::Closed => assert!(self.pool.is_closed()),
            Refusal::NoIdleWorker => {}
            Refusal::Full | Refusal::TimedOut => assert!(!self.is_roomy, "a false refusal"),
            other => panic!("{other}"),
        }
    }

    fn start(&mut self) {
        let job = self.job();
        match self.pool.try_start(job) {
            Ok(()) => self.unjoined += 1,
            Err(refused) => {
                self.check(refused.refusal());
                let (record, should_run) = self.records.last_mut().unwrap();
                assert_eq!(record.drops.load(Relaxed), 0);
                *should_run = false;
            }
        }
    }

    fn use_a_permit(&mut self) {
        let pool = self.pool;
        let reserved = match self.rng.u8(..6) {
            0 => pool.try_reserve(),
            1 => pool.try_reserve_idle(),
            2 => pool.reserve(),
            3 => pool.reserve_timeout(Duration::from_micros(self.rng.u64(..100))),
            4 => pool.reserve_timeout(PATIENCE).inspect_err(|refusal| {
                assert!(!matches!(refusal, Refusal::TimedOut), "a lost wake-up");
            }),
            // A future that is cancelled if it has to wait.
            _ => match pin!(pool.reserve_async()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(outcome) => outcome,
                Poll::Pending => Err(Refusal::Full),
            },
        };
        let mut permit = match reserved {
            Ok(permit) => permit,
            Err(refusal) => return self.check(&refusal),
        };
        if self.rng.u8(..16) == 0 {
            permit = permit.name(format!("job {}", self.records.len())).into_owned();
        }
        if self.rng.u16(..1000) == 0 {
            let _ = permit.set_priority([Priority::Low, Priority::High][self.rng.usize(..2)]);
        }
        match self.rng.u8(..4) {
            0 => return,
            1 => return drop(permit.spawn(self.job()).join()),
            2 => drop(permit.spawn(self.job())),
            _ => permit.start(self.job()),
        }
        self.unjoined += 1;
    }

    fn scope(&mut self) {
        let jobs: Vec<_> = (self.unjoined..SHARE).map(|_| self.job()).collect();
        let body =
            || self.pool.scope(|scope| jobs.into_iter().for_each(|job| scope.start_or_run(job)));
        drop(catch_unwind(AssertUnwindSafe(body)));
    }

    fn act(&mut self) {
        if self.unjoined == SHARE {
            self.pool.join_all();
            self.unjoined = 0;
        }
        match self.rng.u8(..100) {
            0..35 => self.start(),
            35..80 => self.use_a_permit(),
            80..96 => self.scope(),
            96 => drop(self.pool.workers()),
            97 => _ = self.pool.collect(),
            _ => {
                let change = self.rng.isize(1..8);
                self.pool.add_capacity(change).unwrap();
                self.start();
                self.pool.add_capacity(-change).unwrap();
            }
        }
    }
}

/// One pool's life, which ends in a shutdown that races the callers. Returns how many jobs ran.
fn round(rng: &mut Rng, calls: usize) -> usize {
    let is_roomy = rng.bool();
    let capacity = if is_roomy { CALLERS * SHARE } else { rng.usize(1..=3) };
    let pool = builder(rng.usize(..=capacity.min(2)), capacity)
        .idle_time(Duration::from_micros([0, 0, 50, 2000][rng.usize(..4)]))
        .spin([Spin::Adaptive, Spin::Adaptive, Spin::Never, Spin::Always][rng.usize(..4)])
        .build()
        .unwrap();
    let call = |rng: Rng| {
        let mut caller = Caller { pool: &pool, rng, is_roomy, unjoined: 0, records: Vec::new() };
        for _ in (0..calls).take_while(|_| !pool.is_closed()) {
            caller.act();
        }
        pool.shutdown();
        caller.records
    };
    let records: Vec<_> = thread::scope(|scope| {
        let callers = [(); CALLERS].map(|()| rng.fork()).map(|rng| scope.spawn(move || call(rng)));
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    for (record, should_run) in &records {
        assert_eq!(
            (record.runs.load(Relaxed), record.drops.load(Relaxed)),
            (u8::from(*should_run), 1)
        );
    }
    assert_eq!((pool.used(), pool.allocated()), (0, 0));
    assert_eq!(pool.stats().threads_started, pool.stats().threads_retired);
    records.iter().filter(|(_, has_run)| *has_run).count()
}

fn soak() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let (jobs, seed) = (setting("SOAK_JOBS", scaled(400_000)), setting("SOAK_SEED", 1));
    let (mut rng, cpus) = (Rng::with_seed(seed as u64), allowed_cpus());
    for (cpu_count, hogs) in [(1, 0), (2, 0), (1, 1), (2, 2)] {
        pin_to(&cpus[..cpus.len().min(cpu_count)]);
        let is_over = AtomicBool::new(false);
        let hog = || {
            while !is_over.load(Relaxed) {
                hint::spin_loop();
            }
        };
        thread::scope(|scope| {
            (0..hogs).for_each(|_| drop(scope.spawn(hog)));
            let rounds = scope.spawn(|| {
                // This test and its twin each run half of the jobs, in four settings.
                let mut ran = 0;
                while ran < jobs / 8 {
                    ran += round(&mut rng, scaled(2000));
                }
                eprintln!("seed {seed}, {cpu_count} CPUs, {hogs} hogs: {ran} jobs");
            });
            let outcome = rounds.join();
            is_over.store(true, Relaxed);
            outcome.unwrap();
        });
    }
}

#[test]
fn every_job_is_accounted_for() {
    crate::linux::on_new_thread(soak);
}

/// Here a lowered priority costs its worker.
#[test]
fn without_privilege_every_job_is_accounted_for() {
    unprivileged(soak);
}
