//! Promise 5: at most one system call, by the kernel's count.

use std::task::Waker;
use std::time::Duration;

use handoff_pool::*;

use super::seccomp::{Trace, traced};
use super::*;
use crate::futures::*;
use crate::support::*;

/// Pools that poll and that sleep, at their minimum, with workers that will expire, and with
/// spares.
fn for_each_pool(test: impl Fn(&Trace, &Pool) + Sync) {
    for spin in [Spin::Never, Spin::Adaptive, Spin::Always] {
        for (min, spares) in [(0, 0), (2, 0), (0, 1)] {
            let pool = builder(min, 2)
                .idle_time(10 * PATIENCE)
                .spin(spin)
                .spare_workers(spares)
                .build()
                .unwrap();
            assert_whole(&pool);
            traced(|trace| {
                test(trace, &pool);
                drop(pool);
            });
        }
    }
}

/// Calls that follow at once find a worker that polls, and later ones find every thread asleep.
fn gaps() -> impl Iterator<Item = Duration> {
    [Duration::ZERO, Duration::ZERO, 2 * MS].into_iter().cycle().take(9)
}

/// The two ways for a permit to end.
const ENDINGS: [fn(Permit<'_>); 2] = [|permit| permit.start(|| ()), |permit| drop(permit)];

fn reserve_both(pool: &Pool) -> [Permit<'_>; 2] {
    [(); 2].map(|()| pool.reserve().unwrap())
}

#[test]
fn the_count_sees_each_call_and_a_wake() {
    let pool = builder(1, 1).spin(Spin::Never).build().unwrap();
    let worker = folder_of(run(&pool, gettid));
    traced(|trace| {
        assert_eq!(trace.of(|| ()).1, []);
        assert_eq!(trace.of(|| [gettid(), gettid()]).1, [libc::SYS_gettid as _; 2]);
        eventually(|| {
            eventually(|| pool.used() == 0 && is_asleep(&worker));
            trace.of(|| pool.try_start(|| ()).unwrap()).1.len() == 1
        });
    });
}

#[test]
fn with_an_idle_worker() {
    for_each_pool(|trace, pool| {
        for gap in gaps() {
            thread::sleep(gap);
            trace.at_most(1, || pool.try_start(|| ())).unwrap();
            for end in ENDINGS {
                pool.join_all();
                thread::sleep(gap);
                let permit = trace.at_most(1, || pool.try_reserve_idle()).unwrap();
                trace.at_most(1, || end(permit));
            }
            pool.join_all();
        }
    });
}

/// Each of these calls has both a worker to wake and the keeper to tell.
#[test]
fn when_a_spare_is_taken() {
    let pool = builder(0, 16).spare_workers(1).spin(Spin::Never).build().unwrap();
    traced(|trace| {
        let gate = Gate::default();
        let (_opens, mut held) = (gate.open_on_drop(), Vec::new());
        for (round, gap) in gaps().enumerate() {
            eventually(|| pool.workers().iter().any(|worker| worker.state == WorkerState::Idle));
            thread::sleep(gap);
            let job = gate.job();
            if round % 2 == 0 {
                trace.at_most(1, || pool.try_start(job)).unwrap();
            } else {
                held.push(trace.at_most(1, || pool.try_reserve_idle()).unwrap());
            }
            // This may come before the next spare.
            held.extend(trace.at_most(1, || pool.try_reserve_idle()).ok().filter(|_| round < 4));
        }
        held.into_iter().zip(ENDINGS.into_iter().cycle()).for_each(|(permit, end)| {
            trace.at_most(1, || end(permit));
        });
    });
}

#[test]
fn with_a_waiting_future() {
    for_each_pool(|trace, pool| {
        for (gap, end) in gaps().zip(ENDINGS.into_iter().cycle()) {
            let permits = reserve_both(pool);
            // A waker is the user's code, and may make any number of calls.
            let waker = waker(|| _ = [gettid(), gettid()]);
            let _waiters = [(); 3].map(|()| Pending::new(pool, &waker));
            thread::sleep(gap);
            trace.at_most(1, || pool.try_start(|| ())).unwrap_err();
            trace.at_most(1, || pool.try_reserve_idle()).unwrap_err();
            permits.into_iter().for_each(|permit| trace.at_most(1, || end(permit)));
            // These overtake the waiters or are refused for their sake.
            drop(trace.at_most(1, || pool.try_start(|| ())));
            let permit = trace.at_most(1, || pool.try_reserve_idle());
            trace.at_most(1, || drop(permit));
        }
    });
}

#[test]
fn with_a_waiter_that_never_takes_its_turn() {
    for_each_pool(|trace, pool| {
        let permits = reserve_both(pool);
        let _waiters = [(); 2].map(|()| Pending::new(pool, Waker::noop()));
        thread::sleep(2 * MS);
        drop(permits);
        eventually(|| trace.at_most(1, || pool.try_start(|| ())).is_ok());
    });
}

#[test]
fn with_threads_that_wait_for_a_worker_and_for_jobs() {
    for_each_pool(|trace, pool| {
        for end in ENDINGS {
            let ([running, permit], gate) = (reserve_both(pool), Gate::default());
            running.start(gate.job());
            thread::scope(|scope| {
                asleep_in(scope, || pool.join_all());
                asleep_in(scope, || drop(pool.reserve().unwrap()));
                asleep_in(scope, || drop(patiently(|limit| pool.reserve_timeout(limit)).unwrap()));
                let _opens = gate.open_on_drop();
                trace.at_most(1, || pool.try_start(|| ())).unwrap_err();
                trace.at_most(1, || end(permit));
            });
        }
    });
}

#[test]
fn after_close_and_during_a_shutdown() {
    for end in ENDINGS {
        for_each_pool(|trace, pool| {
            let gate = Gate::default();
            pool.add_capacity(1).unwrap();
            gate.hold_jobs(pool, 1);
            let [first, second] = reserve_both(pool);
            let _waiter = Pending::new(pool, Waker::noop());
            pool.close();
            trace.at_most(1, || pool.try_start(|| ())).unwrap_err();
            trace.at_most(1, || pool.try_reserve_idle()).unwrap_err();
            trace.at_most(1, || end(first));
            thread::scope(|scope| {
                asleep_in(scope, || pool.shutdown());
                let _opens = gate.open_on_drop();
                trace.at_most(1, || end(second));
            });
        });
    }
}

#[test]
fn after_a_shutdown() {
    for_each_pool(|trace, pool| {
        let permits = reserve_both(pool);
        pool.shutdown();
        for (permit, end) in permits.into_iter().zip(ENDINGS) {
            trace.at_most(1, || end(permit));
        }
    });
}
