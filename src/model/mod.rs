//! Scores each row again with one column changed, for `flip_rate` and `flip_shift`.

mod answers;
mod columns;
mod command;
mod flips;
mod subject;
mod trial;

use arrow_array::RecordBatch;

pub use command::CommandModel;
pub(crate) use flips::read_with_flips;

use crate::diagnostic::Error;
use crate::text;
use answers::Queue;

/// Takes one batch.
pub type Sink<'a> = dyn FnMut(RecordBatch) -> Result<(), Error> + Send + 'a;

/// Gives every batch to a sink.
pub type Feed<'a> = dyn FnMut(&mut Sink) -> Result<(), Error> + Send + 'a;

/// A key in the metadata of each column that a model is given with other values than the data's.
pub const CHANGED: &str = "fairpolicy.changed";

/// The user's model.
pub trait Model: Sync {
    /// Scores all rows that `feed` gives to its sink. The result has one row for each, in order, and at least the
    /// `wanted` columns.
    fn score(&self, wanted: &[String], feed: &mut Feed) -> Result<Vec<RecordBatch>, Error>;

    /// Whether it is to be given the numbers of a text file as they are written.
    fn reads_text(&self) -> bool {
        false
    }
}

pub(crate) fn model_error(message: impl std::fmt::Display) -> Error {
    crate::diagnostic::Diagnostic::error("model", format!("the model {message}")).into()
}

/// A model's answers, if it gives one for each row.
fn ask_exactly(model: &dyn Model, wanted: &[String], feed: &mut Feed) -> Result<Queue, Error> {
    let mut asked = 0;
    let answers = model.score(wanted, &mut |sink| {
        feed(&mut |rows| {
            asked += rows.num_rows();
            sink(rows)
        })
    })?;
    let answered: usize = answers.iter().map(RecordBatch::num_rows).sum();
    if answered != asked {
        let (asked, answered) = (text::counted(asked as u64, "row"), text::thousands(answered as u64));
        return Err(model_error(format_args!("was given {asked} and gave back {answered}")));
    }
    Ok(Queue(answers.into_iter().filter(|batch| batch.num_rows() > 0).collect()))
}
