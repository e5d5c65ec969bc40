//! The state that a pool shares with its threads, permits and handles.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::runtime::current::PoolId;
use crate::runtime::exits::Exits;
use crate::runtime::worker_count::WorkerCount;
use crate::slot::WorkerToken;
use crate::sync::latch::Latch;
use crate::sync::notify::Notify;
use crate::sync::panics::{Handler, Panics};
use crate::sync::spin::{self, DesignatedSpinner};
use crate::sync::wait_list::WaitList;
use crate::sync::waiter::Waiter;
use crate::sys::os::Inheritance;
use crate::sys::{self, AtomicUsize, Sender};
use crate::table::Table;
use crate::table::gate::Gate;

pub(crate) const DEFAULT_STACK_SIZE: usize = 2 << 20;
/// A panic that prints a backtrace overflows 32 KiB.
const MIN_STACK_SIZE: usize = 128 << 10;

pub(crate) type Hook = Arc<dyn Fn(usize) + Send + Sync>;

/// The settings that need no checking, and pass from the builder as they are.
#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) idle_time: Duration,
    pub(crate) stack_size: usize,
    pub(crate) panic_handler: Option<Handler>,
    pub(crate) on_thread_start: Option<Hook>,
    pub(crate) on_thread_stop: Option<Hook>,
}

/// A caller's request that the keeper create a worker, so that it inherits the right settings.
pub(crate) struct Request {
    pub(crate) index: usize,
    pub(crate) reply: Sender<io::Result<PendingThread>>,
}

/// A new thread that waits to be given a slot.
pub(crate) struct PendingThread {
    pub(crate) thread: sys::ThreadHandle,
    pub(crate) seat: Sender<(sys::ThreadHandle, WorkerToken)>,
}

pub(crate) struct Shared {
    pub(crate) gate: Gate,
    pub(crate) table: Table,
    pub(crate) worker_count: WorkerCount,
    pub(crate) spinner: DesignatedSpinner,
    /// Callers that wait for a worker.
    pub(crate) reservers: WaitList,
    /// Threads that wait for jobs to finish or workers to leave.
    pub(crate) watchers: WaitList,
    /// Threads that have yet to finish starting up, the keeper among them. `build` waits for these.
    pub(crate) arriving: Latch,
    pub(crate) exits: Exits,
    pub(crate) keeper: Notify,
    pub(crate) requests: Sender<Request>,
    /// The keeper's thread settings, which are the pool's.
    pub(crate) inheritance: Inheritance,
    pub(crate) spin: spin::Policy,
    pub(crate) panics: Panics,
    stack_size: AtomicUsize,
    pub(crate) config: Config,
    pub(crate) id: PoolId,
    built_at: Instant,
}

impl Shared {
    /// The calling thread is to be the keeper.
    pub(crate) fn new(
        config: Config,
        min: usize,
        max: usize,
        spin: spin::Policy,
        requests: Sender<Request>,
    ) -> Self {
        Self {
            gate: Gate::new(max),
            table: Table::new(min, max),
            worker_count: WorkerCount::new(min),
            spinner: DesignatedSpinner::new(),
            reservers: WaitList::default(),
            watchers: WaitList::default(),
            arriving: Latch::new(1),
            exits: Exits::default(),
            keeper: Notify::for_this_thread(),
            requests,
            inheritance: Inheritance::current(),
            spin,
            panics: Panics::new(config.panic_handler.clone()),
            stack_size: AtomicUsize::new(config.stack_size),
            config,
            id: PoolId::new(),
            built_at: sys::now(),
        }
    }

    pub(crate) fn stack_size(&self) -> usize {
        self.stack_size.load(Relaxed).max(MIN_STACK_SIZE)
    }

    pub(crate) fn set_stack_size(&self, bytes: usize) {
        self.stack_size.store(bytes, Relaxed);
    }

    /// The pool's clock, in nanoseconds. Never 0.
    pub(crate) fn clock(&self) -> u64 {
        sys::now().duration_since(self.built_at).as_nanos() as u64 + 1
    }

    pub(crate) fn note_arrived(&self) {
        self.arriving.count_down().into_iter().for_each(Waiter::wake);
    }

    /// Undoes an unused admission. Wakers are user code, so any wake-up is left to the keeper.
    #[inline]
    pub(crate) fn release(&self) {
        // Closing has woken the waiters, and may have cost this call its one system call.
        if self.gate.release() && !self.gate.is_closed() {
            self.reservers.owe_one();
            self.keeper.ring();
        }
    }
}
