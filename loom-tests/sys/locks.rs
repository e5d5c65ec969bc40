//! A mutex, and the cells that the crate takes from libraries.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync as real;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomic::Site;
use super::{AtomicBool, UnsafeCell};

/// Loom's own mutex never lets `try_lock` find it held across a section without atomics.
#[derive(Default)]
pub(crate) struct Mutex<T> {
    is_locked: loom::sync::atomic::AtomicBool,
    site: Site,
    data: real::Mutex<T>,
}

pub(crate) struct Guard<'a, T> {
    mutex: &'a Mutex<T>,
    data: Option<real::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    /// A failed compare-and-swap is only a load, and can be out of date. Loom's never is.
    pub(crate) fn try_lock(&self) -> Option<Guard<'_, T>> {
        if self.is_locked.load(Relaxed) { None } else { self.take() }
    }

    fn take(&self) -> Option<Guard<'_, T>> {
        self.is_locked.compare_exchange(false, true, Acquire, Relaxed).ok()?;
        Some(Guard { mutex: self, data: self.data.lock().ok() })
    }

    pub(crate) fn lock(&self) -> Guard<'_, T> {
        loop {
            match self.take() {
                Some(guard) => return guard,
                None => self.site.sleep(),
            }
        }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.data = None;
        self.mutex.is_locked.swap(false, Release);
        self.mutex.site.wake();
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.data.as_ref().unwrap()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.data.as_mut().unwrap()
    }
}

pub(crate) struct OnceLock<T> {
    is_set: AtomicBool,
    value: real::OnceLock<T>,
}

impl<T> OnceLock<T> {
    pub(crate) fn new() -> Self {
        Self { is_set: AtomicBool::new(false), value: real::OnceLock::new() }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.is_set.load(Acquire).then(|| self.value.get().unwrap())
    }

    pub(crate) fn set(&self, value: T) -> Result<(), T> {
        let result = self.value.set(value);
        self.is_set.store(true, Release);
        result
    }
}

/// Epoch's fences would hide the crate's own ordering faults. This is stricter than the real
/// label: it reports any access that the slot's state word has not ordered.
#[derive(Default)]
pub(crate) struct Label {
    accesses: UnsafeCell<()>,
    text: real::Mutex<Option<Cow<'static, str>>>,
}

impl Label {
    pub(crate) fn set(&self, text: Option<Cow<'static, str>>) {
        self.accesses.with_mut(|_| *self.text.lock().unwrap() = text);
    }

    pub(crate) fn read<R>(&self, reader: impl FnOnce(&str) -> R) -> Option<R> {
        self.accesses.with(|_| self.text.lock().unwrap().as_deref().map(reader))
    }
}
