//! Futures that a test polls by hand, and wakers that run its code.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use handoff_pool::*;

/// A future that has been polled once, and found the pool full.
pub struct Pending<'a>(Pin<Box<dyn Future<Output = Result<Permit<'a>, Refusal>> + Send + 'a>>);

impl<'a> Pending<'a> {
    pub fn new(pool: &'a Pool, waker: &Waker) -> Self {
        let mut pending = Self(Box::pin(pool.reserve_async()));
        assert!(pending.poll(waker).is_pending());
        pending
    }

    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<Permit<'a>, Refusal>> {
        self.0.as_mut().poll(&mut Context::from_waker(waker))
    }

    #[track_caller]
    pub fn finish(mut self) -> Result<Permit<'a>, Refusal> {
        match self.poll(Waker::noop()) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => panic!("the pool is still full"),
        }
    }
}

struct RunOnWake<F>(F);

impl<F: Fn() + Send + Sync + 'static> Wake for RunOnWake<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

pub fn waker(action: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(RunOnWake(action)).into()
}
