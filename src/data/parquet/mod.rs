//! Reads Parquet. A piece is a row group, or a stretch of a large one.

mod chunks;
mod copy;
mod labels;
mod runs;
mod stretch;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, FieldRef, Schema};
pub use copy::ParquetCopy;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::metadata::ParquetStatisticsPolicy;
use stretch::Reader;

use super::error::Problem;
use super::limits::KEPT_FOOTER_BYTES;
use super::table::{Opening, Piece, Pieces, Scan, Table};

/// Each stretch skips over the page headers before it, so their number must not grow with the row group.
const MAX_STRETCHES: usize = 32;

pub struct ParquetTable {
    headers: Vec<String>,
    metadata: HashMap<String, String>,
    footer: Option<ArrowReaderMetadata>,
}

impl ParquetTable {
    /// Its footer is kept, rather than parsed again for each reading, if it is small enough.
    pub fn open(path: &Path, opening: Opening) -> Result<Self, Problem> {
        let footer = read_footer(path)?;
        Ok(ParquetTable {
            headers: super::headers_of(footer.schema()),
            metadata: footer.schema().metadata().iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
            footer: (footer.metadata().memory_size() <= KEPT_FOOTER_BYTES / opening.files).then_some(footer),
        })
    }
}

impl Table for ParquetTable {
    fn headers(&self) -> &[String] {
        &self.headers
    }

    fn metadata(&self) -> HashMap<String, String> {
        self.metadata.clone()
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn is_parquet(&self) -> bool {
        true
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        let reader = Arc::new(Reader::new(scan, self.footer.clone().map_or_else(|| read_footer(scan.path), Ok)?));
        let mut pieces = Vec::new();
        for (index, group) in reader.footer.metadata().row_groups().iter().enumerate() {
            let (rows, group_bytes) = (usize::try_from(group.num_rows())?, u64::try_from(group.compressed_size())?);
            let part_rows = scan.sizes.part_rows;
            // The pages of a list column do not say how many rows they hold, so they cannot be skipped.
            let can_skip = reader.chunks(group).all(|chunk| chunk.column_descr().max_rep_level() == 0);
            let stretches = if can_skip { rows.div_ceil(part_rows).clamp(1, MAX_STRETCHES) } else { 1 };
            let stretch_rows = rows.div_ceil(stretches).max(1);
            for start in (0..rows).step_by(stretch_rows) {
                let (stretch, reader) = (start..rows.min(start + stretch_rows), reader.clone());
                let wanted_bytes = reader.expanded_bytes(group) / stretches as f64;
                pieces.push(Ok(Piece {
                    bytes: group_bytes / stretches as u64,
                    share: f64::max(
                        stretch.len() as f64 / part_rows as f64,
                        wanted_bytes / scan.sizes.part_bytes as f64,
                    ),
                    read: Box::new(move |emit| reader.read(index, stretch, emit)),
                }));
            }
        }
        Ok(Box::new(pieces.into_iter()))
    }
}

/// The footer, without its statistics.
fn stored_footer(path: &Path) -> Result<ArrowReaderMetadata, Problem> {
    let options = ArrowReaderOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let footer = ArrowReaderMetadata::load(&File::open(path)?, options)?;
    let in_groups: i128 = footer.metadata().row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    if in_groups != footer.metadata().file_metadata().num_rows().into() {
        return Err(Problem::corrupt("its row groups do not add up to its number of rows"));
    }
    Ok(footer)
}

/// The footer, with categoricals as their values: a chunk of labels is made a dictionary whatever its type.
fn read_footer(path: &Path) -> Result<ArrowReaderMetadata, Problem> {
    let footer = stored_footer(path)?;
    let values = |field: &FieldRef| match field.data_type() {
        DataType::Dictionary(_, values) => Arc::new(field.as_ref().clone().with_data_type(values.as_ref().clone())),
        _ => field.clone(),
    };
    let schema =
        Schema { fields: footer.schema().fields().iter().map(values).collect(), ..footer.schema().as_ref().clone() };
    if schema == **footer.schema() {
        return Ok(footer);
    }
    Ok(ArrowReaderMetadata::try_new(
        footer.metadata().clone(),
        ArrowReaderOptions::new().with_schema(Arc::new(schema)),
    )?)
}

/// A batch in which whole numbers that were read as a dictionary have the type that they were stored with.
pub fn with_plain_numbers(batch: &RecordBatch) -> RecordBatch {
    let plain = |(field, array): (&FieldRef, &ArrayRef)| {
        let numbers =
            array.as_any_dictionary_opt().map(|coded| coded.values().data_type()).filter(|kind| kind.is_integer());
        (field.name().clone(), numbers.and_then(|kind| cast(array, kind).ok()).unwrap_or_else(|| array.clone()), true)
    };
    RecordBatch::try_from_iter_with_nullable(batch.schema_ref().fields().iter().zip(batch.columns()).map(plain))
        .unwrap_or_else(|_| batch.clone())
}
