//! The Unixes. They differ in `system`, `level` and `exit`, and share the rest.
#![allow(unsafe_code)]

mod cpus;
#[cfg_attr(target_vendor = "apple", path = "exit_by_destructor.rs")]
mod exit;
mod floating_point;
mod fork;
#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux_level.rs")]
#[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), path = "posix_level.rs")]
mod level;
mod room;
mod settings;
#[cfg_attr(any(target_os = "linux", target_os = "android"), path = "linux.rs")]
#[cfg_attr(target_vendor = "apple", path = "apple.rs")]
#[cfg_attr(target_os = "freebsd", path = "freebsd.rs")]
mod system;
pub(super) mod thread;

use std::ffi::{CString, c_int};
use std::io;

pub(crate) use floating_point::reset_floating_point;
pub(crate) use level::Level;
pub(crate) use settings::ThreadSettings;
pub(super) use system::futex;
pub(crate) use system::{MAX_NAME_BYTES, current_cpu, thread_id};

pub(crate) mod process {
    pub(crate) use super::fork::{fork_count, watch_for_forks};
    pub(crate) use super::room::check_room;

    /// Only Windows has such a lock.
    pub(crate) fn holds_loader_lock() -> bool {
        false
    }

    /// Here the other threads run until the very end.
    pub(crate) fn has_lost_its_threads() -> bool {
        false
    }
}

pub(crate) fn set_name(name: &str) {
    system::set_name(&CString::new(name).unwrap_or_default());
}

pub(crate) fn set_affinity(cpus: &[usize]) -> io::Result<()> {
    system::set_cpus(&cpus::Cpus::of(cpus))
}

/// For a call that returns -1 and sets `errno`.
fn check<T: From<i8> + PartialEq>(result: T) -> io::Result<T> {
    if result == T::from(-1) { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// For a call that returns its error's code, as the `pthread` ones do.
fn check_code(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
