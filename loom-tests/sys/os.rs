//! Thread settings that do nothing, for a process without privilege. Needs nothing of loom.

use std::io;

use super::{Priority, Scheduling};

pub(crate) const MAX_NAME_BYTES: usize = 15;

pub(crate) fn set_name(_name: &str) {}

pub(crate) fn set_affinity(_cpus: &[usize]) -> io::Result<()> {
    Ok(())
}

pub(crate) fn thread_id() -> u64 {
    0
}

pub(crate) fn current_cpu() -> Option<u32> {
    None
}

pub(crate) fn reset_floating_point() {}

/// A thread can go below `Normal`, and can never come back. No level has to be remembered for that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level(Priority);

impl Level {
    pub(crate) fn current() -> io::Result<Self> {
        Ok(Self(Priority::Normal))
    }

    pub(crate) fn with(self, scheduling: Scheduling) -> Self {
        match scheduling {
            Scheduling::Ordinary(priority) => Self(priority),
            Scheduling::RealTime(_) => Self(Priority::Highest),
        }
    }

    pub(crate) fn change_to(self, new: Self) -> io::Result<()> {
        if new < self { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }
}

#[derive(Clone)]
pub(crate) struct ThreadSettings;

impl ThreadSettings {
    pub(crate) fn current() -> Self {
        Self
    }

    pub(crate) fn of_main_thread() -> Self {
        Self
    }

    pub(crate) fn not_inherited() -> Option<Self> {
        None
    }

    pub(crate) fn adopt(&self) {}

    pub(crate) fn has_all_cpus_of(&self, _other: &Self) -> bool {
        true
    }
}
