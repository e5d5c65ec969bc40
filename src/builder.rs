//! Configuring a pool, and the default one.

use std::any::Any;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{BuildError, CapacityError};
use crate::pool::Pool;
use crate::runtime::config::{Config, DEFAULT_STACK_SIZE, Limits, check_capacity};
use crate::runtime::{Shared, keeper};
use crate::sync::spin::Spin;
use crate::sys::os::ThreadSettings;
use crate::sys::unmodelled::OnceBox;
use crate::sys::{Priority, Scheduling};
use crate::table::MAX_CAPACITY;

const DEFAULT_MIN: usize = 2;
const DEFAULT_MAX: usize = 16;
/// No system has this many. The limit turns an endless iterator into an error.
const MAX_CPUS: usize = 65_536;

/// Not a `OnceLock`, which the child of a `fork` could inherit half set.
static DEFAULT_POOL: OnceBox<Pool> = OnceBox::new();

/// The process-wide pool. It is never dropped, so the process exits without waiting for its jobs.
///
/// Unless [`Builder::build_default`] came first, the first call builds it with default settings,
/// and so blocks, allocates and creates threads. Whichever thread that is, the workers have the
/// default floating-point mode, and the CPU set, priority and policy of the process's main thread
/// as far as the system allows.
///
/// # Panics
///
/// If it has to build the pool, and the system refuses a thread.
#[doc(alias = "defaultPool")]
pub fn default_pool() -> &'static Pool {
    DEFAULT_POOL.get_or_init(|| {
        let mut builder = Pool::builder().name("default");
        builder.config.ignores_builder = true;
        Box::new(builder.build().expect("cannot build the default pool"))
    })
}

/// The settings for a new [`Pool`].
///
/// ```
/// use std::time::Duration;
/// use handoff_pool::Pool;
///
/// let pool = Pool::builder()
///     .name("decode")
///     .min_capacity(1)
///     .max_capacity(8)
///     .idle_time(Duration::from_secs(5))
///     .build()?;
/// assert_eq!((pool.allocated(), pool.capacity()), (1, 8));
/// # Ok::<(), handoff_pool::BuildError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder {
    config: Config,
    min: Option<usize>,
    max: Option<usize>,
    idle_time: Duration,
    stack_size: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            config: Config {
                name: "handoff".to_owned(),
                spin: Spin::default(),
                spare_workers: 0,
                max_waiters: usize::MAX,
                scheduling: None,
                affinity: None,
                panic_handler: None,
                on_thread_start: None,
                on_thread_stop: None,
                ignores_builder: false,
            },
            min: None,
            max: None,
            idle_time: Duration::from_secs(60),
            stack_size: DEFAULT_STACK_SIZE,
        }
    }
}

impl Builder {
    /// The pool's name, `handoff` by default. Any text will do.
    ///
    /// A worker's thread is called `name-slot`. Where the system limits that (to 15 bytes on
    /// Linux), the name is cut and the number is kept.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = name.into();
        self
    }

    /// How many workers are created at once and never retired, from 0 to the maximum. The default
    /// is 2, or the maximum if that is lower.
    #[doc(alias = "minCapacity")]
    pub fn min_capacity(mut self, min: usize) -> Self {
        self.min = Some(min);
        self
    }

    /// How many jobs and permits there can be at once, from 1 to [`MAX_CAPACITY`]. The default is
    /// 16, or the minimum if that is higher. An unused slot costs about 180 bytes.
    #[doc(alias = "maxCapacity")]
    pub fn max_capacity(mut self, max: usize) -> Self {
        self.max = Some(max);
        self
    }

    /// How many workers the keeper holds idle beyond those in use, up to the capacity. The default
    /// is 0. Spares do not expire.
    ///
    /// With these, a caller that must never create a thread, and so only uses
    /// [`Pool::try_reserve_idle`] or [`Pool::for_each`], still has a pool that grows.
    pub fn spare_workers(mut self, spares: usize) -> Self {
        self.config.spare_workers = spares;
        self
    }

    /// How many calls may wait for a worker at once. One more gets [`Full`](crate::Refusal::Full)
    /// at once. It may be 0, and by default there is no bound.
    pub fn max_waiters(mut self, max: usize) -> Self {
        self.config.max_waiters = max;
        self
    }

    /// How long a worker above the minimum may stay unused, 60 s by default.
    ///
    /// It then goes within half as long again, or 2 ms if that is more. With [`Duration::MAX`] it
    /// never does. A child process that is tied to its parent thread, as by `PR_SET_PDEATHSIG`,
    /// dies when the worker that started it goes.
    #[doc(alias = "idleTime")]
    pub fn idle_time(mut self, idle_time: Duration) -> Self {
        self.idle_time = idle_time;
        self
    }

    /// Each worker's stack in bytes, 2 MiB by default. Less than 128 KiB is raised to that, so that
    /// a panic has room to print a backtrace.
    #[doc(alias = "stackSize")]
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = bytes;
        self
    }

    /// Whether idle workers, and threads that join, poll before they sleep.
    pub fn spin(mut self, spin: Spin) -> Self {
        self.config.spin = spin;
        self
    }

    /// Receives each panic that nobody joins: from a started job, a job whose handle is dropped, a
    /// hook or a waker. Without a handler the payload is dropped.
    ///
    /// The process's panic hook has run by then, and by default has printed the message. The
    /// handler runs on whichever thread finds the panic unclaimed. A panic in it is ignored.
    pub fn panic_handler(
        mut self,
        handler: impl Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    ) -> Self {
        self.config.panic_handler = Some(Arc::new(handler));
        self
    }

    /// Runs on each new worker before its first job, with its slot index. A panic goes to the
    /// [handler](Self::panic_handler), and the worker carries on.
    ///
    /// The worker can be claimed meanwhile, and its job then waits for the hook. So the hook must
    /// not wait for a job of the same pool.
    pub fn on_thread_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.config.on_thread_start = Some(Arc::new(hook));
        self
    }

    /// Runs on each worker as it leaves, with its slot index. The slot is free by then, and may
    /// already have its next worker. A panic goes to the [handler](Self::panic_handler).
    pub fn on_thread_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.config.on_thread_stop = Some(Arc::new(hook));
        self
    }

    /// The priority of the workers. By default it is that of the building thread,
    /// unless that thread has `SCHED_RESET_ON_FORK`, which Linux then applies.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.config.scheduling = Some(Scheduling::Ordinary(priority));
        self
    }

    /// Gives the workers a real-time priority from 1 to 99: `SCHED_FIFO` on Linux, and the nearest
    /// that the system has elsewhere. Of this and [`priority`](Self::priority), the later call
    /// wins.
    ///
    /// Linux grants it with `CAP_SYS_NICE` or a high enough `RLIMIT_RTPRIO`. Otherwise `build`
    /// fails.
    pub fn real_time(mut self, level: u8) -> Self {
        self.config.scheduling = Some(Scheduling::RealTime(level));
        self
    }

    /// The CPUs that the pool's threads may run on, counted from 0, and at most 65,536 of them. By
    /// default they are those of the building thread.
    ///
    /// CPUs that do not exist are ignored, but one must. On Windows they are counted within the
    /// building thread's processor group. macOS and iOS have none, so `build` fails there.
    pub fn affinity(mut self, cpus: impl IntoIterator<Item = usize>) -> Self {
        self.config.affinity = Some(cpus.into_iter().take(MAX_CPUS + 1).collect());
        self
    }

    /// Builds the pool. Creates the keeper and the minimum of workers, and blocks until their start
    /// hooks have run.
    ///
    /// Every worker has what a new thread would inherit from this one now, and nothing from the
    /// caller that makes the pool grow. So block signals, or enter a sandbox, before building.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or the system denies a priority, a CPU set or a thread.
    pub fn build(self) -> Result<Pool, BuildError> {
        let shared = self.into_shared()?;
        keeper::launch(&shared)?;
        Ok(Pool::new(shared))
    }

    /// As [`build`](Self::build), and makes the result the [`default_pool`].
    ///
    /// # Errors
    ///
    /// As for `build`, and if the default pool exists already.
    pub fn build_default(self) -> Result<&'static Pool, BuildError> {
        if DEFAULT_POOL.get().is_some() || DEFAULT_POOL.set(Box::new(self.build()?)).is_err() {
            return Err(BuildError::DefaultExists);
        }
        Ok(default_pool())
    }

    /// Checks the settings, and makes a pool that has no thread yet.
    pub(crate) fn into_shared(self) -> Result<Arc<Shared>, BuildError> {
        let default_max = self.min.unwrap_or(0).clamp(DEFAULT_MAX, MAX_CAPACITY);
        let max = self.max.unwrap_or(default_max);
        let (min, max) = check_capacity(self.min.unwrap_or(DEFAULT_MIN.min(max)), max).map_err(
            |CapacityError { setting, value, allowed, .. }| BuildError::OutOfRange {
                setting,
                value,
                allowed,
            },
        )?;
        if let Some(cpus) = &self.config.affinity {
            in_range("the number of CPUs in affinity", cpus.len(), 1..=MAX_CPUS)?;
        }
        if let Some(Scheduling::RealTime(level)) = self.config.scheduling {
            in_range("real_time", level.into(), 1..=99)?;
        }
        let limits = Limits { min, max, idle_time: self.idle_time, stack_size: self.stack_size };
        let settings = if self.config.ignores_builder {
            ThreadSettings::of_main_thread()
        } else {
            ThreadSettings::current()
        };
        Ok(Shared::new(self.config, limits, settings))
    }
}

fn in_range(
    setting: &'static str,
    value: usize,
    allowed: RangeInclusive<usize>,
) -> Result<(), BuildError> {
    if allowed.contains(&value) {
        Ok(())
    } else {
        Err(BuildError::OutOfRange { setting, value, allowed })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.config.name)
            .field("min_capacity", &self.min)
            .field("max_capacity", &self.max)
            .field("spare_workers", &self.config.spare_workers)
            .field("max_waiters", &self.config.max_waiters)
            .field("idle_time", &self.idle_time)
            .field("stack_size", &self.stack_size)
            .field("spin", &self.config.spin)
            .field("priority", &self.config.scheduling)
            .field("affinity", &self.config.affinity)
            .finish_non_exhaustive()
    }
}
