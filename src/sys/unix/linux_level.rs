//! A thread's priority on Linux and Android.

use std::ffi::c_int;
use std::io;

use rustix::process::{Pid, getpid, getpriority_process, setpriority_process};

use super::check;
use crate::sys::{Priority, Scheduling};

/// Android's `libc` has it under another name.
const SCHED_OTHER: c_int = 0;

/// A thread's scheduling policy and its priorities. It keeps its nice value under every policy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level {
    /// May include `SCHED_RESET_ON_FORK`.
    policy: c_int,
    /// 0 under an ordinary policy.
    real_time: c_int,
    nice: c_int,
}

impl Level {
    pub(crate) fn current() -> io::Result<Self> {
        Self::of_thread(None)
    }

    pub(super) fn of_main_thread() -> io::Result<Self> {
        Self::of_thread(Some(getpid()))
    }

    // The scheduler calls are raw because musl's wrappers only return `ENOSYS`.
    fn of_thread(thread: Option<Pid>) -> io::Result<Self> {
        let (id, mut real_time) = (Pid::as_raw(thread), 0);
        // SAFETY: writes the kernel's `sched_param`, which is one `int`.
        check(unsafe { libc::syscall(libc::SYS_sched_getparam, id, &raw mut real_time) })?;
        // SAFETY: takes no pointers.
        let policy = check(unsafe { libc::syscall(libc::SYS_sched_getscheduler, id) })? as c_int;
        Ok(Self { policy, real_time, nice: getpriority_process(thread)? })
    }

    pub(crate) fn with(self, scheduling: Scheduling) -> Self {
        // Only a privileged thread may clear this.
        let reset_flag = self.policy & libc::SCHED_RESET_ON_FORK;
        match scheduling {
            Scheduling::RealTime(level) => {
                Self { policy: libc::SCHED_FIFO | reset_flag, real_time: level.into(), ..self }
            }
            Scheduling::Ordinary(priority) => Self {
                policy: if self.real_time == 0 { self.policy } else { SCHED_OTHER | reset_flag },
                real_time: 0,
                nice: match priority {
                    Priority::Lowest => 19,
                    Priority::Low => 10,
                    Priority::Normal => 0,
                    Priority::High => -10,
                    Priority::Highest => -20,
                },
            },
        }
    }

    /// A level from which both can be reached without privilege.
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            policy: if other.real_time > 0 { other.policy } else { self.policy },
            real_time: self.real_time.max(other.real_time),
            nice: self.nice.min(other.nice),
        }
    }

    /// Takes the calling thread from `self` to `new`.
    pub(crate) fn change_to(self, new: Self) -> io::Result<()> {
        // First, because leaving a real-time policy is never denied, and cannot always be undone.
        setpriority_process(None, new.nice)?;
        self.change_policy_to(new)
    }

    /// As `change_to`, but a nice value that is denied does not keep the policy from changing.
    pub(super) fn approach(self, new: Self) {
        let _ = self.change_to(new).or_else(|_| self.change_policy_to(new));
    }

    fn change_policy_to(self, new: Self) -> io::Result<()> {
        if (self.policy, self.real_time) != (new.policy, new.real_time) {
            // SAFETY: reads the kernel's `sched_param`, which is one `int`.
            check(unsafe {
                libc::syscall(libc::SYS_sched_setscheduler, 0, new.policy, &raw const new.real_time)
            })?;
        }
        Ok(())
    }
}
