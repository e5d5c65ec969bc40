//! An optional value that is exchanged in one atomic step.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::AcqRel;

use crate::sys::AtomicPtr;

/// Crossbeam's `AtomicCell` would pass the box through an integer, which loses its provenance.
pub(crate) struct SwapCell<T: Send>(AtomicPtr<T>, PhantomData<fn(T) -> T>);

impl<T: Send> SwapCell<T> {
    pub(crate) fn swap(&self, new: Option<T>) -> Option<T> {
        let new = new.map_or(ptr::null_mut(), |value| Box::into_raw(Box::new(value)));
        // ORDERING: pairs with itself: whoever takes a value sees all of it.
        let old = NonNull::new(self.0.swap(new, AcqRel))?;
        // SAFETY: the pointer came from `Box::into_raw` above, and the swap gave it to us alone.
        Some(*unsafe { Box::from_raw(old.as_ptr()) })
    }
}

impl<T: Send> Default for SwapCell<T> {
    fn default() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }
}

impl<T: Send> Drop for SwapCell<T> {
    fn drop(&mut self) {
        self.swap(None);
    }
}
