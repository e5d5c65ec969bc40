//! Sleeping on a word on macOS, through the calls that libc++ makes for `std::atomic::wait`. They
//! are not public, but the public ones need macOS 14.4, and libc++'s own wait has no timeout.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

const COMPARE_AND_WAIT: u32 = 1;
const WAKE_ALL: u32 = 0x100;
const FOREVER: u32 = 0;

unsafe extern "C" {
    // They only read the word, and the reference keeps it there.
    safe fn __ulock_wait(operation: u32, word: &AtomicU32, expected: u64, micros: u32) -> c_int;
    safe fn __ulock_wake(operation: u32, word: &AtomicU32, unused: u64) -> c_int;
}

pub(crate) fn wait(word: &AtomicU32, expected: u32) {
    __ulock_wait(COMPARE_AND_WAIT, word, expected.into(), FOREVER);
}

pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
    let micros = timeout.as_nanos().div_ceil(1000).try_into().expect("at most an hour");
    if micros != FOREVER {
        __ulock_wait(COMPARE_AND_WAIT, word, expected.into(), micros);
    }
}

pub(crate) fn wake_one(word: &AtomicU32) {
    __ulock_wake(COMPARE_AND_WAIT, word, 0);
}

pub(crate) fn wake_all(word: &AtomicU32) {
    __ulock_wake(COMPARE_AND_WAIT | WAKE_ALL, word, 0);
}
