//! A wrapper that makes errors `Sync` whatever they carry.
#![allow(unsafe_code)]

use std::panic::{RefUnwindSafe, UnwindSafe};

/// A value that can only be moved out. A mutex would do, but it misaligns a small job, and
/// copying that is most of the cost of a refusal.
pub(crate) struct MoveOnly<T>(T);

// SAFETY: a shared reference gives no access to the value.
unsafe impl<T> Sync for MoveOnly<T> {}

impl<T> RefUnwindSafe for MoveOnly<T> {}
impl<T> UnwindSafe for MoveOnly<T> {}

impl<T> MoveOnly<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}
