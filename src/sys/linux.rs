//! A thread's name, priority, CPU set and sleep on Linux.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_long, c_ulong};
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::AtomicU32;
use std::thread::JoinHandle;
use std::time::Duration;
use std::{io, ptr};

use rustix::process::{Pid, getpid, getpriority_process, setpriority_process};
use rustix::thread::futex;

use super::process::SignalMask;
use super::{Priority, Scheduling};

pub(crate) const MAX_NAME_BYTES: usize = 15;

fn check(result: c_long) -> io::Result<c_long> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

pub(crate) fn set_name(name: &str) {
    let _ = rustix::thread::set_name(&CString::new(name).unwrap_or_default());
}

/// As `top` and `gdb` show it.
pub(crate) fn thread_id() -> u64 {
    rustix::thread::gettid().as_raw_pid() as u64
}

/// The CPU that the calling thread is on, where asking takes no system call.
#[inline]
pub(crate) fn current_cpu() -> Option<u32> {
    let is_free = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    // SAFETY: takes no pointers.
    is_free.then(|| unsafe { libc::sched_getcpu() })?.try_into().ok()
}

/// Pairs with `atomic_wait`'s wake-ups, which are private too.
pub(super) fn futex_wait_for(word: &AtomicU32, expected: u32, timeout: Duration) {
    let timeout = futex::Timespec::try_from(timeout).expect("at most an hour");
    let _ = futex::wait(word, futex::Flags::PRIVATE, expected, Some(&timeout));
}

pub(super) fn try_join(thread: JoinHandle<()>) -> Result<(), JoinHandle<()>> {
    // SAFETY: owning the handle means that the thread is neither joined nor detached.
    if unsafe { libc::pthread_tryjoin_np(thread.as_pthread_t() as _, ptr::null_mut()) } != 0 {
        return Err(thread);
    }
    // Keeps the handle from detaching a thread that is joined.
    let _ = thread.into_pthread_t();
    Ok(())
}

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
                policy: if self.real_time == 0 {
                    self.policy
                } else {
                    libc::SCHED_OTHER | reset_flag
                },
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
        let higher = if other.real_time > self.real_time { other } else { self };
        Self { nice: self.nice.min(other.nice), ..higher }
    }

    /// Takes the calling thread from `self` to `new`.
    pub(crate) fn change_to(self, new: Self) -> io::Result<()> {
        // First, because leaving a real-time policy is never denied, and cannot always be undone.
        setpriority_process(None, new.nice)?;
        self.change_policy_to(new)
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

const WORD_BITS: usize = c_ulong::BITS as usize;

/// Room for the 8,192 CPUs that the kernel can be built for. Rustix's set stops at 1,024.
#[derive(Clone, PartialEq)]
struct Cpus([c_ulong; 8192 / WORD_BITS]);

impl Cpus {
    const NONE: Self = Self([0; 8192 / WORD_BITS]);

    fn of_thread(thread: Option<Pid>) -> Self {
        let mut cpus = Self::NONE;
        let words = cpus.0.as_mut_ptr().cast();
        // SAFETY: the kernel writes at most the given number of bytes.
        unsafe { libc::sched_getaffinity(Pid::as_raw(thread), size_of::<Self>(), words) };
        cpus
    }

    fn apply(&self) -> io::Result<()> {
        // SAFETY: the kernel reads at most the given number of bytes.
        let result =
            unsafe { libc::sched_setaffinity(0, size_of::<Self>(), self.0.as_ptr().cast()) };
        check(result.into()).map(drop)
    }
}

pub(crate) fn set_affinity(cpus: &[usize]) -> io::Result<()> {
    let mut set = Cpus::NONE;
    for cpu in cpus {
        if let Some(word) = set.0.get_mut(cpu / WORD_BITS) {
            *word |= 1 << (cpu % WORD_BITS);
        }
    }
    set.apply()
}

/// Those of a thread's settings that another thread can take on.
#[derive(Clone)]
pub(crate) struct ThreadSettings {
    level: Option<Level>,
    cpus: Cpus,
    signals: SignalMask,
}

impl ThreadSettings {
    pub(crate) fn current() -> Self {
        Self::of_thread(None)
    }

    /// The signal mask is the calling thread's, as no other can be read.
    pub(crate) fn of_main_thread() -> Self {
        Self::of_thread(Some(getpid()))
    }

    fn of_thread(thread: Option<Pid>) -> Self {
        let (level, cpus) = (Level::of_thread(thread).ok(), Cpus::of_thread(thread));
        Self { level, cpus, signals: SignalMask::current() }
    }

    /// Gives them to the calling thread, each as far as the system allows.
    pub(crate) fn adopt(&self) {
        let own = Self::current();
        if let Some((own, new)) = own.level.zip(self.level).filter(|(own, new)| own != new) {
            let _ = own.change_to(new).or_else(|_| own.change_policy_to(new));
        }
        // Setting a CPU set stops it from following the cgroup's, so do it only if needed.
        if own.cpus != self.cpus {
            let _ = self.cpus.apply();
        }
        self.signals.apply();
    }

    /// Those that a new thread has to adopt. Linux passes on all of them by itself.
    pub(crate) fn not_inherited() -> Option<Self> {
        None
    }

    pub(crate) fn has_same_cpus_as(&self, other: &Self) -> bool {
        self.cpus == other.cpus
    }
}

pub(crate) fn reset_floating_point() {
    unsafe extern "C" {
        fn fesetenv(environment: *const u8) -> c_int;
    }
    // SAFETY: glibc and musl both define `FE_DFL_ENV` as this address, and read nothing from it.
    unsafe { fesetenv(ptr::without_provenance(usize::MAX)) };
}
