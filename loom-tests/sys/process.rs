//! A process that never forks and always has room. Needs nothing of loom.

use std::io;

pub(crate) fn fork_count() -> usize {
    0
}

pub(crate) fn watch_for_forks() -> io::Result<()> {
    Ok(())
}

pub(crate) fn check_room(_threads: usize, _stack_size: usize) -> io::Result<()> {
    Ok(())
}

pub(crate) fn holds_loader_lock() -> bool {
    false
}

pub(crate) fn has_lost_its_threads() -> bool {
    false
}
