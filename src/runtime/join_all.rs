//! Waiting for the jobs that have been started so far.
//!
//! A job that does so must not wait for jobs that wait for it. It skips those that are in
//! `join_all` meanwhile, and those that `sync::blocked` shows to be blocked on it. Neither comes
//! with a wake-up, so a job looks again at short intervals.

use std::sync::atomic::Ordering::Relaxed;

use super::Shared;
use super::current::{self, Role};
use crate::error::StillRunning;
use crate::slot::JobSeq;
use crate::sync::{Intervals, Time, blocked};
use crate::table::SlotRef;

/// A slot's `joins` counts entries in its high half, and calls still inside in its low half.
const ENTRY: u64 = 1 << 32;

/// A job that was unfinished at the call.
struct Awaited<'a> {
    at: SlotRef<'a>,
    job: JobSeq,
    /// Its slot's `joins` at that time.
    joins: u64,
}

impl Awaited<'_> {
    fn is_finished(&self) -> bool {
        self.at.slot().counters.is_finished(self.job)
    }

    fn has_been_in_join_all(&self) -> bool {
        self.joins % ENTRY != 0 || self.at.details().joins.load(Relaxed) != self.joins
    }

    /// Returns false if the deadline came first.
    fn wait(&self, shared: &Shared, deadline: Time) -> bool {
        shared.spin.spin_as_caller(deadline, || self.is_finished())
            || shared.job_finished.wait_until(deadline, || self.at.slot().counters.watch(self.job))
    }

    /// For when time is up. A job that has run may have been joined already, so this waits a little
    /// for its last few steps, which hold no user code.
    fn is_running(&self, shared: &Shared, deadline: Time) -> bool {
        let slot = self.at.slot();
        let is_the_pools_own = slot.load_relaxed().resets_priority();
        if slot.counters.has_run(self.job) {
            !self.wait(shared, deadline.with_grace())
        } else {
            !is_the_pools_own
        }
    }
}

pub(crate) fn join_all(shared: &Shared, deadline: Time) -> Result<(), StillRunning> {
    let unfinished = shared.table.used_slots().filter_map(|at| {
        let job = at.slot().counters.unfinished(|| at.slot().posted())?;
        Some(Awaited { at, job, joins: at.details().joins.load(Relaxed) })
    });
    let mut jobs: Vec<_> = unfinished.collect();
    if let Some(Role::Worker(index)) = current::role_in(shared.id) {
        // After the list is made, because this may be what lets another job leave `join_all`. It
        // also has our own job skipped.
        let joins = &shared.table.at(index).details().joins;
        joins.fetch_add(ENTRY + 1, Relaxed);
        current::while_waiting_for(shared.id.as_group(), || {
            wait_in_job(shared, &mut jobs, deadline, Awaited::has_been_in_join_all);
        });
        joins.fetch_sub(1, Relaxed);
    } else if current::is_worker() {
        current::while_waiting_for(shared.id.as_group(), || {
            wait_in_job(shared, &mut jobs, deadline, |_| false)
        });
    } else if jobs.iter().all(|job| job.wait(shared, deadline)) {
        return Ok(());
    }
    match jobs.iter().filter(|job| job.is_running(shared, deadline)).count() {
        0 => Ok(()),
        jobs => Err(StillRunning { jobs, threads: 0 }),
    }
}

/// Leaves in `jobs` those that are neither finished nor skipped.
fn wait_in_job<'a>(
    shared: &Shared,
    jobs: &mut Vec<Awaited<'a>>,
    deadline: Time,
    is_skipped: fn(&Awaited<'a>) -> bool,
) {
    let mut intervals = Intervals::default();
    loop {
        let is_late = deadline.has_passed();
        let blocked = blocked::on_this_thread(shared.id.as_group());
        jobs.retain(|job| {
            !(job.is_finished() || is_skipped(job) || blocked.contains(&job.at.index()))
        });
        if is_late || jobs.is_empty() {
            return;
        }
        let next_look = Time::after(intervals.next_brief()).min(deadline);
        let _ = jobs.iter().all(|job| job.wait(shared, next_look));
    }
}
