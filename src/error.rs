//! The crate's errors.

use std::any::Any;
use std::error::Error;
use std::ops::RangeInclusive;
use std::{fmt, io};

use crate::move_only::MoveOnly;

/// Why a pool gave no worker.
#[derive(Debug)]
#[non_exhaustive]
#[doc(alias = "NoThreadAvailableException")]
pub enum Refusal {
    /// Jobs and permits take up the whole capacity.
    Full,
    /// There is room, but only for a new thread, and the call was not to create one.
    NoIdleWorker,
    /// The pool stayed full for the whole timeout.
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
            Self::TimedOut => {
                "the pool stayed full until the timeout: wait longer, or add capacity"
            }
            Self::Closed => "the pool is closed: run the job elsewhere",
            Self::Spawn(_) => SPAWN_ADVICE,
        })
    }
}

const SPAWN_ADVICE: &str =
    "the system refused a new thread: check the thread limit and `stack_size`";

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
    job: MoveOnly<F>,
}

impl<F> StartError<F> {
    #[inline]
    pub(crate) fn new(refusal: Refusal, job: F) -> Self {
        let job = MoveOnly::new(job);
        Self { refusal, job }
    }

    /// Why the job was refused.
    pub fn refusal(&self) -> &Refusal {
        &self.refusal
    }

    /// The job, to run here, try again or drop.
    pub fn into_job(self) -> F {
        self.job.into_inner()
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
            Self::Priority(cause) | Self::Affinity(cause) | Self::Spawn(cause) => Some(cause),
            Self::OutOfRange { .. } | Self::DefaultExists => None,
        }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfRange { setting, value, allowed } => {
                let (low, high) = (allowed.start(), allowed.end());
                return write!(f, "{setting} is {value}, and must be from {low} to {high}");
            }
            Self::Priority(_) => "priority was denied: without privilege it must be from `Lowest` to that of the building thread",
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

/// [`Pool::add_capacity`](crate::Pool::add_capacity) would have left the allowed range, and
/// changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapacityError {
    pub(crate) capacity: usize,
    pub(crate) change: isize,
    pub(crate) allowed: RangeInclusive<usize>,
}

impl fmt::Display for CapacityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { capacity, change, allowed } = self;
        let (low, high) = (allowed.start(), allowed.end());
        write!(
            f,
            "capacity {capacity} cannot change by {change:+}: it must stay from {low} to {high}"
        )
    }
}

impl Error for CapacityError {}

impl From<CapacityError> for io::Error {
    fn from(error: CapacityError) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

/// Jobs were still running when a wait ended. They carry on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StillRunning {
    jobs: usize,
}

impl StillRunning {
    pub(crate) fn unless_none(jobs: usize) -> Result<(), Self> {
        if jobs == 0 { Ok(()) } else { Err(Self { jobs }) }
    }

    /// How many of the jobs that were waited for. At least 1.
    #[must_use]
    pub fn jobs(&self) -> usize {
        self.jobs
    }
}

impl fmt::Display for StillRunning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let jobs_are = if self.jobs == 1 { "job is" } else { "jobs are" };
        write!(f, "{} {jobs_are} still running: wait again, or see `workers` for which", self.jobs)
    }
}

impl Error for StillRunning {}

impl From<StillRunning> for io::Error {
    fn from(error: StillRunning) -> Self {
        Self::new(io::ErrorKind::TimedOut, error)
    }
}

/// A joined job panicked. `Display` shows the panic's message.
pub struct JoinError {
    message: Option<String>,
    payload: MoveOnly<Box<dyn Any + Send>>,
}

impl JoinError {
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
        let message = literal.or_else(|| payload.downcast_ref::<String>().cloned());
        let payload = MoveOnly::new(payload);
        Self { message, payload }
    }

    /// The panic's payload, as for [`std::panic::resume_unwind`].
    #[must_use]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.payload.into_inner()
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
