//! `fairpolicy verify`.

use std::path::PathBuf;

use serde_json::Value;

use super::check::Job;
use super::inputs::usage;
use crate::diagnostic::Error;
use crate::evidence::{Evidence, Fingerprint};
use crate::outcome::Outcome;
use crate::text::{counted, inert};

const MOST_SHOWN: usize = 30;
/// Later versions may add fields, but a report of schema 1 has these wherever they apply.
const REQUIRED_FIELDS: &str = "verdict name level because expressions confidence results excluded breakdowns groups \
    comparisons comparator metric per class group value interval limit rows dropped roles positive files waiver";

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
    }
    let outcome = job.run(&job.inputs.policy()?, true)?;

    let mut differences = Vec::new();
    if let Some(now) = &outcome.evidence {
        for (kind, then, now) in [
            ("policy", &then.policies, &now.policies),
            ("data", &then.data, &now.data),
            ("baseline", &then.baseline, &now.baseline),
        ] {
            let only = |own: &[Fingerprint], other: &[Fingerprint], when: &str| -> Vec<String> {
                let known: std::collections::HashSet<&String> = other.iter().map(|file| &file.sha256).collect();
                own.iter()
                    .filter(|file| !known.contains(&file.sha256))
                    .map(|file| format!("{kind} {}: {when} {}", file.name, file.sha256))
                    .collect()
            };
            differences
                .extend([only(then, now, "the report has SHA-256"), only(now, then, "it now has SHA-256")].concat());
        }
    }
    let fresh = serde_json::to_value(&outcome).map_err(|error| unusable(&error))?;
    ["verdict", "data", "rules"]
        .iter()
        .for_each(|part| compare(part, part, &stored[part], &fresh[part], &mut differences));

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

/// Notes each value of the stored report that a new run does not give. Wording and places may change.
/// `path` is for the reader, and `field` is the key that the values stand under.
fn compare(path: &str, field: &str, then: &Value, now: &Value, differences: &mut Vec<String>) {
    const FREE: [&str; 8] = ["file", "line", "column", "reason", "notes", "meaning", "terms", "place"];
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            let is_compared = |key: &str| match field {
                "group" | "per" => true,
                "files" | "baseline_files" => key != "name",
                _ => !FREE.contains(&key),
            };

            let lacking = REQUIRED_FIELDS.split(' ').filter(|key| now.get(key).is_some() && !fields.contains_key(*key));
            differences.extend(lacking.map(|key| format!("{path}: the report lacks `{key}`")));
            for (key, value) in fields.iter().filter(|(key, _)| is_compared(key)) {
                compare(&format!("{path} {key}"), key, value, &now[key], differences);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (place, (old, new)) in old.iter().zip(new).enumerate() {
                let label = [&old["name"], &old["group"]]
                    .into_iter()
                    .find(|label| label.is_string() || label.as_object().is_some_and(|group| !group.is_empty()));
                compare(
                    &format!("{path} {}", label.map_or((place + 1).to_string(), Value::to_string)),
                    field,
                    old,
                    new,
                    differences,
                );
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            differences.push(format!("{path}: the report has {}, and now there are {}", old.len(), new.len()))
        }
        _ if then.as_f64().zip(now.as_f64()).is_some_and(|(a, b)| crate::ops::is_same_result(a, b)) => {}
        _ if then != now => differences.push(format!("{path}: the report has {then}, and now it is {now}")),
        _ => {}
    }
}
