//! A first look at columns: what kind of values each holds, and which if they are few.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use arrow_array::RecordBatch;
use rayon::prelude::*;

use super::arrays::{self, Missing, Stored, is_missing_number};
use super::values::{Labels, Values};
use crate::data::{ColumnRequest, DataError, Source, Usage};
use crate::text;

const MOST_ROWS: usize = 1 << 16;
const MOST_LABELS: usize = 100;

#[derive(Default, Clone)]
pub struct Profile {
    pub name: String,
    /// A spelling of each label by its match key, unless there are too many.
    pub labels: BTreeMap<String, String>,
    pub has_many_labels: bool,
    pub has_text: bool,
    pub has_fractions: bool,
    pub has_missing: bool,
    /// Whether some value occurs twice.
    pub repeats: bool,
    pub is_unusable: bool,
}

/// Looks at the first rows of every column that has a name of its own.
pub fn profile(source: &Source) -> Result<Vec<Profile>, DataError> {
    let headers = text::HeaderIndex::new(source.headers());
    let names = source.headers().iter().filter(|name| headers.find(name).is_ok());
    let request: Vec<ColumnRequest> =
        names.map(|name| ColumnRequest { name: name.clone(), usage: Usage::Label }).collect();
    let fresh = |_| {
        (
            0,
            request
                .iter()
                .map(|column| Profile { name: column.name.clone(), ..Profile::default() })
                .collect::<Vec<_>>(),
        )
    };
    let update = |(rows, profiles): &mut (usize, Vec<Profile>), batch: &RecordBatch| {
        profiles
            .par_iter_mut()
            .zip(batch.columns())
            .for_each(|(profile, array)| profile.is_unusable |= profile.add(array).is_none());
        *rows += batch.num_rows();
        if *rows < MOST_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut first = fresh(0);
    source.fold_numbered(&request, &|_| {}, fresh, update, |part| {
        first = part;
        if first.0 == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(first.1)
}

impl Profile {
    fn add(&mut self, array: &arrow_array::ArrayRef) -> Option<()> {
        let missing = Missing { declared: &[], numeric: false };
        let values = match arrays::stored(array, &missing).ok()? {
            Stored::Plain(values) => values,
            Stored::Coded { codes, distinct } => arrays::distinct_values(&distinct, &missing).ok()?.take(&codes),
            Stored::Lists { .. } => return None,
        };
        let labels = match values {
            Values::Numbers { values, single } => Values::Numbers { values: self.add_numbers(&values).into(), single },
            other => other,
        };
        self.add_labels(&labels.labels());
        Some(())
    }

    /// Gives the first distinct numbers. Only those have to be spelt.
    fn add_numbers(&mut self, numbers: &[f64]) -> Vec<f64> {
        let (mut seen, mut first) = (foldhash::HashSet::default(), Vec::new());
        for &number in numbers {
            if number.is_nan() {
                self.has_missing = true;
            } else if !seen.insert((number + 0.0).to_bits()) {
                self.repeats = true;
            } else {
                self.has_fractions |= number.fract() != 0.0;
                first.extend((first.len() <= MOST_LABELS).then_some(number));
            }
        }
        first
    }

    fn add_labels(&mut self, labels: &Labels) {
        let (mut counts, mut seen) = (vec![0u32; labels.texts.len()], foldhash::HashSet::default());
        labels.codes.iter().for_each(|&code| counts[code as usize] += 1);
        for (label, count) in labels.texts.iter().zip(counts).filter(|(_, count)| *count > 0) {
            let Some(label) = label else {
                self.has_missing = true;
                continue;
            };
            let number = text::parse_number(label).filter(|_| !text::has_leading_zero(label));
            self.has_text |= number.is_none() && !is_missing_number(label);
            self.has_fractions |= number.is_some_and(|number| number.fract() != 0.0);
            self.repeats = self.repeats || count > 1 || !seen.insert(label);
            self.has_many_labels |= self.labels.len() >= MOST_LABELS;
            if !self.has_many_labels {
                self.labels.entry(text::match_key(label)).or_insert_with(|| text::display_label(label));
            }
        }
    }
}

#[test]
fn numbers_are_described_beyond_those_that_are_listed() {
    let profile = |last: Option<f64>| {
        let (mut profile, numbers) = (Profile::default(), (0..500).map(|n| Some(f64::from(n))).chain([last]));
        profile.add(&(std::sync::Arc::new(arrow_array::Float64Array::from_iter(numbers)) as _));
        assert!(profile.has_many_labels && profile.labels.len() == MOST_LABELS && !profile.has_text);
        [profile.has_missing, profile.has_fractions, profile.repeats]
    };
    assert_eq!(profile(Some(500.0)), [false, false, false]);
    assert_eq!(profile(None), [true, false, false]);
    assert_eq!(profile(Some(0.5)), [false, true, false]);
    assert_eq!(profile(Some(-0.0)), [false, false, true]);
}
