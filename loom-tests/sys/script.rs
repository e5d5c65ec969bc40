//! What a model dictates to the system, and what it learns from it. Reset for every execution.

use std::cell::RefCell;
use std::time::Duration;

use loom::thread::ThreadId;

#[derive(Default)]
pub(super) struct Script {
    pub(super) is_exploring: bool,
    /// Whether an execution tries no more alternatives once a load has been out of date.
    pub(super) is_narrow: bool,
    pub(super) stale_loads: usize,
    pub(super) clock: Duration,
    /// How many timed sleeps run out at once. The rest need a wake-up, or `pass_time`.
    pub(super) timeouts: usize,
    pub(super) spurious_wakes: usize,
    pub(super) failing_spawns: usize,
    /// How many new threads exit without running their body.
    pub(super) empty_spawns: usize,
    /// Who has slept on a futex.
    pub(super) sleepers: Vec<ThreadId>,
    pub(super) last_stack_size: usize,
    pub(super) live_threads: usize,
    pub(super) exited_threads: usize,
    pub(super) unjoined_threads: usize,
}

std::thread_local! {
    static SCRIPT: RefCell<Script> = RefCell::default();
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
