//! Who gets in, and which slot: the gate, the slots, and the scans that find one.
//!
//! Scans go from low to high, so high slots fall idle and expire. Calls that overlap mark
//! their slots (`marks`), so that each tries a different one.
//!
//! Hints let a scan skip long jobs and empty stretches. A hint can lag behind its slot, so a caller
//! that knows of a slot that the hints do not show scans them all.

mod bitmap;
mod gate;
mod marks;
mod slot_set;

use std::iter;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bitmap::Bitmap;
use crossbeam_utils::CachePadded;
pub(crate) use gate::Gate;
pub use gate::MAX_CAPACITY;

use crate::slot::{BecameIdle, Claim, IfAsleep, Intent, Slot, Snapshot};
use crate::sync::Event;
use crate::sys::{AtomicU64, AtomicUsize, Label, OnceBox};

/// In `reach`: the pool is closed, and the reach is final.
const SEALED: usize = 1 << (usize::BITS - 1);

/// A slot's words that no hand-off touches. They lie apart, so that a slot fits 128 bytes.
#[derive(Default)]
pub(crate) struct Details {
    /// Which of the pool's threads is the slot's latest worker.
    pub(crate) thread_number: AtomicU64,
    /// How the slot's jobs have entered and left `join_all`.
    pub(crate) joins: AtomicU64,
    pub(crate) job_name: Label,
    /// The worker's, or 0 until it has started.
    pub(crate) os_thread_id: AtomicU64,
    /// The last job that was asked to stop.
    pub(crate) job_to_stop: AtomicU64,
    pub(crate) stop_requested: Event,
}

/// A fixed array of slots. More capacity appends a segment, so slots never move.
struct Segment {
    start: usize,
    slots: Box<[CachePadded<Slot>]>,
    details: Box<[Details]>,
    /// Slots that may be idle. A slot that is missing here is flagged as hidden.
    idle: Bitmap,
    next: OnceBox<Segment>,
}

impl Segment {
    fn new(start: usize, len: usize) -> Self {
        Self {
            start,
            slots: iter::repeat_with(Slot::new).map(CachePadded::new).take(len).collect(),
            details: iter::repeat_with(Details::default).take(len).collect(),
            idle: Bitmap::new(len),
            next: OnceBox::new(),
        }
    }

    #[inline]
    fn end(&self) -> usize {
        self.start + self.slots.len()
    }
}

/// A slot together with its place in the table.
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

    pub(crate) fn details(self) -> &'a Details {
        &self.segment.details[self.offset]
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.segment.start + self.offset
    }

    #[inline]
    pub(crate) fn restore_hint(self, idle: BecameIdle) {
        if idle.needs_hint {
            self.segment.idle.insert(self.offset);
        }
    }

    /// A sleeping worker keeps its slot for at least as long as it takes to wake. So where several
    /// slots are in use, it is hidden at once, which saves the next caller a miss.
    #[inline]
    pub(crate) fn claim<I: Intent>(self) -> Result<Claim<I>, Snapshot> {
        let if_asleep = if self.index() == 0 { IfAsleep::Take } else { IfAsleep::TakeAndHide };
        let claim = self.slot().claim(self.index(), if_asleep)?;
        if if_asleep == IfAsleep::TakeAndHide && self.slot().load_relaxed().is_hidden() {
            self.segment.idle.remove(self.offset);
        }
        Ok(claim)
    }

    /// Takes the slot out of later scans until it is idle again. Fails if it is idle already.
    fn hide(self) -> bool {
        // The bit goes first: once the slot is flagged, its worker may set the bit at any moment.
        self.segment.idle.remove(self.offset);
        let is_hidden = self.slot().hide().is_ok();
        if !is_hidden {
            self.segment.idle.insert(self.offset);
        }
        is_hidden
    }
}

pub(crate) struct Table {
    first: Segment,
    /// One past the highest slot ever used, and `SEALED`. Passes stop here.
    reach: AtomicUsize,
    /// The highest capacity so far. Callers admitted before a shrink may still need its slots.
    len: AtomicUsize,
    /// Where the search for a vacant slot starts. Only a hint.
    lowest_vacant: AtomicUsize,
}

impl Table {
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            first: Segment::new(0, capacity),
            reach: AtomicUsize::new(0),
            len: AtomicUsize::new(capacity),
            lowest_vacant: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> SlotRef<'_> {
        let mut segment = &self.first;
        while index >= segment.end() {
            segment = segment.next.get().expect("the index is below some capacity");
        }
        SlotRef { segment, offset: index - segment.start }
    }

    /// Every slot that has ever been used.
    pub(crate) fn used_slots(&self) -> impl DoubleEndedIterator<Item = SlotRef<'_>> {
        // ORDERING: pairs with `fill_vacant`, whose caller has seen the slot's segment.
        (0..self.reach.load(Acquire) & !SEALED).map(|index| self.at(index))
    }

    /// The lowest slot from `start` on that may be idle.
    #[inline]
    pub(crate) fn first_hinted(&self, start: usize) -> Option<SlotRef<'_>> {
        self.first_hinted_but(start, 0)
    }

    /// Likewise, leaving out a set of slots (`slot_set`).
    #[inline]
    fn first_hinted_but(&self, start: usize, skipped: u128) -> Option<SlotRef<'_>> {
        let mut segment = &self.first;
        loop {
            let skipped = |offset| slot_set::word_from(segment.start + offset, skipped);
            match segment.idle.first_from(start.saturating_sub(segment.start), skipped) {
                Some(offset) => return Some(SlotRef { segment, offset }),
                None => segment = segment.next.get()?,
            }
        }
    }

    /// The slots that may be idle, lowest first.
    #[inline]
    pub(crate) fn hinted(&self) -> impl Iterator<Item = SlotRef<'_>> {
        iter::successors(self.first_hinted(0), |at| self.first_hinted(at.index() + 1))
    }

    /// The `count` slots below `end` whose workers will get the next jobs: the lowest that are
    /// idle, or that are held and among the lowest of all. Each of those can work out that it is
    /// one.
    pub(crate) fn next_in_use(
        &self,
        count: usize,
        end: usize,
    ) -> impl Iterator<Item = SlotRef<'_>> {
        let lowest = self.used_slots().take(count);
        let is_next = move |at: &SlotRef<'_>| {
            let word = at.slot().load_relaxed();
            word.is_idle() || word.is_held() && at.index() < count
        };
        let slots = lowest.chain(self.hinted().skip_while(move |at| at.index() < count));
        slots.take_while(move |at| at.index() < end).filter(is_next).take(count)
    }

    /// Claims the lowest idle slot that the hints show.
    pub(crate) fn claim_hinted<I: Intent>(&self) -> Option<Claim<I>> {
        let mut start = 0;
        while let Some(at) = self.first_hinted(start) {
            match at.claim() {
                Ok(claim) => return Some(claim),
                Err(seen) if seen.is_closed() => return None,
                Err(_) => start = at.index() + usize::from(at.hide()),
            }
        }
        None
    }

    /// Claims the lowest idle slot, whatever the hints say.
    pub(crate) fn claim_any<I: Intent>(&self) -> Option<Claim<I>> {
        let mut idle = self.used_slots().filter(|at| at.slot().load_relaxed().is_idle());
        idle.find_map(|at| at.claim().ok())
    }

    /// Follows every transition that empties a slot or retires its worker.
    pub(crate) fn hint_vacant(&self, index: usize) {
        self.lowest_vacant.fetch_min(index, Relaxed);
    }

    /// Offers slots to `fill`, the lowest vacant one first, until it takes one. For one thread at a
    /// time.
    pub(crate) fn fill_vacant<T>(
        &self,
        mut fill: impl FnMut(SlotRef<'_>) -> Option<T>,
    ) -> Option<T> {
        // ORDERING: pairs with `extend_to`.
        let len = self.len.load(Acquire);
        let start = self.lowest_vacant.swap(usize::MAX, Relaxed).min(len);
        // The reach comes first: `close` then either visits the slot or has sealed it off.
        // ORDERING: pairs with `used_slots`.
        let is_open = |index: &usize| self.reach.fetch_max(index + 1, Release) & SEALED == 0;
        let mut indices = (start..len).chain(0..start).take_while(is_open);
        indices.find_map(|index| fill(self.at(index)).inspect(|_| self.hint_vacant(index)))
    }

    /// Makes room for `capacity` slots. For one thread at a time.
    pub(crate) fn extend_to(&self, capacity: usize) {
        let mut segment = &self.first;
        while segment.end() < capacity {
            let end = segment.end();
            segment = segment
                .next
                .get_or_init(|| Box::new(Segment::new(end, end.min(MAX_CAPACITY - end))));
        }
        // ORDERING: pairs with `fill_vacant`, which so finds the segments.
        self.len.fetch_max(capacity, Release);
    }

    /// Afterwards no slot can be claimed, and each worker leaves as soon as it is idle.
    pub(crate) fn close(&self) {
        self.reach.fetch_or(SEALED, Relaxed);
        for at in self.used_slots() {
            at.slot().close();
            at.details().stop_requested.notify();
        }
    }
}
