//! Data from files, or from anything with the Arrow stream interface.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray};
use arrow_pyarrow::FromPyArrow;
use arrow_schema::{ArrowError, FieldRef};
use fairpolicy::data::{self, Input, ReadOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::work::{self, raise};

/// An Arrow stream that has not been read yet.
#[pyclass(frozen, module = "fairpolicy._native")]
pub struct Stream {
    #[pyo3(get)]
    headers: Vec<String>,
    reader: Mutex<Option<RecordBatchStreamReader>>,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(table: &Bound<PyAny>) -> PyResult<Self> {
        let reader = RecordBatchStreamReader::from_pyarrow_bound(table)?;
        Ok(Stream {
            headers: reader.schema().fields().iter().map(|field| field.name().clone()).collect(),
            reader: Mutex::new(Some(reader)),
        })
    }

    /// Reads the `wanted` columns, as part of a table that has all of `headers`. Those with `labels` hold codes.
    fn read(
        &self,
        py: Python,
        wanted: Vec<String>,
        headers: Vec<String>,
        labels: HashMap<String, Vec<Option<String>>>,
    ) -> PyResult<Source> {
        let reader = self
            .reader
            .lock()
            .ok()
            .and_then(|mut reader| reader.take())
            .ok_or(PyValueError::new_err("the stream has been read"))?;
        let wanted = std::collections::HashSet::<String>::from_iter(wanted);
        let places: Vec<usize> =
            (0..self.headers.len()).filter(|&place| wanted.contains(&self.headers[place])).collect();
        work::run(py, move |interrupt| {
            let labels: Labels = labels
                .into_iter()
                .map(|(name, texts)| (name, Arc::new(StringArray::from(texts)) as ArrayRef))
                .collect();
            let narrowed = |batch: RecordBatch| with_labels(batch.project(&places)?, &labels);
            let schema = narrowed(RecordBatch::new_empty(reader.schema())).map_err(raise)?.schema();
            let batches = reader.inspect(|_| interrupt.check()).map(|batch| narrowed(batch?));
            Ok(Source(Arc::new(
                data::Source::from_batches(RecordBatchIterator::new(batches, schema)).map_err(raise)?.among(headers),
            )))
        })
    }
}

type Labels = HashMap<String, ArrayRef>;

fn with_labels(batch: RecordBatch, labels: &Labels) -> Result<RecordBatch, ArrowError> {
    if labels.is_empty() {
        return Ok(batch);
    }
    let column = |(field, array): (&FieldRef, &ArrayRef)| {
        let array = match labels.get(field.name()).zip(array.as_primitive_opt::<UInt32Type>()) {
            Some((texts, codes)) => Arc::new(DictionaryArray::try_new(codes.clone(), texts.clone())?),
            None => array.clone(),
        };
        Ok((field.name().clone(), array, true))
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column);
    RecordBatch::try_from_iter_with_nullable(columns.collect::<Result<Vec<_>, ArrowError>>()?)
}

#[pyclass(frozen, skip_from_py_object, module = "fairpolicy._native")]
pub struct Source(pub Arc<data::Source>);

#[pymethods]
impl Source {
    #[new]
    fn new(
        py: Python,
        paths: Vec<PathBuf>,
        delimiter: Option<char>,
        sheet: Option<String>,
        columns: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let delimiter = delimiter
            .map(|delimiter| u8::try_from(delimiter).map_err(|_| PyValueError::new_err("the delimiter must be ASCII")));
        let (inputs, options) = (
            paths.into_iter().map(Input::Path).collect::<Vec<_>>(),
            ReadOptions { delimiter: delimiter.transpose()?, sheet, columns },
        );
        work::run(py, move |_| Ok(Source(Arc::new(data::Source::open(&inputs, &options).map_err(raise)?))))
    }
}
