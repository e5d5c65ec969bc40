//! Runs the server against clients of its own, and checks what they see.

mod client;
mod overload;
mod semaphore;
mod stopping;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::server;

/// So that the clients need few sockets, and the hashes little memory, on any machine.
const MAX_WORKERS: usize = 4;
const GRACE: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// The real server on a free port, with a channel in place of the signal.
struct Server {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl Server {
    async fn start(workers: usize) -> Result<Self> {
        let (listener, pool) = (server::listen(0).await?, server::build_pool(workers)?);
        let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
        let task = tokio::spawn(server::serve(listener, pool, async { _ = stopped.await }, GRACE));
        Ok(Self { address, stop, task })
    }

    async fn drain(self) -> Result<()> {
        drop(self.stop);
        self.task.await?
    }
}

pub async fn run(cpus: usize) -> Result<()> {
    let steps = async {
        let server = Server::start(cpus.min(MAX_WORKERS)).await?;
        overload::compare(server.address, cpus.min(MAX_WORKERS)).await?;
        stopping::client_goes_away(server.address).await?;
        stopping::drain_during_a_long_request(server).await
    };
    timeout(TIME_LIMIT, steps).await.context("the demonstration took too long")?
}
