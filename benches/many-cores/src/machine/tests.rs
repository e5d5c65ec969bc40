use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::{cost, count_during, now, run, spawn, spend};
use crate::sys::{self, AtomicU32};

/// Two threads take 100 turns each at writing the word that `pick` gives them.
fn transfers(pick: fn(usize) -> usize) -> u64 {
    let counts = run(3, move || {
        count_during(0..u64::MAX);
        let words = Arc::new(CachePadded::new([(); 32].map(|()| AtomicU32::new(0))));
        for thread in 0..2 {
            let words = Arc::clone(&words);
            spawn(move || {
                for turn in 0..100 {
                    spend(100_000 + 1000 * (2 * turn + thread as u64) - now());
                    words[pick(thread)].fetch_add(1, Relaxed);
                }
            });
        }
    });
    counts.iter().map(|counts| counts.transfers).sum()
}

#[test]
fn a_line_moves_whenever_another_core_writes_any_word_of_it() {
    assert_eq!(transfers(|_| 0), 199);
    assert_eq!(transfers(|thread| 15 * thread), 199);
    assert_eq!(transfers(|thread| 16 * thread), 0);
}

/// How long a new thread waits to run while its creator polls for it.
fn wait_for_new_thread(cores: usize) -> u64 {
    let waited = Arc::new(std::sync::OnceLock::new());
    let result = Arc::clone(&waited);
    run(cores, move || {
        let (has_run, start) = (Arc::new(AtomicU32::new(0)), now());
        let theirs = Arc::clone(&has_run);
        spawn(move || theirs.store(1, Relaxed));
        while has_run.load(Relaxed) == 0 {
            sys::spin_loop();
        }
        waited.set(now() - start).unwrap();
    });
    *result.get().unwrap()
}

#[test]
fn a_polling_thread_keeps_its_core_for_a_time_slice() {
    assert!((cost::LEAVE_IDLE..2 * cost::LEAVE_IDLE).contains(&wait_for_new_thread(2)));
    assert!((cost::TIME_SLICE..2 * cost::TIME_SLICE).contains(&wait_for_new_thread(1)));
}

#[test]
#[should_panic = "sleeps for ever"]
fn a_lost_wake_up_fails_the_run() {
    run(2, || sys::futex_wait(&AtomicU32::new(0), 0, None));
}
