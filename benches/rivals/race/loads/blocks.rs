//! One block of items on each beat, shared between the caller and a pool.

use std::fmt;

use handoff_pool::{BuildError, Pool};
use rayon::prelude::*;

use super::schedule::Schedule;
use super::started;
use crate::field::contestant::Kind;
use crate::field::{clock, machine, os};
use crate::samples::Samples;
use crate::units::nanos;

const REAL_TIME_LEVEL: u8 = 10;

#[derive(Clone, Copy)]
pub enum Sharer {
    Handoff,
    Serial,
    /// The caller sleeps while rayon's threads work, as with its global pool.
    Rayon,
    /// The whole loop runs on one of rayon's threads, so the caller works too.
    RayonInside,
    Chili,
    #[cfg(feature = "forkunion")]
    ForkUnion,
}

impl Sharer {
    pub const ALL: &[Self] = &[
        Self::Handoff,
        Self::Serial,
        Self::Rayon,
        Self::RayonInside,
        Self::Chili,
        #[cfg(feature = "forkunion")]
        Self::ForkUnion,
    ];
}

impl fmt::Display for Sharer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Handoff => "for_each_mut",
            Self::Serial => "serial",
            Self::Rayon => "rayon",
            Self::RayonInside => "rayon, from inside",
            Self::Chili => "chili",
            #[cfg(feature = "forkunion")]
            Self::ForkUnion => "forkunion",
        })
    }
}

pub struct Blocks<F> {
    pub schedule: Schedule,
    pub items: usize,
    /// Whether the items take equal times, so that they can be dealt out in advance.
    #[cfg_attr(not(feature = "forkunion"), expect(dead_code, reason = "only forkunion asks"))]
    pub is_even: bool,
    /// Does the work of the item at an index, and returns what to add to that item.
    pub work: F,
}

pub struct BlockTimes {
    /// In nanoseconds.
    pub times: Samples,
    /// The share of blocks that ended more than a period after they were due.
    pub late: f64,
    /// Of all threads but the caller, in nanoseconds.
    pub cpu_per_block: f64,
}

impl<F: Fn(usize) -> u32 + Sync> Blocks<F> {
    /// Every pool puts one thread to work for each CPU.
    pub fn run(&self, sharer: Sharer) -> BlockTimes {
        let item = |index, item: &mut u32| *item = item.wrapping_add((self.work)(index));
        let serial = |first: usize, items: &mut [u32]| {
            items.iter_mut().enumerate().for_each(|(index, value)| item(first + index, value));
        };
        let in_rayon = |items: &mut [u32]| {
            items.par_iter_mut().enumerate().for_each(|(index, value)| item(index, value));
        };
        let rayon =
            || rayon::ThreadPoolBuilder::new().num_threads(machine::cpus()).build().unwrap();
        match sharer {
            Sharer::Handoff => {
                let pool = started(Kind::Handoff);
                self.time(|items| pool.ours().for_each_mut(items, item))
            }
            Sharer::Serial => self.time(|items| serial(0, items)),
            Sharer::Rayon => {
                let pool = rayon();
                self.time(|items| pool.install(|| in_rayon(items)))
            }
            Sharer::RayonInside => rayon().install(|| self.time(in_rayon)),
            Sharer::Chili => {
                // One scope for all blocks keeps the heartbeat going, which shares work sooner.
                let (pool, leaf) = (chili::ThreadPool::new(), self.items.div_ceil(256));
                let mut scope = pool.scope();
                self.time(|items| halve(&mut scope, leaf, 0, items, &serial))
            }
            #[cfg(feature = "forkunion")]
            Sharer::ForkUnion => {
                let topology = forkunion::Topology::new().unwrap();
                let mut pool = forkunion::spawn(&topology, machine::cpus());
                let split = forkunion::IndexedSplit::new(self.items, machine::cpus());
                self.time(|items| {
                    if self.is_even {
                        pool.for_slices_mut(items, |thread, part| {
                            serial(split.get(thread).start, part)
                        });
                    } else {
                        forkunion::for_each_prong_mut_dynamic(&mut pool, items, |value, prong| {
                            item(prong.task_index, value);
                        });
                    }
                })
            }
        }
    }

    fn time(&self, mut block: impl FnMut(&mut [u32])) -> BlockTimes {
        let Schedule { learning, period, .. } = self.schedule;
        let (mut items, mut beats) = (vec![0; self.items], self.schedule.beats());
        beats.by_ref().take(learning).for_each(|_| block(&mut items));

        let cpu_before = os::cpu_time_of_other_threads();
        let time = |due| {
            let start = clock();
            block(&mut items);
            let end = clock();
            ((end - start) as f64, end.saturating_sub(due) as f64)
        };
        let (times, ends): (Vec<_>, Vec<_>) = beats.map(time).unzip();
        let cpu = nanos(os::cpu_time_of_other_threads().saturating_sub(cpu_before));

        let blocks = (learning + times.len()) as u32;
        for (index, item) in items.into_iter().enumerate() {
            assert_eq!(item, (self.work)(index).wrapping_mul(blocks), "once in every block");
        }
        let (cpu_per_block, late) =
            (cpu / times.len() as f64, Samples(ends).share_over(nanos(period)));
        BlockTimes { times: Samples(times), late, cpu_per_block }
    }
}

/// Chili has only `join`. The leaves are not tiny, so every one looks for a heartbeat.
fn halve(
    scope: &mut chili::Scope<'_>,
    leaf: usize,
    first: usize,
    items: &mut [u32],
    serial: &(impl Fn(usize, &mut [u32]) + Sync),
) {
    if items.len() <= leaf {
        return serial(first, items);
    }
    let middle = items.len() / 2;
    let (left, right) = items.split_at_mut(middle);
    scope.join_with_heartbeat_every::<1, _, _, _, _>(
        |scope| halve(scope, leaf, first, left, serial),
        |scope| halve(scope, leaf, first + middle, right, serial),
    );
}

/// Runs `body` under a real-time policy. On Linux, the pools that it builds inherit that.
pub fn in_real_time<T: Send>(body: impl FnOnce() -> T + Send) -> Result<T, BuildError> {
    let pool = Pool::builder().min_capacity(1).real_time(REAL_TIME_LEVEL).build()?;
    let mut result = None;
    pool.scope(|scope| assert!(scope.try_start(|| result = Some(body())).is_ok()));
    Ok(result.unwrap())
}
