//! The pool's state in Prometheus's text format.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use handoff_pool::Pool;

use crate::hashing::HASHED;

fn render(pool: &Pool) -> String {
    let stats = pool.stats();
    let longest = pool.workers().iter().filter_map(|worker| worker.running_for).max();
    let metrics = [
        ("pool_capacity", "Most jobs at once", pool.capacity() as f64),
        ("pool_used", "Workers in use", pool.used() as f64),
        ("pool_waiting", "Calls waiting for a worker", pool.waiting() as f64),
        (
            "pool_oldest_job_seconds",
            "Age of the oldest job",
            longest.unwrap_or_default().as_secs_f64(),
        ),
        ("pool_completed_total", "Jobs that have ended", stats.completed as f64),
        ("pool_panicked_total", "Jobs that panicked", stats.panicked as f64),
        ("pool_refused_total", "Calls that were shed", stats.refused as f64),
        ("pool_spawn_failed_total", "Threads that the system refused", stats.spawn_failed as f64),
        ("pool_waited_total", "Calls that had to wait", stats.waited as f64),
        ("pool_gave_up_total", "Waits that were abandoned", stats.gave_up as f64),
        ("pool_wait_seconds_total", "Time spent waiting", stats.wait_time.as_secs_f64()),
        ("passwords_hashed_total", "Passwords hashed", HASHED.load(Relaxed) as f64),
    ];
    let write = |(name, help, value): (&str, &str, f64)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP {name} {help}.\n# TYPE {name} {kind}\n{name} {value}\n")
    };
    metrics.map(write).concat()
}

/// `GET /metrics`.
pub fn routes(pool: Arc<Pool>) -> Router {
    let handler =
        move || async move { ([(CONTENT_TYPE, "text/plain; version=0.0.4")], render(&pool)) };
    Router::new().route("/metrics", get(handler))
}
