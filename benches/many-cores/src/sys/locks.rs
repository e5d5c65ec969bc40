//! A mutex and a condition variable that take the same steps as std's do on Linux.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{AtomicU32, futex_wait, futex_wake_one, spin_loop};

const FREE: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;
const POLLS: usize = 100;

/// The data counts as lying on the word's line.
#[derive(Default)]
pub(crate) struct Mutex<T> {
    word: AtomicU32,
    data: std::sync::Mutex<T>,
}

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    data: Option<std::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    fn guard(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, data: Some(self.data.try_lock().expect("the word excludes")) }
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.word.compare_exchange(FREE, HELD, Acquire, Relaxed).ok().map(|_| self.guard())
    }

    pub(crate) fn try_lock_briefly(&self) -> Option<MutexGuard<'_, T>> {
        (0..POLLS).find_map(|_| self.try_lock().ok_or_else(spin_loop).ok())
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        if let Some(guard) = self.try_lock() {
            return guard;
        }
        let mut word = self.poll();
        if let Some(guard) = (word == FREE).then(|| self.try_lock()).flatten() {
            return guard;
        }
        while word == AWAITED || self.word.swap(AWAITED, Acquire) != FREE {
            futex_wait(&self.word, AWAITED, None);
            word = self.poll();
        }
        self.guard()
    }

    fn poll(&self) -> u32 {
        let look = |_| {
            Some(self.word.load(Relaxed)).filter(|&word| word != HELD).ok_or_else(spin_loop).ok()
        };
        (0..POLLS).find_map(look).unwrap_or(HELD)
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        self.data = None;
        if self.mutex.word.swap(FREE, Release) == AWAITED {
            futex_wake_one(&self.mutex.word);
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.data.as_ref().expect("held")
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.data.as_mut().expect("held")
    }
}

#[derive(Default)]
pub(crate) struct Condvar(AtomicU32);

impl Condvar {
    pub(crate) fn notify_one(&self) {
        self.0.fetch_add(1, Relaxed);
        futex_wake_one(&self.0);
    }

    pub(crate) fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        let (seen, mutex) = (self.0.load(Relaxed), guard.mutex);
        drop(guard);
        futex_wait(&self.0, seen, None);
        mutex.lock()
    }
}
