//! Tells a model that never changes its mind from one that hands back the old answers, which are among its input.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_schema::DataType;

use super::{Model, replaced};
use crate::data::{headers_of, strict_cast};
use crate::diagnostic::{Diagnostic, Error};
use crate::text;

/// How many rows the model is given once more.
pub const SAMPLE_ROWS: usize = 64;
/// No model gives this for all of them by chance.
const MARK: f64 = 0.271_828;

/// Has the model score some rows whose `wanted` columns hold a mark, and refuses it if the mark comes back.
pub fn refuse_echo(model: &dyn Model, sample: &RecordBatch, wanted: &[String]) -> Result<(), Error> {
    let marks: ArrayRef = Arc::new(Float64Array::from_value(MARK, sample.num_rows()));
    let marked = wanted.iter().try_fold(sample.clone(), |rows, name| replaced(&rows, name, marks.clone()))?;
    let holds_marks = |answers: &RecordBatch, name: &String| {
        let place = text::find_header(name, &headers_of(answers.schema_ref())).ok()?;
        let numbers = strict_cast(answers.column(place), &DataType::Float64).ok()?;
        Some(numbers.as_primitive::<Float64Type>().iter().all(|x| x.is_some_and(|x| (x - MARK).abs() < 1e-6)))
    };
    // A model that cannot take the mark does more than hand it back.
    let answers = model.score(wanted, &mut |sink| sink(marked.clone())).unwrap_or_default();
    let mut columns = answers.iter().flat_map(|answers| wanted.iter().map(move |name| holds_marks(answers, name)));
    if answers.iter().map(RecordBatch::num_rows).sum::<usize>() == sample.num_rows()
        && columns.all(|holds| holds == Some(true))
    {
        let message = format!("the model hands back {} as it got it, so no flip could show", text::quoted_list(wanted));
        return Err(Diagnostic::error("model", message).help("have it write its new answers under that name").into());
    }
    Ok(())
}
