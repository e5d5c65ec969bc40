//! Copying one thread's settings to another.

use std::{mem, ptr};

use super::cpus::Cpus;
use super::{Level, system};

/// Those of a thread's settings that another thread can take on.
#[derive(Clone)]
pub(crate) struct ThreadSettings {
    level: Option<Level>,
    cpus: Cpus,
    signals: SignalMask,
}

impl ThreadSettings {
    pub(crate) fn current() -> Self {
        Self {
            level: Level::current().ok(),
            cpus: system::own_cpus(),
            signals: SignalMask::current(),
        }
    }

    /// The signal mask is the calling thread's, as no other can be read.
    pub(crate) fn of_main_thread() -> Self {
        let (level, cpus) = (Level::of_main_thread().ok(), system::main_thread_cpus());
        Self { level, cpus, signals: SignalMask::current() }
    }

    /// Gives them to the calling thread, each as far as the system allows.
    pub(crate) fn adopt(&self) {
        let own = Self::current();
        // Only what differs. Once set, a level keeps a thread out of Apple's quality-of-service
        // classes, and a CPU set no longer follows the cgroup's.
        if let Some((own, new)) = own.level.zip(self.level).filter(|(own, new)| own != new) {
            own.approach(new);
        }
        if own.cpus != self.cpus {
            let _ = system::set_cpus(&self.cpus);
        }
        self.signals.apply();
    }

    /// Those that a new thread has to adopt. Only Apple's systems do not pass on all of them.
    pub(crate) fn not_inherited() -> Option<Self> {
        cfg!(target_vendor = "apple").then(Self::current)
    }

    pub(crate) fn has_all_cpus_of(&self, other: &Self) -> bool {
        self.cpus.0.iter().zip(&other.cpus.0).all(|(own, other)| other & !own == 0)
    }
}

#[derive(Clone)]
struct SignalMask(libc::sigset_t);

impl SignalMask {
    fn current() -> Self {
        // SAFETY: `sigset_t` is plain integers, for which zero is valid.
        let mut mask = unsafe { mem::zeroed() };
        // SAFETY: with no new set, the call only writes the current one to `mask`.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask) };
        Self(mask)
    }

    fn apply(&self) {
        // SAFETY: reads an initialised set, and the old one is not asked for.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}
