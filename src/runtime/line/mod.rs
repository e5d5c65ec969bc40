//! The line of callers that wait for the gate, served oldest first.
//!
//! Serving the line gives as many waiters a turn as the gate has free places, and wakes them. A
//! waiter uses its turn to pass the gate when it is next polled, and goes back to its rank if a new
//! call has overtaken it. One that does not show up lapses: the keeper takes it out, and it goes
//! back in when it is polled.
//!
//! Every change to the line ends by serving it, and each release while anyone is in line asks for
//! that too. Only waiters block on the lock. Anyone else sets `needs_serving` and tries the lock,
//! and if that is held, the holder serves the line on its way out. Wakers run with the lock
//! released, so they may panic, or drop the future that they wake.

mod queue;

use std::cell::Cell;
use std::mem;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::task::{Poll, Waker};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use queue::Queue;
pub(crate) use queue::Ticket;

use super::Shared;
use crate::error::Refusal;
use crate::sync::{AtomicTime, Time};
use crate::sys::{self, AtomicBool, AtomicU64, AtomicUsize, Mutex, MutexGuard};

sys::thread_local! {
    static IS_IN_WAKER: Cell<bool> = const { Cell::new(false) };
}

/// A waiter counts from its ticket to its end, lapsed or not.
#[derive(Default)]
pub(crate) struct Counts {
    waiting: AtomicUsize,
    pub(crate) waited: AtomicU64,
    pub(crate) gave_up: AtomicU64,
    /// Microseconds and the rest, each summed. With many waiters, nanoseconds overflow in days.
    wait_time: [AtomicU64; 2],
}

pub(crate) struct Line {
    queue: Mutex<Queue>,
    needs_serving: AtomicBool,
    /// The queue's `next_lapse`, for the keeper to read without the lock.
    next_lapse: AtomicTime,
    pub(crate) counts: CachePadded<Counts>,
}

impl Line {
    pub(super) fn new() -> Self {
        let (queue, needs_serving, counts) = Default::default();
        Self { queue, needs_serving, counts, next_lapse: AtomicTime::new(Time::NEVER) }
    }

    // For a waiter.

    /// Fails if `max_waiters` are waiting. `end_wait` must follow.
    pub(crate) fn begin_wait(&self, max_waiters: usize) -> Option<Ticket> {
        let (counts, now) = (&self.counts, Time::now());
        counts
            .waiting
            .fetch_update(Relaxed, Relaxed, |count| (count < max_waiters).then(|| count + 1))
            .ok()?;
        Some(Ticket(now, counts.waited.fetch_add(1, Relaxed)))
    }

    pub(crate) fn end_wait(&self, ticket: Ticket, gave_up: bool) {
        let (counts, nanos) = (&self.counts, (Time::now() - ticket.0).as_nanos() as u64);
        counts.wait_time[0].fetch_add(nanos / 1000, Relaxed);
        counts.wait_time[1].fetch_add(nanos % 1000, Relaxed);
        counts.gave_up.fetch_add(gave_up.into(), Relaxed);
        // ORDERING: pairs with `waiting`: whoever sees the wait over finds it in the totals.
        counts.waiting.fetch_sub(1, Release);
    }

    /// Passes the gate if it is this waiter's turn, and otherwise has it in line with `waker`.
    /// Gives `TimedOut` if the lock cannot be had by `deadline`.
    pub(crate) fn poll(
        &self,
        shared: &Shared,
        own: Ticket,
        waker: &Waker,
        deadline: Time,
    ) -> Poll<Result<(), Refusal>> {
        let (mut waker, mut unused) = (Some(waker.clone()), None);
        let Some(mut queue) = self.lock_until(deadline) else {
            return Poll::Ready(Err(Refusal::TimedOut));
        };
        let outcome = loop {
            if queue.take_turn(own) {
                match shared.gate.admit_waiter() {
                    Err(Refusal::Full) => {}
                    outcome => break Poll::Ready(outcome),
                }
            }
            let replaced = queue.insert(own, waker.take().expect("it is out of line"));
            unused = unused.or(replaced);
            Self::update(shared, &mut queue, Some(own));
            waker = queue.waker_of_turn(own);
            if waker.is_none() {
                break Poll::Pending;
            }
        };
        self.unlock(shared, queue);
        shared.panics.contain(|| drop(unused));
        shared.panics.contain(|| drop(waker));
        outcome
    }

    /// If the lock cannot be had by `deadline`, the waiter is left to lapse.
    pub(crate) fn leave(&self, shared: &Shared, ticket: Ticket, deadline: Time) {
        if let Some(mut queue) = self.lock_until(deadline) {
            let waker = queue.remove(ticket);
            self.unlock(shared, queue);
            shared.panics.contain(|| drop(waker));
        }
    }

    /// A starved worker may hold the lock for longer than a timed call can wait.
    fn lock_until(&self, deadline: Time) -> Option<MutexGuard<'_, Queue>> {
        if deadline == Time::NEVER {
            return Some(self.queue.lock());
        }
        let mut queue = None;
        deadline.retry_until(|| {
            queue = self.queue.try_lock_briefly();
            queue.is_some()
        });
        queue
    }

    // For anyone.

    pub(crate) fn waiting(&self) -> usize {
        // ORDERING: pairs with `end_wait`.
        self.counts.waiting.load(Acquire)
    }

    pub(crate) fn wait_time(&self) -> Duration {
        let [micros, nanos] = self.counts.wait_time.each_ref().map(|sum| sum.load(Relaxed));
        Duration::from_micros(micros) + Duration::from_nanos(nanos)
    }

    /// Follows a release, more capacity, or closing. Never blocks, but runs wakers.
    #[cold]
    pub(crate) fn serve(&self, shared: &Shared) {
        self.ask_for_serving();
        self.serve_if_asked(shared);
    }

    /// As `serve`, without a lock or user code.
    pub(super) fn serve_on_keeper(&self, shared: &Shared) {
        self.ask_for_serving();
        shared.keeper.notify();
    }

    fn ask_for_serving(&self) {
        // ORDERING: pairs with the swap in `serve_if_asked`, which so sees the reason.
        self.needs_serving.swap(true, Release);
    }

    fn serve_if_asked(&self, shared: &Shared) {
        loop {
            // ORDERING: pairs with itself. One side sets the flag and then tries the lock; a holder
            // unlocks and then reads the flag. One of them must see the other's write.
            sys::fence(SeqCst);
            if !self.needs_serving.load(Relaxed) {
                return;
            }
            // A waker that drops its future passes its turn on, which could recurse without end.
            if IS_IN_WAKER.with(Cell::get) {
                return shared.keeper.notify();
            }
            let Some(queue) = self.queue.try_lock() else { return };
            // ORDERING: pairs with `ask_for_serving`.
            self.needs_serving.swap(false, Acquire);
            self.unlock_and_wake(shared, queue);
        }
    }

    // For the keeper.

    /// Serves the line if asked, and takes out lapsed waiters. Returns when that is next due.
    pub(super) fn keep(&self, shared: &Shared) -> Time {
        self.serve_if_asked(shared);
        if self.next_lapse.get().has_passed() {
            let Some(mut queue) = self.queue.try_lock() else {
                return Time::after(Duration::from_millis(1));
            };
            queue.lapse(Time::now());
            self.unlock(shared, queue);
        }
        self.next_lapse.get()
    }

    /// As the keeper goes, after which nothing can be left to it.
    pub(super) fn serve_blocking(&self, shared: &Shared) {
        self.unlock(shared, self.queue.lock());
    }

    // Under the lock.

    /// Tells the gate who is in line, and then gives out turns for what it has free.
    fn update(shared: &Shared, queue: &mut Queue, present: Option<Ticket>) {
        let gate = &shared.gate;
        gate.set_waiters(queue.len(), queue.due());
        if queue.is_any_without_turn() {
            let places = if gate.is_closed() { usize::MAX } else { gate.occupancy().available() };
            queue.give_turns(places, present);
        }
    }

    fn unlock(&self, shared: &Shared, queue: MutexGuard<'_, Queue>) {
        self.unlock_and_wake(shared, queue);
        self.serve_if_asked(shared);
    }

    fn unlock_and_wake(&self, shared: &Shared, mut queue: MutexGuard<'_, Queue>) {
        Self::update(shared, &mut queue, None);
        let is_lapse_sooner = queue.next_lapse < self.next_lapse.get();
        self.next_lapse.set(queue.next_lapse);
        let wakers = if IS_IN_WAKER.with(Cell::get) && !queue.to_wake.is_empty() {
            self.ask_for_serving();
            Vec::new()
        } else {
            mem::take(&mut queue.to_wake)
        };
        drop(queue);
        if is_lapse_sooner {
            shared.keeper.notify();
        }
        for waker in wakers {
            IS_IN_WAKER.with(|flag| flag.set(true));
            shared.panics.contain(|| waker.wake());
            IS_IN_WAKER.with(|flag| flag.set(false));
        }
    }
}
