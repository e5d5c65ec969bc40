//! What an observer sees of a pool.

use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::Shared;
use crate::table::SlotRef;

/// Totals since a pool was built, from [`Pool::stats`](crate::Pool::stats). The keeper is not
/// counted as a thread. In the child of a `fork`, they start from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Jobs that a worker has run, those that panicked included.
    pub completed: u64,
    /// Jobs that panicked, whoever got the panic. This alone counts a scoped job that ran inline.
    pub panicked: u64,
    /// Workers created.
    pub threads_started: u64,
    /// Workers that have left, for any reason.
    pub threads_retired: u64,
}

/// One worker, from [`Pool::workers`](crate::Pool::workers).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerInfo {
    /// Its index, as [`current_slot`](crate::current_slot) gives it.
    pub slot: usize,
    /// What it is doing.
    pub state: WorkerState,
    /// The whole name from [`Permit::name`](crate::Permit::name), if its job has one.
    pub job_name: Option<String>,
}

/// What a worker is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkerState {
    /// Ready for a job.
    Idle,
    /// Running a job, or held by a permit.
    Busy,
    /// Told to leave. A caller that needs it can still take it back.
    Retiring,
}

pub(crate) fn totals(shared: &Shared) -> Stats {
    Stats {
        panicked: shared.panics.panicked_jobs(),
        completed: shared.table.used_slots().map(|at| at.slot().counters.completed()).sum(),
        threads_retired: shared.workers.retired.load(Relaxed),
        threads_started: shared.workers.started.load(Relaxed),
    }
}

pub(crate) fn workers(shared: &Shared) -> Vec<WorkerInfo> {
    shared.table.used_slots().filter_map(describe).collect()
}

fn describe(at: SlotRef<'_>) -> Option<WorkerInfo> {
    let (state, job_name) = match at.slot().load_relaxed() {
        word if !word.has_worker() => return None,
        word if word.is_idle() => (WorkerState::Idle, None),
        word if word.is_retiring() => (WorkerState::Retiring, None),
        _ => (WorkerState::Busy, at.slot().job_name.read(str::to_owned)),
    };
    let slot = at.index();
    Some(WorkerInfo { slot, state, job_name })
}
