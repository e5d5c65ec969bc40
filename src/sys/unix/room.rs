//! The limits on what a process can map.

use std::{io, ptr};

use super::check;

/// Checks that `threads` more threads can start, with some room to spare.
///
/// Running out of address space or mappings is an error only for the stack itself. A thread then
/// maps a signal stack as it starts, and if that fails std aborts the process. The check takes the
/// room for a moment, so none of the caller's threads may be starting meanwhile.
pub(crate) fn check_room(threads: usize, stack_size: usize) -> io::Result<()> {
    /// For guard pages, the signal stack and first allocations.
    const SPARE: usize = 512 << 10;
    /// Before its signal stack, a thread may get a heap this large from glibc, if that fits.
    const HEAP: usize = 64 << 20;
    let fits = |extra| {
        let bytes = stack_size.saturating_add(extra).saturating_mul(threads);
        try_map(bytes, 4 * threads + 6)
    };
    fits(2 * HEAP + SPARE).or_else(|error| {
        let heap_leaves_room = || fits(HEAP + SPARE).is_ok() || fits(HEAP).is_err();
        if threads == 1 && heap_leaves_room() { fits(SPARE) } else { Err(error) }
    })
}

/// Maps `bytes` of address space as at least `mappings` separate mappings, and unmaps them.
fn try_map(bytes: usize, mappings: usize) -> io::Result<()> {
    // SAFETY: takes no pointers.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let (bytes, flags) = (bytes.max((mappings + 1) * page), libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: a new mapping at an address of the system's choice disturbs no other.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let split = (1..mappings).step_by(2).try_for_each(|index| {
        // SAFETY: the page lies within the mapping, which nothing uses.
        check(unsafe { libc::mprotect(start.byte_add(index * page), page, libc::PROT_READ) })
            .map(drop)
    });
    // SAFETY: this is the mapping made above.
    unsafe { libc::munmap(start, bytes) };
    split
}
