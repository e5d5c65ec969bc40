//! Calls from a thread that is being torn down, when the pool's own thread-locals may be gone.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use handoff_pool::*;

use super::*;
use crate::futures::*;
use crate::support::*;

fn make_every_call(pool: &Pool) {
    let ran = Count::default();
    pool.try_start(ran.job()).unwrap();
    pool.join_all();
    pool.scope(|scope| scope.try_start(ran.job()).unwrap());
    let permits = [pool.reserve(), pool.reserve_timeout(PATIENCE), pool.try_reserve()];
    for mut permit in permits.map(Result::unwrap) {
        permit.set_priority(Priority::Lowest).unwrap();
        assert_eq!(permit.name("late").spawn(nice).join_timeout(PATIENCE).unwrap().unwrap(), 19);
    }
    pool.try_reserve().unwrap().set_priority(Priority::Lowest).unwrap();
    assert!(pool.try_reserve().unwrap().spawn(|| fail(())).join().is_err());
    let named = pool.try_reserve().unwrap().name("held");
    assert!(pool.workers().iter().any(|worker| worker.job_name.as_deref() == Some("held")));
    drop(named);
    pool.for_each(10, |_| pool.warm(1, Duration::ZERO));
    let stopped = block_on(pool.reserve_owned()).unwrap().spawn(|| wait_for_stop(PATIENCE));
    stopped.request_stop();
    assert!(stopped.join().unwrap() && !stop_requested() && !wait_for_stop(MS));
    pool.collect();
    assert_eq!((ran.get(), run(pool, nice)), (2, nice()));

    let own = builder(1, 1).build().unwrap();
    drop([(); 17].map(|()| own.try_reserve()));
    assert_eq!(own.stats().refused, 16);
    own.try_start(ran.job()).unwrap();
    drop(own);
    assert_eq!(ran.get(), 3);
}

/// Has `host` run a thread that makes every call as it exits.
fn call_at_exit(host: fn(&Pool, Box<dyn FnOnce() + Send>)) {
    // A panic in such a destructor aborts the process.
    in_own_process(|| {
        for (leave, is_key) in AT_THREAD_EXIT.into_iter().zip([false, true]) {
            // Destructors run in an order that depends on which thread-local was used first.
            for (calls_before, calls_after) in [(false, false), (true, false), (false, true)] {
                // The C library leaks its record of a thread-local that is first used this late.
                if is_key && !calls_before && !calls_after && has_sanitizer("address") {
                    continue;
                }
                let pool = Arc::new(builder(0, 8).idle_time(Duration::ZERO).build().unwrap());
                let (own, late, (done, is_done)) =
                    (Arc::clone(&pool), Arc::clone(&pool), mpsc::channel());
                let at_exit = OnDrop::new(move || {
                    make_every_call(&late);
                    drop(late);
                    done.send(()).unwrap();
                });
                let body = move || {
                    calls_before.then(|| make_every_call(&own));
                    leave(at_exit);
                    calls_after.then(|| make_every_call(&own));
                };
                host(&pool, Box::new(body));
                is_done.recv_timeout(PATIENCE).unwrap();
                assert_whole(&pool);
            }
        }
    });
}

#[test]
fn on_a_thread_of_the_users() {
    call_at_exit(|_, body| thread::spawn(body).join().unwrap());
}

#[test]
fn on_a_worker_of_the_same_pool() {
    call_at_exit(run);
}

#[test]
fn on_a_worker_of_another_pool() {
    call_at_exit(|_, body| run(&pool(1, 1), body));
}
