//! FreeBSD.

use std::ffi::{CStr, c_int};
use std::io;

use libc::{CPU_LEVEL_CPUSET, CPU_LEVEL_WHICH, CPU_WHICH_PID, CPU_WHICH_TID};

use super::check;
use super::cpus::Cpus;
use crate::sys::Priority;

pub(crate) const MAX_NAME_BYTES: usize = 19;

pub(super) fn set_name(name: &CStr) {
    // SAFETY: the thread is the caller, and the name is NUL-terminated.
    unsafe { libc::pthread_set_name_np(libc::pthread_self(), name.as_ptr()) };
}

/// As `procstat -t` and `gdb` show it.
pub(crate) fn thread_id() -> u64 {
    // SAFETY: takes no pointers.
    unsafe { libc::pthread_getthreadid_np() as u64 }
}

/// Asking may take a system call.
#[inline]
pub(crate) fn current_cpu() -> Option<u32> {
    None
}

pub(in crate::sys) mod futex {
    use std::ptr;
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    pub(crate) use atomic_wait::{wait, wake_all, wake_one};

    /// Pairs with `atomic_wait`'s wake-ups, which are private too.
    pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
        let _timeout =
            libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        let mut time =
            libc::_umtx_time { _timeout, _flags: 0, _clockid: libc::CLOCK_MONOTONIC as _ };
        // The call takes the size in place of a pointer.
        let (size, time) =
            (ptr::without_provenance_mut(size_of_val(&time)), (&raw mut time).cast());
        let operation = libc::UMTX_OP_WAIT_UINT_PRIVATE;
        // SAFETY: reads the word and the time, which are both live.
        unsafe { libc::_umtx_op(word.as_ptr().cast(), operation, expected as _, size, time) };
    }
}

/// The thread library ignores the priority under `SCHED_OTHER`, and nice values are per process.
pub(super) fn ordinary_priority(priority: Priority) -> Option<c_int> {
    (priority == Priority::Normal).then_some(0)
}

/// From 1 to 99, onto 0 to 31.
pub(super) fn real_time_priority(level: u8) -> c_int {
    (c_int::from(level) - 1) * 31 / 98
}

/// The calling thread, or its process.
const OWN: libc::id_t = -1;
/// The size of the kernel's own set, since FreeBSD 14.
const SET_BYTES: usize = 1024 / 8;

pub(super) fn own_cpus() -> Cpus {
    cpus_of(CPU_LEVEL_WHICH, CPU_WHICH_TID)
}

/// No public call finds the main thread, so these are the CPUs of all threads together.
pub(super) fn main_thread_cpus() -> Cpus {
    cpus_of(CPU_LEVEL_WHICH, CPU_WHICH_PID)
}

fn cpus_of(level: libc::cpulevel_t, which: libc::cpuwhich_t) -> Cpus {
    let mut cpus = Cpus::NONE;
    // SAFETY: the kernel writes at most the given number of bytes, which `Cpus` exceeds.
    unsafe { libc::cpuset_getaffinity(level, which, OWN, SET_BYTES, cpus.0.as_mut_ptr().cast()) };
    cpus
}

pub(super) fn set_cpus(cpus: &Cpus) -> io::Result<()> {
    // The kernel refuses a set that goes beyond the process's.
    let mut allowed = cpus_of(CPU_LEVEL_CPUSET, CPU_WHICH_PID);
    allowed.0.iter_mut().zip(&cpus.0).for_each(|(allowed, wanted)| *allowed &= wanted);
    if allowed == Cpus::NONE {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let words = allowed.0.as_ptr().cast();
    // SAFETY: the kernel reads at most the given number of bytes, which `Cpus` exceeds.
    check(unsafe {
        libc::cpuset_setaffinity(CPU_LEVEL_WHICH, CPU_WHICH_TID, OWN, SET_BYTES, words)
    })
    .map(drop)
}
