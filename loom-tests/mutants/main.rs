//! Shows that the loom models can fail, by breaking the crate one expression at a time.
//!
//! - `cargo run -p loom-tests -- orderings` weakens each ordering and fence. Some model must fail,
//!   unless the comment above the line says `NOT MODELLED` and why.
//! - `cargo run -p loom-tests -- faults` plants a fault in the logic for each model, which must
//!   fail.
//!
//! A further argument picks the mutants whose description contains it. One build holds them all,
//! and results are kept until the source changes, so a run that was stopped goes on where it was.

mod faults;
mod orderings;
mod runs;
mod scratch;
#[allow(dead_code, reason = "it is for the scratch copy, and only checked here")]
mod switch;

use std::env;
use std::ops::Range;
use std::process::ExitCode;

use runs::Runs;

/// One change to an expression in `src/`.
struct Mutant {
    description: String,
    file: String,
    span: Range<usize>,
    replacement: String,
    check: Check,
}

#[derive(Clone, Copy)]
enum Check {
    Model(&'static str),
    AnyModel,
    NotModelled,
}

fn main() -> ExitCode {
    let (mode, filter) = (env::args().nth(1), env::args().nth(2).unwrap_or_default());
    let wants_faults = match mode.as_deref() {
        Some("faults") => true,
        Some("orderings") => false,
        _ => {
            eprintln!("usage: cargo run -p loom-tests -- orderings|faults [filter]");
            return ExitCode::FAILURE;
        }
    };
    let mutants: Vec<_> = faults::mutants().chain(orderings::mutants()).collect();
    let runs = Runs::new(scratch::build(&mutants));
    faults::assert_one_for_each(runs.models());
    let is_wanted = |(_, mutant): &(usize, &Mutant)| {
        matches!(mutant.check, Check::Model(_)) == wants_faults
            && mutant.description.contains(&filter)
    };
    let (mut caught, mut explained, mut survived) = (0, 0, 0);
    for (number, mutant) in mutants.iter().enumerate().filter(is_wanted) {
        let (count, verdict) = match (mutant.check, runs.first_failure(number, mutant.check)) {
            (_, Some(failure)) => (&mut caught, failure),
            (Check::NotModelled, None) => (&mut explained, "not modelled".to_owned()),
            (_, None) => (&mut survived, "SURVIVED".to_owned()),
        };
        *count += 1;
        println!("{}: {verdict}", mutant.description);
    }
    println!("{caught} caught, {explained} explained in the code, {survived} survived");
    if survived == 0 && caught + explained > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
