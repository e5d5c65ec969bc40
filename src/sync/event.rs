//! A count of notifications that any number of threads can sleep on.
//!
//! A sleeper reads the count, checks its condition, and sleeps only while the count is the same. A
//! notifier changes the condition and then the count. So either the sleeper's check sees the
//! change, or its sleep sees the count. Nobody takes a lock, and only the first notifier after a
//! sleep makes a system call.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Wake;

use super::Time;
use crate::sys::{self, AtomicU32};

/// Below the count: a thread may be asleep.
const SLEEPING: u32 = 1;

#[derive(Default)]
pub(crate) struct Event(AtomicU32);

/// The count at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Seen(u32);

impl Event {
    #[cold]
    pub(crate) fn notify(&self) {
        // The carry clears the flag.
        let next = |word: u32| Some((word | SLEEPING).wrapping_add(1));
        // ORDERING: pairs with `seen`: whoever sees the new count sees the reason for it.
        let (Ok(old) | Err(old)) = self.0.fetch_update(Release, Relaxed, next);
        if old & SLEEPING != 0 {
            sys::futex_wake_all(&self.0);
        }
    }

    pub(crate) fn seen(&self) -> Seen {
        // ORDERING: pairs with `notify`.
        Seen(self.0.load(Acquire) | SLEEPING)
    }

    /// Sleeps until there has been a notification since `seen`. Returns false if the deadline came
    /// first.
    pub(crate) fn wait(&self, Seen(asleep): Seen, deadline: Time) -> bool {
        let flag = |word| (word | SLEEPING == asleep).then_some(asleep);
        while self.0.fetch_update(Relaxed, Relaxed, flag).is_ok() {
            if !deadline.sleep_on(&self.0, asleep) {
                return false;
            }
        }
        true
    }

    /// Sleeps until `is_done`, which must arrange for a notification whenever it returns false.
    /// It is called once more when time is up.
    pub(crate) fn wait_until(&self, deadline: Time, mut is_done: impl FnMut() -> bool) -> bool {
        loop {
            let seen = self.seen();
            if is_done() {
                return true;
            }
            if deadline.has_passed() {
                return false;
            }
            self.wait(seen, deadline);
        }
    }
}

impl Wake for Event {
    fn wake(self: Arc<Self>) {
        self.notify();
    }
}
