//! What an observer sees of a pool.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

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
    /// Calls that returned [`Full`](crate::Refusal::Full) or
    /// [`NoIdleWorker`](crate::Refusal::NoIdleWorker). Work that `start_or_run` or `for_each` does
    /// on the caller is no refusal.
    pub refused: u64,
    /// Threads that the system refused, the keeper's retries included.
    pub spawn_failed: u64,
    /// Calls that found the pool full and had to wait, if only with a timeout of zero.
    pub waited: u64,
    /// Those of them that timed out or were dropped.
    pub gave_up: u64,
    /// The sum of all those waits that have ended.
    pub wait_time: Duration,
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
    /// How long its job has been running, to within about 20 ms. `None` if it is idle or held by a
    /// permit.
    pub running_for: Option<Duration>,
    /// Its thread's number, as `top` and `gdb` show it. `None` until the thread has started.
    pub os_thread_id: Option<u64>,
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
        refused: shared.refused.sum(),
        spawn_failed: shared.workers.spawn_failed.load(Relaxed),
        gave_up: shared.line.counts.gave_up.load(Relaxed),
        waited: shared.line.counts.waited.load(Relaxed),
        wait_time: shared.line.wait_time(),
    }
}

pub(crate) fn workers(shared: &Shared) -> Vec<WorkerInfo> {
    shared.table.used_slots().filter_map(describe).collect()
}

fn describe(at: SlotRef<'_>) -> Option<WorkerInfo> {
    let word = at.slot().load_relaxed();
    let (state, job_name) = match word {
        word if !word.has_worker() => return None,
        word if word.is_idle() => (WorkerState::Idle, None),
        word if word.is_retiring() => (WorkerState::Retiring, None),
        _ => (WorkerState::Busy, at.details().job_name.read(str::to_owned)),
    };
    Some(WorkerInfo {
        slot: at.index(),
        state,
        job_name,
        running_for: word.is_running().then(|| at.slot().running_for()),
        os_thread_id: Some(at.details().os_thread_id.load(Relaxed)).filter(|&id| id != 0),
    })
}
