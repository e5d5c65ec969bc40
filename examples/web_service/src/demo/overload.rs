//! Open-loop traffic: requests come at random times, whether or not earlier ones were answered.

use std::net::SocketAddr;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use argon2::{Argon2, PasswordVerifier};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep_until};

use super::client::{self, Reply, Request};
use super::semaphore;
use crate::password;
use crate::server::{self, WAITERS_PER_WORKER};

const LOADS_IN_PERCENT: [u32; 2] = [90, 150];
const TRAFFIC_TIME: Duration = Duration::from_secs(2);
const MAX_REQUESTS: usize = 400;

#[derive(Default)]
struct Seen {
    /// Of the requests that were served.
    waits: Vec<Duration>,
    shed: usize,
}

/// Hashes per second, with every worker busy.
fn measure_capacity(workers: usize) -> f64 {
    const HASHES: usize = 20;
    let start = Instant::now();
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| (0..HASHES).for_each(|_| drop(password::hash("a password"))));
        }
    });
    (workers * HASHES) as f64 / start.elapsed().as_secs_f64()
}

/// Every server gets the same arrival times.
async fn send_traffic(server: SocketAddr, per_second: f64) -> Result<Seen> {
    let (mut rng, mut requests) = (fastrand::Rng::with_seed(1), JoinSet::new());
    let count = ((per_second * TRAFFIC_TIME.as_secs_f64()) as usize).clamp(1, MAX_REQUESTS);
    let (start, span) = (Instant::now(), Duration::from_secs_f64(count as f64 / per_second));
    for _ in 0..count {
        let due = start + span.mul_f64(rng.f64());
        requests.spawn(async move {
            sleep_until(due).await;
            Request::hash(server, 1).await?.reply().await
        });
    }
    let mut seen = Seen::default();
    for reply in requests.join_all().await {
        match reply? {
            Reply { status: 200, wait: Some(wait), body } if body.starts_with("$argon2id$") => {
                seen.waits.push(wait);
            }
            Reply { status: 503, .. } => seen.shed += 1,
            Reply { status, body, .. } => bail!("an unexpected reply: {status} {body:?}"),
        }
    }
    ensure!(!seen.waits.is_empty(), "no request was served");
    Ok(seen)
}

/// Prints a line for each load, and returns all that the clients saw.
async fn load(name: &str, server: SocketAddr, capacity: f64) -> Result<Seen> {
    let mut all = Seen::default();
    for percent in LOADS_IN_PERCENT {
        let Seen { mut waits, shed } =
            send_traffic(server, capacity * f64::from(percent) / 100.0).await?;
        waits.sort_unstable();
        let (served, [p50, p99]) = (waits.len(), [50, 99].map(|at| waits[waits.len() * at / 100]));
        println!("{name:<24} {percent:>3}% {served:>7} {shed:>5} {p50:>9.1?} {p99:>9.1?}");
        all.waits.extend(waits);
        all.shed += shed;
    }
    Ok(all)
}

async fn check_metrics(server: SocketAddr, seen: &Seen) -> Result<()> {
    let (metrics, served) = (client::metrics(server).await?, seen.waits.len());
    for (name, expected) in [
        ("pool_completed_total", served),
        ("pool_refused_total", seen.shed),
        ("pool_gave_up_total", 0),
        ("pool_waiting", 0),
        ("pool_used", 0),
    ] {
        ensure!(metrics[name] == expected as f64, "{name} is {}, not {expected}", metrics[name]);
    }
    // A client's wait begins a little before the pool's, and ends when a worker has woken.
    let (waited, counted) = (metrics["pool_waited_total"], metrics["pool_wait_seconds_total"]);
    let reported = seen.waits.iter().sum::<Duration>().as_secs_f64();
    ensure!(seen.shed == 0 || waited > 0.0, "requests were shed, yet none waited");
    ensure!(waited <= served as f64, "{waited} requests waited, of {served}");
    ensure!(
        counted <= reported && (counted > 0.0) == (waited > 0.0),
        "{waited} waits took {counted} s, of the clients' {reported} s"
    );
    println!("\n/metrics agrees with the clients: {served} served and {} shed.", seen.shed);
    println!("It counts {counted:.2} s of waiting, and the clients {reported:.2} s.");
    Ok(())
}

/// `pooled` must have served nothing yet.
pub async fn compare(pooled: SocketAddr, workers: usize) -> Result<()> {
    Argon2::default().verify_password(b"one", password::hash("one").as_str())?;
    let capacity = spawn_blocking(move || measure_capacity(workers)).await?;
    let bound = WAITERS_PER_WORKER * workers;
    println!("{workers} workers hash {capacity:.0} passwords a second. That is a load of 100%.\n");
    println!("{:<24} load  served  shed  wait p50  wait p99", "");
    let seen = load(&format!("pool, {bound} waiters"), pooled, capacity).await?;
    for (name, max_waiters) in [
        (format!("semaphore, {bound} waiters"), bound),
        ("semaphore, no bound".to_owned(), MAX_REQUESTS),
    ] {
        let listener = server::listen(0).await?;
        let address = listener.local_addr()?;
        let server = axum::serve(listener, semaphore::routes(workers, max_waiters));
        let server = tokio::spawn(server.into_future());
        load(&name, address, capacity).await?;
        server.abort();
    }
    check_metrics(pooled, &seen).await
}
