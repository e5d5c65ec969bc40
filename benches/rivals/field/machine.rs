//! The sizes that follow from the machine's CPUs.

use std::sync::LazyLock;
use std::{iter, thread};

/// Read once, so that a load that pins its thread does not change the others.
pub fn cpus() -> usize {
    static CPUS: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().unwrap().get());
    *CPUS
}

/// The size of a pool, unless a load says otherwise.
pub fn workers() -> usize {
    cpus().max(4)
}

/// Enough to outnumber both the CPUs and the workers.
pub fn most_callers() -> usize {
    2 * workers()
}

/// The powers of two below `most`, and `most`.
pub fn doubling_to(most: usize) -> impl Iterator<Item = usize> {
    iter::successors(Some(1), move |&count| (count < most).then(|| most.min(2 * count)))
}
