//! A worker's life: wait, run, free the slot, and in the end leave.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::current::{self, Role};
use crate::job::Signal;
use crate::ledger::Turn;
use crate::names::{self, ThreadName};
use crate::shared::{Hook, Shared, Unseated};
use crate::slot::{Ran, Tenancy};
use crate::spin::{self, Backoff};
use crate::state::{Order, Snapshot};
use crate::sys::{self, ThreadHandle};
use crate::table::Seat;
use crate::{exits, priority, retire};

/// Creates a thread for slot `index`, with the calling thread's settings.
pub(crate) fn create(shared: &Arc<Shared>, index: usize) -> io::Result<Unseated> {
    let ThreadName { full, short: name } = ThreadName::new(&shared.config.name, index);
    let stack_size = shared.stack_size();
    let shared = Arc::clone(shared);
    let (seat, seated) = sys::channel();
    let thread = sys::spawn(full, stack_size, move || {
        let Ok((thread, tenancy)) = seated.recv() else {
            return;
        };
        drop(seated);
        let (shared, seat) = (&*shared, shared.table.seat(index));
        let worker = Worker { shared, seat, name };
        worker.arrive();
        worker.work(thread, tenancy);
    })?;
    Ok(Unseated { thread, seat })
}

impl Unseated {
    pub(crate) fn seat(self, shared: &Shared, tenancy: Tenancy) {
        shared.census.threads_started.fetch_add(1, Relaxed);
        shared.census.enter(&shared.keeper);
        shared.arriving.count_up();
        let sent = self.seat.send((self.thread, tenancy));
        assert!(sent.is_ok(), "a new thread waits for its seat");
    }

    /// The thread has run no user code, so this is quick.
    pub(crate) fn dismiss(self) {
        drop(self.seat);
        exits::join(self.thread);
    }
}

struct Worker<'a> {
    shared: &'a Shared,
    seat: Seat<'a>,
    name: String,
}

/// What is left to do for a job once its slot is free.
struct Conclusion {
    turn: Turn,
    signal: Signal,
}

impl Worker<'_> {
    fn arrive(&self) {
        current::set_role(self.shared.id, Role::Worker(self.seat.index()));
        self.shared.inheritance.adopt();
        names::show(&self.name);
        self.run_hook(self.shared.config.on_thread_start.as_ref());
        self.shared.arriving.count_down();
    }

    fn run_hook(&self, hook: Option<&Hook>) {
        if let Some(hook) = hook {
            self.shared.panics.contain(|| hook(self.seat.index()));
        }
    }

    fn work(&self, thread: ThreadHandle, mut tenancy: Tenancy) {
        let (shared, slot) = (self.shared, self.seat.slot());
        let mut backoff = Backoff::WARY;
        let (last_word, last_job) = loop {
            let (order, word) = self.next_order(&mut backoff);
            match order {
                Order::Run => {
                    let (ran, conclusion) = self.run_job(tenancy, word);
                    if priority::restore().is_err() {
                        shared.census.strike_off();
                        shared.exits.begin_transit();
                        break (slot.finish_and_leave(ran), Some(conclusion));
                    }
                    let hint;
                    (tenancy, hint) = slot.finish(ran);
                    self.seat.hint_idle(hint);
                    self.conclude(conclusion);
                }
                Order::RunErrand => {
                    let (ran, signal) = self.run_task(tenancy, word);
                    tenancy = slot.finish_errand(ran);
                    self.send(signal);
                }
                Order::Retire => retire::at_closing(shared, self.seat),
                Order::Leave => {
                    shared.exits.begin_transit();
                    match slot.leave(tenancy) {
                        Ok(word) => break (word, None),
                        Err(kept) => tenancy = kept,
                    }
                    self.end_transit();
                }
            }
        };
        self.depart(thread, last_word, last_job);
    }

    #[inline]
    fn next_order(&self, backoff: &mut Backoff) -> (Order, Snapshot) {
        let (shared, slot) = (self.shared, self.seat.slot());
        let has_order = || slot.peek().order().is_some();
        shared.spin.spin_as_worker(self.seat.index(), &shared.hot_seat, backoff, has_order);
        loop {
            let word = slot.peek();
            if let Some(order) = word.order() {
                return (order, word);
            }
            slot.date(shared.clock());
            slot.park();
        }
    }

    #[inline]
    fn run_task(&self, tenancy: Tenancy, word: Snapshot) -> (Ran, Signal) {
        if word.is_parked() {
            spin::note_awake();
        }
        self.seat.slot().run(tenancy, &self.shared.panics)
    }

    /// Runs all of a job's user code.
    #[inline]
    fn run_job(&self, tenancy: Tenancy, word: Snapshot) -> (Ran, Conclusion) {
        let (panics, slot) = (&self.shared.panics, self.seat.slot());
        if word.is_named() {
            // The name was set before the posting, so that is what has to be seen first.
            slot.observe();
            panics.contain(|| slot.job_name.read(names::show).unwrap_or_default());
        }
        let (ran, signal) = self.run_task(tenancy, word);
        if word.is_named() {
            names::show(&self.name);
            panics.contain(|| slot.job_name.set(None));
        }
        if !word.is_chore() {
            slot.ledger.count_completed();
        }
        let turn = slot.ledger.unfinished(|| slot.posted()).expect("this job");
        (ran, Conclusion { turn, signal })
    }

    /// Whoever joins the job finds its slot free and its admission undone.
    #[inline]
    fn conclude(&self, Conclusion { turn, signal }: Conclusion) {
        let (shared, ledger) = (self.shared, &self.seat.slot().ledger);
        shared.release();
        self.send(signal);
        if !ledger.is_finished(turn.previous()) {
            // A discarded worker empties its slot before it concludes, and we overtook it.
            shared.watchers.wait_until(&shared.panics, None, || ledger.watch(turn.previous()));
        }
        if ledger.finish(turn) {
            shared.watchers.wake_all(&shared.panics);
        }
    }

    #[inline]
    fn send(&self, signal: Signal) {
        if let Some(completion) = signal {
            self.shared.panics.contain(move || completion.latch().count_down());
        }
    }

    fn end_transit(&self) {
        self.shared.exits.end_transit();
        self.shared.watchers.wake_all(&self.shared.panics);
    }

    /// The slot is empty by now. `last_job` is that of a worker that is being discarded.
    fn depart(&self, thread: ThreadHandle, last_word: Snapshot, last_job: Option<Conclusion>) {
        let shared = self.shared;
        self.seat.hint_vacant();
        shared.census.threads_retired.fetch_add(1, Relaxed);
        if let Some(conclusion) = last_job {
            self.conclude(conclusion);
            shared.keeper.ring();
        }
        let previous = if last_word.is_closed() {
            shared.exits.hand_in_at_closing(thread);
            None
        } else {
            shared.exits.hand_in_retired(thread)
        };
        self.end_transit();
        current::set_role(shared.id, Role::Leaver(self.seat.index()));
        self.run_hook(shared.config.on_thread_stop.as_ref());
        previous.into_iter().for_each(exits::join);
    }
}
