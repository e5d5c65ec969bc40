//! Thread priorities, and lending one to a worker for a single job.

use std::cell::Cell;
use std::io;

use crate::sys::{self, os::Level};

/// A thread's scheduling priority. The levels do not depend on the calling thread's. On Linux they
/// are absolute; macOS and Windows apply them within the process's own priority.
///
/// | | Linux nice value | macOS `SCHED_OTHER` | Windows |
/// |---|---|---|---|
/// | `Lowest` | 19 | 15 | lowest |
/// | `Low` | 10 | 23 | below normal |
/// | `Normal` | 0 | 31 | normal |
/// | `High` | -10 | 39 | above normal |
/// | `Highest` | -20 | 47 | highest |
///
/// Linux lets a thread raise its priority only with `CAP_SYS_NICE` or a suitable `RLIMIT_NICE`.
/// The nice value has no effect on a thread with a real-time policy or `SCHED_IDLE`.
///
/// On macOS, workers do not take the building thread's quality-of-service class, and one that has
/// been given a priority cannot join such a class afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// For work that should run only on a spare CPU.
    Lowest,
    /// Below ordinary threads.
    Low,
    /// That of ordinary threads.
    #[default]
    Normal,
    /// Above ordinary threads.
    High,
    /// The most that the ordinary scheduler offers.
    Highest,
}

sys::thread_local! {
    /// The level to go back to, while this thread has a borrowed one.
    static OWN_LEVEL: Cell<Option<Level>> = const { Cell::new(None) };
}

/// Gives the calling thread `priority` until [`restore`].
pub(crate) fn borrow(priority: Priority) -> io::Result<()> {
    let own = OWN_LEVEL.with(Cell::get).map_or_else(Level::current, Ok)?;
    Level::of(priority).apply()?;
    OWN_LEVEL.with(|level| level.set(Some(own)));
    Ok(())
}

/// Undoes [`borrow`], if it was called. Without privilege, Linux refuses to undo a lowering.
#[inline]
pub(crate) fn restore() -> io::Result<()> {
    OWN_LEVEL.with(Cell::take).map_or(Ok(()), Level::apply)
}
