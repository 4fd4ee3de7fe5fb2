//! Three passes over the data: to learn a column's labels, to send the changed rows, and to meet their answers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_schema::ArrowError;
use arrow_select::take::take;
use rayon::prelude::*;

use super::{Model, model_error};
use crate::check::Graph;
use crate::check::row::{Flip, Reading, Row, RowId};
use crate::data::{Source, Usage};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Accumulator, Settings, Values, evaluate_on};
use crate::{limits, text};

/// A column to flip, and the expressions that are compared before and after.
struct Subject {
    name: String,
    labels_of: RowId,
    /// One cell of each label, by its key.
    labels: BTreeMap<String, ArrayRef>,
    /// Each flip's node and kind, and the value that it watches.
    flips: Vec<(RowId, Flip, RowId)>,
}

/// The labels of a classification rather than whether it is positive, so that a stray label shows.
fn watched(graph: &Graph, value: RowId) -> RowId {
    if let Row::Role(_, Reading::Classes(Some(labels)), _) = graph.rows[value] { labels } else { value }
}

fn keys(values: &Values, key: fn(&str) -> String) -> (Vec<u32>, Vec<Option<String>>) {
    let labels = values.labels();
    (labels.codes.to_vec(), labels.texts.iter().map(|label| label.map(key)).collect())
}

/// The first of these rows that has each code.
fn first_of_each(codes: &[u32], count: usize, rows: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    let mut is_seen = vec![false; count];
    rows.filter(move |&row| !std::mem::replace(&mut is_seen[codes[row as usize] as usize], true))
}

/// The rows of a batch that the policy keeps.
fn kept(graph: &Graph, batch: &RecordBatch) -> Result<Vec<u32>, Error> {
    let tests: Vec<RowId> = graph.filter.into_iter().chain(graph.frequency).collect();
    let tests: Vec<_> = evaluate_on(graph, batch, &tests)?.iter().map(Values::numbers).collect();
    Ok((0..batch.num_rows() as u32).filter(|&row| tests.iter().all(|test| test[row as usize] > 0.0)).collect())
}

impl Subject {
    /// For each label, the rows that have another, and those rows with that label instead.
    fn flipped(&self, graph: &Graph, batch: &RecordBatch) -> Result<Vec<(Vec<u32>, RecordBatch)>, Error> {
        let (kept, (codes, own)) =
            (kept(graph, batch)?, keys(&evaluate_on(graph, batch, &[self.labels_of])?[0], text::label_key));
        let flip = |(label, cell): (&String, &ArrayRef)| {
            let differs: Vec<bool> = own.iter().map(|own| own.as_ref() != Some(label)).collect();
            let rows: Vec<u32> = kept.iter().copied().filter(|&row| differs[codes[row as usize] as usize]).collect();
            let column = take(cell, &UInt32Array::from(vec![0; rows.len()]), None)?;
            let places = UInt32Array::from(rows.clone());
            let columns = batch.columns().par_iter().map(|column| take(column, &places, None));
            let chosen = RecordBatch::try_new(batch.schema(), columns.collect::<Result<_, _>>()?)?;
            Ok((rows, replaced(&chosen, &[(&self.name, column)])?))
        };
        self.labels.iter().map(flip).filter(|flipped| !matches!(flipped, Ok((rows, _)) if rows.is_empty())).collect()
    }
}

fn replaced(batch: &RecordBatch, columns: &[(&String, ArrayRef)]) -> Result<RecordBatch, ArrowError> {
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    RecordBatch::try_from_iter(fields.map(|(field, own)| {
        (field.name(), Arc::clone(columns.iter().find(|(name, _)| *name == field.name()).map_or(own, |(_, new)| new)))
    }))
}

/// Counts all rows of a source, with what the model says of each flip.
pub fn read_with_flips(
    accumulator: &mut Accumulator,
    source: &Source,
    model: &dyn Model,
    settings: &Settings,
) -> Result<(), Error> {
    let (graph, headers) = (&accumulator.plan.graph, source.headers());
    let request = accumulator.plan.request(accumulator.scan);
    let mut subjects: BTreeMap<RowId, Subject> = BTreeMap::new();
    for id in accumulator.plan.flips() {
        let Row::Flip(flip, labels_of, value) = graph.rows[id] else { continue };
        let new = || Subject { name: graph.describe(labels_of), labels_of, labels: BTreeMap::new(), flips: Vec::new() };
        subjects.entry(labels_of).or_insert_with(new).flips.push((id, flip, watched(graph, value)));
    }
    let mut known_labels: BTreeSet<String> = graph.labels.classes.iter().map(|class| class.key.clone()).collect();
    let mut all_rows = 0;
    source.each_batch(headers, Usage::Label, |batch| {
        all_rows += batch.num_rows();
        settings.advance("reading", 0.0);
        subjects.values_mut().try_for_each(|subject| learn(graph, &batch, subject, &mut known_labels))
    })?;
    let share = |batch: &RecordBatch| batch.num_rows() as f64 / all_rows.max(1) as f64;

    let sent: Vec<usize> = (0..headers.len()).filter(|&place| !graph.truth_columns.contains(&headers[place])).collect();
    let mut answers = Vec::new();
    for subject in subjects.values() {
        if subject.labels.len() < 2 {
            let error = Diagnostic::error(
                "labels",
                format!("`{}` has only one label, so there is nothing to flip it to", subject.name),
            );
            return Err(error.at(graph.rows.origin(subject.labels_of)).into());
        }
        let read = graph
            .rows
            .columns(subject.flips.iter().map(|&(.., value)| value))
            .map(|column| graph.columns[column].name.clone());
        let (wanted, mut rows): (Vec<String>, usize) = (read.filter(|name| *name != subject.name).collect(), 0);
        let batches = model.score(&wanted, &mut |sink| {
            source
                .each_batch(headers, Usage::Label, |batch| {
                    settings.advance("asking the model", share(&batch));
                    subject.flipped(graph, &batch)?.into_iter().try_for_each(|(_, flipped)| {
                        rows += flipped.num_rows();
                        sink(flipped.project(&sent)?)
                    })
                })
                .map(drop)
        })?;
        let answered: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if answered != rows {
            return Err(model_error(format_args!(
                "was given {} and gave back {}",
                text::counted(rows as u64, "row"),
                text::thousands(answered as u64)
            )));
        }
        answers.push(Answers { wanted, batches: batches.into_iter().filter(|batch| batch.num_rows() > 0).collect() });
    }

    let rows = source.each_requested(&request, |batch| {
        let mut given = Vec::new();
        for (subject, answers) in subjects.values().zip(&mut answers) {
            given.extend(compare(graph, &batch, subject, answers, &mut known_labels)?);
        }
        accumulator.update_given(&batch, &given);
        settings.advance("reading", share(&batch));
        Ok::<(), Error>(())
    })?;
    accumulator.name_files(source, rows);
    Ok(())
}

/// Notes the labels of the column to flip, and those of the prediction.
fn learn(
    graph: &Graph,
    batch: &RecordBatch,
    subject: &mut Subject,
    predictions: &mut BTreeSet<String>,
) -> Result<(), Error> {
    let (kept, (codes, labels)) =
        (kept(graph, batch)?, keys(&evaluate_on(graph, batch, &[subject.labels_of])?[0], text::label_key));
    let column = batch
        .column_by_name(&subject.name)
        .ok_or_else(|| model_error("cannot be given a column that the data lacks"))?;
    for row in first_of_each(&codes, labels.len(), kept.iter().copied()) {
        if let Some(label) =
            labels[codes[row as usize] as usize].as_ref().filter(|label| !subject.labels.contains_key(*label))
        {
            subject.labels.insert(label.clone(), take(column, &UInt32Array::from(vec![row]), None)?);
        }
    }
    if subject.labels.len() > limits::FLIP_LABELS {
        let error = Diagnostic::error(
            "limit",
            format!("`{}` has more than {} labels to flip between", subject.name, limits::FLIP_LABELS),
        );
        return Err(error.at(graph.rows.origin(subject.labels_of)).into());
    }
    for &(.., value) in subject.flips.iter().filter(|(_, flip, _)| *flip == Flip::Changed) {
        let (codes, labels) = keys(&evaluate_on(graph, batch, &[value])?[0], text::match_key);
        let firsts = first_of_each(&codes, labels.len(), kept.iter().copied());
        predictions.extend(firsts.filter_map(|row| labels[codes[row as usize] as usize].clone()));
    }
    Ok(())
}

struct Answers {
    wanted: Vec<String>,
    batches: VecDeque<RecordBatch>,
}

impl Answers {
    /// The next rows of a flipped batch, as many as one batch of answers covers, with the answers in their columns.
    fn next(&mut self, flipped: &RecordBatch, start: usize) -> Result<RecordBatch, Error> {
        let batch =
            self.batches.pop_front().ok_or_else(|| model_error("was given other rows than the data now holds"))?;
        let len = batch.num_rows().min(flipped.num_rows() - start);
        if len < batch.num_rows() {
            self.batches.push_front(batch.slice(len, batch.num_rows() - len));
        }
        let headers = crate::data::headers_of(batch.schema_ref());
        let column = |name| match text::find_header(name, &headers) {
            Ok(place) => Ok(batch.column(place).slice(0, len)),
            Err(_) => Err(model_error(format_args!("gave back no column `{name}`"))),
        };
        let columns = self.wanted.iter().map(|name| Ok((name, column(name)?))).collect::<Result<Vec<_>, Error>>()?;
        Ok(replaced(&flipped.slice(start, len), &columns)?)
    }
}

/// Each flip's value on each row of a batch.
fn compare(
    graph: &Graph,
    batch: &RecordBatch,
    subject: &Subject,
    answers: &mut Answers,
    known: &mut BTreeSet<String>,
) -> Result<Vec<(RowId, Vec<f64>)>, Error> {
    let watched: Vec<RowId> = subject.flips.iter().map(|&(.., value)| value).collect();
    let before = evaluate_on(graph, batch, &watched)?;
    let (mut sums, mut counts) = (vec![vec![0.0; batch.num_rows()]; watched.len()], vec![0.0; batch.num_rows()]);
    for (rows, flipped) in subject.flipped(graph, batch)? {
        rows.iter().for_each(|&row| counts[row as usize] += 1.0);
        let mut start = 0;
        while start < rows.len() {
            let answered = answers.next(&flipped, start)?;
            let rows = &rows[start..start + answered.num_rows()];
            start += rows.len();
            for (place, after) in evaluate_on(graph, &answered, &watched)?.iter().enumerate() {
                if after.count_missing() > 0 {
                    return Err(model_error(format_args!(
                        "gave a missing or unreadable value of `{}`",
                        graph.describe(watched[place])
                    )));
                }
                let before = before[place].take(rows);
                let changes: Vec<f64> = match subject.flips[place].1 {
                    Flip::Shift => {
                        after.numbers().iter().zip(&before.numbers()).map(|(after, before)| after - before).collect()
                    }
                    Flip::Changed => {
                        refuse_stray_labels(graph, after, known)?;
                        Values::from(after.same_label(&before)).numbers().iter().map(|same| 1.0 - same).collect()
                    }
                };
                rows.iter().zip(changes).for_each(|(&row, change)| sums[place][row as usize] += change);
            }
        }
    }
    let values = subject.flips.iter().zip(sums).map(|(&(id, flip, _), sums)| {
        let value = |(sum, count): (f64, &f64)| if flip == Flip::Shift { sum / count } else { sum.clamp(0.0, 1.0) };
        (id, sums.into_iter().zip(&counts).map(value).collect())
    });
    Ok(values.collect())
}

/// A model that answers in other labels than the data's would seem to change every row.
fn refuse_stray_labels(graph: &Graph, answers: &Values, known: &mut BTreeSet<String>) -> Result<(), Error> {
    let (codes, labels) = keys(answers, text::match_key);
    for label in first_of_each(&codes, labels.len(), 0..codes.len() as u32)
        .filter_map(|row| labels[codes[row as usize] as usize].clone())
    {
        let could_be =
            graph.labels.positive.as_ref().map_or(label == "0" || label == "1", |positive| {
                label == positive.key || known.contains(&positive.key)
            });
        if !(known.contains(&label) || known.len() < 2 && could_be) {
            return Err(model_error(format_args!(
                "predicted `{label}`, and the data's predictions are {}",
                text::quoted_list(&*known)
            )));
        }
        known.insert(label);
    }
    Ok(())
}
