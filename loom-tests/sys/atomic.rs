//! Loom's atomics, mended so that it tries a write ahead of every earlier load.
//!
//! Loom tries a write ahead of only the last access to its word. So when a thread loads a word and
//! then writes it, as a scan does, its own load hides another thread's. Here each load first
//! touches a mark of its own, which the next writer touches too. A mark is a condition variable
//! that has no waiter, so it orders nothing.

use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::{Arc, Mutex};

use loom::sync::Condvar;
use loom::thread::{self, ThreadId};

use super::script;

/// How many loads may be out of date in one execution. Without a limit, a write might never be
/// seen.
const STALE_LOADS: usize = 16;

/// What loom does not tell about a word.
#[derive(Default)]
struct Accesses<T> {
    newest: Mutex<T>,
    /// Those since the last write, the latest last.
    readers: Mutex<Vec<(ThreadId, Arc<Condvar>)>>,
}

impl<T: Copy + PartialEq> Accesses<T> {
    fn new(value: T) -> Self {
        Self { newest: Mutex::new(value), readers: Mutex::default() }
    }

    fn newest(&self) -> T {
        *self.newest.lock().unwrap()
    }

    fn load(&self, load: impl FnOnce() -> T) -> T {
        let (own, mark) = (thread::current().id(), Arc::new(Condvar::new()));
        mark.notify_one();
        let value = load();
        let mut readers = self.readers.lock().unwrap();
        readers.retain(|(reader, _)| *reader != own);
        readers.push((own, mark));
        if value != self.newest() {
            script::with(|script| script.stale_loads += 1);
            script::with(|script| script.is_narrow).then(loom::skip_branch);
        }
        value
    }

    /// `change` gives the new value from the old one.
    fn write<R>(&self, write: impl FnOnce() -> R, change: impl FnOnce(T) -> T) -> R {
        let mut hidden = self.readers.lock().unwrap().clone();
        hidden.pop();
        hidden.retain(|(reader, _)| *reader != thread::current().id());
        hidden.iter().for_each(|(_, mark)| mark.notify_one());
        let result = write();
        self.readers.lock().unwrap().clear();
        *self.newest.lock().unwrap() = change(self.newest());
        result
    }
}

macro_rules! atomic {
    ($name:ident, $type:ty, $($method:ident: $change:expr),*) => {
        #[derive(Default)]
        pub(crate) struct $name {
            value: loom::sync::atomic::$name,
            accesses: Accesses<$type>,
        }

        #[allow(dead_code, reason = "each type uses some of the methods")]
        impl $name {
            pub(crate) fn new(value: $type) -> Self {
                Self { value: loom::sync::atomic::$name::new(value), accesses: Accesses::new(value) }
            }

            /// Outside a race this gives the newest value, where loom would give the oldest.
            pub(crate) fn load(&self, ordering: Ordering) -> $type {
                if script::with(|script| !script.is_exploring || script.stale_loads >= STALE_LOADS) {
                    return self.newest(ordering);
                }
                self.accesses.load(|| self.value.load(ordering))
            }

            /// Loom's failed exchanges are never out of date.
            pub(super) fn newest(&self, ordering: Ordering) -> $type {
                let unlikely = !self.accesses.newest();
                let exchange = self.compare_exchange(unlikely, unlikely, ordering, ordering);
                exchange.unwrap_or_else(|value| value)
            }

            /// A swap, because loom gives impossible values when a store races with one.
            pub(crate) fn store(&self, value: $type, ordering: Ordering) {
                // To write what is there already would only have loads choose between equal values.
                let is_there = ordering == Relaxed
                    && self.accesses.newest() == value
                    && self.newest(Relaxed) == value;
                if !is_there {
                    self.swap(value, ordering);
                }
            }

            pub(crate) fn swap(&self, value: $type, ordering: Ordering) -> $type {
                self.accesses.write(|| self.value.swap(value, ordering), |_| value)
            }

            pub(crate) fn compare_exchange(
                &self,
                expected: $type,
                new: $type,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$type, $type> {
                let exchange = || self.value.compare_exchange(expected, new, success, failure);
                self.accesses.write(exchange, |old| if old == expected { new } else { old })
            }

            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut change: impl FnMut($type) -> Option<$type>,
            ) -> Result<$type, $type> {
                let mut seen = self.load(failure);
                while let Some(new) = change(seen) {
                    match self.compare_exchange(seen, new, success, failure) {
                        Err(newer) => seen = newer,
                        replaced => return replaced,
                    }
                }
                Err(seen)
            }

            $(pub(crate) fn $method(&self, value: $type, ordering: Ordering) -> $type {
                self.accesses.write(|| self.value.$method(value, ordering), |old| $change(old, value))
            })*
        }
    };
}

macro_rules! integer {
    ($name:ident, $type:ty) => {
        atomic!(
            $name, $type,
            fetch_add: <$type>::wrapping_add,
            fetch_sub: <$type>::wrapping_sub,
            fetch_and: std::ops::BitAnd::bitand,
            fetch_or: std::ops::BitOr::bitor,
            fetch_max: Ord::max,
            fetch_min: Ord::min
        );
    };
}

atomic!(AtomicBool, bool,);
integer!(AtomicIsize, isize);
integer!(AtomicU32, u32);
integer!(AtomicU64, u64);
integer!(AtomicUsize, usize);
