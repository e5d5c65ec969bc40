//! Tests through the public API. Those that count allocations are in `allocations.rs`.

mod beats;
mod bounds;
mod building;
mod ending;
mod fairness;
mod futures;
mod hostile;
#[cfg(target_os = "linux")]
mod linux;
mod loops;
mod metrics;
mod model;
mod results;
mod scopes;
mod shrinking;
mod skipping;
#[cfg(target_os = "linux")]
mod soak;
mod spares;
mod starting;
mod stopping;
mod support;
mod timeouts;
mod tuning;
mod waiting;
mod walk_through;
#[cfg(windows)]
mod windows;
