//! A mutex, and the cells that the crate takes from libraries.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync as real;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{AtomicBool, UnsafeCell, sleep};

/// Loom's own mutex never lets `try_lock` find it held across a section without atomics.
#[derive(Default)]
pub(crate) struct Mutex<T> {
    is_locked: AtomicBool,
    data: real::Mutex<T>,
}

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    data: Option<real::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    /// A failed compare-and-swap is only a load, and can be out of date. Loom's never is.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        if self.is_locked.load(Relaxed) { None } else { self.take() }
    }

    pub(crate) fn try_lock_briefly(&self) -> Option<MutexGuard<'_, T>> {
        self.take()
    }

    fn take(&self) -> Option<MutexGuard<'_, T>> {
        self.is_locked.compare_exchange(false, true, Acquire, Relaxed).ok()?;
        let data = self.data.lock().unwrap_or_else(real::PoisonError::into_inner);
        Some(MutexGuard { mutex: self, data: Some(data) })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        loop {
            match self.take() {
                Some(guard) => return guard,
                None => sleep::sleep_on(&self.is_locked),
            }
        }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.data = None;
        self.mutex.is_locked.swap(false, Release);
        sleep::wake_all(&self.mutex.is_locked);
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.data.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.data.as_mut().unwrap()
    }
}

pub(crate) struct OnceBox<T> {
    is_set: AtomicBool,
    value: real::OnceLock<Box<T>>,
}

impl<T> OnceBox<T> {
    pub(crate) fn new() -> Self {
        Self { is_set: AtomicBool::new(false), value: real::OnceLock::new() }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.is_set.load(Acquire).then(|| &**self.value.get().unwrap())
    }

    /// For one thread at a time.
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> Box<T>) -> &T {
        self.get().unwrap_or_else(|| {
            assert!(self.value.set(make()).is_ok());
            self.is_set.store(true, Release);
            self.value.get().unwrap()
        })
    }
}

/// Epoch's fences would hide the crate's own ordering faults. This is stricter than the real
/// label: it reports any access that the slot's state word has not ordered.
#[derive(Default)]
pub(crate) struct Label {
    accesses: UnsafeCell<()>,
    text: real::Mutex<Option<Cow<'static, str>>>,
}

#[allow(unsafe_code)]
// SAFETY: the cell holds nothing, and exists only for loom to watch.
unsafe impl Sync for Label {}

impl Label {
    pub(crate) fn set(&self, text: Option<Cow<'static, str>>) {
        self.accesses.with_mut(|_| *self.text.lock().unwrap() = text);
    }

    pub(crate) fn read<R>(&self, reader: impl FnOnce(&str) -> R) -> Option<R> {
        self.accesses.with(|_| self.text.lock().unwrap().as_deref().map(reader))
    }
}
