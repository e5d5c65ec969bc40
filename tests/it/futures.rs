//! Futures that a test polls by hand, and wakers that run its code.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use handoff_pool::*;

use crate::support::*;

/// A future that has been polled once, and found the pool full.
pub struct Pending<'a>(Pin<Box<dyn Future<Output = Result<Permit<'a>, Refusal>> + Send + 'a>>);

impl<'a> Pending<'a> {
    pub fn new(pool: &'a Pool, waker: &Waker) -> Self {
        Self::of(pool.reserve_async(), waker)
    }

    /// One that keeps its pool alive.
    pub fn shared(pool: &Arc<Pool>, waker: &Waker) -> Self {
        let pool = Arc::clone(pool);
        Self::of(async move { Ok(pool.reserve_async().await?.into_owned()) }, waker)
    }

    fn of(
        future: impl Future<Output = Result<Permit<'a>, Refusal>> + Send + 'a,
        waker: &Waker,
    ) -> Self {
        let mut pending = Self(Box::pin(future));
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

pub fn gate_waker(gate: &Gate) -> Waker {
    let gate = gate.clone();
    waker(move || gate.wait())
}

/// Holds an idle pool's keeper, which runs the wakers after a dropped permit, at a gate. No worker
/// is created until that opens.
pub fn hold_keeper(pool: &Pool) -> Gate {
    let gate = Gate::default();
    let held: Vec<_> = (0..pool.capacity()).map(|_| pool.try_reserve().unwrap()).collect();
    let _waiter = Pending::new(pool, &gate_waker(&gate));
    drop(held);
    eventually(|| gate.arrived.get() == 1);
    gate
}
