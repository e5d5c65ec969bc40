//! A type-erased closure, stored in place.

use std::mem::MaybeUninit;
use std::sync::Arc;

use crate::sync::Completion;
use crate::sync::panics::Panics;

/// The largest closure, in bytes, that is handed to a worker without an allocation.
///
/// Its alignment must be 16 or less. Any other closure is boxed once the pool has accepted it.
pub const MAX_INLINE_JOB: usize = 48;

/// What the worker signals once it has freed its slot.
pub(crate) type Signal = Option<Arc<dyn Completion>>;

/// A user's job, and the pool's code around it. That code must not unwind.
pub(crate) struct Task<J, R> {
    job: J,
    run: R,
}

pub(crate) trait Run<J>: FnOnce(J, &Panics) -> Signal + Send {}
impl<J, R: FnOnce(J, &Panics) -> Signal + Send> Run<J> for R {}

impl<J: Send, R: Run<J>> Task<J, R> {
    #[inline]
    pub(crate) fn new(job: J, run: R) -> Self
    where
        J: 'static,
        R: 'static,
    {
        Self { job, run }
    }

    /// # Safety
    ///
    /// What `job` and `run` borrow must stay alive until `run` has returned, or until it is certain
    /// that it will never be called.
    #[inline]
    pub(crate) unsafe fn borrowing(job: J, run: R) -> Self {
        Self { job, run }
    }
}

/// Runs a job that nobody will join.
#[inline]
pub(crate) fn run_detached(job: impl FnOnce(), panics: &Panics) -> Signal {
    if let Err(payload) = panics.run_job(job) {
        panics.report(payload);
    }
    None
}

/// Room for a job and one pointer of the pool's. Only a large scoped job reaches the last 16 bytes,
/// which lie in the slot's second cache line. Closures are only moved in and out, never used in
/// place, so this needs no alignment.
type Storage = MaybeUninit<[u8; MAX_INLINE_JOB + 16]>;

/// Holds one task. A task that is never run is leaked, and the pool runs every one.
#[repr(C)]
pub(crate) struct JobCell {
    /// Set only while `storage` holds the closure type that it was made for.
    call: Option<unsafe fn(&Storage, &Panics) -> Signal>,
    storage: Storage,
}

impl JobCell {
    pub(crate) fn new() -> Self {
        Self { call: None, storage: Storage::uninit() }
    }

    #[inline]
    pub(crate) fn put<J: Send, R: Run<J>>(&mut self, Task { job, run }: Task<J, R>) {
        if size_of::<J>() <= MAX_INLINE_JOB && align_of::<J>() <= 16 {
            self.store(move |panics| run(job, panics));
        } else {
            let job = Box::new(job);
            self.store(move |panics| run(*job, panics));
        }
    }

    #[inline]
    fn store<F: FnOnce(&Panics) -> Signal + Send>(&mut self, closure: F) {
        /// # Safety
        ///
        /// `storage` must hold an `F`, which this moves out.
        unsafe fn call<F: FnOnce(&Panics) -> Signal>(storage: &Storage, panics: &Panics) -> Signal {
            // SAFETY: the caller's promise.
            let closure = unsafe { storage.as_ptr().cast::<F>().read_unaligned() };
            closure(panics)
        }

        assert!(size_of::<F>() <= size_of::<Storage>());
        // SAFETY: it fits, and `MaybeUninit` keeps any bytes, padding and pointers included.
        unsafe { self.storage.as_mut_ptr().cast::<F>().write_unaligned(closure) };
        self.call = Some(call::<F>);
    }

    #[inline]
    pub(crate) fn run(&mut self, panics: &Panics) -> Signal {
        let call = self.call.take().expect("a posted slot holds a task");
        // SAFETY: `store` made `call` for the closure in `storage`, and taking it prevents a second
        // move. The closure is `Send`, and `Task`'s constructors vouch for its lifetime.
        unsafe { call(&self.storage, panics) }
    }
}
