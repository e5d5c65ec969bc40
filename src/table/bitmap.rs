//! A set of slot offsets that lets a scan skip 64 slots at a time. Only ever a hint.

use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::sys::AtomicU64;

/// Padded because every start reads it, and a small one would share its line with other data.
pub(crate) struct Bitmap(Box<[CachePadded<AtomicU64>]>);

impl Bitmap {
    pub(crate) fn new(len: usize) -> Self {
        let words = iter::repeat_with(|| CachePadded::new(AtomicU64::new(0)));
        Self(words.take(len.div_ceil(64)).collect())
    }

    pub(crate) fn insert(&self, offset: usize) {
        self.0[offset / 64].fetch_or(1 << (offset % 64), Relaxed);
    }

    pub(crate) fn remove(&self, offset: usize) {
        self.0[offset / 64].fetch_and(!(1 << (offset % 64)), Relaxed);
    }

    /// The lowest member that is at least `start`. `skipped` gives the offsets to leave out, of the
    /// 64 from the one that it is given.
    #[inline]
    pub(crate) fn first_from(&self, start: usize, skipped: impl Fn(usize) -> u64) -> Option<usize> {
        let mut wanted = u64::MAX << (start % 64);
        for (index, word) in self.0.iter().enumerate().skip(start / 64) {
            match word.load(Relaxed) & wanted & !skipped(index * 64) {
                0 => wanted = u64::MAX,
                bits => return Some(index * 64 + bits.trailing_zeros() as usize),
            }
        }
        None
    }
}
