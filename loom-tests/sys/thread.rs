//! Threads whose creation can fail, and which can be joined without waiting.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{script, sleep};

/// In words.
pub(super) const STACK_SIZE: usize = 1 << 15;
pub(super) const SPAWN_ERROR: i32 = 11;

/// Something that happens once, and that threads can wait for.
#[derive(Clone, Default)]
pub(super) struct Flag(Arc<loom::sync::atomic::AtomicBool>);

impl Flag {
    pub(super) fn set(&self) {
        self.0.swap(true, Release);
        sleep::wake_all(&*self.0);
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.compare_exchange(true, true, Acquire, Relaxed).is_ok()
    }

    pub(super) fn wait(&self) {
        while !self.is_set() {
            sleep::sleep_on(&*self.0);
        }
    }
}

pub(crate) struct ThreadHandle {
    exited: Flag,
}

impl ThreadHandle {
    pub(crate) fn join(self) {
        self.exited.wait();
        script::with(|script| script.unjoined_threads -= 1);
    }

    pub(crate) fn try_join(self) -> Result<(), Self> {
        if !self.exited.is_set() {
            return Err(self);
        }
        script::with(|script| script.unjoined_threads -= 1);
        Ok(())
    }
}

pub(crate) fn spawn(
    _name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    if script::take(|script| &mut script.failing_spawns) {
        return Err(io::Error::from_raw_os_error(SPAWN_ERROR));
    }
    script::with(|script| {
        script.unjoined_threads += 1;
        script.last_stack_size = stack_size;
    });
    let exited = Flag::default();
    let handle = ThreadHandle { exited: exited.clone() };
    if script::take(|script| &mut script.empty_spawns) {
        exited.set();
    } else {
        script::with(|script| script.live_threads += 1);
        loom::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            body();
            script::with(|script| script.exited_threads += 1);
            exited.set();
            script::with(|script| script.live_threads -= 1);
            sleep::end_settling_if_quiet();
        })?;
    }
    Ok(handle)
}
