//! Turns data files into Arrow batches. This is the only module that knows a file format.
//!
//! Each format is a `Table` that cuts its file into pieces. `parts` packs the pieces of all files into units of work,
//! and `schedule` runs those in parallel and hands on their results in table order.

mod cells;
mod csv;
mod discover;
mod error;
mod format;
mod guard;
mod gzip;
mod header;
mod intern;
mod ipc;
mod jsonl;
mod limits;
mod memory;
mod notation;
mod numbering;
mod parquet;
mod parts;
mod schedule;
mod selection;
mod stream;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod write;
mod xlsx;

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use std::time::SystemTime;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Schema};
use rayon::prelude::*;
use tempfile::TempPath;

pub(crate) use self::parquet::ParquetCopy;
pub use error::DataError;
pub(crate) use intern::Interner;
pub(crate) use limits::COLUMNAR_BATCH_ROWS;
use limits::Sizes;
pub(crate) use numbering::Numbering;
pub(crate) use schedule::lock;
use selection::{OpenFile, Selection};
pub(crate) use survey::{common_type, numbers_in_text, typed_columns};
use table::Opening;
pub(crate) use write::{CsvWriter, ParquetWriter, TableFormat, converted};

pub use crate::plan::{ColumnRequest, Usage};
use crate::text::{find_header, fold};

/// Somewhere to read data from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// A file, a folder or a glob. An existing path wins over a glob.
    Path(PathBuf),
    /// Standard input, which is copied to a temporary file.
    Stdin,
}

/// What the user says to settle a file that is ambiguous.
#[derive(Debug, Default, Clone)]
pub struct ReadOptions {
    /// The field separator of text tables.
    pub delimiter: Option<u8>,
    /// The sheet to read from each workbook.
    pub sheet: Option<String>,
    /// The column names of text tables and workbooks that have no header.
    pub columns: Option<Vec<String>>,
}

/// One data file.
#[derive(Debug, Clone, serde::Serialize)]
pub struct FileSummary {
    /// Its name, as it was given or found.
    pub name: String,
    /// Its rows, as stored.
    pub rows: u64,
}

/// One file of a [`Source`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataFile {
    /// The name shown to users.
    pub name: String,
    /// Where the bytes can be read: for standard input, its temporary copy.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    changed_at: Option<SystemTime>,
}

impl DataFile {
    fn new(name: String, path: PathBuf, bytes: u64) -> DataFile {
        DataFile { changed_at: changed_at(&path), name, path, bytes }
    }

    /// Whether it has been written to since it was found.
    pub(crate) fn has_changed(&self) -> bool {
        changed_at(&self.path) != self.changed_at
    }
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Files that together are one table, which can be read any number of times.
pub struct Source {
    files: Vec<DataFile>,
    opened: Vec<OpenFile>,
    headers: Vec<String>,
    /// The rows, if they are in memory rather than in files.
    batches: Option<Vec<RecordBatch>>,
    sizes: Sizes,
    /// Deletes the copies of standard input and pipes when dropped.
    _spools: Vec<TempPath>,
}

impl Source {
    /// Finds the files and reads the header of each.
    pub fn open(inputs: &[Input], options: &ReadOptions) -> Result<Source, DataError> {
        Source::open_in(inputs, options, Sizes::default())
    }

    fn open_in(inputs: &[Input], options: &ReadOptions, sizes: Sizes) -> Result<Source, DataError> {
        let discover::Found { files, spools } = discover::find(inputs)?;
        let opening = Opening { options, files: files.len(), sizes };
        let opened: Vec<_> = files.par_iter().map(|file| OpenFile::open(file, opening)).collect();
        let opened = opened.into_iter().collect::<Result<Vec<_>, _>>()?;
        let headers = union_of_headers(&opened, OpenFile::headers);
        Ok(Source { files, opened, headers, batches: None, sizes, _spools: spools })
    }

    /// A table that is already in memory. Nothing is copied.
    pub fn from_batches(batches: impl RecordBatchReader) -> Result<Source, ArrowError> {
        let schema = batches.schema();
        let headers = headers_of(&schema);
        let batches = batches.map(|batch| batch?.with_schema(schema.clone())).collect::<Result<_, _>>()?;
        Ok(Source {
            files: Vec::new(),
            opened: Vec::new(),
            headers,
            batches: Some(batches),
            sizes: Sizes::default(),
            _spools: Vec::new(),
        })
    }

    /// Says that the batches hold only some columns of a table with these, which a policy is planned for.
    pub fn among(self, headers: Vec<String>) -> Source {
        Source { headers, ..self }
    }

    /// Every column that can be read, with a saved row index too.
    pub(crate) fn stored_headers(&self) -> Result<Vec<String>, DataError> {
        self.opened.iter().zip(&self.files).try_for_each(|(opened, file)| opened.refuse_unlisted(file))?;
        Ok(if self.batches.is_some() {
            self.headers.clone()
        } else {
            union_of_headers(&self.opened, OpenFile::stored_headers)
        })
    }

    /// What the first file says of its table as a whole, such as which column is pandas' index.
    pub(crate) fn metadata(&self) -> HashMap<String, String> {
        self.opened.first().map(OpenFile::metadata).unwrap_or_default()
    }

    /// What the runs that `fold` reports to `progress` add up to.
    pub fn size(&self) -> u64 {
        self.files
            .iter()
            .map(|file| file.bytes)
            .chain(self.batches.iter().flatten().map(|batch| batch.num_rows() as u64))
            .sum()
    }

    /// Gives these columns of every batch to `sink`, in order. Returns the number of rows in each file.
    pub(crate) fn each_batch<E: From<DataError> + Send>(
        &self,
        names: &[String],
        usage: Usage,
        sink: impl FnMut(RecordBatch) -> Result<(), E> + Send,
    ) -> Result<Vec<u64>, E> {
        self.each_requested(
            &names.iter().map(|name| ColumnRequest { name: name.clone(), usage }).collect::<Vec<_>>(),
            sink,
        )
    }

    pub(crate) fn each_requested<E: From<DataError> + Send>(
        &self,
        request: &[ColumnRequest],
        mut sink: impl FnMut(RecordBatch) -> Result<(), E> + Send,
    ) -> Result<Vec<u64>, E> {
        self.each_prepared(request, Ok, |batches| batches.into_iter().try_for_each(&mut sink))
    }

    /// Prepares batches side by side, and gives what comes of those of each part to `sink`, in order.
    pub(crate) fn each_prepared<T: Send, E: From<DataError> + Send>(
        &self,
        request: &[ColumnRequest],
        prepare: impl Fn(RecordBatch) -> Result<T, E> + Sync,
        mut sink: impl FnMut(Vec<T>) -> Result<(), E> + Send,
    ) -> Result<Vec<u64>, E> {
        let mut result = Ok(());
        let keep = |prepared: &mut Vec<Result<T, E>>, batch: &RecordBatch| {
            prepared.push(prepare(if self.batches.is_some() {
                batch.clone()
            } else {
                parquet::with_plain_numbers(batch)
            }));
            ControlFlow::Continue(())
        };
        let rows = self.fold_numbered(
            request,
            &|_| {},
            |_| Vec::new(),
            keep,
            |prepared| {
                result = prepared.into_iter().collect::<Result<_, E>>().and_then(&mut sink);
                if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        );
        result.and(rows.map_err(E::from))
    }

    /// The columns of all files, with those that `key=value` folders give. A name that one file repeats is repeated.
    pub fn headers(&self) -> &[String] {
        &self.headers
    }

    /// The files, in table order.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    /// Reads the requested columns on the current rayon pool and returns the number of rows in each file.
    ///
    /// The files alone fix the parts. Each part gets a state from `start`, and `update` sees its batches in order. A
    /// part may span several small files. `merge` gets the states in table order, and only a few exist at once. After
    /// a `Break`, that part's state is the last one merged. `progress` is told of each further run of file bytes.
    /// The error returned is the first in table order.
    pub fn fold<S: Send>(
        &self,
        request: &[ColumnRequest],
        progress: &(dyn Fn(u64) + Sync),
        start: impl Fn() -> S + Sync,
        update: impl Fn(&mut S, &RecordBatch) -> ControlFlow<()> + Sync,
        mut merge: impl FnMut(S) + Send,
    ) -> Result<Vec<u64>, DataError> {
        self.fold_numbered(
            request,
            progress,
            |_| start(),
            update,
            |state| {
                merge(state);
                ControlFlow::Continue(())
            },
        )
    }

    /// Likewise, but `start` is told how many parts come before, and `merge` may end the reading too.
    pub(crate) fn fold_numbered<S: Send>(
        &self,
        request: &[ColumnRequest],
        progress: &(dyn Fn(u64) + Sync),
        start: impl Fn(usize) -> S + Sync,
        update: impl Fn(&mut S, &RecordBatch) -> ControlFlow<()> + Sync,
        mut merge: impl FnMut(S) -> ControlFlow<()> + Send,
    ) -> Result<Vec<u64>, DataError> {
        let selections = (self.files.iter().zip(&self.opened))
            .map(|(file, opened)| Selection::new(file, opened, request))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(batches) = &self.batches {
            let read = |number: usize, part: &[RecordBatch]| {
                let mut state = start(number);
                let flow = part.iter().try_for_each(|batch| update(&mut state, batch));
                progress(part.iter().map(|batch| batch.num_rows() as u64).sum());
                (state, flow)
            };
            return memory::fold(batches, request, self.sizes, read, merge).map(|()| Vec::new());
        }
        let mut rows = vec![0; self.files.len()];
        let mut failure = None;
        schedule::run_in_order(
            parts::split(&selections, self.sizes).enumerate(),
            |(number, part)| {
                let (mut state, bytes) = (start(number), part.bytes);
                let outcome = part.read(&selections, &mut |batch| update(&mut state, batch));
                progress(bytes);
                (state, outcome)
            },
            |(state, outcome)| match outcome {
                Ok(done) => {
                    done.rows.iter().for_each(|&(file, count)| rows[file] += count);
                    merge(state)?;
                    done.flow
                }
                Err(failed) => {
                    failure = Some(failed);
                    ControlFlow::Break(())
                }
            },
        );
        match failure {
            Some((file, problem)) => Err(problem.in_file(&self.files[file])),
            None => Ok(rows),
        }
    }
}

/// The place of the one header that a name means, as a policy's names are matched.
pub fn find_column(name: &str, headers: &[String]) -> Option<usize> {
    find_header(name, headers).ok()
}

/// A cast in which a value that does not fit is an error, and never a null.
pub(crate) fn strict_cast(array: &dyn Array, kind: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, kind, &CastOptions { safe: false, ..CastOptions::default() })
}

/// The names of a batch's columns.
pub(crate) fn headers_of(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

fn union_of_headers<'a, H: Iterator<Item = &'a str>>(
    files: &'a [OpenFile],
    of: impl Fn(&'a OpenFile) -> H,
) -> Vec<String> {
    let mut headers = Vec::new();
    let mut known = HashSet::new();
    for file in files {
        let known_before = headers.len();
        headers.extend(of(file).filter(|header| !known.contains(&fold(header))).map(String::from));
        known.extend(headers[known_before..].iter().map(|header| fold(header)));
    }
    headers
}

/// A batch in slices of at most `len` rows.
pub(crate) fn slices(batch: &RecordBatch, len: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(len).map(move |start| batch.slice(start, len.min(rows - start)))
}
