//! Running user code so that no panic unwinds through the pool.

use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::sys::AtomicU64;

pub(crate) type Payload = Box<dyn Any + Send>;
pub(crate) type Handler = Arc<dyn Fn(Payload) + Send + Sync>;

pub(crate) struct Panics {
    handler: Option<Handler>,
    panicked_jobs: AtomicU64,
}

impl Panics {
    pub(crate) fn new(handler: Option<Handler>) -> Self {
        Self { handler, panicked_jobs: AtomicU64::new(0) }
    }

    pub(crate) fn panicked_jobs(&self) -> u64 {
        self.panicked_jobs.load(Relaxed)
    }

    /// Runs a job, and counts it if it panics.
    #[inline]
    pub(crate) fn run_job<T>(&self, job: impl FnOnce() -> T) -> Result<T, Payload> {
        catch(job).inspect_err(|_| {
            self.panicked_jobs.fetch_add(1, Relaxed);
        })
    }

    /// Runs user code that is not a job: a hook, a waker or a destructor.
    #[inline]
    pub(crate) fn contain(&self, code: impl FnOnce()) {
        if let Err(payload) = catch(code) {
            self.report(payload);
        }
    }

    /// Hands a panic that nobody will join to the handler.
    #[cold]
    pub(crate) fn report(&self, payload: Payload) {
        match &self.handler {
            Some(handler) => catch(|| handler(payload)).unwrap_or_else(discard),
            None => discard(payload),
        }
    }
}

/// SOUNDNESS: jobs that borrow rely on this to consume `code`, and never to unwind.
#[inline]
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Payload> {
    // As with a thread, whoever shares state with the code deals with its panic.
    catch_unwind(AssertUnwindSafe(code))
}

/// Drops a payload whose destructor may panic, with a payload whose destructor may panic, and so
/// on.
#[cold]
pub(crate) fn discard(mut payload: Payload) {
    for _ in 0..8 {
        match catch(|| drop(payload)) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    // The chain may never end, and a leak is better than a lost worker.
    mem::forget(payload);
}
