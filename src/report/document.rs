//! An outcome laid out for a reader, which the HTML and Markdown templates then only draw.

use serde::Serialize;

use super::plots::{self, HeatMap};
use super::tables::{self, Table};
use super::wording;
use crate::diagnostic::Diagnostic;
use crate::outcome::evidence::Evidence;
use crate::outcome::{Definition, Outcome, RuleOutcome, RuleResult, Term, Verdict};
use crate::text::{counted, inert, thousands};

/// How many strata have their groups drawn, failing ones first.
const MOST_STRATA: usize = 12;

#[derive(Serialize)]
pub struct Document<'a> {
    verdict: &'static str,
    explanation: &'static str,
    tally: Vec<String>,
    roles: Vec<String>,
    diagnostics: Vec<String>,
    rules: Vec<Section<'a>>,
    dropped: Option<String>,
    exclusions: Vec<[String; 3]>,
    waivers: Vec<[String; 4]>,
    definitions: &'a [Definition],
    policies: Vec<(&'a str, Vec<String>)>,
    evidence: Option<&'a Evidence>,
    /// Each file's kind, name, rows and hash.
    files: Vec<[String; 4]>,
}

#[derive(Serialize)]
struct Section<'a> {
    status: &'static str,
    name: &'a str,
    is_named: bool,
    summary: String,
    meaning: &'a str,
    because: Option<&'a str>,
    terms: &'a [Term],
    parts: Vec<Part>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct Part {
    headline: String,
    figures: Vec<Figure>,
    reasons: Vec<String>,
}

#[derive(Serialize)]
pub struct Figure {
    pub caption: String,
    pub table: Table,
    pub plot: Option<plots::Plot>,
    pub heat: Option<HeatMap>,
}

impl Figure {
    pub fn new(caption: String, table: Table) -> Figure {
        Figure { caption, plot: plots::plot(&table), heat: plots::heat_map(&table), table }
    }
}

/// A diagnostic on one line, with its place.
pub fn diagnostic_line(diagnostic: &Diagnostic) -> String {
    let place =
        diagnostic.span.as_ref().map_or_default(|span| format!(" ({}, line {})", span.file.name, span.position().0));
    let help = diagnostic.help.as_ref().map_or_default(|help| format!(". Help: {help}"));
    format!("{}: {}{place}{help}", diagnostic.severity.word(), diagnostic.message)
}

impl<'a> Document<'a> {
    /// Each table has at most `most` lines.
    pub fn new(outcome: &'a Outcome, most: usize) -> Self {
        let exclusions = outcome.rules.iter().flat_map(|rule| {
            rule.excluded.iter().map(|excluded| {
                [
                    rule.name.clone(),
                    crate::outcome::located(&excluded.per, None, &excluded.group),
                    thousands(excluded.rows),
                ]
            })
        });
        let unlisted = outcome.rules.iter().flat_map(|rule| &rule.excluded).skip(most);
        let (groups, rows) =
            unlisted.fold((0, 0u64), |(groups, rows), excluded| (groups + 1, rows.saturating_add(excluded.rows)));
        let unlisted = (groups > 0)
            .then(|| ["…".into(), format!("{} more, listed in the JSON report", thousands(groups)), thousands(rows)]);
        let waivers = outcome.rules.iter().filter_map(|rule| {
            let waiver = rule.waiver.as_ref()?;
            let standing = if waiver.expired {
                "expired"
            } else if rule.verdict == Some(Verdict::Waived) {
                "in force"
            } else {
                "not needed"
            };
            Some([rule.name.clone(), waiver.until.to_string(), standing.into(), waiver.because.clone()])
        });
        let lines = |text: &str| text.lines().map(|line| inert(&line.replace('\t', "    "))).collect();
        Document {
            verdict: wording::verdict(outcome),
            explanation: explanation(outcome),
            tally: if outcome.rules.is_empty() { Vec::new() } else { wording::tally(outcome) },
            roles: outcome.data.iter().flat_map(wording::roles).collect(),
            diagnostics: outcome.diagnostics.iter().map(diagnostic_line).collect(),
            rules: outcome.rules.iter().map(|rule| section(rule, most)).collect(),
            dropped: outcome
                .data
                .iter()
                .find(|data| data.dropped > 0)
                .map(|data| format!("{} of {}", thousands(data.dropped), counted(data.rows, "row"))),
            exclusions: exclusions.take(most).chain(unlisted).collect(),
            waivers: waivers.collect(),
            definitions: &outcome.definitions,
            policies: outcome.policies.iter().map(|file| (file.name.as_str(), lines(&file.text))).collect(),
            evidence: outcome.evidence.as_ref(),
            files: files(outcome),
        }
    }
}

fn explanation(outcome: &Outcome) -> &'static str {
    match outcome.verdict {
        Verdict::Pass if outcome.rules.iter().any(|rule| rule.verdict == Some(Verdict::Waived)) => {
            "Nothing blocks this model, but not every rule holds: some are waived."
        }
        Verdict::Pass | Verdict::Waived => "Every rule that this policy requires was measured, and holds.",
        Verdict::Fail => "This model breaks a rule that the policy requires.",
        Verdict::Undecided => {
            "A required rule could not be measured well enough on this data, so the model does not pass."
        }
        Verdict::None => "This policy only reports. It requires nothing, so there is no pass or fail.",
        Verdict::Error => "The check could not run, so nothing was measured.",
    }
}

fn files(outcome: &Outcome) -> Vec<[String; 4]> {
    let Some(evidence) = &outcome.evidence else { return Vec::new() };
    let (data, baseline) =
        outcome.data.as_ref().map_or((&[][..], &[][..]), |data| (&data.files[..], &data.baseline_files[..]));
    let kinds = [
        ("policy", &evidence.policies, &[][..]),
        ("data", &evidence.data, data),
        ("baseline", &evidence.baseline, baseline),
    ];
    let lines = kinds.into_iter().flat_map(|(kind, files, counts)| {
        files.iter().enumerate().map(move |(place, file)| {
            [
                kind.into(),
                file.name.clone(),
                counts.get(place).map_or_default(|count| thousands(count.rows)),
                file.sha256.clone(),
            ]
        })
    });
    lines.collect()
}

fn section(rule: &RuleOutcome, most: usize) -> Section<'_> {
    let parts: Vec<Part> = wording::expressions(rule).map(|results| part(rule, results, most)).collect();
    let left_out = (!rule.excluded.is_empty())
        .then(|| format!("{} left out; see the exclusions", counted(rule.excluded.len() as u64, "group")));
    Section {
        status: wording::status(rule),
        name: &rule.name,
        is_named: rule.is_named,
        summary: wording::summary(rule),
        meaning: &rule.meaning,
        because: rule.because.as_deref(),
        terms: &rule.terms,
        parts,
        remarks: wording::waiver(rule)
            .into_iter()
            .chain(left_out)
            .chain(wording::features(&rule.features))
            .chain(rule.notes.clone())
            .collect(),
    }
}

fn part(rule: &RuleOutcome, results: &[RuleResult], most: usize) -> Part {
    let is_single = wording::is_single(results);
    let own = (!is_single || rule.verdict.is_some())
        .then(|| Figure::new(String::new(), tables::of_results(rule, results, most)));
    let strata = Vec::from_iter(results.iter().filter(|result| result.group.is_empty()));
    let behind = tables::most_pressing(&strata, MOST_STRATA).into_iter().flat_map(|result| {
        let grouped = wording::breakdowns(rule, result)
            .filter(|b| b.groups.first().is_some_and(|first| !first.group.is_empty() || is_single && !b.is_whole));
        grouped.map(move |breakdown| {
            let place = if is_single { String::new() } else { format!(", for {}", wording::place(result)) };
            let table = tables::of_breakdown(rule, breakdown, result, most);
            Figure::new(format!("The {} behind it{place}", breakdown.metric), table)
        })
    });
    let behind = Vec::from_iter(behind);
    let undrawn = (strata.len() > MOST_STRATA && !behind.is_empty()).then(|| {
        format!("the groups of {} are in the JSON report", counted((strata.len() - MOST_STRATA) as u64, "more case"))
    });
    Part {
        headline: wording::headline(results, rule),
        figures: own.into_iter().chain(behind).collect(),
        reasons: wording::reasons(results).into_iter().take(most).chain(undrawn).collect(),
    }
}
