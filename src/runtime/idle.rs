//! What a worker does between jobs: it polls its slot's word while a job is likely, and else
//! sleeps.
//!
//! There are three reasons to poll: a job has just ended, the pool is being kept warm, or the
//! rhythm says that a job is due. Each only gives a time to poll until. A sleep ends on a timer,
//! just before the next job is due. No promise rests on any of this: a job that is posted to a
//! sleeping worker wakes it.

use std::ops::Range;
use std::time::Duration;

use super::Shared;
use crate::slot::{Slot, Snapshot};
use crate::sync::spin::{self, Backoff};
use crate::sync::{Beat, Time};
use crate::sys;
use crate::table::SlotRef;

/// Under a real-time policy, a worker that polled without end would starve the others on its CPU.
const YIELD_EVERY: Duration = Duration::from_millis(1);
/// Jobs this close together on one CPU are tiny, and their caller was only waiting for that CPU.
const FLOOD_GAP: Duration = Duration::from_micros(5);

/// How an order came.
struct Arrival {
    time: Time,
    /// The window that caught it, and how long the last round of polls took.
    caught_in: Option<(Range<Time>, Duration)>,
}

impl Arrival {
    fn at(time: Time) -> Self {
        Self { time, caught_in: None }
    }
}

pub(super) struct Idle<'a> {
    shared: &'a Shared,
    at: SlotRef<'a>,
    /// The last reading of the clock.
    now: Time,
    after_job: Backoff,
    beat: Beat,
    /// Told to `beat` only at the next wait, so as not to hold up the job.
    arrival: Option<Arrival>,
}

impl<'a> Idle<'a> {
    pub(super) fn new(shared: &'a Shared, at: SlotRef<'a>) -> Self {
        let (now, after_job, beat) = (Time::LONG_AGO, Backoff::WARY, Beat::default());
        Self { shared, at, now, after_job, beat, arrival: None }
    }

    /// Returns the word once it holds an order, or has held one that was taken back. Also returns
    /// about when that was.
    #[inline]
    pub(super) fn wait(&mut self) -> (Snapshot, Time) {
        if let Some(Arrival { time, caught_in }) = self.arrival.take() {
            if let Some((window, pause)) = caught_in {
                self.beat.note_poll(window, true, pause);
            }
            self.beat.note_arrival(time);
        }
        // In a stream of jobs, a precise reading here would hold up the next one.
        self.now = Time::recent();
        let (mut start, mut after_job) = (None, self.after_job);
        let end = |now| *start.get_or_insert(now) + spin::BUDGET;
        let is_caught = after_job.attempt(|| self.poll_until(end, false));
        self.after_job = after_job;
        if !is_caught {
            self.now = Time::now();
            self.arrival = Some(self.wait_longer(start.unwrap_or(self.now)));
        } else if start.is_some() {
            self.arrival = Some(Arrival::at(self.now));
        }
        (self.at.slot().load_relaxed(), self.now)
    }

    /// Returns whether an order came before the time that `end` gives at each reading of the clock.
    /// Unless it `insists`, it stops when its CPU is needed.
    #[inline]
    fn poll_until(&mut self, mut end: impl FnMut(Time) -> Time, insists: bool) -> bool {
        let (shared, slot) = (self.shared, self.at.slot());
        let is_over = |now| {
            self.now = now;
            now >= end(now)
        };
        let has_order = || slot.load_relaxed().order().is_some();
        shared.spin.spin_as_worker(is_over, insists, || shared.gate.has_waiters(), has_order)
    }

    /// This worker's place among the `workers` that get the next jobs, if it is one of them.
    fn place_among_next(&self, workers: usize) -> Option<usize> {
        let index = self.at.index();
        self.shared.table.next_in_use(workers, index + 1).position(|at| at.index() == index)
    }

    /// How many of the lowest `workers` below this one have lost their CPUs while they polled.
    fn stalled_below(&self, workers: usize) -> usize {
        let lower = self.shared.table.used_slots().take(workers.min(self.at.index()));
        lower.filter(|at| at.slot().is_yet_to_begin()).count()
    }

    fn wait_longer(&mut self, start: Time) -> Arrival {
        let mut next_yield = start + YIELD_EVERY;
        while self.at.slot().load_relaxed().order().is_none() {
            let warm_workers = self.shared.spin.warm_workers(self.now);
            let sleep_until = match self.place_among_next(warm_workers) {
                // In place of a stalled worker, this one could end up taking turns with it.
                Some(place) if place + self.stalled_below(warm_workers) >= warm_workers => {
                    self.now + YIELD_EVERY
                }
                Some(_) => {
                    self.poll_warm(&mut next_yield);
                    continue;
                }
                None => {
                    self.nudge_lower(warm_workers);
                    match self.next_window() {
                        Some(window) if window.start <= self.now => match self.poll_in(window) {
                            Some(arrival) => return arrival,
                            None => continue,
                        },
                        window => window.map_or(Time::NEVER, |window| window.start),
                    }
                }
            };
            if let Some(posted) = self.sleep(sleep_until, start) {
                return Arrival::at(posted);
            }
        }
        Arrival::at(self.now)
    }

    /// Yields while it counts as polling. Should it lose its CPU there, no other worker polls in
    /// its place, so the system finds a free CPU to move it to.
    fn poll_warm(&mut self, next_yield: &mut Time) {
        let next_look = self.now + spin::BUDGET;
        let end = |now| {
            if now >= *next_yield {
                sys::yield_now();
                *next_yield = now + YIELD_EVERY;
            }
            next_look
        };
        self.poll_until(end, true);
    }

    /// A dropped permit's worker may have taken this one's place among the warm, in its sleep.
    fn nudge_lower(&self, warm_workers: usize) {
        let next = self.shared.table.next_in_use(warm_workers, self.at.index()).map(SlotRef::slot);
        next.filter(|slot| slot.load_relaxed().is_parked()).for_each(Slot::nudge);
    }

    fn next_window(&mut self) -> Option<Range<Time>> {
        let window = self.beat.window(self.now)?;
        self.place_among_next(self.shared.spin.spare_cpus()).and(Some(window))
    }

    fn poll_in(&mut self, window: Range<Time>) -> Option<Arrival> {
        let is_caught = self.poll_until(|_| window.end, false);
        let time = std::mem::replace(&mut self.now, Time::now());
        let pause = self.now - time;
        if is_caught {
            return Some(Arrival { time, caught_in: Some((window, pause)) });
        }
        self.beat.note_poll(window, false, pause);
        None
    }

    /// Returns when a caller woke this worker, if one did.
    fn sleep(&mut self, until: Time, start: Time) -> Option<Time> {
        let slot = self.at.slot();
        slot.idle_since(self.now);
        let wake = slot.park(until).filter(|wake| wake.time >= start);
        self.now = Time::now();
        self.beat.note_sleep(until, self.now, wake.as_ref().map(|wake| wake.time));
        let wake = wake?;
        if wake.cpu.is_some() && wake.cpu == sys::os::current_cpu() {
            // The system had no other CPU for this thread, and polling would keep the caller off
            // it.
            if wake.time < self.beat.last_arrival() + FLOOD_GAP {
                // But in a flood, only that makes the system move one of the two to a free CPU.
                self.after_job.shorten_rest();
            } else {
                self.after_job.sit_out_one();
            }
            self.beat.note_shared_cpu();
        } else if wake.time < start + spin::BUDGET && self.beat.is_steady() {
            self.after_job = Backoff::HOPEFUL;
        }
        Some(wake.time)
    }
}
