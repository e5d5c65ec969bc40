//! Spreads overlapping calls over the polling workers, so that they do not collide on the lowest.
//!
//! While the pool is crowded, each call takes a number, and tries that many slots up from the
//! lowest. The numbers start again when the lowest slot comes free. So a lap has as many workers as
//! there are calls during one job, and a call that finds nothing in flight gets the lowest slot.
//!
//! The counter lies beside the gate's entry word. Taking a number fetches that line for writing, so
//! the admission that follows needs no second transfer and seldom fails.
//!
//! All of this only picks the slot to try first.

use std::sync::atomic::Ordering::Relaxed;

use super::Gate;
use crate::error::Refusal;
use crate::sys::unmodelled::AtomicUsize;

/// After this many laps in a row with a single call, the pool is no longer crowded.
const LONE_LAPS: usize = 16;
/// Nor is it once a call is refused this far into a lap.
const REFUSED_TURNS: usize = 64;

/// How many slots up from the lowest a call tries first.
pub(crate) type Turn = usize;

#[derive(Default)]
pub(super) struct Turns {
    next: AtomicUsize,
    lone_laps: AtomicUsize,
}

impl Gate {
    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        self.is_crowded.load(Relaxed) != 0
    }

    /// Writes only on a change, as every call and every job's end reads this.
    #[inline]
    pub(crate) fn set_crowded(&self, is_crowded: bool) {
        if self.is_crowded() != is_crowded {
            self.is_crowded.store(is_crowded.into(), Relaxed);
            self.turns().next.store(0, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn take_turn(&self) -> Turn {
        self.turns().next.fetch_add(1, Relaxed)
    }

    /// Admits a new call.
    #[inline]
    pub(crate) fn admit_in_turn(&self) -> Result<Turn, Refusal> {
        if self.is_crowded() { self.admit_in_crowd() } else { self.admit().map(|()| 0) }
    }

    #[cold]
    fn admit_in_crowd(&self) -> Result<Turn, Refusal> {
        let turn = self.take_turn();
        let admitted = self.admit();
        // Without its first call a lap would not end, and a pool that stays full is only to be read.
        if admitted.is_err() && !(1..REFUSED_TURNS).contains(&turn) {
            self.set_crowded(false);
        }
        admitted.map(|()| turn)
    }

    /// For whoever frees the lowest slot, or gives up on its turn.
    pub(crate) fn start_lap(&self) {
        self.refresh();
        let Turns { next, lone_laps } = self.turns();
        let lone = if next.swap(0, Relaxed) > 1 { 0 } else { lone_laps.load(Relaxed) + 1 };
        lone_laps.store(lone % LONE_LAPS, Relaxed);
        if lone == LONE_LAPS {
            self.set_crowded(false);
        }
    }
}
