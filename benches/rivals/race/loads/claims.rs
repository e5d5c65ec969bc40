//! The cost of getting a worker, or a refusal, while other jobs come and go.

use std::hint::black_box;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{iter, thread};

use fastrand::Rng;
use handoff_pool::{Permit, Pool};

use crate::field::clock;
use crate::field::contestant::Contestant;
use crate::samples::Samples;
use crate::units::nanos;

/// The time to reserve a worker and drop a permit, picked at random from the new one and `held`.
pub fn beside_permits(pool: &Pool, held: usize) -> f64 {
    const CLAIMS: usize = 100_000;
    let mut rng = Rng::with_seed(1);
    let picks: Vec<_> = (0..CLAIMS).map(|_| rng.usize(0..=held)).collect();
    let claim = || pool.try_reserve_idle().unwrap();
    let mut permits: Vec<_> = iter::repeat_with(claim).take(held).collect();
    let start = Instant::now();
    for pick in picks {
        permits.push(claim());
        drop(permits.swap_remove(pick));
    }
    nanos(start.elapsed()) / CLAIMS as f64
}

/// The time to reserve a worker, less that of reading the clock. After each claim, one job ends,
/// picked at random from the new one and the `in_flight` others.
pub fn beside_jobs(pool: &Pool, in_flight: usize) -> f64 {
    const CLAIMS: usize = 1000;
    // The job ends when the sender is dropped.
    let start = |permit: Permit<'_>| {
        let (end, ended) = mpsc::channel::<()>();
        permit.start(move || _ = ended.recv());
        end
    };
    let mut jobs: Vec<_> = (0..in_flight).map(|_| start(pool.reserve().unwrap())).collect();
    let (mut rng, mut claims, mut readings) = (Rng::with_seed(1), Vec::new(), Vec::new());
    for _ in 0..CLAIMS {
        let [_, first, second] = [(); 3].map(|()| clock());
        let permit = pool.try_reserve_idle();
        claims.push((clock() - second) as f64);
        readings.push((second - first) as f64);
        jobs.push(start(permit.unwrap()));
        drop(jobs.swap_remove(rng.usize(0..=in_flight)));
        while pool.used() > in_flight {
            thread::yield_now();
        }
    }
    drop(jobs);
    pool.join_all();
    Samples(claims).trimmed_mean() - Samples(readings).trimmed_mean()
}

/// Keeps `pool` full of jobs that sleep for `length`, and times each refused call, timer included.
pub fn refusals_between_jobs(pool: &Contestant, length: Duration, refusals: usize) -> Samples {
    let call = || {
        let before = clock();
        let is_accepted = black_box(pool).try_start(move || thread::sleep(length));
        (!is_accepted).then(|| (clock() - before) as f64)
    };
    let mut times = Vec::with_capacity(refusals);
    times.extend(iter::repeat_with(call).flatten().take(refusals));
    Samples(times)
}
