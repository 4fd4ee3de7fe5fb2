//! Reads some rows of one row group: labels from their pages, and other columns through Arrow's reader.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::ArrayRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelectionPolicy, RowSelector,
};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use super::chunks::Chunks;
use super::labels::{LabelColumn, holds_labels};
use crate::data::error::Problem;
use crate::data::intern::Interner;
use crate::data::limits::{COLUMNAR_BATCH_ROWS, MAX_PAGE_BYTES, MAX_ROW_BYTES};
use crate::data::table::{Emit, Halt, Scan};

pub struct Reader<'a> {
    path: &'a Path,
    pub footer: ArrowReaderMetadata,
    /// The distinct columns to read, each with the chunks that it has in a row group.
    columns: Vec<(usize, Vec<usize>)>,
    /// The place of each wanted column among those.
    places: Vec<usize>,
}

enum Column {
    Labels(Box<LabelColumn>),
    /// This column of the Arrow reader's batches.
    Other(usize, Box<Interner>),
}

pub fn wrong_rows() -> Problem {
    Problem::corrupt("a row group does not hold the rows that the footer lists")
}

impl<'a> Reader<'a> {
    pub fn new(scan: Scan<'a>, footer: ArrowReaderMetadata) -> Self {
        let (roots, places) = scan.columnar_projection();
        let (schema, mut columns) =
            (footer.parquet_schema(), Vec::from_iter(roots.iter().map(|&root| (root, Vec::new()))));
        for leaf in 0..schema.num_columns() {
            if let Ok(place) = roots.binary_search(&schema.get_column_root_idx(leaf)) {
                columns[place].1.push(leaf);
            }
        }
        Reader { path: scan.path, footer, columns, places }
    }

    pub fn chunks<'g>(&self, group: &'g RowGroupMetaData) -> impl Iterator<Item = &'g ColumnChunkMetaData> {
        self.columns.iter().flat_map(|(_, leaves)| leaves).map(|&leaf| group.column(leaf))
    }

    pub fn expanded_bytes(&self, group: &RowGroupMetaData) -> f64 {
        self.chunks(group).map(|chunk| chunk.uncompressed_size() as f64).sum()
    }

    pub fn read(&self, group: usize, rows: Range<usize>, emit: &mut Emit) -> Result<(), Halt> {
        let met_huge_page = Arc::new(AtomicBool::new(false));
        let read = self.read_batches(group, rows, &met_huge_page, emit);
        if met_huge_page.load(Ordering::Relaxed) {
            return Err(Problem::expands_past("a page", MAX_PAGE_BYTES)
                .help("write the file with smaller row groups")
                .into());
        }
        read
    }

    fn read_batches(
        &self,
        index: usize,
        rows: Range<usize>,
        met_huge_page: &Arc<AtomicBool>,
        emit: &mut Emit,
    ) -> Result<(), Halt> {
        let group = self.footer.metadata().row_group(index);
        let (group_rows, row_bytes) = (group.num_rows() as usize, self.expanded_bytes(group) / group.num_rows() as f64);
        if row_bytes > MAX_ROW_BYTES as f64 {
            return Err(Problem::row_too_long().into());
        }
        let batch_rows = ((MAX_ROW_BYTES as f64 / row_bytes) as usize).clamp(1, COLUMNAR_BATCH_ROWS);
        let chunks = Arc::new(Chunks::load(self.path, self.chunks(group), met_huge_page.clone())?);
        let (mut columns, mut others) = (Vec::new(), Vec::new());
        for (root, leaves) in &self.columns {
            let kind = self.footer.schema().field(*root).data_type();
            columns.push(match leaves[..] {
                [leaf] if holds_labels(group.column(leaf), kind) => {
                    let pages = SerializedPageReader::new(chunks.clone(), group.column(leaf), group_rows, None)?;
                    let mut labels = LabelColumn::new(Box::new(pages), group.column(leaf), kind);
                    labels.skip(rows.start, batch_rows)?;
                    Column::Labels(Box::new(labels))
                }
                _ => {
                    others.push(*root);
                    Column::Other(others.len() - 1, Box::default())
                }
            });
        }
        let mut others =
            (!others.is_empty()).then(|| self.arrow_reader(&chunks, index, &rows, others, batch_rows)).transpose()?;
        for start in rows.clone().step_by(batch_rows) {
            let length = batch_rows.min(rows.end - start);
            let batch = others.as_mut().map(|reader| reader.next().ok_or_else(wrong_rows)).transpose()?.transpose()?;
            let next = |column: &mut Column| match (column, &batch) {
                (Column::Labels(labels), _) => labels.next(length),
                (Column::Other(place, interner), Some(batch)) if batch.num_rows() == length => {
                    Ok(interner.encoded(batch.column(*place)))
                }
                _ => Err(wrong_rows()),
            };
            let arrays: Vec<ArrayRef> = columns.iter_mut().map(next).collect::<Result<_, _>>()?;
            emit(self.places.iter().map(|&place| arrays[place].clone()).collect(), length)?;
        }
        let has_more =
            |column: &mut Column| if let Column::Labels(labels) = column { labels.has_more() } else { false };
        if rows.end == group_rows
            && (columns.iter_mut().any(has_more) || others.is_some_and(|mut reader| reader.next().is_some()))
        {
            return Err(wrong_rows().into());
        }
        Ok(())
    }

    fn arrow_reader(
        &self,
        chunks: &Chunks,
        group: usize,
        rows: &Range<usize>,
        roots: Vec<usize>,
        batch_rows: usize,
    ) -> Result<ParquetRecordBatchReader, Problem> {
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks.clone(), self.footer.clone())
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), roots))
            .with_batch_size(batch_rows);
        if rows.len() as i64 != self.footer.metadata().row_group(group).num_rows() {
            builder = builder
                .with_row_selection(vec![RowSelector::skip(rows.start), RowSelector::select(rows.len())].into())
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }
        Ok(builder.build()?)
    }
}
