//! Creating a thread, and joining it with or without waiting.
//!
//! Threads are std's, which gives them a name in panics and a message if the stack overflows. But
//! std takes a process-wide lock before and after a thread's body. If a `fork` catches one of our
//! threads there, the lock may stay held in the child, which then creates its threads without std.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::os::unix::thread::{JoinHandleExt, RawPthread};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{io, ptr, thread};

use super::check_code;
use super::exit::ExitWatch;
use crate::sys::Mutex;

/// How many `MayHoldStdLock` there are. Those of a parent's threads stay counted for good.
static POSSIBLE_HOLDERS: AtomicUsize = AtomicUsize::new(0);
static AVOIDS_STD: AtomicBool = AtomicBool::new(false);

/// For the child of a `fork`. Async-signal-safe.
pub(super) fn note_fork() {
    AVOIDS_STD.store(POSSIBLE_HOLDERS.load(Relaxed) > 0, Relaxed);
}

/// Lives while a thread is starting, and again while it is ending.
struct MayHoldStdLock;

impl MayHoldStdLock {
    fn new() -> Self {
        // ORDERING: a child that sees the lock held must see this, and not yet the subtraction.
        // NOT MODELLED: loom runs a stand-in for this file.
        POSSIBLE_HOLDERS.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for MayHoldStdLock {
    fn drop(&mut self) {
        // ORDERING: see `new`.
        // NOT MODELLED: loom runs a stand-in for this file.
        POSSIBLE_HOLDERS.fetch_sub(1, SeqCst);
    }
}

pub(in crate::sys) fn spawn(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    let (exit, body) = ExitWatch::around(body)?;
    let thread = if AVOIDS_STD.load(Relaxed) {
        spawn_without_std(stack_size, body)?
    } else {
        spawn_with_std(name, stack_size, body)?
    };
    Ok(ThreadHandle { thread: Pthread(thread), exit })
}

fn spawn_with_std(
    name: String,
    stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<RawPthread> {
    thread_local! {
        // Destructors run after std is done with its lock, whether or not the thread is joined.
        static ENDING: MayHoldStdLock = MayHoldStdLock::new();
    }
    let body = Arc::new(Mutex(Some(body).into()));
    let (starting, for_thread) = (MayHoldStdLock::new(), Arc::clone(&body));
    let run = move || {
        let body = for_thread.lock().take().expect("the thread was created");
        drop((starting, for_thread));
        body();
        ENDING.with(|_| ());
    };
    let builder = thread::Builder::new().name(name).stack_size(stack_size);
    match catch_unwind(AssertUnwindSafe(|| builder.spawn(run))) {
        Ok(thread) => Ok(thread?.into_pthread_t()),
        // Rust 1.85 panics if the calling thread is exiting.
        Err(_) => spawn_without_std(stack_size, body.lock().take().expect("no thread was created")),
    }
}

#[cold]
fn spawn_without_std<F: FnOnce() + Send + 'static>(
    stack_size: usize,
    body: F,
) -> io::Result<RawPthread> {
    extern "C" fn run<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: this is the box made below, which is the new thread's alone.
        let body = unsafe { Box::<F>::from_raw(body.cast()) };
        body();
        ptr::null_mut()
    }
    // Some systems take only whole pages, and none has larger ones than this.
    let stack_size = stack_size.next_multiple_of(64 << 10);
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let attributes = attributes.as_mut_ptr();
    // SAFETY: the attributes stay in place, and are used only between their `init` and `destroy`.
    // The box goes to the thread if there is one, and only then is its id read.
    unsafe {
        check_code(libc::pthread_attr_init(attributes))?;
        let body = Box::into_raw(Box::new(body));
        let created =
            check_code(libc::pthread_attr_setstacksize(attributes, stack_size)).and_then(|()| {
                check_code(libc::pthread_create(
                    thread.as_mut_ptr(),
                    attributes,
                    run::<F>,
                    body.cast(),
                ))
            });
        libc::pthread_attr_destroy(attributes);
        created.inspect_err(|_| drop(Box::from_raw(body)))?;
        Ok(thread.assume_init() as _)
    }
}

/// A thread that is neither joined nor detached.
struct Pthread(RawPthread);

impl Drop for Pthread {
    fn drop(&mut self) {
        // SAFETY: the thread is joinable, and is not used again.
        unsafe { libc::pthread_detach(self.0 as _) };
    }
}

/// Dropping this detaches the thread, whose stack is then freed when it exits.
pub(crate) struct ThreadHandle {
    thread: Pthread,
    exit: ExitWatch,
}

impl ThreadHandle {
    /// Waits until the thread has exited, destructors included, and frees its stack.
    pub(crate) fn join(self) {
        // SAFETY: the thread is joinable, and is not used again.
        unsafe { libc::pthread_join(self.thread.0 as _, ptr::null_mut()) };
        mem::forget(self.thread);
    }

    /// As `join`, if that needs no waiting.
    pub(crate) fn try_join(self) -> Result<(), Self> {
        // SAFETY: the thread is joinable, and is used again only if it still is.
        if !unsafe { self.exit.try_join(self.thread.0 as _) } {
            return Err(self);
        }
        mem::forget(self.thread);
        Ok(())
    }
}

/// How many CPUs the calling thread can use.
pub(crate) fn cpu_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
