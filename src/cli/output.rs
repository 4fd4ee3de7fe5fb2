//! Where reports go: standard output, and any number of files.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::ValueEnum;

use super::inputs::{PolicyAndData, usage};
use crate::Policy;
use crate::diagnostic::Error;
use crate::files::{self, Existing};
use crate::outcome::{Outcome, Verdict};
use crate::report::{self, Format, Report};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Output {
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write a report to a file, as in html=report.html. May be repeated
    #[arg(long = "output", value_name = "FORMAT=PATH", value_parser = destination)]
    files: Vec<(Format, PathBuf)>,
    /// In all formats but text and json, hide the values of groups with fewer rows than this
    #[arg(long, value_name = "N", default_value_t = report::MIN_CELL)]
    min_cell: u64,
}

fn destination(text: &str) -> Result<(Format, PathBuf), String> {
    let formats =
        || Format::value_variants().iter().filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()));
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let parsed = parts.and_then(|(format, path)| Some((Format::from_str(format, true).ok()?, path.into())));
    parsed.ok_or_else(|| {
        format!("write FORMAT=PATH, where FORMAT is one of {}", formats().collect::<Vec<_>>().join(", "))
    })
}

impl Output {
    pub fn refuse_formats_of_check(&self) -> Result<(), Error> {
        match self.formats().any(|format| matches!(format, Format::Junit | Format::Sarif | Format::Github)) {
            true => Err(usage("only `check` writes junit, sarif and github", "use text, json, markdown or html")),
            false => Ok(()),
        }
    }

    fn formats(&self) -> impl Iterator<Item = Format> {
        self.files.iter().map(|(format, _)| *format).chain([self.format])
    }

    /// Whether a report is one that is kept, and so names the files that it was made from.
    pub fn needs_evidence(&self) -> bool {
        self.files.iter().any(|(format, _)| *format == Format::Json)
            || self.formats().any(|format| matches!(format, Format::Html | Format::Markdown))
    }

    /// Refuses a file that would replace an input or another report, before any work is done.
    fn refuse_clashes(&self, inputs: &[PathBuf]) -> Result<(), Error> {
        for (place, (_, path)) in self.files.iter().enumerate() {
            files::refuse_inputs(path, inputs)?;
            // A policy that does not parse cannot say which files it reads.
            let extension =
                path.extension().and_then(|extension| extension.to_str()).unwrap_or_default().to_ascii_lowercase();
            if [
                "fair", "csv", "tsv", "parquet", "arrow", "arrows", "ipc", "feather", "jsonl", "ndjson", "xlsx", "gz",
                "zst",
            ]
            .contains(&extension.as_str())
            {
                return Err(usage(
                    &format!("`{}` is named like a policy or data, not a report", path.display()),
                    "choose another path",
                ));
            }
            if self.files[..place].iter().any(|(_, other)| files::resolved(other) == files::resolved(path)) {
                return Err(usage(
                    &format!("two reports would be written to `{}`", path.display()),
                    "give each its own path",
                ));
            }
        }
        Ok(())
    }

    /// Runs a job, writes and prints its report, and gives the exit status. One that fails replaces its reports too, so
    /// that an old pass is not taken for a new one.
    pub fn deliver<R: Report>(
        &self,
        inputs: &PolicyAndData,
        also_read: &[PathBuf],
        job: impl FnOnce(&Policy) -> Result<R, Error>,
        verdict: impl FnOnce(&R) -> Verdict,
    ) -> Result<u8, Error> {
        let policy = inputs.policy();
        self.refuse_clashes(&[&inputs.paths(policy.as_ref().ok()), also_read].concat())?;
        match policy.and_then(|policy| job(&policy)) {
            Ok(report) => {
                // The process is about to end, and freeing a large report would take a twentieth of its time.
                let report = &*ManuallyDrop::new(report);
                self.save(report).and_then(|()| self.print(report)).map(|()| verdict(report).exit_status())
            }
            Err(error) => {
                let outcome = Outcome::from(error.clone());
                self.save(&outcome)?;
                if self.format == Format::Text {
                    Err(error)
                } else {
                    self.print(&outcome).map(|()| Verdict::Error.exit_status())
                }
            }
        }
    }

    fn save(&self, report: &impl Report) -> Result<(), Error> {
        for (format, path) in &self.files {
            files::write(path, Existing::Replace, |out| report.write_plain(*format, self.min_cell, out))?;
        }
        Ok(())
    }

    fn print(&self, report: &impl Report) -> Result<(), Error> {
        super::print(self.format == Format::Text, |out| report.write(self.format, self.min_cell, out))
    }
}
