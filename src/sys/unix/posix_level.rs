//! A thread's priority where `pthread_setschedparam` sets it: on Apple's systems and FreeBSD.

use std::ffi::c_int;
use std::{io, mem};

use super::{check_code, system};
use crate::sys::{Priority, Scheduling};

/// Ordered by urgency. One that is unsupported comes last, so that `max` does not hide it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Ordinary { priority: c_int },
    RealTime { priority: c_int, policy: c_int },
    Unsupported,
}

fn parameters(priority: c_int) -> libc::sched_param {
    // SAFETY: `sched_param` is plain integers, for which zero is valid.
    let mut parameters: libc::sched_param = unsafe { mem::zeroed() };
    parameters.sched_priority = priority;
    parameters
}

impl Level {
    pub(crate) fn current() -> io::Result<Self> {
        let (mut policy, mut parameters) = (0, parameters(0));
        // SAFETY: the thread is the caller, and both pointers are to live locals.
        check_code(unsafe {
            libc::pthread_getschedparam(libc::pthread_self(), &mut policy, &mut parameters)
        })?;
        let priority = parameters.sched_priority;
        Ok(match policy {
            libc::SCHED_OTHER => Self::Ordinary { priority },
            policy => Self::RealTime { priority, policy },
        })
    }

    /// No public call finds the main thread, so this is the level that it starts with.
    pub(super) fn of_main_thread() -> io::Result<Self> {
        Ok(Self::current()?.with(Scheduling::Ordinary(Priority::Normal)))
    }

    pub(crate) fn with(self, scheduling: Scheduling) -> Self {
        match scheduling {
            Scheduling::Ordinary(priority) => system::ordinary_priority(priority)
                .map_or(Self::Unsupported, |priority| Self::Ordinary { priority }),
            Scheduling::RealTime(level) => Self::RealTime {
                priority: system::real_time_priority(level),
                policy: libc::SCHED_FIFO,
            },
        }
    }

    /// Takes the calling thread from `self` to `new`.
    pub(crate) fn change_to(self, new: Self) -> io::Result<()> {
        let (policy, priority) = match new {
            Self::Ordinary { priority } => (libc::SCHED_OTHER, priority),
            Self::RealTime { priority, policy } => (policy, priority),
            Self::Unsupported => return Err(io::ErrorKind::Unsupported.into()),
        };
        // SAFETY: the thread is the caller, and the parameters are read only during the call.
        check_code(unsafe {
            libc::pthread_setschedparam(libc::pthread_self(), policy, &parameters(priority))
        })
    }

    /// As `change_to`, as far as the system allows.
    pub(super) fn approach(self, new: Self) {
        let _ = self.change_to(new);
    }
}
