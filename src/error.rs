//! The crate's errors.

use std::any::Any;
use std::error::Error;
use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;
use std::{fmt, io};

use sync_wrapper::SyncWrapper;

/// Why a pool gave no worker.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "NoThreadAvailableException")]
pub enum Refusal {
    /// Jobs, permits and waiters take up the whole capacity. From a call that waits, there are
    /// [`max_waiters`](crate::Builder::max_waiters) already.
    Full,
    /// There is room, but only for a new thread, and the call was not to create one.
    NoIdleWorker,
    /// No worker was free, or could be created, within the timeout.
    TimedOut,
    /// The pool is closed. This outranks `Full`.
    Closed,
    /// The operating system refused a new thread. The pool is unharmed.
    Spawn(io::Error),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the pool is full: shed the job, wait with `reserve`, or add capacity",
            Self::NoIdleWorker => {
                "no worker is idle: raise `min_capacity`, or let `try_reserve` create one"
            }
            Self::TimedOut => "no worker came before the timeout: wait longer, or add capacity",
            Self::Closed => "the pool is closed: run the job elsewhere",
            Self::Spawn(_) => SPAWN_ADVICE,
        })
    }
}

const SPAWN_ADVICE: &str =
    "the system refused a new thread: check the limits on threads and memory, and `stack_size`";

impl Error for Refusal {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Spawn(cause) => Some(cause),
            _ => None,
        }
    }
}

/// `Full` and `NoIdleWorker` become `WouldBlock`, and `Closed` becomes `BrokenPipe`.
impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        let kind = match &refusal {
            Refusal::Full | Refusal::NoIdleWorker => io::ErrorKind::WouldBlock,
            Refusal::TimedOut => io::ErrorKind::TimedOut,
            Refusal::Closed => io::ErrorKind::BrokenPipe,
            Refusal::Spawn(cause) => cause.kind(),
        };
        Self::new(kind, refusal)
    }
}

/// A refused job, unrun and undropped, and the reason.
pub struct StartError<F> {
    refusal: Refusal,
    /// Keeps the error `Sync` and unwind-safe, whatever the job is.
    job: AssertUnwindSafe<SyncWrapper<F>>,
}

impl<F> StartError<F> {
    #[inline]
    pub(crate) fn new(refusal: Refusal, job: F) -> Self {
        let job = AssertUnwindSafe(SyncWrapper::new(job));
        Self { refusal, job }
    }

    /// Why the job was refused.
    pub fn refusal(&self) -> &Refusal {
        &self.refusal
    }

    /// The job, to run here, try again or drop.
    pub fn into_job(self) -> F {
        self.job.0.into_inner()
    }
}

impl<F> fmt::Debug for StartError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StartError").field("refusal", &self.refusal).finish_non_exhaustive()
    }
}

impl<F> fmt::Display for StartError<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)
    }
}

impl<F> Error for StartError<F> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.refusal.source()
    }
}

/// Drops the job.
impl<F> From<StartError<F>> for Refusal {
    fn from(error: StartError<F>) -> Self {
        error.refusal
    }
}

/// Drops the job.
impl<F> From<StartError<F>> for io::Error {
    fn from(error: StartError<F>) -> Self {
        error.refusal.into()
    }
}

/// Why a pool could not be built. No thread is left behind.
#[derive(Debug)]
#[non_exhaustive]
pub enum BuildError {
    /// A number is outside its range.
    #[non_exhaustive]
    OutOfRange {
        /// The name of the setting.
        setting: &'static str,
        /// What was asked for.
        value: usize,
        /// What is allowed, given the other settings.
        allowed: RangeInclusive<usize>,
    },
    /// The system denied [`Builder::priority`](crate::Builder::priority).
    Priority(io::Error),
    /// The system denied [`Builder::real_time`](crate::Builder::real_time).
    RealTime(io::Error),
    /// The system denied [`Builder::affinity`](crate::Builder::affinity).
    Affinity(io::Error),
    /// The system refused a thread.
    Spawn(io::Error),
    /// The default pool has been built already.
    DefaultExists,
}

impl BuildError {
    fn cause(&self) -> Option<&io::Error> {
        match self {
            Self::Priority(cause)
            | Self::RealTime(cause)
            | Self::Affinity(cause)
            | Self::Spawn(cause) => Some(cause),
            Self::OutOfRange { .. } | Self::DefaultExists => None,
        }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfRange { setting, value, allowed } => {
                return write_out_of_range(f, setting, *value, allowed);
            }
            Self::Priority(cause) if cause.kind() == io::ErrorKind::Unsupported => "this priority is not supported on this system: leave it unset, or use `Normal`",
            Self::Priority(_) => "priority was denied: without privilege it must be from `Lowest` to that of the building thread",
            Self::RealTime(_) => "real_time was denied: on Linux it needs CAP_SYS_NICE, or an RLIMIT_RTPRIO of at least that level (`ulimit -r`, `rtprio` in limits.conf, or `LimitRTPRIO` for a service), and on FreeBSD root or the `realtime` group",
            Self::Affinity(cause) if cause.kind() == io::ErrorKind::Unsupported => "affinity is not supported on this system: leave it unset",
            Self::Affinity(_) => "affinity was denied: it must include at least one CPU that this process may use, counted from 0",
            Self::Spawn(_) => SPAWN_ADVICE,
            Self::DefaultExists => "the default pool exists already: call `build_default` once, before any `default_pool`",
        })
    }
}

impl Error for BuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.cause()?)
    }
}

impl From<BuildError> for io::Error {
    fn from(error: BuildError) -> Self {
        let kind = match &error {
            BuildError::DefaultExists => io::ErrorKind::AlreadyExists,
            other => other.cause().map_or(io::ErrorKind::InvalidInput, Self::kind),
        };
        Self::new(kind, error)
    }
}

/// [`Pool::resize`](crate::Pool::resize) or [`Pool::add_capacity`](crate::Pool::add_capacity) would
/// have left the allowed range, and changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapacityError {
    pub(crate) setting: &'static str,
    pub(crate) value: usize,
    /// What `add_capacity` was to add to the value.
    pub(crate) change: Option<isize>,
    pub(crate) allowed: RangeInclusive<usize>,
}

impl fmt::Display for CapacityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setting, value, change, allowed } = self;
        let (low, high) = (allowed.start(), allowed.end());
        match change {
            Some(change) => write!(
                f,
                "{setting} {value} cannot change by {change:+}: it must stay from {low} to {high}"
            ),
            None => write_out_of_range(f, setting, *value, allowed),
        }
    }
}

fn write_out_of_range(
    f: &mut fmt::Formatter<'_>,
    setting: &str,
    value: usize,
    allowed: &RangeInclusive<usize>,
) -> fmt::Result {
    write!(f, "{setting} is {value}, and must be from {} to {}", allowed.start(), allowed.end())
}

impl Error for CapacityError {}

impl From<CapacityError> for io::Error {
    fn from(error: CapacityError) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

/// Jobs or threads were still running when a wait ended. They carry on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StillRunning {
    pub(crate) jobs: usize,
    pub(crate) threads: usize,
}

impl StillRunning {
    /// How many of the jobs that were waited for. This is 0 only if [`threads`](Self::threads) is
    /// not.
    #[must_use]
    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// How many workers, busy or not, a shutdown still waits for. It is 0 from
    /// [`join_all_timeout`](crate::Pool::join_all_timeout).
    #[must_use]
    pub fn threads(&self) -> usize {
        self.threads
    }
}

impl fmt::Display for StillRunning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, what, advice) = match self.jobs {
            0 => (self.threads, "thread", "look for a slow stop hook or destructor"),
            jobs => (jobs, "job", "see `workers` for which"),
        };
        let are = if count == 1 { " is" } else { "s are" };
        write!(f, "{count} {what}{are} still running: wait again, or {advice}")
    }
}

impl Error for StillRunning {}

impl From<StillRunning> for io::Error {
    fn from(error: StillRunning) -> Self {
        Self::new(io::ErrorKind::TimedOut, error)
    }
}

/// A joined job panicked, and `Display` shows the panic's message. Or this is the child of a
/// `fork`, and the job was unfinished at that time.
pub struct JoinError {
    message: Option<String>,
    payload: AssertUnwindSafe<SyncWrapper<Box<dyn Any + Send>>>,
}

pub(crate) const LOST_IN_FORK: &str = "a job was unfinished at a fork, and runs only in the parent";

impl JoinError {
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
        let message = literal.or_else(|| payload.downcast_ref::<String>().cloned());
        let payload = AssertUnwindSafe(SyncWrapper::new(payload));
        Self { message, payload }
    }

    pub(crate) fn lost_in_fork() -> Self {
        Self::new(Box::new(LOST_IN_FORK))
    }

    /// The panic's payload, as for [`std::panic::resume_unwind`].
    #[must_use]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.payload.0.into_inner()
    }
}

impl fmt::Debug for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinError").field("message", &self.message).finish_non_exhaustive()
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.message {
            Some(message) if message == LOST_IN_FORK => f.write_str(message),
            Some(message) => write!(f, "the job panicked: {message}"),
            None => {
                f.write_str("the job panicked with a payload that is not text: see `into_panic`")
            }
        }
    }
}

impl Error for JoinError {}

impl From<JoinError> for io::Error {
    fn from(error: JoinError) -> Self {
        Self::other(error)
    }
}
