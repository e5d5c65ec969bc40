//! The slots, and the scans that find one to claim.
//!
//! Scans go from low to high, so high slots fall idle and expire. Hints let them skip long jobs and
//! empty stretches. A hint can lag behind its slot, so a caller that knows of a slot that the hints
//! do not show scans them all.

pub(crate) mod bitmap;
pub(crate) mod gate;

use std::iter;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

use crate::slot::state::{Hint, Intent};
use crate::slot::{Claim, Slot, WorkerToken};
use crate::sys::{AtomicUsize, OnceLock};
use crate::table::bitmap::Bitmap;
use crate::table::gate::MAX_CAPACITY;

/// In `reach`: the pool is closed, and the reach is final.
const SEALED: usize = 1 << (usize::BITS - 1);

/// A fixed array of slots. More capacity appends a segment, so slots never move.
struct Segment {
    start: usize,
    slots: Box<[CachePadded<Slot>]>,
    /// Slots that may be idle. A slot that is missing here is marked as hidden.
    idle: Bitmap,
    /// Slots that may be empty or retiring.
    vacant: Bitmap,
    next: OnceLock<Box<Segment>>,
}

impl Segment {
    fn new(start: usize, len: usize) -> Self {
        Self {
            start,
            slots: iter::repeat_with(Slot::new).map(CachePadded::new).take(len).collect(),
            idle: Bitmap::new(len, 0),
            vacant: Bitmap::new(len, u64::MAX),
            next: OnceLock::new(),
        }
    }

    #[inline]
    fn end(&self) -> usize {
        self.start + self.slots.len()
    }

    #[inline]
    fn next(&self) -> Option<&Self> {
        self.next.get().map(|next| &**next)
    }
}

/// A slot together with its hints.
#[derive(Clone, Copy)]
pub(crate) struct SlotRef<'a> {
    segment: &'a Segment,
    offset: usize,
}

impl<'a> SlotRef<'a> {
    #[inline]
    pub(crate) fn slot(self) -> &'a Slot {
        &self.segment.slots[self.offset]
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.segment.start + self.offset
    }

    /// Follows every transition that makes the slot idle.
    #[inline]
    pub(crate) fn hint_idle(self, hint: Hint) {
        if hint == Hint::MustRestore {
            self.segment.idle.insert(self.offset);
        }
    }

    /// Follows every transition that makes the slot vacant.
    pub(crate) fn hint_vacant(self) {
        self.segment.vacant.insert(self.offset);
    }

    /// Takes the slot out of later scans until it is idle again. Fails if it is idle already.
    fn hide(self) -> bool {
        // The bit goes first: once the slot is marked, its worker may set the bit at any moment.
        self.segment.idle.remove(self.offset);
        let is_hidden = self.slot().hide().is_ok();
        if !is_hidden {
            self.segment.idle.insert(self.offset);
        }
        is_hidden
    }

    pub(crate) fn install_worker(self) -> Option<WorkerToken> {
        let (token, hint) = self.slot().install_worker(self.index())?;
        self.hint_idle(hint);
        self.segment.vacant.remove(self.offset);
        Some(token)
    }
}

/// Which slots a scan visits.
#[derive(Clone, Copy)]
pub(crate) enum Scan {
    Hinted,
    Plain,
}

pub(crate) struct Table {
    first: Segment,
    /// One past the highest slot ever used, and `SEALED`. Passes stop here.
    reach: AtomicUsize,
    /// The highest capacity before the current one.
    former_capacity: AtomicUsize,
}

impl Table {
    /// The first `min` slots count as used, because the keeper fills them without a claim.
    pub(crate) fn new(min: usize, capacity: usize) -> Self {
        Self {
            first: Segment::new(0, capacity),
            reach: AtomicUsize::new(min),
            former_capacity: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn seat(&self, index: usize) -> SlotRef<'_> {
        let mut segment = &self.first;
        while index >= segment.end() {
            segment = segment.next().expect("the index is below some capacity");
        }
        let offset = index - segment.start;
        SlotRef { segment, offset }
    }

    #[inline]
    pub(crate) fn slot(&self, index: usize) -> &Slot {
        self.seat(index).slot()
    }

    /// Every slot that has ever been used.
    pub(crate) fn used_slots(&self) -> impl DoubleEndedIterator<Item = SlotRef<'_>> {
        // ORDERING: pairs with `claim_vacant`, whose claimer has seen the slot's segment.
        (0..self.reach.load(Acquire) & !SEALED).map(|index| self.seat(index))
    }

    /// The first seat from `start` on that `bitmap` hints at.
    #[inline]
    fn hinted(&self, bitmap: impl Fn(&Segment) -> &Bitmap, start: usize) -> Option<SlotRef<'_>> {
        let mut segment = &self.first;
        loop {
            match bitmap(segment).first_from(start.saturating_sub(segment.start)) {
                Some(offset) if offset < segment.slots.len() => {
                    return Some(SlotRef { segment, offset });
                }
                _ => segment = segment.next()?,
            }
        }
    }

    /// The lowest slot that may be idle.
    #[inline]
    pub(crate) fn first_choice(&self) -> Option<SlotRef<'_>> {
        self.hinted(|segment| &segment.idle, 0)
    }

    pub(crate) fn claim_idle(&self, scan: Scan, intent: Intent) -> Option<Claim> {
        let claim = |seat: SlotRef<'_>| seat.slot().claim_idle(seat.index(), intent);
        if let Scan::Plain = scan {
            return self
                .used_slots()
                .filter(|seat| seat.slot().load_relaxed().is_idle())
                .find_map(|seat| claim(seat).ok());
        }
        let mut start = 0;
        while let Some(seat) = self.hinted(|segment| &segment.idle, start) {
            match claim(seat) {
                Ok(claim) => return Some(claim),
                Err(seen) if seen.is_closed() => return None,
                Err(_) => start = seat.index() + usize::from(seat.hide()),
            }
        }
        None
    }

    /// Claims an empty or retiring slot below the highest capacity so far.
    pub(crate) fn claim_vacant(
        &self,
        scan: Scan,
        intent: Intent,
        capacity: usize,
    ) -> Option<(Claim, Option<WorkerToken>)> {
        // ORDERING: pairs with `prepare_resize`, whose caller has seen that capacity's segments.
        let end = capacity.max(self.former_capacity.load(Acquire));
        let mut start = 0;
        while start < end {
            let seat = match scan {
                Scan::Hinted => self.hinted(|segment| &segment.vacant, start)?,
                Scan::Plain => self.seat(start),
            };
            start = seat.index() + 1;
            // The reach comes first: `close` then either visits this slot or has sealed it off.
            // ORDERING: pairs with `used_slots`.
            if start > end || self.reach.fetch_max(start, Release) & SEALED != 0 {
                break;
            }
            if let Ok(won) = seat.slot().claim_vacant(seat.index(), intent) {
                seat.segment.vacant.remove(seat.offset);
                return Some(won);
            }
        }
        None
    }

    /// Prepares for the capacity to go from `old` to `new`.
    pub(crate) fn prepare_resize(&self, old: usize, new: usize) {
        // Callers admitted under `old` may still need its slots.
        // ORDERING: pairs with `claim_vacant`.
        self.former_capacity.fetch_max(old, Release);
        let mut segment = &self.first;
        while segment.end() < new {
            let end = segment.end();
            if segment.next().is_none() {
                // Built outside the cell, so that a racing call does not wait for the allocation.
                let _ = segment.next.set(Box::new(Segment::new(end, end.min(MAX_CAPACITY - end))));
            }
            segment = segment.next().expect("just set");
        }
    }

    /// Afterwards no slot can be claimed, and each worker leaves as soon as it is idle.
    pub(crate) fn close(&self) {
        self.reach.fetch_or(SEALED, Relaxed);
        self.used_slots().for_each(|seat| seat.slot().close());
    }
}
