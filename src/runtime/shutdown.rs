//! Ending a pool.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use std::{future, mem};

use super::{Shared, current, growth, join_all};
use crate::error::StillRunning;
use crate::sync::{Latch, PerProcess, Time};
use crate::sys::process;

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
    if process::has_lost_its_threads() {
        return Ok(());
    }
    close(shared);
    let other_pools = shared.threads.other_pools.lock().clone();
    other_pools.iter().try_for_each(|other| shutdown(other, deadline))?;
    let mut workers = shared.threads.workers();
    let listed = workers.len();
    workers.retain(|worker| !worker.is_held_by_permit(shared));
    let keeper_stays = workers.len() < listed && !shared.is_dropped.load(Relaxed);

    let jobs = || shared.table.used_slots().filter(|at| at.slot().load_relaxed().has_job()).count();
    let are_joined_by = |deadline| workers.iter().all(|worker| worker.thread.join(deadline));

    if may_be_awaited(shared) {
        if jobs() == 0 && !is_any_helping(shared) {
            return Ok(());
        }
    } else if process::holds_loader_lock() {
        // No thread can exit before this one has.
        return join_all::join_all(shared, deadline);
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

/// As `shutdown`, but leaves the joining to the keeper, which is there for as long as any worker.
pub(crate) async fn shutdown_async(shared: &Arc<Shared>) {
    let shared = shared.in_this_process();
    close(shared);
    if may_be_awaited(shared) {
        return;
    }
    let other_pools = shared.threads.other_pools.lock().clone();
    for shared in other_pools.iter().chain([shared]) {
        let done = Arc::new(Latch::new(1));
        {
            let mut waiting = shared.threads.async_shutdowns.lock();
            waiting.retain(|other| other.strong_count() > 0);
            waiting.push(Arc::downgrade(&done));
        }
        // After the listing: either this sees the last worker gone, or the keeper sees the latch.
        if !are_workers_joined(shared) {
            shared.keeper.notify();
            let poll = |context: &mut Context<'_>| {
                // A pool that was closed at a fork has no threads in the child.
                if shared.is_from_parent() {
                    Poll::Ready(())
                } else {
                    done.poll(context.waker().clone())
                }
            };
            future::poll_fn(poll).await;
        }
    }
}

/// Whether the pool's threads may be waiting for this one, which then cannot wait for them.
fn may_be_awaited(shared: &Shared) -> bool {
    current::role_in(shared.id).is_some() || current::is_in_for_each() && is_any_helping(shared)
}

fn is_any_helping(shared: &Shared) -> bool {
    shared.table.used_slots().any(|at| at.slot().load_relaxed().is_helping())
}

fn are_workers_joined(shared: &Shared) -> bool {
    shared.threads.workers().iter().all(|worker| worker.is_held_by_permit(shared))
}

/// For the keeper of a closed pool. Returns whether any async shutdown is left waiting.
pub(super) fn wake_if_done(shared: &Shared) -> bool {
    // Taken first, because a permit's job may start, and a shutdown for it be listed, at any time.
    let mut waiting = mem::take(&mut *shared.threads.async_shutdowns.lock());
    waiting.retain(|done| done.strong_count() > 0);
    if !waiting.is_empty() && !are_workers_joined(shared) {
        shared.threads.async_shutdowns.lock().append(&mut waiting);
        return true;
    }
    for done in waiting.iter().filter_map(Weak::upgrade) {
        shared.panics.contain(move || done.count_down_and_wake());
    }
    false
}

/// For the pool's owner, as it goes.
pub(crate) fn drop_pool(shared: &Shared, waits: bool) {
    if process::has_lost_its_threads() {
        return;
    }
    shared.is_dropped.store(true, Relaxed);
    if waits {
        let _ = shutdown(shared, Time::NEVER);
    } else {
        close(shared);
    }
    shared.threads.detach_all();
}
