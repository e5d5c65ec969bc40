//! A thread's settings. The machine has CPU sets, and neither names nor priorities.

use std::io;

use super::Scheduling;
use crate::machine::{self, CoreSet};

pub(crate) const MAX_NAME_BYTES: usize = 15;

pub(crate) fn set_name(_: &str) {}

pub(crate) fn reset_floating_point() {}

pub(crate) fn thread_id() -> u64 {
    machine::thread_id() as u64 + 1
}

pub(crate) fn current_cpu() -> Option<u32> {
    Some(machine::core() as u32)
}

pub(crate) fn set_affinity(cpus: &[usize]) -> io::Result<()> {
    machine::allow_cores(machine::core_set(cpus.iter().copied()));
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Level;

impl Level {
    pub(crate) fn current() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn with(self, _: Scheduling) -> Self {
        self
    }

    pub(crate) fn max(self, _: Self) -> Self {
        self
    }

    pub(crate) fn change_to(self, _: Self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[derive(Clone)]
pub(crate) struct ThreadSettings(CoreSet);

impl ThreadSettings {
    pub(crate) fn current() -> Self {
        Self(machine::allowed_cores())
    }

    pub(crate) fn of_main_thread() -> Self {
        Self::current()
    }

    pub(crate) fn adopt(&self) {
        machine::allow_cores(self.0);
    }

    pub(crate) fn not_inherited() -> Option<Self> {
        None
    }

    pub(crate) fn has_all_cpus_of(&self, other: &Self) -> bool {
        other.0 & !self.0 == 0
    }
}
