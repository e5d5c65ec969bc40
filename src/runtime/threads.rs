//! The handles of a pool's threads, from creation until each is joined.
//!
//! A worker leaves by emptying its slot and returning. It never sees a handle, so no thread waits
//! for another's destructors. The keeper tries to join those that have left, which frees their
//! stacks, and never blocks on one. Only a shutdown does.
//!
//! A worker is listed before it is created, and only while the gate is open. So a shutdown, which
//! closes the gate first, finds every thread there will ever be.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::Shared;
use crate::sync::{Latch, Time, panics};
use crate::sys::{self, AtomicBool, Mutex, ThreadHandle};
use crate::table::SlotRef;

/// A thread that any number of others can join. The lock is held to create it and to join it.
#[derive(Default)]
pub(super) struct Joinable(Mutex<Option<ThreadHandle>>);

impl Joinable {
    /// Whether the thread has exited. Never blocks, so it says no while another is joining it.
    pub(super) fn try_join(&self) -> bool {
        self.0.try_lock().is_some_and(|mut handle| {
            *handle = handle.take().and_then(|handle| handle.try_join().err());
            handle.is_none()
        })
    }

    /// Returns false if the deadline came first.
    pub(super) fn join(&self, deadline: Time) -> bool {
        if deadline != Time::NEVER {
            return deadline.retry_until(|| self.try_join());
        }
        let mut handle = self.0.lock();
        handle.take().into_iter().for_each(ThreadHandle::join);
        true
    }

    fn detach(&self) {
        drop(self.0.try_lock().map(|mut handle| handle.take()));
    }
}

pub(super) struct WorkerThread {
    index: usize,
    /// Tells this worker from the others that its slot has had.
    number: u64,
    pub(super) thread: Joinable,
}

impl WorkerThread {
    fn is_latest_in(&self, at: SlotRef<'_>) -> bool {
        at.details().thread_number.load(Relaxed) == self.number
    }

    pub(super) fn is_held_by_permit(&self, shared: &Shared) -> bool {
        let at = shared.table.at(self.index);
        at.slot().load_acquire().is_reserved() && self.is_latest_in(at)
    }

    fn has_left(&self, shared: &Shared) -> bool {
        let at = shared.table.at(self.index);
        at.slot().load_relaxed().is_empty() || !self.is_latest_in(at)
    }
}

#[derive(Default)]
pub(crate) struct Threads {
    /// No worker takes this lock, and nobody waits for anything while holding it.
    workers: Mutex<Vec<Arc<WorkerThread>>>,
    pub(super) keeper: Joinable,
    has_keeper: AtomicBool,
    /// One for each async shutdown, to count down once no worker is left to wait for.
    pub(super) async_shutdowns: Mutex<Vec<Weak<Latch>>>,
    /// Pools made for permits from before a `fork`, after this one had closed.
    pub(super) other_pools: Mutex<Vec<Arc<Shared>>>,
}

/// The body can panic only in dropping the pool's hooks, when there is no handler left to tell.
fn spawn(
    name: String,
    stack: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    sys::spawn(name, stack, || panics::catch(body).unwrap_or_else(panics::discard))
}

impl Threads {
    pub(super) fn has_keeper(&self) -> bool {
        self.has_keeper.load(Relaxed)
    }

    /// Does nothing if the pool has had a keeper, or is closed.
    pub(super) fn spawn_keeper(
        &self,
        shared: &Shared,
        name: String,
        stack_size: usize,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut handle = self.keeper.0.lock();
        if !self.has_keeper() && !shared.gate.is_closed() {
            sys::process::check_room(1, stack_size)?;
            *handle = Some(spawn(name, stack_size, body)?);
            self.has_keeper.store(true, Relaxed);
        }
        Ok(())
    }

    pub(super) fn spawn_worker(
        &self,
        shared: &Shared,
        at: SlotRef<'_>,
        name: String,
        stack_size: usize,
        body: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let number = at.details().thread_number.fetch_add(1, Relaxed) + 1;
        let worker =
            Arc::new(WorkerThread { index: at.index(), number, thread: Joinable::default() });
        let mut handle = worker.thread.0.lock();
        {
            let mut workers = self.workers.lock();
            if shared.gate.is_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            workers.push(Arc::clone(&worker));
        }
        let spawned = spawn(name, stack_size, body).map(|thread| *handle = Some(thread));
        spawned.inspect_err(|_| self.workers.lock().retain(|other| !Arc::ptr_eq(other, &worker)))
    }

    /// Every worker that may not have been joined.
    pub(super) fn workers(&self) -> Vec<Arc<WorkerThread>> {
        self.workers.lock().clone()
    }

    pub(super) fn has_workers(&self) -> bool {
        !self.workers.lock().is_empty()
    }

    /// For the keeper: joins the workers that have exited. Returns whether others are on their way.
    pub(super) fn join_exited(&self, shared: &Shared) -> bool {
        let (mut workers, mut is_any_exiting) = (self.workers(), false);
        workers.retain(|worker| {
            let has_left = worker.has_left(shared);
            let is_joined = has_left && worker.thread.try_join();
            is_any_exiting |= has_left && !is_joined;
            !is_joined
        });
        // Only the keeper changes the list.
        let _unlocked_first = std::mem::replace(&mut *self.workers.lock(), workers);
        is_any_exiting
    }

    pub(crate) fn add_to_shutdown(&self, other: Arc<Shared>) {
        self.other_pools.lock().push(other);
    }

    /// Leaves each thread to free its own stack.
    pub(super) fn detach_all(&self) {
        self.workers().iter().for_each(|worker| worker.thread.detach());
        self.keeper.detach();
    }
}
