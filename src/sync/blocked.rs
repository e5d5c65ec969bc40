//! Which threads are blocked on the calling thread's work, directly or in a chain.
//!
//! A thread notes what its work will signal when it ends. A tracked thread that blocks publishes
//! that, together with what it waits for. Both are addresses, which are unique while they are in
//! use. A chain may pass through any pool, so the list of tracked threads is the process's.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, PoisonError, Weak};

use crossbeam_utils::CachePadded;

use super::{PerProcess, ProcessLink};
use crate::sys;
use crate::sys::unmodelled::{AtomicUsize, Mutex};

const NOTHING: usize = 0;

/// One tracked thread. Only that thread writes to it.
pub(crate) struct Record {
    /// What a thread waits for if it waits for all the others in this one's group.
    group: usize,
    index: usize,
    waits_for: CachePadded<AtomicUsize>,
    signals: AtomicUsize,
}

struct Records(Mutex<Vec<Weak<Record>>>, ProcessLink<Self>);

static RECORDS: Records = Records(Mutex::new(Vec::new()), ProcessLink::first());

impl PerProcess for Records {
    fn link(&self) -> &ProcessLink<Self> {
        &self.1
    }

    fn successor(&self) -> Self {
        Self(Mutex::default(), ProcessLink::new())
    }
}

sys::thread_local! {
    static SIGNALS: Cell<usize> = const { Cell::new(NOTHING) };
}

/// Runs `work`, whose end a waiter for `id` needs. It must not unwind.
#[inline]
pub(crate) fn while_awaited_as<T>(id: usize, work: impl FnOnce() -> T) -> T {
    SIGNALS.with(|signals| signals.set(id));
    let result = work();
    SIGNALS.with(|signals| signals.set(NOTHING));
    result
}

impl Record {
    pub(crate) fn new(group: usize, index: usize) -> Arc<Self> {
        let (waits_for, signals) = Default::default();
        let record = Arc::new(Self { group, index, waits_for, signals });
        let mut records =
            RECORDS.in_this_process().0.lock().unwrap_or_else(PoisonError::into_inner);
        if records.len() == records.capacity() {
            records.retain(|record| record.strong_count() > 0);
            // Puts the next sweep as far off as this one was long.
            let live = records.len();
            records.reserve(live);
        }
        records.push(Arc::downgrade(&record));
        record
    }

    /// Runs `wait`, in which this record's thread waits for `id`.
    #[inline]
    pub(crate) fn while_waiting_for<T>(&self, id: usize, wait: impl FnOnce() -> T) -> T {
        // ORDERING: both pair with the loads in `edge`, which so never mixes two waits.
        // NOT MODELLED: the records are in a static.
        self.signals.store(SIGNALS.with(Cell::get), Release);
        self.waits_for.store(id, Release);
        let result = wait();
        self.waits_for.store(NOTHING, Relaxed);
        result
    }

    /// What the thread waits for and what it will signal, if it is blocked.
    fn edge(&self) -> Option<(usize, usize)> {
        // ORDERING: both pair with the stores in `while_waiting_for`.
        // NOT MODELLED: the records are in a static.
        let (waits_for, signals) = (self.waits_for.load(Acquire), self.signals.load(Acquire));
        let is_blocked = waits_for != NOTHING && self.waits_for.load(Relaxed) == waits_for;
        is_blocked.then_some((waits_for, signals))
    }
}

/// The indices in `group` of the threads that are blocked on this one. Finds none, rather than
/// wait, if the list is in use.
pub(crate) fn on_this_thread(group: usize) -> BTreeSet<usize> {
    let (mut needed, mut found) = (vec![SIGNALS.with(Cell::get)], BTreeSet::new());
    let Ok(records) = RECORDS.in_this_process().0.try_lock() else { return found };
    let live = records.iter().filter_map(Weak::upgrade);
    let mut blocked: Vec<_> = live.filter_map(|record| Some((record.edge()?, record))).collect();
    drop(records);
    while let Some(id) = needed.pop() {
        blocked.retain(|&((waits_for, signals), ref record)| {
            if waits_for == id {
                needed.extend([signals, record.group]);
                found.extend((record.group == group).then_some(record.index));
            }
            waits_for != id
        });
    }
    found
}
