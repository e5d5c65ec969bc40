//! A worker's creation, count and retirement.
//!
//! The count goes up after a slot gains a worker (`add`), and down before it loses one (`remove`).
//! So it may be too low for a moment, and is never too high: no pass can go below the minimum, and
//! a caller that counts as many workers as admissions knows that one is idle. Retiring workers do
//! not count.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::current::{self, Role};
use super::worker::Worker;
use super::{Shared, growth};
use crate::slot::{BecameIdle, JobRan, WorkerToken};
use crate::sync::{Latch, Time};
use crate::sys::{AtomicIsize, AtomicU64, process};
use crate::table::SlotRef;

/// How many threads are created on one check for room.
pub(super) const BATCH: usize = 16;

pub(crate) struct WorkerCount {
    /// Negative if a worker of a closed pool leaves before it is added.
    count: AtomicIsize,
    /// Threads that have yet to map and allocate what they need to start.
    pub(super) starting: Latch,
    pub(crate) started: AtomicU64,
    pub(crate) retired: AtomicU64,
    pub(crate) spawn_failed: AtomicU64,
}

impl WorkerCount {
    pub(super) fn new() -> Self {
        let (count, started, retired, spawn_failed) = Default::default();
        Self { count, starting: Latch::new(0), started, retired, spawn_failed }
    }

    pub(crate) fn get(&self) -> usize {
        self.count.load(Relaxed).max(0) as usize
    }
}

fn add(shared: &Shared, at: SlotRef<'_>, idle: BecameIdle) {
    at.restore_hint(idle);
    shared.workers.count.fetch_add(1, Relaxed);
}

/// Has `transition` take a worker out of its slot, unless that would leave fewer than `floor`.
fn remove(
    shared: &Shared,
    at: SlotRef<'_>,
    floor: isize,
    transition: impl FnOnce() -> bool,
) -> bool {
    let count = &shared.workers.count;
    if count.fetch_update(Relaxed, Relaxed, |count| (count > floor).then(|| count - 1)).is_err() {
        return false;
    }
    let is_removed = transition();
    if is_removed {
        shared.table.hint_vacant(at.index());
    } else {
        count.fetch_add(1, Relaxed);
        // It may have seen the lower count, and stopped its timer.
        shared.keeper.notify();
    }
    is_removed
}

/// For the keeper: adds idle workers until there are `target`, or no slot is vacant.
pub(crate) fn grow_to(shared: &Arc<Shared>, target: usize) -> io::Result<()> {
    let stack_size = shared.limits().stack_size;
    // How many more threads there is known to be room for.
    let mut room = 0;
    while let missing @ 1.. = target.saturating_sub(shared.workers.get()) {
        let mut create = |at: SlotRef<'_>, token| {
            if room == 0 {
                room = make_sure_of_room(shared, missing.min(BATCH), stack_size)?;
            }
            room -= 1;
            create_thread(shared, at, token, stack_size)
        };
        let added = shared.table.fill_vacant(|at| {
            let taken_back = at.slot().take_back().map(Ok);
            let idle =
                taken_back.or_else(|| at.slot().install_worker(|token| create(at, token)))?;
            Some(idle.map(|idle| add(shared, at, idle)))
        });
        let Some(added) = added else { break };
        added.inspect_err(|_| note_failed_spawn(shared))?;
    }
    Ok(())
}

/// Closing stops a creation too, and is not the system's doing.
pub(super) fn note_failed_spawn(shared: &Shared) {
    shared.workers.spawn_failed.fetch_add((!shared.gate.is_closed()).into(), Relaxed);
}

/// Returns how many threads can start: all that are wanted, or else one.
fn make_sure_of_room(shared: &Shared, wanted: usize, stack_size: usize) -> io::Result<usize> {
    // They have the keeper's priority until then.
    shared.workers.starting.wait(Time::NEVER);
    if wanted > 1 && process::check_room(wanted, stack_size).is_ok() {
        return Ok(wanted);
    }
    process::check_room(1, stack_size).map(|()| 1)
}

fn create_thread(
    shared: &Arc<Shared>,
    at: SlotRef<'_>,
    token: WorkerToken,
    stack_size: usize,
) -> io::Result<()> {
    let (worker, name) = Worker::new(shared, at.index());
    at.details().os_thread_id.store(0, Relaxed);
    let latches = [&shared.workers.starting, &shared.in_start_hook];
    latches.into_iter().for_each(Latch::count_up);
    let created =
        shared.threads.spawn_worker(shared, at, name, stack_size, move || worker.run(token));
    match created {
        Ok(()) => _ = shared.workers.started.fetch_add(1, Relaxed),
        Err(_) => latches.into_iter().for_each(Latch::count_down_and_wake),
    }
    created
}

/// How many workers the pool keeps, however long they are idle, with `used` of them in use.
pub(super) fn floor_at(shared: &Shared, used: usize) -> usize {
    let with_spares = match shared.config.spare_workers {
        0 => 0,
        spares => used.saturating_add(spares).min(shared.gate.capacity()),
    };
    shared.min.load(Relaxed).max(with_spares)
}

pub(super) fn floor(shared: &Shared) -> usize {
    floor_at(shared, shared.gate.occupancy().used)
}

/// Follows a claim: wakes the keeper if that has left too few spare workers.
#[inline]
pub(crate) fn replace_spares(shared: &Shared) {
    if shared.config.spare_workers > 0 && shared.workers.get() < floor(shared) {
        shared.keeper.notify();
    }
}

/// Retires the workers that have been idle for the idle time, highest first, and returns how many.
/// Any number of these passes may run at once.
pub(crate) fn retire_expired(shared: &Shared) -> usize {
    let (now, idle_time) = (Time::now(), shared.limits().idle_time);
    // A worker that was created for an admitted caller stays for it, and a warm one stays too.
    let used = shared.gate.occupancy().used;
    let floor = floor_at(shared, used).max(used + shared.spin.warmed_on_request(now));
    let has_expired = |at: &SlotRef<'_>| {
        at.slot().load_acquire().is_idle() && now - at.slot().idle_since(now) >= idle_time
    };
    let slots = shared.table.used_slots().rev();
    slots
        .take_while(|_| shared.workers.get() > floor)
        .filter(has_expired)
        .filter(|&at| remove(shared, at, floor as isize, || at.slot().retire()))
        .count()
}

/// For an idle worker of a closed pool, where no minimum holds.
pub(super) fn retire_at_closing(shared: &Shared, at: SlotRef<'_>) {
    remove(shared, at, isize::MIN, || at.slot().retire());
}

/// For a retiring worker. It keeps its token if the keeper has taken it back.
pub(super) fn leave(
    shared: &Shared,
    at: SlotRef<'_>,
    token: WorkerToken,
) -> Result<(), WorkerToken> {
    at.slot().leave(token).map(|()| note_left(shared, at))
}

/// For a worker that is stuck with its job's priority. It leaves, and has its replacement made
/// while it still holds the job's admission, so that whoever joins the job finds a worker.
#[cold]
pub(super) fn discard(shared: &Arc<Shared>, at: SlotRef<'_>, ran: JobRan) {
    let workers = shared.workers.get();
    at.slot().counters.note_discarded_worker();
    remove(shared, at, isize::MIN, || {
        at.slot().finish_job_and_leave(ran);
        true
    });
    note_left(shared, at);
    // If the system refuses, the next caller is told so when it asks.
    let _ = growth::request(shared, workers.max(1), Time::NEVER);
}

fn note_left(shared: &Shared, at: SlotRef<'_>) {
    current::set_role(shared.id, Role::Exiting(at.index()));
    shared.workers.retired.fetch_add(1, Relaxed);
    shared.keeper.notify();
}
