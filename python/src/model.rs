//! A model that is a Python callable.

use std::sync::OnceLock;

use arrow_array::RecordBatch;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::{FromPyArrow, ToPyArrow};
use fairpolicy::Error;
use fairpolicy::model::{Feed, Model};
use pyo3::prelude::*;

/// It takes a PyArrow batch and the names of the wanted columns, and gives an Arrow table.
pub struct Callable {
    function: Py<PyAny>,
    /// What it raised, to be raised again with its traceback.
    pub raised: OnceLock<PyErr>,
}

impl Callable {
    pub fn new(function: Py<PyAny>) -> Self {
        Callable { function, raised: OnceLock::new() }
    }
}

impl Model for Callable {
    fn score(&self, wanted: &[String], feed: &mut Feed) -> Result<Vec<RecordBatch>, Error> {
        let mut answers = Vec::new();
        feed(&mut |batch| {
            let call = |py: Python| {
                RecordBatchStreamReader::from_pyarrow_bound(
                    &self.function.bind(py).call1((batch.to_pyarrow(py)?, wanted.to_vec()))?,
                )
            };
            let answer = Python::attach(call).map_err(|raised| {
                self.raised.get_or_init(|| raised);
                Error { diagnostics: Vec::new() }
            })?;
            answers.extend(answer.collect::<Result<Vec<_>, _>>()?);
            Ok(())
        })?;
        Ok(answers)
    }
}
