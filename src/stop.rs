//! Asking a job to stop.
//!
//! A request is the job's number in its slot, so one that comes late never reaches the next job.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::runtime::{Shared, current};
use crate::sync::Time;
use crate::sys;
use crate::table::SlotRef;

/// For a handle whose job was the `posted`th in its slot, by the slot's wrapping count.
pub(crate) fn request(at: SlotRef<'_>, posted: u32, is_finished: impl FnOnce() -> bool) {
    let current = at.slot().counters.current_job();
    // The second test rules out that the count has wrapped.
    if current as u32 == posted && !is_finished() {
        at.details().job_to_stop.fetch_max(current, Relaxed);
        at.details().stop_requested.notify();
    }
}

fn is_requested(shared: &Shared, at: SlotRef<'_>) -> bool {
    shared.gate.is_closed()
        || at.details().job_to_stop.load(Relaxed) == at.slot().counters.current_job()
}

/// Whether the calling job should stop: its handle has [asked](crate::JoinHandle::request_stop), or
/// its pool is closed. It is false on any thread but a worker. Never blocks or allocates.
///
/// ```
/// let pool = handoff_pool::Pool::builder().build()?;
/// let search = pool.try_reserve()?.spawn(|| (0u64..).find(|_| handoff_pool::stop_requested()));
/// search.request_stop();
/// assert!(search.join()?.is_some());
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
#[doc(alias = "isCancelled")]
pub fn stop_requested() -> bool {
    current::with_worker(|worker| {
        worker.is_some_and(|worker| is_requested(&worker.shared, worker.at()))
    })
}

/// Sleeps for `time`, and returns false, or returns true as soon as [`stop_requested`] would. On
/// any thread but a worker it only sleeps. Never allocates.
#[doc(alias = "sleep")]
pub fn wait_for_stop(time: Duration) -> bool {
    current::with_worker(|worker| match worker {
        Some(worker) => {
            let at = worker.at();
            at.details()
                .stop_requested
                .wait_until(Time::after(time), || is_requested(&worker.shared, at))
        }
        None => {
            sys::sleep(time);
            false
        }
    })
}
