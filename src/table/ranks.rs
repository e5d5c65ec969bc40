//! Spreads overlapping calls over the polling workers, so that they do not collide on the lowest.
//!
//! While the pool is contended, each call takes a rank, and tries that many slots up from the
//! lowest. The ranks start again when the lowest slot comes free. So a cycle has as many workers as
//! there are calls during one job, and a call that finds nothing in flight gets the lowest slot.
//!
//! The counter lies beside the gate's entry word. Taking a rank fetches that line for writing, so
//! the admission that follows needs no second transfer and seldom fails.
//!
//! All of this only picks the slot to try first.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use crate::error::Refusal;
use crate::sync::{AtomicTime, Time};
use crate::sys::unmodelled::AtomicUsize;

/// After this many cycles in a row with a single call, the pool is no longer contended.
const LONE_CYCLES: usize = 16;
/// Nor is it once a call is refused this far into a cycle.
const REFUSED_RANKS: usize = 64;
/// About as long as a wake-up takes.
const SHORT_CYCLE: Duration = Duration::from_micros(10);

/// How many slots up from the lowest a call tries first.
pub(crate) type Rank = usize;

#[derive(Default)]
pub(super) struct Ranks {
    next: AtomicUsize,
    lone_cycles: AtomicUsize,
    ran_out_at: AtomicTime,
}

impl Gate {
    #[inline]
    pub(crate) fn is_contended(&self) -> bool {
        self.is_contended.load(Relaxed) != 0
    }

    /// Writes only on a change, as every call and every job's end reads this.
    #[inline]
    pub(crate) fn set_contended(&self, is_contended: bool) {
        if self.is_contended() != is_contended {
            self.is_contended.store(is_contended.into(), Relaxed);
            self.ranks().next.store(0, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn take_rank(&self) -> Rank {
        self.ranks().next.fetch_add(1, Relaxed)
    }

    /// Admits a new call.
    #[inline]
    pub(crate) fn admit_ranked(&self) -> Result<Rank, Refusal> {
        if self.is_contended() { self.admit_contended() } else { self.admit().map(|()| 0) }
    }

    #[cold]
    fn admit_contended(&self) -> Result<Rank, Refusal> {
        let rank = self.take_rank();
        let admitted = self.admit();
        // A cycle needs its first call to end it, and refusals by a full pool must only read.
        if admitted.is_err() && !(1..REFUSED_RANKS).contains(&rank) {
            self.set_contended(false);
        }
        admitted.map(|()| rank)
    }

    /// Notes that a cycle has run out of awake workers. Returns whether one did just before too.
    pub(crate) fn runs_out_again(&self) -> bool {
        let now = Time::now();
        now - self.ranks().ran_out_at.replace(now) < SHORT_CYCLE
    }

    /// For whoever frees the lowest slot, or gives up on its rank.
    pub(crate) fn start_cycle(&self) {
        self.refresh();
        let Ranks { next, lone_cycles, .. } = self.ranks();
        let lone = if next.swap(0, Relaxed) > 1 { 0 } else { lone_cycles.load(Relaxed) + 1 };
        lone_cycles.store(lone % LONE_CYCLES, Relaxed);
        if lone == LONE_CYCLES {
            self.set_contended(false);
        }
    }
}
