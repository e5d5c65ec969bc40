//! The scripted clock, sleeping on an address, and the futex that the two make.

use std::cell::RefCell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{AtomicU32, script};

struct Sleeper {
    address: usize,
    deadline: Option<Duration>,
    thread: loom::thread::Thread,
}

/// Only its address is used.
static SETTLING: u8 = 0;

std::thread_local! {
    /// Empty between executions, as loom lets none end while a thread sleeps.
    static SLEEPERS: RefCell<Vec<Sleeper>> = RefCell::default();
}

/// No other thread runs between the last loom operation and the sleep.
fn sleep_until<T>(place: &T, deadline: Option<Duration>) {
    let (address, thread) = (ptr::from_ref(place).addr(), loom::thread::current());
    SLEEPERS.with_borrow_mut(|sleepers| sleepers.push(Sleeper { address, deadline, thread }));
    end_settling_if_quiet();
    loom::thread::park();
}

/// Lets the pool's threads run until each sleeps or has exited. If this yielded to them, loom would
/// never again give its caller an out-of-date value that it had seen before.
pub(super) fn settle() {
    if SLEEPERS.with_borrow(Vec::len) < script::with(|script| script.live_threads) {
        sleep_on(&SETTLING);
    }
}

pub(super) fn end_settling_if_quiet() {
    if SLEEPERS.with_borrow(Vec::len) > script::with(|script| script.live_threads) {
        wake_all(&SETTLING);
    }
}

fn wake_if(mut is_due: impl FnMut(&Sleeper) -> bool) {
    SLEEPERS.with_borrow_mut(|sleepers| {
        sleepers.retain(|sleeper| is_due(sleeper).then(|| sleeper.thread.unpark()).is_none());
    });
}

pub(super) fn sleep_on<T>(place: &T) {
    sleep_until(place, None);
}

pub(super) fn wake_all<T>(place: &T) {
    wake_if(|sleeper| sleeper.address == ptr::from_ref(place).addr());
}

pub(crate) fn nanos() -> u64 {
    script::with(|script| script.clock.as_nanos() as u64)
}

/// Moves the clock, and ends the timed sleeps that are over by then.
pub(super) fn pass_time(time: Duration) {
    let now = script::with(|script| {
        script.clock += time;
        script.clock
    });
    wake_if(|sleeper| sleeper.deadline.is_some_and(|deadline| deadline <= now));
}

pub(crate) fn sleep(time: Duration) {
    pass_time(time);
    yield_now();
}

/// Loom's own leaves a thread that has yielded to nobody to yield at its next chance, in every
/// schedule. One unpark ends that, and the park uses up the other.
pub(crate) fn yield_now() {
    loom::thread::yield_now();
    (0..2).for_each(|_| loom::thread::current().unpark());
    loom::thread::park();
}

pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    if word.newest(Relaxed) != expected || script::take(|script| &mut script.spurious_wakes) {
        return;
    }
    script::with(|script| script.sleepers.push(loom::thread::current().id()));
    match timeout {
        Some(timeout) if script::take(|script| &mut script.timeouts) => pass_time(timeout),
        _ => sleep_until(word, timeout.map(|timeout| Duration::from_nanos(nanos()) + timeout)),
    }
}

pub(crate) fn futex_wake_one(word: &AtomicU32) {
    word.newest(Relaxed);
    let mut wanted = Some(ptr::from_ref(word).addr());
    wake_if(|sleeper| wanted.take_if(|address| *address == sleeper.address).is_some());
}

pub(crate) fn futex_wake_all(word: &AtomicU32) {
    word.newest(Relaxed);
    wake_all(word);
}
