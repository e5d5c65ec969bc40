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

    /// The member that has `n` others below it, or else `n` less the number of members.
    #[inline]
    pub(crate) fn nth(&self, mut n: usize) -> Result<usize, usize> {
        for (index, word) in self.0.iter().enumerate() {
            let mut bits = word.load(Relaxed);
            while bits != 0 {
                if n == 0 {
                    return Ok(index * 64 + bits.trailing_zeros() as usize);
                }
                (bits, n) = (bits & (bits - 1), n - 1);
            }
        }
        Err(n)
    }

    /// The lowest member that is at least `start`.
    #[inline]
    pub(crate) fn first_from(&self, start: usize) -> Option<usize> {
        let mut wanted = u64::MAX << (start % 64);
        for (index, word) in self.0.iter().enumerate().skip(start / 64) {
            match word.load(Relaxed) & wanted {
                0 => wanted = u64::MAX,
                bits => return Some(index * 64 + bits.trailing_zeros() as usize),
            }
        }
        None
    }
}
