//! Predicts when the next job is due from when the last ones came. Pure: no clock and no threads.
//!
//! A rhythm is a cycle of up to eight arrivals that repeats with one period. For each length of
//! cycle, the spans between arrivals that far apart are compared. If most of them agree, that is
//! the period, and their spread says how wide a window the next arrival needs. A late job, a
//! skipped beat or a stray job spoils only a few spans, and a new tempo wins once it has the
//! majority.

use std::ops::Range;
use std::time::Duration;

use crate::sync::Time;

const LONGEST_CYCLE: usize = 8;
/// How many of the latest spans are compared, and how many of those must agree.
const SPANS: usize = 16;
const MAJORITY: usize = 11;
const HISTORY: usize = SPANS + LONGEST_CYCLE;
/// Spans agree within this share of the gap between arrivals, which bounds the time spent polling.
const TOLERANCE: u64 = 6;
/// Added to each side of a window, in nanoseconds and as a share of the gap.
const MARGIN: u64 = 8_000;
const MARGIN_SHARE: u64 = 512;
/// The rhythm ends after one period and this many more gaps without a job.
const EXTRA_GAPS: u64 = 2;
/// Without a rhythm, one is looked for only this often, so that random arrivals cost little.
const SEARCH_EVERY: usize = 6;

#[derive(Clone, Copy)]
struct Cycle {
    len: usize,
    period: u64,
    /// How far from its due time an arrival may be.
    slack: u64,
    /// How many spans are within that.
    hits: usize,
}

#[derive(Default)]
pub(super) struct Rhythm {
    /// Newest first.
    arrivals: [u64; HISTORY],
    count: usize,
    cycle: Option<Cycle>,
    is_cycle_stale: bool,
}

impl Rhythm {
    pub(super) fn record(&mut self, arrival: Time) {
        let arrival = arrival.0.max(self.arrivals[0]);
        self.arrivals.copy_within(..HISTORY - 1, 1);
        self.arrivals[0] = arrival;
        self.count = self.count.wrapping_add(1);
        self.is_cycle_stale = self.cycle.is_some() || self.count % SEARCH_EVERY == 0;
    }

    /// The earliest window, not over by `now`, in which a job is likely to come.
    pub(super) fn next_window(&mut self, now: Time) -> Option<Range<Time>> {
        if std::mem::take(&mut self.is_cycle_stale) {
            self.cycle = self.best_cycle();
        }
        let cycle = self.cycle?;
        let gap = cycle.period / cycle.len as u64;
        let end = self.arrivals[0] + cycle.period + EXTRA_GAPS * gap + gap / 2;
        let windows = (0..cycle.len).flat_map(|age| {
            let last = self.steadied(age, cycle);
            (1..)
                .map(move |periods| last + periods * cycle.period)
                .take_while(move |&due| due < end)
        });
        // Jobs are late more often than early, and polling on costs only when one is.
        let windows =
            windows.map(|due| Time(due.saturating_sub(cycle.slack))..Time(due + 2 * cycle.slack));
        windows.filter(|window| window.end > now).min_by_key(|window| window.start)
    }

    /// The mean gap between arrivals, while there is a rhythm.
    pub(super) fn gap(&self) -> Option<Duration> {
        self.cycle.map(|cycle| Duration::from_nanos(cycle.period / cycle.len as u64))
    }

    /// A multiple of the true length fits as well, so a longer cycle must fit clearly better.
    fn best_cycle(&self) -> Option<Cycle> {
        let mut best: Option<Cycle> = None;
        for len in 1..=LONGEST_CYCLE {
            let needed = best.map_or(0, |best| best.hits + 2);
            if needed > SPANS {
                break;
            }
            best = self.cycle_of(len).filter(|cycle| cycle.hits >= needed).or(best);
        }
        best
    }

    fn cycle_of(&self, len: usize) -> Option<Cycle> {
        let mut spans: [u64; SPANS] =
            std::array::from_fn(|age| self.arrivals[age] - self.arrivals[age + len]);
        let spans = &mut spans[..self.count.checked_sub(len)?.min(SPANS)];
        spans.sort_unstable();
        let spread = |spans: &[u64]| spans[MAJORITY - 1] - spans[0];
        let closest = spans.windows(MAJORITY).min_by_key(|spans| spread(spans))?;
        let period = closest[MAJORITY / 2];
        let gap = period / len as u64;
        let slack = spread(closest) + MARGIN + gap / MARGIN_SHARE;
        let hits = spans.iter().filter(|span| span.abs_diff(period) <= slack).count();
        (spread(closest) < gap / TOLERANCE).then_some(Cycle { len, period, slack, hits })
    }

    /// When an arrival should have come: the median of its own time and of what the two cycles
    /// before it say. So one late job does not make the next seem early.
    fn steadied(&self, age: usize, Cycle { len, period, .. }: Cycle) -> u64 {
        let own = self.arrivals[age];
        let mut times = [0, 1, 2].map(|cycles| {
            let earlier = if age + cycles * len < self.count {
                self.arrivals[age + cycles * len]
            } else {
                own
            };
            earlier + (own - earlier + period / 2) / period * period
        });
        times.sort_unstable();
        times[1]
    }
}
