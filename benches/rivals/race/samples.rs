//! Statistics of a series of measurements.

/// In the order in which they were taken.
pub struct Samples(pub Vec<f64>);

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Samples {
    /// Too few samples for that percentile give the largest.
    pub fn percentile(&self, percent: f64) -> f64 {
        let rank = (self.0.len() as f64 * percent / 100.0) as usize;
        *self.0.clone().select_nth_unstable_by(rank, f64::total_cmp).1
    }

    pub fn median(&self) -> f64 {
        self.percentile(50.0)
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.0.len() as f64
    }

    /// The mean of the lowest nine tenths. Unlike a median, it is finer than the clock's step.
    pub fn trimmed_mean(&self) -> f64 {
        let bound = self.percentile(90.0);
        self.0.iter().copied().filter(|&value| value <= bound).collect::<Self>().mean()
    }

    pub fn share_over(&self, bound: f64) -> f64 {
        self.0.iter().filter(|&&value| value > bound).count() as f64 / self.0.len() as f64
    }
}
