//! Callers that wait for a worker.

use super::DUEL;
use crate::field::machine;
use crate::loads::waiter::{self, PATIENCE, Waiter};
use crate::loads::{calls, started};
use crate::settings;
use crate::table::Table;
use crate::units::Unit::{Share, Time};
use crate::units::{MS, US, length, nanos};

pub fn fairness(table: &mut Table) {
    const WAITERS: &[Waiter] = &[Waiter::Blocking, Waiter::Async, Waiter::Semaphore];
    let note = format!(
        "One caller waits for a worker while another calls `try_start`, or `try_acquire`, without \
         pause. The jobs sleep. A wait is given up after {}.",
        length(PATIENCE)
    );
    table.section("Fair waiting", &note, WAITERS);
    for (capacity, job, waits) in [(4, MS, 150), (16, 20 * MS, 15)] {
        let waits = settings::longer(waits);
        let name = format!("Waiter, {capacity} slots, jobs of {}, {waits} waits", length(job));
        let figures = [("p50", Time), ("p99", Time), ("given up", Share)];
        table.race_in_units(&name, figures, WAITERS, |waiter| {
            let seen = waiter::beside_stream(waiter, capacity, job, waits);
            [seen.median(), seen.percentile(99.0), seen.share_over(nanos(PATIENCE))]
        });
    }
}

pub fn full_pool(table: &mut Table) {
    let note = "The callers keep a pool full of 5 µs jobs. POCO cannot wait, so the mutex design has \
                a list of wakers added.";
    table.section("Time per job, with waits", note, DUEL);
    for callers in [1, machine::most_callers()] {
        table.rate(&format!("Timed waits, {callers} calling"), DUEL, 10_000, |kind, jobs| {
            calls::timed_waits(&started(kind), callers, 5 * US, jobs)
        });
        table.rate(&format!("Async waits, {callers} calling"), DUEL, 10_000, |kind, jobs| {
            calls::async_waits(&started(kind), callers, 5 * US, jobs)
        });
    }
}
