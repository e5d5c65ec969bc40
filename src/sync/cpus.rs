//! Which workers are polling on a set of CPUs, or are about to run there.
//!
//! Pools that have the same CPUs share one record, and other pools never touch it. A polling worker
//! holds one of its seats. It goes back to the same seat after each job, so that line stays in its
//! own cache.

use std::cell::Cell;
use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::sys;
use crate::sys::os::ThreadSettings;
use crate::sys::process::fork_count;
use crate::sys::unmodelled::{AtomicIsize, AtomicUsize, OnceBox};

const FREE: usize = 0;
const TAKEN: usize = 1;

/// One record for each set of CPUs that a pool has had.
static FIRST: OnceBox<Cpus> = OnceBox::new();

sys::thread_local! {
    static LAST_SEAT: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Cpus {
    /// One for each CPU.
    seats: Box<[CachePadded<AtomicUsize>]>,
    /// Workers that were woken for an order and are not running yet. Briefly negative if one is quick.
    waking: CachePadded<AtomicIsize>,
    settings: ThreadSettings,
    /// A parent's threads never leave their seats in a child.
    fork_count: usize,
    next: OnceBox<Cpus>,
}

impl Cpus {
    /// `count` is how many of its CPUs the thread can use at once.
    pub(super) fn of_this_thread(count: usize) -> &'static Self {
        let settings = ThreadSettings::current();
        let new = || {
            Box::new(Self {
                seats: iter::repeat_with(CachePadded::default).take(count).collect(),
                waking: CachePadded::default(),
                settings: settings.clone(),
                fork_count: fork_count(),
                next: OnceBox::new(),
            })
        };
        let mut cpus = FIRST.get_or_init(new);
        while (cpus.count(), cpus.fork_count) != (count, fork_count())
            || !(cpus.settings.has_all_cpus_of(&settings)
                && settings.has_all_cpus_of(&cpus.settings))
        {
            cpus = cpus.next.get_or_init(new);
        }
        cpus
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.seats.len()
    }

    pub(super) fn add_waking(&self, change: isize) {
        self.waking.fetch_add(change, Relaxed);
    }

    #[inline]
    pub(super) fn waking(&self) -> usize {
        self.waking.load(Relaxed).max(0) as usize
    }

    /// Runs `poll` with the number of its seat, which is `seats` if none below that is free. The
    /// number stands for how many others are polling, so after a miss a worker looks for a lower one.
    #[inline]
    pub(super) fn while_polling(&self, seats: usize, poll: impl FnOnce(usize) -> bool) -> bool {
        let take =
            |seat: &AtomicUsize| seat.load(Relaxed) == FREE && seat.swap(TAKEN, Relaxed) == FREE;
        let mut numbers = iter::once(LAST_SEAT.with(Cell::get)).chain(0..seats);
        let Some(number) = numbers.find(|&number| take(&self.seats[number])) else {
            return poll(seats);
        };
        let is_caught = poll(number);
        self.seats[number].store(FREE, Relaxed);
        LAST_SEAT.with(|last| last.set(if is_caught { number } else { 0 }));
        is_caught
    }
}
