//! Loads that are paced by the clock, so that a slow call does not put off the next.
//!
//! The caller waits until a beat is due, starts its jobs, and works on for a quarter of the period.

use std::thread;
use std::time::Duration;

use fastrand::Rng;

use super::latency::{self, Latencies, arrive};
use crate::field::contestant::Contestant;
use crate::field::{clock, spin_until, work_for};
use crate::samples::Samples;
use crate::settings;
use crate::units::US;

/// The first beats are left out of every contestant's figures, as time to learn the pace.
pub const LEARNING_BEATS: usize = 20;
/// A timer cannot keep a shorter period, so the caller spins until the beat.
pub const SLEEP_FROM: Duration = Duration::from_micros(100);

#[derive(Clone)]
pub struct Schedule {
    /// When each beat is due, from the start.
    beats: Vec<Duration>,
    /// How many of them are left out of the figures.
    pub learning: usize,
    /// The mean time between beats.
    pub period: Duration,
    pub caller_sleeps: bool,
    /// How long the caller works on after its jobs.
    pub caller_works: Duration,
    pub jobs_per_beat: usize,
}

impl Schedule {
    /// `gap` gives the time before each beat, from that beat's number.
    pub fn from_gaps(
        period: Duration,
        learning: usize,
        counted: usize,
        gap: impl FnMut(usize) -> Duration,
    ) -> Self {
        let gaps = (0..learning + settings::longer(counted)).map(gap);
        let beats = gaps.scan(Duration::ZERO, |due, gap| {
            *due += gap;
            Some(*due)
        });
        Self {
            beats: beats.collect(),
            learning,
            period,
            caller_sleeps: period >= SLEEP_FROM,
            caller_works: period / 4,
            jobs_per_beat: 1,
        }
    }

    pub fn steady(period: Duration, counted: usize) -> Self {
        Self::from_gaps(period, LEARNING_BEATS, counted, |_| period)
    }

    /// Exponential gaps, so that the past says nothing of the next beat.
    pub fn random(mean: Duration, counted: usize) -> Self {
        let mut rng = Rng::with_seed(1);
        Self::from_gaps(mean, LEARNING_BEATS, counted, |_| mean.mul_f64(-(1.0 - rng.f64()).ln()))
    }

    /// Moves each beat at random, by up to `share` of the period either way.
    pub fn with_jitter(mut self, share: f64) -> Self {
        let (mut rng, width) = (Rng::with_seed(1), self.period.mul_f64(2.0 * share));
        self.beats.iter_mut().for_each(|due| *due += width.mul_f64(rng.f64()));
        self
    }

    /// Starts the clock. Each step waits until the next beat is due, and gives that time.
    pub fn beats(&self) -> impl Iterator<Item = u64> {
        let start = clock();
        self.beats.iter().map(move |due| {
            let due = start + due.as_nanos() as u64;
            if self.caller_sleeps {
                thread::sleep(Duration::from_nanos(due.saturating_sub(clock())));
            } else {
                spin_until(due);
            }
            due
        })
    }

    pub fn run(&self, pool: &Contestant) -> Latencies {
        self.run_with(pool, || ())
    }

    /// Calls `prepare` on each beat, before the jobs.
    pub fn run_with(&self, pool: &Contestant, prepare: impl Fn()) -> Latencies {
        let mut beats = self.beats();
        let mut play = |count| {
            let mut calls = Vec::with_capacity(count * self.jobs_per_beat);
            for _ in beats.by_ref().take(count) {
                prepare();
                for _ in 0..self.jobs_per_beat {
                    let sent = clock();
                    pool.start(move || arrive(sent));
                    calls.push((clock() - sent) as f64);
                }
                work_for(self.caller_works);
            }
            Samples(calls)
        };
        latency::record(|| play(self.learning));
        latency::record(|| play(self.beats.len() - self.learning))
    }
}

/// As many beats as fit in `time`, but enough for a median.
pub fn beats_in(time: Duration, period: Duration) -> usize {
    (time.div_duration_f64(period.max(10 * US)) as usize).max(15)
}
