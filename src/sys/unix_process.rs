//! What every Unix has: `fork`, signal masks, and a limit on what a process can map.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{io, mem, ptr};

use crossbeam_utils::CachePadded;

/// Padded because every start reads it.
static FORKS: CachePadded<AtomicUsize> = CachePadded::new(AtomicUsize::new(0));

/// Differs between a process and each of its forked descendants, from `watch_for_forks` on.
#[inline]
pub(crate) fn fork_count() -> usize {
    FORKS.load(Relaxed)
}

pub(crate) fn watch_for_forks() -> io::Result<()> {
    // Not a `Once`, which a child could inherit half run. A second handler does no harm.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    if !IS_WATCHING.load(Relaxed) {
        // SAFETY: the handler is one lock-free addition, which is async-signal-safe.
        match unsafe { libc::pthread_atfork(None, None, Some(in_child)) } {
            0 => IS_WATCHING.store(true, Relaxed),
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
    Ok(())
}

#[derive(Clone)]
pub(super) struct SignalMask(libc::sigset_t);

impl SignalMask {
    pub(super) fn current() -> Self {
        // SAFETY: `sigset_t` is plain integers, for which zero is valid.
        let mut mask = unsafe { mem::zeroed() };
        // SAFETY: with no new set, the call only writes the current one to `mask`.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask) };
        Self(mask)
    }

    pub(super) fn apply(&self) {
        // SAFETY: reads an initialised set, and the old one is not asked for.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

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
        try_map(bytes, 4 * threads + 12)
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
        match unsafe { libc::mprotect(start.byte_add(index * page), page, libc::PROT_READ) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    });
    // SAFETY: this is the mapping made above.
    unsafe { libc::munmap(start, bytes) };
    split
}
