//! Compares what the model says of the changed rows with what the data says of them.

use std::collections::{BTreeSet, VecDeque};

use arrow_array::{ArrayRef, RecordBatch};

use super::model_error;
use super::subject::{Labelling, Subject, changed_rows, used_labels};
use crate::check::Graph;
use crate::check::row::{Flip, RowId};
use crate::data::headers_of;
use crate::diagnostic::Error;
use crate::engine::{Values, evaluate_on};
use crate::{text, vector};

pub struct Answers<'a> {
    graph: &'a Graph,
    subject: &'a Subject,
    labelling: &'a Labelling,
    /// The columns that the model must give.
    pub wanted: Vec<String>,
    /// Whether the flips read the flipped column besides.
    reads_subject: bool,
    /// Each round's answers, in the order of the rows. Two passes need not cut the data into the same batches.
    rounds: Vec<Queue>,
    /// The labels that a prediction may have.
    known: BTreeSet<String>,
}

#[derive(Clone, Default)]
struct Queue(VecDeque<RecordBatch>);

impl Queue {
    fn pop(&mut self, mut rows: usize) -> Result<Vec<RecordBatch>, Error> {
        let mut popped = Vec::new();
        while rows > 0 {
            let batch = self.0.pop_front().ok_or_else(changed_rows)?;
            let len = batch.num_rows().min(rows);
            if len < batch.num_rows() {
                self.0.push_front(batch.slice(len, batch.num_rows() - len));
            }
            popped.push(batch.slice(0, len));
            rows -= len;
        }
        Ok(popped)
    }
}

impl<'a> Answers<'a> {
    pub fn new(graph: &'a Graph, subject: &'a Subject, labelling: &'a Labelling) -> Self {
        let read = graph.rows.columns(subject.flips.iter().map(|&(.., value)| value));
        let (own, wanted): (Vec<String>, _) =
            read.map(|column| graph.columns[column].name.clone()).partition(|name| *name == subject.name);
        let classes = graph.labels.classes.iter().map(|class| class.key.clone());
        let known = classes.chain(labelling.predictions.iter().cloned()).collect();
        let rounds = vec![Queue::default(); labelling.labels()];
        Answers { graph, subject, labelling, wanted, reads_subject: !own.is_empty(), rounds, known }
    }

    /// `sizes` has the round and the number of rows of each batch that was sent.
    pub fn sort_into_rounds(&mut self, batches: Vec<RecordBatch>, sizes: &[(usize, usize)]) -> Result<(), Error> {
        let mut all = Queue(batches.into_iter().filter(|batch| batch.num_rows() > 0).collect());
        sizes.iter().try_for_each(|&(round, rows)| all.pop(rows).map(|popped| self.rounds[round].0.extend(popped)))
    }

    /// Each flip's value on each row of a batch that has `start` rows before it.
    pub fn compare(&mut self, batch: &RecordBatch, start: usize) -> Result<Vec<(RowId, Vec<f64>)>, Error> {
        let (graph, flips, len) = (self.graph, &self.subject.flips, batch.num_rows());
        let watched: Vec<RowId> = flips.iter().map(|&(.., value)| value).collect();
        let before = evaluate_on(graph, batch, &watched)?;
        let (mut sums, mut counts) = (vec![vec![0.0; len]; flips.len()], vec![0u8; len]);
        for (number, round) in self.labelling.rounds(start..start + len)?.enumerate() {
            let flipped = self.reads_subject.then(|| self.labelling.column(&round)).transpose()?;
            let mut done = 0;
            for answered in self.rounds[number].pop(round.labels.len())? {
                let places = done..done + answered.num_rows();
                let rows: Vec<u32> = match &round.rows {
                    Some(rows) => rows.values()[places.clone()].to_vec(),
                    None => (places.start as u32..places.end as u32).collect(),
                };
                let flipped = flipped.as_ref().map(|column| (&self.subject.name, column.slice(done, places.len())));
                let columns: Vec<_> = self.wanted_of(&answered)?.into_iter().chain(flipped).collect();
                // A constant prediction reads no column, and only a column can give a new batch its length.
                let answered = if columns.is_empty() { answered } else { RecordBatch::try_from_iter(columns)? };
                for (place, after) in evaluate_on(graph, &answered, &watched)?.iter().enumerate() {
                    let changes = self.changes(flips[place], &before[place].take(&rows), after)?;
                    rows.iter().zip(&changes).for_each(|(&row, change)| sums[place][row as usize] += change);
                }
                rows.iter().for_each(|&row| counts[row as usize] += 1);
                done = places.end;
            }
        }
        for (&(_, flip, _), sums) in flips.iter().zip(&mut sums) {
            let value = move |sum: f64, count: u8| {
                if flip == Flip::Shift { sum / f64::from(count) } else { sum.clamp(0.0, 1.0) }
            };
            vector::update(sums, &counts, value);
        }
        Ok(flips.iter().map(|&(id, ..)| id).zip(sums).collect())
    }

    fn wanted_of(&self, answered: &RecordBatch) -> Result<Vec<(&String, ArrayRef)>, Error> {
        let headers = headers_of(answered.schema_ref());
        let column = |name| match text::find_header(name, &headers) {
            Ok(place) => Ok(answered.column(place).clone()),
            Err(_) => Err(model_error(format_args!("gave back no column `{name}`"))),
        };
        self.wanted.iter().map(|name| Ok((name, column(name)?))).collect()
    }

    fn changes(
        &mut self,
        (_, flip, watched): (RowId, Flip, RowId),
        before: &Values,
        after: &Values,
    ) -> Result<Vec<f64>, Error> {
        if after.count_missing() > 0 {
            let watched = self.graph.describe(watched);
            return Err(model_error(format_args!("gave a missing or unreadable value of `{watched}`")));
        }
        if flip == Flip::Shift {
            return Ok(vector::zip(&after.numbers(), &before.numbers(), |after, before| after - before));
        }
        self.refuse_stray_labels(after)?;
        Ok(vector::map(&Values::from(after.same_label(before)).numbers(), |same| 1.0 - same))
    }

    /// A model that answers in other labels than the data's would seem to change every row.
    fn refuse_stray_labels(&mut self, answers: &Values) -> Result<(), Error> {
        let (known, positive) = (&mut self.known, self.graph.labels.positive.as_ref());
        for label in used_labels(answers, |_| true).iter().map(|(_, label)| text::match_key(label)) {
            let could_be = positive.map_or(label == "0" || label == "1", |positive| {
                label == positive.key || known.contains(&positive.key)
            });
            if !(known.contains(&label) || known.len() < 2 && could_be) {
                let known = text::quoted_list(&*known);
                return Err(model_error(format_args!("predicted `{label}`, and the data's predictions are {known}")));
            }
            known.insert(label);
        }
        Ok(())
    }
}
