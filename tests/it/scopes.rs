//! Scopes. The lifetimes are pinned by the compile-fail examples on `Scope`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, thread};

use handoff_pool::*;

use crate::support::*;

fn panic_of(code: impl FnOnce()) -> &'static str {
    *catch_unwind(AssertUnwindSafe(code)).unwrap_err().downcast().unwrap()
}

#[test]
fn jobs_write_to_borrowed_memory_and_leave_their_slots_free() {
    let pool = pool(0, 3);
    for round in 0..scaled(10_000) {
        let mut cells = [usize::MAX; 3];
        pool.scope(|scope| {
            cells.iter_mut().for_each(|cell| scope.try_start(|| *cell = round).unwrap())
        });
        assert_eq!((cells, pool.used()), ([round; 3], 0));
    }
}

#[test]
fn a_scope_waits_for_its_jobs_when_its_body_panics() {
    let (pool, gate) = (pool(1, 1), Gate::default());
    let mut is_written = false;
    let opener = gate.clone();
    let message = panic_of(|| {
        pool.scope(|scope| {
            scope.start_or_run(|| {
                gate.wait();
                is_written = true;
            });
            let _opens_while_unwinding = OnDrop::new(move || opener.open());
            fail("body");
        });
    });
    assert_eq!((message, is_written), ("body", true));
}

#[test]
fn a_jobs_panic_comes_out_of_its_scope_wherever_it_ran() {
    let ((pool, reports), ran) = (with_handler(builder(1, 1)), Count::default());
    let body = || {
        pool.scope(|scope| {
            scope.start_or_run(|| fail("job"));
            scope.start_or_run(|| fail("job"));
            ran.bump();
        });
    };
    assert_eq!(panic_of(body), "job");
    assert!(pool.stats().panicked > 0);
    pool.close();
    assert_eq!(panic_of(body), "job");
    assert_eq!(ran.get(), 2);
    assert!(reports.try_recv().is_err());
}

#[test]
fn nested_scopes_do_not_deadlock() {
    fn sum(pool: &Pool, numbers: &[u64]) -> u64 {
        if let [number] = numbers {
            return *number;
        }
        let (left, right) = numbers.split_at(numbers.len() / 2);
        let (mut a, mut b) = (0, 0);
        pool.scope(|scope| {
            scope.start_or_run(|| a = sum(pool, left));
            scope.start_or_run(|| b = sum(pool, right));
        });
        a + b
    }
    for max in [1, 2, 7] {
        assert_eq!(sum(&pool(0, max), &Vec::from_iter(1..=1000)), 500_500);
    }
}

#[test]
fn a_scope_waits_for_jobs_that_its_jobs_start() {
    fn chain<'scope>(scope: &'scope Scope<'scope, '_>, ran: &'scope Count) {
        ran.bump();
        if ran.get() < 100 {
            scope.start_or_run(|| chain(scope, ran));
        }
    }
    let ran = Count::default();
    pool(3, 3).scope(|scope| chain(scope, &ran));
    assert_eq!(ran.get(), 100);
}

#[test]
fn a_refused_job_comes_back_or_runs_here() {
    let pool = pool(1, 1);
    let _held = pool.try_reserve().unwrap();
    let (mut inline, mut by_hand) = (None, false);
    pool.scope(|scope| {
        scope.start_or_run(|| inline = Some(thread::current().id()));
        scope.try_start(|| by_hand = true).unwrap_err().into_job()();
        mem::forget(scope.try_start(|| unreachable!()));
    });
    assert_eq!((inline, by_hand), (Some(thread::current().id()), true));
}
