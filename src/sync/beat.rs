//! Decides when a worker polls for a job that the rhythm predicts. Pure: no clock and no threads.
//!
//! A polling worker that has lost its CPU looks awake, so nobody wakes it, and its job waits for a
//! time slice. So the worker sits beats out, for longer each time, when there are signs that CPUs
//! are short, and also when it keeps missing, as it does where timers are coarse.

use std::ops::Range;
use std::time::Duration;

use super::Time;
use super::rhythm::Rhythm;

/// Jobs this close together are one arrival, as polling after a job catches the later ones.
const TOGETHER: Duration = Duration::from_micros(40);
/// A worker that is this much later than it meant to be has been waiting for a CPU.
const HELD_UP: Duration = Duration::from_micros(100);

/// What each sign adds to the doubt. A catch takes 2 off, and at 96 the worker rests.
const MISS: u32 = 4;
const SHARED_CPU: u32 = 24;
const LOST_CPU: u32 = 40;
const TOO_MUCH_DOUBT: u32 = 96;

pub(crate) struct Beat {
    rhythm: Rhythm,
    last_arrival: Time,
    /// How long before a window the worker asks to be woken, as timers fire late.
    lead: Duration,
    /// The end of the last window that the worker has polled in since the last arrival.
    polled_until: Time,
    doubt: u32,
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
            doubt: 0,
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
        self.doubt = self.doubt.saturating_sub(2);
        self.lead -= self.lead / 256;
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
        self.lead = self.lead.min(longest_lead);
        Some(Time(window.start.0.saturating_sub(self.lead.as_nanos() as u64))..window.end)
    }

    /// `pause` is how long the last round of polls took.
    pub(crate) fn note_poll(&mut self, window: Range<Time>, is_caught: bool, pause: Duration) {
        self.polled_until = window.end;
        if pause > HELD_UP {
            self.add_doubt(LOST_CPU);
        } else if is_caught {
            self.last_rest -= self.last_rest.div_ceil(64);
        }
    }

    /// The worker slept with a timer for `until`, and is awake `now`.
    pub(crate) fn note_sleep(&mut self, until: Time, now: Time, posted: Option<Time>) {
        if now - until > self.lead {
            // With the fall at each arrival, this settles where one timer in thirty is later.
            self.lead += self.lead / 8;
        }
        let Some(posted) = posted.filter(|&posted| posted >= until) else { return };
        self.add_doubt(if now - posted > HELD_UP { LOST_CPU } else { MISS });
    }

    pub(crate) fn note_shared_cpu(&mut self) {
        self.add_doubt(SHARED_CPU);
    }

    fn add_doubt(&mut self, doubt: u32) {
        self.doubt = (self.doubt + doubt).min(TOO_MUCH_DOUBT);
        if self.doubt == TOO_MUCH_DOUBT && self.rest == 0 {
            self.last_rest = (self.last_rest * 4).clamp(16, 4096);
            self.rest = self.last_rest;
        }
    }
}
