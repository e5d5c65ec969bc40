//! Blocking work from tokio, in place of `spawn_blocking`.
//!
//! `spawn_blocking` queues without limit. Here a task waits for a worker, so the wait is
//! back-pressure, and a timeout on it is clean: a job that times out has never started.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use handoff_pool::Pool;
use tokio::task::JoinSet;
use tokio::time::timeout;

const WORKERS: usize = 4;

/// Runs `job` on the pool, if a worker comes free within `patience`.
async fn offload<T: Send + 'static>(
    pool: &Pool,
    patience: Duration,
    job: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let permit = timeout(patience, pool.reserve_async()).await??;
    Ok(permit.spawn(job).await?)
}

/// Stands for a call into a blocking library.
fn slow_square(number: u64) -> u64 {
    thread::sleep(Duration::from_millis(2));
    number * number
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let pool = Arc::new(Pool::builder().name("blocking").max_capacity(WORKERS).build()?);
    let patient = Duration::from_secs(30);

    let mut tasks = JoinSet::new();
    for number in 1..=200 {
        let pool = Arc::clone(&pool);
        tasks.spawn(async move { offload(&pool, patient, move || slow_square(number)).await });
    }
    let sum: u64 = tasks.join_all().await.into_iter().sum::<io::Result<_>>()?;
    let threads = pool.stats().threads_started;
    assert!(sum == 2_686_700 && threads <= WORKERS as u64);
    println!("back-pressure: 200 tasks shared {threads} threads, and their squares sum to {sum}");

    // Each of these jobs blocks until its sender is dropped.
    let mut releases = Vec::new();
    for _ in 0..WORKERS {
        let (release, released) = mpsc::channel::<()>();
        pool.reserve_async().await?.start(move || _ = released.recv());
        releases.push(release);
    }
    let late = offload(&pool, Duration::from_millis(20), || ()).await.unwrap_err();
    assert_eq!(late.kind(), io::ErrorKind::TimedOut);
    println!("timeout: {late}");
    drop(releases);

    let panicked =
        offload(&pool, patient, || std::panic::resume_unwind(Box::new("bad input"))).await;
    let panicked = panicked.map(|_: ()| ()).unwrap_err();
    assert_eq!(panicked.to_string(), "the job panicked: bad input");
    println!("panic: {panicked}");

    // Shutdown blocks, so the runtime is told. The job that timed out is not among the completed.
    tokio::task::block_in_place(|| pool.shutdown());
    assert_eq!(pool.stats().completed, 200 + WORKERS as u64 + 1);
    Ok(())
}
