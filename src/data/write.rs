//! Writes batches as CSV or Parquet.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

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

pub enum TableWriter<W: Write + Send> {
    Csv(Box<arrow_csv::Writer<W>>),
    Parquet(Box<ArrowWriter<W>>),
}

impl<W: Write + Send> TableWriter<W> {
    pub fn new(format: TableFormat, schema: SchemaRef, out: W) -> Result<Self, ArrowError> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(match format {
            TableFormat::Csv => TableWriter::Csv(Box::new(arrow_csv::Writer::new(out))),
            TableFormat::Parquet => {
                TableWriter::Parquet(Box::new(ArrowWriter::try_new(out, schema, Some(properties))?))
            }
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        match self {
            TableWriter::Csv(writer) => writer.write(batch),
            TableWriter::Parquet(writer) => Ok(writer.write(batch)?),
        }
    }

    pub fn finish(self) -> Result<(), ArrowError> {
        match self {
            TableWriter::Csv(_) => Ok(()),
            TableWriter::Parquet(writer) => Ok(writer.close().map(drop)?),
        }
    }
}
