//! The calling thread's signal mask, which the threads it creates inherit.
#![allow(unsafe_code)]

use std::{mem, ptr};

/// One bit per blocked signal.
pub(super) fn blocked() -> u128 {
    // SAFETY: `sigset_t` is plain integers, for which zero is valid.
    let mut mask: libc::sigset_t = unsafe { mem::zeroed() };
    // SAFETY: with no new set, the call only writes the current one to `mask`.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask) };
    let signals = 1..=(size_of_val(&mask) * 8).min(128) as i32;
    signals.fold(0, |bits, signal| {
        // SAFETY: `mask` is initialised and has a bit for `signal`.
        let is_blocked = unsafe { libc::sigismember(&mask, signal) } == 1;
        bits << 1 | u128::from(is_blocked)
    })
}
