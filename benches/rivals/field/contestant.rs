//! Every pool behind one `try_start`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, RwLock};
use std::{fmt, thread};

use handoff_pool::{Pool, Spin};

use super::machine;
use super::mutex_pool::MutexPool;
use super::polling::Polling;

/// Long enough for the channel to batch a flood, which is its strength.
const CHANNEL_BOUND: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Handoff,
    HandoffAlways,
    HandoffNever,
    Mutex,
    PollingMutex,
    Rayon1,
    /// With as many threads as the other pools have workers.
    Rayon,
    Tokio,
    Threadfin,
    Channel,
    /// A channel with no room, so a job goes straight to a worker or is refused.
    Rendezvous,
    BareLine,
    BareFutex,
    ThreadSpawn,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Handoff => "handoff-pool",
            Self::HandoffAlways => "Spin::Always",
            Self::HandoffNever => "Spin::Never",
            Self::Mutex => "mutex design",
            Self::PollingMutex => "polling mutex",
            Self::Rayon1 => "rayon 1",
            Self::Rayon => return write!(f, "rayon {}", machine::workers()),
            Self::Tokio => "tokio",
            Self::Threadfin => "threadfin",
            Self::Channel => "channel",
            Self::Rendezvous => "rendezvous",
            Self::BareLine => "bare line",
            Self::BareFutex => "bare futex",
            Self::ThreadSpawn => "thread::spawn",
        })
    }
}

impl Kind {
    /// The pools that use no CPU when idle.
    pub const POOLS: &[Self] = {
        use Kind::*;
        &[
            Handoff,
            HandoffNever,
            Mutex,
            PollingMutex,
            Rayon1,
            Rayon,
            Tokio,
            Threadfin,
            Channel,
            Rendezvous,
        ]
    };

    pub fn build(self, min: usize, max: usize) -> Contestant {
        let handoff = Pool::builder().min_capacity(min).max_capacity(max);
        let rayon = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        match self {
            Self::Handoff => Contestant::Handoff(handoff.build().unwrap()),
            Self::HandoffAlways => Contestant::Handoff(handoff.spin(Spin::Always).build().unwrap()),
            Self::HandoffNever => Contestant::Handoff(handoff.spin(Spin::Never).build().unwrap()),
            Self::Mutex => Contestant::Mutex(MutexPool::new(min, max, None)),
            Self::PollingMutex => {
                let polling = Polling::new(machine::cpus() - 1);
                Contestant::Mutex(MutexPool::new(min, max, Some(polling)))
            }
            Self::Rayon1 => Contestant::Rayon(rayon(1)),
            Self::Rayon => Contestant::Rayon(rayon(max)),
            Self::Tokio => {
                let mut builder = tokio::runtime::Builder::new_current_thread();
                Contestant::Tokio(builder.max_blocking_threads(max).build().unwrap())
            }
            Self::Threadfin => {
                Contestant::Threadfin(threadfin::builder().size(min..max).queue_limit(0).build())
            }
            Self::Channel | Self::Rendezvous => {
                let bound = if self == Self::Channel { CHANNEL_BOUND } else { 0 };
                let (sender, jobs) = crossbeam_channel::bounded::<Box<dyn FnOnce() + Send>>(bound);
                for jobs in vec![jobs; max] {
                    thread::spawn(move || jobs.iter().for_each(|job| job()));
                }
                Contestant::Channel(sender)
            }
            Self::ThreadSpawn => Contestant::ThreadSpawn,
            Self::BareLine | Self::BareFutex => unreachable!("a limit runs no closures"),
        }
    }
}

pub enum Contestant {
    Handoff(Pool),
    Mutex(MutexPool),
    Rayon(rayon::ThreadPool),
    Tokio(tokio::runtime::Runtime),
    Threadfin(threadfin::ThreadPool),
    Channel(crossbeam_channel::Sender<Box<dyn FnOnce() + Send>>),
    ThreadSpawn,
}

impl Contestant {
    /// For the loads that only this crate's pool can take.
    pub fn ours(&self) -> &Pool {
        let Self::Handoff(pool) = self else { unreachable!("a rival has no such call") };
        pool
    }

    /// Returns whether the job was accepted.
    #[inline]
    pub fn try_start(&self, job: impl FnOnce() + Send + 'static) -> bool {
        match self {
            Self::Handoff(pool) => return pool.try_start(job).is_ok(),
            Self::Mutex(pool) => return pool.try_start(job, None).is_ok(),
            Self::Threadfin(pool) => return pool.try_execute(job).is_ok(),
            Self::Channel(sender) => return sender.try_send(Box::new(job)).is_ok(),
            Self::Rayon(pool) => pool.spawn(job),
            Self::Tokio(runtime) => drop(runtime.spawn_blocking(job)),
            Self::ThreadSpawn => drop(thread::spawn(job)),
        }
        true
    }

    /// Retries until the job is accepted, and lets other threads run in between.
    #[inline]
    pub fn start(&self, job: impl FnOnce() + Send + Clone + 'static) {
        while !self.try_start(job.clone()) {
            thread::yield_now();
        }
    }

    /// Runs `body` while `jobs` workers are blocked in long jobs.
    pub fn beside_long_jobs<T>(&self, jobs: usize, body: impl FnOnce() -> T) -> T {
        let shared = Arc::new((RwLock::new(()), AtomicUsize::new(0)));
        let (hold, theirs) = (shared.0.write().unwrap(), Arc::clone(&shared));
        let job = move || {
            theirs.1.fetch_add(1, SeqCst);
            drop(theirs.0.read());
            theirs.1.fetch_sub(1, SeqCst);
        };
        let wait_for = |running| {
            while shared.1.load(SeqCst) != running {
                thread::yield_now();
            }
        };
        (0..jobs).for_each(|_| self.start(job.clone()));
        wait_for(jobs);
        let result = body();
        drop(hold);
        wait_for(0);
        result
    }
}
