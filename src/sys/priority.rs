//! What can be asked of the scheduler.

/// A thread's scheduling priority. The levels do not depend on the calling thread's. On Linux
/// and Android they are absolute; elsewhere they apply within the process's own priority.
///
/// | | Linux and Android: nice value | macOS and iOS: `SCHED_OTHER` | Windows |
/// |---|---|---|---|
/// | `Lowest` | 19 | 15 | lowest |
/// | `Low` | 10 | 23 | below normal |
/// | `Normal` | 0 | 31 | normal |
/// | `High` | -10 | 39 | above normal |
/// | `Highest` | -20 | 47 | highest |
/// | [real-time](crate::Builder::real_time) | `SCHED_FIFO` at that level | `SCHED_FIFO` at 47 | time-critical |
///
/// FreeBSD has one nice value for a whole process, so all but `Normal` are
/// [`Unsupported`](std::io::ErrorKind::Unsupported) there. Real-time levels are scaled to its 32.
///
/// Each of them takes a thread out of a real-time policy. Linux lets a thread raise its priority
/// only with `CAP_SYS_NICE` or a suitable `RLIMIT_NICE`, and ignores it under `SCHED_IDLE`.
///
/// On macOS and iOS, workers do not take the building thread's quality-of-service class, and one
/// that has been given a priority cannot join such a class afterwards.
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
