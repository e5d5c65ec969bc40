//! The pool, as users hold it.

use std::borrow::Cow;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::builder::Builder;
use crate::error::{CapacityError, Refusal, StartError, StillRunning};
use crate::for_each;
use crate::permit::Permit;
use crate::reserve::{Reservation, Reserve};
use crate::runtime::acquire::{self, Growth};
use crate::runtime::config::check_capacity;
use crate::runtime::join_all::join_all;
use crate::runtime::{Shared, lifecycle, shutdown};
use crate::scope::{self, Scope};
use crate::slot::{Posting, Task, ToStart, run_detached};
use crate::stats::{self, Stats, WorkerInfo};
use crate::sync::{PerProcess, Time};
use crate::sys::AtomicBool;
use crate::table::MAX_CAPACITY;

/// An elastic thread pool with no queue. Share it by reference or with an [`Arc`].
///
/// Dropping the pool is [`shutdown`](Self::shutdown): it blocks until the accepted jobs have
/// finished, also after [`close`](Self::close). Async code awaits
/// [`shutdown_async`](Self::shutdown_async) first.
/// The [crate's documentation](crate) lists what a pool promises.
#[doc(alias = "ThreadPool")]
pub struct Pool {
    shared: Arc<Shared>,
    /// A timed shutdown has given up, so dropping must not wait either.
    is_abandoned: AtomicBool,
}

/// # Starting work
impl Pool {
    /// The default settings, to change and then [`build`](Builder::build).
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let is_abandoned = AtomicBool::new(false);
        Self { shared, is_abandoned }
    }

    #[inline]
    fn shared(&self) -> &Arc<Shared> {
        self.shared.in_this_process()
    }

    /// Hands `job` to an idle worker, or else to a new one, or else gives it back.
    ///
    /// With an idle worker, or a full pool, this takes no lock, waits for no thread and makes at
    /// most one system call. It allocates only for an accepted job over
    /// [`MAX_INLINE_JOB`](crate::MAX_INLINE_JOB). Creating a thread does block and allocate; see
    /// [`try_reserve_idle`](Self::try_reserve_idle) to rule that out.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::builder().build()?;
    /// if let Err(refused) = pool.try_start(|| println!("on a worker, if there is one")) {
    ///     refused.into_job()();
    /// }
    /// # Ok::<(), handoff_pool::BuildError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Full`](Refusal::Full), [`Closed`](Refusal::Closed) or [`Spawn`](Refusal::Spawn), with the
    /// job.
    #[inline]
    #[doc(alias = "start")]
    pub fn try_start<F: FnOnce() + Send + 'static>(&self, job: F) -> Result<(), StartError<F>> {
        let shared = self.shared();
        match acquire::claim::<ToStart>(shared, Growth::ALLOWED) {
            Ok((slot, claim)) => {
                slot.post(claim, &shared.spin, Posting::Job, Task::new(job, run_detached));
                Ok(())
            }
            Err(refusal) => Err(StartError::new(shared.count(refusal), job)),
        }
    }

    /// Reserves an idle worker, or else a new one. Blocks and allocates only to create a thread.
    ///
    /// # Errors
    ///
    /// [`Full`](Refusal::Full), [`Closed`](Refusal::Closed) or [`Spawn`](Refusal::Spawn).
    #[inline]
    pub fn try_reserve(&self) -> Result<Permit<'_>, Refusal> {
        Permit::acquire(self.shared(), Growth::ALLOWED)
    }

    /// Reserves an idle worker. Never blocks, allocates or creates a thread, whatever the outcome.
    ///
    /// # Errors
    ///
    /// [`Closed`](Refusal::Closed), [`Full`](Refusal::Full) at capacity, and otherwise
    /// [`NoIdleWorker`](Refusal::NoIdleWorker).
    #[inline]
    pub fn try_reserve_idle(&self) -> Result<Permit<'_>, Refusal> {
        match self.shared.latest() {
            shared if !shared.is_from_parent() => Permit::acquire(shared, Growth::Forbidden),
            // No call has been made since a `fork`, and the first one allocates.
            old if old.gate.is_closed() => Err(Refusal::Closed),
            old => {
                old.refused_in_child.fetch_add(1, Relaxed);
                Err(Refusal::NoIdleWorker)
            }
        }
    }

    /// As [`try_reserve`](Self::try_reserve), but blocks while the pool is full, and may allocate
    /// to do so. Waiters are served oldest first, and a new call can overtake one only during its
    /// first millisecond or so.
    ///
    /// # Errors
    ///
    /// [`Closed`](Refusal::Closed), [`Spawn`](Refusal::Spawn), which is not retried, or
    /// [`Full`](Refusal::Full) past [`Builder::max_waiters`].
    pub fn reserve(&self) -> Result<Permit<'_>, Refusal> {
        Reservation::new(Cow::Borrowed(self.shared())).block(Time::NEVER)
    }

    /// As [`reserve`](Self::reserve), but waits for at most `timeout`, which may be zero or
    /// [`Duration::MAX`]. A thread that is being created for it gets up to 50 ms more.
    ///
    /// # Errors
    ///
    /// As for `reserve`, and [`TimedOut`](Refusal::TimedOut).
    pub fn reserve_timeout(&self, timeout: Duration) -> Result<Permit<'_>, Refusal> {
        Reservation::new(Cow::Borrowed(self.shared())).block(Time::after(timeout))
    }

    /// As [`reserve`](Self::reserve), for any async runtime. A poll blocks only to create a thread.
    ///
    /// The future is cancel-safe: it holds no worker until it is ready, and if it is dropped after
    /// being woken, the next waiter is woken instead. One that is not polled within about 10 ms of
    /// being woken lapses: it holds nobody up, and gets its rank back when it is polled.
    ///
    /// It does not yield to the runtime if a worker is free, so a loop of these may need to.
    ///
    /// # Errors
    ///
    /// As for `reserve`.
    pub fn reserve_async(&self) -> impl Future<Output = Result<Permit<'_>, Refusal>> + Send {
        Reservation::new(Cow::Borrowed(self.shared()))
    }

    /// As [`reserve_async`](Self::reserve_async), but the future and its permit do not borrow the
    /// pool, so they can be stored, as a tower `Service` must. Never blocks or allocates.
    pub fn reserve_owned(&self) -> Reserve {
        Reserve(Reservation::new(Cow::Owned(Arc::clone(self.shared.latest()))))
    }

    /// Runs `body`, whose jobs may borrow local data, and blocks until they have all finished.
    /// Allocates once.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::builder().build()?;
    /// let mut samples = [1, 2, 3, 4, 5, 6];
    /// pool.scope(|scope| {
    ///     for chunk in samples.chunks_mut(2) {
    ///         scope.start_or_run(|| chunk.iter_mut().for_each(|sample| *sample *= 10));
    ///     }
    /// });
    /// assert_eq!(samples, [10, 20, 30, 40, 50, 60]);
    /// # Ok::<(), handoff_pool::BuildError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// After all jobs have finished: with the body's panic, or else with the first panic of a job.
    /// In the child of a `fork` inside the body, also if a job was unfinished at that time.
    pub fn scope<'env, R>(
        &self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
    ) -> R {
        scope::run(self.shared(), body)
    }

    /// Calls `each` once for every index below `count`, on this thread and on workers that are idle
    /// now, at most one fewer than the pool has CPUs. Items are shared out as threads come free.
    ///
    /// It takes no lock, never allocates, frees or creates a thread, and never waits for a worker
    /// that has not begun. On a full, empty or closed pool, this thread does it all. Calls may
    /// nest. The workers count as [used](Self::used) meanwhile, and are free when it returns.
    ///
    /// # Panics
    ///
    /// With the first panic of `each`, once every item that began has ended. Other items may have
    /// been skipped.
    #[inline]
    pub fn for_each(&self, count: usize, each: impl Fn(usize) + Sync) {
        for_each::for_ranges(self.shared.latest(), count, &|range| range.for_each(&each));
    }

    /// As [`for_each`](Self::for_each), with each item of a slice and its index.
    ///
    /// ```
    /// let pool = handoff_pool::Pool::builder().build()?;
    /// let mut voices = [[0.0f32; 128]; 32];
    /// pool.for_each_mut(&mut voices, |index, samples| samples.fill(index as f32));
    /// assert_eq!(voices[31][127], 31.0);
    /// # Ok::<(), handoff_pool::BuildError>(())
    /// ```
    ///
    /// The items must be [`Send`]:
    ///
    /// ```compile_fail,E0277
    /// handoff_pool::default_pool().for_each_mut(&mut [std::rc::Rc::new(1)], |_, _| ());
    /// ```
    #[inline]
    pub fn for_each_mut<T: Send>(&self, items: &mut [T], each: impl Fn(usize, &mut T) + Sync) {
        for_each::for_each_mut(self.shared.latest(), items, each);
    }

    /// Has up to `workers` existing workers poll until `time` is up, for jobs that follow no clock
    /// but that the caller can see coming. One CPU is left for the caller.
    ///
    /// It reserves nothing, and never blocks or allocates. Those workers do not retire meanwhile. A
    /// later call replaces an earlier one, and [`Duration::MAX`] works. Under
    /// [`Spin::Never`](crate::Spin::Never) or with one CPU it does nothing.
    pub fn warm(&self, workers: usize, time: Duration) {
        let shared = self.shared.latest();
        let now = Time::now();
        shared.spin.set_warm(workers, now + time);
        let next = shared.table.next_in_use(shared.spin.warm_workers(now), MAX_CAPACITY);
        next.for_each(|at| at.slot().nudge());
    }
}

/// # Looking and steering
///
/// None of these waits for a job or creates a thread. None allocates unless it says so, or is the
/// first call in the child of a `fork`.
impl Pool {
    /// How many jobs and permits there can be at once.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.shared().gate.capacity()
    }

    /// How many workers there are, retiring ones aside.
    #[must_use]
    pub fn allocated(&self) -> usize {
        self.shared().workers.get()
    }

    /// How many jobs and permits there are. After a shrink, this can exceed the capacity.
    #[must_use]
    pub fn used(&self) -> usize {
        self.shared().gate.occupancy().used
    }

    /// How many more jobs there is room for, on idle workers or new ones.
    #[must_use]
    pub fn available(&self) -> usize {
        self.shared().gate.occupancy().available()
    }

    /// How many calls are waiting for a worker, lapsed or not.
    #[must_use]
    pub fn waiting(&self) -> usize {
        self.shared().line.waiting()
    }

    /// How many workers the pool keeps, however long they are idle.
    #[must_use]
    pub fn min_capacity(&self) -> usize {
        self.shared().limits().min
    }

    /// How long a worker above the minimum may stay unused. Over 584 years reads as
    /// [`Duration::MAX`].
    #[must_use]
    pub fn idle_time(&self) -> Duration {
        self.shared().limits().idle_time
    }

    /// As [`Builder::idle_time`], also for workers that are idle already.
    pub fn set_idle_time(&self, idle_time: Duration) {
        self.shared().set_idle_time(idle_time);
    }

    /// The name that the pool was built with.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.shared().config.name
    }

    /// Sets the minimum and the capacity, both or neither. The keeper fills to a new minimum. A
    /// shrink leaves jobs and permits alone, and surplus workers go when their idle time is up.
    ///
    /// Blocks only for another resize. Allocates to go past the highest capacity so far, or to wake
    /// waiters.
    ///
    /// # Errors
    ///
    /// Unless `max` is from 1 to [`MAX_CAPACITY`], and `min` is at most `max`.
    pub fn resize(&self, min: usize, max: usize) -> Result<(), CapacityError> {
        self.shared().resize(|_, _| check_capacity(min, max)).map(drop)
    }

    /// As [`resize`](Self::resize), but raises or lowers only the capacity, and returns the new
    /// one.
    ///
    /// # Errors
    ///
    /// If the result would be below the minimum or 1, or above [`MAX_CAPACITY`].
    #[doc(alias = "addCapacity")]
    pub fn add_capacity(&self, change: isize) -> Result<usize, CapacityError> {
        self.shared().resize(|min, value| {
            let allowed = min.max(1)..=MAX_CAPACITY;
            match value.checked_add_signed(change).filter(|max| allowed.contains(max)) {
                Some(max) => Ok((min, max)),
                None => {
                    Err(CapacityError { setting: "capacity", value, change: Some(change), allowed })
                }
            }
        })
    }

    /// The stack size, in bytes, of the next worker to be created.
    #[must_use]
    #[doc(alias = "getStackSize")]
    pub fn stack_size(&self) -> usize {
        self.shared().limits().stack_size
    }

    /// As [`Builder::stack_size`], for workers created from now on.
    #[doc(alias = "setStackSize")]
    pub fn set_stack_size(&self, bytes: usize) {
        self.shared().set_stack_size(bytes);
    }

    /// Retires the workers above the minimum whose idle time is up, and returns how many. The pool
    /// does this by itself too.
    pub fn collect(&self) -> usize {
        lifecycle::retire_expired(self.shared())
    }

    /// Every worker, in slot order. Each is seen at its own instant. Allocates.
    #[must_use]
    pub fn workers(&self) -> Vec<WorkerInfo> {
        stats::workers(self.shared())
    }

    /// Totals since the pool was built. They include every job that has been joined.
    #[must_use]
    pub fn stats(&self) -> Stats {
        stats::totals(self.shared())
    }
}

/// # Ending
///
/// These may allocate. Every timeout may be zero or [`Duration::MAX`], and is overrun by at most
/// 50 ms, whatever jobs, hooks and destructors do.
impl Pool {
    /// Blocks until the jobs started before this call have finished. It does not wait for later
    /// jobs or for permits, and the pool stays usable.
    ///
    /// Inside a job, it skips that job, any other that is in `join_all` meanwhile, and those that
    /// are blocked on this one in a join, a scope or `for_each`, directly or in a chain. A chain
    /// may pass through other pools, and through a job that is in `join_all`.
    #[doc(alias = "joinAll")]
    pub fn join_all(&self) {
        let _ = join_all(self.shared(), Time::NEVER);
    }

    /// As [`join_all`](Self::join_all), but blocks for at most `timeout`.
    ///
    /// # Errors
    ///
    /// If some of those jobs are still running.
    pub fn join_all_timeout(&self, timeout: Duration) -> Result<(), StillRunning> {
        join_all(self.shared(), Time::after(timeout))
    }

    /// Refuses new work for good and wakes every waiter, without blocking. Jobs run on and see
    /// [`stop_requested`](crate::stop_requested), permits stay valid, and each worker leaves as
    /// soon as it is idle.
    pub fn close(&self) {
        shutdown::close(self.shared());
    }

    /// Whether the pool has been closed or shut down. Never blocks or allocates.
    #[must_use]
    pub fn is_closed(&self) -> bool {
        self.shared().gate.is_closed()
    }

    /// [Closes](Self::close) the pool, then blocks until its jobs have finished and its threads
    /// have exited, stop hooks and thread-local destructors included.
    ///
    /// It does not wait for an unused permit, whose worker exits afterwards. On one of the pool's
    /// own threads, or in an item that [`for_each`](Self::for_each) shares with them, it only
    /// closes the pool.
    #[doc(alias = "stopAll")]
    pub fn shutdown(&self) {
        let _ = shutdown::shutdown(self.shared(), Time::NEVER);
    }

    /// As [`shutdown`](Self::shutdown), for any async runtime. The first poll closes the pool, and
    /// no poll blocks. It is cancel-safe, and once it is done, dropping the pool is instant.
    pub fn shutdown_async(&self) -> impl Future<Output = ()> + Send {
        shutdown::shutdown_async(&self.shared)
    }

    /// As [`shutdown`](Self::shutdown), but blocks for at most `timeout`, and up to 50 ms more for
    /// threads to exit. So a timeout of zero is enough for an idle pool.
    ///
    /// # Errors
    ///
    /// If jobs or threads are still running. Dropping the pool then leaves them running and does
    /// not wait, while `shutdown` still does.
    pub fn shutdown_timeout(&self, timeout: Duration) -> Result<(), StillRunning> {
        shutdown::shutdown(self.shared(), Time::after(timeout))
            .inspect_err(|_| self.is_abandoned.store(true, Relaxed))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        shutdown::drop_pool(self.shared(), !self.is_abandoned.load(Relaxed));
    }
}

// No panic leaves the pool half changed.
impl UnwindSafe for Pool {}
impl RefUnwindSafe for Pool {}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("name", &self.name())
            .field("capacity", &self.capacity())
            .field("allocated", &self.allocated())
            .field("used", &self.used())
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
