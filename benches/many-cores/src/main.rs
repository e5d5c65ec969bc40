//! Runs the crate's own source, and two mutex pools, on a simulated machine of 2 to 64 cores.
//!
//! `machine` has the cores, their caches and the scheduler, and `sys` puts the pool on them. Every
//! atomic, lock, job cell, futex, clock and thread-local that the pool takes from `sys` is
//! simulated.
//!
//! Left out: other plain reads and writes, `Arc` counts (which `try_start` does not touch), the
//! allocator, store buffers and reordering, prefetching, hyper-threads, distances between cores,
//! the kernel's own locks and its load balancing. So the results are counts and ratios that compare
//! designs. They are not times.
//!
//! Words on the command line pick the tables that have them in their names. The run fails if one of
//! the bounds is lost.

mod bounds;
mod loads;
mod machine;
mod mutex_pool;
#[cfg(test)]
mod promises;
mod report;
#[allow(dead_code, unused_imports, reason = "the loads use a part of the pool")]
mod sys;

/// Declares the modules of `src/lib.rs`.
macro_rules! shipped {
    ($($name:ident = $path:literal,)*) => {$(
        #[allow(dead_code, unused_imports, reason = "the loads use a part of the pool")]
        #[path = $path]
        mod $name;
    )*};
}

shipped! {
    builder = "../../../src/builder.rs",
    error = "../../../src/error.rs",
    for_each = "../../../src/for_each.rs",
    handle = "../../../src/handle.rs",
    permit = "../../../src/permit.rs",
    pool = "../../../src/pool.rs",
    reserve = "../../../src/reserve.rs",
    scope = "../../../src/scope.rs",
    stats = "../../../src/stats.rs",
    stop = "../../../src/stop.rs",
    runtime = "../../../src/runtime/mod.rs",
    slot = "../../../src/slot/mod.rs",
    sync = "../../../src/sync/mod.rs",
    table = "../../../src/table/mod.rs",
}

use std::process::ExitCode;

use loads::Calls::{Flood, RoundTrip, Sleeping, Uneven};
use report::{LONG_JOB, Results, SHORT_JOB};

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    let results = Results::default();
    println!(
        "Everything here is simulated. Speed is throughput, or for uneven jobs the inverse of the\n\
         mean dispatch time, and is relative to the table's first row.\n\
         Counts are per job: handoff-pool / polling mutex / mutex design."
    );
    let uneven = [Uneven(SHORT_JOB), Sleeping(SHORT_JOB), Uneven(LONG_JOB)];
    for calls in [RoundTrip, Flood(0), Flood(SHORT_JOB)].into_iter().chain(uneven) {
        if is_wanted(report::name(calls)) {
            report::print(&results, calls);
        }
    }
    if !is_wanted("Bounds") || bounds::check(&results) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
