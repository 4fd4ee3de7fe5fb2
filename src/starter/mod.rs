//! Writes a first policy for a table. What the data cannot tell is left to the user, and never guessed.

mod columns;
mod declarations;
mod rules;
mod words;

use crate::data::Source;
use crate::diagnostic::Error;
use crate::engine::profile;
use crate::syntax::{self, OPEN_CHOICE, quoted};
use crate::{Defaults, Role};
use columns::Known;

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

/// A column as the starter must write it, which defines the roles and `tolerance` itself.
fn as_name(column: &str) -> String {
    syntax::as_column(column, column == "tolerance")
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
        self.comment(format!("{OPEN_CHOICE} {choice}"));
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
        None => rules::default_rules(&mut starter, &known),
    }
    if known.role(Role::Truth).is_some_and(|truth| truth.has_missing) {
        rules::leave_out_unknown_truths(&mut starter);
    }
    rules::set_aside_reports(&mut starter, source);
    Ok(starter)
}
