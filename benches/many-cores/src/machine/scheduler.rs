//! Which thread runs where, and which acts next.
//!
//! Each core has a run queue. A woken thread takes an idle core if it can, its last one first, and
//! otherwise goes back to its last core, where it preempts a thread that has had a turn. Apart from
//! that, a thread keeps its core until it sleeps or yields, or its time slice ends. A core that
//! runs out of threads takes one from another queue.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::{CoreSet, cost};

pub type ThreadId = usize;

#[derive(Clone, Copy)]
pub struct Thread {
    pub clock: u64,
    pub core: usize,
    pub allowed: CoreSet,
    pub slice_end: u64,
    /// What it sleeps on.
    address: Option<usize>,
    /// Tells its one valid entry in `due` from timers that were cancelled.
    turn: u64,
}

#[derive(Default)]
struct Core {
    running: Option<ThreadId>,
    queue: VecDeque<ThreadId>,
}

pub struct Scheduler {
    pub threads: Vec<Thread>,
    cores: Vec<Core>,
    /// When each running thread acts next, and when each timer fires.
    due: BinaryHeap<Reverse<(u64, u64, ThreadId)>>,
    turns: u64,
    /// Oldest first.
    sleepers: Vec<ThreadId>,
}

impl Scheduler {
    pub fn new(cores: usize) -> Self {
        let cores = (0..cores).map(|_| Core::default()).collect();
        Self { threads: Vec::new(), cores, due: BinaryHeap::new(), turns: 0, sleepers: Vec::new() }
    }

    pub fn add(&mut self, allowed: CoreSet, now: u64) -> ThreadId {
        let core = allowed.trailing_zeros() as usize;
        self.threads.push(Thread {
            clock: now,
            core,
            allowed,
            slice_end: 0,
            address: None,
            turn: 0,
        });
        self.place(self.threads.len() - 1, now, false);
        self.threads.len() - 1
    }

    /// No other thread acts before this time.
    pub fn next_due(&self) -> u64 {
        self.due.peek().map_or(u64::MAX, |Reverse((time, ..))| *time)
    }

    /// The running thread that is furthest behind.
    pub fn next(&mut self) -> Option<ThreadId> {
        loop {
            let Reverse((time, turn, id)) = self.due.pop()?;
            match self.threads[id] {
                Thread { turn: valid, .. } if valid != turn => {}
                Thread { address: Some(_), .. } => self.wake(id, time),
                _ => return Some(id),
            }
        }
    }

    pub fn act_at(&mut self, id: ThreadId, time: u64) {
        self.turns += 1;
        self.threads[id].turn = self.turns;
        self.due.push(Reverse((time, self.turns, id)));
    }

    fn run_on(&mut self, id: ThreadId, core: usize, time: u64) {
        self.cores[core].running = Some(id);
        let thread = &mut self.threads[id];
        (thread.core, thread.clock, thread.slice_end) = (core, time, time + cost::TIME_SLICE);
        self.act_at(id, time);
    }

    fn place(&mut self, id: ThreadId, now: u64, may_preempt: bool) {
        let Thread { core: last, allowed, .. } = self.threads[id];
        let load = |&core: &usize| (self.cores[core].running.is_some(), core != last);
        let choices = (0..self.cores.len()).filter(|core| allowed & 1 << core != 0);
        let core = choices.min_by_key(load).expect("a thread is allowed some core");
        let Some(other) = self.cores[core].running else {
            return self.run_on(id, core, now + cost::LEAVE_IDLE);
        };
        let slice_end = &mut self.threads[other].slice_end;
        if may_preempt && now + cost::TIME_SLICE >= *slice_end + cost::SHORTEST_TURN {
            *slice_end = (*slice_end).min(now + cost::WAKE);
            self.cores[core].queue.push_front(id);
        } else {
            self.cores[core].queue.push_back(id);
        }
    }

    /// Passes the thread's core on.
    pub fn leave_core(&mut self, id: ThreadId) {
        let Thread { core, clock, .. } = self.threads[id];
        self.cores[core].running = None;
        let next = (core..self.cores.len()).chain(0..core).find_map(|other| {
            let queue = &mut self.cores[other].queue;
            queue.remove(queue.iter().position(|&id| self.threads[id].allowed & 1 << core != 0)?)
        });
        next.into_iter().for_each(|next| self.run_on(next, core, clock + cost::CONTEXT_SWITCH));
    }

    /// Returns whether the thread has lost its core.
    pub fn give_way(&mut self, id: ThreadId) -> bool {
        let Thread { core, clock, allowed, .. } = self.threads[id];
        self.threads[id].slice_end = clock + cost::TIME_SLICE;
        let must_leave = !self.cores[core].queue.is_empty() || allowed & 1 << core == 0;
        if must_leave {
            self.leave_core(id);
            self.place(id, clock, false);
        }
        must_leave
    }

    pub fn sleep(&mut self, id: ThreadId, address: usize, until: Option<u64>) {
        self.leave_core(id);
        self.threads[id].address = Some(address);
        self.sleepers.push(id);
        until.into_iter().for_each(|time| self.act_at(id, time));
    }

    pub fn sleeper_on(&self, address: usize) -> Option<ThreadId> {
        self.sleepers.iter().copied().find(|&id| self.threads[id].address == Some(address))
    }

    pub fn wake(&mut self, id: ThreadId, now: u64) {
        self.sleepers.retain(|&other| other != id);
        (self.threads[id].address, self.threads[id].turn) = (None, 0);
        self.place(id, now, true);
    }
}
