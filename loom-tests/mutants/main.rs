//! Shows that the loom models can fail, by breaking a scratch copy of the crate one line at a time.
//!
//! - `cargo run -p loom-tests -- orderings` weakens each ordering and fence. Some model must fail,
//!   unless the comment above the line says `NOT MODELLED` and why.
//! - `cargo run -p loom-tests -- faults` plants a fault in the logic for each model, which must
//!   fail.
//!
//! A further argument picks the mutants whose description contains it.

mod faults;
mod orderings;
mod scratch;

use std::env;
use std::process::ExitCode;

use scratch::Scratch;

/// One file of `src/`, with one change.
struct Mutant {
    description: String,
    file: String,
    text: String,
    /// The model that must fail, or `None` if any will do.
    model: Option<&'static str>,
    may_survive: bool,
}

fn main() -> ExitCode {
    let mode = env::args().nth(1).unwrap_or_default();
    let generate = match mode.as_str() {
        "orderings" => orderings::mutants,
        "faults" => faults::mutants,
        _ => {
            eprintln!("usage: cargo run -p loom-tests -- orderings|faults [filter]");
            return ExitCode::FAILURE;
        }
    };
    let filter = env::args().nth(2).unwrap_or_default();
    let scratch = Scratch::new(&mode);
    let (mut caught, mut explained, mut survived) = (0, 0, 0);
    for mutant in generate(&scratch).iter().filter(|mutant| mutant.description.contains(&filter)) {
        let (count, verdict) = match scratch.first_failure(mutant) {
            Some(model) => (&mut caught, format!("caught by {model}")),
            None if mutant.may_survive => (&mut explained, "not modelled".to_owned()),
            None => (&mut survived, "SURVIVED".to_owned()),
        };
        *count += 1;
        println!("{}: {verdict}", mutant.description);
    }
    println!("{caught} caught, {explained} explained in the code, {survived} survived");
    if survived == 0 && caught + explained > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
