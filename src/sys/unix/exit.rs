//! Joining a thread only if it has exited, where the system can tell.

use std::{io, ptr};

pub(super) struct ExitWatch;

impl ExitWatch {
    /// Also returns what the thread must run.
    pub(super) fn around<F>(body: F) -> io::Result<(Self, F)> {
        Ok((Self, body))
    }

    /// Returns whether the thread is now joined.
    ///
    /// # Safety
    ///
    /// It must be joinable.
    pub(super) unsafe fn try_join(&self, thread: libc::pthread_t) -> bool {
        // SAFETY: by the caller's promise.
        #[cfg(target_os = "linux")]
        return unsafe { libc::pthread_tryjoin_np(thread, ptr::null_mut()) == 0 };

        // SAFETY: likewise. The kernel clears the id as the thread exits, which is what a join
        // awaits.
        #[cfg(target_os = "android")]
        return unsafe {
            libc::pthread_gettid_np(thread) == 0 && libc::pthread_join(thread, ptr::null_mut()) == 0
        };

        // SAFETY: likewise. The deadline is read only during the call.
        #[cfg(target_os = "freebsd")]
        return unsafe {
            let long_ago = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            libc::pthread_timedjoin_np(thread, ptr::null_mut(), &long_ago) == 0
        };
    }
}
