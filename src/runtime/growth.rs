//! Asking the keeper for workers. Only the keeper creates them, so they inherit from nobody else.
//!
//! A caller raises the number of workers wanted, takes a ticket and wakes the keeper. The keeper
//! reads the last ticket, creates what is wanted, and answers all tickets up to that one with a
//! single wake-up. The new workers are idle and anyone's: a request holds nothing, so a caller can
//! give up at any time, and one whose worker was taken asks again.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::current::{self, Role};
use super::{Shared, keeper, lifecycle};
use crate::error::Refusal;
use crate::sync::{Event, Time};
use crate::sys::{AtomicU32, AtomicU64, AtomicUsize, process};

#[derive(Default)]
pub(crate) struct Requests {
    wanted: AtomicUsize,
    last_ticket: AtomicU64,
    last_answered: AtomicU64,
    /// The last ticket whose answer was a failure, and the system's code for that, or 0.
    last_failed: AtomicU64,
    error_code: AtomicU32,
    answered: Event,
}

/// Waits until the keeper has tried to bring the pool up to `workers`, or the pool is closed.
#[cold]
pub(super) fn request(shared: &Arc<Shared>, workers: usize, deadline: Time) -> Result<(), Refusal> {
    // The keeper gets here through a waker.
    if current::role_in(shared.id) == Some(Role::Keeper) {
        return lifecycle::grow_to(shared, workers).map_err(Refusal::Spawn);
    }
    // No thread can start before this one has exited.
    if process::holds_loader_lock() {
        return Err(Refusal::Spawn(io::ErrorKind::Deadlock.into()));
    }
    keeper::start_in_child(shared).map_err(Refusal::Spawn)?;
    let requests = &shared.growth;
    requests.wanted.fetch_max(workers, Relaxed);
    // ORDERING: pairs with the load in `answer`, which so sees what is wanted.
    let ticket = requests.last_ticket.fetch_add(1, Release) + 1;
    shared.keeper.notify();
    // ORDERING: pairs with the store in `answer`: the workers or the failure are there to be seen.
    let is_over = || requests.last_answered.load(Acquire) >= ticket || shared.gate.is_closed();
    if deadline.has_passed() || !requests.answered.wait_until(deadline, is_over) {
        return Err(Refusal::TimedOut);
    }
    if requests.last_failed.load(Relaxed) < ticket {
        return Ok(());
    }
    Err(Refusal::Spawn(match requests.error_code.load(Relaxed) {
        0 => io::ErrorKind::OutOfMemory.into(),
        code => io::Error::from_raw_os_error(code as i32),
    }))
}

/// For the keeper.
pub(super) fn answer(shared: &Arc<Shared>) {
    let requests = &shared.growth;
    // ORDERING: pairs with the addition in `request`.
    let ticket = requests.last_ticket.load(Acquire);
    if ticket == requests.last_answered.load(Relaxed) {
        return;
    }
    if let Err(error) = lifecycle::grow_to(shared, requests.wanted.swap(0, Relaxed)) {
        requests.error_code.store(error.raw_os_error().unwrap_or(0) as u32, Relaxed);
        requests.last_failed.store(ticket, Relaxed);
    }
    // ORDERING: pairs with the load in `request`.
    requests.last_answered.store(ticket, Release);
    requests.answered.notify();
}

/// Ends every wait, once the gate is closed.
pub(super) fn close(shared: &Shared) {
    shared.growth.answered.notify();
}
