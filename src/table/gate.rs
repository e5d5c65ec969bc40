//! Admission: a caller that passes the gate is certain to find a slot.
//!
//! The number in use is `admitted - released`. Callers write the one and workers the other, on
//! separate cache lines, and callers remember the last `released` they saw. So a start fetches the
//! workers' line only when the pool looks full.
//!
//! The gate also knows how many callers are in line, and when the oldest is due. From then on, a
//! new call gets only what is left after one place for each of them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use super::marks::{Freed, Marks};
use crate::error::Refusal;
use crate::sync::{AtomicTime, Time};
use crate::sys::{AtomicU64, unmodelled};

/// The most workers that a pool can have.
///
/// The system's limits usually come first, and growth is then refused with
/// [`Spawn`](Refusal::Spawn). Linux's default `vm.max_map_count` is reached near 16,000 threads.
pub const MAX_CAPACITY: usize = 65_536;

const CAPACITY: u64 = (1 << 17) - 1;
/// In the entry word: the pool is closed. Never cleared.
const CLOSED: u64 = 1 << 17;
/// In the entry word: flips with each admission of a waiter. `waiters` has a copy, and until that
/// follows, its count is one too high. So a waiter is counted exactly once throughout.
const WAITER_PARITY: u64 = 1 << 18;
/// In the exit word: a caller is waiting for a release.
const WAITING: u64 = 1;
/// Both words keep a wrapping count above their flags. It would take a caller that stalls for
/// 2^45 jobs to confuse one value with another.
const COUNT_SHIFT: u32 = 19;
const ONE: u64 = 1 << COUNT_SHIFT;

struct Entry {
    /// Admissions, `WAITER_PARITY`, `CLOSED` and the capacity.
    word: AtomicU64,
    /// Some earlier value of the exit word.
    exit_seen: AtomicU64,
    /// Callers in line, and `WAITER_PARITY`.
    waiters: AtomicU64,
    /// When new calls must stop overtaking them.
    waiter_due: AtomicTime,
    marks: Marks,
}

#[derive(Default)]
struct Exit {
    /// Releases and `WAITING`.
    word: AtomicU64,
    freed: Freed,
}

pub(crate) struct Gate {
    entry: CachePadded<Entry>,
    exit: CachePadded<Exit>,
    /// Whether calls mark their slots.
    pub(super) is_contended: CachePadded<unmodelled::AtomicUsize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    pub(crate) capacity: usize,
    pub(crate) used: usize,
}

impl Occupancy {
    pub(crate) fn available(self) -> usize {
        self.capacity.saturating_sub(self.used)
    }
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
                waiters: AtomicU64::new(0),
                waiter_due: AtomicTime::new(Time::NEVER),
                marks: Marks::default(),
            }),
            exit: CachePadded::default(),
            is_contended: CachePadded::default(),
        }
    }

    #[inline]
    pub(super) fn marks(&self) -> &Marks {
        &self.entry.marks
    }

    #[inline]
    pub(super) fn freed(&self) -> &Freed {
        &self.exit.freed
    }

    #[inline]
    fn load_entry(&self) -> u64 {
        // ORDERING: pairs with the Release in `enter`: whoever counts an admission also sees the
        // releases that came before it. Pairs with `set_capacity` for the slots behind the
        // capacity.
        self.entry.word.load(Acquire)
    }

    #[inline]
    fn load_exit(&self) -> u64 {
        // ORDERING: pairs with `release`: whoever counts a release also sees its job's work.
        self.exit.word.load(Acquire)
    }

    #[inline]
    fn remember(&self, exit: u64) {
        // ORDERING: pairs with the load of `exit_seen` in `enter`.
        self.entry.exit_seen.store(exit, Release);
    }

    /// Admits a new call.
    #[inline]
    pub(crate) fn admit(&self) -> Result<(), Refusal> {
        self.enter(false)
    }

    /// Admits a caller that is in line. `set_waiters` must follow before the next one.
    pub(crate) fn admit_waiter(&self) -> Result<(), Refusal> {
        self.enter(true)
    }

    #[inline]
    fn enter(&self, is_waiter: bool) -> Result<(), Refusal> {
        loop {
            let entry = self.load_entry();
            if entry & CLOSED != 0 {
                return Err(Refusal::Closed);
            }
            let free = |exit| capacity(entry) as i64 - used(entry, exit);
            let waiters = if is_waiter { 0 } else { self.entry.waiters.load(Relaxed) };
            let in_line = (waiters >> COUNT_SHIFT) as i64;
            // ORDERING: pairs with `remember`, which passes on what `load_exit` saw.
            if free(self.entry.exit_seen.load(Acquire)) <= in_line {
                let exit = self.load_exit();
                let in_line = in_line - i64::from((entry ^ waiters) & WAITER_PARITY != 0);
                if free(exit) <= 0 || free(exit) <= in_line && self.is_waiter_due() {
                    return Err(Refusal::Full);
                }
                self.remember(exit);
            }
            let admitted = entry.wrapping_add(ONE) ^ if is_waiter { WAITER_PARITY } else { 0 };
            // ORDERING: pairs with `load_entry`.
            if self.entry.word.compare_exchange(entry, admitted, Release, Relaxed).is_ok() {
                return Ok(());
            }
        }
    }

    #[cold]
    fn is_waiter_due(&self) -> bool {
        self.entry.waiter_due.get().has_passed()
    }

    /// Tells the gate who is in line. For one thread at a time. While there are any, each release
    /// asks for a wake-up, and afterwards every earlier release shows in `occupancy`.
    pub(crate) fn set_waiters(&self, count: usize, oldest_due: Time) {
        let parity = self.entry.word.load(Relaxed) & WAITER_PARITY;
        let had_any = self.entry.waiters.load(Relaxed) >= ONE;
        self.entry.waiter_due.set(oldest_due);
        self.entry.waiters.store((count as u64 * ONE) | parity, Relaxed);
        if count > 0 && !had_any {
            self.exit.word.fetch_or(WAITING, Relaxed);
        } else if count == 0 && had_any {
            self.exit.word.fetch_and(!WAITING, Relaxed);
        }
    }

    /// Undoes one admission. Returns whether a waiter must be woken.
    #[inline]
    #[must_use]
    pub(crate) fn release(&self) -> bool {
        // ORDERING: pairs with `load_exit`.
        self.exit.word.fetch_add(ONE, Release) & WAITING != 0
    }

    /// Saves callers a look at the exit word. Cheap for a thread that has both lines anyway.
    pub(super) fn refresh(&self) {
        self.remember(self.load_exit());
    }

    /// Wraps.
    pub(super) fn releases(&self) -> u64 {
        self.exit.word.load(Relaxed) >> COUNT_SHIFT
    }

    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.exit.word.load(Relaxed) & WAITING != 0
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

    pub(crate) fn set_capacity(&self, capacity: usize) {
        let resized = |entry| Some(entry & !CAPACITY | capacity as u64);
        // ORDERING: pairs with `load_entry`.
        let _ = self.entry.word.fetch_update(Release, Relaxed, resized);
    }

    pub(crate) fn close(&self) {
        self.entry.word.fetch_or(CLOSED, Relaxed);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.entry.word.load(Relaxed) & CLOSED != 0
    }
}
