//! Windows.
#![allow(unsafe_code)]

pub(crate) mod process;
mod settings;
pub(super) mod thread;

use windows_sys::Win32::System::Kernel::PROCESSOR_NUMBER;
use windows_sys::Win32::System::Threading as win;

pub(crate) use settings::{Level, ThreadSettings, set_affinity};

/// The limit is 32,767 UTF-16 units, and no character has more units than bytes.
pub(crate) const MAX_NAME_BYTES: usize = 32_766;

pub(crate) fn set_name(name: &str) {
    let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
    // SAFETY: the pseudo-handle is always valid, and `name` is NUL-terminated.
    unsafe { win::SetThreadDescription(win::GetCurrentThread(), name.as_ptr()) };
}

/// As debuggers show it.
pub(crate) fn thread_id() -> u64 {
    // SAFETY: takes no pointers.
    unsafe { win::GetCurrentThreadId() }.into()
}

/// A number for the CPU that the calling thread is on. Asking reads a register.
#[inline]
pub(crate) fn current_cpu() -> Option<u32> {
    let mut cpu = PROCESSOR_NUMBER::default();
    // SAFETY: the pointer is to a live local.
    unsafe { win::GetCurrentProcessorNumberEx(&mut cpu) };
    Some(u32::from(cpu.Group) << 8 | u32::from(cpu.Number))
}

/// Every thread starts in the default mode.
pub(crate) fn reset_floating_point() {}

pub(super) mod futex {
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    pub(crate) use atomic_wait::{wait, wake_all, wake_one};

    /// Rounds up to a millisecond. The system may add a timer tick, which is 15.6 ms by default.
    pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
        let millis = timeout.as_nanos().div_ceil(1_000_000).try_into().expect("at most an hour");
        let (word, expected) = (word.as_ptr().cast(), (&raw const expected).cast());
        // SAFETY: reads this many bytes of both, and both are live.
        unsafe { super::win::WaitOnAddress(word, expected, size_of::<u32>(), millis) };
    }
}
