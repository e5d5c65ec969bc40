//! One job's result.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use crate::error::JoinError;
use crate::runtime::{Shared, current};
use crate::slot::{Claim, Posting, Signal, Task, ToReserve};
use crate::stop;
use crate::sync::panics::{Panics, Payload};
use crate::sync::{Completion, Latch, OnceSlot, PerProcess, Time, blocked};

/// The one allocation behind a handle.
struct Packet<T, F> {
    latch: Latch,
    result: OnceSlot<Result<T, Payload>>,
    job: OnceSlot<F>,
}

/// A packet, whatever its job's type.
trait Outcome<T>: Completion {
    fn result(&self) -> &OnceSlot<Result<T, Payload>>;
}

impl<T: Send, F: Send> Completion for Packet<T, F> {
    fn latch(&self) -> &Latch {
        &self.latch
    }
}

impl<T: Send, F: Send> Outcome<T> for Packet<T, F> {
    fn result(&self) -> &OnceSlot<Result<T, Payload>> {
        &self.result
    }
}

/// Posts `job` under `claim`.
#[inline]
pub(crate) fn spawn<T, F>(
    shared: &Arc<Shared>,
    claim: Claim<ToReserve>,
    posting: Posting,
    job: F,
) -> JoinHandle<T>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let packet = Arc::new(Packet {
        latch: Latch::new(1),
        result: OnceSlot::empty(),
        job: OnceSlot::filled(job),
    });
    let outcome = Arc::<Packet<T, F>>::clone(&packet);
    let run = |packet: Arc<Packet<T, F>>, panics: &Panics| -> Signal {
        let job = packet.job.close().expect("a task runs once");
        let result = blocked::while_awaited_as(packet.latch.id(), || panics.run_job(job));
        match packet.result.put(result) {
            None => {}
            Some(Ok(unwanted)) => panics.contain(|| drop(unwanted)),
            Some(Err(unjoined)) => panics.report(unjoined),
        }
        Some(packet)
    };
    let index = claim.index();
    let posted =
        shared.table.at(index).slot().post(claim, &shared.spin, posting, Task::new(packet, run));
    JoinHandle { outcome, shared: Arc::clone(shared), index, posted }
}

/// The result of a job from [`Permit::spawn`](crate::Permit::spawn). Join it, or await it on any
/// runtime.
///
/// Once it is finished, the job's captures are dropped and its worker is free. Dropping the handle
/// detaches the job: it still runs, and a panic goes to the pool's
/// [panic handler](crate::Builder::panic_handler).
pub struct JoinHandle<T> {
    outcome: Arc<dyn Outcome<T>>,
    shared: Arc<Shared>,
    /// The job's slot, and its number there.
    index: usize,
    posted: u32,
}

impl<T> JoinHandle<T> {
    /// Waits for the job. Spins briefly, as the pool's [`Spin`](crate::Spin) allows, then blocks.
    ///
    /// # Errors
    ///
    /// If the job panicked, or was left behind by a `fork`.
    ///
    /// # Panics
    ///
    /// If the handle has already been awaited to its end.
    pub fn join(self) -> Result<T, JoinError> {
        self.wait(Time::NEVER);
        self.take()
    }

    /// As [`join`](Self::join), but blocks for at most `timeout`.
    ///
    /// # Errors
    ///
    /// The outer error is the handle, if the job is still running.
    pub fn join_timeout(self, timeout: Duration) -> Result<Result<T, JoinError>, Self> {
        if self.wait(Time::after(timeout)) { Ok(self.take()) } else { Err(self) }
    }

    /// Whether [`join`](Self::join) would return at once. Never blocks or allocates.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.outcome.latch().is_open() || self.shared.is_from_parent()
    }

    /// Asks this job to stop. It learns of that from [`stop_requested`](crate::stop_requested) or
    /// [`wait_for_stop`](crate::wait_for_stop), and decides what to do. Never blocks or allocates.
    #[doc(alias = "cancel")]
    pub fn request_stop(&self) {
        stop::request(self.shared.table.at(self.index), self.posted, || self.is_finished());
    }

    fn wait(&self, deadline: Time) -> bool {
        self.is_finished()
            || current::wait_for_jobs(&self.shared.spin, self.outcome.latch(), deadline)
    }

    fn take(&self) -> Result<T, JoinError> {
        match self.outcome.result().close() {
            Some(result) => result.map_err(JoinError::new),
            None if self.shared.is_from_parent() => Err(JoinError::lost_in_fork()),
            None => panic!("`JoinHandle` used after it gave its result"),
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.is_finished() {
            ready!(self.outcome.latch().poll(context.waker().clone()));
        }
        Poll::Ready(self.take())
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if let Some(Err(unjoined)) = self.outcome.result().close() {
            self.shared.panics.report(unjoined);
        }
    }
}

// The result is only ever moved out whole, so no panic can leave it half changed.
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
