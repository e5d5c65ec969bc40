//! Waiting for a worker. Blocking, timed and async waits all poll one [`Reservation`].

use std::future;
use std::sync::Arc;
use std::task::Poll;

use crate::error::Refusal;
use crate::permit::Permit;
use crate::runtime::acquire::Growth;
use crate::runtime::shared::Shared;
use crate::sync::wait_list::Place;
use crate::sync::waiter::{self, Deadline, Waiter};

pub(crate) struct Reservation<'a> {
    shared: &'a Arc<Shared>,
    place: Place<'a>,
}

impl<'a> Reservation<'a> {
    pub(crate) fn new(shared: &'a Arc<Shared>) -> Self {
        let place = shared.reservers.place(&shared.panics);
        Self { shared, place }
    }

    fn attempt(&self) -> Poll<Result<Permit<'a>, Refusal>> {
        match Permit::acquire(self.shared, Growth::Allowed) {
            Err(Refusal::Full) => Poll::Pending,
            outcome => Poll::Ready(outcome),
        }
    }

    /// Returns whether a wake-up had come.
    fn leave(&mut self) -> bool {
        self.place.leave(|| self.shared.gate.unflag_waiting())
    }

    fn poll(&mut self, waiter: impl FnOnce() -> Waiter) -> Poll<Result<Permit<'a>, Refusal>> {
        // The attempt that follows is what a wake-up asks for.
        self.leave();
        if let ready @ Poll::Ready(_) = self.attempt() {
            return ready;
        }
        self.place.enter(waiter());
        self.shared.gate.flag_waiting();
        self.attempt()
    }

    pub(crate) fn block(mut self, deadline: Deadline) -> Result<Permit<'a>, Refusal> {
        waiter::block_on(deadline, |waiter| self.poll(waiter)).unwrap_or(Err(Refusal::TimedOut))
    }

    pub(crate) async fn wait(mut self) -> Result<Permit<'a>, Refusal> {
        future::poll_fn(|context| self.poll(|| Waiter::Task(context.waker().clone()))).await
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        // A wake-up that no attempt has answered belongs to the next waiter.
        if self.leave() {
            self.shared.reservers.wake_one(&self.shared.panics);
        }
    }
}
