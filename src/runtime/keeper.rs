//! The keeper: one thread per pool that does what no caller should have to.
//!
//! It creates every worker, keeps the minimum and the spares, retires idle workers, joins those
//! that have exited, and looks after the line. Each duty works from the pool's present state and
//! returns when it is next due, so one event and one timer drive them all.
//!
//! Workers inherit from the keeper, which has the pool's CPU set, and the higher of the pool's
//! priority and its builder's. It stays until a closed pool has no worker left, or is dropped.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::config::DEFAULT_STACK_SIZE;
use super::current::{self, Role};
use super::names::{self, ThreadName};
use super::{Shared, growth, lifecycle, shutdown};
use crate::error::BuildError;
use crate::sync::{Intervals, Latch, OnceSlot, Time};
use crate::sys::os::{self, Level, ThreadSettings};
use crate::sys::{self, Scheduling, process};

/// Keeps a tiny idle time from becoming a busy loop.
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
const REFILL_RETRY: Duration = Duration::from_millis(50);

/// Starts a new pool's keeper, and waits for its first workers. A failure leaves no thread.
pub(crate) fn launch(shared: &Arc<Shared>) -> Result<(), BuildError> {
    process::watch_for_forks().map_err(BuildError::Spawn)?;
    let report = Arc::new((Latch::new(1), OnceSlot::empty()));
    let keepers_report = Arc::clone(&report);
    let fill_and_report = move |shared: &Arc<Shared>, settings: Result<(), BuildError>| {
        let fill =
            |()| lifecycle::grow_to(shared, lifecycle::floor(shared)).map_err(BuildError::Spawn);
        let outcome = settings.and_then(fill).inspect_err(|_| shutdown::close(shared));
        let _ = keepers_report.1.put(outcome);
        // The last step, so that nothing is left to free once `build` has returned.
        shared.in_start_hook.count_up();
        keepers_report.0.count_down_and_wake();
        drop(keepers_report);
        shared.in_start_hook.count_down_and_wake();
    };
    start(shared, fill_and_report).map_err(BuildError::Spawn)?;
    report.0.wait(Time::NEVER);
    shared.in_start_hook.wait(Time::NEVER);
    let outcome = report.1.close().expect("the keeper has reported");
    outcome.inspect_err(|_| _ = shutdown::shutdown(shared, Time::NEVER))
}

/// In the child of a `fork`, the first call that needs the keeper starts it. There is nobody to
/// tell of a setting that is now denied.
pub(crate) fn start_in_child(shared: &Arc<Shared>) -> io::Result<()> {
    if shared.threads.has_keeper() {
        return Ok(());
    }
    start(shared, |_, _| ()).inspect_err(|_| lifecycle::note_failed_spawn(shared))
}

fn start(
    shared: &Arc<Shared>,
    first: impl FnOnce(&Arc<Shared>, Result<(), BuildError>) + Send + 'static,
) -> io::Result<()> {
    let ThreadName { full, short } = ThreadName::new(&shared.config.name, "keeper");
    let keepers = Arc::clone(shared);
    shared.threads.spawn_keeper(shared, full, DEFAULT_STACK_SIZE, move || {
        current::set_role(keepers.id, Role::Keeper);
        names::show(&short);
        first(&keepers, apply_settings(&keepers));
        Keeper::new(&keepers).run();
    })
}

fn apply_settings(shared: &Shared) -> Result<(), BuildError> {
    let (config, base) = (&shared.config, &shared.base_settings);
    base.adopt();
    if config.ignores_builder {
        os::reset_floating_point();
    }
    let affinity = config.affinity.as_deref().map_or(Ok(()), os::set_affinity);
    let has_own_cpus =
        config.affinity.is_some() && !ThreadSettings::current().has_all_cpus_of(base);
    shared.spin.set_cpus(sys::cpu_count(), has_own_cpus);
    let priority = config.scheduling.map_or(Ok(()), |scheduling| {
        let raised = Level::current().and_then(|own| own.change_to(own.max(own.with(scheduling))));
        raised.map_err(match scheduling {
            Scheduling::Ordinary(_) => BuildError::Priority,
            Scheduling::RealTime(_) => BuildError::RealTime,
        })
    });
    affinity.map_err(BuildError::Affinity).and(priority)
}

struct Keeper<'a> {
    shared: &'a Arc<Shared>,
    next_refill: Time,
    last_pass: Time,
    next_join: Time,
    join_intervals: Intervals,
    /// How many workers had left at the last look.
    retired: u64,
}

impl<'a> Keeper<'a> {
    fn new(shared: &'a Arc<Shared>) -> Self {
        Self {
            shared,
            next_refill: Time::LONG_AGO,
            last_pass: Time::NEVER,
            next_join: Time::NEVER,
            join_intervals: Intervals::default(),
            retired: 0,
        }
    }

    fn run(mut self) {
        let shared = self.shared;
        loop {
            let seen = shared.keeper.seen();
            let is_closed = shared.gate.is_closed();
            growth::answer(shared);
            let mut due = shared.line.keep(shared).min(self.join_exited(is_closed));
            if is_closed {
                let is_done = shared.is_dropped.load(Relaxed) || !shared.threads.has_workers();
                if shutdown::wake_if_done(shared) && due != Time::NEVER {
                    due = due.min(Time::after(self.join_intervals.next_brief()));
                }
                if is_done {
                    return shared.line.serve_blocking(shared);
                }
            } else {
                due = due.min(self.refill()).min(self.retire());
            }
            shared.keeper.wait(seen, due);
        }
    }

    fn refill(&mut self) -> Time {
        let (workers, floor) = (self.shared.workers.get(), lifecycle::floor(self.shared));
        if workers >= floor {
            return Time::NEVER;
        }
        if self.next_refill.has_passed() {
            // A batch at a time, so that callers are answered in between.
            let grown = lifecycle::grow_to(self.shared, floor.min(workers + lifecycle::BATCH));
            if grown.is_err() || self.shared.workers.get() == workers {
                self.next_refill = Time::after(REFILL_RETRY);
            }
        }
        self.next_refill
    }

    /// At its minimum, a pool has no timer running.
    fn retire(&mut self) -> Time {
        let shared = self.shared;
        // A worker that no clock reading has dated yet takes up to two periods longer to go.
        let period = (shared.limits().idle_time / 4).max(SHORTEST_PERIOD);
        if (self.last_pass + period).has_passed() {
            lifecycle::retire_expired(shared);
            self.last_pass = Time::NEVER;
        }
        // Nobody tells the keeper when a job ends, so this is the floor of an idle pool.
        let has_surplus = shared.workers.get() > lifecycle::floor_at(shared, 0);
        self.last_pass = if has_surplus { self.last_pass.min(Time::now()) } else { Time::NEVER };
        self.last_pass + period
    }

    /// No event tells of a thread's very end, so this looks again at doubling intervals.
    fn join_exited(&mut self, is_closed: bool) -> Time {
        let retired = self.shared.workers.retired.load(Relaxed);
        if retired != std::mem::replace(&mut self.retired, retired) {
            self.join_intervals = Intervals::default();
            self.next_join = self.next_join.min(Time::after(SHORTEST_PERIOD));
        }
        if is_closed || self.next_join.has_passed() {
            let is_any_exiting = self.shared.threads.join_exited(self.shared);
            self.next_join =
                if is_any_exiting { Time::after(self.join_intervals.next()) } else { Time::NEVER };
        }
        self.next_join
    }
}
