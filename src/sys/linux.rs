//! The calling thread's name, priority and CPU set on Linux.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_long, c_ulong};
use std::io;

use super::signals;
use crate::runtime::priority::Priority;

pub(crate) const MAX_NAME_BYTES: usize = 15;

const WORD_BITS: usize = c_ulong::BITS as usize;
/// Room for the 8,192 CPUs that the kernel can be built for.
const MASK_WORDS: usize = 8192 / WORD_BITS;
type CpuMask = [c_ulong; MASK_WORDS];

fn check(result: c_long) -> io::Result<c_long> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

pub(crate) fn set_name(name: &str) {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: `PR_SET_NAME` reads one NUL-terminated string, and cannot fail on a valid one.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// A nice value, which Linux keeps per thread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level(c_int);

impl Level {
    pub(crate) fn of(priority: Priority) -> Self {
        Self(match priority {
            Priority::Lowest => 19,
            Priority::Low => 10,
            Priority::Normal => 0,
            Priority::High => -10,
            Priority::Highest => -20,
        })
    }

    pub(crate) fn current() -> io::Result<Self> {
        // The raw call returns `20 - nice`; the C wrapper's -1 could be a value or an error.
        // SAFETY: takes no pointers.
        let raw = unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, 0) };
        Ok(Self(20 - check(raw)? as c_int))
    }

    pub(crate) fn apply(self) -> io::Result<()> {
        // SAFETY: takes no pointers.
        check(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, self.0) }.into()).map(drop)
    }
}

pub(crate) fn set_affinity(cpus: &[usize]) -> io::Result<()> {
    let mut mask: CpuMask = [0; MASK_WORDS];
    for cpu in cpus {
        if let Some(word) = mask.get_mut(cpu / WORD_BITS) {
            *word |= 1 << (cpu % WORD_BITS);
        }
    }
    // SAFETY: the kernel reads at most the given number of bytes from `mask`.
    let result = unsafe { libc::sched_setaffinity(0, size_of_val(&mask), mask.as_ptr().cast()) };
    check(result.into()).map(drop)
}

/// What a new thread takes over from its creator.
#[derive(PartialEq)]
pub(crate) struct Inheritance {
    level: Option<Level>,
    policy: c_long,
    real_time_priority: c_int,
    cpus: CpuMask,
    blocked_signals: u128,
}

impl Inheritance {
    /// A query that a sandbox denies reads the same on every thread.
    pub(crate) fn current() -> Self {
        let mut cpus = [0; MASK_WORDS];
        let mut real_time_priority: c_int = 0;
        // The scheduler calls are raw because musl's wrappers only return `ENOSYS`.
        // SAFETY: the first call writes at most the given number of bytes to `cpus`, the second
        // writes the kernel's `sched_param`, which is one `int`, and the third takes no pointers.
        let policy = unsafe {
            libc::sched_getaffinity(0, size_of::<CpuMask>(), cpus.as_mut_ptr().cast());
            libc::syscall(libc::SYS_sched_getparam, 0, &raw mut real_time_priority);
            libc::syscall(libc::SYS_sched_getscheduler, 0)
        };
        Self {
            level: Level::current().ok(),
            policy,
            real_time_priority,
            cpus,
            blocked_signals: signals::blocked(),
        }
    }

    /// Linux passes on all of it, unless the creator has asked for a reset, which is left to stand.
    pub(crate) fn adopt(&self) {}

    pub(crate) fn has_same_cpus_as(&self, other: &Self) -> bool {
        self.cpus == other.cpus
    }
}
