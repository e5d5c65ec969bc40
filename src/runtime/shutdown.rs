//! Ending a pool.

use std::sync::atomic::Ordering::Relaxed;

use super::{Shared, current, growth};
use crate::error::StillRunning;
use crate::sync::Time;

/// Every call does all of the work, so none can return before the pool is closed throughout.
pub(crate) fn close(shared: &Shared) {
    shared.gate.close();
    shared.table.close();
    shared.keeper.notify();
    growth::close(shared);
    shared.line.serve(shared);
}

/// Closes the pool and joins its threads, apart from the workers of unused permits. A worker exits
/// only after its job, so this waits for the jobs too.
pub(crate) fn shutdown(shared: &Shared, deadline: Time) -> Result<(), StillRunning> {
    close(shared);
    let other_pools = shared.threads.other_pools.lock().clone();
    other_pools.iter().try_for_each(|other| shutdown(other, deadline))?;
    let mut workers = shared.threads.workers();
    let listed = workers.len();
    workers.retain(|worker| !worker.is_held_by_permit(shared));
    let keeper_stays = workers.len() < listed && !shared.is_dropped.load(Relaxed);

    let jobs = || shared.table.used_slots().filter(|at| at.slot().load_relaxed().has_job()).count();
    let are_joined_by = |deadline| workers.iter().all(|worker| worker.thread.join(deadline));

    if current::role_in(shared.id).is_some() {
        if jobs() == 0 {
            return Ok(());
        }
    } else if are_joined_by(deadline) || jobs() == 0 && are_joined_by(deadline.with_grace()) {
        // It is waiting for the same thing, on a timer.
        shared.keeper.notify();
        if keeper_stays || shared.threads.keeper.join(deadline.with_grace()) {
            return Ok(());
        }
    }
    let threads = workers.iter().filter(|worker| !worker.thread.try_join()).count();
    // With no worker left, it is the keeper that is late.
    Err(StillRunning { jobs: jobs(), threads: threads.max(1) })
}

/// For the pool's owner, as it goes.
pub(crate) fn drop_pool(shared: &Shared, waits: bool) {
    shared.is_dropped.store(true, Relaxed);
    if waits {
        let _ = shutdown(shared, Time::NEVER);
    } else {
        close(shared);
    }
    shared.threads.detach_all();
}
