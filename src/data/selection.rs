//! Matches the requested columns to those of one file and of the `key=value` folders above it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{Field, Schema};
use percent_encoding::percent_decode_str;

use super::error::{Problem, excerpt, list};
use super::table::{Column, Opening, Table};
use super::{ColumnRequest, DataError, DataFile, format, guard};
use crate::text::{HeaderIndex, HeaderMiss, find_header};

/// A file's own columns, and those that its folders give.
pub struct OpenFile {
    table: Box<dyn Table>,
    folder_keys: Vec<String>,
    /// One array of one value for each key.
    folder_values: Vec<ArrayRef>,
}

impl OpenFile {
    pub fn open(file: &DataFile, opening: Opening) -> Result<Self, DataError> {
        let table = guard::reading(|| format::open(file, opening)).map_err(|problem| problem.in_file(file))?;
        let (folder_keys, folder_values) = folder_columns(Path::new(&file.name))
            .filter(|(key, _)| find_header(key, table.headers()) == Err(HeaderMiss::Absent))
            .unzip();
        Ok(OpenFile { table, folder_keys, folder_values })
    }

    /// The columns that a policy can name. A saved row index is left out, or it would become a default feature.
    pub fn headers(&self) -> impl Iterator<Item = &str> {
        let is_named = |header: &&str| !header.trim().is_empty() && !crate::text::is_row_index(header);
        self.stored_headers().filter(is_named)
    }

    pub fn refuse_unlisted(&self, file: &DataFile) -> Result<(), DataError> {
        self.table.refuse_unlisted(&file.path).map_err(|problem| problem.in_file(file))
    }

    pub fn is_typed(&self) -> bool {
        self.table.is_typed()
    }

    /// Whether it would give a column's numbers as text.
    pub fn spells(&self, name: &str) -> bool {
        !self.is_typed() || find_header(name, &self.folder_keys).is_ok()
    }

    /// Whether all its columns are stored in Parquet.
    pub fn is_only_parquet(&self) -> bool {
        self.table.is_parquet() && self.folder_keys.is_empty()
    }

    pub fn metadata(&self) -> HashMap<String, String> {
        self.table.metadata()
    }

    pub fn stored_headers(&self) -> impl Iterator<Item = &str> {
        self.table.headers().iter().chain(&self.folder_keys).map(String::as_str)
    }
}

fn folder_columns(file: &Path) -> impl Iterator<Item = (String, ArrayRef)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders = file.parent().into_iter().flatten();
    folders.filter_map(|folder| folder.to_str()?.split_once('=')).map(move |(key, value)| {
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { String::new() } else { decode(value) };
        (decode(key), Arc::new(StringArray::from(vec![value])) as ArrayRef)
    })
}

/// Where a requested column comes from.
enum Origin<'a> {
    /// This position among the columns read from the file.
    File(usize),
    Folder(&'a ArrayRef),
}

/// A request, bound to one file.
pub struct Selection<'a> {
    pub file: &'a DataFile,
    pub table: &'a dyn Table,
    /// What to read from the file itself.
    pub columns: Vec<Column>,
    request: &'a [ColumnRequest],
    origins: Vec<Origin<'a>>,
}

impl<'a> Selection<'a> {
    pub fn new(file: &'a DataFile, opened: &'a OpenFile, request: &'a [ColumnRequest]) -> Result<Self, DataError> {
        let (mut columns, headers) = (Vec::new(), HeaderIndex::new(opened.table.headers()));
        let mut locate = |wanted: &ColumnRequest| match headers.find(&wanted.name) {
            Ok(index) => {
                columns.push(Column { index, usage: wanted.usage });
                Ok(Origin::File(columns.len() - 1))
            }
            Err(HeaderMiss::Absent) => {
                find_header(&wanted.name, &opened.folder_keys).map(|key| Origin::Folder(&opened.folder_values[key]))
            }
            Err(ambiguous) => Err(ambiguous),
        };
        let mut origins = Vec::new();
        for (index, wanted) in request.iter().enumerate() {
            let error = |miss| DataError { column: Some(index), ..missed(miss, &wanted.name, opened).in_file(file) };
            origins.push(locate(wanted).map_err(error)?);
        }
        Ok(Selection { file, table: opened.table.as_ref(), columns, request, origins })
    }

    /// Makes the batch that was asked for out of the columns read from the file.
    pub fn assemble(&self, read: &[ArrayRef], rows: usize) -> Result<RecordBatch, Problem> {
        let arrays: Vec<ArrayRef> = (self.origins.iter())
            .map(|origin| match *origin {
                Origin::File(position) => read[position].clone(),
                Origin::Folder(value) => Arc::new(DictionaryArray::new(Int32Array::from_value(0, rows), value.clone())),
            })
            .collect();
        let fields: Vec<_> = (self.request.iter().zip(&arrays))
            .map(|(wanted, array)| Field::new(&wanted.name, array.data_type().clone(), true))
            .collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?)
    }
}

fn missed(miss: HeaderMiss, name: &str, opened: &OpenFile) -> Problem {
    let name = excerpt(name, 80);
    match miss {
        HeaderMiss::Absent => Problem::new("column-absent", format!("has no column `{name}`")).help(format!(
            "every file needs the columns that the policy uses; this one has {}",
            list(opened.headers())
        )),
        HeaderMiss::Ambiguous(matches) => {
            Problem::new("column-ambiguous", format!("has {} columns named `{name}`", matches.len()))
                .help("rename all but one of them")
        }
    }
}
