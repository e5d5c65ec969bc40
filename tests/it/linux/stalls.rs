//! Lock-freedom: a signal freezes one caller at an arbitrary instruction, and another carries on.
#![allow(unsafe_code)]

use std::os::unix::thread::JoinHandleExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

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

#[test]
fn a_stalled_caller_holds_up_no_other() {
    in_own_process(|| {
        // SAFETY: the handler uses only atomics and `nanosleep`, which are async-signal-safe.
        unsafe { libc::signal(libc::SIGUSR1, freeze as extern "C" fn(i32) as libc::sighandler_t) };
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
        for round in 1..=scaled(2000) {
            // SAFETY: the thread is not joined yet, so its id is valid.
            unsafe { libc::pthread_kill(victim.as_pthread_t(), libc::SIGUSR1) };
            eventually(|| IS_FROZEN.load(SeqCst));
            // The victim holds two slots at most, so the third must keep coming round.
            for job in 0..4 {
                eventually(|| pool.try_start(ran.job()).is_ok());
                eventually(|| ran.get() == round * 4 - 3 + job);
            }
            MAY_THAW.store(true, SeqCst);
            eventually(|| !IS_FROZEN.load(SeqCst));
        }
        pool.close();
        victim.join().unwrap();
    });
}
