//! Tests through the public API. Those that count allocations are in `allocations.rs`.

mod building;
mod ending;
mod fairness;
mod futures;
mod hostile;
#[cfg(target_os = "linux")]
mod linux;
mod model;
mod results;
mod scopes;
mod shrinking;
mod skipping;
#[cfg(target_os = "linux")]
mod soak;
mod starting;
mod support;
mod timeouts;
mod waiting;
mod walk_through;
