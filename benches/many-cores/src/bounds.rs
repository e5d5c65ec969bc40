//! What the pool has reached on the simulated machine, and must keep.

use std::ops::RangeInclusive;

use crate::loads::Calls::{Flood, RoundTrip, Uneven};
use crate::loads::Design::{Handoff, Mutex, PollingMutex};
use crate::loads::{Figures, Load};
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

    // A flood keeps several workers busy for each caller, so it needs more cores to have room.
    for (calls, cores_per_caller) in [(RoundTrip, 2), (Flood(0), 4)] {
        let mut bound = |what: &str, figure, allowed| {
            bound(&format!("{}: {what}", report::name(calls)), figure, allowed);
        };
        let on_each_machine = |of: fn(Figures) -> f64| {
            CORES
                .into_iter()
                .skip(1)
                .map(move |cores| of(ours(calls, cores, cores / cores_per_caller)))
        };
        let load = format!("4 to 64 cores, {cores_per_caller} for each caller");
        bound(
            &format!("most line transfers, {load}"),
            highest(on_each_machine(|it| it.transfers)),
            0.0..=6.0,
        );
        // On 4 cores a flood keeps every spare CPU busy, and its caller lingers by trying CASes.
        let skipped = usize::from(calls != RoundTrip);
        let failed = highest(on_each_machine(|it| it.failed_cases).skip(skipped));
        bound(&format!("most failed CASes, {} to 64 cores", CORES[1 + skipped]), failed, 0.0..=0.5);

        let rates = CALLERS.map(|callers| ours(calls, 64, callers).speed);
        let losses =
            (1..rates.len()).map(|n| 1.0 - rates[n] / highest(rates[..=n].iter().copied()));
        bound("share of throughput lost to more callers on 64 cores", highest(losses), 0.0..=0.1);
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
    let transfers = CALLERS.map(|callers| ours(Uneven(SHORT_JOB), 64, callers).transfers);
    bound("Uneven short jobs: most line transfers on 64 cores", highest(transfers), 0.0..=8.5);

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
