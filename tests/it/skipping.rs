//! Inside a job, `join_all` skips the jobs that wait for that job, and no others.

use std::sync::{Arc, Barrier};
use std::thread;

use handoff_pool::*;

use crate::support::*;

type Job = Box<dyn FnOnce() + Send>;
/// A way to run a job on a worker, and to block until it has finished.
type Wait = fn(&Pool, Job);

const WAITS: [Wait; 3] = [
    |pool, job| run(pool, job),
    |pool, job| {
        let handle = pool.try_reserve().unwrap().spawn(job);
        handle.join_timeout(2 * PATIENCE).unwrap().unwrap();
    },
    |pool, job| pool.scope(|scope| scope.try_start(job).unwrap()),
];

fn shared_pool() -> Arc<Pool> {
    Arc::new(pool(0, 8))
}

/// A job that waits for `inner`, which runs on `pool`.
fn waiting_for(wait: Wait, pool: &Arc<Pool>, inner: impl FnOnce() + Send + 'static) -> Job {
    let pool = Arc::clone(pool);
    Box::new(move || wait(&pool, Box::new(inner)))
}

/// A job that checks that `join_all` waits for exactly `others` jobs, lets those go by opening
/// `gate`, and checks that it then returns.
fn joining_all(pool: &Arc<Pool>, others: usize, gate: &Gate) -> Job {
    let (pool, opens) = (Arc::clone(pool), gate.open_on_drop());
    Box::new(move || {
        let left = || pool.join_all_timeout(MS).map_or_else(|left| left.jobs(), |()| 0);
        eventually(|| {
            let left = left();
            assert!(left >= others, "skipped too many");
            left == others
        });
        drop(opens);
        assert_eq!(patiently(|limit| pool.join_all_timeout(limit)), Ok(()));
    })
}

#[test]
fn a_job_that_waits_for_it_is_skipped_and_one_beside_it_is_not() {
    for wait in WAITS {
        let (pool, gate) = (shared_pool(), Gate::default());
        gate.hold_jobs(&pool, 1);
        run(&pool, waiting_for(wait, &pool, joining_all(&pool, 1, &gate)));
    }
}

#[test]
fn a_job_that_begins_to_wait_after_join_all_has_blocked_is_skipped() {
    for delay in [0, 0, 0, 1, 10].map(|count| count * MS) {
        let pool = shared_pool();
        let (outer, inner) = (Arc::clone(&pool), Arc::clone(&pool));
        run(&pool, move || {
            let join_all = || assert_eq!(patiently(|limit| inner.join_all_timeout(limit)), Ok(()));
            outer.scope(|scope| {
                scope.try_start(join_all).unwrap();
                thread::sleep(delay);
            });
            let handle = outer.try_reserve().unwrap().spawn(move || inner.join_all());
            thread::sleep(delay);
            patiently(|limit| handle.join_timeout(limit)).unwrap().unwrap();
        });
    }
}

#[test]
fn a_chain_is_skipped_whatever_its_links() {
    for first in WAITS {
        for second in WAITS {
            let (pool, gate) = (shared_pool(), Gate::default());
            gate.hold_jobs(&pool, 1);
            let links = [first, second, first].into_iter();
            let last = joining_all(&pool, 1, &gate);
            run(&pool, links.fold(last, |inner, wait| waiting_for(wait, &pool, inner)));
        }
    }
}

#[test]
fn a_chain_may_pass_through_another_pool_or_end_there() {
    for wait in WAITS {
        for ends_at_home in [true, false] {
            let (home, other, gate) = (shared_pool(), shared_pool(), Gate::default());
            gate.hold_jobs(&home, 1);
            let last_pool = if ends_at_home { &home } else { &other };
            let middle = waiting_for(wait, last_pool, joining_all(&home, 1, &gate));
            run(&home, waiting_for(wait, &other, middle));
        }
    }
}

#[test]
fn a_chain_may_pass_through_a_join_all_on_another_pool() {
    let (home, other, gate) = (shared_pool(), shared_pool(), Gate::default());
    let (wait, check) = (gate.job(), joining_all(&home, 0, &Gate::default()));
    let last = home.try_reserve().unwrap().spawn(|| (wait(), check()));
    let middle = other.try_reserve().unwrap().spawn(|| last.join());
    let far = Arc::clone(&other);
    let first = home.try_reserve().unwrap().spawn(move || far.join_all());
    gate.open();
    first.join().unwrap();
    middle.join().unwrap().unwrap();
}

#[test]
fn a_job_that_waits_for_another_is_not_skipped() {
    for wait in WAITS {
        for (other, others) in [(None, 2), (Some(shared_pool()), 1)] {
            let (pool, gate) = (shared_pool(), Gate::default());
            let bystander = waiting_for(wait, other.as_ref().unwrap_or(&pool), gate.job());
            let bystander = pool.try_reserve().unwrap().spawn(bystander);
            eventually(|| gate.arrived.get() == 1);
            run(&pool, waiting_for(wait, &pool, joining_all(&pool, others, &gate)));
            bystander.join().unwrap();
        }
    }
}

#[test]
fn a_job_that_has_stopped_waiting_is_not_skipped() {
    let (pool, gate, has_stopped) = (shared_pool(), Gate::default(), Gate::default());
    let (wait, check) = (has_stopped.job(), joining_all(&pool, 1, &gate));
    let handle = pool.try_reserve().unwrap().spawn(|| (wait(), check()));
    let handle = run(&pool, move || {
        let handle = handle.join_timeout(MS).unwrap_err();
        has_stopped.open();
        gate.wait();
        handle
    });
    handle.join().unwrap();
}

#[test]
fn a_scopes_other_jobs_are_not_skipped() {
    let (pool, gate) = (shared_pool(), Gate::default());
    let (own, check) = (Arc::clone(&pool), joining_all(&pool, 1, &gate));
    run(&pool, move || {
        own.scope(|scope| {
            scope.try_start(gate.job()).unwrap();
            scope.try_start(check).unwrap();
        });
    });
}

#[test]
fn outside_a_job_nothing_is_skipped() {
    let (pool, gate) = (shared_pool(), Gate::default());
    let outer = pool.try_reserve().unwrap().spawn(waiting_for(WAITS[0], &pool, gate.job()));
    eventually(|| gate.arrived.get() == 1);
    assert_eq!(pool.join_all_timeout(5 * MS).unwrap_err().jobs(), 2);
    gate.open();
    outer.join().unwrap();
}

/// Each `join_all` waits for the other's joiner, which waits for it through the other `join_all`.
#[test]
fn two_join_alls_each_with_a_joiner_both_end() {
    for wait in WAITS.into_iter().cycle().take(scaled(120)) {
        let (pool, together) = (shared_pool(), Arc::new(Barrier::new(2)));
        let joiners = [(); 2].map(|()| {
            let (own, together) = (Arc::clone(&pool), Arc::clone(&together));
            let join_all = move || {
                together.wait();
                assert_eq!(patiently(|limit| own.join_all_timeout(limit)), Ok(()));
            };
            pool.try_reserve().unwrap().spawn(waiting_for(wait, &pool, join_all))
        });
        joiners.into_iter().for_each(|joiner| joiner.join().unwrap());
    }
}
