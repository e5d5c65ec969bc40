//! The blocking work, and the route that asks for it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use handoff_pool::Refusal;
use tower::{BoxError, Service, ServiceExt};
use tracing::Instrument;

use crate::password;

/// The header that says how long the request waited for a worker, and what precedes the
/// milliseconds.
pub const WAIT_HEADER: (&str, &str) = ("server-timing", "wait;dur=");
const MAX_PASSWORDS: usize = 1000;

pub static HASHED: AtomicU64 = AtomicU64::new(0);
static REQUESTS: AtomicU64 = AtomicU64::new(0);

pub struct Job {
    /// One on each line.
    passwords: String,
    arrived: Instant,
}

fn unavailable() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")]).into_response()
}

/// One hash cannot be interrupted, so it looks for a stop between them.
pub fn run(Job { passwords, arrived }: Job) -> Response {
    let (waited, mut hashes) = (arrived.elapsed(), String::new());
    for (done, password) in passwords.lines().enumerate() {
        if handoff_pool::stop_requested() {
            tracing::info!(done, "stopped early");
            return unavailable();
        }
        hashes += &(password::hash(password) + "\n");
        HASHED.fetch_add(1, Relaxed);
    }
    let (name, prefix) = WAIT_HEADER;
    ([(name, format!("{prefix}{:.3}", waited.as_secs_f64() * 1e3))], hashes).into_response()
}

async fn respond(
    workers: impl Service<Job, Response = Response, Error = BoxError>,
    passwords: String,
) -> Response {
    if !(1..=MAX_PASSWORDS).contains(&passwords.lines().count()) {
        let advice = format!("send from 1 to {MAX_PASSWORDS} passwords, one on each line\n");
        return (StatusCode::BAD_REQUEST, advice).into_response();
    }
    match workers.oneshot(Job { passwords, arrived: Instant::now() }).await {
        Ok(response) => response,
        Err(error) if error.is::<Refusal>() => unavailable(),
        Err(error) => {
            tracing::error!(%error);
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}

/// `POST /hash`, with `workers` to run the jobs.
pub fn routes<S>(workers: S) -> Router
where
    S: Service<Job, Response = Response, Error = BoxError, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    let handler = move |passwords| {
        let span = tracing::info_span!("request", id = REQUESTS.fetch_add(1, Relaxed));
        respond(workers, passwords).instrument(span)
    };
    Router::new().route("/hash", post(handler))
}
