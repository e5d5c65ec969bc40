//! How long a thread stays hot before it sleeps.
//!
//! An adaptive spin never yields: on a busy machine each hand-off would then wait for a time slice.
//! Instead it is short, it backs off when it catches nothing, and it stops when its CPU is needed.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::pollers::Pollers;
use super::{AtomicTime, Time};
use crate::sys;
use crate::sys::unmodelled::{AtomicUsize, OnceBox};

/// Whether a worker that has run out of work polls for more before it sleeps.
///
/// Handing a job to a polling worker costs one cache-line transfer. Waking a sleeping one costs a
/// system call and a context switch. Nothing polls if the pool and the thread that builds it have
/// only one CPU between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Spin {
    /// Poll for up to 50 µs after a job, and around the time when the next is due if jobs come on a
    /// clock. Both go on only while they catch jobs and leave a CPU for the caller.
    #[default]
    Adaptive,
    /// Sleep at once. Uses the least CPU.
    Never,
    /// As `Adaptive`, and the lowest idle worker polls without a time limit. For programs with a
    /// core to spare. While that worker runs a job, those that are asleep stay asleep.
    Always,
}

pub(crate) const BUDGET: Duration = Duration::from_micros(50);
/// Polls between two readings of the clock.
const ROUND: u32 = 32;
/// At worst one wait in this many is spent on a spin that catches nothing.
const MAX_REST: u32 = 255;
/// Polls before a caller gives up on a busy worker: about 2 µs.
const LINGER: u32 = 96;

/// One thread's recent luck at spinning.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    /// Waits to sit out before the next spin.
    rest: u32,
    /// In a row. Each doubles the next rest.
    misses: u32,
}

impl Backoff {
    pub(crate) const HOPEFUL: Self = Self { rest: 0, misses: 0 };
    /// For a new worker, which may share a CPU with the caller that is about to post its job.
    pub(crate) const WARY: Self = Self { rest: 1, misses: 0 };

    pub(crate) fn sit_out_one(&mut self) {
        self.rest = self.rest.max(1);
    }

    /// Has the rest grow only slowly with the misses, for a spin that helps even when it misses.
    pub(crate) fn shorten_rest(&mut self) {
        self.rest = self.rest.min(self.misses / 8);
    }

    /// Returns whether `spin` ran and caught something.
    #[inline]
    pub(crate) fn attempt(&mut self, spin: impl FnOnce() -> bool) -> bool {
        if self.rest > 0 {
            self.rest -= 1;
            return false;
        }
        let caught = spin();
        *self = if caught {
            Self::HOPEFUL
        } else {
            let rest = (2u32.saturating_pow(self.misses) - 1).min(MAX_REST);
            Self { rest, misses: self.misses.saturating_add(1) }
        };
        caught
    }

    #[inline]
    fn attempt_in(cell: &Cell<Self>, spin: impl FnOnce() -> bool) -> bool {
        let mut backoff = cell.get();
        let caught = backoff.attempt(spin);
        cell.set(backoff);
        caught
    }
}

#[inline]
fn poll(times: u32, mut is_ready: impl FnMut() -> bool) -> bool {
    (0..times).any(|_| {
        sys::spin_loop();
        is_ready()
    })
}

/// Polls in rounds until `is_ready`, and returns true, or until `must_stop`, which gets the time.
#[inline]
fn spin(is_ready: &impl Fn() -> bool, mut must_stop: impl FnMut(Time) -> bool) -> bool {
    while !poll(ROUND, is_ready) {
        if must_stop(Time::now()) {
            return false;
        }
    }
    true
}

sys::thread_local! {
    static CALLER_BACKOFF: Cell<Backoff> = const { Cell::new(Backoff::HOPEFUL) };
}

sys::thread_local! {
    static LINGER_BACKOFF: Cell<Backoff> = const { Cell::new(Backoff::HOPEFUL) };
}

/// A pool's [`Spin`] setting, applied to the CPUs that it has.
pub(crate) struct Policy {
    spin: Spin,
    pollers: OnceBox<&'static Pollers>,
    /// CPUs to poll on, beside the one that a caller needs.
    spare_cpus: AtomicUsize,
    warm_workers: AtomicUsize,
    warm_until: AtomicTime,
}

impl Policy {
    pub(crate) fn new(spin: Spin) -> Self {
        let (pollers, spare_cpus, warm_workers, warm_until) = Default::default();
        Self { spin, pollers, spare_cpus, warm_workers, warm_until }
    }

    /// For a thread that has the pool's CPU set. A pool with CPUs of its own need not leave one for
    /// the caller.
    pub(crate) fn set_cpus(&self, cpus: usize, are_its_own: bool) {
        self.pollers.get_or_init(|| Box::new(Pollers::of_this_thread(cpus)));
        if self.spin != Spin::Never {
            self.spare_cpus.store(cpus - usize::from(!are_its_own), Relaxed);
        }
    }

    #[inline]
    pub(crate) fn cpus(&self) -> usize {
        self.pollers.get().map_or(0, |pollers| pollers.cpus())
    }

    /// A sleeping worker is being woken for an order.
    pub(crate) fn note_wake(&self) {
        self.pollers.get().inspect(|pollers| pollers.add_waking(1));
    }

    /// Such an order has been taken up, or taken back.
    pub(crate) fn note_awake(&self) {
        self.pollers.get().inspect(|pollers| pollers.add_waking(-1));
    }

    #[inline]
    pub(crate) fn spare_cpus(&self) -> usize {
        self.spare_cpus.load(Relaxed)
    }

    pub(crate) fn set_warm(&self, workers: usize, until: Time) {
        self.warm_workers.store(workers, Relaxed);
        self.warm_until.set(until);
    }

    /// How many workers `warm` has poll at this time.
    pub(crate) fn warmed_on_request(&self, now: Time) -> usize {
        let asked = if now < self.warm_until.get() { self.warm_workers.load(Relaxed) } else { 0 };
        asked.min(self.spare_cpus())
    }

    /// How many idle workers are to poll at this time, jobs or no jobs.
    pub(crate) fn warm_workers(&self, now: Time) -> usize {
        let always = self.spin == Spin::Always && self.spare_cpus() > 0;
        self.warmed_on_request(now).max(always.into())
    }

    /// For a caller that finds the workers on the spare CPUs busy. It tries again for about as long
    /// as the call to wake another would take, whatever they do, and less often after each miss.
    #[inline]
    pub(crate) fn linger<T>(&self, claim: impl Fn() -> Option<T>) -> Option<T> {
        let mut claimed = None;
        let is_claimed = || {
            claimed = claim();
            claimed.is_some()
        };
        if self.spare_cpus() > 0 {
            LINGER_BACKOFF
                .with(|backoff| Backoff::attempt_in(backoff, || poll(LINGER, is_claimed)));
        }
        claimed
    }

    /// For a thread that waits for a job. Returns whether `is_ready` came true.
    #[inline]
    pub(crate) fn spin_as_caller(&self, deadline: Time, is_ready: impl Fn() -> bool) -> bool {
        let mut end = None;
        let is_late = |now| now >= *end.get_or_insert(deadline.min(now + BUDGET));
        is_ready()
            || self.spare_cpus() > 0
                && CALLER_BACKOFF
                    .with(|backoff| Backoff::attempt_in(backoff, || spin(&is_ready, is_late)))
    }

    /// For an idle worker. Returns whether `is_ready` came true before `is_over`, which gets each
    /// reading of the clock. Unless it `insists`, it stops when its CPU is needed.
    #[inline]
    pub(crate) fn spin_as_worker(
        &self,
        mut is_over: impl FnMut(Time) -> bool,
        insists: bool,
        has_waiters: impl Fn() -> bool,
        is_ready: impl Fn() -> bool,
    ) -> bool {
        let spare_cpus = self.spare_cpus();
        let Some(pollers) = self.pollers.get().filter(|_| spare_cpus > 0) else { return false };
        pollers.while_polling(spare_cpus, |others| {
            // A waiting caller is woken by each job's end, and needs a CPU as a woken worker does.
            // Asking fetches a line that every job writes, so only the last worker that fits does.
            let is_cpu_needed = || match spare_cpus.saturating_sub(others + pollers.waking()) {
                0 => true,
                left => left == 1 && has_waiters(),
            };
            // Each wake-up would otherwise cost a line transfer for every polling worker.
            let gives_way = !insists && others >= spare_cpus / 2;
            spin(&is_ready, |now| is_over(now) || gives_way && is_cpu_needed())
        })
    }
}
