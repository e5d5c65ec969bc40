//! One thread's random calls, and what it can check of each.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use fastrand::Rng;
use handoff_pool::*;

use crate::futures::block_on;
use crate::support::*;

/// The most slots that one caller has taken and not yet joined.
pub const SHARE: usize = 3;

/// One job's record: how often it ran, and how often its capture was dropped.
#[derive(Default)]
pub struct Record {
    pub runs: AtomicU8,
    pub drops: AtomicU8,
}

struct Capture(Arc<Record>);

impl Drop for Capture {
    fn drop(&mut self) {
        self.0.drops.fetch_add(1, Relaxed);
    }
}

pub struct Caller<'a> {
    pool: &'a Pool,
    rng: Rng,
    /// Whether every caller's share fits in the pool, so that any `Full` is false.
    is_roomy: bool,
    /// The capacity that `resize` stays at or above, in a round where the callers use that.
    floor: Option<usize>,
    unjoined: usize,
    pub refused: u64,
    pub cancelled: u64,
    pub timed_out: u64,
    /// Each job, and whether it should have run.
    pub records: Vec<(Arc<Record>, bool)>,
}

impl<'a> Caller<'a> {
    pub fn new(pool: &'a Pool, rng: Rng, is_roomy: bool, floor: Option<usize>) -> Self {
        Self {
            pool,
            rng,
            is_roomy,
            floor,
            unjoined: 0,
            refused: 0,
            cancelled: 0,
            timed_out: 0,
            records: Vec::new(),
        }
    }

    pub fn shut_down(&mut self) {
        if self.rng.bool() {
            block_on(self.pool.shutdown_async());
        } else if self.pool.shutdown_timeout(Duration::from_micros(self.rng.u64(..200))).is_err() {
            self.pool.shutdown();
        }
    }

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

    fn check(&mut self, refusal: &Refusal) {
        assert!(!(self.is_roomy && matches!(refusal, Refusal::Full)), "a false refusal");
        match refusal {
            Refusal::Closed => assert!(self.pool.is_closed()),
            Refusal::Full | Refusal::NoIdleWorker => self.refused += 1,
            // A short timeout can also end while a thread is being created.
            Refusal::TimedOut => self.timed_out += 1,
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

    /// A future that has to wait is cancelled, or polled until it is ready, or now and then left
    /// alone until another call has got past it.
    fn use_a_future(&mut self) -> Option<Result<Permit<'a>, Refusal>> {
        let (mut future, woken) = (pin!(self.pool.reserve_owned()), Count::default());
        loop {
            let wakes = woken.get();
            if let Poll::Ready(outcome) =
                future.as_mut().poll(&mut Context::from_waker(&woken.waker()))
            {
                return Some(outcome);
            }
            assert!(!self.is_roomy, "a false wait");
            match self.rng.u16(..1000) {
                0 => {
                    let outcome = patiently(|limit| self.pool.reserve_timeout(limit));
                    outcome.map_or_else(|refusal| self.check(&refusal), drop);
                }
                1..500 => eventually(|| woken.get() > wakes),
                _ => {
                    self.cancelled += 1;
                    return None;
                }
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
            4 => patiently(|limit| pool.reserve_timeout(limit)),
            _ => match self.use_a_future() {
                Some(outcome) => outcome,
                None => return,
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
        if self.rng.u8(..16) == 0 {
            return self.stop_a_job(permit);
        }
        match self.rng.u8(..4) {
            0 => return,
            1 => return drop(permit.spawn(self.job()).join()),
            2 => drop(permit.spawn(self.job())),
            _ => permit.start(self.job()),
        }
        self.unjoined += 1;
    }

    /// Half of these jobs are asked to stop, and the rest must not hear of it.
    fn stop_a_job(&mut self, permit: Permit<'_>) {
        if self.rng.bool() {
            let job = permit.spawn(|| patiently(wait_for_stop));
            job.request_stop();
            assert!(job.join().unwrap());
        } else {
            assert!(!permit.spawn(stop_requested).join().unwrap() || self.pool.is_closed());
        }
    }

    fn retune(&mut self) {
        let change = self.rng.usize(1..8);
        if let Some(floor) = self.floor {
            self.pool.resize(self.rng.usize(..=floor), floor + change / 4).unwrap();
            self.pool.set_idle_time(Duration::from_micros(self.rng.u64(..3) * 100));
        } else {
            self.pool.add_capacity(change as isize).unwrap();
            self.start();
            self.pool.add_capacity(-(change as isize)).unwrap();
        }
    }

    fn scope(&mut self) {
        let jobs: Vec<_> = (self.unjoined..SHARE).map(|_| self.job()).collect();
        let body =
            || self.pool.scope(|scope| jobs.into_iter().for_each(|job| scope.start_or_run(job)));
        drop(catch_unwind(AssertUnwindSafe(body)));
    }

    fn for_each(&mut self) {
        let count = if self.is_roomy { SHARE - self.unjoined } else { self.rng.usize(..20) };
        let first = self.records.len();
        let mut jobs: Vec<_> = (0..count).map(|_| Some(self.job())).collect();
        let body = || self.pool.for_each_mut(&mut jobs, |_, job| job.take().unwrap()());
        let has_panicked = catch_unwind(AssertUnwindSafe(body)).is_err();
        for (job, (_, should_run)) in jobs.iter().zip(&mut self.records[first..]) {
            *should_run = job.is_none() || !has_panicked;
        }
    }

    /// A job whose `join_all` has to skip the job that waits for it, and others like them.
    fn join_all_in_a_chain(&mut self) {
        self.settle();
        let pool = self.pool;
        let join_all = || assert_eq!(patiently(|limit| pool.join_all_timeout(limit)), Ok(()));
        let outer = || pool.scope(|scope| scope.start_or_run(join_all));
        pool.scope(|scope| scope.start_or_run(outer));
    }

    fn settle(&mut self) {
        if self.pool.join_all_timeout(Duration::from_micros(self.rng.u64(..50))).is_err() {
            self.pool.join_all();
        }
        self.unjoined = 0;
    }

    pub fn act(&mut self) {
        if self.unjoined == SHARE {
            self.settle();
        }
        match self.rng.u8(..100) {
            0..35 => self.start(),
            35..80 => self.use_a_permit(),
            80..88 => self.scope(),
            88..95 => self.for_each(),
            95 => self.join_all_in_a_chain(),
            96 => drop(self.pool.workers()),
            97 if self.rng.bool() => _ = self.pool.collect(),
            97 => self.pool.warm(self.rng.usize(..3), Duration::from_micros(self.rng.u64(..300))),
            _ => self.retune(),
        }
    }
}
