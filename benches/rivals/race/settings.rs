//! What the command line and the environment choose.

use std::env;
use std::num::NonZero;
use std::str::FromStr;
use std::time::Duration;

/// The comma-separated values of a variable, if it is set.
fn list<T: FromStr>(name: &str) -> Option<Vec<T>> {
    let parse = |word: &str| word.parse().unwrap_or_else(|_| panic!("{name} cannot be {word:?}"));
    Some(env::var(name).ok()?.split(',').map(parse).collect())
}

fn count(name: &str, default: usize) -> usize {
    list::<NonZero<usize>>(name).map_or(default, |counts| counts[0].get())
}

/// `ROUNDS`: how often each contestant runs each load.
pub fn rounds() -> usize {
    count("ROUNDS", 9)
}

/// `LONGER=10` counts ten times as many beats, blocks and waits in a round, for better tails.
pub fn longer(usual: usize) -> usize {
    usual * count("LONGER", 1)
}

/// `PERIODS=137,16667`: other periods and mean gaps for the two sweeps, in microseconds.
pub fn periods(usual: &[u64]) -> Vec<Duration> {
    let given = list::<NonZero<u64>>("PERIODS");
    let micros = given.map_or(usual.to_vec(), |all| all.into_iter().map(NonZero::get).collect());
    micros.into_iter().map(Duration::from_micros).collect()
}

/// `RIVALS=mutex,rayon` leaves out the rivals that have none of these words in their names.
pub fn wants_rival(name: &str) -> bool {
    list::<String>("RIVALS").is_none_or(|words| words.iter().any(|word| name.contains(word)))
}

pub fn wants_row(name: &str) -> bool {
    let words: Vec<_> = env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}
