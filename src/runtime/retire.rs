//! The retirement pass. Any number may run at once.

use crate::runtime::shared::Shared;
use crate::table::SlotRef;

/// Retires the workers that have been idle for the idle time, highest first, down to the minimum.
/// Returns how many. A worker that expired during the pass may go even if it has just run a job.
pub(crate) fn pass(shared: &Shared) -> usize {
    let worker_count = &shared.worker_count;
    let now = shared.clock();
    let has_expired = |seat: &SlotRef<'_>| {
        let idle_for = || now.saturating_sub(seat.slot().date(now));
        seat.slot().load_acquire().is_idle()
            && u128::from(idle_for()) >= shared.config.idle_time.as_nanos()
    };
    let used_slots = shared.table.used_slots().rev();
    used_slots
        .take_while(|_| worker_count.allocated() > worker_count.min)
        .filter(has_expired)
        .filter(|&seat| worker_count.decrement_above_min() && retire_or_reinstate(shared, seat))
        .count()
}

/// For an idle worker of a closed pool, where no minimum holds.
pub(crate) fn at_closing(shared: &Shared, seat: SlotRef<'_>) {
    shared.worker_count.decrement();
    retire_or_reinstate(shared, seat);
}

/// The worker is already off the worker_count, and goes back on if it is no longer idle.
fn retire_or_reinstate(shared: &Shared, seat: SlotRef<'_>) -> bool {
    let is_retired = seat.slot().retire();
    if is_retired {
        seat.hint_vacant();
    } else {
        shared.worker_count.enter(&shared.keeper);
    }
    is_retired
}
