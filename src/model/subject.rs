//! A column to flip: its labels, and which of them each row has.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, UInt8Array, UInt32Array};
use arrow_select::take::take;
use indexmap::IndexSet;
use memchr::{memchr, memchr_iter};

use super::columns::joined;
use super::model_error;
use crate::check::Graph;
use crate::check::row::{Flip, RowId};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Values, evaluate_on};
use crate::{limits, text, vector};

/// In place of the number of a row's label.
const UNLABELLED: u8 = u8::MAX - 1;
const LEFT_OUT: u8 = u8::MAX;

pub struct Subject {
    pub name: String,
    pub labels_of: RowId,
    /// Each flip's node and kind, and the value that it watches.
    pub flips: Vec<(RowId, Flip, RowId)>,
}

/// What some rows hold of a subject.
#[derive(Default)]
pub struct Labelling {
    keys: IndexSet<String>,
    /// One cell of each label.
    cells: Option<ArrayRef>,
    /// The number of each row's label.
    of_row: Vec<u8>,
    /// The labels of the predictions, by their match keys.
    pub predictions: BTreeSet<String>,
}

/// Some rows of a batch, each with a label that it does not have.
pub struct Round {
    /// `None` for all of them.
    pub rows: Option<UInt32Array>,
    pub labels: UInt8Array,
}

/// The labels of the rows that count, each with its first such row.
pub fn used_labels(values: &Values, counts: impl Fn(usize) -> bool) -> Vec<(u32, String)> {
    let labels = values.labels();
    let (mut is_seen, mut used) = (vec![false; labels.texts.len()], Vec::new());
    let most = labels.texts.iter().flatten().count();
    for (row, &code) in labels.codes.iter().enumerate() {
        if !is_seen[code as usize] && counts(row) {
            is_seen[code as usize] = true;
            used.extend(labels.texts.get(code).map(|label| (row as u32, label.to_owned())));
            if used.len() == most {
                break;
            }
        }
    }
    used
}

impl Subject {
    pub fn labelling(&self, graph: &Graph, batch: &RecordBatch) -> Result<Labelling, Error> {
        let tests: Vec<RowId> = graph.filter.into_iter().chain(graph.frequency).collect();
        let tests: Vec<_> = evaluate_on(graph, batch, &tests)?.iter().map(Values::numbers).collect();
        let is_kept = |row: usize| tests.iter().all(|test| test[row] > 0.0);
        let values = Values::Labels(evaluate_on(graph, batch, &[self.labels_of])?[0].labels());
        let (mut keys, mut firsts) = (IndexSet::new(), Vec::new());
        for (row, label) in used_labels(&values, is_kept) {
            firsts.extend(keys.insert(text::label_key(&label)).then_some(row));
        }
        self.refuse_many(graph, keys.len())?;
        let number = |label: Option<&str>| keys.get_index_of(&text::label_key(label?));
        let mut of_row = values.labels().map(|label| number(label).map_or(UNLABELLED, |number| number as u8));
        for test in &tests {
            vector::update(&mut of_row, test, |own, test| if test > 0.0 { own } else { LEFT_OUT });
        }
        let mut predictions = BTreeSet::new();
        for &(.., value) in self.flips.iter().filter(|(_, flip, _)| *flip == Flip::Changed) {
            let used = used_labels(&evaluate_on(graph, batch, &[value])?[0], is_kept);
            predictions.extend(used.iter().map(|(_, label)| text::match_key(label)));
        }
        let column = batch
            .column_by_name(&self.name)
            .ok_or_else(|| model_error("cannot be given a column that the data lacks"))?;
        Ok(Labelling { keys, cells: Some(take(column, &UInt32Array::from(firsts), None)?), of_row, predictions })
    }

    /// Adds the labelling of the rows that come next.
    pub fn extend(&self, graph: &Graph, all: &mut Labelling, next: Labelling) -> Result<(), Error> {
        let (mut numbers, mut new): ([u8; 256], _) = (std::array::from_fn(|number| number as u8), Vec::new());
        for (place, key) in next.keys.into_iter().enumerate() {
            let (number, is_new) = all.keys.insert_full(key);
            numbers[place] = number as u8;
            new.extend(is_new.then_some(place as u32));
        }
        self.refuse_many(graph, all.keys.len())?;
        all.of_row.extend(next.of_row.into_iter().map(|number| numbers[usize::from(number)]));
        all.predictions.extend(next.predictions);
        if let Some(cells) = next.cells.filter(|_| !new.is_empty()) {
            let new = take(&cells, &UInt32Array::from(new), None)?;
            all.cells = Some(match &all.cells {
                Some(old) => joined(&self.name, old, &new)?,
                None => new,
            });
        }
        Ok(())
    }

    fn refuse_many(&self, graph: &Graph, labels: usize) -> Result<(), Diagnostic> {
        let message = || format!("`{}` has more than {} labels to flip between", self.name, limits::FLIP_LABELS);
        match labels {
            ..=limits::FLIP_LABELS => Ok(()),
            _ => Err(Diagnostic::error("limit", message()).at(graph.rows.origin(self.labels_of))),
        }
    }
}

impl Labelling {
    pub fn labels(&self) -> usize {
        self.keys.len()
    }

    pub fn rows(&self) -> usize {
        self.of_row.len()
    }

    pub fn counts(&self, row: usize) -> bool {
        self.of_row.get(row).is_some_and(|&own| own != LEFT_OUT)
    }

    /// One of the rounds that give these rows every label that they lack. A row gets the label so many steps after its
    /// own, so all rows go together and no other column is copied. The round of no steps is for rows without one.
    pub fn round(&self, rows: Range<usize>, steps: usize) -> Result<Round, Error> {
        let (own, labels) = (self.of_row.get(rows).ok_or_else(changed_rows)?, self.labels() as u8);
        let places =
            |marked: &mut dyn Iterator<Item = usize>| UInt32Array::from_iter_values(marked.map(|row| row as u32));
        let rows = match steps {
            0 => Some(places(&mut memchr_iter(UNLABELLED, own))),
            _ => memchr(LEFT_OUT, own).map(|_| places(&mut (0..own.len()).filter(|&row| own[row] != LEFT_OUT))),
        };
        let after = move |own: u8| {
            let label = steps as u8 + if own < labels { own } else { 0 };
            if label < labels { label } else { label - labels }
        };
        let labels = match &rows {
            Some(rows) => rows.values().iter().map(|&row| after(own[row as usize])).collect(),
            None => vector::map(own, after),
        };
        Ok(Round { rows, labels: labels.into() })
    }

    /// How many of these rows each round has.
    pub fn round_sizes(&self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        let count = |mark: u8| memchr_iter(mark, &self.of_row[rows.clone()]).count();
        std::iter::once(count(UNLABELLED)).chain(std::iter::repeat(rows.len() - count(LEFT_OUT)))
    }

    /// How many rounds each of these rows is in.
    pub fn rounds_of_each(&self, rows: Range<usize>) -> Vec<u8> {
        let others = self.labels() as u8 - 1;
        vector::map(
            &self.of_row[rows],
            move |own| if own == LEFT_OUT { 0 } else { others + u8::from(own == UNLABELLED) },
        )
    }

    /// The column as it is in a round.
    pub fn column(&self, round: &Round) -> Result<ArrayRef, Error> {
        Ok(take(self.cells.as_ref().ok_or_else(changed_rows)?, &round.labels, None)?)
    }
}

pub fn changed_rows() -> Error {
    model_error("was given other rows than the data now holds")
}
