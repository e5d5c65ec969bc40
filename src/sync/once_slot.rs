//! A cell that takes one value across threads, and hands it back if the receiver has gone.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sys::{AtomicU32, UnsafeCell};

/// A sender has won the right to write.
const CLAIMED: u32 = 1;
/// The sender has written.
const FILLED: u32 = 2;
/// The receiver has come, and will not come again.
const CLOSED: u32 = 4;

pub(crate) struct OnceSlot<T> {
    state: AtomicU32,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the value is only ever moved, and `state` gives the cell to one thread at a time.
unsafe impl<T: Send> Sync for OnceSlot<T> {}

impl<T> OnceSlot<T> {
    pub(crate) fn empty() -> Self {
        Self { state: AtomicU32::new(0), value: UnsafeCell::new(None) }
    }

    pub(crate) fn filled(value: T) -> Self {
        Self { state: AtomicU32::new(CLAIMED | FILLED), value: UnsafeCell::new(Some(value)) }
    }

    /// Gives the value back if another came first, or if the slot is closed.
    pub(crate) fn put(&self, value: T) -> Option<T> {
        if self.state.fetch_or(CLAIMED, Relaxed) != 0 {
            return Some(value);
        }
        // SAFETY: only the first sender gets here, and `close` keeps out until `FILLED`.
        self.value.with_mut(|cell| unsafe { *cell = Some(value) });
        // ORDERING: pairs with the Acquire in `close`.
        if self.state.fetch_or(FILLED, Release) & CLOSED == 0 {
            return None;
        }
        // SAFETY: the first `close` came before `FILLED`, so no `close` touches the cell.
        self.value.with_mut(|cell| unsafe { (*cell).take() })
    }

    /// Takes the value if it has arrived. A later one goes back to its sender.
    pub(crate) fn close(&self) -> Option<T> {
        // ORDERING: pairs with the Release in `put`.
        if self.state.fetch_or(CLOSED, Acquire) != CLAIMED | FILLED {
            return None;
        }
        // SAFETY: this is the first `close`, and the sender set `FILLED` before it and is done.
        self.value.with_mut(|cell| unsafe { (*cell).take() })
    }
}
