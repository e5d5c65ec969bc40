//! A worker's life: wait, run, free the slot, and in the end leave.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::runtime::current::{self, Role};
use crate::runtime::exits;
use crate::runtime::names::{self, ThreadName};
use crate::runtime::priority;
use crate::runtime::retire;
use crate::runtime::shared::{Hook, PendingThread, Shared};
use crate::slot::job::Signal;
use crate::slot::state::{Order, Snapshot};
use crate::slot::{Ran, WorkerToken};
use crate::sync::spin::{self, Backoff};
use crate::sync::waiter::Waiter;
use crate::sys::{self, ThreadHandle};
use crate::table::SlotRef;

/// Creates a thread for slot `index`, with the calling thread's settings.
pub(crate) fn create(shared: &Arc<Shared>, index: usize) -> io::Result<PendingThread> {
    let ThreadName { full, short: name } = ThreadName::new(&shared.config.name, index);
    let stack_size = shared.stack_size();
    let shared = Arc::clone(shared);
    let (seat, seated) = sys::channel();
    let thread = sys::spawn(full, stack_size, move || {
        let Ok((thread, token)) = seated.recv() else {
            return;
        };
        drop(seated);
        let (shared, seat) = (&*shared, shared.table.seat(index));
        let worker = Worker { shared, seat, name };
        worker.arrive();
        worker.work(thread, token);
    })?;
    Ok(PendingThread { thread, seat })
}

impl PendingThread {
    pub(crate) fn seat(self, shared: &Shared, token: WorkerToken) {
        shared.worker_count.threads_started.fetch_add(1, Relaxed);
        shared.worker_count.enter(&shared.keeper);
        shared.arriving.count_up();
        let sent = self.seat.send((self.thread, token));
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
    seat: SlotRef<'a>,
    name: String,
}

impl Worker<'_> {
    fn arrive(&self) {
        current::set_role(self.shared.id, Role::Worker(self.seat.index()));
        self.shared.inheritance.adopt();
        names::show(&self.name);
        self.run_hook(self.shared.config.on_thread_start.as_ref());
        self.shared.note_arrived();
    }

    fn run_hook(&self, hook: Option<&Hook>) {
        if let Some(hook) = hook {
            self.shared.panics.contain(|| hook(self.seat.index()));
        }
    }

    fn work(&self, thread: ThreadHandle, mut token: WorkerToken) {
        let (shared, slot) = (self.shared, self.seat.slot());
        let mut backoff = Backoff::WARY;
        let last_word = loop {
            let (order, word) = self.next_order(&mut backoff);
            match order {
                Order::Run => {
                    let (ran, signal) = self.run_job(token, word);
                    if priority::restore().is_err() {
                        break self.discard(ran, signal);
                    }
                    let hint;
                    (token, hint) = slot.finish(ran);
                    self.seat.hint_idle(hint);
                    self.conclude(signal, false);
                }
                Order::RunErrand => {
                    let (ran, signal) = self.run_task(token, word);
                    token = slot.finish_errand(ran);
                    self.wake(count_down(&signal), signal);
                }
                Order::Retire => retire::at_closing(shared, self.seat),
                Order::Leave => {
                    shared.exits.begin_transit();
                    match slot.leave(token) {
                        Ok(word) => break self.note_left(word),
                        Err(kept) => token = kept,
                    }
                    self.end_transit();
                }
            }
        };
        self.depart(thread, last_word);
    }

    #[inline]
    fn next_order(&self, backoff: &mut Backoff) -> (Order, Snapshot) {
        let (shared, slot) = (self.shared, self.seat.slot());
        let has_order = || slot.load_relaxed().order().is_some();
        shared.spin.spin_as_worker(
            self.seat.index(),
            &shared.spinner,
            backoff,
            || shared.gate.has_waiters(),
            has_order,
        );
        loop {
            let word = slot.load_relaxed();
            if let Some(order) = word.order() {
                return (order, word);
            }
            slot.date(shared.clock());
            slot.park();
        }
    }

    #[inline]
    fn run_task(&self, token: WorkerToken, word: Snapshot) -> (Ran, Signal) {
        if word.is_parked() {
            spin::note_awake();
        }
        self.seat.slot().run(token, &self.shared.panics)
    }

    /// Runs all of a job's user code.
    #[inline]
    fn run_job(&self, token: WorkerToken, word: Snapshot) -> (Ran, Signal) {
        let (panics, slot) = (&self.shared.panics, self.seat.slot());
        if word.is_named() {
            // The name was set before the posting, so that is what has to be seen first.
            slot.load_acquire();
            panics.contain(|| slot.job_name.read(names::show).unwrap_or_default());
        }
        let (ran, signal) = self.run_task(token, word);
        if word.is_named() {
            names::show(&self.name);
            panics.contain(|| slot.job_name.set(None));
        }
        slot.counters.note_run(word.is_chore());
        (ran, signal)
    }

    /// Follows the freeing of the slot, so whoever joins the job can claim it. The wake-ups come
    /// last: they run user code, and the woken thread may take our CPU.
    #[inline]
    fn conclude(&self, signal: Signal, is_discarded: bool) {
        let shared = self.shared;
        let has_reserver = shared.gate.release();
        let joiner = count_down(&signal);
        let has_watchers = self.seat.slot().counters.finish(is_discarded);
        if is_discarded {
            shared.keeper.ring();
        }
        // Watchers are threads. The others may be wakers, which could block.
        if has_watchers {
            shared.watchers.wake_all(&shared.panics);
        }
        self.wake(joiner, signal);
        if has_reserver {
            shared.reservers.wake_one(&shared.panics);
        }
    }

    /// Dropping the signal may drop a waker, which is user code too.
    #[inline]
    fn wake(&self, joiner: Option<Waiter>, signal: Signal) {
        self.shared.panics.contain(|| joiner.into_iter().for_each(Waiter::wake));
        self.shared.panics.contain(|| drop(signal));
    }

    /// Ends a job and leaves at once, because this thread is stuck with the job's priority.
    #[cold]
    fn discard(&self, ran: Ran, signal: Signal) -> Snapshot {
        let slot = self.seat.slot();
        self.shared.worker_count.decrement();
        self.shared.exits.begin_transit();
        slot.counters.note_straggler();
        let last_word = self.note_left(slot.finish_and_leave(ran));
        self.conclude(signal, true);
        last_word
    }

    fn note_left(&self, last_word: Snapshot) -> Snapshot {
        current::set_role(self.shared.id, Role::Exiting(self.seat.index()));
        self.seat.hint_vacant();
        self.shared.worker_count.threads_retired.fetch_add(1, Relaxed);
        last_word
    }

    fn end_transit(&self) {
        self.shared.exits.end_transit();
        self.shared.watchers.wake_all(&self.shared.panics);
    }

    fn depart(&self, thread: ThreadHandle, last_word: Snapshot) {
        let shared = self.shared;
        self.run_hook(shared.config.on_thread_stop.as_ref());
        let previous = if last_word.is_closed() {
            shared.exits.hand_in_at_closing(thread);
            None
        } else {
            shared.exits.hand_in_retired(thread)
        };
        self.end_transit();
        previous.into_iter().for_each(exits::join);
    }
}

#[inline]
fn count_down(signal: &Signal) -> Option<Waiter> {
    signal.as_ref()?.latch().count_down()
}
