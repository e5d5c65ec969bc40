//! Getting a worker without waiting in line: pass the gate, then claim a slot.
//!
//! Every worker that cannot be claimed stands for an admission. So an admitted caller that counts
//! as many workers as admissions knows that one is idle, and a scan misses it only if another call
//! has made progress. With fewer workers, it asks the keeper for more.
//!
//! That scan (`search`) is the last resort, and the promises rest on it alone. Before it, a caller
//! tries the slot whose rank it has, and then a few more among the workers that are awake.

use std::sync::Arc;

use super::{Shared, growth};
use crate::error::Refusal;
use crate::slot::{Claim, Holding, Intent, Slot, Snapshot};
use crate::sync::Time;
use crate::sys;
use crate::table::Rank;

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

/// How many busy workers a caller passes over before it searches from the lowest.
const MOST_RANKS: usize = 16;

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
    let rank = shared.gate.admit_ranked()?;
    // In a large table, scanning again would add a tenth to the call.
    if let (0, Some(Some(at))) = (rank, lowest) {
        if let Ok(claim) = at.claim(true) {
            return Ok((at.slot(), claim));
        }
    }
    claim_admitted(shared, growth, rank)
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

/// For a caller that has passed the gate. A refusal releases its admission.
#[inline]
pub(crate) fn claim_admitted<I: Intent>(
    shared: &Arc<Shared>,
    growth: Growth,
    rank: Rank,
) -> Result<(&Slot, Claim<I>), Refusal> {
    claim_at_rank(shared, rank).or_else(|seen| {
        let claim = pass_over(shared, rank, seen).map_or_else(|| search(shared, growth), Ok)?;
        Ok((shared.table.at(claim.index()).slot(), claim))
    })
}

/// Only the first rank takes a worker that is asleep. A failure shows the slot, if there is one.
#[inline]
fn claim_at_rank<I: Intent>(
    shared: &Shared,
    rank: Rank,
) -> Result<(&Slot, Claim<I>), Option<Snapshot>> {
    let at = shared.table.nth_hinted(rank).ok_or(None)?;
    Ok((at.slot(), at.claim(rank == 0)?))
}

/// For a caller whose rank failed: takes further ranks, as far as there are CPUs for workers.
#[cold]
fn pass_over<I: Intent>(
    shared: &Shared,
    mut rank: Rank,
    mut seen: Option<Snapshot>,
) -> Option<Claim<I>> {
    let (gate, table, spare_cpus) = (&shared.gate, &shared.table, shared.spin.spare_cpus());
    for _ in 0..MOST_RANKS {
        let Some(word) = seen.filter(|word| rank > 0 || !word.is_parked()) else { break };
        if word.is_idle() && (1..spare_cpus).contains(&rank) {
            // Waking it makes the cycle longer. That pays only if calls still overlap, and come too
            // fast to search for a lower worker that is free.
            if table.nth_hinted(rank - 1)?.slot().load_relaxed().is_idle() || !gate.runs_out_again()
            {
                break;
            }
            return table.nth_hinted(rank)?.claim(true).ok();
        }
        if rank + 1 >= spare_cpus.min(shared.workers.get()) {
            // One more worker would only queue for a CPU, or have to be created. So wait for the
            // lowest, which has the oldest job.
            let at = table.first_hinted(0).filter(|at| at.slot().load_relaxed().is_running_hot());
            // Polling with a load in place of the claim would fetch the line twice.
            match at.and_then(|at| shared.spin.linger(|| at.claim(true).ok())) {
                None => break,
                claim => return claim,
            }
        }
        gate.set_contended(true);
        rank = gate.take_rank();
        match claim_at_rank(shared, rank) {
            Ok((_, claim)) => return Some(claim),
            Err(word) => seen = word,
        }
    }
    if rank > 0 {
        gate.start_cycle();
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
