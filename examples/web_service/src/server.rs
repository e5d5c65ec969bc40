//! Serving, and draining within a deadline.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use handoff_pool::{BuildError, Pool};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::offload::Offload;
use crate::{hashing, metrics};

/// A request then waits for at most about this many jobs' time.
pub const WAITERS_PER_WORKER: usize = 4;
/// How long jobs get to stop, once they have been asked to.
const STOP_TIME: Duration = Duration::from_secs(2);

pub async fn listen(port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}

pub fn build_pool(workers: usize) -> Result<Pool, BuildError> {
    let builder = Pool::builder().name("hash").min_capacity(workers).max_capacity(workers);
    builder.max_waiters(WAITERS_PER_WORKER * workers).build()
}

/// Serves until `stop`. Requests then have `grace` to finish, and the rest are answered with 503.
pub async fn serve(
    listener: TcpListener,
    pool: Pool,
    stop: impl Future<Output = ()>,
    grace: Duration,
) -> Result<()> {
    let pool = Arc::new(pool);
    let workers = Offload::new(Arc::clone(&pool), hashing::run);
    let routes = hashing::routes(workers).merge(metrics::routes(Arc::clone(&pool)));
    let (drain, draining) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes).with_graceful_shutdown(async { _ = draining.await });
    let mut server = tokio::spawn(server.into_future());

    stop.await;
    tracing::info!(running = pool.used(), waiting = pool.waiting(), "draining");
    drop(drain);
    // The pool stays open meanwhile, because closing it asks every job to stop.
    let in_grace = timeout(grace, &mut server).await;
    let stopped = timeout(STOP_TIME, async {
        pool.shutdown_async().await;
        match in_grace {
            Ok(ended) => ended,
            Err(_) => server.await,
        }
    });
    let Ok(ended) = stopped.await else {
        // After this error, dropping the pool does not wait for the jobs.
        pool.shutdown_timeout(Duration::ZERO)?;
        bail!("a connection was still open at the deadline");
    };
    Ok(ended??)
}
