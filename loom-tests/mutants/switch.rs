//! Goes into the scratch copy, where it turns on the mutant that the environment names.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex};

pub const VARIABLE: &str = "LOOM_MUTANT";
pub const REACHED: &str = "reached mutant ";

/// Also reports each mutant that a model gets to, on a stream that the harness does not capture.
pub fn is_on(mutant: usize) -> bool {
    static CHOSEN: LazyLock<Option<usize>> =
        LazyLock::new(|| env::var(VARIABLE).ok()?.parse().ok());
    static REPORTED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    if CHOSEN.is_none() && REPORTED.lock().unwrap().insert(mutant) {
        let _ = writeln!(io::stderr(), "{REACHED}{mutant}");
    }
    *CHOSEN == Some(mutant)
}
