//! The beat on recorded and generated arrival times, with a worker that is only arithmetic.

use std::iter;

use fastrand::Rng;

use super::*;

const US: Duration = Duration::from_micros(1);

/// Microseconds between the wake-ups of a 1 kHz loop on a virtual machine.
const RECORDED: [u64; 120] = [
    989, 1000, 999, 1000, 1000, 1001, 1001, 998, 1000, 1000, 1001, 999, 1000, 1001, 1000, 1006,
    998, 1001, 999, 1001, 1000, 999, 1000, 1001, 998, 1003, 999, 995, 1000, 1006, 1000, 997, 1001,
    1002, 997, 1002, 999, 1001, 999, 1000, 999, 1001, 1000, 1000, 1000, 1000, 1000, 999, 1001,
    1000, 1000, 1001, 999, 999, 1001, 1002, 998, 1000, 1000, 1000, 1000, 999, 1028, 982, 991, 1002,
    999, 999, 999, 1001, 999, 1001, 1000, 999, 1000, 999, 998, 1000, 999, 1000, 1001, 1003, 1001,
    1001, 997, 1003, 999, 1000, 999, 999, 1002, 1000, 1000, 1000, 1000, 1001, 999, 999, 1001, 1001,
    999, 1000, 1000, 1001, 998, 1001, 1001, 999, 1000, 999, 1001, 999, 1001, 1001, 998, 998, 999,
    1000, 999, 1005,
];

#[derive(Default)]
struct Worker {
    beat: Beat,
    now: u64,
    timer_lateness: Duration,
    /// How long the worker is off its CPU each time that it polls.
    preemption: Duration,
    polled: Duration,
    timers: usize,
}

impl Worker {
    fn new() -> Self {
        Self { now: 1_000_000_000, timer_lateness: 60 * US, ..Self::default() }
    }

    /// Waits for a job that comes after `gap` microseconds. Returns whether it was polling then.
    fn catches(&mut self, gap: u64) -> bool {
        let (mut now, arrival) = (Time(self.now), Time(self.now + gap * 1000));
        let mut is_caught = false;
        while now < arrival {
            match self.beat.window(now) {
                Some(window) if window.start <= now => {
                    is_caught = arrival <= window.end;
                    let end = window.end.min(arrival);
                    self.polled += end - std::mem::replace(&mut now, end);
                    self.beat.note_poll(window, is_caught, self.preemption);
                }
                window => {
                    let until = window.map_or(Time::NEVER, |window| window.start);
                    now = arrival.min(until + self.timer_lateness);
                    self.timers += usize::from(until < arrival);
                    self.beat.note_sleep(until, now, (now == arrival).then_some(arrival));
                }
            }
        }
        self.beat.note_arrival(arrival);
        self.now = arrival.0;
        is_caught
    }

    fn misses(&mut self, gaps: impl IntoIterator<Item = u64>) -> usize {
        gaps.into_iter().filter(|&gap| !self.catches(gap)).count()
    }

    fn after_learning(cycle: &[u64]) -> Self {
        let mut worker = Self::new();
        worker.misses(beats(cycle, 20));
        worker.polled = Duration::ZERO;
        worker
    }
}

fn beats(cycle: &[u64], count: usize) -> impl Iterator<Item = u64> {
    iter::repeat_n(cycle, count).flatten().copied()
}

#[test]
fn a_steady_beat_is_caught_with_little_polling() {
    for period in [100, 137, 1000, 2667, 20_000, 1_000_000] {
        let mut worker = Worker::after_learning(&[period]);
        assert!(worker.misses(beats(&[period], 1000)) <= 30, "{period}");
        assert!(worker.polled / 1000 < 40 * US + period as u32 * US / 256, "{period}");
    }
}

#[test]
fn a_recorded_beat_is_caught() {
    let mut worker = Worker::new();
    worker.misses(RECORDED[..20].iter().copied());
    assert!(worker.misses(RECORDED[20..].iter().copied()) <= 10);
}

#[test]
fn several_phases_in_a_period_are_caught() {
    for cycle in [
        &[300, 700][..],
        &[200, 300, 500],
        &[250, 250, 250, 900],
        &[170, 410, 290, 650, 120, 880, 530],
    ] {
        assert_eq!(Worker::after_learning(cycle).misses(beats(cycle, 20)), 0, "{cycle:?}");
    }
}

#[test]
fn jobs_that_come_together_are_one_arrival() {
    let mut worker = Worker::new();
    let mut rng = Rng::with_seed(1);
    let mut beat = || {
        let more = rng.u64(..5);
        (0..more).for_each(|_| _ = worker.catches(2));
        worker.catches(1000 - 2 * more)
    };
    assert!((0..100).filter(|_| beat()).count() > 80);
}

#[test]
fn a_skipped_or_late_beat_costs_no_other() {
    let mut worker = Worker::after_learning(&[1000]);
    assert_eq!(worker.misses([1000, 2000, 1000, 1000]), 0);
    assert_eq!(worker.misses([1400, 600, 1000, 1000]), 1);
}

#[test]
fn a_new_tempo_is_learnt_within_twenty_beats() {
    for period in [250, 730, 1010, 1370, 5000] {
        let mut worker = Worker::after_learning(&[1000]);
        worker.misses(beats(&[period], 20));
        assert_eq!(worker.misses(beats(&[period], 20)), 0, "{period}");
    }
}

#[test]
fn most_jobs_are_caught_under_jitter() {
    for period in [250, 1000, 10_000] {
        let (mut rng, mut offset) = (Rng::with_seed(period), 0);
        let gaps = (0..1000).map(|_| {
            let last = std::mem::replace(&mut offset, rng.u64(..period / 10));
            period + offset - last
        });
        assert!(Worker::new().misses(gaps) < 150, "{period}");
    }
}

#[test]
fn random_arrivals_set_almost_no_timer() {
    let mut rng = Rng::with_seed(1);
    for mean in [200.0, 10_000.0] {
        let mut worker = Worker::new();
        worker.misses((0..5000).map(|_| (-mean * (1.0 - rng.f64()).ln()) as u64));
        worker.misses((0..5000).map(|_| (mean * (0.5 + rng.f64())) as u64));
        assert!(worker.timers < 100, "{mean}: {}", worker.timers);
    }
}

#[test]
fn timers_end_soon_after_the_rhythm() {
    for cycle in [&[1000][..], &[600, 900, 1500]] {
        let mut worker = Worker::after_learning(cycle);
        worker.timers = 0;
        worker.catches(60_000_000);
        assert_eq!(worker.timers, cycle.len() + 2);
    }
}

#[test]
fn coarse_timers_and_a_crowded_cpu_each_turn_it_off() {
    let coarse = Worker { timer_lateness: 15_000 * US, ..Worker::new() };
    let crowded = Worker { preemption: 3000 * US, ..Worker::new() };
    for mut worker in [coarse, crowded] {
        worker.misses(beats(&[1000], 10_000));
        assert!((1..400).contains(&worker.timers), "{}", worker.timers);

        (worker.timer_lateness, worker.preemption) = (60 * US, Duration::ZERO);
        worker.misses(beats(&[1000], *RESTS.end() as usize));
        assert_eq!(worker.misses(beats(&[1000], 20)), 0);
    }
}
