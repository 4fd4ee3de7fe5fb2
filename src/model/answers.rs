//! Compares what the model says of the changed rows with what the data says of them.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};

use super::model_error;
use super::subject::{Labelling, Round, Subject, changed_rows, used_labels};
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
    /// The rows that those answers are for, and that have yet to be compared.
    rows: Range<usize>,
    /// The labels that a prediction may have.
    known: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub struct Queue(pub VecDeque<RecordBatch>);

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

pub fn answer_column(answers: &RecordBatch, name: &str) -> Result<ArrayRef, Error> {
    let place = text::find_header(name, &headers_of(answers.schema_ref()));
    place
        .map(|place| answers.column(place).clone())
        .map_err(|_| model_error(format_args!("gave back no column `{name}`")))
}

/// How far each score has moved, or 1 for each prediction that has changed.
pub fn changes(flip: Flip, before: &Values, after: &Values) -> Vec<f64> {
    match flip {
        Flip::Shift => vector::zip(&after.numbers(), &before.numbers(), |after, before| after - before),
        Flip::Changed => vector::map(&Values::from(after.same_label(before)).numbers(), |same| 1.0 - same),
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
        Answers {
            graph,
            subject,
            labelling,
            wanted,
            reads_subject: !own.is_empty(),
            rounds,
            rows: 0..labelling.rows(),
            known,
        }
    }

    /// `sizes` has the round and the number of rows of each batch that was sent.
    pub fn sort_into_rounds(&mut self, mut all: Queue, sizes: &[(usize, usize)]) -> Result<(), Error> {
        sizes.iter().try_for_each(|&(round, rows)| all.pop(rows).map(|popped| self.rounds[round].0.extend(popped)))
    }

    fn next_rows(&mut self, len: usize) -> Result<Range<usize>, Error> {
        let rows = self.rows.start..self.rows.start + len;
        self.rows.start = rows.end;
        if rows.end <= self.rows.end { Ok(rows) } else { Err(changed_rows()) }
    }

    /// Gives up the answers for its next rows.
    pub fn split_off(&mut self, len: usize) -> Result<Self, Error> {
        let rows = self.next_rows(len)?;
        let share = |(queue, size): (&mut Queue, usize)| queue.pop(size).map(|popped| Queue(popped.into()));
        let rounds = self.rounds.iter_mut().zip(self.labelling.round_sizes(rows.clone())).map(share);
        let rounds = rounds.collect::<Result<_, _>>()?;
        Ok(Answers { wanted: self.wanted.clone(), rounds, rows, known: self.known.clone(), ..*self })
    }

    pub fn is_spent(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each flip's value on each row of its next batch.
    pub fn compare(&mut self, batch: &RecordBatch) -> Result<Vec<(RowId, Values)>, Error> {
        let (flips, rows) = (&self.subject.flips, self.next_rows(batch.num_rows())?);
        let watched: Vec<RowId> = flips.iter().map(|&(.., value)| value).collect();
        let before = evaluate_on(self.graph, batch, &watched)?;
        let mut sums = vec![vec![0.0; rows.len()]; flips.len()];
        for number in 0..self.rounds.len() {
            let round = self.labelling.round(rows.clone(), number)?;
            let places = round.rows.as_ref().map(|places| places.values());
            let before: Vec<Values> =
                before.iter().map(|all| places.map_or_else(|| all.clone(), |places| all.take(places))).collect();
            let mut done = 0;
            for answered in self.answered(number, &round)? {
                let len = answered.num_rows();
                for (place, after) in evaluate_on(self.graph, &answered, &watched)?.iter().enumerate() {
                    let (changes, sums) =
                        (self.changes(flips[place], &before[place].slice(done, len), after)?, &mut sums[place]);
                    match places {
                        Some(places) => {
                            places[done..].iter().zip(changes).for_each(|(&row, change)| sums[row as usize] += change)
                        }
                        None => vector::update(&mut sums[done..], &changes, |sum, change| sum + change),
                    }
                }
                done += len;
            }
        }
        let counts = self.labelling.rounds_of_each(rows);
        let value = |(&(id, flip, _), mut sums): (&(RowId, Flip, RowId), Vec<f64>)| {
            match flip {
                Flip::Shift => vector::update(&mut sums, &counts, |sum, count| sum / f64::from(count)),
                Flip::Changed => vector::update(&mut sums, &counts, |sum, _| sum.clamp(0.0, 1.0)),
            }
            (id, sums.into())
        };
        Ok(flips.iter().zip(sums).map(value).collect())
    }

    /// The answers to a round, with just the columns that the flips read.
    fn answered(&mut self, number: usize, round: &Round) -> Result<Vec<RecordBatch>, Error> {
        let (flipped, mut done) = (self.reads_subject.then(|| self.labelling.column(round)).transpose()?, 0);
        let batches = self.rounds[number].pop(round.labels.len())?;
        let read = |answered: RecordBatch| {
            let flipped = flipped.as_ref().map(|column| (&self.subject.name, column.slice(done, answered.num_rows())));
            done += answered.num_rows();
            let given = self.wanted.iter().map(|name| Ok((name, answer_column(&answered, name)?)));
            let columns = given.chain(flipped.map(Ok)).collect::<Result<Vec<_>, Error>>()?;
            // A constant prediction reads no column, and only a column can give a new batch its length.
            Ok(if columns.is_empty() { answered } else { RecordBatch::try_from_iter(columns)? })
        };
        batches.into_iter().map(read).collect()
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
        if flip == Flip::Changed {
            self.admit(used_labels(after, |_| true).iter().map(|(_, label)| text::match_key(label)))?;
        }
        Ok(changes(flip, before, after))
    }

    /// Takes in what a part found. Each may find a label that the data lacks, but all must find the same.
    pub fn merge(&mut self, part: Answers) -> Result<(), Error> {
        self.admit(part.known)
    }

    /// A model that answers in other labels than the data's would seem to change every row.
    fn admit(&mut self, labels: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let (known, positive) = (&mut self.known, self.graph.labels.positive.as_ref());
        for label in labels {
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
