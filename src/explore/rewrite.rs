//! Writes a repaired table, with every column and value as it was.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use arrow_select::take::take;
use rayon::prelude::*;

use super::repair::{Method, Repair, WEIGHT_COLUMN};
use crate::data::{
    ColumnRequest, CsvWriter, ParquetCopy, ParquetWriter, Source, TableFormat, Usage, converted, typed_columns,
};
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
        let (schema, mut start) = (self.schema(source, columns), 0);
        let request: Vec<ColumnRequest> = columns.iter().map(|(column, _)| column.clone()).collect();

        let rewrite = |batch: RecordBatch| {
            if start + batch.num_rows() > self.factors.len() {
                return Err(changed());
            }
            let factors = self.factors.slice(start, batch.num_rows());
            start += batch.num_rows();
            let rows =
                (self.method == Method::Resample).then(|| UInt32Array::from(repeated(&factors, |row| row as u32)));
            let column = |(array, (column, kind)): (&ArrayRef, &(ColumnRequest, DataType))| {
                converted(
                    &rows.as_ref().map_or_else(|| Ok(array.clone()), |rows| take(array, rows, None))?,
                    &column.name,
                    kind,
                )
            };
            let mut arrays: Vec<ArrayRef> =
                batch.columns().par_iter().zip(columns).map(column).collect::<Result<_, _>>()?;
            if self.method == Method::Reweigh {
                arrays.push(Arc::new(Float64Array::new(factors, None)));
            }
            sink(RecordBatch::try_new(schema.clone(), arrays)?)
        };
        source.each_requested(&request, rewrite)?;
        if start == self.factors.len() { Ok(()) } else { Err(changed()) }
    }

    /// For each of the data's rows, its number of copies after resampling, or its weight after reweighing.
    pub fn factors(&self, rows: usize) -> Vec<f64> {
        self.factors.iter().copied().chain(std::iter::repeat(1.0)).take(rows).collect()
    }

    /// After resampling, the place of each of the data's rows, once for each of its copies.
    pub fn resampled_rows(&self) -> Int64Array {
        repeated(&self.factors, |row| row as i64).into()
    }

    /// Writes the repaired table as CSV or Parquet, by its extension. `source` is the data that was repaired.
    pub fn save(&self, source: &Source, path: &Path) -> Result<(), Error> {
        let format = table_format(path)?;
        files::refuse_inputs(path, source.files().iter().map(|file| &file.path))?;
        let write = |content: &dyn Fn(&mut (dyn Write + Send)) -> Result<(), Error>| {
            Ok(files::write(path, Existing::Replace, |out| content(out).map_err(io::Error::other))?)
        };
        match format {
            TableFormat::Csv => {
                let as_text = |name| (ColumnRequest { name, usage: Usage::Verbatim }, DataType::Utf8);
                let columns: Vec<_> = source.stored_headers()?.into_iter().map(as_text).collect();
                write(&|out| {
                    let mut writer = CsvWriter::new(out);
                    self.rewrite(source, &columns, |batch| Ok(writer.write(&batch)?.map_err(ArrowError::from)?))?;
                    Ok(writer.flush().map_err(ArrowError::from)?)
                })
            }
            TableFormat::Parquet
                if self.method == Method::Reweigh
                    && let Some(copy) = ParquetCopy::of(source) =>
            {
                if copy.rows != self.factors.len() {
                    return Err(changed());
                }
                write(&|out| Ok(copy.write(WEIGHT_COLUMN, &self.factors, out).map_err(ArrowError::from)?))
            }
            TableFormat::Parquet => {
                let columns = typed_columns(source)?;
                write(&|out| {
                    let mut writer = ParquetWriter::new(self.schema(source, &columns), out)?;
                    self.rewrite(source, &columns, |batch| Ok(writer.write(&batch)?))?;
                    Ok(writer.finish()?)
                })
            }
        }
    }
}

fn changed() -> Error {
    Diagnostic::error("changed", "this is not the data that was repaired").into()
}

fn repeated<T: Clone>(copies: &[f64], of_row: impl Fn(usize) -> T) -> Vec<T> {
    let mut rows = Vec::with_capacity(copies.iter().map(|&copies| copies as usize).sum());
    copies.iter().enumerate().for_each(|(row, &copies)| rows.extend(std::iter::repeat_n(of_row(row), copies as usize)));
    rows
}

pub fn table_format(path: &Path) -> Result<TableFormat, Diagnostic> {
    TableFormat::of(path).ok_or_else(|| {
        Diagnostic::error("output", format!("the format of `{}` is not known", path.display()))
            .help("end its name in `.csv` or `.parquet`")
    })
}
