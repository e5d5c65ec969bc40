//! Linux, with glibc or musl, and Android.

use std::ffi::CStr;
use std::io;

use rustix::process::{Pid, getpid};

use super::check;
use super::cpus::Cpus;

pub(crate) const MAX_NAME_BYTES: usize = 15;

pub(super) fn set_name(name: &CStr) {
    let _ = rustix::thread::set_name(name);
}

/// As `top` and `gdb` show it.
pub(crate) fn thread_id() -> u64 {
    rustix::thread::gettid().as_raw_pid() as u64
}

/// The CPU that the calling thread is on, where asking takes no system call.
#[inline]
pub(crate) fn current_cpu() -> Option<u32> {
    let is_free = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    // SAFETY: takes no pointers.
    is_free.then(|| unsafe { libc::sched_getcpu() })?.try_into().ok()
}

pub(in crate::sys) mod futex {
    use std::sync::atomic::AtomicU32;
    use std::time::Duration;

    pub(crate) use atomic_wait::{wait, wake_all, wake_one};

    /// Pairs with `atomic_wait`'s wake-ups, which are private too.
    #[cfg(target_os = "linux")]
    pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
        use rustix::thread::futex::{self, Flags, Timespec};
        let timeout = Timespec::try_from(timeout).expect("at most an hour");
        let _ = futex::wait(word, Flags::PRIVATE, expected, Some(&timeout));
    }

    /// On 32 bits rustix tries `futex_time64` first, which an app's system call filter may forbid.
    #[cfg(target_os = "android")]
    pub(crate) fn wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        let timeout =
            libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        // SAFETY: reads the word and the timeout, which are both live.
        unsafe {
            libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, &raw const timeout)
        };
    }
}

pub(super) fn own_cpus() -> Cpus {
    cpus_of(None)
}

pub(super) fn main_thread_cpus() -> Cpus {
    cpus_of(Some(getpid()))
}

fn cpus_of(thread: Option<Pid>) -> Cpus {
    let mut cpus = Cpus::NONE;
    let words = cpus.0.as_mut_ptr().cast();
    // SAFETY: the kernel writes at most the given number of bytes.
    unsafe { libc::sched_getaffinity(Pid::as_raw(thread), size_of::<Cpus>(), words) };
    cpus
}

pub(super) fn set_cpus(cpus: &Cpus) -> io::Result<()> {
    // SAFETY: the kernel reads at most the given number of bytes.
    check(unsafe { libc::sched_setaffinity(0, size_of::<Cpus>(), cpus.0.as_ptr().cast()) })
        .map(drop)
}
