//! A thread's priority and CPU set.

use std::{io, ptr};

use windows_sys::Win32::System::SystemInformation::GROUP_AFFINITY;
use windows_sys::Win32::System::Threading as win;

use crate::sys::{Priority, Scheduling};

fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// A thread priority within the process's priority class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level(win::THREAD_PRIORITY);

impl Level {
    pub(crate) fn current() -> io::Result<Self> {
        // SAFETY: the pseudo-handle is always valid.
        match unsafe { win::GetThreadPriority(win::GetCurrentThread()) } {
            i32::MAX => Err(io::Error::last_os_error()),
            level => Ok(Self(level)),
        }
    }

    pub(crate) fn with(self, scheduling: Scheduling) -> Self {
        Self(match scheduling {
            Scheduling::Ordinary(Priority::Lowest) => win::THREAD_PRIORITY_LOWEST,
            Scheduling::Ordinary(Priority::Low) => win::THREAD_PRIORITY_BELOW_NORMAL,
            Scheduling::Ordinary(Priority::Normal) => win::THREAD_PRIORITY_NORMAL,
            Scheduling::Ordinary(Priority::High) => win::THREAD_PRIORITY_ABOVE_NORMAL,
            Scheduling::Ordinary(Priority::Highest) => win::THREAD_PRIORITY_HIGHEST,
            Scheduling::RealTime(_) => win::THREAD_PRIORITY_TIME_CRITICAL,
        })
    }

    /// Takes the calling thread from `self` to `new`.
    pub(crate) fn change_to(self, new: Self) -> io::Result<()> {
        // SAFETY: the pseudo-handle is always valid.
        check(unsafe { win::SetThreadPriority(win::GetCurrentThread(), new.0) })
    }
}

/// A processor group and a set of its CPUs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cpus {
    group: u16,
    mask: usize,
}

impl Cpus {
    pub(super) fn current() -> Self {
        let mut affinity = GROUP_AFFINITY::default();
        // SAFETY: the pseudo-handle is always valid, and the pointer is to a live local.
        unsafe { win::GetThreadGroupAffinity(win::GetCurrentThread(), &mut affinity) };
        Self { group: affinity.Group, mask: affinity.Mask }
    }

    /// Those of the calling thread's group that the process may use.
    fn allowed() -> Self {
        let (group, mut mask, mut of_system) = (Self::current().group, 0, 0);
        // SAFETY: the pseudo-handle is always valid, and both pointers are to live locals.
        unsafe { win::GetProcessAffinityMask(win::GetCurrentProcess(), &mut mask, &mut of_system) };
        // A process with threads in several groups has no mask.
        if mask == 0 {
            // SAFETY: takes no pointers.
            let existing = unsafe { win::GetActiveProcessorCount(group) };
            mask = usize::MAX >> (usize::BITS - existing.clamp(1, usize::BITS));
        }
        Self { group, mask }
    }

    pub(super) fn count(self) -> usize {
        self.mask.count_ones() as usize
    }

    fn apply(self) -> io::Result<()> {
        let affinity =
            GROUP_AFFINITY { Group: self.group, Mask: self.mask, ..GROUP_AFFINITY::default() };
        // SAFETY: the pseudo-handle is always valid, the first pointer is to a live local, and the
        // second may be null.
        check(unsafe {
            win::SetThreadGroupAffinity(win::GetCurrentThread(), &affinity, ptr::null_mut())
        })
    }
}

/// CPUs are numbered within the calling thread's processor group.
pub(crate) fn set_affinity(cpus: &[usize]) -> io::Result<()> {
    let wanted =
        cpus.iter().filter(|&&cpu| cpu < usize::BITS as usize).fold(0, |mask, cpu| mask | 1 << cpu);
    // The system refuses a set that goes beyond the process's.
    let allowed = Cpus::allowed();
    match wanted & allowed.mask {
        0 => Err(io::ErrorKind::InvalidInput.into()),
        mask => Cpus { mask, ..allowed }.apply(),
    }
}

/// Those of a thread's settings that another thread can take on.
#[derive(Clone)]
pub(crate) struct ThreadSettings {
    level: Option<Level>,
    cpus: Option<Cpus>,
}

impl ThreadSettings {
    pub(crate) fn current() -> Self {
        Self { level: Level::current().ok(), cpus: Some(Cpus::current()) }
    }

    /// No call finds the main thread. These leave a new thread with the process's, as it starts.
    pub(crate) fn of_main_thread() -> Self {
        Self { level: None, cpus: None }
    }

    /// Gives them to the calling thread, each as far as the system allows.
    pub(crate) fn adopt(&self) {
        if let Some((own, new)) = Level::current().ok().zip(self.level) {
            let _ = own.change_to(new);
        }
        // Setting a CPU set ties the thread to one processor group, so do it only if needed.
        if let Some(cpus) = self.cpus.filter(|&cpus| cpus != Cpus::current()) {
            let _ = cpus.apply();
        }
    }

    /// Those that a new thread has to adopt: here, all of them.
    pub(crate) fn not_inherited() -> Option<Self> {
        Some(Self::current())
    }

    pub(crate) fn has_all_cpus_of(&self, other: &Self) -> bool {
        let both = self.cpus.zip(other.cpus);
        both.is_none_or(|(own, other)| own.group == other.group && other.mask & !own.mask == 0)
    }
}
