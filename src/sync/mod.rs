//! Ways to wait, which know nothing of pools.

pub(crate) mod latch;
pub(crate) mod notify;
pub(crate) mod once_slot;
pub(crate) mod panics;
pub(crate) mod spin;
pub(crate) mod swap_cell;
pub(crate) mod wait_list;
pub(crate) mod waiter;
