//! Writes batches as CSV or Parquet.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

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

/// Rows of CSV that one thread spells at a time.
const CSV_ROWS: usize = 2048;
const ROW_GROUP_ROWS: usize = 1 << 20;

/// Writes on all threads.
pub enum TableWriter<W: Write + Send> {
    Csv {
        out: W,
        has_header: bool,
    },
    Parquet {
        file: Box<SerializedFileWriter<W>>,
        groups: ArrowRowGroupWriterFactory,
        columns: Vec<ArrowColumnWriter>,
        rows: usize,
    },
}

impl<W: Write + Send> TableWriter<W> {
    pub fn csv(out: W) -> Self {
        TableWriter::Csv { out, has_header: false }
    }

    pub fn parquet(schema: SchemaRef, out: W) -> Result<Self, ArrowError> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let (file, groups) = ArrowWriter::try_new(out, schema, Some(properties))?.into_serialized_writer()?;
        Ok(TableWriter::Parquet { file: Box::new(file), groups, columns: Vec::new(), rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        match self {
            TableWriter::Csv { out, has_header } => {
                let lacks_header = !std::mem::replace(has_header, true);
                let spell = |start: usize| {
                    let mut text =
                        arrow_csv::WriterBuilder::new().with_header(lacks_header && start == 0).build(Vec::new());
                    text.write(&batch.slice(start, CSV_ROWS.min(batch.num_rows() - start)))?;
                    Ok(text.into_inner())
                };
                let starts = (0..batch.num_rows().max(1)).into_par_iter().step_by(CSV_ROWS);
                let texts: Vec<Vec<u8>> = starts.map(spell).collect::<Result<_, ArrowError>>()?;
                Ok(texts.iter().try_for_each(|text| out.write_all(text))?)
            }
            TableWriter::Parquet { file, groups, columns, rows } => {
                if columns.is_empty() {
                    *columns = groups.create_column_writers(file.flushed_row_groups().len())?;
                }
                let fields = batch.schema_ref().fields().par_iter().zip(batch.columns());
                let leaves: Vec<_> =
                    fields.map(|(field, array)| compute_leaves(field, array)).collect::<Result<_, _>>()?;
                let leaves: Vec<_> = leaves.into_iter().flatten().collect();
                columns
                    .par_iter_mut()
                    .zip(leaves)
                    .with_max_len(1)
                    .try_for_each(|(column, leaf)| column.write(&leaf))?;
                *rows += batch.num_rows();
                if *rows >= ROW_GROUP_ROWS { self.end_row_group() } else { Ok(()) }
            }
        }
    }

    fn end_row_group(&mut self) -> Result<(), ArrowError> {
        if let TableWriter::Parquet { file, columns, rows: rows @ 1.., .. } = self {
            let mut group = file.next_row_group()?;
            columns.drain(..).try_for_each(|column| column.close()?.append_to_row_group(&mut group))?;
            group.close()?;
            *rows = 0;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), ArrowError> {
        self.end_row_group()?;
        match self {
            TableWriter::Csv { mut out, .. } => Ok(out.flush()?),
            TableWriter::Parquet { file, .. } => Ok(file.close().map(drop)?),
        }
    }
}
