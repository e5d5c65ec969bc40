//! Points in time that fit an atomic, and waiting for what gives no wake-up.

use std::ops::{Add, Sub};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::sys::{self, AtomicU32, AtomicU64};

/// Nanoseconds on the monotonic clock. Arithmetic saturates, so a timeout that is too long for the
/// clock is `NEVER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    pub(crate) const LONG_AGO: Self = Self(0);
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn now() -> Self {
        Self(sys::nanos())
    }

    /// Up to 10 ms ago, and cheaper to read.
    #[inline]
    pub(crate) fn recent() -> Self {
        Self(sys::coarse_nanos())
    }

    pub(crate) fn after(timeout: Duration) -> Self {
        Self::now() + timeout
    }

    /// How long a timed call waits for steps that are quick unless their thread is starved. With a
    /// late timer on top, the call still returns within 50 ms of its limit. Windows' timers tick
    /// every 15.6 ms.
    pub(crate) fn with_grace(self) -> Self {
        self + Duration::from_millis(if cfg!(windows) { 30 } else { 40 })
    }

    #[inline]
    pub(crate) fn has_passed(self) -> bool {
        self != Self::NEVER && Self::now() >= self
    }

    /// Sleeps while `word` holds `expected`, until this time at most. May return early. Returns
    /// false, without sleeping, if the time has passed.
    pub(crate) fn sleep_on(self, word: &AtomicU32, expected: u32) -> bool {
        let left = (self != Self::NEVER).then(|| self - Self::now());
        let has_time = left != Some(Duration::ZERO);
        if has_time {
            sys::futex_wait(word, expected, left);
        }
        has_time
    }

    /// Tries `is_done` at growing intervals until this time. Returns whether it came true.
    pub(crate) fn retry_until(self, mut is_done: impl FnMut() -> bool) -> bool {
        let mut intervals = Intervals::default();
        while !is_done() {
            if self.has_passed() {
                return false;
            }
            sys::sleep(intervals.next_brief().min(self - Self::now()));
        }
        true
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub for Time {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// Orders nothing. The default is `LONG_AGO`.
#[derive(Default)]
pub(crate) struct AtomicTime(AtomicU64);

impl AtomicTime {
    pub(crate) fn new(time: Time) -> Self {
        Self(AtomicU64::new(time.0))
    }

    #[inline]
    pub(crate) fn get(&self) -> Time {
        Time(self.0.load(Relaxed))
    }

    #[inline]
    pub(crate) fn set(&self, time: Time) {
        self.0.store(time.0, Relaxed);
    }
}

/// Intervals that double, from 100 µs.
#[derive(Default)]
pub(crate) struct Intervals(Duration);

impl Intervals {
    pub(crate) fn next(&mut self) -> Duration {
        self.0 = self.0.saturating_mul(2).max(Duration::from_micros(100));
        self.0
    }

    /// For when someone is waiting for the result.
    pub(crate) fn next_brief(&mut self) -> Duration {
        self.next().min(Duration::from_millis(5))
    }
}
