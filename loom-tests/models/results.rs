//! Handles and scopes.

use super::*;

/// Notes, when it is dropped, whether that was on a worker.
struct Witness(Arc<Mutex<Vec<bool>>>, Data);

impl Drop for Witness {
    fn drop(&mut self) {
        self.1.bump();
        self.0.lock().unwrap().push(current_slot().is_some());
    }
}

/// The outcome is who dropped the result: exactly one of the worker and the handle.
#[test]
fn a_result_against_its_handles_drop() {
    check([vec![false], vec![true]], || {
        let (pool, drops) = (pool(1, 1, 1), Arc::default());
        let data = Data::default();
        let witness = Witness(Arc::clone(&drops), data.clone());
        let job = move || {
            witness.1.bump();
            witness
        };
        explore(|| {
            drop(pool.try_reserve().unwrap().spawn(job));
            pool.join_all();
            assert_eq!(data.get(), 2);
        });
        let drops = drops.lock().unwrap().clone();
        finish(&pool);
        drops
    });
}

/// Promise 3. The outcome is whether `join` slept.
#[test]
fn a_joined_handles_slot_is_free() {
    check([false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let capture = Witness(Arc::default(), data.clone());
        let slept = explore(|| {
            pool.try_reserve().unwrap().spawn(move || capture.1.bump()).join().unwrap();
            assert_eq!((data.get(), pool.stats().completed), (2, 1));
            drop(pool.try_reserve_idle().unwrap());
            let slept = has_slept();
            assert_eq!(pool.join_all_timeout(Duration::ZERO), Ok(()));
            slept
        });
        finish(&pool);
        slept
    });
}

/// The outcome is how many of the two jobs ran on the worker, and whether the scope slept.
#[test]
fn the_end_of_a_scope() {
    check([(1, false), (1, true), (2, false), (2, true)], || {
        let (pool, data) = (pool(1, 1, 1), [Data::default(), Data::default()]);
        let slept = explore(|| {
            pool.scope(|scope| data.iter().for_each(|data| scope.start_or_run(|| data.bump())));
            assert_eq!((data[0].get(), data[1].get(), pool.used()), (1, 1, 0));
            has_slept()
        });
        finish(&pool);
        (pool.stats().completed, slept)
    });
}

/// The count must not reach zero between the outer job and the inner. The outcome is whether the
/// scope slept.
#[test]
fn a_scoped_job_starts_another() {
    check([false, true], || {
        let (pool, data) = (pool(2, 2, 2), Data::default());
        let slept = explore(|| {
            pool.scope(|scope| {
                scope.try_start(|| scope.try_start(|| data.bump()).unwrap()).unwrap()
            });
            assert_eq!((data.get(), pool.used()), (1, 0));
            has_slept()
        });
        finish(&pool);
        slept
    });
}
