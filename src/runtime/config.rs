//! A pool's settings.

use std::sync::Arc;
use std::time::Duration;

use crate::error::CapacityError;
use crate::sync::panics::Handler;
use crate::sync::spin::Spin;
use crate::sys::Scheduling;
use crate::table::MAX_CAPACITY;

pub(crate) const DEFAULT_STACK_SIZE: usize = 2 << 20;

pub(crate) type Hook = Arc<dyn Fn(usize) + Send + Sync>;

/// Those that are fixed once the pool is built.
#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) spin: Spin,
    pub(crate) spare_workers: usize,
    pub(crate) max_waiters: usize,
    pub(crate) scheduling: Option<Scheduling>,
    pub(crate) affinity: Option<Vec<usize>>,
    pub(crate) panic_handler: Option<Handler>,
    pub(crate) on_thread_start: Option<Hook>,
    pub(crate) on_thread_stop: Option<Hook>,
    /// Set for a pool that builds itself on whichever thread uses it first.
    pub(crate) ignores_builder: bool,
}

pub(crate) fn check_capacity(min: usize, max: usize) -> Result<(usize, usize), CapacityError> {
    let settings = [("max_capacity", max, 1..=MAX_CAPACITY), ("min_capacity", min, 0..=max)];
    match settings.into_iter().find(|(_, value, allowed)| !allowed.contains(value)) {
        Some((setting, value, allowed)) => {
            Err(CapacityError { setting, value, change: None, allowed })
        }
        None => Ok((min, max)),
    }
}

/// Those that can change.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) min: usize,
    pub(crate) max: usize,
    pub(crate) idle_time: Duration,
    pub(crate) stack_size: usize,
}
