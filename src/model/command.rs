//! A model that is a program: CSV in, CSV out.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, FieldRef};
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::{Model, Sink, model_error};
use crate::data::{Input, ReadOptions, Source, TableWriter, Usage, converted};
use crate::diagnostic::Error;

/// A command that reads CSV on standard input and writes CSV on standard output. It is run without a shell.
pub struct CommandModel {
    words: Vec<String>,
}

impl CommandModel {
    /// Splits a command into words as a POSIX shell would. `None` if it has none, or an open quote.
    pub fn new(command: &str) -> Option<Self> {
        shlex::split(command).filter(|words| !words.is_empty()).map(|words| Self { words })
    }

    /// The files that the command names.
    pub fn files(&self) -> Vec<PathBuf> {
        self.words.iter().map(PathBuf::from).filter(|path| path.is_file()).collect()
    }
}

/// CSV has no lists or bytes, so every column but one of numbers goes as its text.
fn as_text(batch: &RecordBatch) -> Result<RecordBatch, Error> {
    let column = |(field, array): (&FieldRef, &ArrayRef)| {
        let kind = if array.data_type().is_numeric() { array.data_type() } else { &DataType::Utf8 };
        Ok((field.name().clone(), converted(array, field.name(), kind)?))
    };
    let columns = batch.schema_ref().fields().par_iter().zip(batch.columns()).map(column);
    Ok(RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, Error>>()?)?)
}

impl Model for CommandModel {
    fn score(
        &self,
        wanted: &[String],
        feed: &mut (dyn FnMut(&mut Sink) -> Result<(), Error> + Send),
    ) -> Result<Vec<RecordBatch>, Error> {
        let cannot_run =
            |error: std::io::Error| model_error(format_args!("`{}` cannot be run: {error}", self.words[0]));
        // Its output goes to files, so it never waits for us to read while we wait for it to.
        let (output, mut complaints) =
            (NamedTempFile::new().map_err(cannot_run)?, tempfile::tempfile().map_err(cannot_run)?);
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::piped());
        command.stdout(output.reopen().map_err(cannot_run)?).stderr(complaints.try_clone().map_err(cannot_run)?);
        let mut child = command.spawn().map_err(cannot_run)?;
        let mut input = TableWriter::csv(child.stdin.take().expect("its input is piped"));
        let fed = feed(&mut |batch| {
            input
                .write(&as_text(&batch)?)
                .map_err(|error| model_error(format_args!("could not be given all its rows: {error}")))
        });
        drop(input);
        let status = child.wait().map_err(cannot_run)?;
        if !status.success() {
            let mut tail = Vec::new();
            let _ = complaints
                .seek(SeekFrom::End(-2000))
                .or_else(|_| complaints.seek(SeekFrom::Start(0)))
                .and_then(|_| complaints.read_to_end(&mut tail));
            let tail = String::from_utf8_lossy(&tail);
            return Err(model_error(format_args!(
                "failed ({status}): {}",
                tail.trim().lines().next_back().unwrap_or("it gave no reason")
            )));
        }
        fed?;

        let read = || {
            let source = Source::open(
                &[Input::Path(output.path().to_owned())],
                &ReadOptions { delimiter: Some(b','), ..ReadOptions::default() },
            )?;
            let mut batches = Vec::new();
            source.each_batch(wanted, Usage::Any, |batch| {
                batches.push(batch);
                Ok::<(), Error>(())
            })?;
            Ok(batches)
        };
        read().map_err(|error: Error| {
            model_error(error.to_string().replace(&format!("`{}`", output.path().display()), "wrote output that"))
        })
    }
}
