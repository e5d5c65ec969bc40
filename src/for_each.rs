//! Sharing one block of items between the caller and idle workers.
//!
//! Every thread takes shares of the items until none is left: the caller from the front, and the
//! workers from the back, so that in the next block most items are still in the right cache. Before
//! that, it offers the same task to an idle worker or two, as a call on their slots. So the threads
//! form a tree, and the caller pays for one wake-up at most. Afterwards each takes back its offers
//! that have not begun, waits for those that have, and frees their workers.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use crossbeam_utils::CachePadded;

use crate::error::LOST_IN_FORK;
use crate::runtime::acquire::{self, Growth};
use crate::runtime::{Shared, current};
use crate::slot::ToHelp;
use crate::sync::panics::{self, Payload};
use crate::sync::{OnceSlot, PerProcess, blocked};
use crate::sys::AtomicUsize;

struct Block<'a> {
    shared: &'a Arc<Shared>,
    /// SOUNDNESS: `for_each_mut` relies on no index being given to this twice.
    run: &'a (dyn Fn(Range<usize>) + Sync),
    count: usize,
    threads: usize,
    cursor: CachePadded<Cursor>,
    /// How many more workers may be asked.
    helpers_left: AtomicUsize,
    first_panic: OnceSlot<Payload>,
}

/// A share is added to `taken` before it gets its place, so the two ends never cross.
struct Cursor {
    taken: AtomicUsize,
    /// Where the workers' next share ends.
    back: AtomicUsize,
}

#[derive(Clone, Copy)]
enum End {
    /// SOUNDNESS: only the block's caller takes from here, in a single pass.
    Front,
    Back,
}

/// Gives `run` ranges that together hold each index below `count` once.
pub(crate) fn for_ranges(shared: &Arc<Shared>, count: usize, run: &(dyn Fn(Range<usize>) + Sync)) {
    let threads = if shared.is_from_parent() { 1 } else { shared.spin.cpus().min(count) };
    if threads <= 1 {
        return run(0..count);
    }
    let block = Block {
        shared,
        run,
        count,
        threads,
        cursor: CachePadded::new(Cursor {
            taken: AtomicUsize::new(0),
            back: AtomicUsize::new(count),
        }),
        helpers_left: AtomicUsize::new(threads - 1),
        first_panic: OnceSlot::empty(),
    };
    block.share(1, End::Front);
    if let Some(payload) = block.first_panic.close() {
        resume_unwind(payload);
    }
}

#[inline]
pub(crate) fn for_each_mut<T: Send>(
    shared: &Arc<Shared>,
    items: &mut [T],
    each: impl Fn(usize, &mut T) + Sync,
) {
    struct Items<T>(*mut T);
    // SAFETY: each item is used by one thread only, so sharing this only sends items.
    unsafe impl<T: Send> Sync for Items<T> {}

    let (count, items) = (items.len(), &Items(items.as_mut_ptr()));
    for_ranges(shared, count, &move |range| {
        // SAFETY: the range lies below `count` and overlaps no other, and the slice is borrowed
        // throughout.
        let part = unsafe { slice::from_raw_parts_mut(items.0.add(range.start), range.len()) };
        range.zip(part).for_each(|(index, item)| each(index, item));
    });
}

impl Block<'_> {
    /// Makes up to `offers` offers, and takes items until none is left.
    fn share(&self, offers: usize, from: End) {
        let is_wanted = offers > 0
            && self.cursor.taken.load(Relaxed) < self.count
            && self.helpers_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        let claimed =
            is_wanted.then(|| acquire::claim::<ToHelp>(self.shared, Growth::Forbidden).ok());
        let Some((slot, mut claim)) = claimed.flatten() else {
            return self
                .record(current::while_in_for_each(|| panics::catch(|| self.take_items(from))));
        };
        let id = ptr::from_ref(&claim).addr();
        let help = move || blocked::while_awaited_as(id, || self.share(2, End::Back));
        let is_whole = slot.call(&mut claim, &self.shared.spin, help, |call| {
            self.share(offers - 1, from);
            call.take_back() || current::while_waiting_for(id, || call.wait())
        });
        if is_whole {
            acquire::give_back(self.shared, claim);
        } else {
            self.record(Err(Box::new(LOST_IN_FORK)));
        }
    }

    /// A thread starts with one item and doubles its share, so that slow items at either end are
    /// spread out. Shares shrink again as the items run out, so that all threads finish together.
    fn take_items(&self, from: End) {
        let Cursor { taken, back } = &*self.cursor;
        let smallest = (self.count / (64 * self.threads)).max(1);
        let (mut seen, mut front, mut most) = (taken.load(Relaxed), 0, 1usize);
        while seen < self.count {
            let left = self.count - seen;
            let share = (left / (8 * self.threads)).max(smallest).min(most).min(left);
            if let Err(newer) = taken.compare_exchange(seen, seen + share, Relaxed, Relaxed) {
                seen = newer;
                continue;
            }
            let end = match from {
                End::Front => front + share,
                End::Back => back.fetch_sub(share, Relaxed),
            };
            (self.run)(end - share..end);
            (seen, front, most) = (seen + share, end, most.saturating_mul(2));
        }
    }

    fn record(&self, outcome: Result<(), Payload>) {
        if let Err(payload) = outcome {
            self.cursor.taken.store(self.count, Relaxed);
            self.first_panic.put(payload).into_iter().for_each(panics::discard);
        }
    }
}
