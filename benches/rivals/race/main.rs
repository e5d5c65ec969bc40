//! Races the pool against its rivals and the physical limits. `docs/performance.md` has the method.
//!
//! Arguments pick the rows whose names contain one of them. `settings.rs` lists the variables.

#[path = "../field/mod.rs"]
mod field;
mod loads;
mod plot;
mod samples;
mod sections;
mod settings;
mod table;
mod units;

use std::process::ExitCode;

use field::machine;
use table::Table;

fn main() -> ExitCode {
    println!(
        "{} CPUs, pools of {} workers, {} rounds. A figure is the median of the rounds, ± half \
         their interquartile range. In brackets is its ratio to ours: above 1, ours is better.",
        machine::cpus(),
        machine::workers(),
        settings::rounds()
    );
    let mut table = Table::default();
    sections::ALL.iter().for_each(|section| section(&mut table));
    if table.is_empty() {
        eprintln!("No row has any of these words in its name.");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
