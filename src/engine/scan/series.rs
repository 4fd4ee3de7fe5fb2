//! Whole columns in memory, for work that must see every row at once.

use rayon::prelude::*;

use super::arrays::is_missing_number;
use super::table::label_of;
use super::values::number_distinct;
use super::{Accumulator, Spellings};
use crate::check::row::Row;
use crate::plan::Kept;
use crate::{text, vector};

pub enum Series {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Each row's place among the labels, of which `None` is the missing one.
    Labels { codes: Vec<u32>, labels: Vec<Option<String>> },
}

impl Series {
    /// Numbers if every kept value is one or is missing, and else labels.
    pub fn new(mut values: Vec<f64>, spellings: &Spellings) -> Series {
        let spelling = |value: f64| label_of(value).map(|code| spellings.text(code));
        if !values.is_empty() && !vector::any(&values, f64::is_nan) {
            return Series::Numbers(values);
        }
        if values.iter().any(|value| !value.is_nan())
            && values.iter().filter_map(|&value| spelling(value)).all(is_missing_number)
        {
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = f64::NAN);
            return Series::Numbers(values);
        }
        let (mut codes, distinct) =
            number_distinct(values.into_iter().map(|value| if value == 0.0 { 0 } else { value.to_bits() }));
        let shown = |value: f64| {
            spelling(value).map(text::display_label).or_else(|| (!value.is_nan()).then(|| value.to_string()))
        };
        let shown: Vec<Option<String>> = distinct.into_iter().map(f64::from_bits).map(shown).collect();
        let (merged, keys) = number_distinct(shown.iter().map(|label| label.as_deref().map(text::label_key)));
        let mut labels = vec![None; keys.len()];
        merged.iter().zip(shown).rev().for_each(|(&label, shown)| labels[label as usize] = shown);
        codes.iter_mut().for_each(|code| *code = merged[*code as usize]);
        Series::Labels { codes, labels }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Series::Numbers(values) => values[row].is_nan(),
            Series::Labels { codes, labels } => labels[codes[row] as usize].is_none(),
        }
    }

    /// Whether it is text or whole numbers that differ on every row.
    pub fn identifies_rows(&self) -> bool {
        let mut distinct = std::collections::HashSet::new();
        match self {
            Series::Numbers(values) => {
                values.iter().all(|value| value.fract() == 0.0 && distinct.insert(value.to_bits()))
            }
            Series::Labels { codes, labels } => codes.len() == labels.len(),
        }
    }
}

/// Parts rows of so many values into a column for each place.
pub fn columns_of(rows: Vec<f64>, width: usize) -> Vec<Vec<f64>> {
    if width == 1 {
        return vec![rows];
    }
    (0..width).map(|place| rows.iter().skip(place).step_by(width).copied().collect()).collect()
}

impl Accumulator<'_> {
    /// Gives the columns of a [`crate::plan::Plan::gathering`] room for so many rows, so that they are not moved.
    pub(crate) fn reserve(&mut self, rows: usize) {
        self.room = rows;
    }

    pub(crate) fn rows(&self) -> u64 {
        self.state.rows
    }

    /// What a scan of [`crate::plan::Plan::gathering`] has kept. A column of lists gives a series for each place.
    pub(crate) fn into_series(mut self) -> Vec<Vec<Series>> {
        let kept = std::mem::take(&mut self.state.tables[1].kept);
        let series = |(kept, values): (&Kept, Vec<f64>)| match *kept {
            Kept::Feature(id)
                if let Row::Column(column) = self.plan.graph.rows[id]
                    && let Some(&width @ 2..) = self.state.widths.get(&column) =>
            {
                columns_of(values, width).into_iter().map(Series::Numbers).collect()
            }
            Kept::Feature(_) => vec![Series::new(values, &self.state.spellings)],
            Kept::Number(_) | Kept::Position => vec![Series::Numbers(values)],
        };
        self.scan.tables[1].kept.par_iter().zip(kept).map(series).collect()
    }
}
