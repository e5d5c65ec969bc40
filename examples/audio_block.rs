//! Mixes synthesised voices in blocks of 128 frames, on the clock, as an audio engine does.
//!
//! It plays the same piece on one thread, with `for_each_mut` and with rayon, and compares the
//! sound and the times. `audio_block PATH` also writes the sound as a WAV file.

use std::alloc::System;
use std::error::Error;
use std::f32::consts::TAU;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use handoff_pool::{BuildError, Builder, Pool};
use rayon::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const SAMPLE_RATE: u32 = 48_000;
const FRAMES: usize = 128;
const BLOCKS: usize = 750;
const PERIOD: Duration = Duration::from_nanos(FRAMES as u64 * 1_000_000_000 / SAMPLE_RATE as u64);
const VOICES: usize = 48;
const HARMONICS: u8 = 16;
const REAL_TIME_LEVEL: u8 = 10;

/// A plucked note. It has a buffer of its own, so voices can be rendered in any order.
struct Voice {
    /// In cycles, and cycles per frame.
    phase: f32,
    pitch: f32,
    level: f32,
    frames_until_plucked: usize,
    buffer: [f32; FRAMES],
}

impl Voice {
    /// The voices climb three octaves of a pentatonic scale, again and again.
    fn new(number: usize) -> Self {
        let semitones = [0, 3, 5, 7, 10][number % 5] + 12 * (number / 5 % 3);
        Self {
            phase: 0.0,
            pitch: 110.0 * (semitones as f32 / 12.0).exp2() / SAMPLE_RATE as f32,
            level: 0.0,
            frames_until_plucked: 1 + number * (BLOCKS * FRAMES * 2 / 3) / VOICES,
            buffer: [0.0; FRAMES],
        }
    }

    fn render(&mut self) {
        for sample in &mut self.buffer {
            self.level = if self.frames_until_plucked == 1 { 0.15 } else { self.level * 0.9998 };
            self.frames_until_plucked = self.frames_until_plucked.saturating_sub(1);
            self.phase = (self.phase + self.pitch).fract();
            let harmonic = |number: f32| (TAU * number * self.phase).sin() / (number * number);
            *sample = self.level * (1..=HARMONICS).map(f32::from).map(harmonic).sum::<f32>();
        }
    }
}

struct Recording {
    sound: Vec<f32>,
    /// Shortest first.
    block_times: Vec<Duration>,
    /// Blocks that ended after the next was due.
    late: usize,
    /// On any thread, while the loop ran.
    heap_calls: usize,
}

/// The audio loop. `render` must render every voice.
fn play(render: impl Fn(&mut [Voice])) -> Recording {
    let mut voices: Vec<_> = (0..VOICES).map(Voice::new).collect();
    let (mut sound, mut block_times) = (vec![0.0; BLOCKS * FRAMES], Vec::with_capacity(BLOCKS));
    let (heap, mut due, mut late) = (Region::new(ALLOCATOR), Instant::now(), 0);
    for block in sound.chunks_mut(FRAMES) {
        due += PERIOD;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        let start = Instant::now();
        render(&mut voices);
        // Always in the same order, so the sum does not depend on which thread rendered what.
        for voice in &voices {
            block.iter_mut().zip(voice.buffer).for_each(|(mix, sample)| *mix += sample);
        }
        block_times.push(start.elapsed());
        late += usize::from(due.elapsed() > PERIOD);
    }
    let heap = heap.change();
    block_times.sort_unstable();
    let heap_calls = heap.allocations + heap.reallocations + heap.deallocations;
    Recording { sound, block_times, late, heap_calls }
}

/// Returns a pool of one thread, which stands in for the sound driver's, and the pool that helps
/// it.
fn build_pools(helpers: usize) -> Result<[Pool; 2], BuildError> {
    let build = |builder: fn() -> Builder| {
        // `for_each_mut` uses only workers that exist, so they are all made now.
        let fixed = |size| builder().name("audio").min_capacity(size).max_capacity(size).build();
        Ok([fixed(1)?, fixed(helpers)?])
    };
    let real_time = build(|| Pool::builder().real_time(REAL_TIME_LEVEL));
    real_time.inspect(|_| println!("Running at real-time priority.")).or_else(|error| {
        println!("No real-time priority: {error}");
        println!("Carrying on at ordinary priority, so a busy machine can make blocks late.");
        build(Pool::builder)
    })
}

fn write_wav(path: &Path, sound: &[f32]) -> hound::Result<()> {
    let sample_format = hound::SampleFormat::Int;
    let format = hound::WavSpec {
        channels: 1,
        sample_rate: SAMPLE_RATE,
        bits_per_sample: 16,
        sample_format,
    };
    let mut file = hound::WavWriter::create(path, format)?;
    for sample in sound {
        file.write_sample((sample * f32::from(i16::MAX)) as i16)?;
    }
    file.finalize()
}

fn main() -> Result<(), Box<dyn Error>> {
    let cpus = thread::available_parallelism()?.get();
    let [driver, pool] = build_pools((cpus - 1).max(1))?;
    println!("{VOICES} voices, {BLOCKS} blocks of {FRAMES} frames, one every {PERIOD:.2?}\n");

    let audio_thread = driver.reserve()?.spawn(move || {
        let serial = play(|voices| voices.iter_mut().for_each(Voice::render));
        let shared = play(|voices| pool.for_each_mut(voices, |_, voice| voice.render()));
        // On Linux, rayon's threads inherit this one's priority. The loop runs on one of them.
        let rayon = rayon::ThreadPoolBuilder::new().num_threads(cpus).build()?;
        let rayon = rayon.install(|| play(|voices| voices.par_iter_mut().for_each(Voice::render)));
        Ok::<_, rayon::ThreadPoolBuildError>([serial, shared, rayon])
    });
    let [serial, shared, rayon] = audio_thread.join()??;

    println!("{:<12} {:>9} {:>9} {:>9}  late blocks  heap calls", "", "median", "p99", "longest");
    for (name, recording) in [("serial", &serial), ("for_each_mut", &shared), ("rayon", &rayon)] {
        let Recording { sound, block_times, late, heap_calls } = recording;
        let [median, p99, max] = [50, 99, 100].map(|at| block_times[(BLOCKS - 1) * at / 100]);
        println!("{name:<12} {median:>9.1?} {p99:>9.1?} {max:>9.1?} {late:>12} {heap_calls:>11}");
        assert!(*sound == serial.sound, "{name} sounds different from the serial mix");
    }
    assert_eq!(shared.heap_calls, 0, "the loop used the heap");
    let peak = shared.sound.iter().fold(0f32, |peak, sample| peak.max(sample.abs()));
    assert!(0.1 < peak && peak < 1.0, "the mix is silent or clips: its peak is {peak}");
    println!("\nAll three mixes are equal, sample for sample.");

    if let Some(path) = env::args_os().nth(1) {
        let path = Path::new(&path);
        write_wav(path, &shared.sound).map_err(|error| format!("{}: {error}", path.display()))?;
        println!("Wrote {}", path.display());
    }
    Ok(())
}
