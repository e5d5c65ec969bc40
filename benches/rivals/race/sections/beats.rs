//! Jobs that come on a clock, or at random times.

use std::path::Path;
use std::thread;
use std::time::Duration;

use super::DUEL;
use crate::field::contestant::Kind::{self, *};
use crate::field::{os, work_for};
use crate::loads::latency::Latencies;
use crate::loads::schedule::{LEARNING_BEATS, SLEEP_FROM, Schedule, beats_in};
use crate::loads::{beside_hogs, started};
use crate::plot::{self, Point};
use crate::settings;
use crate::table::Table;
use crate::units::Unit::{Count, Share, Time};
use crate::units::{MS, US, length, nanos};

/// A start that takes longer than this was not caught by a polling worker.
const CAUGHT_WITHIN: Duration = Duration::from_micros(5);

pub fn sweeps(table: &mut Table) {
    const KINDS: &[Kind] = &[Handoff, HandoffAlways, Mutex, PollingMutex, Rayon1, Rayon, Tokio];
    let note = format!(
        "The caller sleeps until each beat (below {}, it spins), starts a job, and works on for a \
         quarter of the period. The first {LEARNING_BEATS} beats are left out as learning, for \
         every contestant. Random gaps are exponential. With 100 jobs or fewer in a round, p99 is \
         the round's worst.",
        length(SLEEP_FROM)
    );
    table.section("Paced by the clock", &note, KINDS);
    let sweep = |name: &str, periods, schedule: fn(Duration, usize) -> Schedule| {
        let point = |period| {
            let beats = beats_in(if period < MS { 75 * MS } else { 150 * MS }, period);
            let name = format!("{name} {}, {} jobs", length(period), settings::longer(beats));
            let figures = ["p50", "p90", "p99", "in the call", "CPU per job"];
            let [latency, .., cpu] = table.race(&name, figures, KINDS, |kind| {
                let seen = schedule(period, beats).run(&started(kind));
                let [p50, p90, p99] = [50.0, 90.0, 99.0].map(|at| seen.dispatch.percentile(at));
                [p50, p90, p99, seen.call.median(), seen.cpu_per_job]
            })?;
            Some(Point { gap: nanos(period), latency, cpu })
        };
        let points: Vec<_> = settings::periods(periods).into_iter().map(point).collect();
        points.into_iter().collect::<Option<Vec<_>>>()
    };
    let on_a_clock = sweep("Clock of", &[10, 30, 100, 250, 1000, 2667, 20_000], Schedule::steady);
    let at_random = sweep("Random times, mean", &[10, 30, 200, 1000, 10_000], Schedule::random);
    if let (Some(on_a_clock), Some(at_random)) = (on_a_clock, at_random) {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dispatch.svg");
        plot::draw(&path, &on_a_clock, &at_random).unwrap();
        eprintln!("The plot is in {}", path.display());
    }
}

pub fn patterns(table: &mut Table) {
    const BEATS: usize = 120;
    let note = format!(
        "On a clock of 1 kHz, after {LEARNING_BEATS} periods of learning, or twice that before a new \
         tempo. A job is missed if it takes over {} to start. A new tempo is relearnt \
         at the first of five jobs in a row that are not missed, or else counts all its beats.",
        length(CAUGHT_WITHIN)
    );
    table.section("Patterns", &note, DUEL);
    let steady = Schedule::steady(MS, BEATS);
    let mut together = steady.clone();
    together.jobs_per_beat = 3;
    let mut no_work = steady.clone();
    no_work.caller_works = Duration::ZERO;
    let phases = |beat| [200 * US, 300 * US, 500 * US][beat % 3];
    let phases = Schedule::from_gaps(MS / 3, 3 * LEARNING_BEATS, 3 * BEATS, phases);
    let skips =
        Schedule::from_gaps(
            MS,
            LEARNING_BEATS,
            BEATS,
            |beat| if beat % 13 == 12 { 2 * MS } else { MS },
        );
    for (name, schedule) in [
        ("the caller sleeps straight after the start", no_work),
        ("three jobs together", together),
        ("three jobs at different phases", phases),
        ("one beat in 14 skipped", skips),
        ("jitter of 5% either way", steady.with_jitter(0.05)),
    ] {
        let figures = [("p50", Time), ("missed", Share), ("CPU per job", Time)];
        table.race_in_units(&format!("Pattern, {name}"), figures, DUEL, |kind| {
            let Latencies { dispatch, cpu_per_job, .. } = schedule.run(&started(kind));
            [dispatch.median(), dispatch.share_over(nanos(CAUGHT_WITHIN)), cpu_per_job]
        });
    }
    for tempo in [730 * US, 1370 * US] {
        let name = format!("Pattern, tempo changes to {}", length(tempo));
        let figures = [("missed", Share), ("beats to relearn", Count)];
        table.race_in_units(&name, figures, DUEL, |kind| {
            let learning = 2 * LEARNING_BEATS;
            let gap = |beat| if beat < learning { MS } else { tempo };
            let schedule = Schedule::from_gaps(tempo, learning, 60, gap);
            let (seen, bound) = (schedule.run(&started(kind)).dispatch, nanos(CAUGHT_WITHIN));
            let relearnt = seen.0.windows(5).position(|run| run.iter().all(|&job| job <= bound));
            [seen.share_over(bound), relearnt.unwrap_or(seen.0.len()) as f64]
        });
    }
    if os::IS_LINUX {
        let figures = [("sleeps in the next 10 periods", Count), ("in the 50 after those", Count)];
        table.race_in_units("Pattern, the rhythm stops", figures, DUEL, |kind| {
            let pool = started(kind);
            Schedule::steady(MS, 30).run(&pool);
            [10, 50].map(|periods| {
                let before = os::sleeps_of_other_threads();
                thread::sleep(periods * MS);
                os::sleeps_of_other_threads().saturating_sub(before) as f64
            })
        });
    }
}

pub fn crowded(table: &mut Table) {
    const KINDS: &[Kind] = &[Handoff, HandoffNever, Mutex];
    let note = "On a clock as above, where a polling worker may lose its CPU. Hogs are one spinning \
                thread for each CPU. A job is late if it takes over half the period to start.";
    table.section("Crowded CPUs", note, KINDS);
    let race = |name: &str, schedule: Schedule, load: fn(Kind, &Schedule) -> Latencies| {
        let name = format!("Crowded, {name}, every {}", length(schedule.period));
        let figures = [("p50", Time), ("p99", Time), ("late", Share)];
        table.race_in_units(&name, figures, KINDS, |kind| {
            let seen = load(kind, &schedule).dispatch;
            [seen.median(), seen.percentile(99.0), seen.share_over(nanos(schedule.period / 2))]
        });
    };
    let on_one_cpu = |kind, schedule: &Schedule| {
        let pool = started(kind);
        os::pin_to_one_cpu();
        schedule.run(&pool)
    };
    for (period, beats) in [(250 * US, 500), (MS, 300)] {
        let steady = Schedule::steady(period, beats);
        race("hogs", steady.clone(), |kind, beats| beside_hogs(|| beats.run(&started(kind))));
        let mut restless = steady.clone();
        restless.caller_sleeps = false;
        race("the caller never sleeps", restless, |kind, beats| beats.run(&started(kind)));
        if os::IS_LINUX {
            race("moved to one CPU", steady, on_one_cpu);
        }
    }
    if os::IS_LINUX {
        race("moved to one CPU", Schedule::steady(20 * US, 2000), on_one_cpu);
    }
}

pub fn announced(table: &mut Table) {
    const KINDS: &[Kind] = &[Handoff, HandoffAlways, Mutex];
    const NOTICE: Duration = Duration::from_micros(100);
    let note = "At random times, 2 ms apart on average. The caller calls `warm` for twice the \
                notice, works until the job is due, and starts it. The others get no notice.";
    table.section("Jobs that the caller sees coming", note, KINDS);
    let name = format!("Warm, then a start {} later", length(NOTICE));
    table.race(&name, ["p50", "p90", "in the call", "CPU per job"], KINDS, |kind| {
        let pool = started(kind);
        let seen = Schedule::random(2 * MS, 100).run_with(&pool, || {
            if kind == Handoff {
                pool.ours().warm(1, 2 * NOTICE);
            }
            work_for(NOTICE);
        });
        [
            seen.dispatch.median(),
            seen.dispatch.percentile(90.0),
            seen.call.median(),
            seen.cpu_per_job,
        ]
    });
}
