//! The state that a pool shares, and what calls and threads do with it.
//!
//! A call passes the gate and claims an idle worker (`acquire`). If the gate is full it may wait in
//! line (`line`), and if no worker is idle it asks the keeper for one (`growth`, `keeper`). A
//! worker runs what is posted to its slot (`worker`), and polls or sleeps in between (`idle`).
//! `lifecycle` is the one home of a worker's creation, count and retirement, and `threads` holds
//! its handle until it is joined. `join_all` and `shutdown` wait for the rest.

pub(crate) mod acquire;
pub(crate) mod config;
pub(crate) mod current;
pub(crate) mod growth;
mod idle;
pub(crate) mod join_all;
pub(crate) mod keeper;
pub(crate) mod lifecycle;
pub(crate) mod line;
mod names;
pub(crate) mod priority;
mod shared;
pub(crate) mod shutdown;
pub(crate) mod threads;
mod worker;

pub(crate) use shared::Shared;
