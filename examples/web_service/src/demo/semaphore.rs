//! For comparison: the same route on a semaphore in front of `spawn_blocking`.

use std::sync::Arc;

use axum::Router;
use handoff_pool::Refusal;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tower::{BoxError, service_fn};

use crate::hashing::{self, Job};

/// A second semaphore bounds the waiters.
pub fn routes(workers: usize, max_waiters: usize) -> Router {
    let [running, admitted] = [workers, workers + max_waiters].map(Semaphore::new).map(Arc::new);
    hashing::routes(service_fn(move |job: Job| {
        let (running, admitted) = (Arc::clone(&running), Arc::clone(&admitted));
        async move {
            let admission = admitted.try_acquire_owned().map_err(|_| Refusal::Full)?;
            let permits = (running.acquire_owned().await?, admission);
            let response = spawn_blocking(move || {
                let _held = permits;
                hashing::run(job)
            });
            Ok::<_, BoxError>(response.await?)
        }
    }))
}
