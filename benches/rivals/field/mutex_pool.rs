//! The mutex design: the algorithm of `Poco::ThreadPool`, on Rust's own futex-based locks.
//!
//! A start takes the pool's mutex and walks the workers, locking each to ask whether it is idle. It
//! takes the first idle one or creates one, and signals that worker's own event. Every 32nd start
//! does the housekeeping. POCO cannot wait for a worker; `poll_start` adds that for comparison, and
//! costs the other calls one atomic load.
//!
//! With [`Polling`], a worker polls before it sleeps, and is signalled only if it is asleep.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::os;
use super::polling::{Backoff, Polling};

const IDLE_TIME: Duration = Duration::from_secs(60);

enum Order {
    Run(Box<dyn FnOnce() + Send>, Option<&'static CStr>),
    Exit,
}

#[derive(Default)]
struct Inbox {
    order: Option<Order>,
    is_asleep: bool,
}

struct Worker {
    /// `None` while it is busy.
    idle_since: Mutex<Option<Instant>>,
    inbox: Mutex<Inbox>,
    ordered: Condvar,
    /// What a polling worker watches, so that it leaves the lock to the caller.
    has_order: AtomicBool,
    polling: Option<Arc<Polling>>,
}

#[derive(Default)]
struct Waiters {
    count: AtomicUsize,
    wakers: Mutex<VecDeque<Waker>>,
}

impl Worker {
    fn order(&self, order: Order) {
        let mut inbox = self.inbox.lock().unwrap();
        inbox.order = Some(order);
        let is_asleep = inbox.is_asleep;
        if let (Some(polling), true) = (&self.polling, is_asleep) {
            polling.note_wake();
        }
        drop(inbox);
        self.has_order.store(true, Relaxed);
        if is_asleep || self.polling.is_none() {
            self.ordered.notify_one();
        }
    }

    fn next_order(&self, backoff: &mut Backoff) -> Order {
        if let Some(polling) = &self.polling {
            polling.poll(backoff, || self.has_order.load(Relaxed));
        }
        let mut inbox = self.inbox.lock().unwrap();
        if inbox.order.is_none() {
            inbox.is_asleep = true;
            inbox = self.ordered.wait_while(inbox, |inbox| inbox.order.is_none()).unwrap();
            inbox.is_asleep = false;
            self.polling.iter().for_each(|polling| polling.note_awake());
        }
        inbox.order.take().unwrap()
    }

    fn work(&self, waiters: &Waiters) {
        let mut backoff = Backoff::default();
        while let Order::Run(job, name) = self.next_order(&mut backoff) {
            name.inspect(|name| os::set_thread_name(name));
            job();
            name.inspect(|_| os::set_thread_name(c"mutex"));
            self.has_order.store(false, Relaxed);
            *self.idle_since.lock().unwrap() = Some(Instant::now());
            if waiters.count.load(SeqCst) > 0 {
                let waker = waiters.wakers.lock().unwrap().pop_front();
                if let Some(waker) = waker {
                    waiters.count.fetch_sub(1, SeqCst);
                    waker.wake();
                }
            }
        }
    }
}

struct Thread(Arc<Worker>, Option<JoinHandle<()>>);

impl Thread {
    fn new(waiters: &Arc<Waiters>, polling: &Option<Arc<Polling>>) -> Self {
        let (idle_since, waiters) = (Mutex::new(Some(Instant::now())), Arc::clone(waiters));
        let worker = Arc::new(Worker {
            idle_since,
            inbox: Mutex::default(),
            ordered: Condvar::new(),
            has_order: AtomicBool::new(false),
            polling: polling.clone(),
        });
        Self(Arc::clone(&worker), Some(thread::spawn(move || worker.work(&waiters))))
    }

    fn idle_since(&self) -> Option<Instant> {
        *self.0.idle_since.lock().unwrap()
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        while self.idle_since().is_none() {
            thread::yield_now();
        }
        self.0.order(Order::Exit);
        self.1.take().unwrap().join().unwrap();
    }
}

struct Threads {
    all: Vec<Thread>,
    starts: u32,
}

pub struct MutexPool {
    threads: Mutex<Threads>,
    waiters: Arc<Waiters>,
    polling: Option<Arc<Polling>>,
    min: usize,
    max: usize,
}

impl MutexPool {
    pub fn new(min: usize, max: usize, polling: Option<Polling>) -> Self {
        let (waiters, polling) = (Arc::default(), polling.map(Arc::new));
        let all = (0..min).map(|_| Thread::new(&waiters, &polling)).collect();
        Self { threads: Mutex::new(Threads { all, starts: 0 }), waiters, polling, min, max }
    }

    fn housekeep(&self, threads: &mut Vec<Thread>) {
        let mut surplus = threads.len().saturating_sub(self.min);
        if surplus > 0 {
            let now = Instant::now();
            threads.retain(|thread| {
                let goes =
                    surplus > 0 && thread.idle_since().is_some_and(|since| now - since > IDLE_TIME);
                surplus -= usize::from(goes);
                !goes
            });
        }
    }

    fn acquire(&self) -> Option<Arc<Worker>> {
        let threads = &mut *self.threads.lock().unwrap();
        threads.starts += 1;
        if threads.starts % 32 == 0 {
            self.housekeep(&mut threads.all);
        }
        let claim = |thread: &Thread| {
            thread.0.idle_since.lock().unwrap().take().map(|_| Arc::clone(&thread.0))
        };
        threads.all.iter().find_map(claim).or_else(|| {
            (threads.all.len() < self.max)
                .then(|| threads.all.push(Thread::new(&self.waiters, &self.polling)))?;
            claim(threads.all.last()?)
        })
    }

    pub fn try_start<F: FnOnce() + Send + 'static>(
        &self,
        job: F,
        name: Option<&'static CStr>,
    ) -> Result<(), F> {
        match self.acquire() {
            Some(worker) => worker.order(Order::Run(Box::new(job), name)),
            None => return Err(job),
        }
        Ok(())
    }

    /// As `try_start`, but if the job comes back, `waker` is woken when a worker is free.
    pub fn poll_start<F: FnOnce() + Send + 'static>(&self, job: F, waker: &Waker) -> Result<(), F> {
        let Err(job) = self.try_start(job, None) else { return Ok(()) };
        // Held across the second try, so that a waiter that succeeds leaves no stale waker.
        let mut wakers = self.waiters.wakers.lock().unwrap();
        self.waiters.count.fetch_add(1, SeqCst);
        let outcome = self.try_start(job, None);
        match outcome {
            Ok(()) => _ = self.waiters.count.fetch_sub(1, SeqCst),
            Err(_) => wakers.push_back(waker.clone()),
        }
        outcome
    }

    pub fn collect(&self) {
        self.housekeep(&mut self.threads.lock().unwrap().all);
    }

    /// Allocated, used, capacity and available.
    pub fn counts(&self) -> [usize; 4] {
        let threads = self.threads.lock().unwrap();
        let used = threads.all.iter().filter(|thread| thread.idle_since().is_none()).count();
        [threads.all.len(), used, self.max, self.max - used]
    }
}
