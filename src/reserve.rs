//! Waiting for a worker. Blocking, timed and async waits all poll one [`Reservation`].

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use crate::error::Refusal;
use crate::permit::Permit;
use crate::runtime::acquire::{self, Growth};
use crate::runtime::line::Ticket;
use crate::runtime::{Shared, keeper};
use crate::sync::{Event, PerProcess, Time};

pub(crate) struct Reservation<'a> {
    shared: Cow<'a, Arc<Shared>>,
    /// Set while this is in line, or has lapsed.
    ticket: Option<Ticket>,
    /// When a timed call must return, even if a thread is being created for it.
    limit: Time,
}

impl<'a> Reservation<'a> {
    pub(crate) fn new(shared: Cow<'a, Arc<Shared>>) -> Self {
        Self { shared, ticket: None, limit: Time::NEVER }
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
        match self.shared.gate.admit() {
            Err(Refusal::Full) => {
                keeper::start_in_child(&self.shared).map_err(Refusal::Spawn)?;
                Poll::Pending
            }
            admitted => Poll::Ready(admitted.and_then(|()| self.claim())),
        }
    }

    fn poll_in_line(&mut self, waker: &Waker) -> Poll<Result<Permit<'a>, Refusal>> {
        ready!(self.shared.line.poll(&self.shared, &mut self.ticket, waker, self.limit))?;
        Poll::Ready(self.claim())
    }

    fn claim(&self) -> Result<Permit<'a>, Refusal> {
        let (_, claim) = acquire::claim_admitted(&self.shared, Growth::Until(self.limit))?;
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
        }
    }
}
