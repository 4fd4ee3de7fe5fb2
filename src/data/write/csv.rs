//! Spells stretches of rows as CSV side by side.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{ArrowError, DataType, FieldRef};
use csv::{ByteRecord, QuoteStyle, WriterBuilder};
use rayon::prelude::*;

use super::converted;
use crate::data::headers_of;
use crate::vector;

/// Rows that one thread spells at a time.
const STRETCH_ROWS: usize = 2048;

pub struct CsvWriter<W> {
    out: W,
    has_header: bool,
    /// The last batch, which is written while the next is spelt.
    spelt: Vec<Vec<u8>>,
}

enum Cells {
    Floats(Float64Array),
    Integers(Int64Array),
    Texts(StringArray),
}

impl<W: Write + Send> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        CsvWriter { out, has_header: false, spelt: Vec::new() }
    }

    /// A column that cannot be written is the first error, and output that fails is the second.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<io::Result<()>, ArrowError> {
        let columns = batch.schema_ref().fields().par_iter().zip(batch.columns());
        let columns: Vec<Cells> = columns.map(Cells::new).collect::<Result<_, _>>()?;
        Ok(self.write_cells(batch, &columns))
    }

    fn write_cells(&mut self, batch: &RecordBatch, columns: &[Cells]) -> io::Result<()> {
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

impl Cells {
    fn new((field, array): (&FieldRef, &ArrayRef)) -> Result<Cells, ArrowError> {
        let of_type = |kind| converted(array, field.name(), &kind);
        Ok(match array.data_type() {
            DataType::Float64 => Cells::Floats(array.as_primitive().clone()),
            kind if kind.is_signed_integer() => Cells::Integers(of_type(DataType::Int64)?.as_primitive().clone()),
            _ => Cells::Texts(of_type(DataType::Utf8)?.as_string().clone()),
        })
    }

    fn need_quotes(&self, rows: &Range<usize>) -> bool {
        let Cells::Texts(texts) = self else { return false };
        let [start, end] = [rows.start, rows.end].map(|row| texts.value_offsets()[row] as usize);
        vector::any(&texts.value_data()[start..end], |byte| matches!(byte, b',' | b'"' | b'\r' | b'\n'))
    }
}

fn spell(columns: &[Cells], rows: Range<usize>) -> io::Result<Vec<u8>> {
    // The writer would look at every byte of every number.
    let quotes =
        if columns.iter().any(|cells| cells.need_quotes(&rows)) { QuoteStyle::Necessary } else { QuoteStyle::Never };
    let room = Vec::with_capacity(16 * columns.len() * rows.len());
    let mut text = WriterBuilder::new().quote_style(quotes).from_writer(room);
    let (mut record, mut float, mut integer) = (ByteRecord::new(), zmij::Buffer::new(), itoa::Buffer::new());
    for row in rows {
        record.clear();
        for cells in columns {
            let cell = match cells {
                Cells::Floats(values) if values.is_valid(row) => float.format(values.value(row)),
                Cells::Integers(values) if values.is_valid(row) => integer.format(values.value(row)),
                Cells::Texts(values) if values.is_valid(row) => values.value(row),
                _ => "",
            };
            record.push_field(cell.as_bytes());
        }
        text.write_byte_record(&record)?;
    }
    text.into_inner().map_err(|error| error.into_error())
}
