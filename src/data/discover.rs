//! Finds the files that paths, folders, globs and standard input stand for.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};
use walkdir::WalkDir;

use super::error::reason;
use super::{DataError, DataFile, Input};

const STDIN_NAME: &str = "<stdin>";

#[derive(Default)]
pub struct Found {
    pub files: Vec<DataFile>,
    pub spools: Vec<TempPath>,
}

/// The files of each input in turn, those of a folder or glob sorted by name.
pub fn find(inputs: &[Input]) -> Result<Found, DataError> {
    if inputs.is_empty() {
        return Err(DataError::new("no-data", "no data was given").help("name a file or a folder"));
    }
    if inputs.iter().filter(|input| **input == Input::Stdin).count() > 1 {
        return Err(given_twice(STDIN_NAME, STDIN_NAME));
    }
    let mut found = Found::default();
    for input in inputs {
        match input {
            Input::Stdin => found.spool(Path::new(STDIN_NAME), io::stdin().lock())?,
            Input::Path(path) => found.add_input(path)?,
        }
    }
    let mut names = HashMap::new();
    for file in &found.files {
        let real = fs::canonicalize(&file.path).map_err(unreadable(&file.path))?;
        if let Some(first) = names.insert(real, &file.name) {
            return Err(given_twice(first, &file.name));
        }
    }
    Ok(found)
}

impl Found {
    fn add_input(&mut self, path: &Path) -> Result<(), DataError> {
        let files_before = self.files.len();
        match path.to_str().filter(|text| text.contains(['*', '?', '[']) && !path.exists()) {
            Some(pattern) => matches(pattern)?.iter().try_for_each(|path| self.add_path(path))?,
            None => self.add_path(path)?,
        }
        if self.files.len() == files_before {
            return Err(DataError::new("no-files", format!("no data files were found at `{}`", path.display()))
                .help("check the path; names that start with `.` or `_` are skipped"));
        }
        Ok(())
    }

    fn add_path(&mut self, path: &Path) -> Result<(), DataError> {
        let metadata = fs::metadata(path).map_err(unreadable(path))?;
        if metadata.is_dir() {
            self.add_folder(path)
        } else if metadata.is_file() {
            self.files.push(DataFile::new(path.display().to_string(), path.into(), metadata.len()));
            Ok(())
        } else {
            // A pipe, as from `<(command)`, can be read only once.
            self.spool(path, File::open(path).map_err(unreadable(path))?)
        }
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), DataError> {
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
            let entry = entry.map_err(|error| unreadable(folder)(error.into()))?;
            if entry.file_type().is_file() {
                self.add_path(entry.path())?;
            } else if entry.path().join("_delta_log").is_dir() {
                let message = format!("`{}` is a Delta Lake table, which keeps deleted rows", entry.path().display());
                return Err(DataError::new("unsupported-format", message).help("export its current rows as Parquet"));
            } else if is_being_written(entry.path()) {
                let message = format!("`{}` is the output of a job that has not finished", entry.path().display());
                return Err(DataError::new("unfinished-output", message)
                    .help("wait for the job or run it again; if the rows are all there, remove `_temporary`"));
            }
        }
        Ok(())
    }

    fn spool(&mut self, name: &Path, mut stream: impl Read) -> Result<(), DataError> {
        let copied = NamedTempFile::new().and_then(|mut copy| Ok((io::copy(&mut stream, copy.as_file_mut())?, copy)));
        let (bytes, copy) = copied.map_err(|error| {
            unreadable(name)(error).help("a stream is copied to the temporary folder, which `TMPDIR` chooses")
        })?;
        self.files.push(DataFile::new(name.display().to_string(), copy.path().into(), bytes));
        self.spools.push(copy.into_temp_path());
        Ok(())
    }
}

/// What a glob matches, less the hidden names that only a wildcard reached.
fn matches(pattern: &str) -> Result<Vec<PathBuf>, DataError> {
    let compiled = |pattern: &OsStr| glob::Pattern::new(pattern.to_str()?).ok();
    let asked_for: Vec<_> = Path::new(pattern).iter().filter(|part| is_hidden(part)).filter_map(compiled).collect();
    let is_wanted = |name: &OsStr| !is_hidden(name) || asked_for.iter().any(|part| part.matches_path(name.as_ref()));
    let paths = glob::glob(pattern)
        .map_err(|error| DataError::new("bad-glob", format!("`{pattern}` is not a valid glob: {}", error.msg)))?;
    paths
        .filter(|path| path.as_ref().map_or(true, |path| path.iter().all(is_wanted)))
        .map(|path| path.map_err(|error| unreadable(Path::new(pattern))(error.into())))
        .collect()
}

/// Spark and Hadoop write into `_temporary/0`, and mark the folder once all files have been moved out of that.
fn is_being_written(folder: &Path) -> bool {
    folder.join("_temporary/0").is_dir() && !folder.join("_SUCCESS").exists()
}

/// Such as `_SUCCESS` and `.part-0.crc`, which Spark leaves beside its output.
fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> DataError {
    move |error| {
        if error.kind() == io::ErrorKind::NotFound && !path.exists() && path != STDIN_NAME {
            DataError::new("file-not-found", format!("`{}` does not exist", path.display()))
        } else {
            DataError::new("unreadable-file", format!("`{}` cannot be read: {}", path.display(), reason(&error)))
        }
    }
}

fn given_twice(first: &str, second: &str) -> DataError {
    let message = if first == second {
        format!("`{first}` is given twice")
    } else {
        format!("`{first}` and `{second}` are the same file, given twice")
    };
    DataError::new("duplicate-file", message).help("give it once, or its rows would count double")
}
