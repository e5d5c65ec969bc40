//! A 1 kHz loop that offloads work and collects the results, and never allocates or blocks.
//!
//! It reserves before it gives a buffer away, so a tick without a worker loses nothing. Buffers
//! come back through a lock-free queue, because `spawn` would allocate.

use std::alloc::System;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_queue::ArrayQueue;
use handoff_pool::{Pool, Spin};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const TICK: Duration = Duration::from_millis(1);
const TICKS: u32 = 2000;
const WORKERS: usize = 2;
const SAMPLES: usize = 4096;

struct Block {
    samples: Box<[f32]>,
    level: f32,
    measured: f32,
}

impl Block {
    /// Fills the block with a square wave, and measures its loudness.
    fn process(&mut self) {
        for (index, sample) in self.samples.iter_mut().enumerate() {
            *sample = if index % 64 < 32 { self.level } else { -self.level };
        }
        let energy: f32 = self.samples.iter().map(|sample| sample * sample).sum();
        self.measured = (energy / SAMPLES as f32).sqrt();
    }
}

fn run(spin: Spin) -> io::Result<()> {
    let pool = Pool::builder().min_capacity(WORKERS).max_capacity(WORKERS).spin(spin).build()?;
    let new_block = |_| Block { samples: vec![0.0; SAMPLES].into(), level: 0.0, measured: 0.0 };
    let mut spare: Vec<_> = (0..2 * WORKERS).map(new_block).collect();
    let finished = Arc::new(ArrayQueue::<Block>::new(spare.len()));
    let collect = |spare: &mut Vec<Block>| {
        while let Some(block) = finished.pop() {
            assert_eq!(block.measured, block.level);
            spare.push(block);
        }
    };
    let (mut costs, mut offloaded) = (Vec::with_capacity(TICKS as usize), 0);

    let (heap, start) = (Region::new(ALLOCATOR), Instant::now());
    for tick in 1..=TICKS {
        thread::sleep((start + TICK * tick).saturating_duration_since(Instant::now()));
        let woke = Instant::now();
        collect(&mut spare);
        if let Some((permit, mut block)) =
            pool.try_reserve_idle().ok().and_then(|permit| Some((permit, spare.pop()?)))
        {
            let finished = Arc::clone(&finished);
            block.level = (tick % 8 + 1) as f32;
            permit.start(move || {
                block.process();
                assert!(finished.push(block).is_ok(), "there is room for every block");
            });
            offloaded += 1;
        }
        costs.push(woke.elapsed());
    }
    let heap = heap.change();

    pool.join_all();
    collect(&mut spare);
    assert_eq!((spare.len(), pool.stats().completed), (2 * WORKERS, offloaded));
    let heap_calls = heap.allocations + heap.reallocations + heap.deallocations;
    assert!(offloaded > 0 && heap_calls == 0, "{heap:?}");
    costs.sort_unstable();
    let [median, p99, max] = [50, 99, 100].map(|percent| costs[(costs.len() - 1) * percent / 100]);
    println!(
        "Spin::{spin:?}: {offloaded} of {TICKS} ticks offloaded, {heap_calls} heap calls on any thread"
    );
    println!("  the loop's cost per tick: median {median:.2?}, p99 {p99:.2?}, max {max:.2?}");
    Ok(())
}

fn main() -> io::Result<()> {
    run(Spin::Adaptive)?;
    run(Spin::Always)
}
