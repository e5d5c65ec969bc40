//! The state that a pool shares with its threads, permits and handles.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::config::{Config, Limits};
use super::current::PoolId;
use super::growth::Requests;
use super::lifecycle::WorkerCount;
use super::line::Line;
use super::threads::Threads;
use crate::error::Refusal;
use crate::slot::BecameIdle;
use crate::sync::panics::Panics;
use crate::sync::{Event, Latch, PerProcess, ProcessLink, StripedCounter, Time, spin};
use crate::sys::os::ThreadSettings;
use crate::sys::{self, AtomicBool, AtomicU64, AtomicUsize, Mutex};
use crate::table::{Gate, SlotRef, Table};

/// A panic that prints a backtrace overflows 32 KiB.
const MIN_STACK_SIZE: usize = 128 << 10;

pub(crate) struct Shared {
    pub(crate) gate: Gate,
    pub(crate) table: Table,
    pub(crate) spin: spin::Policy,
    /// Callers that wait for the gate.
    pub(crate) line: Line,
    /// Callers that wait for the keeper to create a worker.
    pub(crate) growth: Requests,
    pub(crate) workers: WorkerCount,
    pub(crate) threads: Threads,
    /// Wakes the keeper to look at everything again.
    pub(crate) keeper: Event,
    /// Wakes the threads in `join_all`.
    pub(crate) job_finished: Event,
    /// Workers whose start hook has yet to return. `build` waits for these.
    pub(crate) in_start_hook: Latch,
    pub(crate) panics: Panics,
    pub(crate) refused: StripedCounter,
    /// Refusals in the child of a `fork` before this had a successor, which takes them over.
    pub(crate) refused_in_child: AtomicU64,
    /// Held to change the minimum or the capacity.
    resizing: Mutex<()>,
    pub(crate) min: AtomicUsize,
    /// In nanoseconds. The highest value is for ever.
    idle_time: AtomicU64,
    stack_size: AtomicUsize,
    pub(crate) config: Config,
    /// What the keeper starts from, before it applies the pool's own priority and CPU set.
    pub(crate) base_settings: ThreadSettings,
    pub(crate) id: PoolId,
    /// The `Pool` has gone, so nobody will wait for the workers that are left.
    pub(crate) is_dropped: AtomicBool,
    link: ProcessLink<Arc<Self>>,
}

impl Shared {
    /// A pool that has no thread yet.
    pub(crate) fn new(config: Config, limits: Limits, base_settings: ThreadSettings) -> Arc<Self> {
        Arc::new(Self {
            gate: Gate::new(limits.max),
            table: Table::new(limits.max),
            spin: spin::Policy::new(config.spin),
            line: Line::new(),
            growth: Requests::default(),
            workers: WorkerCount::new(),
            threads: Threads::default(),
            keeper: Event::default(),
            job_finished: Event::default(),
            in_start_hook: Latch::new(0),
            panics: Panics::new(config.panic_handler.clone()),
            refused: StripedCounter::new(sys::cpu_count()),
            refused_in_child: AtomicU64::new(0),
            resizing: Mutex::default(),
            min: AtomicUsize::new(limits.min),
            idle_time: AtomicU64::new((Time::LONG_AGO + limits.idle_time).0),
            stack_size: AtomicUsize::new(limits.stack_size),
            config,
            base_settings,
            id: PoolId::new(),
            is_dropped: AtomicBool::new(false),
            link: ProcessLink::new(),
        })
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits {
            min: self.min.load(Relaxed),
            max: self.gate.capacity(),
            idle_time: match self.idle_time.load(Relaxed) {
                u64::MAX => Duration::MAX,
                nanos => Duration::from_nanos(nanos),
            },
            stack_size: self.stack_size.load(Relaxed).max(MIN_STACK_SIZE),
        }
    }

    pub(crate) fn set_idle_time(&self, idle_time: Duration) {
        self.idle_time.store((Time::LONG_AGO + idle_time).0, Relaxed);
        self.keeper.notify();
    }

    /// Sets the minimum and the capacity to what `change` makes of them, and returns the capacity.
    pub(crate) fn resize<E>(
        &self,
        change: impl FnOnce(usize, usize) -> Result<(usize, usize), E>,
    ) -> Result<usize, E> {
        let resizing = self.resizing.lock();
        let old_min = self.min.load(Relaxed);
        let (min, max) = change(old_min, self.gate.capacity())?;
        self.table.extend_to(max);
        // In this order, the minimum is never above the capacity.
        self.min.store(min.min(old_min), Relaxed);
        self.gate.set_capacity(max);
        self.min.store(min, Relaxed);
        drop(resizing);
        if min != old_min || self.config.spare_workers > 0 {
            self.keeper.notify();
        }
        self.line.serve(self);
        Ok(max)
    }

    /// Counts a refusal that is on its way to the user.
    #[inline]
    pub(crate) fn count(&self, refusal: Refusal) -> Refusal {
        if matches!(refusal, Refusal::Full | Refusal::NoIdleWorker) {
            self.refused.add(1);
        }
        refusal
    }

    pub(crate) fn set_stack_size(&self, bytes: usize) {
        self.stack_size.store(bytes, Relaxed);
    }

    /// An open pool with these settings and no thread yet. Takes no lock.
    pub(crate) fn with_same_settings(&self) -> Arc<Self> {
        Self::new(self.config.clone(), self.limits(), self.base_settings.clone())
    }

    /// Follows a claimed slot's becoming idle. The hint comes before the admission is released, so
    /// that whoever takes its place finds the slot. Returns whether the line must be served.
    #[inline]
    #[must_use]
    pub(crate) fn release_slot(&self, at: SlotRef<'_>, idle: BecameIdle) -> bool {
        at.restore_hint(idle);
        let is_leader = self.gate.is_contended() && self.gate.note_freed(at.index());
        let has_waiters = self.gate.release();
        if is_leader {
            self.gate.bring_batch(at.slot());
        }
        has_waiters
    }
}

impl PerProcess for Arc<Shared> {
    #[inline]
    fn link(&self) -> &ProcessLink<Self> {
        &self.link
    }

    fn successor(&self) -> Self {
        // Dropping the parent's state here would detach threads that this process never had.
        std::mem::forget(Arc::clone(self));
        let successor = self.with_same_settings();
        successor.refused.add(self.refused_in_child.load(Relaxed));
        if self.gate.is_closed() {
            successor.gate.close();
        }
        successor
    }
}
