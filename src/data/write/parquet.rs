//! Encodes the columns of a Parquet file side by side.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

const ROW_GROUP_ROWS: usize = 1 << 20;

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    groups: ArrowRowGroupWriterFactory,
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(schema: SchemaRef, out: W) -> Result<Self, ArrowError> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let (file, groups) = ArrowWriter::try_new(out, schema, Some(properties))?.into_serialized_writer()?;
        Ok(ParquetWriter { file, groups, columns: Vec::new(), rows: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        if self.columns.is_empty() {
            self.columns = self.groups.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let fields = batch.schema_ref().fields().par_iter().zip(batch.columns());
        let leaves: Vec<_> = fields.map(|(field, array)| compute_leaves(field, array)).collect::<Result<_, _>>()?;
        let leaves: Vec<_> = leaves.into_iter().flatten().collect();
        self.columns.par_iter_mut().zip(leaves).with_max_len(1).try_for_each(|(column, leaf)| column.write(&leaf))?;
        self.rows += batch.num_rows();
        if self.rows >= ROW_GROUP_ROWS { self.end_row_group() } else { Ok(()) }
    }

    fn end_row_group(&mut self) -> Result<(), ArrowError> {
        if std::mem::take(&mut self.rows) > 0 {
            let mut group = self.file.next_row_group()?;
            self.columns.drain(..).try_for_each(|column| column.close()?.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), ArrowError> {
        self.end_row_group()?;
        Ok(self.file.close().map(drop)?)
    }
}
