//! Which workers are polling on a set of CPUs, or are about to run there.
//!
//! Pools that have the same CPUs share one record, and other pools never touch it. A polling worker
//! sets one of its flags. It goes back to the same flag after each job, so that line stays in its
//! own cache.

use std::cell::Cell;
use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::sys;
use crate::sys::os::ThreadSettings;
use crate::sys::process::fork_count;
use crate::sys::unmodelled::{AtomicIsize, AtomicUsize, OnceBox};

const CLEAR: usize = 0;
const SET: usize = 1;

/// One record for each set of CPUs that a pool has had.
static FIRST: OnceBox<Pollers> = OnceBox::new();

sys::thread_local! {
    static LAST_FLAG: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Pollers {
    /// One for each CPU.
    flags: Box<[CachePadded<AtomicUsize>]>,
    /// Workers that were woken for an order and have yet to run. Briefly negative if one is quick.
    waking: CachePadded<AtomicIsize>,
    settings: ThreadSettings,
    /// A parent's threads never clear their flags in a child.
    fork_count: usize,
    next: OnceBox<Pollers>,
}

impl Pollers {
    /// `cpus` is how many of its CPUs the thread can use at once.
    pub(super) fn of_this_thread(cpus: usize) -> &'static Self {
        let settings = ThreadSettings::current();
        let new = || {
            Box::new(Self {
                flags: iter::repeat_with(CachePadded::default).take(cpus).collect(),
                waking: CachePadded::default(),
                settings: settings.clone(),
                fork_count: fork_count(),
                next: OnceBox::new(),
            })
        };
        let mut pollers = FIRST.get_or_init(new);
        while (pollers.cpus(), pollers.fork_count) != (cpus, fork_count())
            || !(pollers.settings.has_all_cpus_of(&settings)
                && settings.has_all_cpus_of(&pollers.settings))
        {
            pollers = pollers.next.get_or_init(new);
        }
        pollers
    }

    #[inline]
    pub(super) fn cpus(&self) -> usize {
        self.flags.len()
    }

    pub(super) fn add_waking(&self, change: isize) {
        self.waking.fetch_add(change, Relaxed);
    }

    #[inline]
    pub(super) fn waking(&self) -> usize {
        self.waking.load(Relaxed).max(0) as usize
    }

    /// Runs `poll` with the number of its flag, which is `limit` if none below that is clear. The
    /// number stands for how many others are polling, so after a miss a worker looks lower.
    #[inline]
    pub(super) fn while_polling(&self, limit: usize, poll: impl FnOnce(usize) -> bool) -> bool {
        let take =
            |flag: &AtomicUsize| flag.load(Relaxed) == CLEAR && flag.swap(SET, Relaxed) == CLEAR;
        // From the lowest, each search would fetch the line of every worker that is polling.
        let last = LAST_FLAG.with(Cell::get);
        let mut numbers = (last..limit).chain(0..last);
        let Some(number) = numbers.find(|&number| take(&self.flags[number])) else {
            return poll(limit);
        };
        let is_caught = poll(number);
        self.flags[number].store(CLEAR, Relaxed);
        LAST_FLAG.with(|last| last.set(if is_caught { number } else { 0 }));
        is_caught
    }
}
