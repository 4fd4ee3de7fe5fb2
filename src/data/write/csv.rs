//! Spells stretches of rows as CSV side by side.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType};
use rayon::prelude::*;

use super::converted;
use crate::data::headers_of;

/// Rows that one thread spells at a time.
const STRETCH_ROWS: usize = 2048;

pub struct CsvWriter<W> {
    out: W,
    has_header: bool,
    /// The last batch, which is written while the next is spelt.
    spelt: Vec<Vec<u8>>,
}

impl<W: Write + Send> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        CsvWriter { out, has_header: false, spelt: Vec::new() }
    }

    /// A column that cannot be written is the first error, and output that fails is the second.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<io::Result<()>, ArrowError> {
        let columns = batch.schema_ref().fields().par_iter().zip(batch.columns());
        let columns: Vec<StringArray> = columns
            .map(|(field, array)| Ok(converted(array, field.name(), &DataType::Utf8)?.as_string().clone()))
            .collect::<Result<_, ArrowError>>()?;
        Ok(self.write_cells(batch, &columns))
    }

    fn write_cells(&mut self, batch: &RecordBatch, columns: &[StringArray]) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            let mut header = csv::Writer::from_writer(&mut self.out);
            header.write_record(headers_of(batch.schema_ref()))?;
            header.flush()?;
        }
        let starts = (0..batch.num_rows()).into_par_iter().step_by(STRETCH_ROWS);
        let texts = starts.map(|start| spell(columns, start..batch.num_rows().min(start + STRETCH_ROWS)));
        let (written, spelt) = rayon::join(|| self.flush(), || texts.collect::<io::Result<_>>());
        self.spelt = spelt?;
        written
    }

    /// Must follow the last batch.
    pub fn flush(&mut self) -> io::Result<()> {
        self.spelt.drain(..).try_for_each(|text| self.out.write_all(&text))
    }
}

fn spell(columns: &[StringArray], rows: Range<usize>) -> io::Result<Vec<u8>> {
    let mut text = csv::Writer::from_writer(Vec::with_capacity(16 * columns.len() * rows.len()));
    let mut record = csv::ByteRecord::new();
    for row in rows {
        record.clear();
        record.extend(columns.iter().map(|cells| if cells.is_valid(row) { cells.value(row) } else { "" }));
        text.write_byte_record(&record)?;
    }
    text.into_inner().map_err(|error| error.into_error())
}
