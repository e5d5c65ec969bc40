//! A set of slots that fits beside other words in one cache line. Only ever a hint.

use std::sync::atomic::Ordering::Relaxed;

use crate::sys::unmodelled::AtomicU64;

/// The bits in `set` of the 64 slots from this one up.
#[inline]
pub(super) fn word_from(index: usize, set: u128) -> u64 {
    set.rotate_right(index as u32) as u64
}

/// Slots that lie a multiple of 128 apart share a bit.
#[derive(Default)]
pub(super) struct SlotSet([AtomicU64; 2]);

impl SlotSet {
    #[inline]
    fn join(&self, half: impl Fn(&AtomicU64) -> u64) -> u128 {
        u128::from(half(&self.0[0])) | u128::from(half(&self.0[1])) << 64
    }

    #[inline]
    pub(super) fn get(&self) -> u128 {
        self.join(|half| half.load(Relaxed))
    }

    pub(super) fn take(&self) -> u128 {
        self.join(|half| half.swap(0, Relaxed))
    }

    /// Returns whether the slot is new to the set.
    #[inline]
    pub(super) fn insert(&self, index: usize) -> bool {
        let bit = 1 << (index % 64);
        self.0[index / 64 % 2].fetch_or(bit, Relaxed) & bit == 0
    }

    pub(super) fn remove(&self, index: usize) {
        self.remove_all(1 << (index % 128));
    }

    pub(super) fn clear(&self) {
        self.remove_all(u128::MAX);
    }

    pub(super) fn remove_all(&self, slots: u128) {
        self.0[0].fetch_and(!slots as u64, Relaxed);
        self.0[1].fetch_and(!(slots >> 64) as u64, Relaxed);
    }
}
