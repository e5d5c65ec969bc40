//! Runs loads in interleaved rounds, and prints the medians as Markdown tables.

use std::cell::Cell;
use std::fmt::Display;
use std::time::Duration;
use std::{array, thread};

use crate::samples::Samples;
use crate::settings;
use crate::units::{MS, Unit, nanos, three_digits};

/// Each contestant's median.
pub type Row<K> = Vec<(K, f64)>;

/// Says which contestant to run a load on. It is displayed as the column's name.
pub trait Column: Copy + Display + Sync {}
impl<K: Copy + Display + Sync> Column for K {}

#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    /// Printed before the section's first row, if it has any.
    heading: Cell<Option<String>>,
    has_rows: Cell<bool>,
}

/// Ours, which is first, and the rivals that were asked for.
fn wanted<K: Column>(kinds: &[K]) -> Vec<K> {
    let rivals = kinds[1..].iter().filter(|kind| settings::wants_rival(&kind.to_string()));
    kinds[..1].iter().chain(rivals).copied().collect()
}

impl Table {
    pub fn is_empty(&self) -> bool {
        !self.has_rows.get()
    }

    /// `note` says what a reader must know of the section's method.
    pub fn section(&mut self, title: &str, note: &str, columns: &[impl Column]) {
        self.columns = wanted(columns).iter().map(ToString::to_string).collect();
        let (names, rules) = (self.columns.join(" | "), "--:|".repeat(self.columns.len()));
        self.heading.set(Some(format!("\n{note}\n\n| {title} | {names} |\n|---|{rules}")));
    }

    /// Runs `load` on each of `kinds` in every round. It returns one value for each of `figures`.
    pub fn race_in_units<K: Column, const N: usize>(
        &self,
        name: &str,
        figures: [(&str, Unit); N],
        kinds: &[K],
        load: impl Fn(K) -> [f64; N] + Sync,
    ) -> Option<[Row<K>; N]> {
        if !settings::wants_row(name) {
            return None;
        }
        let kinds = wanted(kinds);
        let mut results = vec![Vec::new(); kinds.len()];
        for round in 0..settings::rounds() {
            for turn in 0..kinds.len() {
                let index = (round + turn) % kinds.len();
                // On a new thread, so that no load inherits another's CPU set or spinning history.
                let result = thread::scope(|scope| scope.spawn(|| load(kinds[index])).join());
                results[index].push(result.unwrap());
                // Some pools' threads exit in the background.
                thread::sleep(5 * MS);
            }
        }
        Some(array::from_fn(|figure| {
            let of_figure = |rounds: &Vec<[f64; N]>| rounds.iter().map(|all| all[figure]).collect();
            let series: Vec<_> = kinds.iter().copied().zip(results.iter().map(of_figure)).collect();
            let (label, unit) = figures[figure];
            self.print([name, label].join(": ").trim_end_matches(": "), unit, &series);
            series.iter().map(|(kind, rounds)| (*kind, rounds.median())).collect()
        }))
    }

    /// For a load whose figures are all times.
    pub fn race<K: Column, const N: usize>(
        &self,
        name: &str,
        figures: [&str; N],
        kinds: &[K],
        load: impl Fn(K) -> [f64; N] + Sync,
    ) -> Option<[Row<K>; N]> {
        self.race_in_units(name, figures.map(|label| (label, Unit::Time)), kinds, load)
    }

    /// For a load that returns the time that `operations` took.
    pub fn rate<K: Column>(
        &self,
        name: &str,
        kinds: &[K],
        operations: u64,
        load: impl Fn(K, u64) -> Duration + Sync,
    ) {
        self.race(name, [""], kinds, |kind| [nanos(load(kind, operations)) / operations as f64]);
    }

    /// `series` has each contestant's figures by round, ours first.
    fn print<K: Column>(&self, name: &str, unit: Unit, series: &[(K, Samples)]) {
        self.heading.take().inspect(|heading| println!("{heading}"));
        self.has_rows.set(true);
        let mut cells = vec![String::new(); self.columns.len()];
        for (index, (kind, rounds)) in series.iter().enumerate() {
            let column = self.columns.iter().position(|column| *column == kind.to_string());
            cells[column.expect("the section has a column for each contestant")] =
                cell(unit, rounds, (index > 0).then_some(&series[0].1));
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
}

fn cell(unit: Unit, rounds: &Samples, ours: Option<&Samples>) -> String {
    let mut cell = unit.write(rounds.median());
    let spread = (rounds.percentile(75.0) - rounds.percentile(25.0)) / 2.0;
    if rounds.0.len() > 1 {
        cell += &match unit {
            Unit::Time if rounds.median() > 0.0 => {
                format!(" ±{:.0}%", 100.0 * spread / rounds.median())
            }
            _ => format!(" ±{}", unit.write(spread)),
        };
    }
    if let (Unit::Time, Some(ours)) = (unit, ours) {
        // Paired by round, because the host's speed changes between rounds.
        let ratios = rounds.0.iter().zip(&ours.0).map(|(theirs, ours)| theirs / ours);
        let ratio = ratios.collect::<Samples>().median();
        if ratio.is_normal() {
            cell += &format!(" ({}x)", three_digits(ratio));
        }
    }
    cell
}
