//! A model for benchmarks and tests.

use arrow_array::RecordBatch;
use fairpolicy::Error;
use fairpolicy::model::{Feed, Model};

/// It takes no time, as it gives back the rows that it gets.
pub struct Echo;

impl Model for Echo {
    fn score(&self, _: &[String], feed: &mut Feed) -> Result<Vec<RecordBatch>, Error> {
        let mut answers = Vec::new();
        feed(&mut |batch| {
            answers.push(batch);
            Ok(())
        })?;
        Ok(answers)
    }
}
