//! Spreads overlapping calls over the workers, so that they do not collide on the lowest.
//!
//! While the pool is contended, a call takes the lowest hinted slot that has no mark, and marks it.
//! Whoever frees a slot adds it to the freed ones. The marks lie beside the gate's entry word and
//! the freed slots beside its exit word, so each side writes a line that it has to fetch anyway.
//!
//! Freed slots lose their marks in batches. The lowest slot of one batch is the leader, and brings
//! the next when it is freed again. So does a call that runs out of workers that are awake.
//!
//! Slots that wait for a batch are idle workers that poll. While jobs end in the order in which
//! they began, the pool can do without those: the leader clears every mark, as each slot will be
//! free by the time that a call gets to it. Each period tries that anew, which also clears any mark
//! that a race has left behind.
//!
//! All of this only picks the slot to try first.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::{iter, ptr};

use super::slot_set::SlotSet;
use super::{Gate, SlotRef, Table};
use crate::error::Refusal;
use crate::slot::Slot;
use crate::sys::unmodelled::{AtomicU32, AtomicU64, AtomicUsize};
use crate::{sync, sys};

/// Callers and misses are counted over this many jobs.
const PERIOD: u64 = 256;
/// With this many misses in a period, jobs do not end in order.
const MOST_MISSES: u32 = 8;
/// Once a leader has been alone in this many batches in a row, the pool is no longer contended.
const LONE_BATCHES: u32 = 16;

sys::thread_local! {
    /// A bit for each gate that refused this thread's last call to it.
    static REFUSED_BY: Cell<u64> = const { Cell::new(0) };
}

/// In the entry word's cache line.
#[derive(Default)]
pub(super) struct Marks {
    slots: SlotSet,
    /// A bit for each thread that has called in this period.
    callers: AtomicU64,
    /// How many did in the last one.
    caller_count: AtomicU32,
    /// Calls in this period that found an unmarked slot busy.
    misses: AtomicU32,
}

/// In the exit word's cache line.
#[derive(Default)]
pub(super) struct Freed {
    slots: SlotSet,
    /// The lowest slot freed since the last batch, which the bits alone do not tell.
    lowest: AtomicUsize,
    /// This slot and all below it lead.
    leader: AtomicUsize,
    /// That of the last batch that a leader brought.
    period: AtomicU64,
    lone_batches: AtomicU32,
}

impl Freed {
    fn take(&self) -> u128 {
        let slots = self.slots.take();
        if slots != 0 {
            self.leader.store(self.lowest.load(Relaxed), Relaxed);
            self.lowest.store(usize::MAX, Relaxed);
        }
        slots
    }
}

impl Gate {
    #[inline]
    pub(crate) fn is_contended(&self) -> bool {
        self.is_contended.load(Relaxed) != 0
    }

    /// Writes only on a change, as every call and every job's end reads this.
    pub(crate) fn set_contended(&self, is_contended: bool) {
        if self.is_contended() != is_contended {
            self.is_contended.store(is_contended.into(), Relaxed);
            // The first slot to be freed leads.
            self.freed().lowest.store(usize::MAX, Relaxed);
            self.freed().leader.store(usize::MAX, Relaxed);
        }
    }

    /// Admits a new call to a contended pool. Counting the caller fetches the line for writing, so
    /// that the admission needs no second transfer and seldom fails. But refusals by a pool that
    /// stays full must only read.
    pub(crate) fn admit_and_count(&self, needs_cpu: bool) -> Result<(), Refusal> {
        // A prime, as the low bits of the address are always clear.
        let gate = 1 << (ptr::from_ref(self).addr() % 61);
        let refused_by = REFUSED_BY.with(Cell::get);
        if refused_by & gate == 0 {
            let caller = u64::from(needs_cpu) << (sync::thread_tag() % 64);
            self.marks().callers.fetch_or(caller, Relaxed);
        }
        let admitted = self.admit();
        let refused_by = if admitted.is_err() { refused_by | gate } else { refused_by & !gate };
        REFUSED_BY.with(|cell| cell.set(refused_by));
        admitted
    }

    /// How many of `spare_cpus`, which leave one for a caller, the other callers leave for workers.
    /// Callers that would take more than half are taken to be asleep most of the time.
    #[inline]
    pub(crate) fn cpus_for_workers(&self, spare_cpus: usize) -> usize {
        let others = self.marks().caller_count.load(Relaxed).saturating_sub(1) as usize;
        // The count has 64 bits, so it cannot tell more callers than that from fewer.
        if others <= spare_cpus.min(63) / 2 { spare_cpus - others } else { spare_cpus }
    }

    #[inline]
    pub(crate) fn marked(&self) -> usize {
        self.marks().slots.get().count_ones() as usize
    }

    /// Marks the lowest hinted slot that has no mark.
    #[inline]
    pub(crate) fn mark_next<'a>(&self, table: &'a Table) -> Option<SlotRef<'a>> {
        let marks = &self.marks().slots;
        iter::from_fn(|| table.first_hinted_but(0, marks.get())).find(|at| marks.insert(at.index()))
    }

    pub(crate) fn unmark(&self, at: SlotRef<'_>) {
        self.marks().slots.remove(at.index());
    }

    /// For a call that finds as many marks as CPUs: a slot that has one, and should be free by now.
    /// Such calls come together, so a batch would not last, and only cost them the entry line.
    pub(crate) fn reuse_marked<'a>(&self, table: &'a Table) -> Option<SlotRef<'a>> {
        if self.is_in_order() {
            self.marks().slots.clear();
            return self.mark_next(table);
        }
        let Freed { slots, lone_batches, .. } = self.freed();
        // A write first, so that the line is fetched once.
        let lone = lone_batches.swap(0, Relaxed);
        let lowest = table.first_hinted_but(0, !slots.get());
        match lowest {
            Some(at) => slots.remove(at.index()),
            None => lone_batches.store(lone, Relaxed),
        }
        lowest
    }

    fn is_in_order(&self) -> bool {
        self.marks().misses.load(Relaxed) < MOST_MISSES
    }

    pub(crate) fn note_miss(&self) {
        self.marks().misses.fetch_add(1, Relaxed);
    }

    /// Returns whether the slot leads. `bring_batch` must then follow its release.
    #[cold]
    #[must_use]
    pub(crate) fn note_freed(&self, index: usize) -> bool {
        let Freed { slots, lowest, leader, period, .. } = self.freed();
        let is_new = slots.insert(index);
        lowest.store(lowest.load(Relaxed).min(index), Relaxed);
        // The leader has a long job if this slot has been round twice, or a whole period has gone.
        let is_overdue = !is_new || (self.releases() / PERIOD).abs_diff(period.load(Relaxed)) > 1;
        index <= leader.load(Relaxed) || is_overdue
    }

    pub(crate) fn has_freed(&self) -> bool {
        self.freed().slots.get() != 0
    }

    /// For a call that has run out of workers. Returns whether any has been freed.
    pub(crate) fn fetch_batch(&self) -> bool {
        let batch = self.freed().take();
        if batch != 0 {
            self.freed().lone_batches.store(0, Relaxed);
            self.refresh();
            self.marks().slots.remove_all(batch);
        }
        batch != 0
    }

    /// For whoever has freed the leader. It finishes with one line before it fetches the other.
    #[cold]
    pub(crate) fn bring_batch(&self, leader: &Slot) {
        let (freed, marks) = (self.freed(), self.marks());
        let batch = freed.take();
        let lone = if batch.count_ones() > 1 { 0 } else { freed.lone_batches.load(Relaxed) + 1 };
        freed.lone_batches.store(lone % LONE_BATCHES, Relaxed);
        let period = self.releases() / PERIOD;
        let is_new_period = freed.period.swap(period, Relaxed) != period;
        self.refresh();
        if is_new_period {
            marks.caller_count.store(marks.callers.swap(0, Relaxed).count_ones(), Relaxed);
            marks.misses.store(0, Relaxed);
        }
        if !self.is_in_order() {
            marks.slots.remove_all(batch);
        } else if leader.load_relaxed().is_idle() {
            // Otherwise a call may have cleared them and made new ones, and it will lead again.
            marks.slots.clear();
        }
        if lone == LONE_BATCHES {
            self.set_contended(false);
        }
    }
}
