//! The machine's threads, and their thread-locals.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;
use std::{io, ptr};

use super::{AtomicU32, futex_wait, futex_wake_all};
use crate::machine::{self, cost};

/// The word is 1 once the thread has ended.
pub(crate) struct ThreadHandle(Arc<AtomicU32>);

impl ThreadHandle {
    pub(crate) fn new(body: impl FnOnce() + 'static) -> Self {
        let has_ended = Arc::new(AtomicU32::new(0));
        let handle = Self(Arc::clone(&has_ended));
        machine::spawn(move || {
            body();
            has_ended.store(1, Release);
            futex_wake_all(&has_ended);
        });
        handle
    }

    pub(crate) fn join(self) {
        while self.0.load(Acquire) == 0 {
            futex_wait(&self.0, 0, None);
        }
    }

    pub(crate) fn try_join(self) -> Result<(), Self> {
        if self.0.load(Acquire) == 0 { Err(self) } else { Ok(()) }
    }
}

pub(crate) fn spawn(
    _: String,
    _: usize,
    body: impl FnOnce() + 'static,
) -> io::Result<ThreadHandle> {
    Ok(ThreadHandle::new(body))
}

pub(crate) fn cpu_count() -> usize {
    machine::allowed_cores().count_ones() as usize
}

pub(crate) fn sleep(time: Duration) {
    futex_wait(&AtomicU32::new(0), 0, Some(time));
}

pub(crate) fn yield_now() {
    machine::spend(cost::SYSTEM_CALL);
    machine::give_way();
}

pub(crate) struct LocalKey<T>(pub(crate) fn() -> T);

impl<T> LocalKey<T> {
    pub(crate) fn with<R>(&'static self, access: impl FnOnce(&T) -> R) -> R {
        access(&machine::local(ptr::from_ref(self).addr(), self.0))
    }

    pub(crate) fn try_with<R>(
        &'static self,
        access: impl FnOnce(&T) -> R,
    ) -> Result<R, Infallible> {
        Ok(self.with(access))
    }
}

macro_rules! simulated_thread_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = const $init:block;)*) => {
        $(static $name: $crate::sys::LocalKey<$type> = $crate::sys::LocalKey(|| $init);)*
    };
}
pub(crate) use simulated_thread_local;
