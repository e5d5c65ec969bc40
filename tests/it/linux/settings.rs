//! Promise 7: names, priorities and CPU sets take effect, and leave no trace.

use std::io;
use std::time::Duration;

use handoff_pool::*;
use rustix::process::{getpriority_process, setpriority_process};

use super::*;
use crate::support::*;

fn settings() -> (i32, Vec<usize>) {
    (nice(), allowed_cpus())
}

#[test]
fn every_worker_has_the_configured_priority_and_cpus() {
    let cpu = *allowed_cpus().last().unwrap();
    let before = settings();
    let pool = builder(1, 2).priority(Priority::Lowest).affinity([cpu, 50_000]).build().unwrap();
    let permits = [(); 2].map(|()| pool.try_reserve().unwrap());
    for permit in permits {
        assert_eq!(permit.spawn(settings).join().unwrap(), (19, vec![cpu]));
    }
    assert_eq!(settings(), before);
}

/// Everyone who needs a new worker waits for the keeper.
#[test]
fn the_keeper_does_not_take_a_low_priority() {
    in_own_process(|| {
        let pool = builder(1, 2).name("low").priority(Priority::Lowest).build().unwrap();
        assert_whole(&pool);
        assert_eq!(getpriority_process(Some(id_of(&threads_named("low-keeper")[0]))), Ok(nice()));
    });
}

#[test]
fn a_workers_id_is_the_kernels() {
    let pool = builder(0, 2).idle_time(Duration::ZERO).build().unwrap();
    // The second round's workers are new, in the same slots.
    for _ in 0..2 {
        let both = std::sync::Barrier::new(2);
        let check = || {
            both.wait();
            let workers = pool.workers();
            let own = workers.iter().find(|worker| Some(worker.slot) == current_slot()).unwrap();
            assert_eq!(own.os_thread_id, Some(gettid().as_raw_nonzero().get() as u64));
        };
        pool.scope(|scope| (0..2).for_each(|_| scope.try_start(check).unwrap()));
        eventually(|| pool.workers().is_empty());
    }
}

#[test]
fn a_thread_name_keeps_its_number_and_whole_characters() {
    let pool = builder(11, 11).name("ééééééééé").build().unwrap();
    let permits = [(); 11].map(|()| pool.try_reserve().unwrap());
    let names = permits.map(|permit| permit.spawn(os_name).join().unwrap());
    assert_eq!([&names[0], &names[10]], ["éééééé-0", "éééééé-10"]);
}

#[test]
fn a_jobs_name_reaches_the_system_and_not_the_next_job() {
    let pool = builder(1, 1).name("named").build().unwrap();
    for (name, shown) in
        [("resize", "resize"), ("éééééééé", "ééééééé"), ("a\0b", "a\u{FFFD}b"), ("", "")]
    {
        let job = pool.try_reserve().unwrap().name(name).spawn(os_name);
        assert_eq!(job.join().unwrap(), shown);
        assert_eq!(run(&pool, os_name), "named-0");
    }
}

/// Each priority is granted exactly if the system grants it to an ordinary thread.
fn lend_each_priority() {
    use Priority::*;
    let pool = pool(1, 1);
    for (priority, level) in [(Lowest, 19), (Low, 10), (Normal, 0), (High, -10), (Highest, -20)] {
        let is_allowed = on_new_thread(|| setpriority_process(None, level).is_ok());
        let mut permit = pool.try_reserve().unwrap();
        let outcome = permit.set_priority(priority).map_err(|error| error.kind());
        assert_eq!(outcome, if is_allowed { Ok(()) } else { Err(io::ErrorKind::PermissionDenied) });
        assert_eq!(permit.spawn(nice).join().unwrap(), if is_allowed { level } else { nice() });
        assert_eq!(run(&pool, nice), nice());

        let mut unused = pool.try_reserve().unwrap();
        assert_eq!(unused.set_priority(priority).is_ok(), is_allowed);
        drop(unused);
        assert_eq!(run(&pool, nice), nice());

        let built = builder(0, 1).priority(priority).build();
        assert_eq!(matches!(built, Err(BuildError::Priority(_))), !is_allowed);
    }
    assert_eq!(pool.stats().completed, 15);
}

#[test]
fn a_priority_lasts_for_one_job() {
    lend_each_priority();
}

#[test]
fn without_privilege_a_priority_lasts_for_one_job() {
    unprivileged(|| {
        assert!(builder(0, 1).priority(Priority::Highest).build().is_err());
        lend_each_priority();
    });
}

fn discard_a_worker(pool: &Pool) {
    let mut permit = pool.try_reserve().unwrap();
    permit.set_priority(Priority::Lowest).unwrap();
    assert!(permit.set_priority(Priority::Low).is_err());
    assert_eq!(permit.spawn(nice).join().unwrap(), 19);
}

#[test]
fn a_discarded_worker_is_replaced_up_to_the_minimum() {
    unprivileged(|| {
        let pool = pool(2, 2);
        discard_a_worker(&pool);
        eventually(|| pool.allocated() == 2);
        assert_eq!((pool.stats().threads_started, pool.stats().threads_retired), (3, 1));
    });
}

#[test]
fn a_joined_job_leaves_an_idle_worker_even_if_its_own_was_discarded() {
    unprivileged(|| {
        for min in [0, 1] {
            let pool = pool(min, 1);
            for _ in 0..scaled(200) {
                discard_a_worker(&pool);
                assert_eq!(pool.try_reserve_idle().unwrap().spawn(nice).join().unwrap(), nice());

                let mut permit = pool.try_reserve_idle().unwrap();
                permit.set_priority(Priority::Lowest).unwrap();
                permit.start(|| ());
                pool.join_all();
                drop(pool.try_reserve_idle().unwrap());
            }
        }
    });
}

#[test]
fn no_route_out_costs_a_slot() {
    unprivileged(|| {
        let pool = builder(1, 6).idle_time(Duration::ZERO).build().unwrap();
        let stack_size = pool.stack_size();
        for _ in 0..scaled(100) {
            assert_whole(&pool);
            eventually(|| pool.allocated() == 1);
            assert_whole(&pool);
            pool.collect();
            pool.add_capacity(-4).unwrap();
            pool.try_start(|| fail(())).unwrap();
            discard_a_worker(&pool);
            pool.add_capacity(4).unwrap();
            pool.set_stack_size(usize::MAX);
            drop([(); 6].map(|()| pool.try_reserve()));
            pool.set_stack_size(stack_size);
        }
        assert_whole(&pool);
    });
}
