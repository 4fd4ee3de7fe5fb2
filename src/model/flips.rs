//! Three passes over the data: to learn a column's labels, to send the changed rows, and to meet their answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::take::take_record_batch;

use super::answers::Answers;
use super::subject::{Labelling, Subject};
use super::{Model, model_error};
use crate::check::Graph;
use crate::check::row::{Reading, Row, RowId};
use crate::data::{Source, Usage};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Accumulator, Settings};
use crate::plan::Plan;
use crate::text;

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
    let request = accumulator.plan.request(accumulator.scan);

    // The model gets the cells of a flipped column as they are written.
    let mut as_labels = request.clone();
    let flipped = as_labels.iter_mut().filter(|column| subjects.iter().any(|subject| subject.name == column.name));
    flipped.for_each(|column| column.usage = Usage::Label);
    let mut labellings: Vec<Labelling> = subjects.iter().map(|_| Labelling::default()).collect();
    let label = |batch| subjects.iter().map(|subject| subject.labelling(graph, &batch)).collect();
    source.each_prepared(&as_labels, label, |next: Vec<Labelling>| {
        settings.advance("reading", 0.0);
        let mut each = subjects.iter().zip(&mut labellings).zip(next);
        each.try_for_each(|((subject, all), next)| subject.extend(graph, all, next))
    })?;

    let ask = |(subject, labelling)| ask(graph, subject, labelling, source, model, settings);
    let mut answers: Vec<Answers> = subjects.iter().zip(&labellings).map(ask).collect::<Result<_, _>>()?;

    let mut start = 0;
    let rows = source.each_requested(&request, |batch| {
        let mut given = Vec::new();
        for answers in &mut answers {
            given.extend(answers.compare(&batch, start)?);
        }
        start += batch.num_rows();
        accumulator.update_given(&batch, &given);
        settings.advance("reading", batch.num_rows() as f64 / labellings[0].rows().max(1) as f64);
        Ok::<(), Error>(())
    })?;
    accumulator.name_files(source, rows);
    Ok(())
}

/// Has the model score every round of a subject.
fn ask<'a>(
    graph: &'a Graph,
    subject: &'a Subject,
    labelling: &'a Labelling,
    source: &Source,
    model: &dyn Model,
    settings: &Settings,
) -> Result<Answers<'a>, Error> {
    if labelling.labels() < 2 {
        let message = format!("`{}` has only one label, so there is nothing to flip it to", subject.name);
        return Err(Diagnostic::error("labels", message).at(graph.rows.origin(subject.labels_of)).into());
    }
    let sent: Vec<String> =
        source.headers().iter().filter(|name| !graph.truth_columns.contains(name)).cloned().collect();
    let (mut answers, mut sizes) = (Answers::new(graph, subject, labelling), Vec::new());
    let batches = model.score(&answers.wanted, &mut |sink| {
        let mut start = 0;
        let send = |batch: RecordBatch| {
            settings.advance("asking the model", batch.num_rows() as f64 / labelling.rows() as f64);
            let rounds = labelling.rounds(start..start + batch.num_rows())?.enumerate();
            start += batch.num_rows();
            for (number, round) in rounds.filter(|(_, round)| !round.labels.is_empty()) {
                let rows =
                    round.rows.as_ref().map_or_else(|| Ok(batch.clone()), |rows| take_record_batch(&batch, rows))?;
                sizes.push((number, rows.num_rows()));
                sink(replaced(&rows, &subject.name, labelling.column(&round)?)?)?;
            }
            Ok::<(), Error>(())
        };
        source.each_batch(&sent, Usage::Label, send).map(drop)
    })?;
    let asked: usize = sizes.iter().map(|(_, rows)| rows).sum();
    let answered: usize = batches.iter().map(RecordBatch::num_rows).sum();
    if answered != asked {
        let (asked, answered) = (text::counted(asked as u64, "row"), text::thousands(answered as u64));
        return Err(model_error(format_args!("was given {asked} and gave back {answered}")));
    }
    answers.sort_into_rounds(batches, &sizes)?;
    Ok(answers)
}

fn replaced(batch: &RecordBatch, name: &str, column: ArrayRef) -> Result<RecordBatch, Error> {
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns =
        fields.map(|(field, own)| (field.name(), Arc::clone(if field.name() == name { &column } else { own })));
    Ok(RecordBatch::try_from_iter(columns)?)
}
