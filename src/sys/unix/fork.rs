//! Noticing a `fork`, and what it may have interrupted outside this crate.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::{check_code, thread};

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
    if !IS_WATCHING.load(Relaxed) {
        // SAFETY: the child's handler only uses lock-free atomics, which is async-signal-safe.
        check_code(unsafe { libc::pthread_atfork(Some(init_statics), None, Some(in_child)) })?;
        init_statics();
        IS_WATCHING.store(true, Relaxed);
    }
    Ok(())
}

/// Each of these is behind a `Once`. A `fork` that comes while one is running waits for it here.
extern "C" fn init_statics() {
    crossbeam_epoch::default_collector();
    crate::sys::nanos();
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, Relaxed);
    thread::note_fork();
}
