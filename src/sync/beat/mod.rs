//! Decides when a worker polls for a job that the rhythm predicts. Pure: no clock and no threads.
//!
//! A polling worker that has lost its CPU looks awake, so nobody wakes it, and its job waits for a
//! time slice. So the worker sits beats out, for longer each time, when there are signs that CPUs
//! are short, and also when it keeps missing, as it does where timers are coarse.

mod rhythm;
#[cfg(all(test, not(handoff_loom)))]
mod tests;

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rhythm::Rhythm;

use super::Time;

/// Jobs this close together are one arrival, as polling after a job catches the later ones.
const TOGETHER: Duration = Duration::from_micros(40);
/// Doubt is the time that jobs have lately lost to polling, or might have. At this much, the worker
/// rests. One time slice is enough, and the usual interrupt is not.
const TOO_MUCH_DOUBT: Duration = Duration::from_micros(1000);
const DOUBT_PER_MISS: Duration = Duration::from_micros(60);
const SLOW_WAKE: Duration = Duration::from_micros(100);
const DOUBT_FORGOTTEN_PER_JOB: Duration = Duration::from_micros(30);
/// Rests, in arrivals. Each is eight times the last, and catches wear that down again.
const RESTS: RangeInclusive<u32> = 32..=2048;

pub(crate) struct Beat {
    rhythm: Rhythm,
    last_arrival: Time,
    /// How long before a window the worker asks to be woken, as timers fire late.
    lead: Duration,
    /// The end of the last window that the worker has polled in since the last arrival.
    polled_until: Time,
    doubt: Duration,
    /// Arrivals left to sit out, and how many the last rest had.
    rest: u32,
    last_rest: u32,
}

impl Default for Beat {
    fn default() -> Self {
        Self {
            rhythm: Rhythm::default(),
            last_arrival: Time::LONG_AGO,
            lead: Duration::from_micros(80),
            polled_until: Time::LONG_AGO,
            doubt: Duration::ZERO,
            rest: 0,
            last_rest: 0,
        }
    }
}

impl Beat {
    #[inline]
    pub(crate) fn note_arrival(&mut self, time: Time) {
        if time - std::mem::replace(&mut self.last_arrival, time) > TOGETHER {
            self.record(time);
        }
    }

    #[inline(never)]
    fn record(&mut self, time: Time) {
        self.rhythm.record(time);
        self.polled_until = Time::LONG_AGO;
        self.rest = self.rest.saturating_sub(1);
        self.doubt = self.doubt.saturating_sub(DOUBT_FORGOTTEN_PER_JOB);
    }

    pub(crate) fn last_arrival(&self) -> Time {
        self.last_arrival
    }

    pub(crate) fn is_steady(&self) -> bool {
        self.rest == 0 && self.rhythm.gap().is_some()
    }

    /// When to poll next. Until then the worker may sleep.
    pub(crate) fn window(&mut self, now: Time) -> Option<Range<Time>> {
        if self.rest > 0 {
            return None;
        }
        let window = self.rhythm.next_window(now.max(self.polled_until))?;
        // With coarser timers than this, polling would cost more than it is worth.
        let longest_lead = (self.rhythm.gap()? / 16).max(Duration::from_micros(150));
        self.lead = self.lead.clamp(Duration::from_micros(8), longest_lead);
        Some(Time(window.start.0.saturating_sub(self.lead.as_nanos() as u64))..window.end)
    }

    /// `pause` is how long the last round of polls took.
    pub(crate) fn note_poll(&mut self, window: Range<Time>, is_caught: bool, pause: Duration) {
        self.polled_until = window.end;
        self.lead -= self.lead / 256;
        self.add_doubt(if is_caught { pause } else { pause + DOUBT_PER_MISS });
        if is_caught {
            self.last_rest -= self.last_rest.div_ceil(256);
        }
    }

    /// The worker slept with a timer for `until`, and is awake `now`.
    pub(crate) fn note_sleep(&mut self, until: Time, now: Time, posted: Option<Time>) {
        if now - until > self.lead {
            // With the fall at each window, this settles where one timer in thirty is later.
            self.lead += self.lead / 8;
        }
        match posted {
            Some(posted) if now - posted > SLOW_WAKE => self.add_doubt(now - posted),
            Some(posted) if posted >= until => self.add_doubt(DOUBT_PER_MISS),
            _ => {}
        }
    }

    /// The worker was woken on its caller's CPU. That sign costs nothing, so the rest is short.
    pub(crate) fn note_shared_cpu(&mut self) {
        self.rest = self.rest.max(4);
    }

    fn add_doubt(&mut self, doubt: Duration) {
        if self.is_steady() {
            self.doubt += doubt;
        }
        if self.doubt >= TOO_MUCH_DOUBT {
            self.last_rest = (self.last_rest * 8).clamp(*RESTS.start(), *RESTS.end());
            (self.rest, self.doubt) = (self.last_rest, Duration::ZERO);
        }
    }
}
