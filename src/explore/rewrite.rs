//! Writes a repaired table, with every column and value as it was.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, UInt32Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::take::take_record_batch;

use super::repair::{Method, Repair, WEIGHT_COLUMN};
use crate::data::{ColumnRequest, Source, TableFormat, TableWriter, Usage, converted, typed_columns};
use crate::diagnostic::{Diagnostic, Error};
use crate::files::{self, Existing};

impl Repair {
    fn schema(&self, source: &Source, columns: &[(ColumnRequest, DataType)]) -> SchemaRef {
        let own = columns.iter().map(|(column, kind)| Field::new(&column.name, kind.clone(), true));
        Arc::new(Schema::new_with_metadata(
            own.chain((self.method == Method::Reweigh).then(|| Field::new(WEIGHT_COLUMN, DataType::Float64, true)))
                .collect::<Vec<_>>(),
            source.metadata(),
        ))
    }

    /// Gives the repaired rows in order, with each row's copies after it. `source` is the data that was repaired.
    fn rewrite(
        &self,
        source: &Source,
        columns: &[(ColumnRequest, DataType)],
        mut sink: impl FnMut(RecordBatch) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (schema, mut factors, mut start) = (self.schema(source, columns), self.factors.iter().peekable(), 0);
        let request: Vec<ColumnRequest> = columns.iter().map(|(column, _)| column.clone()).collect();
        let rewrite = |batch: RecordBatch| {
            let mut factor =
                |row: u64| factors.next_if(|(position, _)| *position == row).map_or(1.0, |(_, factor)| *factor);
            let factors: Vec<f64> = (start..start + batch.num_rows() as u64).map(&mut factor).collect();
            start += batch.num_rows() as u64;

            let arrays =
                batch.columns().iter().zip(columns).map(|(array, (column, kind))| converted(array, &column.name, kind));
            let mut arrays: Vec<ArrayRef> = arrays.collect::<Result<_, _>>()?;
            if self.method == Method::Reweigh {
                arrays.push(Arc::new(Float64Array::from(factors)));
                return sink(RecordBatch::try_new(schema.clone(), arrays)?);
            }
            let rows = (0..).zip(factors).flat_map(|(row, copies)| std::iter::repeat_n(row, copies as usize));
            sink(take_record_batch(
                &RecordBatch::try_new(schema.clone(), arrays)?,
                &UInt32Array::from_iter_values(rows),
            )?)
        };
        source.each_requested(&request, rewrite).map(drop)
    }

    /// For each of the data's rows, its number of copies after resampling, or its weight after reweighing.
    pub fn factors(&self, rows: usize) -> Vec<f64> {
        let mut factors = vec![1.0; rows];
        self.factors.iter().for_each(|&(position, factor)| {
            factors.get_mut(position as usize).into_iter().for_each(|own| *own = factor)
        });
        factors
    }

    /// Writes the repaired table as CSV or Parquet, by its extension. `source` is the data that was repaired.
    pub fn save(&self, source: &Source, path: &Path) -> Result<(), Error> {
        let format = table_format(path)?;
        files::refuse_inputs(path, source.files().iter().map(|file| &file.path))?;
        let columns = match format {
            TableFormat::Parquet => typed_columns(source)?,
            TableFormat::Csv => source
                .stored_headers()?
                .into_iter()
                .map(|name| (ColumnRequest { name, usage: Usage::Verbatim }, DataType::Utf8))
                .collect(),
        };
        let write = |out: &mut (dyn std::io::Write + Send)| {
            let mut writer = TableWriter::new(format, self.schema(source, &columns), out)?;
            self.rewrite(source, &columns, |batch| Ok(writer.write(&batch)?))?;
            Ok::<(), Error>(writer.finish()?)
        };
        Ok(files::write(path, Existing::Replace, |out| write(out).map_err(std::io::Error::other))?)
    }
}

pub fn table_format(path: &Path) -> Result<TableFormat, Diagnostic> {
    TableFormat::of(path).ok_or_else(|| {
        Diagnostic::error("output", format!("the format of `{}` is not known", path.display()))
            .help("end its name in `.csv` or `.parquet`")
    })
}
