//! The reference walk-through of `Poco::ThreadPool`, count for count.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use handoff_pool::{Pool, Refusal};

use crate::support::{Gate, builder, counts};

/// Starts a job for each of `expected`, then lets them all count.
fn count_in_jobs(pool: &Pool, expected: &[[usize; 4]], while_held: impl FnOnce()) -> u32 {
    let (gate, count) = (Gate::default(), Arc::new(Mutex::new(0)));
    for &expected in expected {
        let (gate, count) = (gate.clone(), Arc::clone(&count));
        let job = move || {
            gate.wait();
            (0..10_000).for_each(|_| *count.lock().unwrap() += 1);
        };
        pool.try_start(job).unwrap();
        assert_eq!(counts(pool), expected);
    }
    while_held();
    gate.open();
    pool.join_all();
    *count.lock().unwrap()
}

#[test]
fn the_counts_are_pocos() {
    let pool = builder(2, 3).idle_time(Duration::from_secs(3)).build().unwrap();
    pool.set_stack_size(1);
    assert_eq!(counts(&pool), [2, 0, 3, 3]);

    assert_eq!(pool.add_capacity(1), Ok(4));
    assert_eq!(counts(&pool), [2, 0, 4, 4]);

    let starts = [[2, 1, 4, 3], [2, 2, 4, 2], [3, 3, 4, 1], [4, 4, 4, 0]];
    let count = count_in_jobs(&pool, &starts, || {
        assert!(matches!(pool.try_start(|| ()).unwrap_err().refusal(), Refusal::Full));
        assert_eq!(counts(&pool), [4, 4, 4, 0]);
    });
    assert_eq!((count, counts(&pool)), (40_000, [4, 0, 4, 4]));

    // The passing of the idle time is what is under test.
    thread::sleep(Duration::from_secs(4));
    pool.collect();
    assert_eq!(counts(&pool), [2, 0, 4, 4]);

    let count = count_in_jobs(&pool, &starts[..2], || ());
    assert_eq!((count, counts(&pool)), (20_000, [2, 0, 4, 4]));
}
