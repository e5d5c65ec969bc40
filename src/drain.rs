//! Waiting for jobs to finish, and ending the pool.

use crate::current::{self, Role};
use crate::error::StillRunning;
use crate::ledger::{JoinMark, Turn};
use crate::shared::Shared;
use crate::slot::Slot;
use crate::table::Seat;
use crate::waiter::Deadline;

/// A job that `join_all` found unfinished.
struct Awaited<'a> {
    slot: &'a Slot,
    turn: Turn,
    /// Set if the waiter is itself a job. Two that waited for each other would never return.
    excused_by_joining: Option<JoinMark>,
}

impl Awaited<'_> {
    fn is_excused(&self) -> bool {
        self.excused_by_joining.is_some_and(|mark| self.slot.ledger.has_joined_since(mark))
    }

    fn is_over(&self) -> bool {
        self.slot.ledger.is_finished(self.turn) || self.is_excused()
    }

    fn wait(&self, shared: &Shared, deadline: Deadline) -> bool {
        let watch = || self.slot.ledger.watch(self.turn) || self.is_excused();
        shared.spin.spin_as_caller(deadline, || self.is_over())
            || shared.watchers.wait_until(&shared.panics, deadline, watch)
    }

    /// For when time is up. A job that has run may have been joined already, so this waits out its
    /// last few steps, which hold no user code. A dropped permit's chore is not a job.
    fn is_running(&self, shared: &Shared) -> bool {
        if self.is_over() {
            return false;
        }
        let is_chore = self.slot.peek().is_chore();
        if self.slot.ledger.has_run(self.turn) { !self.wait(shared, None) } else { !is_chore }
    }
}

pub(crate) fn join_all(shared: &Shared, deadline: Deadline) -> Result<(), StillRunning> {
    let own_ledger = match current::role_in(shared.id) {
        Some(Role::Worker(index)) => Some(&shared.table.slot(index).ledger),
        _ => None,
    };
    let unfinished = shared.table.seats().map(Seat::slot).filter_map(|slot| {
        Some(Awaited {
            slot,
            turn: slot.ledger.unfinished(|| slot.posted())?,
            excused_by_joining: own_ledger.map(|_| slot.ledger.join_mark()),
        })
    });
    let mut jobs: Vec<_> = unfinished.collect();
    if let Some(ledger) = own_ledger {
        // After the marks are taken, because this may be what lets another job leave `join_all`. It
        // also excuses our own job.
        ledger.enter_join();
        shared.watchers.wake_all(&shared.panics);
    }
    let _ = jobs.iter().all(|job| job.wait(shared, deadline));
    jobs.retain(|job| job.is_running(shared));
    if let Some(ledger) = own_ledger {
        ledger.leave_join();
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
    let slots = shared.table.seats().map(Seat::slot);
    let slots: Vec<&Slot> = slots.filter(|slot| !slot.observe().is_reserved()).collect();
    let jobs_left =
        || StillRunning::unless_none(slots.iter().filter(|slot| slot.peek().has_job()).count());
    if current::role_in(shared.id).is_some() {
        return jobs_left();
    }
    let wait_until = |deadline, is_done: &dyn Fn() -> bool| {
        is_done() || shared.watchers.wait_until(&shared.panics, deadline, is_done)
    };
    let empty_by =
        |deadline| slots.iter().all(|slot| wait_until(deadline, &|| slot.observe().is_empty()));
    if !empty_by(deadline) {
        // The limit covers jobs, and not the exit of their threads.
        jobs_left()?;
        empty_by(None);
    }
    wait_until(None, &|| shared.exits.is_quiet());
    shared.exits.join_all();
    Ok(())
}
