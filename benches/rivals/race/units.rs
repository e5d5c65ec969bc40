//! How figures are written.

use std::time::Duration;

pub const US: Duration = Duration::from_micros(1);
pub const MS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub enum Unit {
    /// In nanoseconds.
    Time,
    /// From 0 to 1.
    Share,
    Count,
}

impl Unit {
    pub fn write(self, value: f64) -> String {
        match self {
            Self::Time => time(value),
            Self::Share => format!("{}%", short(100.0 * value)),
            Self::Count => short(value),
        }
    }
}

pub fn nanos(duration: Duration) -> f64 {
    duration.as_nanos() as f64
}

pub fn three_digits(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1, 0.01].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

/// Without zeros at the end of the fraction.
fn short(value: f64) -> String {
    let digits = three_digits(value);
    if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        digits
    }
}

pub fn time(nanos: f64) -> String {
    let units = [(1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| nanos >= scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", short(nanos / scale))
}

pub fn length(duration: Duration) -> String {
    time(nanos(duration))
}
