//! Spells stretches of rows as CSV side by side.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, StringArray};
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
        let columns: Vec<Cells> =
            columns.map(|(field, array)| Cells::new(array, field.name())).collect::<Result<_, _>>()?;
        Ok(self.write_cells(batch, &columns))
    }

    fn write_cells(&mut self, batch: &RecordBatch, columns: &[Cells]) -> io::Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            let mut header = simd_csv::Writer::from_writer(&mut self.out);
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

fn spell(columns: &[Cells], rows: Range<usize>) -> io::Result<Vec<u8>> {
    let mut text = simd_csv::Writer::from_writer(Vec::with_capacity(16 * columns.len() * rows.len()));
    let mut buffers: Vec<_> = columns.iter().map(|_| zmij::Buffer::new()).collect();
    for row in rows {
        text.write_record(columns.iter().zip(&mut buffers).map(|(cells, buffer)| cells.spelt(row, buffer)))?;
    }
    text.into_inner().map_err(|error| error.into_error())
}

enum Cells {
    /// Spelt as they are written, which spares a copy and the slower formatter of a cast.
    Floats(Float64Array),
    Texts(StringArray),
}

impl Cells {
    fn new(array: &ArrayRef, name: &str) -> Result<Cells, ArrowError> {
        Ok(match array.as_primitive_opt() {
            Some(floats) => Cells::Floats(floats.clone()),
            None => Cells::Texts(converted(array, name, &DataType::Utf8)?.as_string().clone()),
        })
    }

    #[inline]
    fn spelt<'a>(&'a self, row: usize, buffer: &'a mut zmij::Buffer) -> &'a str {
        match self {
            Cells::Floats(floats) if floats.is_valid(row) => buffer.format(floats.value(row)),
            Cells::Texts(texts) if texts.is_valid(row) => texts.value(row),
            _ => "",
        }
    }
}

#[test]
fn a_time_is_written_in_its_named_zone() {
    // Noon in UTC on the first days of January and July 2026.
    let times = arrow_array::TimestampSecondArray::from(vec![1_767_268_800, 1_782_907_200]);
    let times: ArrayRef = std::sync::Arc::new(times.with_timezone("America/New_York"));
    let mut writer = CsvWriter::new(Vec::new());
    writer.write(&RecordBatch::try_from_iter([("at", times)]).unwrap()).unwrap().and_then(|()| writer.flush()).unwrap();
    assert_eq!(writer.out, b"at\n2026-01-01T07:00:00-05:00\n2026-07-01T08:00:00-04:00\n");
}
