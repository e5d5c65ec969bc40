//! Threads whose creation can fail, and parking that does not clash with loom's `join`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use super::atomic::Site;
use super::script;

#[derive(Default)]
struct Parker {
    token: loom::sync::atomic::AtomicBool,
    site: Site,
}

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<Parker>);

loom::thread_local!(static CURRENT: Thread = Thread::default());

pub(crate) fn current_thread() -> Thread {
    CURRENT.with(Thread::clone)
}

impl Thread {
    pub(crate) fn unpark(&self) {
        self.0.token.swap(true, Release);
        self.0.site.wake();
    }
}

pub(crate) fn park(deadline: Option<Instant>) {
    let Thread(parker) = current_thread();
    script::with(|script| script.parks += 1);
    while !parker.token.swap(false, Acquire) {
        if let Some(deadline) = deadline.filter(|_| script::with(|script| script.timers_fire)) {
            let wait = deadline.saturating_duration_since(script::now());
            script::with(|script| script.elapsed += wait);
            return loom::thread::yield_now();
        }
        parker.site.sleep();
    }
}

pub(crate) struct ThreadHandle(loom::thread::JoinHandle<()>);

impl ThreadHandle {
    pub(crate) fn join(self) -> std::thread::Result<()> {
        let result = self.0.join();
        script::with(|script| script.unjoined_threads -= 1);
        result
    }
}

pub(crate) fn spawn(
    _name: String,
    _stack_size: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<ThreadHandle> {
    if script::take(|script| &mut script.failing_spawns) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    script::with(|script| script.unjoined_threads += 1);
    let body = || {
        body();
        script::with(|script| script.exited_threads += 1);
    };
    loom::thread::Builder::new().stack_size(1 << 15).spawn(body).map(ThreadHandle)
}
