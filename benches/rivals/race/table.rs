//! Runs loads in interleaved rounds, and prints the medians as a Markdown table.
//!
//! A ratio in brackets is that contestant's time over ours: above 1, ours is faster.

use std::time::Duration;
use std::{env, thread};

use crate::field::contestant::Kind;

/// Each contestant's median, in nanoseconds.
pub type Row = Vec<(Kind, f64)>;

pub struct Table {
    filters: Vec<String>,
    rounds: usize,
    columns: &'static [Kind],
}

impl Table {
    /// Arguments pick the loads whose names contain one of them. `ROUNDS` sets the rounds.
    pub fn from_args() -> Self {
        let filters = env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
        let rounds = env::var("ROUNDS").map_or(9, |rounds| rounds.parse().unwrap());
        Self { filters, rounds, columns: &[] }
    }

    pub fn section(&mut self, title: &str, columns: &'static [Kind]) {
        self.columns = columns;
        let names: Vec<_> = columns.iter().map(|kind| kind.name()).collect();
        println!("\n| {title} | {} |", names.join(" | "));
        println!("|---|{}", "--:|".repeat(columns.len()));
    }

    /// Runs `load` on each of `kinds` in every round. It returns one figure for each of `figures`.
    pub fn race<const N: usize>(
        &self,
        name: &str,
        figures: [&str; N],
        kinds: &[Kind],
        load: impl Fn(Kind) -> [f64; N] + Sync,
    ) -> Option<[Row; N]> {
        if !self.filters.is_empty() && !self.filters.iter().any(|filter| name.contains(filter)) {
            return None;
        }
        let mut samples = vec![Vec::new(); kinds.len()];
        for round in 0..self.rounds {
            for turn in 0..kinds.len() {
                let index = (round + turn) % kinds.len();
                // On a new thread, so that no load inherits another's CPU set or spinning history.
                let sample = thread::scope(|scope| scope.spawn(|| load(kinds[index])).join());
                samples[index].push(sample.unwrap());
                // Some pools' threads exit in the background.
                thread::sleep(Duration::from_millis(5));
            }
        }
        Some(std::array::from_fn(|figure| {
            let of_figure = |rounds: &Vec<[f64; N]>| rounds.iter().map(|all| all[figure]).collect();
            let series: Vec<_> = kinds.iter().copied().zip(samples.iter().map(of_figure)).collect();
            self.print([name, figures[figure]].join(": ").trim_end_matches(": "), &series)
        }))
    }

    /// As `race`, for a load that returns the time that `operations` took.
    pub fn rate(
        &self,
        name: &str,
        kinds: &[Kind],
        operations: u64,
        load: impl Fn(Kind, u64) -> Duration + Sync,
    ) {
        self.race(name, [""], kinds, |kind| {
            [load(kind, operations).as_nanos() as f64 / operations as f64]
        });
    }

    /// `series` has each contestant's figures by round, ours first.
    fn print(&self, name: &str, series: &[(Kind, Vec<f64>)]) -> Row {
        let row: Row =
            series.iter().map(|(kind, rounds)| (*kind, median(rounds.iter().copied()))).collect();
        let cell = |column: &Kind| {
            let index = row.iter().position(|(kind, _)| kind == column)?;
            let figure = time(row[index].1);
            // Paired by round, because the host's speed changes between rounds.
            let ratio = median(
                series[index].1.iter().zip(&series[0].1).map(|(theirs, ours)| theirs / ours),
            );
            let has_ratio = index > 0 && ratio.is_normal();
            Some(if has_ratio { format!("{figure} ({}x)", three_digits(ratio)) } else { figure })
        };
        let cells: Vec<_> =
            self.columns.iter().map(|column| cell(column).unwrap_or_default()).collect();
        println!("| {name} | {} |", cells.join(" | "));
        row
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn three_digits(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1, 0.01].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

pub fn time(nanos: f64) -> String {
    let units = [(1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| nanos >= scale).unwrap_or((1.0, "ns"));
    let digits = three_digits(nanos / scale);
    let digits = if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        &digits
    };
    format!("{digits} {unit}")
}
