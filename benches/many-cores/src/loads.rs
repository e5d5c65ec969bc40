//! Round trips, floods and uneven jobs, on the simulated machine.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use fastrand::Rng;

use crate::machine::{self, Counts};
use crate::mutex_pool::MutexPool;
use crate::pool::Pool;
use crate::sys::{self, AtomicU64, ThreadHandle};

/// When the callers begin. The pools are built and asleep by then.
const START: u64 = 5_000_000;
/// How long they call before anything is counted, and then while it is, on one core. A larger
/// machine does as much in less time.
const WARM_UP: u64 = 64_000_000;
const COUNTED: u64 = 96_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Design {
    Handoff,
    Mutex,
    PollingMutex,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Calls {
    /// Each caller waits for its empty job before it starts the next.
    RoundTrip,
    /// Each caller starts jobs of this many ticks as fast as they are accepted.
    Flood(u64),
    /// Jobs of this many ticks on average come at random times, and would keep half of the other
    /// cores busy. A caller works between its calls, and sheds a job that is refused.
    Uneven(u64),
    /// Likewise, from callers that sleep between their calls. The jobs get half of all cores.
    Sleeping(u64),
}

/// One pool and its callers, on cores of their own. The pool has a worker for each, and at least 4.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Load {
    pub design: Design,
    pub calls: Calls,
    pub cores: usize,
    pub callers: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    /// Jobs per tick, or for uneven jobs, per tick of dispatch. It means something only beside
    /// another load's.
    pub speed: f64,
    // Per job.
    pub transfers: f64,
    pub failed_cases: f64,
    pub wakes: f64,
}

type TryStart = dyn Fn(Job) -> bool;

struct Job {
    ticks: u64,
    called_at: u64,
    done: Arc<CachePadded<AtomicU64>>,
}

impl Job {
    fn run(self) {
        let dispatch = machine::now() - self.called_at;
        machine::spend(self.ticks);
        machine::count(1, |counts| &mut counts.jobs);
        machine::count(dispatch, |counts| &mut counts.dispatch_ticks);
        self.done.fetch_add(1, Release);
    }
}

/// Polls briefly and then yields, as the race does.
fn wait_for(done: &AtomicU64, jobs: u64) {
    for step in (0..).take_while(|_| done.load(Acquire) < jobs) {
        match step {
            0..=6 => (0..1 << step).for_each(|_| sys::spin_loop()),
            _ => sys::yield_now(),
        }
    }
}

impl Load {
    fn call(self, caller: usize, try_start: &TryStart, end: u64) {
        let mut rng = Rng::with_seed(caller as u64);
        let done = Arc::new(CachePadded::new(AtomicU64::new(0)));
        let start = |ticks| try_start(Job { ticks, called_at: machine::now(), done: done.clone() });
        let insist = |ticks| {
            while !start(ticks) {
                sys::yield_now();
            }
        };
        let mut at_random = |ticks, cores_for_jobs: usize, wait: fn(u64)| {
            let gap = 2 * ticks * self.callers as u64 / cores_for_jobs as u64;
            wait(rng.u64(..=2 * gap));
            start(rng.u64(..=2 * ticks));
        };
        let sleep = |ticks| sys::sleep(Duration::from_nanos(ticks));
        machine::leave_uncounted(&**done);
        sleep(START - machine::now());
        for started in (1..).take_while(|_| machine::now() < end) {
            match self.calls {
                Calls::RoundTrip => {
                    insist(0);
                    wait_for(&done, started);
                }
                Calls::Flood(ticks) => insist(ticks),
                Calls::Uneven(ticks) => at_random(ticks, self.cores - self.callers, machine::spend),
                Calls::Sleeping(ticks) => at_random(ticks, self.cores, sleep),
            }
        }
    }

    fn build(self) -> Rc<TryStart> {
        let workers = self.cores.max(4);
        if self.design == Design::Handoff {
            let pool = Pool::builder().min_capacity(workers).max_capacity(workers).build().unwrap();
            return Rc::new(move |job| pool.try_start(|| job.run()).is_ok());
        }
        let pool = MutexPool::new(workers, self.design == Design::PollingMutex);
        Rc::new(move |job| pool.try_start(|| job.run()))
    }

    fn run_on(self, cores: Range<usize>, end: u64) {
        machine::allow_cores(machine::core_set(cores));
        let pool = self.build();
        let start_caller = |caller| {
            let pool = Rc::clone(&pool);
            ThreadHandle::new(move || self.call(caller, &*pool, end))
        };
        let callers: Vec<_> = (0..self.callers).map(start_caller).collect();
        callers.into_iter().for_each(ThreadHandle::join);
    }

    /// This load's figures while `neighbour` runs in the same process, on further cores.
    pub fn run(self, neighbour: Option<Load>) -> Figures {
        let all_cores = self.cores + neighbour.map_or(0, |load| load.cores);
        let [warm_up, counted] = [WARM_UP, COUNTED].map(|time| time / self.cores.max(4) as u64);
        let end = START + warm_up + counted;
        let counts = machine::run(all_cores, move || {
            machine::count_during(end - counted..end);
            if let Some(load) = neighbour {
                machine::spawn(move || load.run_on(self.cores..all_cores, end));
            }
            self.run_on(0..self.cores, end);
        });
        let total =
            |of: fn(&Counts) -> u64| counts[..self.cores].iter().map(of).sum::<u64>() as f64;
        let jobs = total(|counts| counts.jobs);
        let ticks = match self.calls {
            Calls::Uneven(_) | Calls::Sleeping(_) => total(|counts| counts.dispatch_ticks),
            _ => counted as f64,
        };
        Figures {
            speed: jobs / ticks,
            transfers: total(|counts| counts.transfers) / jobs,
            failed_cases: total(|counts| counts.failed_cases) / jobs,
            wakes: total(|counts| counts.wakes) / jobs,
        }
    }
}

#[test]
fn a_load_gives_the_same_figures_each_time() {
    let load = Load { design: Design::Handoff, calls: Calls::Flood(5000), cores: 4, callers: 2 };
    assert_eq!(load.run(None), load.run(None));
}
