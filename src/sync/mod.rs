//! Ways to wait and to pass values, which know nothing of pools.
//!
//! Every sleep is on a futex word of its own, and never through `std::thread::park`, so each of
//! these also works on a thread that is being torn down.

mod beat;
pub(crate) mod blocked;
mod counter;
mod event;
mod latch;
mod once_slot;
pub(crate) mod panics;
mod per_process;
mod pollers;
pub(crate) mod spin;
mod time;

pub(crate) use beat::Beat;
pub(crate) use counter::{StripedCounter, thread_tag};
pub(crate) use event::Event;
pub(crate) use latch::{Completion, Latch};
pub(crate) use once_slot::OnceSlot;
pub(crate) use per_process::{PerProcess, ProcessLink};
pub(crate) use time::{AtomicTime, Intervals, Time};
