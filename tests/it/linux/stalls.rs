//! A signal freezes one thread at an arbitrary instruction, and the others carry on.

use std::os::unix::thread::{JoinHandleExt, RawPthread};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use handoff_pool::Spin;

use super::*;
use crate::support::*;

static IS_FROZEN: AtomicBool = AtomicBool::new(false);
static MAY_THAW: AtomicBool = AtomicBool::new(false);

extern "C" fn freeze(_signal: i32) {
    IS_FROZEN.store(true, SeqCst);
    while !MAY_THAW.swap(false, SeqCst) {
        thread::sleep(Duration::from_micros(20));
    }
    IS_FROZEN.store(false, SeqCst);
}

/// `thread` must not exit meanwhile.
fn while_frozen(thread: RawPthread, body: impl FnOnce()) {
    // SAFETY: the handler uses only atomics and `nanosleep`, which are async-signal-safe, and the
    // thread's id is valid while it lives.
    unsafe {
        libc::signal(libc::SIGUSR1, freeze as extern "C" fn(i32) as libc::sighandler_t);
        libc::pthread_kill(thread as libc::pthread_t, libc::SIGUSR1);
    }
    eventually(|| IS_FROZEN.load(SeqCst));
    let thaws = OnDrop::new(|| MAY_THAW.store(true, SeqCst));
    body();
    drop(thaws);
    eventually(|| !IS_FROZEN.load(SeqCst));
}

fn own_id() -> RawPthread {
    // SAFETY: it has no conditions.
    unsafe { libc::pthread_self() as RawPthread }
}

#[test]
fn a_stalled_caller_holds_up_no_other() {
    in_own_process(|| {
        let (pool, ran) = (Arc::new(pool(3, 3)), Count::default());
        let victims_pool = Arc::clone(&pool);
        let victim = thread::spawn(move || {
            let pool = victims_pool;
            while !pool.is_closed() {
                drop(pool.try_start(|| ()));
                drop([pool.try_reserve_idle(), pool.try_reserve()].map(|permit| permit.map(drop)));
                let _ = pool.reserve_timeout(Duration::ZERO).map(|permit| permit.start(|| ()));
                let _ = (pool.collect(), pool.add_capacity(0), pool.used());
                let _ = pool.join_all_timeout(Duration::ZERO);
            }
        });
        let victim_id = victim.as_pthread_t();
        for round in 1..=scaled(2000) {
            while_frozen(victim_id, || {
                // The victim holds two slots at most, so the third must keep coming round.
                for job in 0..4 {
                    eventually(|| pool.try_start(ran.job()).is_ok());
                    eventually(|| ran.get() == round * 4 - 3 + job);
                }
            });
        }
        pool.close();
        victim.join().unwrap();
    });
}

/// A worker that gets no CPU can be anywhere, such as between its job's end and freeing its slot.
#[test]
fn timed_calls_return_wherever_a_worker_is_starved() {
    in_own_process(|| {
        let (pool, latest) = (pool(1, 1), std::sync::Mutex::new(None));
        let worker = run(&pool, own_id);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !pool.is_closed() {
                    if let Ok(permit) = pool.try_reserve() {
                        *latest.lock().unwrap() = Some(permit.spawn(|| ()));
                    }
                }
            });
            for _ in 0..scaled(300) {
                while_frozen(worker, || {
                    let handle = latest.lock().unwrap().take();
                    drop(handle.map(|handle| handle.join_timeout(Duration::ZERO)));
                    let _ = pool.join_all_timeout(Duration::ZERO);
                    drop(pool.reserve_timeout(Duration::ZERO));
                });
            }
            pool.close();
        });
    });
}

#[test]
fn a_starved_worker_is_reported_as_still_running() {
    in_own_process(|| {
        for jobs in [0, 1] {
            let (pool, ran) = (pool(1, 1), Count::default());
            while_frozen(run(&pool, own_id), || {
                (0..jobs).for_each(|_| pool.try_start(ran.job()).unwrap());
                assert_eq!(pool.join_all_timeout(MS).is_err(), jobs == 1);
                let left = pool.shutdown_timeout(MS).unwrap_err();
                assert_eq!((left.jobs(), left.threads(), ran.get()), (jobs, 1, 0));
            });
            assert_eq!(
                (patiently(|limit| pool.shutdown_timeout(limit)), ran.get()),
                (Ok(()), jobs)
            );
        }
    });
}

#[test]
fn for_each_does_not_wait_for_a_worker_that_has_not_begun() {
    in_own_process(|| {
        let (pool, visits) = (pool(1, 1), Count::default());
        let worker = run(&pool, own_id);
        for round in 1..=scaled(200) {
            while_frozen(worker, || {
                pool.for_each(10, |_| visits.bump());
                assert_eq!((visits.get(), pool.used()), (round * 10, 0));
                drop(pool.try_reserve_idle().unwrap());
            });
            // The worker wakes to an offer that has been taken back.
            run(&pool, || ());
        }
        assert_eq!(visits.get(), scaled(200) * 10);
    });
}

/// Two that polled on one CPU would take turns, and each turn would hold up a job.
#[test]
fn no_worker_polls_in_place_of_a_warm_one_until_that_has_its_cpu_back() {
    in_own_process(|| {
        let pool = builder(2, 2).spin(Spin::Always).build().unwrap();
        let (gate, mut second) = (Gate::default(), None);
        let _opens = gate.open_on_drop();
        while_frozen(run(&pool, own_id), || {
            pool.try_start(gate.job()).unwrap();
            let second = second.insert(folder_of(run(&pool, gettid)));
            eventually(|| is_asleep(&*second));
        });
        // Now the first is running its job.
        let second = second.unwrap();
        eventually(|| cpus() == 1 || (0..100).all(|_| !is_asleep(&second)));
    });
}
