//! Jobs that borrow from their caller.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::panic::{RefUnwindSafe, resume_unwind};
use std::sync::Arc;

use crate::error::{LOST_IN_FORK, Refusal, StartError};
use crate::runtime::acquire::{self, Growth};
use crate::runtime::{Shared, current};
use crate::slot::{Posting, Signal, Task, ToStart};
use crate::sync::panics::{self, Panics, Payload};
use crate::sync::{Completion, Latch, OnceSlot, PerProcess, ProcessLink, Time, blocked};

/// On the heap, because the last worker is still using it when the scope's frame is released.
struct ScopeData {
    running: Latch,
    first_panic: OnceSlot<Payload>,
    link: ProcessLink<Arc<Self>>,
}

impl ScopeData {
    fn new() -> Arc<Self> {
        let (first_panic, link) = (OnceSlot::empty(), ProcessLink::new());
        Arc::new(Self { running: Latch::new(0), first_panic, link })
    }

    fn record(&self, outcome: Result<(), Payload>) {
        if let Some(later_panic) = outcome.err().and_then(|payload| self.first_panic.put(payload)) {
            panics::discard(later_panic);
        }
    }
}

/// In the child of a `fork`, a scope waits only for the jobs that it starts there.
impl PerProcess for Arc<ScopeData> {
    #[inline]
    fn link(&self) -> &ProcessLink<Self> {
        &self.link
    }

    fn successor(&self) -> Self {
        let successor = ScopeData::new();
        let lost = (!self.running.is_open()).then(|| Box::new(LOST_IN_FORK) as Payload);
        successor.record(self.first_panic.close().or(lost).map_or(Ok(()), Err));
        successor
    }
}

impl Completion for ScopeData {
    fn latch(&self) -> &Latch {
        &self.running
    }
}

/// Starts jobs that may borrow whatever outlives the call to [`Pool::scope`](crate::Pool::scope).
///
/// The lifetimes are those of [`std::thread::Scope`]. A job cannot borrow from the scope's body,
/// which may return before the job does:
///
/// ```compile_fail,E0373
/// handoff_pool::default_pool().scope(|scope| {
///     let local = 1;
///     scope.start_or_run(|| println!("{local}"));
/// });
/// ```
///
/// Nor from the job that starts it:
///
/// ```compile_fail,E0373
/// handoff_pool::default_pool().scope(|scope| {
///     scope.start_or_run(|| {
///         let local = 1;
///         let _ = scope.try_start(|| println!("{local}"));
///     });
/// });
/// ```
///
/// A borrow lasts to the end of the scope, even if its job is finished sooner:
///
/// ```compile_fail,E0499
/// let mut count = 0;
/// handoff_pool::default_pool().scope(|scope| {
///     scope.start_or_run(|| count += 1);
///     scope.start_or_run(|| count += 1);
/// });
/// ```
///
/// The scope cannot get out:
///
/// ```compile_fail,E0521
/// let mut escaped = None;
/// handoff_pool::default_pool().scope(|scope| escaped = Some(scope));
/// ```
///
/// And a job must be [`Send`]:
///
/// ```compile_fail,E0277
/// let shared = std::rc::Rc::new(1);
/// handoff_pool::default_pool().scope(|scope| scope.start_or_run(|| println!("{shared}")));
/// ```
pub struct Scope<'scope, 'env: 'scope> {
    shared: &'scope Arc<Shared>,
    data: Arc<ScopeData>,
    /// Invariant, or `'scope` could shrink to admit a shorter borrow.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

pub(crate) fn run<'env, R>(
    shared: &Arc<Shared>,
    body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> R,
) -> R {
    let scope = Scope { shared, data: ScopeData::new(), lifetimes: PhantomData };
    let outcome = panics::catch(|| body(&scope));
    let data = scope.data.in_this_process();
    // SOUNDNESS: every path out of this function passes this wait, and there is no guard to forget.
    current::wait_for_jobs(&shared.spin, &data.running, Time::NEVER);
    match (outcome, data.first_panic.close()) {
        (Ok(value), None) => value,
        (Ok(value), Some(payload)) => {
            // If this panicked during the unwinding, the process would abort.
            shared.panics.contain(|| drop(value));
            resume_unwind(payload)
        }
        (Err(payload), job_panic) => {
            job_panic.into_iter().for_each(panics::discard);
            resume_unwind(payload)
        }
    }
}

impl<'scope> Scope<'scope, '_> {
    /// As [`Pool::try_start`](crate::Pool::try_start), for a job that borrows. It blocks, allocates
    /// and creates a thread only where that does.
    ///
    /// # Errors
    ///
    /// The job comes back, with the reason, if no worker can take it now.
    #[inline]
    pub fn try_start<F: FnOnce() + Send + 'scope>(&self, job: F) -> Result<(), StartError<F>> {
        let shared = self.shared.in_this_process();
        self.start(shared, job)
            .map_err(|(refusal, job)| StartError::new(shared.count(refusal), job))
    }

    #[inline]
    fn start<F: FnOnce() + Send + 'scope>(
        &self,
        shared: &Arc<Shared>,
        job: F,
    ) -> Result<(), (Refusal, F)> {
        let (slot, claim) = match acquire::claim::<ToStart>(shared, Growth::ALLOWED) {
            Ok(claimed) => claimed,
            Err(refusal) => return Err((refusal, job)),
        };
        let data = Arc::clone(self.data.in_this_process());
        data.running.count_up();
        let run = move |job: F, panics: &Panics| -> Signal {
            data.record(blocked::while_awaited_as(data.running.id(), || panics.run_job(job)));
            Some(data)
        };
        // SAFETY: `run` consumes the job. The worker counts down only after that, `'scope` lasts
        // until the count is zero, and only the body or a job that is still counted can get here.
        // The safe code that this relies on is marked `SOUNDNESS`.
        let task = unsafe { Task::borrowing(job, run) };
        slot.post(claim, &shared.spin, Posting::Job, task);
        Ok(())
    }

    /// Runs `job` on a worker if [`try_start`](Self::try_start) finds one, and otherwise here and
    /// now. As it never waits for a worker, nested scopes cannot deadlock.
    ///
    /// A job that runs here does so under any lock that the caller holds, and on its stack, which a
    /// long chain of jobs that start each other can use up. Wherever the job runs, a panic comes
    /// out at the end of the scope.
    #[inline]
    pub fn start_or_run<F: FnOnce() + Send + 'scope>(&self, job: F) {
        let shared = self.shared.in_this_process();
        if let Err((_, job)) = self.start(shared, job) {
            let outcome = shared.panics.run_job(job);
            self.data.in_this_process().record(outcome);
        }
    }
}

impl RefUnwindSafe for Scope<'_, '_> {}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("pool", &self.shared.config.name).finish_non_exhaustive()
    }
}
