//! Adds a column to Parquet files, and copies the others without decoding them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::add_encoded_arrow_schema_to_metadata;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{Compression, Repetition, Type as PhysicalType};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::DoubleType;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

use super::stored_footer;
use crate::data::limits::MIB;
use crate::data::{DataFile, Source, guard};

/// The files of a table, when all are Parquet with one schema and no folder gives a column.
pub struct ParquetCopy<'a> {
    files: &'a [DataFile],
    first: ArrowReaderMetadata,
    pub rows: usize,
}

impl<'a> ParquetCopy<'a> {
    pub fn of(source: &'a Source) -> Option<Self> {
        let mut footers = source.opened.iter().zip(&source.files).map(|(opened, file)| {
            opened.is_only_parquet().then(|| guard::reading(|| stored_footer(&file.path)).ok()).flatten()
        });
        let rows_of = |footer: &ArrowReaderMetadata| footer.metadata().file_metadata().num_rows() as usize;
        let first = footers.next()??;
        let is_alike = |footer: &ArrowReaderMetadata| {
            footer.parquet_schema() == first.parquet_schema() && footer.schema().fields() == first.schema().fields()
        };
        let rows =
            footers.try_fold(rows_of(&first), |rows, footer| rows.checked_add(rows_of(&footer.filter(is_alike)?)))?;
        Some(ParquetCopy { files: &source.files, first, rows })
    }

    /// Writes one file, with a last column that has these values.
    pub fn write(&self, name: &str, mut values: &[f64], out: impl Write + Send) -> Result<()> {
        let mut writer = self.writer(name, BufWriter::with_capacity(MIB, out))?;
        let changed = |file: &DataFile| ParquetError::General(format!("`{}` changed while it was read", file.name));
        for file in self.files {
            let (footer, stored) = (stored_footer(&file.path).map_err(|_| changed(file))?, File::open(&file.path)?);
            for group in footer.metadata().row_groups().iter().filter(|group| group.num_rows() > 0) {
                let own = values.split_off(..group.num_rows() as usize).ok_or_else(|| changed(file))?;
                copy_group(&stored, group, own, writer.next_row_group()?)?;
            }
        }
        Ok(writer.into_inner()?.flush()?)
    }

    fn writer<W: Write + Send>(&self, name: &str, out: W) -> Result<SerializedFileWriter<W>> {
        let (stored, arrow) = (self.first.parquet_schema().root_schema(), self.first.schema());
        let added = Type::primitive_type_builder(name, PhysicalType::DOUBLE).with_repetition(Repetition::REQUIRED);
        let columns = stored.get_fields().iter().cloned().chain([Arc::new(added.build()?)]).collect();
        let schema = Type::group_type_builder(stored.name()).with_fields(columns).build()?;
        let fields = arrow.fields().iter().cloned().chain([Arc::new(Field::new(name, DataType::Float64, false))]);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let mut properties = properties.set_statistics_enabled(EnabledStatistics::None).build();
        add_encoded_arrow_schema_to_metadata(
            &Schema { fields: fields.collect(), ..arrow.as_ref().clone() },
            &mut properties,
        );
        SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))
    }
}

fn copy_group<W: Write + Send>(
    stored: &File,
    group: &RowGroupMetaData,
    values: &[f64],
    mut copy: SerializedRowGroupWriter<W>,
) -> Result<()> {
    for chunk in group.columns() {
        let whole = ColumnCloseResult {
            bytes_written: chunk.compressed_size() as u64,
            rows_written: values.len() as u64,
            metadata: chunk.clone(),
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        copy.append_column(stored, whole)?;
    }
    let mut added = copy.next_column()?.expect("the schema has one more column");
    added.typed::<DoubleType>().write_batch(values, None, None)?;
    added.close()?;
    copy.close().map(drop)
}
