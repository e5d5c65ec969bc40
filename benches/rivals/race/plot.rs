//! Draws dispatch latency against the gap between jobs.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;

use crate::field::contestant::Kind;
use crate::table::{Row, time};

fn style(kind: Kind) -> ShapeStyle {
    let (color, width) = match kind {
        Kind::Handoff => (RGBColor(0, 90, 200), 4),
        Kind::HandoffAlways => (RGBColor(86, 180, 233), 3),
        Kind::Mutex => (RGBColor(213, 60, 0), 2),
        Kind::Rayon1 => (RGBColor(130, 200, 90), 2),
        Kind::Rayon4 => (RGBColor(0, 130, 90), 2),
        Kind::Tokio => (RGBColor(230, 170, 0), 2),
        Kind::Threadfin => (RGBColor(220, 120, 180), 2),
        Kind::Channel => (RGBColor(120, 70, 160), 2),
        Kind::BareLine => (BLACK, 1),
        Kind::BareFutex | Kind::ThreadSpawn => (RGBColor(140, 140, 140), 1),
    };
    color.stroke_width(width)
}

/// `sweep` has a row for each gap, in nanoseconds.
pub fn draw(path: &Path, sweep: &[(f64, Row)]) -> Result<(), Box<dyn Error>> {
    let canvas = SVGBackend::new(path, (900, 520)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let (plot, legend) = canvas.split_horizontally(740);
    let latencies = sweep.iter().flat_map(|(_, row)| row).map(|&(_, latency)| latency);
    let (low, high) = latencies.fold((f64::MAX, 0f64), |(low, high), y| (low.min(y), high.max(y)));
    let gaps = sweep[0].0..sweep[sweep.len() - 1].0;
    let mut chart = ChartBuilder::on(&plot)
        .caption(
            "From the call to the job's first instruction (lower is better)",
            ("sans-serif", 22),
        )
        .margin(20)
        .x_label_area_size(50)
        .y_label_area_size(80)
        .build_cartesian_2d(gaps.log_scale(), (low / 1.5..high * 1.5).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 16))
        .x_desc("gap between jobs")
        .y_desc("median dispatch latency")
        .x_label_formatter(&|&gap| time(gap))
        .y_label_formatter(&|&latency| time(latency))
        .draw()?;
    // Last to first, so that ours is on top.
    for (column, &(kind, _)) in sweep[0].1.iter().enumerate().rev() {
        chart.draw_series(LineSeries::new(
            sweep.iter().map(|(gap, row)| (*gap, row[column].1)),
            style(kind),
        ))?;
        let y = 80 + 28 * column as i32;
        legend.draw(&PathElement::new([(0, y), (30, y)], style(kind)))?;
        legend.draw(&Text::new(kind.name(), (38, y - 6), ("sans-serif", 16)))?;
    }
    Ok(canvas.present()?)
}
