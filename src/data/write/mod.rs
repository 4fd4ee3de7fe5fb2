//! Writes batches as CSV or Parquet, on all threads.

mod csv;
mod parquet;

use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType};

pub use self::csv::CsvWriter;
pub use self::parquet::ParquetWriter;

/// A format that a table can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableFormat {
    /// With a header and commas.
    Csv,
    /// With Snappy compression.
    Parquet,
}

impl TableFormat {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<TableFormat> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(TableFormat::Csv),
            "parquet" => Some(TableFormat::Parquet),
            _ => None,
        }
    }
}

/// A column in another type. A list or a struct becomes its text, and a value that would be lost is an error.
pub fn converted(array: &ArrayRef, name: &str, kind: &DataType) -> Result<ArrayRef, ArrowError> {
    let convert = || {
        if !(array.data_type().is_nested() && *kind == DataType::Utf8) {
            return super::strict_cast(array, kind);
        }
        let shown = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        let cells =
            (0..array.len()).map(|row| array.is_valid(row).then(|| shown.value(row).try_to_string()).transpose());
        Ok(Arc::new(cells.collect::<Result<StringArray, _>>()?) as ArrayRef)
    };
    convert().map_err(|error| ArrowError::CastError(format!("the column `{name}` cannot be written: {error}")))
}
