//! Windows has no `fork`, and reports every lack of room for a thread as an error.

use std::io;

#[inline]
pub(crate) fn fork_count() -> usize {
    0
}

pub(crate) fn watch_for_forks() -> io::Result<()> {
    Ok(())
}

pub(crate) fn check_room(_threads: usize, _stack_size: usize) -> io::Result<()> {
    Ok(())
}
