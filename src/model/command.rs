//! A model that is a program: CSV in, CSV out.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use arrow_array::RecordBatch;
use tempfile::NamedTempFile;

use super::{Feed, Model, model_error};
use crate::data::{CsvWriter, Input, ReadOptions, Source, Usage};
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

impl Model for CommandModel {
    fn reads_text(&self) -> bool {
        true
    }

    fn score(&self, wanted: &[String], feed: &mut Feed) -> Result<Vec<RecordBatch>, Error> {
        let cannot_run =
            |error: std::io::Error| model_error(format_args!("`{}` cannot be run: {error}", self.words[0]));
        // Its output goes to files, so it never waits for us to read while we wait for it to.
        let (output, mut complaints) =
            (NamedTempFile::new().map_err(cannot_run)?, tempfile::tempfile().map_err(cannot_run)?);
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::piped());
        command.stdout(output.reopen().map_err(cannot_run)?).stderr(complaints.try_clone().map_err(cannot_run)?);
        let mut child = command.spawn().map_err(cannot_run)?;
        let mut input = CsvWriter::new(child.stdin.take().expect("its input is piped"));
        let cut_off = |error| model_error(format_args!("could not be given all its rows: {error}"));
        let fed =
            feed(&mut |batch| input.write(&batch)?.map_err(cut_off)).and_then(|()| input.flush().map_err(cut_off));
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
