//! What Windows does around thread-local destructors. It has no `fork`, and reports every lack of
//! room for a thread as an error.
//!
//! The loader calls each function in an image's `.CRT$XL` sections, in the order of their names, as
//! a thread or the process ends. std runs the destructors from `.CRT$XLB`, and ours comes first.

use std::cell::Cell;
use std::ffi::c_void;
use std::{io, ptr};

use windows_sys::Win32::System::SystemServices::{DLL_PROCESS_DETACH, DLL_THREAD_DETACH};

thread_local! {
    /// What the loader has told this thread is ending.
    static ENDING: Cell<Option<u32>> = const { Cell::new(None) };
}

#[unsafe(link_section = ".CRT$XLAZ")]
static CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = note_ending;

extern "system" fn note_ending(_image: *mut c_void, reason: u32, _reserved: *mut c_void) {
    if matches!(reason, DLL_THREAD_DETACH | DLL_PROCESS_DETACH) {
        ENDING.set(Some(reason));
    }
}

fn ending() -> Option<u32> {
    // SAFETY: reads a static. Without a use, the linker would leave it out.
    unsafe { ptr::read_volatile(&raw const CALLBACK) };
    ENDING.get()
}

/// Whether this thread is running its destructors. Until it is done, no other can start or exit.
pub(crate) fn holds_loader_lock() -> bool {
    ending().is_some()
}

/// Whether the process is ending. Every other thread has been killed by then, locks and all.
pub(crate) fn has_lost_its_threads() -> bool {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn RtlDllShutdownInProgress() -> u8;
    }
    // The call covers a std that runs its destructors earlier, from fiber-local storage.
    // SAFETY: takes no arguments, and only reads a flag of the loader's.
    ending() == Some(DLL_PROCESS_DETACH) || unsafe { RtlDllShutdownInProgress() } != 0
}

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
