//! What a model dictates to the system, and what it learns from it. Reset for every execution.

use std::cell::RefCell;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Script {
    pub(super) elapsed: Duration,
    /// Whether a timed sleep ends by its timer. If not, only a wake-up ends it.
    pub(super) timers_fire: bool,
    pub(super) spurious_wakes: usize,
    pub(super) failing_spawns: usize,
    /// Whether callers' thread settings differ from the pool's.
    pub(super) callers_are_foreign: bool,
    pub(super) denies_raising_priority: bool,
    pub(super) futex_sleeps: usize,
    pub(super) parks: usize,
    pub(super) exited_threads: usize,
    pub(super) unjoined_threads: usize,
}

std::thread_local! {
    static SCRIPT: RefCell<Script> = RefCell::default();
    static START: Instant = Instant::now();
}

pub(super) fn with<R>(access: impl FnOnce(&mut Script) -> R) -> R {
    SCRIPT.with_borrow_mut(access)
}

/// Uses up one of a scripted number of events, if any is left.
pub(super) fn take(count: impl FnOnce(&mut Script) -> &mut usize) -> bool {
    with(|script| {
        let count = count(script);
        count.checked_sub(1).map(|left| *count = left).is_some()
    })
}

pub(crate) fn now() -> Instant {
    START.with(|start| *start) + with(|script| script.elapsed)
}
