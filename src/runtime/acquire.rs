//! Getting a worker without waiting in line: pass the gate, then claim a slot.
//!
//! Every worker that cannot be claimed stands for an admission. So an admitted caller that counts
//! as many workers as admissions knows that one is idle, and a scan misses it only if another call
//! has made progress. With fewer workers, it asks the keeper for more.
//!
//! That scan (`search`) is the last resort, and the promises rest on it alone. Before it, a caller
//! tries the lowest slot, or in a contended pool the lowest that no other call has marked.

use std::mem;
use std::sync::Arc;

use super::{Shared, current, growth};
use crate::error::Refusal;
use crate::slot::{Claim, Holding, IfAsleep, Intent, Slot};
use crate::sync::Time;
use crate::sys;
use crate::table::SlotRef;

/// What a caller does if no worker is idle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Growth {
    Forbidden,
    /// Waits for a new one until this time.
    Until(Time),
}

impl Growth {
    pub(crate) const ALLOWED: Self = Self::Until(Time::NEVER);
}

/// How often a caller of a contended pool tries for an unmarked slot before it searches.
const MOST_TRIES: usize = 16;

/// Post at once: until then a polling worker may take the slot's cache line back.
#[inline(always)] // A call here would add a twentieth to each refusal.
pub(crate) fn claim<I: Intent>(
    shared: &Arc<Shared>,
    growth: Growth,
) -> Result<(&Slot, Claim<I>), Refusal> {
    let lowest = (growth == Growth::Forbidden).then(|| shared.table.first_hinted(0));
    if let Some(None) = lowest {
        refuse_if_none_idle(shared)?;
    }
    admit(shared)?;
    claim_admitted(shared, growth, lowest.flatten())
}

/// Admits a new call.
#[inline]
pub(crate) fn admit(shared: &Shared) -> Result<(), Refusal> {
    if shared.gate.is_contended() { admit_contended(shared) } else { shared.gate.admit() }
}

#[cold]
fn admit_contended(shared: &Shared) -> Result<(), Refusal> {
    // One of the pool's own workers has a mark that stands for its CPU.
    shared.gate.admit_and_count(current::role_in(shared.id).is_none())
}

/// Spares a caller that will be refused from writing to the gate, which all callers share.
#[inline]
fn refuse_if_none_idle(shared: &Shared) -> Result<(), Refusal> {
    let occupancy = shared.gate.occupancy();
    let has_room = occupancy.available() > 0 && !shared.gate.is_closed();
    if has_room && shared.workers.get() <= occupancy.used {
        Err(Refusal::NoIdleWorker)
    } else {
        Ok(())
    }
}

/// For a caller that has passed the gate. A refusal releases its admission. It passes the `lowest`
/// hinted slot if it has looked, since in a large table a second scan adds a tenth to the call.
#[inline]
pub(crate) fn claim_admitted<'a, I: Intent>(
    shared: &'a Arc<Shared>,
    growth: Growth,
    lowest: Option<SlotRef<'a>>,
) -> Result<(&'a Slot, Claim<I>), Refusal> {
    let claimed = if shared.gate.is_contended() {
        claim_unmarked(shared)
    } else if let Some(at) = lowest.or_else(|| shared.table.first_hinted(0)) {
        match at.claim() {
            Ok(claim) => return Ok((at.slot(), claim)),
            Err(_) => after_collision(shared, at),
        }
    } else {
        None
    };
    let claim = claimed.map_or_else(|| search(shared, growth), Ok)?;
    Ok((shared.table.at(claim.index()).slot(), claim))
}

/// For a caller that has found the lowest worker busy.
#[cold]
fn after_collision<I: Intent>(shared: &Shared, at: SlotRef<'_>) -> Option<Claim<I>> {
    let seen = at.slot().load_relaxed();
    if shared.spin.spare_cpus().min(shared.workers.get()) > 1 {
        if !seen.is_parked() {
            shared.gate.set_contended(true);
        }
        return None;
    }
    // One more worker would only queue for a CPU, or have to be created. With no other to spread
    // calls over, marks would make a flood three times as slow. Polling with a load in place of the
    // claim would fetch the line twice.
    seen.is_running_hot().then(|| shared.spin.linger(|| at.claim().ok()))?
}

/// For a caller of a contended pool. Before it wakes a worker, it looks for a lower one that has
/// been freed.
#[cold]
fn claim_unmarked<I: Intent>(shared: &Shared) -> Option<Claim<I>> {
    let (gate, table) = (&shared.gate, &shared.table);
    let cpus = gate.cpus_for_workers(shared.spin.spare_cpus()).min(shared.workers.get());
    let has_cpu = || gate.marked() < cpus;
    let mut has_lingered = false;
    for _ in 0..MOST_TRIES {
        let is_crowded = !has_cpu();
        // Workers that outnumber the CPUs come last, so that they soon stop polling.
        let reused = is_crowded.then(|| gate.reuse_marked(table)).flatten();
        match reused.or_else(|| gate.mark_next(table)) {
            Some(at) => match at.slot().claim(at.index(), IfAsleep::Pass) {
                Ok(claim) => return Some(claim),
                Err(seen) if !seen.is_idle() => {
                    gate.note_miss();
                    continue;
                }
                Err(_) if is_crowded || gate.fetch_batch() => gate.unmark(at),
                // The mark keeps other calls off it, and clearing its hint would cost each a miss.
                Err(_) => return at.slot().claim(at.index(), IfAsleep::Take).ok(),
            },
            None if is_crowded || gate.fetch_batch() => {}
            None => break,
        }
        if is_crowded {
            if mem::replace(&mut has_lingered, true) {
                break;
            }
            // One more worker would only queue for a CPU, or have to be created.
            shared.spin.linger(|| (gate.has_freed() || has_cpu()).then_some(()))?;
        }
    }
    None
}

#[cold]
fn search<I: Intent>(shared: &Arc<Shared>, growth: Growth) -> Result<Claim<I>, Refusal> {
    let mut grown = Ok(());
    let refusal = loop {
        if let Some(claim) = shared.table.claim_hinted() {
            return Ok(claim);
        }
        let used = shared.gate.occupancy().used;
        if shared.gate.is_closed() {
            break Refusal::Closed;
        }
        if shared.workers.get() >= used {
            match shared.table.claim_any() {
                Some(claim) => return Ok(claim),
                None => sys::spin_loop(),
            }
            continue;
        }
        match (growth, grown) {
            (Growth::Forbidden, _) => break Refusal::NoIdleWorker,
            (_, Err(refusal)) => break refusal,
            (Growth::Until(deadline), Ok(())) => grown = growth::request(shared, used, deadline),
        }
    };
    leave_line_to_keeper(shared, shared.gate.release());
    Err(refusal)
}

/// Frees a worker that was claimed and given no job.
#[inline]
pub(crate) fn give_back(shared: &Shared, claim: Claim<impl Holding>) {
    let at = shared.table.at(claim.index());
    let has_waiters = shared.release_slot(at, at.slot().give_back(claim));
    leave_line_to_keeper(shared, has_waiters);
}

/// Serving the line takes a lock and runs wakers, which promise 5 rules out for the caller.
#[inline]
fn leave_line_to_keeper(shared: &Shared, has_waiters: bool) {
    // Closing has woken the waiters, and may have cost this call its one system call.
    if has_waiters && !shared.gate.is_closed() {
        shared.line.serve_on_keeper(shared);
    }
}
