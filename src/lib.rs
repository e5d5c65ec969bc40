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
//! | [`Pool::reserve_async`], [`Pool::reserve_owned`]: on any runtime | [`Permit::into_owned`]: keep it for later |
//!
//! | For | See |
//! |---|---|
//! | Jobs that borrow | [`Pool::scope`] |
//! | A loop with a deadline | [`Pool::for_each_mut`], [`Builder::real_time`], [`Builder::spare_workers`], [`Pool::warm`] |
//! | A service | [`Builder::max_waiters`], [`Pool::stats`], [`Pool::resize`], [`JoinHandle::request_stop`], [`Pool::shutdown_async`] |
//!
//! # Promises
//!
//! 1. **Exactly once.** An accepted job runs once, on a thread of its own, without waiting for
//!    another job. A refused job comes back unrun and undropped. Shutdown finishes what was
//!    accepted.
//! 2. **No false refusal.** Nobody gets [`Refusal::Full`] while jobs, permits and calls in progress
//!    number no more than the capacity. A waiter is such a call unless it has lapsed. A job counts
//!    until it can be joined, which is a little after any signal that it sends itself.
//! 3. **What you joined is free.** When a [`JoinHandle`], a scope or [`Pool::join_all`] returns,
//!    the jobs' captures are dropped and their workers can be claimed. A worker that had to be
//!    replaced has been by then, unless the system refused a thread.
//! 4. **Never over capacity.** Once [`Pool::resize`] or [`Pool::add_capacity`] has returned, a new
//!    call succeeds only below the new capacity. Earlier jobs and permits stay valid.
//! 5. **The warm path is real-time safe.** With an idle worker, [`Pool::try_start`],
//!    [`Pool::try_reserve_idle`], [`Permit::start`] and dropping a plain permit take no lock, wait
//!    for no thread and make at most one system call. Up to [`MAX_INLINE_JOB`] they neither
//!    allocate nor free. The same goes for a `Full`.
//! 6. **It shrinks by itself.** A worker above the minimum and the spares goes soon after its idle
//!    time is up. One job at a time reuses one worker. At its minimum an idle pool wakes no thread,
//!    from a few periods after its last job on, unless it is kept [warm](Pool::warm) or built with
//!    [`Spin::Always`].
//! 7. **A job leaves no trace.** Its panic, and the name and priority from its permit, never reach
//!    the next job. A worker inherits from the building thread, whichever caller made the pool
//!    grow. Thread-locals survive between jobs, as does whatever else a job does to its own thread.
//! 8. **Waits end.** Waiters are served oldest first, and [`Pool::shutdown`] wakes them all.
//!    [`Pool::join_all`] waits only for earlier jobs. Neither waits for an unused permit, or
//!    deadlocks inside a job. A timed call returns within 50 ms of its limit.
//!
//! # After `fork`
//!
//! In the child, a pool has the same settings and none of the parent's jobs, and makes new threads
//! on first use. Calls that never create a thread find no worker until another call has made one.
//! Workers have the pool's CPU set, priority, policy and signal mask, and the rest from that first
//! caller. An older [`Permit`] still runs its job, and joining a job that was unfinished at the
//! fork gives a [`JoinError`]. The parent notices nothing.
//!
//! # Limits
//!
//! - A pool has up to [`MAX_CAPACITY`] workers and one more thread, the keeper. Where the system
//!   runs out of threads, mappings or address space first, growth gives [`Refusal::Spawn`].
//! - Wakers run on the pool's threads, and must not block. On a worker that would delay its next
//!   job, and on the keeper all growth.
//! - On Apple's systems and Android, and in a library loaded with `dlopen`, the system may allocate
//!   a thread's thread-local storage during its first calls. Promise 5 cannot cover that.
//! - On Windows no thread can start or exit while any runs its thread-local destructors, so a slow
//!   one holds up growth and shutdown. Inside one, a shutdown waits only for the jobs, and a call
//!   that needs a new thread fails. Shut a pool down before unloading the library that holds it.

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
