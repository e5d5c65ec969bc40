//! A worker's loop: wait for an order on the slot's word, and carry it out.
//!
//! A job ends in these steps, and the promises rest on their order:
//!
//! 1. All user code: the job, its captures, the panic handler, an unwanted result's destructor.
//! 2. The slot becomes idle, and then its admission is released. So an admitted caller has a slot.
//! 3. The job's latch counts down, and then the slot's counters. So what was joined is free.
//! 4. Whoever waits is woken. That may run wakers, and the woken thread may take this CPU.
//!
//! A worker that cannot shed its job's priority empties the slot in step 2, and leaves.
//!
//! SOUNDNESS: a scope relies on its latch being counted down once for each job, after step 1.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::config::Hook;
use super::current::{self, Role};
use super::idle::Idle;
use super::names::{self, ThreadName};
use super::{Shared, lifecycle, priority};
use crate::slot::{JobRan, Order, Signal, Snapshot, WorkerToken};
use crate::sync::blocked::Record;
use crate::sync::{PerProcess, Time};
use crate::sys::os::{self, Level, ThreadSettings};
use crate::table::SlotRef;

pub(crate) struct Worker {
    pub(crate) shared: Arc<Shared>,
    index: usize,
    /// As the system shows it.
    name: String,
    settings: Option<ThreadSettings>,
    pub(super) record: Arc<Record>,
}

impl Worker {
    /// For the keeper. Also returns the thread's full name.
    pub(super) fn new(shared: &Arc<Shared>, index: usize) -> (Arc<Self>, String) {
        let ThreadName { full, short: name } = ThreadName::new(&shared.config.name, index);
        let settings = ThreadSettings::not_inherited();
        let record = Record::new(shared.id.as_group(), index);
        (Arc::new(Self { shared: Arc::clone(shared), index, name, settings, record }), full)
    }

    pub(crate) fn at(&self) -> SlotRef<'_> {
        self.shared.table.at(self.index)
    }

    pub(super) fn run(self: Arc<Self>, token: WorkerToken) {
        let (shared, config) = (&*self.shared, &self.shared.config);
        current::set_role(shared.id, Role::Worker(self.index));
        current::set_worker(Some(Arc::clone(&self)));
        self.at().details().os_thread_id.store(os::thread_id(), Relaxed);
        names::show(&self.name);
        // The keeper's next check for room takes that room, so an allocation could fail during it.
        shared.workers.starting.count_down_and_wake();
        self.settings.iter().for_each(ThreadSettings::adopt);
        if let Some(scheduling) = config.scheduling {
            // The keeper has this priority or a higher one, so it is allowed.
            let _ = Level::current().and_then(|own| own.change_to(own.with(scheduling)));
        }
        self.run_hook(config.on_thread_start.as_ref());
        shared.in_start_hook.count_down_and_wake();
        self.work(self.at(), token);
        current::set_worker(None);
        self.run_hook(config.on_thread_stop.as_ref());
    }

    fn run_hook(&self, hook: Option<&Hook>) {
        if let Some(hook) = hook {
            self.shared.panics.contain(|| hook(self.index));
        }
    }

    fn work(&self, at: SlotRef<'_>, mut token: WorkerToken) {
        let (shared, slot) = (&self.shared, at.slot());
        let mut idle = Idle::new(shared, at);
        // A job may fork, and this thread then comes back in a child where its slot is unused.
        while !shared.is_from_parent() {
            let (word, now) = idle.wait();
            let Some(order) = word.order() else { continue };
            // Here, because the caller may have spent its one system call on waking this worker.
            lifecycle::replace_spares(shared);
            match order {
                Order::RunJob => {
                    word.note_awake(&shared.spin);
                    let (ran, signal) = self.run_job(at, token, word, now);
                    if priority::reset().is_err() && !shared.is_from_parent() {
                        lifecycle::discard(shared, at, ran);
                        return self.announce_end(at, signal, shared.gate.release(), true);
                    }
                    let became_idle;
                    (token, became_idle) = slot.finish_job(ran);
                    self.announce_end(at, signal, shared.release_slot(at, became_idle), false);
                }
                Order::RunCall => slot.run_call(&mut token, &shared.spin, &shared.panics, now),
                Order::Retire => lifecycle::retire_at_closing(shared, at),
                Order::Leave => match lifecycle::leave(shared, at, token) {
                    Ok(()) => return,
                    Err(kept) => token = kept,
                },
            }
        }
    }

    /// Step 1.
    #[inline]
    fn run_job(
        &self,
        at: SlotRef<'_>,
        token: WorkerToken,
        word: Snapshot,
        now: Time,
    ) -> (JobRan, Signal) {
        let (panics, slot) = (&self.shared.panics, at.slot());
        if word.is_named() {
            // The name was set before the posting, so that is what has to be seen first.
            slot.load_acquire();
            panics.contain(|| at.details().job_name.read(names::show).unwrap_or_default());
        }
        let (ran, signal) = slot.run_job(token, panics, now);
        if word.is_named() {
            names::show(&self.name);
            panics.contain(|| at.details().job_name.set(None));
        }
        slot.counters.note_run(!word.resets_priority());
        (ran, signal)
    }

    /// Steps 3 and 4.
    #[inline]
    fn announce_end(&self, at: SlotRef<'_>, signal: Signal, has_waiters: bool, is_discarded: bool) {
        let shared = &*self.shared;
        let awaited =
            signal.as_ref().map(|signal| signal.latch()).filter(|latch| latch.count_down());
        // Only threads are in `join_all`. The others may be wakers, which could block.
        if at.slot().counters.finish(is_discarded) {
            shared.job_finished.notify();
        }
        if let Some(latch) = awaited {
            shared.panics.contain(|| latch.wake());
        }
        // That may drop a waker, which is user code too.
        shared.panics.contain(|| drop(signal));
        if has_waiters {
            shared.line.serve(shared);
        }
    }
}
