//! The two physical limits: one bare cache line with a thread spinning on it, and one bare futex.
//! Neither can carry a closure, only a word for a fixed function.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::{hint, thread};

use crossbeam_utils::CachePadded;

const STOP: u64 = u64::MAX;

#[derive(Default)]
struct Line {
    word: AtomicU64,
    sent: AtomicU32,
}

pub struct Limit {
    line: Arc<CachePadded<Line>>,
    /// On a line of its own, so that a send does not read the shared one.
    sent_here: CachePadded<AtomicU32>,
    sleeps: bool,
    thread: Option<thread::JoinHandle<()>>,
}

impl Limit {
    pub fn new(sleeps: bool, receive: fn(u64)) -> Self {
        let line = Arc::<CachePadded<Line>>::default();
        let theirs = Arc::clone(&line);
        let thread = thread::spawn(move || {
            let mut seen = 0;
            loop {
                match theirs.sent.load(Acquire) {
                    sent if sent != seen => match theirs.word.load(Relaxed) {
                        STOP => return,
                        word => {
                            receive(word);
                            seen = sent;
                        }
                    },
                    _ if sleeps => atomic_wait::wait(&theirs.sent, seen),
                    _ => hint::spin_loop(),
                }
            }
        });
        Self { line, sent_here: CachePadded::default(), sleeps, thread: Some(thread) }
    }

    /// For one sender. A word that has not been received yet is overwritten.
    pub fn send(&self, word: u64) {
        let sent = self.sent_here.load(Relaxed) + 1;
        self.sent_here.store(sent, Relaxed);
        self.line.word.store(word, Relaxed);
        self.line.sent.store(sent, Release);
        if self.sleeps {
            atomic_wait::wake_one(&self.line.sent);
        }
    }
}

impl Drop for Limit {
    fn drop(&mut self) {
        self.send(STOP);
        self.thread.take().unwrap().join().unwrap();
    }
}
