//! Loom's atomics, mended so that no schedule is missed, and a futex on top of them.

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{self, Relaxed};

use super::script;

/// Threads that sleep on one thing.
#[derive(Default)]
pub(super) struct Site {
    sleepers: Mutex<Vec<loom::thread::Thread>>,
}

impl Site {
    /// No other thread runs between the last loom operation and the sleep.
    pub(super) fn sleep(&self) {
        self.sleepers.lock().unwrap().push(loom::thread::current());
        loom::thread::park();
    }

    pub(super) fn wake(&self) {
        self.sleepers.lock().unwrap().drain(..).for_each(|sleeper| sleeper.unpark());
    }
}

macro_rules! atomic {
    ($name:ident, $type:ty) => {
        #[derive(Default)]
        pub(crate) struct $name {
            value: loom::sync::atomic::$name,
            shadow: loom::sync::atomic::AtomicU32,
            #[allow(dead_code, reason = "only a futex has sleepers")]
            site: Site,
        }

        #[allow(dead_code, reason = "each type uses some of the methods")]
        impl $name {
            pub(crate) fn new(value: $type) -> Self {
                let value = loom::sync::atomic::$name::new(value);
                Self { value, shadow: Default::default(), site: Site::default() }
            }

            /// Loom remembers only the last access to an atomic. So when a thread loads a word and
            /// then writes it, as a scan does, its own load hides another thread's. Writing to a
            /// shadow makes loads conflict with each other, and orders nothing.
            pub(crate) fn load(&self, ordering: Ordering) -> $type {
                self.shadow.fetch_add(1, Relaxed);
                self.value.load(ordering)
            }

            /// A swap, because loom gives impossible values when a store races with one.
            pub(crate) fn store(&self, value: $type, ordering: Ordering) {
                self.value.swap(value, ordering);
            }

            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                change: impl Fn($type) -> Option<$type>,
            ) -> Result<$type, $type> {
                self.shadow.fetch_add(1, Relaxed);
                self.value.fetch_update(success, failure, change)
            }
        }

        impl Deref for $name {
            type Target = loom::sync::atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.value
            }
        }
    };
}

atomic!(AtomicBool, bool);
atomic!(AtomicIsize, isize);
atomic!(AtomicU32, u32);
atomic!(AtomicU64, u64);
atomic!(AtomicUsize, usize);

pub(crate) fn futex_wait(word: &AtomicU32, expected: u32) {
    // Like the kernel, a read-modify-write sees the newest value.
    if word.fetch_add(0, Relaxed) == expected && !script::take(|script| &mut script.spurious_wakes)
    {
        script::with(|script| script.futex_sleeps += 1);
        word.site.sleep();
    }
}

pub(crate) fn futex_wake(word: &AtomicU32) {
    word.fetch_add(0, Relaxed);
    word.site.wake();
}
