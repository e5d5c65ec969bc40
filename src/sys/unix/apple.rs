//! The calling thread's name and priority on macOS, which has no CPU sets.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int};
use std::{io, mem};

use super::signals;
use crate::runtime::priority::Priority;

pub(crate) const MAX_NAME_BYTES: usize = 63;

fn check(error: c_int) -> io::Result<()> {
    match error {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

fn blank_parameters() -> libc::sched_param {
    // SAFETY: `sched_param` is plain integers, for which zero is valid.
    unsafe { mem::zeroed() }
}

pub(crate) fn set_name(name: &str) {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: reads one NUL-terminated string.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

/// A scheduling policy and a priority within it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level {
    policy: c_int,
    priority: c_int,
}

impl Level {
    pub(crate) fn of(priority: Priority) -> Self {
        // `SCHED_OTHER` spans 15 to 47, around a default of 31.
        let priority = match priority {
            Priority::Lowest => 15,
            Priority::Low => 23,
            Priority::Normal => 31,
            Priority::High => 39,
            Priority::Highest => 47,
        };
        let policy = libc::SCHED_OTHER;
        Self { policy, priority }
    }

    pub(crate) fn current() -> io::Result<Self> {
        let (mut policy, mut parameters) = (0, blank_parameters());
        // SAFETY: the thread is the caller, and both pointers are to live locals.
        check(unsafe {
            libc::pthread_getschedparam(libc::pthread_self(), &mut policy, &mut parameters)
        })?;
        let priority = parameters.sched_priority;
        Ok(Self { policy, priority })
    }

    pub(crate) fn apply(self) -> io::Result<()> {
        let mut parameters = blank_parameters();
        parameters.sched_priority = self.priority;
        // SAFETY: the thread is the caller, and the pointer is to a live local.
        check(unsafe {
            libc::pthread_setschedparam(libc::pthread_self(), self.policy, &parameters)
        })
    }
}

pub(crate) fn set_affinity(_cpus: &[usize]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// What a new thread should take over from its creator.
#[derive(PartialEq)]
pub(crate) struct Inheritance {
    level: Option<Level>,
    blocked_signals: u128,
}

impl Inheritance {
    pub(crate) fn current() -> Self {
        Self { level: Level::current().ok(), blocked_signals: signals::blocked() }
    }

    /// Gives a new thread the part that the system does not pass on.
    pub(crate) fn adopt(&self) {
        // Setting a level opts the thread out of quality-of-service classes, so do it only if
        // needed.
        if let Some(level) = self.level.filter(|&own| Level::current().ok() != Some(own)) {
            // Another thread of this process holds this level, so it is allowed.
            let _ = level.apply();
        }
    }

    pub(crate) fn has_same_cpus_as(&self, _other: &Self) -> bool {
        true
    }
}
