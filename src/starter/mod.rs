//! Writes a first policy for a table. What the data cannot tell is left to the user, and never guessed.

mod columns;

use std::collections::HashSet;

use crate::data::Source;
use crate::diagnostic::Error;
use crate::engine::profile;
use crate::syntax::quoted;
use crate::{Defaults, Policy, Role};
use columns::{Known, as_name};

const DATA_MARK: &str = "# --- Your data ---\n";
const RULES_MARK: &str = "# --- Rules ---\n";

/// The templates in `policies/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// The figures of a bias audit under New York City's Local Law 144
    #[value(name = "nyc-local-law-144")]
    NycLocalLaw144,
    /// The four-fifths rule, with significance beside it
    FourFifths,
    /// Lending decisions against a reference group
    FairLending,
    /// A clinical risk score
    ClinicalRisk,
    /// Evidence for Article 10 of the EU AI Act
    #[value(name = "eu-ai-act-article-10")]
    EuAiActArticle10,
    /// Group parity
    WereAllEqual,
    /// Individual fairness
    WhatYouSeeIsWhatYouGet,
}

impl Template {
    fn text(self) -> &'static str {
        match self {
            Template::NycLocalLaw144 => include_str!("../../policies/nyc-local-law-144.fair"),
            Template::FourFifths => include_str!("../../policies/four-fifths.fair"),
            Template::FairLending => include_str!("../../policies/fair-lending.fair"),
            Template::ClinicalRisk => include_str!("../../policies/clinical-risk.fair"),
            Template::EuAiActArticle10 => include_str!("../../policies/eu-ai-act-article-10.fair"),
            Template::WereAllEqual => include_str!("../../policies/were-all-equal.fair"),
            Template::WhatYouSeeIsWhatYouGet => include_str!("../../policies/what-you-see-is-what-you-get.fair"),
        }
    }
}

pub struct Starter {
    pub text: String,
    /// What the user still has to decide.
    pub choices: Vec<String>,
}

impl Starter {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn comment(&mut self, comment: impl AsRef<str>) {
        self.line(format!("# {}", crate::text::inert(comment.as_ref())));
    }

    fn choose(&mut self, choice: impl Into<String>) {
        let choice = choice.into();
        self.comment(format!("CHOOSE: {choice}"));
        self.choices.push(choice);
    }
}

pub fn write(data: &str, source: &Source, given: &Defaults, template: Option<Template>) -> Result<Starter, Error> {
    let profiles = profile(source)?;
    let known = Known::new(&profiles, given)?;
    let mut starter = Starter { text: String::new(), choices: Vec::new() };
    let parts = template
        .and_then(|template| template.text().split_once(DATA_MARK))
        .and_then(|(head, rest)| Some((head, rest.split_once(RULES_MARK)?.1)));
    starter.text += parts.map_or("# The fairness gate of this model. `fairpolicy check` runs it, and `fairpolicy explain` says what it means.\n\n", |(head, _)| head);
    starter.text += DATA_MARK;
    starter.line(format!("data {};", quoted(data)));
    known.declare(&mut starter, given, parts.map(|(_, rules)| rules));
    starter.text += &format!("\n{RULES_MARK}");
    match parts {
        Some((_, rules)) => starter.text += rules,
        None => default_rules(&mut starter, &known),
    }
    set_aside_reports(&mut starter, source);
    Ok(starter)
}

fn default_rules(starter: &mut Starter, known: &Known) {
    let (has_truth, has_prediction) = (known.role(Role::Truth).is_some(), known.role(Role::Prediction).is_some());
    let groups = known.groups();
    starter.comment("The limits are common starting points, not standards. Set your own.");
    starter.line("let tolerance = 10%;\n\n# A very small group can leave a rule undecided. To list such groups without judging them, add:\n# having rows >= 30;");
    let mut names = HashSet::new();
    for group in if groups.is_empty() { ["PROTECTED_COLUMN".to_owned()].into() } else { groups } {
        let (mut name, column) =
            (group.replace(|c: char| as_name(&format!("_{c}")).starts_with('`'), "_"), as_name(&group));
        while !names.insert(name.clone()) {
            name.push('_');
        }
        starter.line("");
        if known.is_regression {
            starter.line(format!("require error_by_{name}: mae(by {column}, agg ratio) >= 1 - tolerance\n  because \"The model is about as accurate for each group.\";"));
            starter.line(format!("report mae(by {column}), mean_error(by {column});"));
        } else if !has_prediction && known.role(Role::Score).is_some() {
            starter.line(format!("require scoring_by_{name}: scoring_impact_ratio(by {column}) >= 0.8\n  because \"Each group scores above the median about as often.\";"));
        } else if has_truth {
            starter.line(format!("require opportunity_by_{name}: equal_opportunity(by {column}) < tolerance\n  because \"Those who deserve an outcome get it as often in each group.\";"));
            starter.line(format!(
                "warn parity_by_{name}: demographic_parity(by {column}) < tolerance;\nreport accuracy(by {column});"
            ));
        } else {
            starter.line(format!("require parity_by_{name}: demographic_parity(by {column}) < tolerance\n  because \"Each group gets each outcome about as often.\";"));
        }
    }
    if has_prediction && !known.is_regression && !known.features.is_empty() {
        starter.line("\n# Closing a gap between groups can make the model treat similar people differently, so watch both.\nreport consistency(k=5);");
    }
}

/// Comments out each `report` that the data cannot serve. A gate stays, since it must not pass unmeasured.
fn set_aside_reports(starter: &mut Starter, source: &Source) {
    // An unknown column is reported once, so it can take several rounds to find all that need it.
    loop {
        let policy = Policy::from_text(&starter.text);
        let Err(error) = policy.plan(source.headers()) else { return };
        let statement_of = |at: usize| {
            policy.program.statements.iter().map(|(_, statement)| &statement.span).find(|span| span.range.contains(&at))
        };
        let mut errors = error.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let in_report = errors.clone().find_map(|error| {
            Some((
                error,
                statement_of(error.span.as_ref()?.range.start).filter(|span| span.text().starts_with("report"))?,
            ))
        });
        let Some((error, report)) = in_report else {
            if let Some(error) = errors.next().filter(|_| starter.choices.is_empty()) {
                starter.choose(format!("what a gate needs: {}", error.message));
            }
            return;
        };
        let aside =
            format!("# Not yet: {}.\n# {}", crate::text::inert(&error.message), report.text().replace('\n', "\n# "));
        starter.text.replace_range(report.range.clone(), &aside);
    }
}
