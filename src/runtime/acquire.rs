//! Getting a worker without waiting: pass the gate, then claim a slot.

use std::sync::Arc;

use crate::error::Refusal;
use crate::runtime::current::{self, Role};
use crate::runtime::shared::{PendingThread, Request, Shared};
use crate::runtime::worker;
use crate::slot::state::Intent;
use crate::slot::{Claim, Slot, WorkerToken};
use crate::sys::{self, os::Inheritance};
use crate::table::{Scan, SlotRef};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Growth {
    Allowed,
    Forbidden,
}

/// Post at once: until then a spinning worker may take the slot's cache line back.
#[inline]
pub(crate) fn claim(
    shared: &Arc<Shared>,
    intent: Intent,
    growth: Growth,
) -> Result<(&Slot, Claim), Refusal> {
    shared.gate.admit()?;
    let first_choice = shared.table.first_choice();
    if let Some(seat) = first_choice {
        let slot = seat.slot();
        if let Ok(claim) = slot.claim_idle(seat.index(), intent) {
            return Ok((slot, claim));
        }
    }
    let claim = search(shared, intent, growth, first_choice)?;
    Ok((shared.table.slot(claim.index()), claim))
}

/// Every slot that cannot be claimed stands for an admission, so there is one for this caller. A
/// scan misses it only if another call has made progress, which makes this lock-free.
#[cold]
fn search(
    shared: &Arc<Shared>,
    intent: Intent,
    growth: Growth,
    first_choice: Option<SlotRef<'_>>,
) -> Result<Claim, Refusal> {
    if let Some(slot) =
        first_choice.map(SlotRef::slot).filter(|slot| slot.load_relaxed().is_running_hot())
    {
        shared.spin.linger(|| slot.load_relaxed().is_idle());
    }
    let mut scan = Scan::Hinted;
    let refusal = loop {
        if let Some(claim) = shared.table.claim_idle(scan, intent) {
            return Ok(claim);
        }
        let occupancy = shared.gate.occupancy();
        if shared.gate.is_closed() {
            break Refusal::Closed;
        }
        // With a worker for every admission, ours included, the scan has passed an idle one.
        if shared.worker_count.allocated() < occupancy.used {
            if growth == Growth::Forbidden {
                break Refusal::NoIdleWorker;
            }
            match shared.table.claim_vacant(scan, intent, occupancy.capacity) {
                Some((claim, Some(token))) => return grow(shared, claim, token),
                Some((taken_back, None)) => {
                    shared.worker_count.enter(&shared.keeper);
                    return Ok(taken_back);
                }
                None => {}
            }
        }
        scan = Scan::Plain;
        sys::spin_loop();
    };
    shared.release();
    Err(refusal)
}

#[cold]
fn grow(shared: &Arc<Shared>, claim: Claim, token: WorkerToken) -> Result<Claim, Refusal> {
    match create_thread(shared, claim.index()) {
        Ok(newcomer) => {
            newcomer.seat(shared, token);
            Ok(claim)
        }
        Err(refusal) => {
            let seat = shared.table.seat(claim.index());
            seat.slot().abandon(claim, token);
            seat.hint_vacant();
            shared.release();
            shared.watchers.wake_all(&shared.panics);
            Err(refusal)
        }
    }
}

/// A thread inherits its creator's settings, so a caller that has other ones asks the keeper.
fn create_thread(shared: &Arc<Shared>, index: usize) -> Result<PendingThread, Refusal> {
    // The keeper gets here through a waker, and its settings can be changed from outside.
    let is_keeper = matches!(current::role_in(shared.id), Some(Role::Keeper));
    if is_keeper || Inheritance::current() == shared.inheritance {
        return worker::create(shared, index).map_err(Refusal::Spawn);
    }
    let (reply, replied) = sys::channel();
    shared.requests.send(Request { index, reply }).map_err(|_| Refusal::Closed)?;
    shared.keeper.ring();
    replied.recv().map_err(|_| Refusal::Closed)?.map_err(Refusal::Spawn)
}
