//! macOS and iOS, which have no CPU sets.

#[cfg_attr(target_os = "macos", path = "macos_futex.rs")]
#[cfg_attr(target_os = "ios", path = "ios_futex.rs")]
pub(in crate::sys) mod futex;

use std::ffi::{CStr, c_int};
use std::io;

use super::cpus::Cpus;
use crate::sys::Priority;

pub(crate) const MAX_NAME_BYTES: usize = 63;

pub(super) fn set_name(name: &CStr) {
    // SAFETY: reads one NUL-terminated string.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

/// As `sample` and `lldb` show it.
pub(crate) fn thread_id() -> u64 {
    let mut id = 0;
    // SAFETY: the thread is the caller, and the pointer is to a live local.
    unsafe { libc::pthread_threadid_np(libc::pthread_self(), &mut id) };
    id
}

/// The CPU that the calling thread is on. Asking reads a register.
#[inline]
pub(crate) fn current_cpu() -> Option<u32> {
    let mut cpu = 0;
    // SAFETY: the pointer is to a live local.
    (unsafe { libc::pthread_cpu_number_np(&mut cpu) } == 0).then_some(cpu as u32)
}

/// Every policy spans 15 to 47, around a default of 31.
pub(super) fn ordinary_priority(priority: Priority) -> Option<c_int> {
    Some(match priority {
        Priority::Lowest => 15,
        Priority::Low => 23,
        Priority::Normal => 31,
        Priority::High => 39,
        Priority::Highest => 47,
    })
}

/// Any less would be below some ordinary threads. Unlike theirs, it does not decay with use.
pub(super) fn real_time_priority(_level: u8) -> c_int {
    47
}

pub(super) fn own_cpus() -> Cpus {
    Cpus::NONE
}

pub(super) fn main_thread_cpus() -> Cpus {
    Cpus::NONE
}

pub(super) fn set_cpus(_cpus: &Cpus) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
