//! Admission: a caller that passes the gate is certain to find a slot.
//!
//! The number in use is `admitted - released`. Callers write the one and workers the other, on
//! separate cache lines, and callers remember the last `released` they saw. So a start fetches the
//! workers' line only when the pool looks full.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use crate::error::Refusal;
use crate::sys::AtomicU64;

/// The most workers that a pool can have.
///
/// The system's limits usually come first. Linux's default `vm.max_map_count` is reached near
/// 16,000 threads, and there the standard library may abort in place of returning an error.
pub const MAX_CAPACITY: usize = 65_536;

const CAPACITY: u64 = (1 << 17) - 1;
/// In the entry word: the pool is closed. Never cleared.
const CLOSED: u64 = 1 << 17;
/// In the exit word: a caller is waiting for a release.
const WAITING: u64 = 1;
/// Both words keep a wrapping count above their flags. It would take a caller that stalls for
/// 2^46 jobs to confuse one value with another.
const COUNT_SHIFT: u32 = 18;
const ONE: u64 = 1 << COUNT_SHIFT;

struct Entry {
    /// Admissions, `CLOSED` and the capacity.
    word: AtomicU64,
    /// Some earlier value of the exit word.
    exit_seen: AtomicU64,
}

pub(crate) struct Gate {
    entry: CachePadded<Entry>,
    /// Releases and `WAITING`.
    exit: CachePadded<AtomicU64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    pub(crate) capacity: usize,
    pub(crate) used: usize,
}

#[inline]
fn capacity(entry: u64) -> usize {
    (entry & CAPACITY) as usize
}

/// Negative if `entry` is out of date, and too high if `exit` is.
#[inline]
fn used(entry: u64, exit: u64) -> i64 {
    (entry & !(ONE - 1)).wrapping_sub(exit & !(ONE - 1)) as i64 >> COUNT_SHIFT
}

impl Gate {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            entry: CachePadded::new(Entry {
                word: AtomicU64::new(capacity as u64),
                exit_seen: AtomicU64::new(0),
            }),
            exit: CachePadded::new(AtomicU64::new(0)),
        }
    }

    #[inline]
    fn load_entry(&self) -> u64 {
        // ORDERING: pairs with the Release in `admit`: whoever counts an admission also sees the
        // releases that came before it. Pairs with `resize` for the slots behind the capacity.
        self.entry.word.load(Acquire)
    }

    #[inline]
    fn load_exit(&self) -> u64 {
        // ORDERING: pairs with `release`: whoever counts a release also sees its job's work.
        self.exit.load(Acquire)
    }

    #[inline]
    pub(crate) fn admit(&self) -> Result<(), Refusal> {
        loop {
            let entry = self.load_entry();
            if entry & CLOSED != 0 {
                return Err(Refusal::Closed);
            }
            let is_full = |exit| used(entry, exit) >= capacity(entry) as i64;
            // ORDERING: pairs with the store below, which passes on what `load_exit` saw.
            if is_full(self.entry.exit_seen.load(Acquire)) {
                let exit = self.load_exit();
                if is_full(exit) {
                    return Err(Refusal::Full);
                }
                // ORDERING: pairs with the load above.
                self.entry.exit_seen.store(exit, Release);
            }
            let admitted = entry.wrapping_add(ONE);
            // ORDERING: pairs with `load_entry`.
            if self.entry.word.compare_exchange(entry, admitted, Release, Relaxed).is_ok() {
                return Ok(());
            }
        }
    }

    /// Undoes one admission. Returns whether a waiter must be woken.
    #[inline]
    #[must_use]
    pub(crate) fn release(&self) -> bool {
        // ORDERING: Release pairs with `load_exit`; Acquire pairs with `flag_waiting`.
        self.exit.fetch_add(ONE, AcqRel) & WAITING != 0
    }

    /// From now on a release asks for a wake-up, and any earlier one is visible to `admit`.
    pub(crate) fn flag_waiting(&self) {
        // ORDERING: pairs with `release`, so that the releaser finds the waiter in the list.
        self.exit.fetch_or(WAITING, Release);
    }

    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.exit.load(Relaxed) & WAITING != 0
    }

    pub(crate) fn unflag_waiting(&self) {
        self.exit.fetch_and(!WAITING, Relaxed);
    }

    pub(crate) fn capacity(&self) -> usize {
        capacity(self.load_entry())
    }

    /// Capacity and use as they were at one instant.
    pub(crate) fn occupancy(&self) -> Occupancy {
        let mut entry = self.load_entry();
        loop {
            let exit = self.load_exit();
            match self.load_entry() {
                same if same == entry => {
                    let (capacity, used) = (capacity(entry), used(entry, exit) as usize);
                    return Occupancy { capacity, used };
                }
                newer => entry = newer,
            }
        }
    }

    /// Returns false if the capacity is no longer `old`.
    pub(crate) fn resize(&self, old: usize, new: usize) -> bool {
        let resized = |entry| (capacity(entry) == old).then_some(entry & !CAPACITY | new as u64);
        // ORDERING: pairs with `load_entry`.
        self.entry.word.fetch_update(Release, Relaxed, resized).is_ok()
    }

    pub(crate) fn close(&self) {
        self.entry.word.fetch_or(CLOSED, Relaxed);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.entry.word.load(Relaxed) & CLOSED != 0
    }
}
