//! Two ways in which a long job is cut short.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Server;
use super::client::{Request, metrics, wait_for_metric};

/// Many seconds of work.
const PASSWORDS: usize = 1000;
const HASHED: &str = "passwords_hashed_total";

/// Returns once the job has hashed a password.
async fn start_long_request(server: SocketAddr) -> Result<Request> {
    let before = metrics(server).await?[HASHED];
    let request = Request::hash(server, PASSWORDS).await?;
    wait_for_metric(server, HASHED, |hashed| hashed > before).await?;
    Ok(request)
}

pub async fn client_goes_away(server: SocketAddr) -> Result<()> {
    println!(
        "\nA client asks for {PASSWORDS} hashes, and hangs up. The job logs in its request's span:"
    );
    let before = metrics(server).await?[HASHED];
    drop(start_long_request(server).await?);
    wait_for_metric(server, "pool_used", |used| used == 0.0).await?;
    let hashed = metrics(server).await?[HASHED] - before;
    ensure!(hashed < PASSWORDS as f64, "the job ran to its end");
    Ok(())
}

pub async fn drain_during_a_long_request(server: Server) -> Result<()> {
    println!("\nAnother asks for {PASSWORDS}, and the server is told to stop:");
    let (request, start) = (start_long_request(server.address).await?, Instant::now());
    server.drain().await?;
    let status = request.reply().await?.status;
    ensure!(status == 503, "the request that was cut short got {status}");
    println!("It got a {status}, and the server drained in {:.1?}.", start.elapsed());
    Ok(())
}
