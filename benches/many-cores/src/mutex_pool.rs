//! The race's mutex design and polling mutex pool, step for step, at a fixed size.
//!
//! A start takes the pool's mutex, locks each worker in turn to ask whether it is idle, and signals
//! the first that is. What is left out favours them: they do no housekeeping, and their boxed jobs
//! and reference counts are free.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use crate::sys::{self, AtomicBool, AtomicUsize, Condvar, Mutex, ThreadHandle};

const BUDGET: u64 = 50_000;
const POLLS_PER_CLOCK_READING: u32 = 32;
const MAX_REST: u32 = 255;

enum Order {
    Run(Box<dyn FnOnce() + Send>),
    Exit,
}

#[derive(Default)]
struct Inbox {
    order: Option<Order>,
    is_asleep: bool,
}

/// In this order, all the words share one line.
#[derive(Default)]
#[repr(C)]
struct Worker {
    has_order: AtomicBool,
    ordered: Condvar,
    is_busy: Mutex<bool>,
    inbox: Mutex<Inbox>,
}

/// Workers poll for a while after a job, only on a spare CPU, and less often after each miss.
struct Polling {
    spare_cpus: usize,
    polling: CachePadded<AtomicUsize>,
    waking: CachePadded<AtomicUsize>,
}

#[derive(Default)]
struct Backoff {
    rest: u32,
    next_rest: u32,
}

impl Polling {
    fn poll(&self, backoff: &mut Backoff, is_ready: impl Fn() -> bool) {
        if backoff.rest > 0 {
            backoff.rest -= 1;
            return;
        }
        let (others, end) = (self.polling.fetch_add(1, Relaxed), sys::nanos() + BUDGET);
        *backoff = loop {
            if (0..POLLS_PER_CLOCK_READING).map(|_| sys::spin_loop()).any(|()| is_ready()) {
                break Backoff::default();
            }
            if sys::nanos() >= end || others + self.waking.load(Relaxed) >= self.spare_cpus {
                let rest = backoff.next_rest;
                break Backoff { rest, next_rest: (2 * rest + 1).min(MAX_REST) };
            }
        };
        self.polling.fetch_sub(1, Relaxed);
    }
}

struct Shared {
    lock: CachePadded<Mutex<()>>,
    workers: Vec<CachePadded<Worker>>,
    polling: Option<Polling>,
}

impl Shared {
    fn order(&self, worker: &Worker, order: Order) {
        let mut inbox = worker.inbox.lock();
        inbox.order = Some(order);
        let is_asleep = inbox.is_asleep;
        if let (Some(polling), true) = (&self.polling, is_asleep) {
            polling.waking.fetch_add(1, Relaxed);
        }
        drop(inbox);
        worker.has_order.store(true, Relaxed);
        if is_asleep || self.polling.is_none() {
            worker.ordered.notify_one();
        }
    }

    fn next_order(&self, worker: &Worker, backoff: &mut Backoff) -> Order {
        if let Some(polling) = &self.polling {
            polling.poll(backoff, || worker.has_order.load(Relaxed));
        }
        let mut inbox = worker.inbox.lock();
        while inbox.order.is_none() {
            inbox.is_asleep = true;
            inbox = worker.ordered.wait(inbox);
        }
        if let (true, Some(polling)) = (std::mem::take(&mut inbox.is_asleep), &self.polling) {
            polling.waking.fetch_sub(1, Relaxed);
        }
        inbox.order.take().expect("checked above")
    }

    fn work(&self, index: usize) {
        let worker = &self.workers[index];
        let mut backoff = Backoff::default();
        while let Order::Run(job) = self.next_order(worker, &mut backoff) {
            job();
            worker.has_order.store(false, Relaxed);
            *worker.is_busy.lock() = false;
        }
    }

    fn try_order(&self, order: Order) -> bool {
        let is_claimed =
            |worker: &&CachePadded<Worker>| !std::mem::replace(&mut *worker.is_busy.lock(), true);
        let lock = self.lock.lock();
        let worker = self.workers.iter().find(is_claimed);
        drop(lock);
        worker.map(|worker| self.order(worker, order)).is_some()
    }
}

pub struct MutexPool {
    shared: Arc<Shared>,
    threads: Vec<ThreadHandle>,
}

impl MutexPool {
    pub fn new(workers: usize, polls: bool) -> Self {
        let (lock, polling, waking) = Default::default();
        let shared = Arc::new(Shared {
            lock,
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
            polling: polls.then(|| Polling { spare_cpus: sys::cpu_count() - 1, polling, waking }),
        });
        let start = |index| {
            let shared = Arc::clone(&shared);
            ThreadHandle::new(move || shared.work(index))
        };
        Self { threads: (0..workers).map(start).collect(), shared }
    }

    pub fn try_start(&self, job: impl FnOnce() + Send + 'static) -> bool {
        self.shared.try_order(Order::Run(Box::new(job)))
    }
}

impl Drop for MutexPool {
    fn drop(&mut self) {
        for _ in &self.threads {
            while !self.shared.try_order(Order::Exit) {
                sys::yield_now();
            }
        }
        self.threads.drain(..).for_each(ThreadHandle::join);
    }
}
