//! Scores each row again with one column changed, for `flip_rate` and `flip_shift`.

mod answers;
mod command;
mod echo;
mod flips;
mod subject;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};

pub use command::CommandModel;
pub(crate) use flips::read_with_flips;

use crate::diagnostic::Error;

/// Takes one batch.
pub type Sink<'a> = dyn FnMut(RecordBatch) -> Result<(), Error> + Send + 'a;

/// The user's model.
pub trait Model: Sync {
    /// Scores all rows that `feed` gives to its sink. The result has one row for each, in order, and at least the
    /// `wanted` columns.
    fn score(
        &self,
        wanted: &[String],
        feed: &mut (dyn FnMut(&mut Sink) -> Result<(), Error> + Send),
    ) -> Result<Vec<RecordBatch>, Error>;
}

pub(crate) fn model_error(message: impl std::fmt::Display) -> Error {
    crate::diagnostic::Diagnostic::error("model", format!("the model {message}")).into()
}

fn replaced(batch: &RecordBatch, name: &str, column: ArrayRef) -> Result<RecordBatch, Error> {
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns =
        fields.map(|(field, own)| (field.name(), Arc::clone(if field.name() == name { &column } else { own })));
    Ok(RecordBatch::try_from_iter(columns)?)
}
