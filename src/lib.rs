//! An elastic thread pool with no queue: a job goes straight to a worker, or straight back to you.
//!
//! ```
//! use handoff_pool::Pool;
//!
//! let pool = Pool::builder().max_capacity(4).build()?;
//! for request in 0..10 {
//!     if let Err(refused) = pool.try_start(move || println!("served {request}")) {
//!         println!("shed {request}: {refused}");
//!     }
//! }
//! pool.join_all();
//! # Ok::<(), handoff_pool::BuildError>(())
//! ```
//!
//! Getting a worker and using it are two steps, joined by a [`Permit`]. Any of the first column
//! goes with any of the second, and [`Pool::try_start`] is the shorthand for the top row.
//!
//! | Get a worker | Use it |
//! |---|---|
//! | [`Pool::try_reserve`]: now or not at all | [`Permit::start`]: run and forget |
//! | [`Pool::try_reserve_idle`]: without creating a thread | [`Permit::spawn`]: join or await the result |
//! | [`Pool::reserve`], [`Pool::reserve_timeout`]: block | [`Permit::name`], [`Permit::set_priority`]: for this job only |
//! | [`Pool::reserve_async`]: on any runtime | [`Permit::into_owned`]: keep it for later |
//!
//! For jobs that borrow, there is [`Pool::scope`].
//!
//! # Promises
//!
//! 1. **Exactly once.** An accepted job runs once, on a thread of its own, without waiting for
//!    another job. A refused job comes back unrun and undropped. Shutdown finishes what was
//!    accepted.
//! 2. **No false refusal.** Nobody gets [`Refusal::Full`] while jobs, permits and calls in progress
//!    number no more than the capacity. A job counts until it can be joined, which is a little
//!    after any signal that it sends itself.
//! 3. **What you joined is free.** When a [`JoinHandle`], a scope or [`Pool::join_all`] returns,
//!    the jobs' captures are dropped and their workers can be claimed.
//! 4. **Never over capacity.** Once [`Pool::add_capacity`] has returned, a new call succeeds only
//!    below the new capacity. Earlier jobs and permits stay valid.
//! 5. **The warm path is real-time safe.** With an idle worker, [`Pool::try_start`],
//!    [`Pool::try_reserve_idle`], [`Permit::start`] and dropping a plain permit take no lock, wait
//!    for no thread and make at most one system call. Up to [`MAX_INLINE_JOB`] they neither
//!    allocate nor free. The same goes for a `Full`.
//! 6. **It shrinks by itself.** A worker above the minimum goes soon after its idle time is up. One
//!    job at a time reuses one worker. At its minimum an idle pool wakes no thread, unless it is
//!    built with [`Spin::Always`].
//! 7. **A job leaves no trace.** Its panic, name and priority never reach the next job. Workers
//!    have the pool's CPU set, priority, scheduling policy and signal mask, whichever caller made
//!    the pool grow. Thread-locals do survive between jobs.
//! 8. **Waits end.** [`Pool::join_all`] waits only for earlier jobs, and [`Pool::shutdown`] wakes
//!    every waiter. Neither waits for an unused permit, or deadlocks inside a job.
//!
//! # Limits
//!
//! - A pool has up to [`MAX_CAPACITY`] workers and one more thread, the keeper.
//! - It does not survive `fork`.
//! - Wakers run on the pool's threads, after the worker is free again. A waker that blocks delays
//!   that worker's next job, and one that waits for a job of the same pool can deadlock.
//! - The crate is for Linux, macOS 11 and Windows 10 version 1703 (MSVC), or later.

mod builder;
mod error;
mod for_each;
mod handle;
mod permit;
mod pool;
mod reserve;
mod scope;
mod stats;
mod stop;

mod runtime;
mod slot;
mod sync;
#[cfg_attr(handoff_loom, path = "../loom-tests/sys.rs")]
mod sys;
mod table;

pub use builder::{Builder, default_pool};
pub use error::{BuildError, CapacityError, JoinError, Refusal, StartError, StillRunning};
pub use handle::JoinHandle;
pub use permit::Permit;
pub use pool::Pool;
pub use reserve::Reserve;
pub use runtime::current::current_slot;
pub use scope::Scope;
pub use slot::MAX_INLINE_JOB;
pub use stats::{Stats, WorkerInfo, WorkerState};
pub use stop::{stop_requested, wait_for_stop};
pub use sync::spin::Spin;
pub use sys::Priority;
pub use table::MAX_CAPACITY;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;
