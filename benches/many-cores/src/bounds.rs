//! What the pool has reached on the simulated machine, and must keep.

use std::ops::RangeInclusive;

use crate::loads::Calls::{Flood, RoundTrip, Sleeping, Uneven};
use crate::loads::Design::{Handoff, Mutex, PollingMutex};
use crate::loads::Load;
use crate::report::{self, CALLERS, CORES, Results, SHORT_JOB};

const ANY: f64 = f64::INFINITY;

struct Bound {
    what: String,
    figure: f64,
    allowed: RangeInclusive<f64>,
}

fn highest(figures: impl IntoIterator<Item = f64>) -> f64 {
    figures.into_iter().max_by(f64::total_cmp).expect("some figure")
}

fn bounds(results: &Results) -> Vec<Bound> {
    let mut all = Vec::new();
    let mut bound =
        |what: &str, figure, allowed| all.push(Bound { what: what.into(), figure, allowed });
    let ours = |calls, cores, callers| results.of(Handoff, calls, cores, callers);

    // All but a round trip keep several workers busy for each caller, and need the cores for them.
    let callers_by_cores = [(RoundTrip, 2), (Flood(0), 4), (Uneven(SHORT_JOB), 4)];
    for (calls, cores_per_caller) in callers_by_cores {
        let on_each_machine = CORES[1..].iter().map(|&cores| (cores, cores / cores_per_caller));
        let all = on_each_machine.chain(CALLERS.map(|callers| (64, callers)));
        let all: Vec<_> = all.map(|(cores, callers)| ours(calls, cores, callers)).collect();
        let what = |count| format!("{}: most {count}, 4 to 64 cores", report::name(calls));
        bound(&what("line transfers"), highest(all.iter().map(|it| it.transfers)), 0.0..=6.0);
        bound(&what("failed CASes"), highest(all.iter().map(|it| it.failed_cases)), 0.0..=0.5);
    }
    for calls in [RoundTrip, Flood(0)] {
        let rates = CALLERS.map(|callers| ours(calls, 64, callers).speed);
        let losses =
            (1..rates.len()).map(|n| 1.0 - rates[n] / highest(rates[..=n].iter().copied()));
        let what = format!("{}: share lost to more callers on 64 cores", report::name(calls));
        bound(&what, highest(losses), 0.0..=0.1);
    }

    for calls in [RoundTrip, Flood(0), Uneven(SHORT_JOB)] {
        for (rival, name, least) in
            [(PollingMutex, "polling mutex", 4.0), (Mutex, "mutex design", 10.0)]
        {
            let what = format!("{}: 16 callers on 64 cores, over the {name}", report::name(calls));
            let ratio = ours(calls, 64, 16).speed / results.of(rival, calls, 64, 16).speed;
            bound(&what, ratio, least..=ANY);
        }
    }

    // These two hold the count of callers between too low and too high.
    let [busy, rival] = [Handoff, PollingMutex].map(|of| results.of(of, Uneven(SHORT_JOB), 16, 8));
    let what = "Uneven short jobs: 8 callers on 16 cores, over the polling mutex";
    bound(what, busy.speed / rival.speed, 1.0..=ANY);
    let sleeping = CORES[2..].iter().map(|&cores| ours(Sleeping(SHORT_JOB), cores, 4 * cores));
    let what = "Sleeping callers: most line transfers, 8 to 64 cores";
    bound(what, highest(sleeping.map(|it| it.transfers)), 0.0..=6.0);

    let flood = |cores| ours(Flood(0), cores, 1);
    bound("Flood: wakes, one caller on 8 cores", flood(8).wakes, 0.0..=0.005);
    bound("Flood: one caller, 8 cores over 2", flood(8).speed / flood(2).speed, 1.0..=ANY);
    let busy_cores = ours(Flood(SHORT_JOB), 16, 1).speed * SHORT_JOB as f64;
    bound(
        "Flood of short jobs: cores that one caller keeps working, of 15",
        busy_cores,
        12.0..=ANY,
    );

    let load = |calls, cores, callers| Load { design: Handoff, calls, cores, callers };
    let changes = [load(RoundTrip, 2, 1), load(RoundTrip, 8, 4)].map(|load| {
        let beside = load.run(Some(Load { calls: Flood(SHORT_JOB), cores: 8, callers: 4, ..load }));
        (beside.speed / ours(load.calls, load.cores, load.callers).speed - 1.0).abs()
    });
    bound("Share of throughput changed by a pool on other cores", highest(changes), 0.0..=0.02);
    all
}

/// Prints each bound, and returns whether all of them hold.
pub fn check(results: &Results) -> bool {
    println!("\n| Bounds, simulated | Figure | Bound | |\n|---|--:|--:|---|");
    let holds = |Bound { what, figure, allowed }: &Bound| {
        let bound = match allowed.clone().into_inner() {
            (least, ANY) => format!("at least {least}"),
            (_, most) => format!("at most {most}"),
        };
        let verdict = if allowed.contains(figure) { "holds" } else { "LOST" };
        println!("| {what} | {figure:.3} | {bound} | {verdict} |");
        allowed.contains(figure)
    };
    let all = bounds(results);
    all.iter().filter(|bound| holds(bound)).count() == all.len()
}
