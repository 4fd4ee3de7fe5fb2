//! A scratch folder in which to run the command.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const ADULT_ROLES: &str = "truth income; prediction predicted; positive \">50K\";\n";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A table in which each line stands so many times.
pub fn table(header: &str, lines: &[(&str, usize)]) -> String {
    format!("{header}\n") + &lines.iter().map(|(line, times)| format!("{line}\n").repeat(*times)).collect::<String>()
}

pub struct Folder(tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// With the Adult predictions as `adult.parquet`, and those after resampling as `resampled.parquet`.
    pub fn with_adult(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::with(files);
        std::fs::copy(repository("examples/adult_scored.parquet"), folder.path("adult.parquet")).unwrap();
        std::fs::copy(repository("examples/adult_resampled_scored.parquet"), folder.path("resampled.parquet")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fairpolicy"));
        command.args(args).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        let output = self.command(args).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

/// Checks a policy on a CSV table, with the terminal report.
pub fn check(policy: &str, data: &str) -> Run {
    Folder::with(&[("fairness.fair", policy), ("data.csv", data)]).run(&["check", "data.csv", "--as-of", "2027-01-01"])
}

pub fn outcome(policy: &str, data: &str) -> Value {
    Folder::with(&[("fairness.fair", policy), ("data.csv", data)])
        .run(&["check", "data.csv", "--format", "json"])
        .json()
}

pub fn adult_outcome(policy: &str) -> Value {
    let data = repository("examples/adult_scored.parquet");
    Folder::with(&[])
        .run(&["check", "-e", &format!("{ADULT_ROLES}{policy}"), data.to_str().unwrap(), "--format", "json"])
        .json()
}

/// The values of a rule's results, with NaN for one that is undefined.
pub fn values(outcome: &Value, rule: usize) -> Vec<f64> {
    let results = outcome["rules"][rule]["results"].as_array().unwrap_or_else(|| panic!("no results: {outcome}"));
    results.iter().map(|result| result["value"].as_f64().unwrap_or(f64::NAN)).collect()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1e-3) || a.is_nan() && b.is_nan();
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_verdict(policy: &str, data: &str, verdict: &str) {
    let outcome = outcome(policy, data);
    assert_eq!(outcome["verdict"], verdict, "{policy}\n{outcome:#}");
}

#[track_caller]
pub fn assert_verdicts(data: &str, cases: &[(&str, &str)]) {
    cases.iter().for_each(|(policy, verdict)| assert_verdict(policy, data, verdict));
}

/// The severity, message and help of each diagnostic, one on a line.
pub fn said(policy: &str, data: &str) -> String {
    let found = outcome(policy, data);
    let line = |d: &Value| ["severity", "message", "help"].map(|key| d[key].as_str().unwrap_or_default()).join(": ");
    Vec::from_iter(found["diagnostics"].as_array().unwrap().iter().map(line)).join("\n")
}

/// Each policy's diagnostics hold some words, or there are none if no words are given.
#[track_caller]
pub fn assert_said(data: &str, cases: &[(&str, &str)]) {
    for (policy, words) in cases {
        let said = said(policy, data);
        assert!(said.contains(words) && said.is_empty() == words.is_empty(), "{policy}\n{said}");
    }
}
