//! Waiting for jobs to finish, and ending the pool.

use crate::error::StillRunning;
use crate::runtime::current::{self, Role};
use crate::runtime::shared::Shared;
use crate::slot::Slot;
use crate::slot::counters::{JobSeq, JoinMark};
use crate::sync::waiter::Deadline;
use crate::table::SlotRef;

/// A job that `join_all` found unfinished.
struct Awaited<'a> {
    slot: &'a Slot,
    turn: JobSeq,
    /// Set if the waiter is itself a job. Two that waited for each other would never return.
    excused_by_joining: Option<JoinMark>,
}

impl Awaited<'_> {
    fn is_excused(&self) -> bool {
        self.excused_by_joining.is_some_and(|mark| self.slot.counters.has_joined_since(mark))
    }

    fn is_over(&self) -> bool {
        self.slot.counters.is_finished(self.turn) || self.is_excused()
    }

    fn wait(&self, shared: &Shared, deadline: Deadline) -> bool {
        let watch = || self.slot.counters.watch(self.turn) || self.is_excused();
        shared.spin.spin_as_caller(deadline, || self.is_over())
            || shared.watchers.wait_until(&shared.panics, deadline, watch)
    }

    /// For when time is up. A job that has run may have been joined already, so this waits out its
    /// last few steps, which hold no user code. A dropped permit's chore is not a job.
    fn is_running(&self, shared: &Shared) -> bool {
        if self.is_over() {
            return false;
        }
        let is_chore = self.slot.load_relaxed().is_chore();
        if self.slot.counters.has_run(self.turn) { !self.wait(shared, None) } else { !is_chore }
    }
}

pub(crate) fn join_all(shared: &Shared, deadline: Deadline) -> Result<(), StillRunning> {
    let own_ledger = match current::role_in(shared.id) {
        Some(Role::Worker(index)) => Some(&shared.table.slot(index).counters),
        _ => None,
    };
    let unfinished = shared.table.used_slots().map(SlotRef::slot).filter_map(|slot| {
        Some(Awaited {
            slot,
            turn: slot.counters.unfinished(|| slot.posted())?,
            excused_by_joining: own_ledger.map(|_| slot.counters.join_mark()),
        })
    });
    let mut jobs: Vec<_> = unfinished.collect();
    if let Some(counters) = own_ledger {
        // After the marks are taken, because this may be what lets another job leave `join_all`. It
        // also excuses our own job.
        counters.enter_join();
        shared.watchers.wake_all(&shared.panics);
    }
    let _ = jobs.iter().all(|job| job.wait(shared, deadline));
    jobs.retain(|job| job.is_running(shared));
    if let Some(counters) = own_ledger {
        counters.leave_join();
    }
    StillRunning::unless_none(jobs.len())
}

/// Every call does all of the work, so none can return before the pool is closed throughout.
pub(crate) fn close(shared: &Shared) {
    shared.gate.close();
    shared.table.close();
    shared.keeper.ring();
    shared.reservers.wake_all(&shared.panics);
}

pub(crate) fn shutdown(shared: &Shared, deadline: Deadline) -> Result<(), StillRunning> {
    close(shared);
    // No slot can be claimed now, so all but those of unused permits are on their way to empty.
    let slots = shared.table.used_slots().map(SlotRef::slot);
    let slots: Vec<&Slot> = slots.filter(|slot| !slot.load_acquire().is_reserved()).collect();
    let jobs_left = || {
        StillRunning::unless_none(slots.iter().filter(|slot| slot.load_relaxed().has_job()).count())
    };
    if current::role_in(shared.id).is_some() {
        return jobs_left();
    }
    let wait_until = |deadline, is_done: &dyn Fn() -> bool| {
        is_done() || shared.watchers.wait_until(&shared.panics, deadline, is_done)
    };
    let empty_by = |deadline| {
        slots.iter().all(|slot| wait_until(deadline, &|| slot.load_acquire().is_empty()))
    };
    if !empty_by(deadline) {
        // The limit covers jobs, and not the exit of their threads.
        jobs_left()?;
        empty_by(None);
    }
    wait_until(None, &|| shared.exits.is_quiet());
    shared.exits.join_all();
    Ok(())
}
