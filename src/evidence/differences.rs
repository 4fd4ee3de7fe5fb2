//! What a stored report says that a new run does not.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Evidence, Fingerprint};
use crate::outcome::Outcome;

/// Later versions may add fields, but a report of schema 1 has these wherever they apply.
const REQUIRED_FIELDS: &str = "verdict name level because expressions confidence results excluded breakdowns groups \
    comparisons comparator metric per class group value interval limit rows dropped roles positive files waiver";

/// These change when files move.
const PLACES: &[&str] = &["file", "line", "column", "place"];
const WORDING: &[&str] = &["reason", "notes", "meaning", "terms"];

/// Each in words. `then` is the evidence in the stored report.
pub(crate) fn differences(stored: &Value, then: &Evidence, outcome: &Outcome) -> serde_json::Result<Vec<String>> {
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
    let fresh = serde_json::to_value(outcome)?;
    // Another version may word things differently, and have other things to say.
    let is_own = then.version == env!("CARGO_PKG_VERSION");
    let (parts, free): (&[&str], _) = match is_own {
        true => (&["verdict", "data", "rules", "definitions"], PLACES.to_vec()),
        false => (&["verdict", "data", "rules"], [PLACES, WORDING].concat()),
    };
    parts.iter().for_each(|part| compare(part, part, [&stored[part], &fresh[part]], &free, &mut differences));
    let (then, now) = (kinds_of_diagnostic(stored), kinds_of_diagnostic(&fresh));
    differences.extend(
        (is_own && then != now).then(|| {
            format!("diagnostics: the report has [{}], and now there are [{}]", then.join(", "), now.join(", "))
        }),
    );
    Ok(differences)
}

/// Their messages, order and number may depend on the names of files.
fn kinds_of_diagnostic(report: &Value) -> Vec<String> {
    let kind = |said: &Value| ["severity", "code"].map(|key| said[key].as_str().unwrap_or_default()).join(" ");
    BTreeSet::from_iter(report["diagnostics"].as_array().into_iter().flatten().map(kind)).into_iter().collect()
}

/// Notes each value of the stored report that a new run does not give.
/// `path` is for the reader, and `field` is the key that the values stand under. The `free` keys may change.
fn compare(path: &str, field: &str, [then, now]: [&Value; 2], free: &[&str], differences: &mut Vec<String>) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            let is_compared = |key: &str| match field {
                "group" | "per" => true,
                "files" | "baseline_files" => key != "name",
                _ => !free.contains(&key),
            };

            let lacking = REQUIRED_FIELDS.split(' ').filter(|key| now.get(key).is_some() && !fields.contains_key(*key));
            differences.extend(lacking.map(|key| format!("{path}: the report lacks `{key}`")));
            for (key, value) in fields.iter().filter(|(key, _)| is_compared(key)) {
                compare(&format!("{path} {key}"), key, [value, &now[key]], free, differences);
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
                    [old, new],
                    free,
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
