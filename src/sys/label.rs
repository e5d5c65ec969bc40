//! A job's name, which observers read while its owner replaces it.
//!
//! Pinning may allocate and may run other crates' destructors, so unnamed jobs never come here.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crossbeam_epoch::{self as epoch, Atomic, Owned, Shared};

#[derive(Default)]
pub(crate) struct Label(Atomic<Cow<'static, str>>);

impl Label {
    pub(crate) fn set(&self, text: Option<Cow<'static, str>>) {
        let guard = epoch::pin();
        let new = text.map_or(Shared::null(), |text| Owned::new(text).into_shared(&guard));
        // ORDERING: Release publishes the new text to the Acquire here and in `read`.
        // NOT MODELLED: loom runs a stand-in for this file.
        let old = self.0.swap(new, AcqRel, &guard);
        if !old.is_null() {
            // SAFETY: the swap unlinked `old` and gave it to us alone, and it is `Send + 'static`.
            unsafe { guard.defer_destroy(old) };
        }
    }

    pub(crate) fn read<R>(&self, reader: impl FnOnce(&str) -> R) -> Option<R> {
        let guard = epoch::pin();
        // ORDERING: pairs with the swap in `set`.
        // NOT MODELLED: loom runs a stand-in for this file.
        let text = self.0.load(Acquire, &guard);
        // SAFETY: `set` defers destruction past every guard that could have loaded the pointer.
        unsafe { text.as_ref() }.map(|text| reader(text))
    }
}

impl Drop for Label {
    fn drop(&mut self) {
        // SAFETY: `&mut self` rules out readers, and the linked text was never deferred.
        drop(unsafe { std::mem::take(&mut self.0).try_into_owned() });
    }
}
