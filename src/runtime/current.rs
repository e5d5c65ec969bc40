//! What the calling thread is to a pool.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::worker::Worker;
use crate::sync::{Latch, Time, spin};
use crate::sys::{self, unmodelled::AtomicUsize};

/// Unlike an address, this is not reused while a thread of a dropped pool is still exiting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PoolId(usize);

impl PoolId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }

    /// What a job in `join_all` waits for. Odd, and so never a latch's address.
    pub(crate) fn as_group(self) -> usize {
        self.0 << 1 | 1
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Keeper,
    Worker(usize),
    /// A worker that has given up this slot, which may already have another.
    Exiting(usize),
}

sys::thread_local! {
    // Has no destructor, so it stays readable while other thread-locals run theirs.
    static ROLE: Cell<Option<(PoolId, Role)>> = const { Cell::new(None) };
}

sys::thread_local! {
    static WORKER: RefCell<Option<Arc<Worker>>> = const { RefCell::new(None) };
}

sys::thread_local! {
    static IS_IN_FOR_EACH: Cell<bool> = const { Cell::new(false) };
}

/// Runs `items`, during which this thread may hold claims on helpers. It must not unwind.
#[inline]
pub(crate) fn while_in_for_each<T>(items: impl FnOnce() -> T) -> T {
    let outer = IS_IN_FOR_EACH.with(|flag| flag.replace(true));
    let result = items();
    IS_IN_FOR_EACH.with(|flag| flag.set(outer));
    result
}

pub(super) fn is_in_for_each() -> bool {
    IS_IN_FOR_EACH.with(Cell::get)
}

pub(super) fn set_role(pool: PoolId, role: Role) {
    ROLE.with(|current| current.set(Some((pool, role))));
}

pub(super) fn set_worker(worker: Option<Arc<Worker>>) {
    WORKER.with(|current| current.replace(worker));
}

pub(crate) fn role_in(pool: PoolId) -> Option<Role> {
    let (own_pool, role) = ROLE.with(Cell::get)?;
    (own_pool == pool).then_some(role)
}

/// Whether this thread is a worker of any pool.
#[inline]
pub(crate) fn is_worker() -> bool {
    matches!(ROLE.with(Cell::get), Some((_, Role::Worker(_))))
}

/// Gives `read` the worker that this thread is, if any.
#[inline]
pub(crate) fn with_worker<T>(read: impl FnOnce(Option<&Worker>) -> T) -> T {
    // Only a worker touches `WORKER`, because a thread's first use of it allocates. It is gone if a
    // job has called `exit`, and so is running the thread's destructors.
    let is_there = is_worker() && WORKER.try_with(|_| ()).is_ok();
    if is_there { WORKER.with(|worker| read(worker.borrow().as_deref())) } else { read(None) }
}

/// Runs `wait`, in which this thread waits for `id`. If it is a worker, `join_all` can see that.
#[inline]
pub(crate) fn while_waiting_for<T>(id: usize, wait: impl FnOnce() -> T) -> T {
    with_worker(|worker| match worker {
        Some(worker) => worker.record.while_waiting_for(id, wait),
        None => wait(),
    })
}

/// Waits for the jobs that `latch` counts: polls briefly, then sleeps. Returns false if the
/// deadline came first.
#[inline]
pub(crate) fn wait_for_jobs(spin: &spin::Policy, latch: &Latch, deadline: Time) -> bool {
    let wait = || spin.spin_as_caller(deadline, || latch.is_open()) || latch.wait(deadline);
    while_waiting_for(latch.id(), wait)
}

/// The calling worker's slot index inside a job or a hook, and `None` on any other thread.
///
/// Indices stay below the highest capacity that the pool has had, and no two of a pool's jobs run
/// on one slot at once, so the index can pick a per-worker buffer. Never blocks or allocates.
///
/// ```
/// use handoff_pool::{Pool, current_slot};
///
/// let pool = Pool::builder().build()?;
/// assert_eq!(current_slot(), None);
/// assert_eq!(pool.try_reserve()?.spawn(current_slot).join()?, Some(0));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub fn current_slot() -> Option<usize> {
    match ROLE.with(Cell::get)?.1 {
        Role::Keeper => None,
        Role::Worker(index) | Role::Exiting(index) => Some(index),
    }
}
