//! The shared state, and what calls and threads do with it.

pub(crate) mod acquire;
pub(crate) mod current;
pub(crate) mod drain;
pub(crate) mod exits;
pub(crate) mod keeper;
pub(crate) mod launch;
pub(crate) mod names;
pub(crate) mod priority;
pub(crate) mod retire;
pub(crate) mod shared;
pub(crate) mod worker;
pub(crate) mod worker_count;
