//! The calling thread's name, priority and CPU set on Windows.
#![allow(unsafe_code)]

use std::{io, ptr};

use windows_sys::Win32::System::SystemInformation::GROUP_AFFINITY;
use windows_sys::Win32::System::Threading as win;

use crate::runtime::priority::Priority;

/// The limit is 32,767 UTF-16 units, and no character has more units than bytes.
pub(crate) const MAX_NAME_BYTES: usize = 32_766;

fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub(crate) fn set_name(name: &str) {
    let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
    // SAFETY: the pseudo-handle is always valid, and `name` is NUL-terminated.
    unsafe { win::SetThreadDescription(win::GetCurrentThread(), name.as_ptr()) };
}

/// A thread priority within the process's priority class.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level(win::THREAD_PRIORITY);

impl Level {
    pub(crate) fn of(priority: Priority) -> Self {
        Self(match priority {
            Priority::Lowest => win::THREAD_PRIORITY_LOWEST,
            Priority::Low => win::THREAD_PRIORITY_BELOW_NORMAL,
            Priority::Normal => win::THREAD_PRIORITY_NORMAL,
            Priority::High => win::THREAD_PRIORITY_ABOVE_NORMAL,
            Priority::Highest => win::THREAD_PRIORITY_HIGHEST,
        })
    }

    pub(crate) fn current() -> io::Result<Self> {
        // SAFETY: the pseudo-handle is always valid.
        match unsafe { win::GetThreadPriority(win::GetCurrentThread()) } {
            i32::MAX => Err(io::Error::last_os_error()),
            level => Ok(Self(level)),
        }
    }

    pub(crate) fn apply(self) -> io::Result<()> {
        // SAFETY: the pseudo-handle is always valid.
        check(unsafe { win::SetThreadPriority(win::GetCurrentThread(), self.0) })
    }
}

/// A processor group and a set of its CPUs.
#[derive(Clone, Copy, PartialEq)]
struct Cpus {
    group: u16,
    mask: usize,
}

impl Cpus {
    fn current() -> Self {
        let mut affinity = GROUP_AFFINITY::default();
        // SAFETY: the pseudo-handle is always valid, and the pointer is to a live local.
        unsafe { win::GetThreadGroupAffinity(win::GetCurrentThread(), &mut affinity) };
        Self { group: affinity.Group, mask: affinity.Mask }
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
    let group = Cpus::current().group;
    // SAFETY: takes no pointers.
    let existing = unsafe { win::GetActiveProcessorCount(group) }.min(usize::BITS) as usize;
    let cpus = cpus.iter().filter(|&&cpu| cpu < existing);
    match cpus.fold(0, |mask, cpu| mask | 1 << cpu) {
        0 => Err(io::ErrorKind::InvalidInput.into()),
        mask => Cpus { group, mask }.apply(),
    }
}

/// What a new thread should take over from its creator.
#[derive(PartialEq)]
pub(crate) struct Inheritance {
    level: Option<Level>,
    cpus: Cpus,
}

impl Inheritance {
    pub(crate) fn current() -> Self {
        Self { level: Level::current().ok(), cpus: Cpus::current() }
    }

    /// Gives a new thread the part that the system does not pass on: here, all of it.
    pub(crate) fn adopt(&self) {
        // Another thread of this process holds these settings, so they are allowed.
        let _ = self.level.map(Level::apply);
        // Setting a CPU set ties the thread to one processor group, so do it only if needed.
        if self.cpus != Cpus::current() {
            let _ = self.cpus.apply();
        }
    }

    pub(crate) fn has_same_cpus_as(&self, other: &Self) -> bool {
        self.cpus == other.cpus
    }
}
