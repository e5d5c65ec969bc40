//! The retirement pass. Any number may run at once.

use crate::shared::Shared;
use crate::table::Seat;

/// Retires the workers that have been idle for the idle time, highest first, down to the minimum.
/// Returns how many. A worker that expired during the pass may go even if it has just run a job.
pub(crate) fn pass(shared: &Shared) -> usize {
    let census = &shared.census;
    let now = shared.clock();
    let has_expired = |seat: &Seat<'_>| {
        let idle_for = || now.saturating_sub(seat.slot().date(now));
        seat.slot().observe().is_idle()
            && u128::from(idle_for()) >= shared.config.idle_time.as_nanos()
    };
    let seats = shared.table.seats().rev();
    seats
        .take_while(|_| census.allocated() > census.min)
        .filter(has_expired)
        .filter(|&seat| census.strike_off_surplus() && retire_or_reinstate(shared, seat))
        .count()
}

/// For an idle worker of a closed pool, where no minimum holds.
pub(crate) fn at_closing(shared: &Shared, seat: Seat<'_>) {
    shared.census.strike_off();
    retire_or_reinstate(shared, seat);
}

/// The worker is already off the census, and goes back on if it is no longer idle.
fn retire_or_reinstate(shared: &Shared, seat: Seat<'_>) -> bool {
    let is_retired = seat.slot().retire();
    if is_retired {
        seat.hint_vacant();
    } else {
        shared.census.enter(&shared.keeper);
    }
    is_retired
}
