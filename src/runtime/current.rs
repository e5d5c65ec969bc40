//! What the calling thread is to a pool.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::{self, advisory::AtomicUsize};

/// Unlike an address, this is not reused while a thread of a dropped pool is still exiting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PoolId(usize);

impl PoolId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Keeper,
    Worker(usize),
    /// A worker that has given up this slot, which may already have another.
    Exiting(usize),
}

sys::thread_local! {
    // Has no destructor, so it stays readable while other thread-locals run theirs.
    static CURRENT: Cell<Option<(PoolId, Role)>> = const { Cell::new(None) };
}

pub(crate) fn set_role(pool: PoolId, role: Role) {
    CURRENT.with(|current| current.set(Some((pool, role))));
}

pub(crate) fn role_in(pool: PoolId) -> Option<Role> {
    let (own_pool, role) = CURRENT.with(Cell::get)?;
    (own_pool == pool).then_some(role)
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
    match CURRENT.with(Cell::get)?.1 {
        Role::Keeper => None,
        Role::Worker(index) | Role::Exiting(index) => Some(index),
    }
}
