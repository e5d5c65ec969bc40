//! Takes a pool through growth, refusal, draining and shrinking. Then times the hand-off, and shows
//! the pool picking up a beat.

use std::error::Error;
use std::sync::{Arc, RwLock, mpsc};
use std::time::{Duration, Instant};
use std::{hint, thread};

use handoff_pool::{Pool, Spin, WorkerState};

const IDLE_TIME: Duration = Duration::from_millis(500);
const RANGE: u64 = 1_000_000;
const BEATS: u32 = 64;

fn draw(pool: &Pool, step: &str) {
    let mut slots = vec!["·"; pool.capacity()];
    for worker in pool.workers() {
        slots[worker.slot] = match worker.state {
            WorkerState::Busy => "█",
            WorkerState::Idle => "░",
            WorkerState::Retiring => "×",
        };
    }
    let (allocated, used, available) = (pool.allocated(), pool.used(), pool.available());
    println!(
        "[ {} ]  allocated {allocated}  used {used}  available {available}  {step}",
        slots.join(" ")
    );
}

/// The primes in the `nth` million.
fn count_primes(nth: u64) -> usize {
    let is_prime = |&n: &u64| n > 1 && (2..=n.isqrt()).all(|divisor| n % divisor != 0);
    (nth * RANGE..(nth + 1) * RANGE).filter(is_prime).count()
}

/// Stands for the caller's own work.
fn work_for(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {
        hint::spin_loop();
    }
}

/// The median and 99th percentile from the call to the job's first instruction.
fn hand_off_latency(spin: Spin) -> Result<[Duration; 2], Box<dyn Error>> {
    let pool = Pool::builder().spin(spin).build()?;
    let (report, reports) = mpsc::sync_channel(20_000);
    for _ in 0..20_000 {
        let (report, sent) = (report.clone(), Instant::now());
        pool.try_start(move || _ = report.send(sent.elapsed()))?;
        pool.join_all();
        work_for(Duration::from_micros(10));
    }
    let mut latencies: Vec<_> = reports.try_iter().collect();
    latencies.sort_unstable();
    Ok([50, 99].map(|percent| latencies[latencies.len() * percent / 100]))
}

/// Starts a job on every beat of a clock, and draws how long each took to start.
fn play_beats(pool: &Pool, period: Duration) -> Result<(), Box<dyn Error>> {
    let (report, reports) = mpsc::sync_channel(BEATS as usize);
    let start = Instant::now();
    for beat in 1..=BEATS {
        thread::sleep((start + period * beat).saturating_duration_since(Instant::now()));
        let (report, sent) = (report.clone(), Instant::now());
        pool.reserve()?.start(move || _ = report.send(sent.elapsed()));
        work_for(period / 4);
    }
    pool.join_all();
    let mut latencies: Vec<_> = reports.try_iter().collect();
    let bar = |latency: &Duration| match latency.as_micros() {
        0 => '▁',
        1..4 => '▃',
        4..16 => '▅',
        _ => '█',
    };
    let bars: String = latencies.iter().map(bar).collect();
    let second_half = &mut latencies[BEATS as usize / 2..];
    second_half.sort_unstable();
    println!("  every {period:<5?} {bars}  then {:.2?}", second_half[second_half.len() / 2]);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("█ busy   ░ idle   × retiring   · no thread\n");
    let pool = Pool::builder().min_capacity(2).max_capacity(6).idle_time(IDLE_TIME).build()?;
    draw(&pool, "built with its minimum");

    // Holds the jobs back, so that every run draws the same tables.
    let gate = Arc::new(RwLock::new(()));
    let hold = gate.write().unwrap();
    let mut jobs = Vec::new();
    for nth in 0..6 {
        let gate = Arc::clone(&gate);
        jobs.push(pool.try_reserve()?.spawn(move || {
            drop(gate.read());
            count_primes(nth)
        }));
        draw(&pool, if nth < 2 { "a job takes an idle worker" } else { "a job grows the pool" });
    }

    let refused =
        pool.try_start(|| println!("\nThe refused job came back, and ran on the caller.\n"));
    let refused = refused.err().ok_or("a full pool took a job")?;
    draw(&pool, &format!("refused: {:?}", refused.refusal()));
    refused.into_job()();

    drop(hold);
    pool.join_all();
    let primes: usize = jobs.into_iter().map(|job| job.join()).sum::<Result<_, _>>()?;
    assert_eq!(primes, 412_849);
    draw(&pool, &format!("drained: {primes} primes below 6 million"));

    let drained = Instant::now();
    while pool.workers().len() > 2 {
        thread::sleep(Duration::from_millis(10));
    }
    draw(&pool, &format!("shrank by itself after {:.1?}", drained.elapsed()));

    println!("\nHand-off latency, jobs 10 µs apart:");
    for (spin, label) in [
        (Spin::Never, "to a sleeping worker (Spin::Never)"),
        (Spin::Adaptive, "with default settings"),
    ] {
        let [median, p99] = hand_off_latency(spin)?;
        println!("  {label:<35} median {median:>9.2?}   p99 {p99:>9.2?}");
    }

    println!("\nJobs on a clock: the pool learns the beat, and polls only when a job is due.");
    println!("Each job's latency (▁ under 1 µs, ▃ 4 µs, ▅ 16 µs, █ more), and the later median:");
    let pool = Pool::builder().build()?;
    play_beats(&pool, Duration::from_micros(1000))?;
    play_beats(&pool, Duration::from_micros(2500))
}
