//! A count that one thread or task can wait out: a handle's one job, a scope's many, or threads
//! that are starting.
//!
//! The waiter sets a flag in the count's own word. So either it sees the last count-down, or that
//! sees the flag and wakes it.
//!
//! SOUNDNESS: a scope frees what its jobs borrow as soon as `wait` returns true. That must never
//! happen before every `count_up` has its `count_down`, and `wait` must not unwind.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Poll, Waker};

use super::Time;
use crate::sys::{self, AtomicU32, Mutex};

const HAS_THREAD: u32 = 1;
const HAS_WAKER: u32 = 2;
const ONE: u32 = 4;

/// Something that owns a latch, and that a worker keeps alive while it counts down.
pub(crate) trait Completion: Send + Sync {
    fn latch(&self) -> &Latch;
}

pub(crate) struct Latch {
    word: AtomicU32,
    /// Whoever counts down never blocks on this.
    waker: Mutex<Option<Waker>>,
}

impl Latch {
    pub(crate) fn new(count: u32) -> Self {
        Self { word: AtomicU32::new(count * ONE), waker: Mutex::default() }
    }

    /// Tells latches apart for as long as they live.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline]
    pub(crate) fn count_up(&self) {
        self.word.fetch_add(ONE, Relaxed);
    }

    /// Returns whether the caller must call `wake`.
    #[inline]
    #[must_use]
    pub(crate) fn count_down(&self) -> bool {
        // ORDERING: Release pairs with `is_open` and `flag`; Acquire pairs with `flag`.
        (ONE + 1..2 * ONE).contains(&self.word.fetch_sub(ONE, AcqRel))
    }

    /// Runs user code if a task is waiting.
    #[cold]
    pub(crate) fn wake(&self) {
        if self.word.load(Relaxed) & HAS_THREAD != 0 {
            sys::futex_wake_one(&self.word);
        }
        // If the task holds the lock, it is in `poll` and has yet to read the count.
        let waker = self.waker.try_lock().and_then(|mut waker| waker.take());
        waker.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn count_down_and_wake(&self) {
        if self.count_down() {
            self.wake();
        }
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        // ORDERING: pairs with `count_down`.
        self.word.load(Acquire) < ONE
    }

    fn flag(&self, flag: u32) -> u32 {
        // ORDERING: both halves pair with `count_down`. The Release shows it the unlocked waker.
        self.word.fetch_or(flag, AcqRel) | flag
    }

    pub(crate) fn poll(&self, waker: Waker) -> Poll<()> {
        let replaced = self.waker.lock().replace(waker);
        let is_open = self.flag(HAS_WAKER) < ONE;
        drop(replaced);
        if is_open { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Sleeps until the count is zero. Returns false if the deadline came first.
    pub(crate) fn wait(&self, deadline: Time) -> bool {
        while !self.is_open() {
            let word = self.flag(HAS_THREAD);
            if word >= ONE && !deadline.sleep_on(&self.word, word) {
                return false;
            }
        }
        true
    }
}
