//! A real limit on threads, and threads that must not be left behind.

use handoff_pool::*;
use rustix::process::getrlimit;

use super::*;
use crate::support::*;

fn limit_threads(current: Option<u64>) {
    setrlimit(Resource::Nproc, Rlimit { current, ..getrlimit(Resource::Nproc) }).unwrap();
}

#[test]
fn a_thread_limit_is_reached_and_then_lifted() {
    unprivileged(|| {
        let usual = getrlimit(Resource::Nproc).current;
        let (pool, ran) = (pool(1, 4), Count::default());
        let lowered = builder(0, 1).priority(Priority::Lowest).build().unwrap();
        let mut held = pool.try_reserve().unwrap();
        limit_threads(Some(1));
        for pool in [&pool, &lowered] {
            let refused = pool.try_start(ran.job()).unwrap_err();
            assert!(matches!(refused.refusal(), Refusal::Spawn(_)));
            pool.join_all();
        }
        // This discards the only worker, which the keeper cannot replace yet.
        held.set_priority(Priority::Lowest).unwrap();
        drop(held);
        assert_eq!((ran.get(), counts(&pool)), (0, [0, 0, 4, 4]));
        assert!(matches!(Pool::builder().build(), Err(BuildError::Spawn(_))));

        limit_threads(usual);
        eventually(|| pool.allocated() == 1);
        assert_whole(&pool);
        assert_whole(&lowered);
    });
}

#[test]
fn a_build_that_fails_half_way_leaves_no_thread() {
    unprivileged(|| {
        let (started, stopped) = (Count::default(), Count::default());
        let hook = started.hook();
        let limit_after_first = move |slot| {
            hook(slot);
            limit_threads(Some(1));
        };
        let builder = builder(2000, 2000).name("halfway").on_thread_start(limit_after_first);
        assert!(matches!(
            builder.on_thread_stop(stopped.hook()).build(),
            Err(BuildError::Spawn(_))
        ));
        assert!(started.get() > 0);
        assert_eq!(started.get(), stopped.get());
        eventually(|| threads_named("halfway").is_empty());
    });
}

#[test]
fn the_keeper_goes_with_its_pool_however_that_ends() {
    let endings: [fn(Pool); 3] = [
        drop,
        |pool| pool.try_reserve().unwrap().into_owned().start(|| drop(pool)),
        |pool| {
            let gate = Gate::default();
            gate.hold_jobs(&pool, 1);
            assert!(pool.shutdown_timeout(MS).is_err());
            drop(pool);
            gate.open();
        },
    ];
    // A listing of threads can skip one while other tests' threads exit.
    in_own_process(|| {
        for end in endings {
            let pool = builder(2, 2).name("ending").build().unwrap();
            assert_eq!(threads_named("ending-").len(), 3);
            end(pool);
            eventually(|| threads_named("ending-").is_empty());
        }
    });
}
