//! Loads that go through more than `try_start`, each on the contestants that have such a call.

use std::hint::black_box;
use std::sync::{Arc, RwLock};
use std::task::{Poll, Wake, Waker};
use std::time::Duration;
use std::{future, thread};

use handoff_pool::Pool;

use super::latency::{self, Latencies, arrive};
use crate::field::contestant::{Contestant, Kind};
use crate::field::rates::{job, time_callers, wait_for};
use crate::field::work_for;

/// Hands over a job, and blocks for its result.
pub fn results(pool: &Contestant, jobs: u64) -> Duration {
    time_callers(1, jobs, |_, jobs| {
        for number in 0..jobs {
            let job = move || black_box(number);
            let result = match pool {
                Contestant::Handoff(pool) => pool.reserve().unwrap().spawn(job).join().unwrap(),
                Contestant::Rayon(pool) => pool.install(job),
                Contestant::Tokio(tokio) => tokio.block_on(tokio.spawn_blocking(job)).unwrap(),
                Contestant::Threadfin(pool) => pool.execute(job).join(),
                _ => unreachable!(),
            };
            assert_eq!(result, number);
        }
    })
}

/// Scopes that each hand over `jobs` jobs. With `helps`, the caller then runs one more itself.
pub fn scopes(
    pool: &Contestant,
    jobs: usize,
    length: Duration,
    helps: bool,
    scopes: u64,
) -> Duration {
    let job = || work_for(length);
    let in_rayon = |scope: &rayon::Scope<'_>| {
        (0..jobs).for_each(|_| scope.spawn(move |_| work_for(length)));
        helps.then(job);
    };
    time_callers(1, scopes, |_, scopes| {
        for _ in 0..scopes {
            match pool {
                Contestant::Handoff(pool) => pool.scope(|scope| {
                    (0..jobs).for_each(|_| scope.start_or_run(job));
                    helps.then(job);
                }),
                Contestant::Rayon(pool) if helps => pool.in_place_scope(in_rayon),
                Contestant::Rayon(pool) => pool.scope(in_rayon),
                _ => unreachable!(),
            }
        }
    })
}

pub fn repeat(pool: &Pool, calls: u64, call: impl Fn(&Pool) + Sync) -> Duration {
    time_callers(1, calls, |_, calls| (0..calls).for_each(|_| call(pool)))
}

/// Gives `measure` a way to send up to `threads` jobs, each of which needs a new thread.
pub fn growing<T>(
    kind: Kind,
    threads: usize,
    measure: impl FnOnce(&(dyn Fn(u64) + Sync)) -> T,
) -> T {
    let (pool, gate) = (kind.build(0, threads), Arc::new(RwLock::new(())));
    let _hold = gate.write().unwrap();
    measure(&|sent| {
        let gate = Arc::clone(&gate);
        pool.start(move || {
            arrive(sent);
            drop(gate.read());
        });
    })
}

pub fn named(pool: &Contestant, gaps: &[Duration]) -> Latencies {
    let try_start = |sent| match pool {
        Contestant::Handoff(pool) => {
            pool.try_reserve().map(|permit| permit.name("job").start(move || arrive(sent))).is_ok()
        }
        Contestant::Mutex(pool) => pool.try_start(move || arrive(sent), Some(c"job")).is_ok(),
        _ => unreachable!(),
    };
    latency::measure(gaps, false, |sent| {
        while !try_start(sent) {
            thread::yield_now();
        }
    })
}

struct Unpark(thread::Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Callers keep a pool full, and block with a timeout until it has room.
pub fn timed_waits(pool: &Contestant, callers: usize, length: Duration, jobs: u64) -> Duration {
    const TIMEOUT: Duration = Duration::from_secs(10);
    time_callers(callers, jobs, |done, jobs| {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        for _ in 0..jobs {
            match pool {
                Contestant::Handoff(pool) => {
                    pool.reserve_timeout(TIMEOUT).unwrap().start(job(done, length))
                }
                Contestant::Mutex(pool) => {
                    while pool.poll_start(job(done, length), &waker).is_err() {
                        thread::park_timeout(TIMEOUT);
                    }
                }
                _ => unreachable!(),
            }
        }
        wait_for(done, jobs);
    })
}

/// As `timed_waits`, with a tokio runtime on each calling thread.
pub fn async_waits(pool: &Contestant, callers: usize, length: Duration, jobs: u64) -> Duration {
    let start = async |job| match pool {
        Contestant::Handoff(pool) => pool.reserve_async().await.unwrap().start(job),
        Contestant::Mutex(pool) => {
            future::poll_fn(|context| {
                pool.poll_start(job, context.waker()).map_or(Poll::Pending, Poll::Ready)
            })
            .await;
        }
        _ => unreachable!(),
    };
    time_callers(callers, jobs, |done, jobs| {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            for _ in 0..jobs {
                start(job(done, length)).await;
            }
        });
        wait_for(done, jobs);
    })
}

pub fn counters(pool: &Contestant, calls: u64) -> Duration {
    let read = || match pool {
        Contestant::Handoff(pool) => {
            [pool.allocated(), pool.used(), pool.capacity(), pool.available()]
        }
        Contestant::Mutex(pool) => pool.counts(),
        _ => unreachable!(),
    };
    time_callers(1, calls, |_, calls| (0..calls).for_each(|_| _ = black_box(read())))
}

pub fn collects(pool: &Contestant, calls: u64) -> Duration {
    let collect = || match pool {
        Contestant::Handoff(pool) => _ = black_box(pool.collect()),
        Contestant::Mutex(pool) => pool.collect(),
        _ => unreachable!(),
    };
    time_callers(1, calls, |_, calls| (0..calls).for_each(|_| collect()))
}
