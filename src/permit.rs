//! A reserved worker.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

use crate::error::Refusal;
use crate::handle::{self, JoinHandle};
use crate::reserve::Reservation;
use crate::runtime::acquire::{self, Growth};
use crate::runtime::{Shared, lifecycle, priority, shutdown};
use crate::slot::{Claim, Posting, Run, Task, ToReserve, run_detached};
use crate::sync::{PerProcess, Time};
use crate::sys::Priority;
use crate::table::SlotRef;

const NO_THREAD_IN_CHILD: &str = "a permit from before a fork could get no thread in the child";

/// A worker that is set aside for one job. Dropping the permit frees the worker.
///
/// A permit counts as [used](crate::Pool::used). It stays valid whatever happens to the pool: a
/// shrink, closing, even shutdown. Reserve first when a job is costly to put together, or takes
/// values that you would want back.
///
/// ```
/// use handoff_pool::Pool;
///
/// let pool = Pool::builder().build()?;
/// let permit = pool.try_reserve()?.name("sum");
/// let numbers: Vec<u64> = (1..=100).collect();
/// let sum = permit.spawn(move || numbers.iter().sum::<u64>());
/// assert_eq!(sum.join()?, 5050);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// Dropping a permit takes no lock and does not allocate or block, unless it is named,
/// reprioritised or the pool's last owner.
///
/// In the child of a `fork`, a permit from before it has no worker and does not count as used.
/// Using it there first blocks as [`Pool::reserve`](crate::Pool::reserve) does, and `start` and
/// `spawn` panic if the system refuses a thread.
#[must_use = "dropping a permit frees its worker"]
pub struct Permit<'a> {
    shared: Cow<'a, Arc<Shared>>,
    /// `None` once it is spent.
    claim: Option<Claim<ToReserve>>,
    is_named: bool,
    priority: Option<Priority>,
}

impl<'a> Permit<'a> {
    #[inline]
    pub(crate) fn new(shared: Cow<'a, Arc<Shared>>, claim: Claim<ToReserve>) -> Self {
        lifecycle::replace_spares(&shared);
        Self { shared, claim: Some(claim), is_named: false, priority: None }
    }

    #[inline]
    pub(crate) fn acquire(shared: &'a Arc<Shared>, growth: Growth) -> Result<Self, Refusal> {
        let (_, claim) = acquire::claim(shared, growth).map_err(|refusal| shared.count(refusal))?;
        Ok(Self::new(Cow::Borrowed(shared), claim))
    }

    /// Names the job. [`Pool::workers`](crate::Pool::workers) shows the name in full. While the job
    /// runs it is also the thread's name in the operating system, cut to fit (15 bytes on Linux).
    ///
    /// Allocates.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.is_named = true;
        self.at().details().job_name.set(Some(name.into()));
        self
    }

    /// Sets the worker's priority for this job only.
    ///
    /// Blocks until the worker has made the change. If the worker is not allowed to
    /// undo it afterwards, as an unprivileged one on Linux cannot undo a lowering, it is replaced.
    ///
    /// # Errors
    ///
    /// The system's own, if it denies the priority. The permit is then as it was.
    pub fn set_priority(&mut self, priority: Priority) -> io::Result<()> {
        self.follow_fork()?;
        let claim = self.claim.as_mut().expect("unspent");
        let slot = self.shared.table.at(claim.index()).slot();
        let mut outcome = None;
        slot.call(claim, &self.shared.spin, || outcome = Some(priority::set(priority)), |_| ());
        outcome.expect("the call has run")?;
        self.priority = Some(priority);
        Ok(())
    }

    /// Hands `job` to the worker. If it panics, the pool's
    /// [panic handler](crate::Builder::panic_handler) is told.
    ///
    /// Never blocks. Allocates only for a job over [`MAX_INLINE_JOB`](crate::MAX_INLINE_JOB).
    #[inline]
    pub fn start(mut self, job: impl FnOnce() + Send + 'static) {
        self.follow_fork().expect(NO_THREAD_IN_CHILD);
        self.post(self.posting(), Task::new(job, run_detached));
    }

    /// Hands `job` to the worker, and returns a handle to its result.
    ///
    /// Never blocks. Allocates once, whatever the size of the job.
    #[inline]
    pub fn spawn<T: Send + 'static>(
        mut self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        self.follow_fork().expect(NO_THREAD_IN_CHILD);
        self.post_joinable(self.posting(), job)
    }

    /// Unties the permit from the borrow of its pool, so that it can be stored or sent to a task.
    /// It may outlive the pool. Never blocks or allocates.
    pub fn into_owned(mut self) -> Permit<'static> {
        Permit {
            shared: Cow::Owned(Arc::clone(&self.shared)),
            claim: self.claim.take(),
            is_named: self.is_named,
            priority: self.priority,
        }
    }

    fn at(&self) -> SlotRef<'_> {
        self.shared.table.at(self.claim.as_ref().expect("unspent").index())
    }

    /// In the child of a `fork`, swaps this permit for one whose worker exists.
    #[inline]
    fn follow_fork(&mut self) -> io::Result<()> {
        if self.shared.is_from_parent() {
            *self = self.replacement()?;
        }
        Ok(())
    }

    #[cold]
    fn replacement(&self) -> Result<Permit<'static>, Refusal> {
        let reserve = |shared| Reservation::for_old_permit(shared).block(Time::NEVER);
        let shared = self.shared.in_this_process();
        let mut permit = match reserve(Arc::clone(shared)) {
            // A permit outlasts closing, so this job gets a pool of its own.
            Err(Refusal::Closed) => {
                let own = shared.with_same_settings();
                let permit = reserve(Arc::clone(&own));
                shutdown::close(&own);
                shared.threads.add_to_shutdown(own);
                permit
            }
            permit => permit,
        }?;
        if let Some(name) = self.at().details().job_name.read(str::to_owned) {
            permit = permit.name(name);
        }
        // The child may have given up the right to it, and the job matters more.
        let _ = self.priority.map(|priority| permit.set_priority(priority));
        Ok(permit)
    }

    #[inline]
    fn take_claim(&mut self) -> Claim<ToReserve> {
        self.claim.take().expect("unspent")
    }

    #[inline]
    fn posting(&self) -> Posting {
        if self.is_named { Posting::NamedJob } else { Posting::Job }
    }

    #[inline]
    fn post<J: Send>(&mut self, posting: Posting, task: Task<J, impl Run<J>>) {
        let claim = self.take_claim();
        self.shared.table.at(claim.index()).slot().post(claim, &self.shared.spin, posting, task);
    }

    #[inline]
    fn post_joinable<T: Send + 'static>(
        &mut self,
        posting: Posting,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let claim = self.take_claim();
        handle::spawn(&self.shared, claim, posting, job)
    }

    fn give_back(&mut self) {
        if self.is_named {
            self.shared.panics.contain(|| self.at().details().job_name.set(None));
        }
        if self.priority.is_some() {
            // Only the worker can restore its priority or leave, and it does so after any job.
            let _ = self.post_joinable(Posting::ResetPriority, || ()).join();
        } else {
            let claim = self.take_claim();
            acquire::give_back(&self.shared, claim);
        }
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.claim.is_some() && !self.shared.is_from_parent() {
            self.give_back();
        }
    }
}

impl fmt::Debug for Permit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("pool", &self.shared.config.name)
            .field("slot", &self.claim.as_ref().expect("unspent").index())
            .finish_non_exhaustive()
    }
}
