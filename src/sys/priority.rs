//! What can be asked of the scheduler.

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
/// Each of them takes a thread out of a real-time policy. Linux lets a thread raise its priority
/// only with `CAP_SYS_NICE` or a suitable `RLIMIT_NICE`, and ignores it under `SCHED_IDLE`.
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

/// A policy, and a priority within it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scheduling {
    Ordinary(Priority),
    /// From 1 to 99.
    RealTime(u8),
}
