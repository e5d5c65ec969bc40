//! The tables.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::loads::{Calls, Design, Figures, Load};

/// A job that is worth another core: about as long as 80 line transfers.
pub const SHORT_JOB: u64 = 5000;
/// One that outlasts a worker's polling.
pub const LONG_JOB: u64 = 100_000;
pub const CORES: [usize; 6] = [2, 4, 8, 16, 32, 64];
pub const CALLERS: [usize; 6] = [1, 2, 4, 8, 16, 32];

/// Runs each load once, however often it is asked for.
#[derive(Default)]
pub struct Results(RefCell<HashMap<Load, Figures>>);

impl Results {
    pub fn of(&self, design: Design, calls: Calls, cores: usize, callers: usize) -> Figures {
        let load = Load { design, calls, cores, callers };
        *self.0.borrow_mut().entry(load).or_insert_with(|| load.run(None))
    }
}

pub fn name(calls: Calls) -> &'static str {
    match calls {
        Calls::RoundTrip => "Round trip",
        Calls::Flood(0) => "Flood",
        Calls::Flood(_) => "Flood of short jobs",
        Calls::Uneven(SHORT_JOB) => "Uneven short jobs",
        Calls::Uneven(_) => "Uneven long jobs",
        Calls::Sleeping(_) => "Uneven short jobs, sleeping callers",
    }
}

/// The cores and callers of a table's rows: one caller and a caller for every two cores on each
/// machine, and every number of callers on the largest. Those that sleep outnumber the cores.
fn rows(calls: Calls) -> Vec<(usize, usize)> {
    if let Calls::Sleeping(_) = calls {
        return CORES.map(|cores| (cores, 4 * cores)).into();
    }
    let all = CORES.into_iter().flat_map(|cores| CALLERS.map(|callers| (cores, callers)));
    let is_shown = |&(cores, callers): &_| match (cores, callers) {
        (2, 4) => !matches!(calls, Calls::Uneven(_)),
        _ => [1, cores / 2].contains(&callers) || cores == 64,
    };
    all.filter(is_shown).collect()
}

pub fn print(results: &Results, calls: Calls) {
    println!(
        "\n| {}, simulated | Speed | Over polling mutex | Over mutex design \
         | Line transfers | Failed CASes | Wakes |\n|---|--:|--:|--:|--:|--:|--:|",
        name(calls)
    );
    let rows = rows(calls);
    let unit = results.of(Design::Handoff, calls, rows[0].0, rows[0].1).speed;
    for (cores, callers) in rows {
        let all = [Design::Handoff, Design::PollingMutex, Design::Mutex]
            .map(|design| results.of(design, calls, cores, callers));
        let ratios =
            [unit, all[1].speed, all[2].speed].map(|other| format!("{:.2}x", all[0].speed / other));
        let counts = |of: fn(Figures) -> f64| all.map(|one| format!("{:.2}", of(one))).join(" / ");
        println!(
            "| {cores} cores, {callers} calling | {} | {} | {} | {} |",
            ratios.join(" | "),
            counts(|figures| figures.transfers),
            counts(|figures| figures.failed_cases),
            counts(|figures| figures.wakes),
        );
    }
}
