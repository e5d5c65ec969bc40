//! Thread settings that do nothing, and fail as scripted.

use std::io;

use super::script;
use crate::Priority;

pub(crate) const MAX_NAME_BYTES: usize = 15;

pub(crate) fn set_name(_name: &str) {}

pub(crate) fn set_affinity(_cpus: &[usize]) -> io::Result<()> {
    Ok(())
}

#[derive(Clone, Copy)]
pub(crate) struct Level(Priority);

impl Level {
    pub(crate) fn of(priority: Priority) -> Self {
        Self(priority)
    }

    pub(crate) fn current() -> io::Result<Self> {
        Ok(Self(Priority::Normal))
    }

    pub(crate) fn apply(self) -> io::Result<()> {
        if self.0 >= Priority::Normal && script::with(|script| script.denies_raising_priority) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(())
    }
}

#[derive(PartialEq)]
pub(crate) struct Inheritance {
    is_foreign: bool,
}

impl Inheritance {
    pub(crate) fn current() -> Self {
        Self { is_foreign: script::with(|script| script.callers_are_foreign) }
    }

    pub(crate) fn adopt(&self) {}

    pub(crate) fn has_same_cpus_as(&self, _other: &Self) -> bool {
        true
    }
}
