//! A reserved worker.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

use crate::error::Refusal;
use crate::handle::{self, JoinHandle};
use crate::runtime::acquire::{self, Growth};
use crate::runtime::priority::{self, Priority};
use crate::runtime::shared::Shared;
use crate::slot::job::{self, Run, Task};
use crate::slot::state::{Intent, Posting};
use crate::slot::{Claim, Slot};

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
#[must_use = "dropping a permit frees its worker"]
pub struct Permit<'a> {
    shared: Cow<'a, Arc<Shared>>,
    /// `None` once it is spent.
    claim: Option<Claim>,
    is_named: bool,
    is_reprioritised: bool,
}

impl<'a> Permit<'a> {
    #[inline]
    pub(crate) fn acquire(shared: &'a Arc<Shared>, growth: Growth) -> Result<Self, Refusal> {
        Ok(Self {
            claim: Some(acquire::claim(shared, Intent::Reserve, growth)?.1),
            shared: Cow::Borrowed(shared),
            is_named: false,
            is_reprioritised: false,
        })
    }

    /// Names the job. [`Pool::workers`](crate::Pool::workers) shows the name in full. While the job
    /// runs it is also the thread's name in the operating system, cut to fit (15 bytes on Linux).
    ///
    /// Allocates.
    pub fn name(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.is_named = true;
        self.slot().job_name.set(Some(name.into()));
        self
    }

    /// Sets the worker's priority for this job only.
    ///
    /// Allocates, and blocks until the worker has made the change. If the worker is not allowed to
    /// undo it afterwards, as an unprivileged one on Linux cannot undo a lowering, it is replaced.
    ///
    /// # Errors
    ///
    /// The system's own, if it denies the priority. The permit is then as it was.
    pub fn set_priority(&mut self, priority: Priority) -> io::Result<()> {
        let (task, reply) = handle::task(&self.shared, move || priority::borrow(priority));
        let claim = self.take_claim();
        let (claim, reply) =
            self.shared.table.slot(claim.index()).send_errand(claim, task, || reply.join());
        self.claim = Some(claim);
        reply??;
        self.is_reprioritised = true;
        Ok(())
    }

    /// Hands `job` to the worker. If it panics, the pool's
    /// [panic handler](crate::Builder::panic_handler) is told.
    ///
    /// Never blocks. Allocates only for a job over [`MAX_INLINE_JOB`](crate::MAX_INLINE_JOB).
    #[inline]
    pub fn start(mut self, job: impl FnOnce() + Send + 'static) {
        self.post_job(job::detached(job));
    }

    /// Hands `job` to the worker, and returns a handle to its result.
    ///
    /// Never blocks. Allocates once, whatever the size of the job.
    #[inline]
    pub fn spawn<T: Send + 'static>(
        mut self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let (task, handle) = handle::task(&self.shared, job);
        self.post_job(task);
        handle
    }

    /// Unties the permit from the borrow of its pool, so that it can be stored or sent to a task.
    /// It may outlive the pool. Never blocks or allocates.
    pub fn into_owned(mut self) -> Permit<'static> {
        Permit {
            shared: Cow::Owned(Arc::clone(&self.shared)),
            claim: self.claim.take(),
            is_named: self.is_named,
            is_reprioritised: self.is_reprioritised,
        }
    }

    fn slot(&self) -> &Slot {
        self.shared.table.slot(self.claim.as_ref().expect("unspent").index())
    }

    #[inline]
    fn take_claim(&mut self) -> Claim {
        self.claim.take().expect("unspent")
    }

    #[inline]
    fn post<J: Send>(&mut self, posting: Posting, task: Task<J, impl Run<J>>) {
        let claim = self.take_claim();
        self.shared.table.slot(claim.index()).post(claim, posting, task);
    }

    #[inline]
    fn post_job<J: Send>(&mut self, task: Task<J, impl Run<J>>) {
        self.post(if self.is_named { Posting::NamedJob } else { Posting::Job }, task);
    }

    fn give_back(&mut self) {
        if self.is_named {
            self.shared.panics.contain(|| self.slot().job_name.set(None));
        }
        if self.is_reprioritised {
            // Only the worker can restore its priority or leave, and it does so after any job.
            let (task, done) = handle::task(&self.shared, || ());
            self.post(Posting::Chore, task);
            let _ = done.join();
        } else {
            let claim = self.take_claim();
            let seat = self.shared.table.seat(claim.index());
            seat.hint_idle(seat.slot().unreserve(claim));
            self.shared.release();
        }
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.claim.is_some() {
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
