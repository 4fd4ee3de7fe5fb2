//! `fairpolicy verify`.

use std::path::PathBuf;

use serde_json::Value;

use super::check::Job;
use super::inputs::usage;
use crate::diagnostic::Error;
use crate::evidence::Evidence;
use crate::outcome::Outcome;
use crate::text::{counted, inert};

const MOST_SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// A report written by `check --output json=PATH`
    report: PathBuf,
    /// The policy or the data, if they are no longer where the report says
    #[arg(value_name = "POLICY.fair | DATA")]
    moved: Vec<PathBuf>,
    /// The baseline, likewise
    #[arg(long, value_name = "DATA")]
    baseline: Vec<PathBuf>,
    /// The model's command, if the policy flips a column. A report never holds it
    #[arg(long, value_name = "COMMAND")]
    model: Option<String>,
}

pub fn run(args: &Args) -> Result<u8, Error> {
    let name = args.report.display();
    let unusable = |why: &dyn std::fmt::Display| {
        usage(&format!("cannot verify `{name}`: {why}"), "give a report that `check --output json=PATH` wrote")
    };
    let stored: Value = serde_json::from_slice(&std::fs::read(&args.report).map_err(|error| unusable(&error.kind()))?)
        .map_err(|error| unusable(&error))?;
    if stored["schema"] != Outcome::SCHEMA || stored["evidence"].is_null() {
        return Err(unusable(&"it holds no evidence that this version can read"));
    }
    let then: Evidence = serde_json::from_value(stored["evidence"].clone()).map_err(|error| unusable(&error))?;
    let mut job: Job = serde_json::from_value(then.arguments.clone()).map_err(|error| unusable(&error))?;
    (job.as_of, job.model) = (Some(then.as_of), args.model.clone());
    job.inputs.redirect(&args.moved)?;
    if !args.baseline.is_empty() {
        job.baseline.clone_from(&args.baseline);
    } else if job.baseline.contains(&"-".into()) {
        return Err(usage("the baseline came from standard input", "name it with `--baseline`, or give `-` again"));
    }
    let outcome = job.run(&job.inputs.policy()?, true)?;

    let differences = crate::evidence::differences(&stored, &then, &outcome).map_err(|error| unusable(&error))?;

    let version = env!("CARGO_PKG_VERSION");
    let mut lines: Vec<String> = differences.iter().take(MOST_SHOWN).map(|line| format!("- {}", inert(line))).collect();
    lines.extend(
        (then.version != version)
            .then(|| format!("The report was made by version {}, and this is {version}.", inert(&then.version))),
    );
    lines.push(match differences.len() {
        0 => format!("VERIFIED  the same files give the same results, and the verdict {}", outcome.verdict.word()),
        count => format!("DIFFERS  {} from {name}", counted(count as u64, "difference")),
    });
    super::print_text(&(lines.join("\n") + "\n"))?;
    Ok(u8::from(!differences.is_empty()))
}
