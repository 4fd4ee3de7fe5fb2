//! The geometry of plots, in percent of their width, so that they fit a phone and a page alike.

use indexmap::IndexSet;
use serde::Serialize;

use super::tables::Table;

use crate::text;

/// Larger heat maps do not fit a page, and the table beside them says the same.
const MOST_HEAT_COLUMNS: usize = 12;
const MOST_HEAT_ROWS: usize = 40;

/// One axis that all lines of a table share.
#[derive(Serialize)]
pub struct Plot {
    ticks: Vec<(f64, String)>,
    limits: Vec<f64>,
    /// The start and width of the stretch in which all groups must lie.
    band: Option<[f64; 2]>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Mark {
    at: Option<f64>,
    interval: Option<[f64; 2]>,
    before: Option<f64>,
}

pub fn plot(table: &Table) -> Option<Plot> {
    let drawn = |value: Option<f64>| value.filter(|value| value.is_finite());
    table.lines.iter().find_map(|line| drawn(line.value))?;
    let of_lines = table
        .lines
        .iter()
        .flat_map(|line| line.value.into_iter().chain(line.before).chain(line.interval.into_iter().flatten()));
    let all = of_lines
        .chain(table.limits.iter().copied())
        .chain(table.allowed.into_iter().flatten())
        .filter(|value| value.is_finite());
    let (least, most) = all.fold((0.0, 0.0), |(least, most): (f64, f64), value| (least.min(value), most.max(value)));
    let rough = if most > least { (most - least) / 4.0 } else { 0.25 };
    let unit = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 2.5, 5.0, 10.0]
        .into_iter()
        .map(|factor| factor * unit)
        .find(|&step| step >= rough * (1.0 - 1e-9))
        .filter(|step| step.is_normal())?;
    let first = (least / step + 1e-9).floor();
    let steps = ((most / step - 1e-9).ceil() - first).clamp(1.0, 6.0);
    let place = |value: f64| (((value / step - first) / steps).clamp(0.0, 1.0) * 1000.0).round() / 10.0;
    let ticks = (0..=steps as u32).map(|tick| (first + f64::from(tick)) * step);
    let mark = |line: &super::tables::Line| Mark {
        at: drawn(line.value).map(place),
        interval: line.interval.map(|ends| ends.map(place)),
        before: drawn(line.before).map(place),
    };
    Some(Plot {
        ticks: ticks.map(|value| (place(value), text::constant(value + 0.0))).collect(),
        limits: table.limits.iter().copied().filter(|limit| limit.is_finite()).map(place).collect(),
        band: table.allowed.map(|[low, high]| [place(low), place(high) - place(low)]),
        marks: table.lines.iter().map(mark).collect(),
    })
}

/// An intersection, with its last column across and the others down.
#[derive(Serialize)]
pub struct HeatMap {
    corner: String,
    columns: Vec<String>,
    rows: Vec<(String, Vec<Option<Heat>>)>,
}

#[derive(Serialize, Clone)]
struct Heat {
    text: String,
    /// From 0 for the lowest value to 100 for the highest.
    shade: Option<u8>,
    mark: Option<&'static str>,
}

pub fn heat_map(table: &Table) -> Option<HeatMap> {
    let last = table.labels.checked_sub(1).filter(|&last| last > 0 && table.omitted == 0 && table.is_intersection)?;
    let downs: IndexSet<String> = table.lines.iter().map(|line| line.cells[..last].join(", ")).collect();
    let across: IndexSet<&String> = table.lines.iter().map(|line| &line.cells[last]).collect();
    if across.len() > MOST_HEAT_COLUMNS || downs.len() > MOST_HEAT_ROWS {
        return None;
    }
    let values = || table.lines.iter().filter_map(|line| line.value).filter(|value| value.is_finite());
    let (least, most) = crate::stats::extremes(values());
    let mut rows: Vec<_> = downs.iter().map(|down| (down.clone(), vec![None; across.len()])).collect();
    for line in &table.lines {
        let shade =
            line.value.filter(|value| value.is_finite()).map(|value| ((value - least) / (most - least) * 100.0) as u8);
        let (row, column) =
            (downs.get_index_of(&line.cells[..last].join(", "))?, across.get_index_of(&line.cells[last])?);
        rows[row].1[column] = Some(Heat { text: line.cells[last + 1].clone(), shade, mark: line.mark });
    }
    Some(HeatMap { corner: table.headers[..last].join(", "), columns: across.into_iter().cloned().collect(), rows })
}
