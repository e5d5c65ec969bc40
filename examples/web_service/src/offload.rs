//! A tower `Service` that answers each request with a blocking function, on the pool.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use handoff_pool::{JoinHandle, Permit, Pool, Reserve};
use tower::{BoxError, Service};
use tracing::Span;

/// It is ready while it holds a permit, so `call` never waits and is never refused.
///
/// The error of `poll_ready` is a `Refusal`, and that of the response a `JoinError`.
pub struct Offload<R, T> {
    pool: Arc<Pool>,
    work: fn(R) -> T,
    waiting: Option<Reserve>,
    permit: Option<Permit<'static>>,
}

impl<R, T> Offload<R, T> {
    pub fn new(pool: Arc<Pool>, work: fn(R) -> T) -> Self {
        Self { pool, work, waiting: None, permit: None }
    }
}

/// A clone must get ready by itself.
impl<R, T> Clone for Offload<R, T> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.pool), self.work)
    }
}

impl<R: Send + 'static, T: Send + 'static> Service<R> for Offload<R, T> {
    type Response = T;
    type Error = BoxError;
    type Future = StopOnDrop<T>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        if self.permit.is_none() {
            let waiting = self.waiting.get_or_insert_with(|| self.pool.reserve_owned());
            let outcome = ready!(Pin::new(waiting).poll(context));
            self.waiting = None;
            self.permit = Some(outcome?);
        }
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: R) -> StopOnDrop<T> {
        let permit = self.permit.take().expect("`poll_ready` comes first");
        let (work, span) = (self.work, Span::current());
        StopOnDrop(permit.spawn(move || span.in_scope(|| work(request))))
    }
}

/// A job's result. The server drops this future when the client goes away.
pub struct StopOnDrop<T>(JoinHandle<T>);

impl<T> Future for StopOnDrop<T> {
    type Output = Result<T, BoxError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map_err(BoxError::from)
    }
}

impl<T> Drop for StopOnDrop<T> {
    fn drop(&mut self) {
        self.0.request_stop();
    }
}
