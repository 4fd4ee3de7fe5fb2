//! The arguments that name a policy and its data, shared by the subcommands that read them.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::progress::Progress;
use crate::data::{Input, ReadOptions, Source};
use crate::diagnostic::{Diagnostic, Error};
use crate::{Defaults, Policy, Role, Settings};

pub const DEFAULT_POLICY: &str = "fairness.fair";

#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PolicyAndData {
    /// The policy, if it ends in .fair (default: fairness.fair). All else is data: files, folders, globs or -
    #[arg(value_name = "POLICY.fair | DATA")]
    paths: Vec<PathBuf>,
    /// The policy's text, instead of a file
    #[arg(short = 'e', long = "expression", value_name = "TEXT")]
    text: Option<String>,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Roles that the policy does not declare")]
pub struct Roles {
    /// The column of true labels
    #[arg(long, value_name = "COLUMN")]
    truth: Option<String>,
    /// The column of predictions
    #[arg(long, value_name = "COLUMN")]
    prediction: Option<String>,
    /// The column of scores for the positive label
    #[arg(long, value_name = "COLUMN")]
    score: Option<String>,
    /// The column of sampling weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The positive label
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    positive: Option<String>,
}

#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Reading data")]
pub struct Reading {
    /// The field separator of a text table, such as ';' or tab
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The column names of a table that has no header
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// How many threads to use (default: one for each core). It changes no result
    #[arg(long, value_name = "N")]
    #[serde(skip)]
    threads: Option<NonZeroUsize>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] => Ok(*byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

pub fn usage(message: &str, help: &str) -> Error {
    Diagnostic::error("usage", message).help(help).into()
}

impl Reading {
    pub fn open(&self, paths: &[PathBuf]) -> Result<Source, Error> {
        let input = |path: &PathBuf| if path == Path::new("-") { Input::Stdin } else { Input::Path(path.clone()) };
        let options =
            ReadOptions { delimiter: self.delimiter, sheet: self.sheet.clone(), columns: self.columns.clone() };
        Ok(Source::open(&paths.iter().map(input).collect::<Vec<_>>(), &options)?)
    }

    /// The options that were given, as a later command must repeat them.
    pub fn options(&self) -> String {
        let delimiter =
            self.delimiter.map(|byte| if byte == b'\t' { "tab".into() } else { char::from(byte).to_string() });
        let given = [
            ("--delimiter", delimiter),
            ("--sheet", self.sheet.clone()),
            ("--columns", self.columns.as_ref().map(|names| names.join(","))),
        ];
        let words = given.iter().filter_map(|(option, value)| Some([*option, value.as_deref()?])).flatten();
        shlex::try_join(words).unwrap_or_default()
    }

    /// Does the work on as many threads as were asked for, with settings that show its progress.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce(Settings) -> Result<T, Error> + Send) -> Result<T, Error> {
        const MOST_THREADS: usize = 1024;
        let threads = self.threads.map_or(0, |threads| threads.get().min(MOST_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build();
        pool.map_err(|error| usage(&format!("cannot start threads: {error}"), "ask for fewer with `--threads`"))?
            .install(|| work(Settings { progress: Some(&Progress::new().callback()), ..Settings::default() }))
    }
}

impl Roles {
    pub fn defaults(&self) -> Defaults {
        let Roles { truth, prediction, score, weight, positive } = self;
        let given =
            [(Role::Truth, truth), (Role::Prediction, prediction), (Role::Score, score), (Role::Weight, weight)];
        Defaults {
            roles: given.into_iter().filter_map(|(role, column)| Some((role, column.clone()?))).collect(),
            positive: positive.clone(),
        }
    }
}

/// The policies, then the data.
fn split(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    paths
        .iter()
        .cloned()
        .partition(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fair")))
}

impl PolicyAndData {
    fn split(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        split(&self.paths)
    }

    pub fn policy(&self) -> Result<Policy, Error> {
        let policy = match (&self.split().0[..], &self.text) {
            ([], Some(text)) => Policy::from_text(text),
            ([], None) if !Path::new(DEFAULT_POLICY).exists() => {
                return Err(usage(
                    "no policy was given, and there is no `fairness.fair` here",
                    "name a `.fair` file, or give its text with `-e`",
                ));
            }
            ([], None) => Policy::from_path(DEFAULT_POLICY),
            ([path], None) => Policy::from_path(path),
            _ => {
                return Err(usage(
                    "more than one policy was given",
                    "join policies with `import`, or check each on its own",
                ));
            }
        };
        Ok(policy.with_defaults(&self.roles.defaults()))
    }

    pub fn names_data(&self) -> bool {
        !self.split().1.is_empty()
    }

    /// Every path that may be read, whether or not the policy could be.
    pub fn paths(&self, policy: Option<&Policy>) -> Vec<PathBuf> {
        self.paths.iter().cloned().chain(policy.into_iter().flat_map(Policy::inputs)).collect()
    }

    /// Replaces the policy, the data or both by those among `moved`.
    pub fn redirect(&mut self, moved: &[PathBuf]) -> Result<(), Error> {
        let ((old_policy, old_data), (policy, data)) = (self.split(), split(moved));
        if data.is_empty() && old_data.contains(&"-".into()) {
            return Err(usage("the data came from standard input", "name it after the report, or give `-` again"));
        }
        self.text = self.text.take().filter(|_| policy.is_empty());
        self.paths =
            [if policy.is_empty() { old_policy } else { policy }, if data.is_empty() { old_data } else { data }]
                .concat();
        Ok(())
    }

    /// The data on the command line, else the policy's own.
    pub fn data(&self, policy: &Policy) -> Vec<PathBuf> {
        let given = self.split().1;
        if given.is_empty() { policy.data().into_iter().collect() } else { given }
    }

    /// Opens the data. If that fails, the policy's own mistakes are reported too.
    pub fn source(&self, policy: &Policy) -> Result<Source, Error> {
        let source = match &self.data(policy)[..] {
            [] => Err(usage(
                "no data was given",
                "name a file after the policy, or add `data \"predictions.csv\";` to it",
            )),
            paths => self.reading.open(paths),
        };
        source.map_err(|error| match policy.validate() {
            Err(mistakes) if policy.program.incomplete => mistakes,
            Err(mistakes) => Error { diagnostics: [error.diagnostics, mistakes.diagnostics].concat() },
            Ok(_) => error,
        })
    }
}
