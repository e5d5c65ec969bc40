//! How long a thread stays hot before it sleeps.
//!
//! An adaptive spin never yields: on a busy machine each hand-off would then wait for a time slice.
//! Instead it is short, it backs off when it catches nothing, and it stops when its CPU is needed.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::Time;
use crate::sys;
use crate::sys::unmodelled::{AtomicIsize, AtomicUsize};

/// Whether a worker that has run out of work polls for more before it sleeps.
///
/// Handing a job to a polling worker costs one cache-line transfer. Waking a sleeping one costs a
/// system call and a context switch. Nothing polls if the pool and the
/// thread that builds it have only one CPU between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spin {
    /// Poll for up to 50 µs, as long as that keeps catching jobs and leaves a CPU for the caller.
    #[default]
    Adaptive,
    /// Sleep at once. Uses the least CPU.
    Never,
    /// The lowest idle worker polls without a time limit. For programs with a core to spare. While
    /// that worker runs a job, those that are asleep stay asleep.
    Always,
}

const BUDGET: Duration = Duration::from_micros(50);
/// Polls between two readings of the clock.
const ROUND: u32 = 32;
/// At worst one wait in this many is spent on a spin that catches nothing.
const MAX_REST: u32 = 255;
/// Polls before a caller gives up on a busy worker: about 2 µs.
const LINGER: u32 = 96;
/// Under a real-time policy, a worker that polled without end would starve the others on its CPU.
const ROUNDS_PER_YIELD: u32 = 1024;
const NOBODY: usize = usize::MAX;

// CPUs belong to the process, not to a pool, so these two count across all pools.

/// Workers that are spinning.
static SPINNING: CachePadded<AtomicIsize> = CachePadded::new(AtomicIsize::new(0));
/// Workers that were woken for a job and are not running yet. Briefly negative if one is quick.
static WAKING: CachePadded<AtomicIsize> = CachePadded::new(AtomicIsize::new(0));

pub(crate) fn note_wake() {
    WAKING.fetch_add(1, Relaxed);
}

pub(crate) fn note_awake() {
    WAKING.fetch_sub(1, Relaxed);
}

/// One thread's recent luck at spinning.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    /// Waits to sit out before the next spin.
    rest: u32,
    /// The rest that the next miss earns.
    penalty: u32,
}

impl Backoff {
    pub(crate) const HOPEFUL: Self = Self { rest: 0, penalty: 0 };
    /// For a new worker, which may share a CPU with the caller that is about to post its job.
    pub(crate) const WARY: Self = Self { rest: 1, penalty: 0 };

    /// Returns whether `spin` ran and caught something.
    #[inline]
    fn attempt(&mut self, spin: impl FnOnce() -> bool) -> bool {
        if self.rest > 0 {
            self.rest -= 1;
            return false;
        }
        let caught = spin();
        *self = if caught {
            Self::HOPEFUL
        } else {
            Self { rest: self.penalty, penalty: (self.penalty * 2 + 1).min(MAX_REST) }
        };
        caught
    }
}

#[inline]
fn poll(times: u32, is_ready: &impl Fn() -> bool) -> bool {
    (0..times).any(|_| {
        sys::spin_loop();
        is_ready()
    })
}

/// Polls in rounds until `is_ready`, and returns true, or until the budget is spent or `must_stop`.
#[inline]
fn spin(is_ready: &impl Fn() -> bool, must_stop: impl Fn(Time) -> bool) -> bool {
    let mut end = None;
    while !poll(ROUND, is_ready) {
        let now = Time::now();
        if now >= *end.get_or_insert(now + BUDGET) || must_stop(now) {
            return false;
        }
    }
    true
}

sys::thread_local! {
    static CALLER_BACKOFF: Cell<Backoff> = const { Cell::new(Backoff::HOPEFUL) };
}

/// A pool's [`Spin`] setting, applied to the CPUs that it has.
pub(crate) struct Policy {
    spin: Spin,
    spinner: DesignatedSpinner,
    /// CPUs beside the one that a caller needs.
    spare_cpus: AtomicIsize,
}

impl Policy {
    pub(crate) fn new(spin: Spin) -> Self {
        Self { spin, spinner: DesignatedSpinner::new(), spare_cpus: AtomicIsize::new(0) }
    }

    pub(crate) fn set_cpus(&self, cpus: usize) {
        let spare = if self.spin == Spin::Never { 0 } else { cpus as isize - 1 };
        self.spare_cpus.store(spare, Relaxed);
    }

    fn spare_cpus(&self) -> isize {
        self.spare_cpus.load(Relaxed)
    }

    /// For a caller whose first choice of worker is awake but busy.
    ///
    /// With a single spare CPU, a second worker would only queue behind that one. So the caller
    /// looks again for about as long as the call to wake one would take, whatever the worker does.
    #[inline]
    pub(crate) fn linger(&self, is_free: impl Fn() -> bool) {
        if self.spare_cpus() == 1 {
            poll(LINGER, &is_free);
        }
    }

    /// For a thread that waits for a job. Returns whether `is_ready` came true.
    #[inline]
    pub(crate) fn spin_as_caller(&self, deadline: Time, is_ready: impl Fn() -> bool) -> bool {
        is_ready()
            || self.spare_cpus() > 0
                && CALLER_BACKOFF.with(|cell| {
                    let mut backoff = cell.get();
                    let is_late = |now| now >= deadline;
                    let caught = backoff.attempt(|| spin(&is_ready, is_late));
                    cell.set(backoff);
                    caught
                })
    }

    /// For the worker of slot `index`. Returns when `is_ready`, or when it is time to sleep.
    #[inline]
    pub(crate) fn spin_as_worker(
        &self,
        index: usize,
        backoff: &mut Backoff,
        has_waiters: impl Fn() -> bool,
        is_ready: impl Fn() -> bool,
    ) {
        if self.spare_cpus() == 0
            || self.spin == Spin::Always && self.spinner.hold(index, &is_ready)
        {
            return;
        }
        backoff.attempt(|| {
            let others = SPINNING.fetch_add(1, Relaxed);
            // A waiting caller is woken by each job's end, and needs a CPU as a woken worker does.
            let waking = || WAKING.load(Relaxed).max(0) + isize::from(has_waiters());
            let is_crowded = |_| others + waking() >= self.spare_cpus();
            let caught = spin(&is_ready, is_crowded);
            SPINNING.fetch_sub(1, Relaxed);
            caught
        });
    }
}

/// Which worker stays hot under [`Spin::Always`]: the lowest idle one, as the next job goes there.
pub(crate) struct DesignatedSpinner(CachePadded<AtomicUsize>);

impl DesignatedSpinner {
    pub(crate) fn new() -> Self {
        Self(CachePadded::new(AtomicUsize::new(NOBODY)))
    }

    /// Polls until `is_ready`, and returns true, or until a lower worker has the seat.
    #[inline]
    fn hold(&self, index: usize, is_ready: &impl Fn() -> bool) -> bool {
        self.0.fetch_min(index, Relaxed);
        SPINNING.fetch_add(1, Relaxed);
        let mut rounds =
            (1..=ROUNDS_PER_YIELD).cycle().take_while(|_| self.0.load(Relaxed) == index);
        let caught = rounds.any(|round| {
            if round == ROUNDS_PER_YIELD {
                sys::yield_now();
            }
            poll(ROUND, is_ready)
        });
        SPINNING.fetch_sub(1, Relaxed);
        let _ = self.0.compare_exchange(index, NOBODY, Relaxed, Relaxed);
        caught
    }
}
