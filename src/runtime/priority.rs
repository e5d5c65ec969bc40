//! Giving a worker a priority for a single job.

use std::cell::Cell;
use std::io;

use crate::sys::os::Level;
use crate::sys::{self, Priority, Scheduling};

sys::thread_local! {
    /// The level to go back to, while this thread has a job's.
    static OWN_LEVEL: Cell<Option<Level>> = const { Cell::new(None) };
}

/// Gives the calling thread `priority` until [`reset`].
pub(crate) fn set(priority: Priority) -> io::Result<()> {
    let current = Level::current()?;
    current.change_to(current.with(Scheduling::Ordinary(priority)))?;
    OWN_LEVEL.with(|own| own.set(own.get().or(Some(current))));
    Ok(())
}

/// Undoes [`set`], if it was called. Without privilege, Linux refuses to undo a lowering.
#[inline]
pub(super) fn reset() -> io::Result<()> {
    OWN_LEVEL.with(Cell::take).map_or(Ok(()), |own| Level::current()?.change_to(own))
}
