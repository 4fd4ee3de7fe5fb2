//! Makes sure that a gate's model is the one that scored the data, and does not hand back the old answers.
//!
//! The model scores a few rows twice, with no flip: as they are, and with the old answers of unlike rows.

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::{take, take_record_batch};

use super::answers::{answer_column, changes};
use super::columns::{joined, replaced};
use super::{Model, ask_exactly};
use crate::check::Graph;
use crate::check::row::{Flip, RowId};
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Values, evaluate_on};
use crate::{text, vector};

/// The most rows of each of the two kinds.
const MOST_ROWS: usize = 32;
/// A score that went through text or 32 bits may be off by this much.
const UNMOVED: f64 = 1e-6;

pub struct Trial<'a> {
    graph: &'a Graph,
    flip: Flip,
    /// The prediction or the score.
    watched: RowId,
    /// The columns of it that the model gives.
    wanted: Vec<String>,
    /// Rows on which it has the first row's value, and then rows on which it has another.
    kinds: Vec<RecordBatch>,
}

impl<'a> Trial<'a> {
    pub fn new(graph: &'a Graph, flip: Flip, watched: RowId, given: &[String]) -> Option<Self> {
        let read = graph.rows.columns([watched]).map(|column| graph.columns[column].name.clone());
        let wanted = Vec::from_iter(read.filter(|name| given.contains(name)));
        let is_sent = !wanted.iter().any(|name| graph.truth_columns.contains(name));
        (is_sent && !wanted.is_empty()).then_some(Trial { graph, flip, watched, wanted, kinds: Vec::new() })
    }

    /// Takes the rows that it still needs, among those that count.
    pub fn offer(&mut self, batch: &RecordBatch, counts: impl Fn(usize) -> bool) -> Result<(), Error> {
        while self.kinds.len() < 2 {
            let values = self.values(batch)?;
            let usable = (0..batch.num_rows()).filter(|&row| counts(row) && !values.is_missing(row));
            let first = match (self.kinds.first(), usable.clone().next()) {
                (_, None) => break,
                (Some(rows), _) => self.values(rows)?.slice(0, 1),
                (None, Some(row)) => values.slice(row, 1),
            };
            let gaps = changes(self.flip, &first.take(&vec![0; batch.num_rows()]), &values);
            let is_wanted = |&row: &usize| (gaps[row] == 0.0) == self.kinds.is_empty();
            let rows = usable.filter(is_wanted).take(MOST_ROWS).map(|row| row as u32);
            match take_record_batch(batch, &UInt32Array::from_iter_values(rows))? {
                rows if rows.num_rows() == 0 => break,
                rows => self.kinds.push(rows),
            }
        }
        Ok(())
    }

    pub fn hold(&self, model: &dyn Model, given: &[String]) -> Result<(), Error> {
        let (refusal, wanted) =
            (|message: String| Diagnostic::error("model", message), text::quoted_list(&self.wanted));
        let Some(plain) = self.in_turn()? else {
            // The judge leaves a gate on such predictions undecided.
            return match (self.flip, self.kinds.len()) {
                (Flip::Shift, 1) => {
                    Err(refusal("the score is the same on every row, so no flip could show".into()).into())
                }
                _ => Ok(()),
            };
        };
        let neighbours = UInt32Array::from_iter_values((0..plain.num_rows() as u32).map(|row| row ^ 1));
        let planted = self.with(&plain, |name| Ok(take(&answer_column(&plain, name)?, &neighbours, None)?))?;
        let mut answers =
            ask_exactly(model, given, &mut |sink| sink(plain.clone()).and_then(|()| sink(planted.clone())))?;
        let mut distance_from = |rows: &RecordBatch| {
            let (mut sum, mut done) = (0.0, 0);
            for answers in answers.pop(rows.num_rows())? {
                let asked = rows.slice(done, answers.num_rows());
                sum += self.distance(&asked, &self.with(&asked, |name| answer_column(&answers, name))?)?;
                done += answers.num_rows();
            }
            Ok::<_, Error>(sum)
        };
        // Rounding, and a row at the threshold, make a small part of the distance between unlike rows.
        let slack = self.distance(&plain, &planted)? / 4.0;
        if distance_from(&plain)? > slack.max(UNMOVED * plain.num_rows() as f64) {
            let error =
                refusal(format!("the model does not give the data's {wanted} for rows in which nothing was flipped"));
            Err(error
                .help("use the model that scored this data; it must score each row alone, and keep their order")
                .into())
        } else if distance_from(&planted)? < slack {
            let error = refusal(format!("the model hands back {wanted} as it got it, so no flip could show"));
            Err(error.help("have it write its new answers under that name").into())
        } else {
            Ok(())
        }
    }

    /// As many rows of one kind as of the other, by turns, so that a model that sorts its rows gets them wrong.
    fn in_turn(&self) -> Result<Option<RecordBatch>, Error> {
        let [alike, unlike] = &self.kinds[..] else { return Ok(None) };
        let (firsts, seconds) = (alike.num_rows() as u32, unlike.num_rows() as u32);
        let order = (0..firsts.max(seconds)).flat_map(|pair| [pair % firsts, firsts + pair % seconds]);
        let order = UInt32Array::from_iter_values(order);
        let columns = alike.schema_ref().fields().iter().zip(alike.columns().iter().zip(unlike.columns()));
        let columns =
            columns.map(|(field, (a, b))| Ok((field.name(), take(&joined(field.name(), a, b)?, &order, None)?)));
        Ok(Some(RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, Error>>()?)?))
    }

    /// Some rows, with other values in the columns that the model gives.
    fn with(&self, rows: &RecordBatch, column: impl Fn(&str) -> Result<ArrayRef, Error>) -> Result<RecordBatch, Error> {
        self.wanted.iter().try_fold(rows.clone(), |rows, name| replaced(&rows, name, column(name)?))
    }

    fn values(&self, rows: &RecordBatch) -> Result<Values, Error> {
        Ok(evaluate_on(self.graph, rows, &[self.watched])?.remove(0))
    }

    /// An answer that is missing is as far off as can be.
    fn distance(&self, a: &RecordBatch, b: &RecordBatch) -> Result<f64, Error> {
        let gaps = changes(self.flip, &self.values(a)?, &self.values(b)?);
        Ok(vector::fold(&gaps, 0.0, |sum, gap: f64| sum + gap.abs().min(f64::INFINITY)))
    }
}
