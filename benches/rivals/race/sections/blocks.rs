//! Loops with a deadline, against the fork-join pools.

use std::time::Duration;

use crate::field::{os, work_for};
use crate::loads::beside_hogs;
use crate::loads::blocks::{BlockTimes, Blocks, Sharer, in_real_time};
use crate::loads::schedule::{LEARNING_BEATS, Schedule, beats_in};
use crate::table::Table;
use crate::units::Unit::{Share, Time};
use crate::units::{MS, US, length};

/// 128 frames at 48 kHz.
const AUDIO_PERIOD: Duration = Duration::from_micros(2667);

fn spend(time: Duration) -> u32 {
    work_for(time);
    1
}

fn even(items: usize, each: Duration, schedule: Schedule) -> Blocks<impl Fn(usize) -> u32 + Sync> {
    Blocks { schedule, items, is_even: true, work: move |_| spend(each) }
}

pub fn with_a_deadline(table: &mut Table) {
    let note = format!(
        "The caller sleeps until each beat, and shares one block with the pool. The first \
         {LEARNING_BEATS} blocks are left out for every contestant. A block is late if it ends after \
         the next is due. CPU is that of all threads but the caller, work included. In real time, \
         every contestant's caller and threads are under `SCHED_FIFO`."
    );
    table.section("Blocks on a clock", &note, Sharer::ALL);
    let race = |name: &str, load: &(dyn Fn(Sharer) -> BlockTimes + Sync)| {
        let figures = [("p50", Time), ("p99", Time), ("late", Share), ("CPU", Time)];
        table.race_in_units(name, figures, Sharer::ALL, |sharer| {
            let BlockTimes { times, late, cpu_per_block } = load(sharer);
            [times.median(), times.percentile(99.0), late, cpu_per_block]
        });
    };
    for (items, each, period) in [
        (16, 5 * US, MS),
        (32, 20 * US, AUDIO_PERIOD),
        (3, 70 * US, 700 * US),
        (7, 13 * US, 1900 * US),
        (1009, 3 * US / 10, 830 * US),
    ] {
        let blocks = even(items, each, Schedule::steady(period, beats_in(110 * MS, period)));
        let name = format!("Block of {items} x {}, every {}", length(each), length(period));
        race(&name, &|sharer| blocks.run(sharer));
    }

    let blocks = even(32, 20 * US, Schedule::steady(AUDIO_PERIOD, 120));
    let race = |setting, load: &(dyn Fn(Sharer) -> BlockTimes + Sync)| {
        let name = format!("Block of 32 x 20 µs, every {}, {setting}", length(AUDIO_PERIOD));
        table.race_in_units(
            &name,
            [("p50", Time), ("p99", Time), ("late", Share)],
            Sharer::ALL,
            |sharer| {
                let BlockTimes { times, late, .. } = load(sharer);
                [times.median(), times.percentile(99.0), late]
            },
        );
    };
    race("hogs", &|sharer| beside_hogs(|| blocks.run(sharer)));
    match in_real_time(|| ()) {
        Ok(()) if os::IS_LINUX => race("hogs, real time", &|sharer| {
            beside_hogs(|| in_real_time(|| blocks.run(sharer)).unwrap())
        }),
        Ok(()) => {}
        Err(error) => eprintln!("The rows in real time are left out: {error}"),
    }
}

pub fn odd_shapes(table: &mut Table) {
    fn race(table: &Table, name: &str, blocks: Blocks<impl Fn(usize) -> u32 + Sync>) {
        table.race(name, [""], Sharer::ALL, |sharer| [blocks.run(sharer).times.median()]);
    }

    let note =
        "The median block. One follows another without pause, unless the row says otherwise.";
    table.section("Other blocks", note, Sharer::ALL);
    let without_pause = || Schedule::steady(Duration::ZERO, 40);
    for (name, items) in [("a million", 1_000_000), ("30,011", 30_011)] {
        let work = |index| (index as u32).wrapping_mul(0x9e37_79b9).rotate_left(5);
        let blocks = Blocks { schedule: without_pause(), items, is_even: true, work };
        race(table, &format!("Block of {name} tiny items"), blocks);
    }
    let uneven = |name, is_long: fn(usize) -> bool| {
        let work = move |index| spend(if is_long(index) { 100 * US } else { US });
        let blocks = Blocks { schedule: without_pause(), items: 200, is_even: false, work };
        race(table, &format!("Block of 200 x 1 µs, but 100 µs for {name}"), blocks);
    };
    uneven("the first 8", |index| index < 8);
    uneven("the last 8", |index| index >= 192);
    uneven("every 29th", |index| index % 29 == 0);
    race(table, "Block of 4 x 200 ns, at random times", even(4, US / 5, Schedule::random(MS, 100)));
}
