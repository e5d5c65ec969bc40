//! What each step takes, in ticks. Only their ratios matter. They are round figures for a server
//! whose cores are all equally far apart, with a tick of about a nanosecond.

/// Getting a cache line that another core holds, or the sole right to one.
pub const TRANSFER: u64 = 50;
/// The most that is added to that at random, so that threads do not fall into step.
pub const TRANSFER_JITTER: u64 = 20;
/// A load or store, and the plain instructions around it.
pub const ACCESS: u64 = 1;
pub const READ_MODIFY_WRITE: u64 = 6;
pub const PAUSE: u64 = 20;
pub const CLOCK: u64 = 25;
/// Reading the coarse clock, and how often that moves.
pub const COARSE_CLOCK: u64 = 5;
pub const COARSE_STEP: u64 = 4_000_000;
/// A system call that finds nothing to do.
pub const SYSTEM_CALL: u64 = 200;
/// What the waker pays for each thread that it wakes.
pub const WAKE: u64 = 1500;
/// From a wake-up until an idle core runs the thread.
pub const LEAVE_IDLE: u64 = 6000;
pub const CONTEXT_SWITCH: u64 = 700;
/// How long a thread keeps a core that another is waiting for.
pub const TIME_SLICE: u64 = 500_000;
/// How long it keeps the core from a thread that has just been woken.
pub const SHORTEST_TURN: u64 = 20_000;
