//! Sleeping on a word on iOS, which has had public calls for it since 17.4.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

const SIZE: usize = size_of::<AtomicU32>();
/// No flags: the word is this process's alone.
const PRIVATE: u32 = 0;

pub(crate) fn wait(word: &AtomicU32, expected: u32) {
    // SAFETY: reads the word, which is live and has this size.
    unsafe { libc::os_sync_wait_on_address(word.as_ptr().cast(), expected.into(), SIZE, PRIVATE) };
}

/// A timeout of zero is an error, and so returns at once too.
pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
    let (word, clock) = (word.as_ptr().cast(), libc::OS_CLOCK_MACH_ABSOLUTE_TIME);
    let (expected, nanos) = (expected.into(), timeout.as_nanos() as u64);
    // SAFETY: reads the word, which is live and has this size.
    unsafe {
        libc::os_sync_wait_on_address_with_timeout(word, expected, SIZE, PRIVATE, clock, nanos)
    };
}

pub(crate) fn wake_one(word: &AtomicU32) {
    // SAFETY: uses only the word's address.
    unsafe { libc::os_sync_wake_by_address_any(word.as_ptr().cast(), SIZE, PRIVATE) };
}

pub(crate) fn wake_all(word: &AtomicU32) {
    // SAFETY: uses only the word's address.
    unsafe { libc::os_sync_wake_by_address_all(word.as_ptr().cast(), SIZE, PRIVATE) };
}
