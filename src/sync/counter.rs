//! An exact count that many threads can add to without sharing a cache line.

use std::cell::Cell;
use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::sys;
use crate::sys::unmodelled::{AtomicU64, AtomicUsize};

sys::thread_local! {
    /// Picks this thread's stripe of every counter. 0 until its first use.
    static STRIPE: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct StripedCounter(Box<[CachePadded<AtomicU64>]>);

impl StripedCounter {
    pub(crate) fn new(cpus: usize) -> Self {
        let stripes = (2 * cpus).max(8).next_power_of_two();
        Self(iter::repeat_with(CachePadded::default).take(stripes).collect())
    }

    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        let index = STRIPE.with(Cell::get);
        let stripe = &self.0[index & (self.0.len() - 1)];
        let before = stripe.load(Relaxed);
        // A thread that finds another on its stripe moves on.
        if stripe.fetch_add(amount, Relaxed) != before || index == 0 {
            take_next_stripe();
        }
    }

    pub(crate) fn sum(&self) -> u64 {
        self.0.iter().map(|stripe| stripe.load(Relaxed)).sum()
    }
}

/// A number that few other threads have, even in its low bits. It can change.
#[inline]
pub(crate) fn thread_tag() -> usize {
    if STRIPE.with(Cell::get) == 0 {
        take_next_stripe();
    }
    STRIPE.with(Cell::get)
}

#[cold]
fn take_next_stripe() {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    STRIPE.with(|stripe| stripe.set(NEXT.fetch_add(1, Relaxed)));
}
