//! What the reports of `scan` and `repair` share.

mod repair;
mod scan;

use std::io::{self, Write};

use super::article::{self, Article, Chapter};
use super::document::Figure;
use super::tables::{Line, Table};
use super::{Format, json, numbers};
use crate::explore::scan::{Extreme, Spread};
use crate::text::thousands;

/// Shows numbers, unless they are about too few rows.
#[derive(Clone, Copy)]
struct Shown {
    min_cell: u64,
    most_lines: usize,
}

impl Shown {
    fn value(self, value: f64, rows: u64) -> f64 {
        if rows < self.min_cell { f64::NAN } else { value }
    }

    fn text(self, value: f64, rows: u64) -> String {
        numbers::beside(self.value(value, rows), &[])
    }

    fn rows(self, rows: u64) -> String {
        if (1..self.min_cell).contains(&rows) { format!("under {}", self.min_cell) } else { thousands(rows) }
    }

    fn gap(self, spread: &Spread) -> f64 {
        self.value(spread.gap, spread.low.rows.min(spread.high.rows))
    }

    /// That a tiny group is the lowest would tell as much as its value.
    fn end(self, end: &Extreme) -> String {
        match end.rows < self.min_cell {
            true => numbers::HIDDEN.into(),
            false => format!("{} {}", end.group, numbers::beside(end.value, &[])),
        }
    }

    fn figure(
        self,
        caption: &str,
        headers: &[&str],
        labels: usize,
        mut lines: Vec<Line>,
        limits: Vec<f64>,
    ) -> Option<Figure> {
        let omitted = lines.len().saturating_sub(self.most_lines);
        lines.truncate(self.most_lines);
        let headers = headers.iter().map(|header| (*header).to_owned()).collect();
        (!lines.is_empty())
            .then(|| Figure::new(caption.into(), Table { headers, labels, lines, omitted, limits, ..Table::default() }))
    }
}

fn line(cells: impl Into<Vec<String>>, value: Option<f64>) -> Line {
    Line { cells: cells.into(), value, ..Line::default() }
}

fn chapter(heading: &str, sentence: String, figures: impl IntoIterator<Item = Figure>) -> Chapter {
    Chapter {
        heading: heading.into(),
        sentences: vec![sentence],
        figures: figures.into_iter().collect(),
        ..Chapter::default()
    }
}

fn write(
    format: Format,
    min_cell: u64,
    report: &(impl serde::Serialize, &[crate::Diagnostic]),
    build: impl FnOnce(Shown) -> Article,
    out: &mut dyn Write,
) -> io::Result<()> {
    let min_cell = if format == Format::Text { 0 } else { min_cell };
    if format == Format::Json {
        json::write(&report.0, out)
    } else {
        article::write(format, report.1, |most_lines| build(Shown { min_cell, most_lines }), out)
    }
}
