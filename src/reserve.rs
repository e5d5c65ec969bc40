//! Waiting for a worker. Blocking, timed and async waits all poll one [`Reservation`].

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use crate::error::Refusal;
use crate::permit::Permit;
use crate::runtime::acquire::{self, Growth};
use crate::runtime::line::Ticket;
use crate::runtime::{Shared, keeper};
use crate::sync::{Event, PerProcess, Time};

/// A wait for a worker that does not borrow its pool, from
/// [`Pool::reserve_owned`](crate::Pool::reserve_owned).
///
/// Once it has given its result, polling it again begins a new wait.
#[must_use = "a future does nothing until it is polled"]
pub struct Reserve(pub(crate) Reservation<'static>);

impl Future for Reserve {
    type Output = Result<Permit<'static>, Refusal>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context)
    }
}

impl fmt::Debug for Reserve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reserve")
            .field("pool", &self.0.shared.config.name)
            .field("is_waiting", &self.0.ticket.is_some())
            .finish_non_exhaustive()
    }
}

pub(crate) struct Reservation<'a> {
    shared: Cow<'a, Arc<Shared>>,
    /// Set while this is in line, or has lapsed.
    ticket: Option<Ticket>,
    /// When a timed call must return, even if a thread is being created for it.
    limit: Time,
    max_waiters: usize,
}

impl<'a> Reservation<'a> {
    pub(crate) fn new(shared: Cow<'a, Arc<Shared>>) -> Self {
        let max_waiters = shared.config.max_waiters;
        Self { shared, ticket: None, limit: Time::NEVER, max_waiters }
    }

    /// For a permit from before a `fork`, which cannot be refused.
    pub(crate) fn for_old_permit(shared: Arc<Shared>) -> Self {
        let mut reservation = Self::new(Cow::Owned(shared));
        reservation.max_waiters = usize::MAX;
        reservation
    }

    pub(crate) fn block(mut self, deadline: Time) -> Result<Permit<'a>, Refusal> {
        self.limit = deadline.with_grace();
        if let Poll::Ready(outcome) = self.try_as_new_call() {
            return outcome;
        }
        let woken = Arc::new(Event::default());
        let (waker, mut outcome) = (Waker::from(Arc::clone(&woken)), Err(Refusal::TimedOut));
        woken
            .wait_until(deadline, || self.poll_in_line(&waker).map(|end| outcome = end).is_ready());
        outcome
    }

    fn try_as_new_call(&mut self) -> Poll<Result<Permit<'a>, Refusal>> {
        if self.shared.is_from_parent() {
            self.shared = Cow::Owned(Arc::clone(self.shared.in_this_process()));
            self.ticket = None;
        }
        if self.ticket.is_some() {
            return Poll::Pending;
        }
        match acquire::admit(&self.shared) {
            Err(Refusal::Full) => {
                let shared = &self.shared;
                keeper::start_in_child(shared).map_err(Refusal::Spawn)?;
                let ticket = shared.line.begin_wait(self.max_waiters);
                self.ticket = Some(ticket.ok_or_else(|| shared.count(Refusal::Full))?);
                Poll::Pending
            }
            admitted => Poll::Ready(admitted.and_then(|()| self.claim())),
        }
    }

    fn poll_in_line(&mut self, waker: &Waker) -> Poll<Result<Permit<'a>, Refusal>> {
        let (line, ticket) = (&self.shared.line, self.ticket.expect("it has had to wait"));
        let admitted = ready!(line.poll(&self.shared, ticket, waker, self.limit));
        let outcome = admitted.and_then(|()| self.claim());
        line.end_wait(ticket, matches!(outcome, Err(Refusal::TimedOut)));
        self.ticket = None;
        Poll::Ready(outcome)
    }

    fn claim(&self) -> Result<Permit<'a>, Refusal> {
        let (_, claim) = acquire::claim_admitted(&self.shared, Growth::Until(self.limit), None)?;
        Ok(Permit::new(self.shared.clone(), claim))
    }
}

impl<'a> Future for Reservation<'a> {
    type Output = Result<Permit<'a>, Refusal>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.try_as_new_call() {
            Poll::Pending => self.poll_in_line(context.waker()),
            ready => ready,
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.filter(|_| !self.shared.is_from_parent()) {
            self.shared.line.leave(&self.shared, ticket, self.limit);
            self.shared.line.end_wait(ticket, true);
        }
    }
}
