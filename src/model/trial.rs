//! Makes sure that a gate's model is the one that scored the data, and does not hand back the old answers.
//!
//! The model scores a few rows twice, with no flip: as they are, and with the old answers of unlike rows.

use std::collections::BTreeSet;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::{take, take_record_batch};

use super::answers::{answer_column, changes};
use super::columns::{joined, replaced, without_truth};
use super::{Model, ask_exactly};
use crate::check::Graph;
use crate::check::row::{Flip, RowId};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Values, evaluate_on};
use crate::syntax::ast::Level;
use crate::text;

/// The most rows of each of the two kinds.
const MOST_ROWS: usize = 32;

pub struct Trial<'a> {
    graph: &'a Graph,
    flip: Flip,
    /// The prediction or the score.
    watched: RowId,
    /// The columns of it that the model gives.
    wanted: Vec<String>,
    /// For each gated call, the conditions of the rows that it uses.
    pub filters: BTreeSet<Vec<RowId>>,
    /// Rows on which it has the first row's value, and then rows on which it has another.
    kinds: Vec<RecordBatch>,
}

fn refusal(message: String, help: &str) -> Result<(), Error> {
    Err(Diagnostic::error("model", message).help(help).into())
}

impl<'a> Trial<'a> {
    /// `None` if no gate reads the flip, or the model is given no old answers.
    pub fn new(graph: &'a Graph, (id, flip, watched): (RowId, Flip, RowId), given: &[String]) -> Option<Self> {
        let mut filters = BTreeSet::new();
        for rule in graph.rules.iter().filter(|rule| rule.level != Level::Report) {
            let leaves = rule.items.iter().flat_map(|item| item.leaves(&graph.nodes));
            let reading = leaves.filter(|(_, leaf)| graph.rows.reach(leaf.arguments()).contains(&id));
            filters.extend(reading.map(|(_, leaf)| [&rule.filters[..], &leaf.filters].concat()));
        }
        let read = graph.rows.columns([watched]).map(|column| graph.columns[column].name.clone());
        let wanted = Vec::from_iter(read.filter(|name| given.contains(name)));
        let is_sent = !wanted.is_empty() && !wanted.iter().any(|name| graph.truth_columns.contains(name));
        (is_sent && !filters.is_empty()).then_some(Trial { graph, flip, watched, wanted, filters, kinds: Vec::new() })
    }

    /// Takes the rows that it still needs, among those that the policy keeps.
    pub fn offer(&mut self, batch: &RecordBatch, is_kept: impl Fn(usize) -> bool) -> Result<(), Error> {
        if self.kinds.len() == 2 {
            return Ok(());
        }
        let flags =
            |filters: &Vec<RowId>| Ok(evaluate_on(self.graph, batch, filters)?.iter().map(Values::flags).collect());
        let (calls, values) =
            (self.filters.iter().map(flags).collect::<Result<Vec<Vec<_>>, Error>>()?, self.values(batch)?);
        let is_used = |row: usize| calls.iter().any(|tests| tests.iter().all(|test| test[row] == 1));
        let usable = (0..batch.num_rows()).filter(|&row| is_kept(row) && is_used(row) && !values.is_missing(row));
        while self.kinds.len() < 2 {
            let first = match (self.kinds.first(), usable.clone().next()) {
                (_, None) => break,
                (Some(rows), _) => self.values(rows)?.slice(0, 1),
                (None, Some(row)) => values.slice(row, 1),
            };
            let gaps = changes(self.flip, &first.take(&vec![0; batch.num_rows()]), &values);
            let is_wanted = |&row: &usize| (gaps[row] == 0.0) == self.kinds.is_empty();
            let rows = usable.clone().filter(is_wanted).take(MOST_ROWS).map(|row| row as u32);
            match take_record_batch(batch, &UInt32Array::from_iter_values(rows))? {
                rows if rows.num_rows() == 0 => break,
                rows => self.kinds.push(without_truth(self.graph, &rows)?),
            }
        }
        Ok(())
    }

    pub fn hold(&self, model: &dyn Model, given: &[String]) -> Result<(), Error> {
        let [alike, unlike] = match (&self.kinds[..], self.flip) {
            ([alike, unlike], _) => [alike, unlike],
            ([_], Flip::Shift) => {
                return refusal("the score is the same on every row, so no flip could show".into(), "check the data");
            }
            // The judge leaves such a gate undecided.
            _ => return Ok(()),
        };
        let Sample { rows, partners, shares } = Sample::of(alike, unlike)?;
        let (wanted, planted) = (text::quoted_list(&self.wanted), take_record_batch(&rows, &partners)?);
        let (honest, tempted) =
            (self.answers(model, given, &rows)?, self.answers(model, given, &with(&rows, &planted, &self.wanted)?)?);
        // The mean distance between the rows, once with some columns of one table and once with those of another.
        let distance = |a: &RecordBatch, b: &RecordBatch, names: &[String]| {
            let gaps =
                changes(self.flip, &self.values(&with(&rows, a, names)?)?, &self.values(&with(&rows, b, names)?)?);
            Ok::<f64, Error>(gaps.iter().zip(&shares).map(|(gap, share)| gap.abs().min(f64::INFINITY) * share).sum())
        };

        let slack = match self.flip {
            Flip::Changed => 0.25,
            Flip::Shift => rounding(&self.values(&rows)?.numbers()) + distance(&rows, &planted, &self.wanted)? / 20.0,
        };
        if distance(&rows, &honest, &self.wanted)? > slack {
            return refusal(
                format!("the model does not give the data's {wanted} for rows in which nothing was flipped"),
                "use the model that scored this data; it must score each row alone, and keep their order",
            );
        }
        // It may rightly pass on some columns, such as a veto.
        for name in self.wanted.chunks(1) {
            let lure = distance(&rows, &planted, name)?;
            if lure == 0.0 || distance(&honest, &tempted, name)? <= lure / 2.0 {
                return Ok(());
            }
        }
        let message = format!("the model hands back {wanted} as it got it, so no flip could show");
        refusal(message, "have it write its new answers under that name")
    }

    /// The wanted columns, as the model gives them for some rows.
    fn answers(&self, model: &dyn Model, given: &[String], rows: &RecordBatch) -> Result<RecordBatch, Error> {
        let batches = ask_exactly(model, given, &mut |sink| sink(rows.clone()))?.0;
        let column = |name: &String| -> Result<ArrayRef, Error> {
            let first = answer_column(&batches[0], name)?;
            batches.iter().skip(1).try_fold(first, |all, next| Ok(joined(name, &all, &answer_column(next, name)?)?))
        };
        let columns = self.wanted.iter().map(|name| Ok((name, column(name)?)));
        Ok(RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, Error>>()?)?)
    }

    fn values(&self, rows: &RecordBatch) -> Result<Values, Error> {
        Ok(evaluate_on(self.graph, rows, &[self.watched])?.remove(0))
    }
}

/// Rows of two kinds by turns, so that a model that sorts its rows gets them wrong.
struct Sample {
    rows: RecordBatch,
    /// For each row, one of the other kind.
    partners: UInt32Array,
    /// Each kind counts half, however rare it is.
    shares: Vec<f64>,
}

impl Sample {
    fn of(alike: &RecordBatch, unlike: &RecordBatch) -> Result<Sample, Error> {
        let sizes = [alike, unlike].map(|rows| rows.num_rows() as u32);
        let turns = (0..MOST_ROWS as u32).flat_map(|turn| [(turn, 0), (turn, 1)]);
        let turns = Vec::from_iter(turns.filter(|&(turn, kind)| turn < sizes[kind]));
        let order = UInt32Array::from_iter_values(turns.iter().map(|&(turn, kind)| turn + kind as u32 * sizes[0]));
        let columns = alike.schema_ref().fields().iter().zip(alike.columns().iter().zip(unlike.columns()));
        let columns =
            columns.map(|(field, (a, b))| Ok((field.name(), take(&joined(field.name(), a, b)?, &order, None)?)));
        let partner =
            |&(turn, kind): &(u32, usize)| turns.partition_point(|&own| own < (turn % sizes[1 - kind], 1 - kind));
        Ok(Sample {
            rows: RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, Error>>()?)?,
            partners: turns.iter().map(|turn| partner(turn) as u32).collect(),
            shares: turns.iter().map(|&(_, kind)| 0.5 / f64::from(sizes[kind])).collect(),
        })
    }
}

/// Some rows, with some columns of another table.
fn with(rows: &RecordBatch, other: &RecordBatch, names: &[String]) -> Result<RecordBatch, Error> {
    names.iter().try_fold(rows.clone(), |rows, name| replaced(&rows, name, answer_column(other, name)?))
}

/// How far scores may be off for having been rounded, or stored in 32 bits.
fn rounding(scores: &[f64]) -> f64 {
    let is_multiple =
        |unit: &f64| scores.iter().all(|score| (score - (score / unit).round() * unit).abs() <= 1e-6 * score.abs());
    [1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5].into_iter().find(is_multiple).map_or(1e-6, |unit| unit / 2.0)
}

#[test]
fn rounding_is_half_of_the_last_place_that_scores_have() {
    let cases: [(&[f64], f64); 4] = [
        (&[650.0, 712.0], 0.5),
        (&[0.0, 0.01, 0.3], 0.005),
        (&[f64::from(0.123f32)], 0.0005),
        (&[0.5, 1e-3 / 3.0], 1e-6),
    ];
    cases.into_iter().for_each(|(scores, off)| assert_eq!(rounding(scores), off, "{scores:?}"));
}
