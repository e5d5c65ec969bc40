//! Callers that wait for a worker. A lost wake-up shows as a deadlock.

use std::pin::pin;
use std::task::{Context, Wake, Waker};

use super::*;
use crate::Refusal;

/// Waits on a full pool while `free` runs. The outcome is whether the waiter slept.
fn waiter_against(
    pool: &Arc<Pool>,
    free: impl FnOnce(&Pool) + Send + 'static,
) -> (Result<(), Refusal>, bool) {
    let parks = script::with(|script| script.parks);
    let wait = |pool: &Pool| {
        let permit = pool.reserve().map(|permit| permit.into_owned());
        (permit, script::with(|script| script.parks > parks))
    };
    let ((), (permit, slept)) = race(pool, free, wait);
    (permit.map(drop), slept)
}

#[test]
fn a_waiter_against_a_finishing_job() {
    check([false, true], || {
        let (pool, data) = (pool(1, 1, 1), Data::default());
        let slept = explore(|| {
            pool.try_start(data.job()).unwrap();
            let _permit = pool.reserve().unwrap();
            assert_eq!(data.get(), 1);
            script::with(|script| script.parks > 0)
        });
        finish(&pool);
        slept
    });
}

#[test]
fn a_waiter_against_a_dropped_permit() {
    check([false, true], || {
        let pool = pool_with_keeper(builder(1, 1));
        let held = pool.try_reserve().unwrap().into_owned();
        let (reserved, slept) = waiter_against(&pool, |_| drop(held));
        reserved.unwrap();
        finish(&pool);
        slept
    });
}

#[test]
fn a_waiter_against_added_capacity() {
    check([false, true], || {
        let pool = pool(1, 2, 2);
        pool.add_capacity(-1).unwrap();
        let held = pool.try_reserve().unwrap();
        let (reserved, slept) =
            waiter_against(&pool, |pool| assert_eq!(pool.add_capacity(1), Ok(2)));
        reserved.unwrap();
        drop(held);
        finish(&pool);
        slept
    });
}

#[test]
fn a_waiter_against_closing() {
    check([false, true], || {
        let pool = pool(1, 1, 1);
        let held = pool.try_reserve().unwrap();
        let (reserved, slept) = waiter_against(&pool, Pool::close);
        assert!(matches!(reserved, Err(Refusal::Closed)));
        drop(held);
        finish(&pool);
        slept
    });
}

#[derive(Default)]
struct Woken(std::sync::atomic::AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// The first of two waiters is dropped while the one release arrives. The outcome is whether it had
/// been woken.
#[test]
fn a_cancelled_waiter() {
    check([false, true], || {
        let pool = pool(1, 1, 1);
        let held = pool.try_reserve().unwrap();
        let woken = [(); 2].map(|()| Arc::new(Woken::default()));
        let wakers = woken.clone().map(Waker::from);
        let (mut first, mut second) = (Box::pin(pool.reserve_async()), pin!(pool.reserve_async()));
        assert!(first.as_mut().poll(&mut Context::from_waker(&wakers[0])).is_pending());
        assert!(second.as_mut().poll(&mut Context::from_waker(&wakers[1])).is_pending());
        explore(|| {
            held.start(|| ());
            drop(first);
            pool.join_all();
        });
        settle();
        assert!(woken[1].0.load(Relaxed), "the second waiter is stranded");
        assert!(second.poll(&mut Context::from_waker(&wakers[1])).is_ready());
        finish(&pool);
        woken[0].0.load(Relaxed)
    });
}
