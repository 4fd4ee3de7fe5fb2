//! The report of `compare`.

use std::io::{self, Write};

use indexmap::IndexSet;
use serde::Serialize;

use super::article::{self, Article, Chapter};
use super::document::Figure;
use super::tables::{Line, Table, choose};
use super::{Format, Report, json, numbers, privacy, wording};
use crate::compare::{Change, Comparison, Differences, Movement, RuleChange};
use crate::outcome::{Outcome, RuleOutcome, Verdict};

const MOST_REASONS: usize = 3;

#[derive(Serialize)]
struct Json<'a> {
    schema: u32,
    verdict: Verdict,
    before: &'a Outcome,
    after: &'a Outcome,
    #[serde(flatten)]
    differences: Differences,
}

impl Report for Comparison {
    fn write(&self, format: Format, min_cell: u64, out: &mut dyn Write) -> io::Result<()> {
        if format == Format::Json {
            let Comparison { before, after } = self;
            return json::write(
                &Json {
                    schema: Outcome::SCHEMA,
                    verdict: after.verdict,
                    before,
                    after,
                    differences: self.differences(),
                },
                out,
            );
        }
        let conceal = |outcome| privacy::conceal(outcome, if format == Format::Text { 0 } else { min_cell });
        let shown = Comparison { before: conceal(&self.before), after: conceal(&self.after) };
        let notes = crate::diagnostic::settle([&shown.before.diagnostics[..], &shown.after.diagnostics].concat())
            .unwrap_or_default();
        article::write(format, &notes, |most| shown.article(most), out)
    }
}

fn values(change: &Change) -> [String; 2] {
    match change.before.zip(change.after) {
        Some((before, after))
            if numbers::beside(before, &change.limits) == numbers::beside(after, &change.limits)
                && change.movement != Movement::Same =>
        {
            numbers::pair(before, after)
        }
        _ => [change.before, change.after].map(|value| numbers::value(value, &change.limits)),
    }
}

fn in_words(change: &Change) -> String {
    let ([before, after], place) = (values(change), place(change));
    format!(
        "{}{} went from {before} to {after}",
        change.metric,
        if place.is_empty() { place } else { format!(" for {place}") }
    )
}

impl Comparison {
    fn article(&self, most: usize) -> Article {
        let (differences, [before, after]) = (self.differences(), [&self.before, &self.after].map(wording::verdict));
        let files = |outcome: &Outcome| {
            crate::text::list(outcome.data.iter().flat_map(|data| &data.files).map(|file| file.name.clone()).collect())
        };
        let mut lead = [("before", &self.before), ("after", &self.after)]
            .map(|(when, outcome)| {
                let parts =
                    std::iter::once(files(outcome)).filter(|files| !files.is_empty()).chain(wording::tally(outcome));
                format!("{when}: {}", parts.collect::<Vec<_>>().join(" · "))
            })
            .to_vec();
        lead.extend(
            self.after.data.iter().map(|data| wording::roles(data).join(" · ")).filter(|roles| !roles.is_empty()),
        );
        let see_saws = differences.see_saws.iter().map(|trade| {
            format!(
                "group fairness improved at a cost to individual fairness: {}, while {}",
                in_words(&trade.better),
                in_words(&trade.worse)
            )
        });
        let disagreements = differences.disagreements.iter().map(|trade| {
            format!("{}, which is better, but {}, which is worse", in_words(&trade.better), in_words(&trade.worse))
        });
        let findings =
            [("A see-saw", see_saws.collect::<Vec<_>>()), ("The individual metrics disagree", disagreements.collect())];
        let findings = findings.into_iter().filter(|(_, sentences)| !sentences.is_empty());
        let rules = differences.rules.iter().zip(self.before.rules.iter().zip(&self.after.rules)).map(
            |(rule, (before, after))| Chapter {
                heading: rule.name.clone(),
                status: Some(wording::status(after)),
                sentences: remarks(rule, before, after),
                figures: rule
                    .changes
                    .chunk_by(|a, b| (a.expression, &a.metric) == (b.expression, &b.metric))
                    .map(|changes| figure(changes, most))
                    .collect(),
                ..Chapter::default()
            },
        );
        Article {
            title: format!("Before and after: {before} to {after}"),
            status: after,
            lead,
            chapters: findings
                .map(|(heading, sentences)| Chapter { heading: heading.into(), sentences, ..Chapter::default() })
                .chain(rules)
                .collect(),
        }
    }
}

/// What explains a rule's verdict and its marks, other than its values.
fn remarks(rule: &RuleChange, before: &RuleOutcome, after: &RuleOutcome) -> Vec<String> {
    let earlier = (rule.before != rule.after).then(|| format!("before, it was {}", wording::status(before)));
    let lost = rule.changes.iter().filter(|change| change.is_lost()).map(place).filter(|place| !place.is_empty());
    let lost = Some(IndexSet::<String>::from_iter(lost)).filter(|lost| !lost.is_empty());
    let lost = lost.map(|lost| format!("no longer measured: {}", crate::text::quoted_list(lost)));
    let reasons = wording::reasons(&after.results).into_iter().take(MOST_REASONS);
    earlier
        .into_iter()
        .chain(wording::waiver(after))
        .chain(lost)
        .chain(reasons)
        .chain(wording::left_out(after))
        .collect()
}

fn place(change: &Change) -> String {
    crate::outcome::located(&change.per, change.class.as_deref(), &change.group)
}

fn figure(changes: &[Change], most: usize) -> Figure {
    // What fails comes first, and then what is undecided or got worse.
    let falls_short = |change: &Change| change.verdict.filter(|&verdict| verdict != Verdict::Pass);
    let urgency = |change: &Change| {
        let worse = (change.movement == Movement::Worse).then_some(Verdict::Undecided);
        let shift = change.after.zip(change.before).map(|(after, before)| after - before);
        (falls_short(change).or(worse), shift)
    };
    let has_verdicts = changes.iter().any(|change| falls_short(change).is_some());
    let chosen = choose(&changes.iter().map(urgency).collect::<Vec<_>>(), most);
    let line = |&at: &usize| {
        let (change, label) = (&changes[at], place(&changes[at]));
        let verdict = has_verdicts.then(|| change.verdict.map_or("", Verdict::word).to_owned());
        let label = if label.is_empty() { "all rows".into() } else { label };
        let cells = [label].into_iter().chain(values(change)).chain(verdict).collect();
        let mark = [Some("better"), Some("worse"), Some("same"), None][change.movement as usize];
        Line { cells, value: change.after, before: change.before, mark, interval: None }
    };
    let headers = [&changes[0].metric, "before", "after"].into_iter().chain(has_verdicts.then_some("now"));
    let (headers, limits) = (headers.map(str::to_owned).collect(), changes[0].limits.clone());
    Figure::new(
        String::new(),
        Table {
            headers,
            labels: 1,
            lines: chosen.iter().map(line).collect(),
            omitted: changes.len() - chosen.len(),
            limits,
            ..Table::default()
        },
    )
}
