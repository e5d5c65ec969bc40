//! Waiters that are woken to look again, oldest first.
//!
//! Only waiters ever block on the list's lock. A notifier records the wake-ups that it owes and
//! delivers them if the lock is free; if it is not, the holder delivers them on its way out. Wakers
//! run with the lock released, so they may panic, or drop the future that they wake.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::task::Poll;

use crate::sync::panics::Panics;
use crate::sync::waiter::{self, Deadline, Waiter};
use crate::sys::{self, AtomicU64, Mutex};

/// In `owed`: everyone is to be woken.
const ALL: u64 = 1 << 63;

#[derive(Default)]
struct Queue {
    waiters: BTreeMap<u64, Waiter>,
    last_key: u64,
}

#[derive(Default)]
pub(crate) struct WaitList {
    owed: AtomicU64,
    queue: Mutex<Queue>,
}

impl WaitList {
    /// Records one wake-up for a later `deliver`. Takes no lock and runs no user code.
    pub(crate) fn owe_one(&self) {
        // ORDERING: pairs with the swap in `deliver`: a waiter that is woken, or that enters the
        // list afterwards, sees the reason.
        self.owed.fetch_add(1, Release);
    }

    #[cold]
    pub(crate) fn wake_one(&self, panics: &Panics) {
        self.owe_one();
        self.deliver(panics);
    }

    #[cold]
    pub(crate) fn wake_all(&self, panics: &Panics) {
        // ORDERING: as in `owe_one`.
        self.owed.fetch_or(ALL, Release);
        self.deliver(panics);
    }

    pub(crate) fn deliver(&self, panics: &Panics) {
        loop {
            // ORDERING: pairs with itself. A notifier writes `owed` and then tries the lock; a
            // holder unlocks and then reads `owed`. One of them must see the other's write.
            sys::fence(SeqCst);
            if self.owed.load(Relaxed) == 0 {
                return;
            }
            let Some(mut queue) = self.queue.try_lock() else {
                return;
            };
            // ORDERING: pairs with `owe_one` and `wake_all`.
            let owed = self.owed.swap(0, Acquire);
            let (first, rest) = queue.take_oldest(owed);
            drop(queue);
            for waiter in first.into_iter().chain(rest) {
                panics.contain(|| waiter.wake());
            }
        }
    }

    fn edit<R>(&self, panics: &Panics, edit: impl FnOnce(&mut Queue) -> R) -> R {
        let result = edit(&mut self.queue.lock());
        self.deliver(panics);
        result
    }

    pub(crate) fn place<'a>(&'a self, panics: &'a Panics) -> Place<'a> {
        Place { list: self, panics, key: 0, has_entered: false }
    }

    /// Blocks until `is_done`, which must arrange for `wake_all` whenever it returns false.
    /// Returns false if the deadline came first.
    pub(crate) fn wait_until(
        &self,
        panics: &Panics,
        deadline: Deadline,
        is_done: impl Fn() -> bool,
    ) -> bool {
        let mut place = self.place(panics);
        let outcome = waiter::block_on(deadline, |waiter| {
            place.enter(waiter());
            if is_done() { Poll::Ready(()) } else { Poll::Pending }
        });
        place.leave(|| ());
        outcome.is_some()
    }
}

impl Queue {
    /// The first comes apart from the rest, so that the usual single wake-up allocates nothing.
    fn take_oldest(&mut self, count: u64) -> (Option<Waiter>, Vec<Waiter>) {
        let mut oldest = (0..count).map_while(|_| Some(self.waiters.pop_first()?.1));
        (oldest.next(), oldest.collect())
    }
}

/// One waiter's place in a list. It keeps its rank when it is woken in vain and enters again.
pub(crate) struct Place<'a> {
    list: &'a WaitList,
    panics: &'a Panics,
    key: u64,
    has_entered: bool,
}

impl Place<'_> {
    /// Uses up any wake-up since the last call: the caller must look again after this one.
    pub(crate) fn enter(&mut self, waiter: Waiter) {
        self.has_entered = true;
        let replaced = self.list.edit(self.panics, |queue| {
            if self.key == 0 {
                queue.last_key += 1;
                self.key = queue.last_key;
            }
            queue.waiters.insert(self.key, waiter)
        });
        self.panics.contain(|| drop(replaced));
    }

    /// Returns whether this place was woken since it last entered. Calls `if_last`, under the lock,
    /// if nobody is left.
    pub(crate) fn leave(&mut self, if_last: impl FnOnce()) -> bool {
        if !mem::take(&mut self.has_entered) {
            return false;
        }
        let waiter = self.list.edit(self.panics, |queue| {
            let waiter = queue.waiters.remove(&self.key);
            if queue.waiters.is_empty() {
                if_last();
            }
            waiter
        });
        let was_woken = waiter.is_none();
        self.panics.contain(|| drop(waiter));
        was_woken
    }
}
