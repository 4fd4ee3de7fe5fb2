//! Scores each row again with one column changed, for `flip_rate` and `flip_shift`.

mod answers;
mod command;
mod flips;
mod subject;

use arrow_array::RecordBatch;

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
