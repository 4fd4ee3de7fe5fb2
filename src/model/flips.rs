//! Three passes over the data: to learn a column's labels, to send the changed rows, and to meet their answers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_select::take::take_record_batch;
use rayon::prelude::*;

use super::answers::Answers;
use super::columns::{WithNumbers, replaced, without_truth};
use super::subject::{Labelling, Subject, changed_rows};
use super::trial::Trial;
use super::{Model, ask_exactly};
use crate::check::Graph;
use crate::check::row::{Reading, Row, RowId};
use crate::data::{COLUMNAR_BATCH_ROWS, Source, Usage, lock, numbers_in_text, slices};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Accumulator, Settings, is_missing_number};
use crate::plan::Plan;
use crate::text;

/// The most rows that a model gets at once. A table in memory has larger batches, which threads share in this way.
const SENT_ROWS: usize = 1 << 18;

/// The labels of a classification rather than whether it is positive, so that a stray label shows.
fn watched(graph: &Graph, value: RowId) -> RowId {
    if let Row::Role(_, Reading::Classes(Some(labels)), _) = graph.rows[value] { labels } else { value }
}

fn subjects(plan: &Plan) -> Vec<Subject> {
    let (graph, mut subjects) = (&plan.graph, BTreeMap::new());
    for id in plan.flips() {
        let Row::Flip(flip, labels_of, value) = graph.rows[id] else { continue };
        let new = || Subject { name: graph.describe(labels_of), labels_of, flips: Vec::new() };
        subjects.entry(labels_of).or_insert_with(new).flips.push((id, flip, watched(graph, value)));
    }
    subjects.into_values().collect()
}

/// Counts all rows of a source, with what the model says of each flip.
pub fn read_with_flips(
    accumulator: &mut Accumulator,
    source: &Source,
    model: &dyn Model,
    settings: &Settings,
) -> Result<(), Error> {
    let (graph, subjects) = (&accumulator.plan.graph, subjects(accumulator.plan));

    // The model gets the cells of a flipped column as they are written.
    let mut as_labels = accumulator.plan.request(accumulator.scan);
    let flipped = as_labels.iter_mut().filter(|column| subjects.iter().any(|subject| subject.name == column.name));
    flipped.for_each(|column| column.usage = Usage::Label);
    let mut labellings: Vec<Labelling> = subjects.iter().map(|_| Labelling::default()).collect();
    let label = |batch: RecordBatch| {
        let of_slice = |slice| subjects.iter().map(|subject| subject.labelling(graph, &slice)).collect();
        slices(&batch, COLUMNAR_BATCH_ROWS).map(of_slice).collect()
    };
    let mut parts: Vec<Range<usize>> = Vec::new();
    source.each_prepared(&as_labels, label, |batches: Vec<Vec<Vec<Labelling>>>| {
        settings.advance("reading", 0.0);
        let start = labellings[0].rows();
        for next in batches.into_iter().flatten() {
            let mut each = subjects.iter().zip(&mut labellings).zip(next);
            each.try_for_each(|((subject, all), next)| subject.extend(graph, all, next))?;
        }
        parts.push(start..labellings[0].rows());
        Ok::<(), Error>(())
    })?;

    let is_missing = |cell: &str| is_missing_number(cell) || graph.labels.lists_as_missing(&text::match_key(cell));
    let sent = source.headers().iter().filter(|name| !graph.truth_columns.contains(name));
    let kinds = if model.reads_text() { Default::default() } else { numbers_in_text(source, sent, is_missing)? };
    let model = &WithNumbers { model, kinds };
    let ask = |(subject, labelling)| ask(graph, subject, labelling, source, model, settings);
    let (mut answers, trials): (Vec<_>, Vec<_>) =
        subjects.iter().zip(&labellings).map(ask).collect::<Result<_, _>>()?;
    count(accumulator, source, &mut answers, parts, settings)?;
    let mut held = answers.iter().zip(trials).filter(|_| !accumulator.is_halted());
    held.try_for_each(|(answers, trials)| trials.iter().try_for_each(|trial| trial.hold(model, &answers.wanted)))
}

/// Counts the parts side by side, each with its share of the answers. `parts` has their rows, as they were first read.
fn count(
    accumulator: &mut Accumulator,
    source: &Source,
    answers: &mut [Answers],
    parts: Vec<Range<usize>>,
    settings: &Settings,
) -> Result<(), Error> {
    type Share<'a> = Result<Vec<Answers<'a>>, Error>;
    let share = |(number, rows): (usize, Range<usize>)| {
        (number, answers.iter_mut().map(|answers| answers.split_off(rows.len())).collect())
    };
    let shares: Mutex<BTreeMap<usize, Share>> = Mutex::new(parts.into_iter().enumerate().map(share).collect());
    let start = |number| lock(&shares).remove(&number).unwrap_or_else(|| Err(changed_rows()));
    let count = |share: &mut Share, part: &mut Accumulator, batch: &RecordBatch| {
        for slice in slices(batch, COLUMNAR_BATCH_ROWS) {
            let Ok(answers) = share else { return };
            match answers.iter_mut().map(|answers| answers.compare(&slice)).collect::<Result<Vec<_>, _>>() {
                Ok(given) => part.update_given(&slice, &given.concat()),
                Err(error) => *share = Err(error),
            }
        }
    };
    let mut are_all_met = true;
    let end = |share: Share| {
        let share = share?;
        are_all_met &= share.iter().all(Answers::is_spent);
        answers.iter_mut().zip(share).try_for_each(|(all, part)| all.merge(part))
    };
    accumulator.read_with(source, settings, start, count, end)?;
    if accumulator.is_halted() || are_all_met && lock(&shares).is_empty() { Ok(()) } else { Err(changed_rows()) }
}

/// Has the model score every round of a subject, and prepares a trial for each flip that a gate reads.
fn ask<'a>(
    graph: &'a Graph,
    subject: &'a Subject,
    labelling: &'a Labelling,
    source: &Source,
    model: &dyn Model,
    settings: &Settings,
) -> Result<(Answers<'a>, Vec<Trial<'a>>), Error> {
    let refuse = |why: &str| {
        Err(Diagnostic::error("labels", format!("`{}` {why}", subject.name))
            .at(graph.rows.origin(subject.labels_of))
            .into())
    };
    if graph.truth_columns.contains(&subject.name) {
        return refuse("is read by the truth, which the model is not given, so no flip could show");
    }
    if labelling.labels() < 2 {
        return refuse("has only one label, so there is nothing to flip it to");
    }
    let (mut answers, mut sizes) = (Answers::new(graph, subject, labelling), Vec::new());
    let mut trials = Vec::from_iter(subject.flips.iter().filter_map(|&flip| Trial::new(graph, flip, &answers.wanted)));
    let tested = graph.rows.columns(trials.iter().flat_map(|trial| trial.filters.iter().flatten().copied()));
    let tested = Vec::from_iter(tested.map(|column| &graph.columns[column].name));
    let is_read = |name: &&String| !graph.truth_columns.contains(name) || tested.contains(name);
    let read: Vec<String> = source.headers().iter().filter(is_read).cloned().collect();
    let all = ask_exactly(model, &answers.wanted, &mut |sink| {
        let mut start = 0;
        let send = |batch: RecordBatch| {
            settings.advance("asking the model", batch.num_rows() as f64 / labelling.rows() as f64);
            let slices: Vec<_> = slices(&batch, SENT_ROWS).zip((start..).step_by(SENT_ROWS)).collect();
            start += batch.num_rows();
            for (slice, start) in &slices {
                trials.iter_mut().try_for_each(|trial| trial.offer(slice, |row| labelling.counts(start + row)))?;
            }
            for number in 0..labelling.labels() {
                let flipped = |(slice, start): &(RecordBatch, usize)| {
                    let round = labelling.round(*start..start + slice.num_rows(), number)?;
                    let slice = without_truth(graph, slice)?;
                    let rows = round.rows.as_ref().map_or(Ok(slice.clone()), |rows| take_record_batch(&slice, rows))?;
                    replaced(&rows, &subject.name, labelling.column(&round)?)
                };
                let flipped: Vec<RecordBatch> = slices.par_iter().map(flipped).collect::<Result<_, Error>>()?;
                for rows in flipped.into_iter().filter(|rows| rows.num_rows() > 0) {
                    sizes.push((number, rows.num_rows()));
                    sink(rows)?;
                }
            }
            Ok::<(), Error>(())
        };
        source.each_batch(&read, Usage::Label, send).map(drop)
    })?;
    answers.sort_into_rounds(all, &sizes)?;
    Ok((answers, trials))
}
