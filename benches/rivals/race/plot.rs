//! Draws dispatch latency against the gap between jobs, with the CPU time beneath: on the left for
//! jobs on a clock, on the right for jobs at random times.

use std::error::Error;
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::field::contestant::Kind;
use crate::table::Row;
use crate::units::time;

const FONT: &str = "sans-serif";

/// The figures at one gap between jobs. All are in nanoseconds.
pub struct Point {
    pub gap: f64,
    pub latency: Row<Kind>,
    pub cpu: Row<Kind>,
}

type Figure = fn(&Point) -> &Row<Kind>;

fn style(kind: Kind) -> ShapeStyle {
    let (color, width) = match kind {
        Kind::Handoff => (RGBColor(0, 90, 200), 4),
        Kind::HandoffAlways => (RGBColor(86, 180, 233), 2),
        Kind::Mutex => (RGBColor(213, 60, 0), 2),
        Kind::PollingMutex => (RGBColor(220, 120, 180), 2),
        Kind::Rayon1 => (RGBColor(130, 200, 90), 2),
        Kind::Rayon => (RGBColor(0, 130, 90), 2),
        Kind::Tokio => (RGBColor(230, 170, 0), 2),
        Kind::Channel => (RGBColor(120, 70, 160), 2),
        _ => (RGBColor(120, 120, 120), 2),
    };
    color.stroke_width(width)
}

/// A logarithmic axis has no place for zero, which is the CPU time where the system gives none.
fn range(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, 0f64), |(low, high), y| (low.min(y), high.max(y)));
    low.max(1.0) / margin..high.max(1.0) * margin
}

fn draw_panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    [title, x_name, y_name]: [&str; 3],
    (gaps, values): (Range<f64>, Range<f64>),
    rows: &[(f64, &Row<Kind>)],
) -> Result<(), Box<dyn Error>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 22))
        .margin(12)
        .x_label_area_size(45)
        .y_label_area_size(80)
        .build_cartesian_2d(gaps.log_scale(), values.log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .y_labels(7)
        .label_style((FONT, 16))
        .x_desc(x_name)
        .y_desc(y_name)
        .x_label_formatter(&|&gap| time(gap))
        .y_label_formatter(&|&value| time(value))
        .draw()?;
    // Last to first, so that ours is on top.
    for (column, &(kind, _)) in rows[0].1.iter().enumerate().rev() {
        let line = rows.iter().map(|(gap, row)| (*gap, row[column].1));
        chart.draw_series(LineSeries::new(line, style(kind).filled()).point_size(3))?;
    }
    Ok(())
}

pub fn draw(path: &Path, on_a_clock: &[Point], at_random: &[Point]) -> Result<(), Box<dyn Error>> {
    let canvas = SVGBackend::new(path, (1000, 720)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let (legend, panels) = canvas.split_vertically(45);
    let panels = panels.split_by_breakpoints([500], [370]);

    let all = || on_a_clock.iter().chain(at_random);
    let sweeps = [("On a clock", "period", on_a_clock), ("At random times", "mean gap", at_random)];
    let figures: [(_, _, Figure); 2] = [
        ("delay of the start", "median, call to first instruction", |point| &point.latency),
        ("CPU per job", "workers, and the caller in the call", |point| &point.cpu),
    ];
    for ((figure, y_name, row_of), panels) in figures.into_iter().zip(panels.chunks(2)) {
        for ((pace, x_name, points), panel) in sweeps.into_iter().zip(panels) {
            // Both sides have the same axes, so that they can be compared.
            let gaps = range(all().map(|point| point.gap), 1.15);
            let values = range(all().flat_map(row_of).map(|&(_, value)| value), 1.5);
            let rows: Vec<_> = points.iter().map(|point| (point.gap, row_of(point))).collect();
            let names = [&format!("{pace}: {figure}"), x_name, y_name];
            draw_panel(panel, names, (gaps, values), &rows)?;
        }
    }

    let contestants = &on_a_clock[0].latency;
    for (place, &(kind, _)) in legend.split_evenly((1, contestants.len())).iter().zip(contestants) {
        place.draw(&PathElement::new([(14, 24), (36, 24)], style(kind)))?;
        place.draw(&Text::new(kind.to_string(), (42, 18), (FONT, 16)))?;
    }
    Ok(canvas.present()?)
}
