//! The formats that mark lines of the policy: SARIF, GitHub's workflow commands and JUnit.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::document::diagnostic_line;
use super::{tables, wording};
use crate::diagnostic::{Severity, Span};
use crate::outcome::{Outcome, RuleOutcome, Verdict};
use crate::syntax::ast::Level;
use crate::text::{inert, thousands};

const MOST_DETAILS: usize = 10;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A rule or a diagnostic, as a tool shows it beside a line.
#[derive(Serialize)]
pub struct Annotation<'a> {
    id: &'a str,
    status: &'static str,
    /// `None` for a rule that only reports, or passes with no label lost.
    severity: Option<Severity>,
    description: &'a str,
    lines: Vec<String>,
    #[serde(flatten, serialize_with = "crate::diagnostic::serialize_place")]
    span: Option<Span>,
}

fn of_rule(rule: &RuleOutcome) -> Annotation<'_> {
    let severity = match (rule.verdict, rule.level) {
        (None | Some(Verdict::Pass), _) => rule.has_lost_labels.then_some(Severity::Note),
        (Some(Verdict::Waived), _) => Some(Severity::Note),
        (_, Level::Warn) => Some(Severity::Warning),
        _ => Some(Severity::Error),
    };
    let notable = Vec::from_iter(rule.results.iter().filter(|result| result.verdict != Some(Verdict::Pass)));
    let more = (notable.len() > MOST_DETAILS)
        .then(|| format!("and {} more", thousands((notable.len() - MOST_DETAILS) as u64)));
    let details =
        tables::most_pressing(&notable, MOST_DETAILS).into_iter().flat_map(|result| match wording::place(result) {
            place if place.is_empty() => {
                wording::breakdowns(rule, result).filter_map(wording::extremes).map(|(_, words)| words).collect()
            }
            place => vec![format!("{place}: {}", wording::result(result, rule))],
        });
    let mut lines = vec![wording::summary(rule)];
    lines.extend(details.chain(more).chain(wording::reasons(&rule.results).into_iter().take(MOST_DETAILS)));
    lines.extend(
        rule.because
            .iter()
            .map(|because| format!("because: {because}"))
            .chain(wording::waiver(rule))
            .chain(rule.notes.clone()),
    );
    Annotation {
        id: &rule.name,
        status: wording::status(rule),
        severity,
        description: &rule.meaning,
        lines,
        span: rule.span.clone(),
    }
}

pub fn all(outcome: &Outcome) -> Vec<Annotation<'_>> {
    let diagnostics = outcome.diagnostics.iter().map(|diagnostic| Annotation {
        id: diagnostic.code,
        status: if diagnostic.is_error() { "ERROR" } else { "NOTICE" },
        severity: Some(diagnostic.severity),
        description: "Something that fairpolicy found in the policy or the data.",
        lines: vec![diagnostic_line(diagnostic)],
        span: diagnostic.span.clone(),
    });
    diagnostics.chain(outcome.rules.iter().map(of_rule)).collect()
}

impl Annotation<'_> {
    /// The file, line and column, if the policy came from a file. The path is from the working directory if it can be.
    fn place(&self) -> Option<(String, usize, usize)> {
        let span = self.span.as_ref()?;
        let (path, (line, column)) = (crate::files::resolved(span.file.path.as_ref()?), span.position());
        let path = path.strip_prefix(crate::files::resolved(".".as_ref())).unwrap_or(&path);
        Some((path.to_string_lossy().replace('\\', "/"), line, column))
    }

    fn message(&self) -> String {
        self.lines.iter().map(|line| inert(line)).collect::<Vec<_>>().join("\n")
    }
}

pub fn github(outcome: &Outcome) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
    let command = |annotation: &Annotation| {
        let kind = ["error", "warning", "notice"][annotation.severity? as usize];
        let place = annotation
            .place()
            .map_or_default(|(file, line, column)| format!("file={},line={line},col={column},", property(&file)));
        Some(format!(
            "::{kind} {place}title={}::{}\n",
            property(&format!("{} {}", annotation.status, annotation.id)),
            data(&annotation.message())
        ))
    };
    let commands: String = all(outcome).iter().filter_map(command).collect();
    format!("{commands}fairpolicy: {} {}\n", wording::verdict(outcome), wording::tally(outcome).join(" · "))
}

pub fn sarif(outcome: &Outcome) -> Value {
    // In a message, brackets would make a link and braces a placeholder.
    let message = |text: &str| json!({"text": text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")});
    let annotations = all(outcome);
    let rules: indexmap::IndexMap<String, &str> =
        annotations.iter().map(|annotation| (inert(annotation.id), annotation.description)).collect();
    let result = |annotation: &Annotation| {
        let location = annotation.place().map(|(file, line, column)| {
            let uri = utf8_percent_encode(&file, IN_A_PATH).to_string();
            json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": column}}})
        });
        let (id, level) = (inert(annotation.id), annotation.severity?.word());
        let text = format!("{} {}", annotation.status, annotation.message());
        Some(
            json!({"ruleIndex": rules.get_index_of(&id), "ruleId": id, "level": level, "message": message(&text), "locations": Vec::from_iter(location)}),
        )
    };
    let described =
        rules.iter().map(|(id, description)| json!({"id": id, "fullDescription": message(&inert(description))}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "fairpolicy", "version": env!("CARGO_PKG_VERSION"), "rules": described.collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": outcome.verdict != Verdict::Error, "exitCode": outcome.verdict.exit_status()}],
            "columnKind": "unicodeCodePoints",
            "results": annotations.iter().filter_map(result).collect::<Vec<_>>(),
        }],
    })
}
