//! Futures that a test polls by hand, and wakers that run its code.

use std::pin::{Pin, pin};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use handoff_pool::*;

use crate::support::*;

/// A future that has been polled once, and found the pool full.
pub struct Pending<'a>(Pin<Box<dyn Future<Output = Result<Permit<'a>, Refusal>> + Send + 'a>>);

impl<'a> Pending<'a> {
    pub fn new(pool: &'a Pool, waker: &Waker) -> Self {
        Self::of(pool.reserve_async(), waker)
    }

    pub fn owned(pool: &Pool, waker: &Waker) -> Pending<'static> {
        Pending::of(pool.reserve_owned(), waker)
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

/// Polls again only after a wake, so a lost one fails the test.
#[track_caller]
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, woken) = (pin!(future), Count::default());
    loop {
        let wakes = woken.get();
        match future.as_mut().poll(&mut Context::from_waker(&woken.waker())) {
            Poll::Ready(output) => return output,
            Poll::Pending => eventually(|| woken.get() > wakes),
        }
    }
}

/// Runs a task on whichever thread wakes it.
pub fn poll_on_wake(future: impl Future<Output = ()> + Send + 'static) {
    struct Task {
        future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
        /// Whoever raises this from zero polls, until it has answered every wake.
        wakes: AtomicUsize,
    }
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            let mut is_mine = self.wakes.fetch_add(1, SeqCst) == 0;
            while is_mine {
                let waker = Arc::clone(&self).into();
                let mut context = Context::from_waker(&waker);
                self.future
                    .lock()
                    .unwrap()
                    .take_if(|task| task.as_mut().poll(&mut context).is_ready());
                is_mine = self.wakes.fetch_sub(1, SeqCst) > 1;
            }
        }
    }
    Arc::new(Task { future: Mutex::new(Some(Box::pin(future))), wakes: 0.into() }).wake();
}
