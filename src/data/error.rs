//! What can go wrong with data, and how it is put to the user.

use std::fmt::Display;
use std::io;

use super::limits::{MAX_COLUMNS, MAX_ROW_BYTES, in_mib};
use super::{DataFile, stream};
use crate::diagnostic::{Diagnostic, Error};

/// Why data could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataError {
    /// A stable name for its kind.
    pub code: &'static str,
    /// What is wrong, in one line.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The index into the request, if the error is about one column.
    pub column: Option<usize>,
}

impl Display for DataError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for DataError {}

impl DataError {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        DataError { code, message: message.into(), help: None, column: None }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        DataError { help: Some(help.into()), ..self }
    }
}

impl From<DataError> for Diagnostic {
    fn from(error: DataError) -> Self {
        Diagnostic::error(error.code, error.message).maybe_help(error.help)
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Diagnostic::error("bad-column", error.to_string()).into()
    }
}

/// Where in a file a problem is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    File,
    /// A position in the decoded text. Lines are counted only for the one problem that is reported.
    Offset(u64),
    /// A row of a sheet, counted from 1.
    Row(u64),
}

/// An error whose message still lacks its subject: "has 3 fields" becomes "line 7 of `a.csv` has 3 fields".
#[derive(Debug, Clone)]
pub struct Problem(Box<(Place, DataError)>);

impl Problem {
    pub fn new(code: &'static str, predicate: impl Into<String>) -> Self {
        Problem(Box::new((Place::File, DataError::new(code, predicate))))
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.1.help = Some(help.into());
        self
    }

    pub fn at(mut self, place: Place) -> Self {
        self.0.0 = place;
        self
    }

    pub fn corrupt(cause: impl Display) -> Self {
        Problem::new("corrupt-file", format!("is truncated or corrupt: `{}`", excerpt(&cause.to_string(), 160)))
            .help("copy or write the file again")
    }

    pub fn empty() -> Self {
        Problem::new("empty-file", "is empty").help("check the step that wrote it")
    }

    pub fn row_too_long() -> Self {
        Problem::new("row-too-long", format!("has a row longer than the limit of {}", in_mib(MAX_ROW_BYTES as u64)))
    }

    pub fn too_many_columns() -> Self {
        Problem::new("too-many-columns", format!("has more than the limit of {MAX_COLUMNS} columns"))
            .help("write only the columns that the policy needs")
    }

    pub fn expands_past(what: &str, limit: u64) -> Self {
        Problem::new("expands-too-far", format!("has {what} that would expand past the limit of {}", in_mib(limit)))
            .help("save the data as Parquet or CSV, which are read a part at a time")
    }

    pub fn in_file(self, file: &DataFile) -> DataError {
        let (place, error) = *self.0;
        let place = match place {
            Place::File => None,
            Place::Offset(offset) => stream::line_at(&file.path, offset).ok().map(|line| format!("line {line} of ")),
            Place::Row(row) => Some(format!("row {row} of ")),
        };
        DataError { message: format!("{}`{}` {}", place.unwrap_or_default(), file.name, error.message), ..error }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        // Decompressors report bad bytes as I/O errors too, but without a code from the system.
        match error.raw_os_error() {
            Some(_) => Problem::new("unreadable-file", format!("cannot be read: {}", reason(&error))),
            None => Problem::corrupt(error),
        }
    }
}

macro_rules! means_corrupt {
    ($($error:ty),*) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                Problem::corrupt(error)
            }
        }
    )*};
}
means_corrupt!(
    arrow_schema::ArrowError,
    calamine::XlsxError,
    parquet::errors::ParquetError,
    std::num::TryFromIntError,
    zip::result::ZipError
);

/// The system's reason for a failure, to end a lower-case message.
pub fn reason(error: &io::Error) -> String {
    error.to_string().to_lowercase()
}

/// Text from a file, made safe for a one-line message.
pub fn excerpt(text: &str, most: usize) -> String {
    crate::text::shortened(text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }), most)
}

/// The first few names, each in backticks.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<_> = names.by_ref().take(10).map(|name| format!("`{}`", excerpt(name, 40))).collect();
    shown.extend(names.next().map(|_| "…".to_string()));
    shown.join(", ")
}
