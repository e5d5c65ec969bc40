//! A monotonic clock that every thread shares, in nanoseconds.
//!
//! `coarse_nanos` reads the same clock up to 10 ms behind, and where the system has such a reading,
//! in a fifth of the time.

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    /// Through libc, because rustix makes system calls to set itself up on its first reading.
    #[inline]
    #[allow(unsafe_code)]
    fn read(clock: libc::clockid_t) -> u64 {
        let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
        // SAFETY: the call writes one `timespec`, for which zero is valid too.
        let time = unsafe {
            libc::clock_gettime(clock, time.as_mut_ptr());
            time.assume_init()
        };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    #[inline]
    pub(crate) fn nanos() -> u64 {
        read(libc::CLOCK_MONOTONIC)
    }

    #[inline]
    pub(crate) fn coarse_nanos() -> u64 {
        read(libc::CLOCK_MONOTONIC_COARSE)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod system {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(crate) use nanos as coarse_nanos;

    #[inline]
    pub(crate) fn nanos() -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64
    }
}

pub(crate) use system::{coarse_nanos, nanos};
