//! An axum server on 127.0.0.1 that hashes passwords on the pool, and answers 503 when too many
//! wait.
//!
//! `web_service PORT` serves until Ctrl-C or `SIGTERM`:
//!
//! ```sh
//! curl --data-binary $'one\ntwo' http://127.0.0.1:PORT/hash   # a hash for each line
//! curl http://127.0.0.1:PORT/metrics
//! ```
//!
//! With no argument it overloads itself, and checks its metrics against what its clients saw.
//! `offload.rs` is the part to copy.

mod demo;
mod hashing;
mod metrics;
mod offload;
mod password;
mod server;

use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result};
use tokio::signal;

/// How long requests get to finish after a signal.
const GRACE: Duration = Duration::from_secs(5);

/// Listens from this call on, so no signal is missed before the future is first polled.
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (signal::windows::ctrl_c()?, signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    tracing_subscriber::fmt().without_time().with_target(false).init();
    let cpus = thread::available_parallelism()?.get();
    let Some(port) = env::args().nth(1) else { return demo::run(cpus).await };

    let listener =
        server::listen(port.parse().context("the port must be from 0 to 65535")?).await?;
    let (pool, stop) = (server::build_pool(cpus)?, stop_signal()?);
    println!("serving http://{} with {cpus} workers", listener.local_addr()?);
    server::serve(listener, pool, stop, GRACE).await
}
