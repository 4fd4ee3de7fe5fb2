//! The result of a check. Every report is a function of it.

pub(crate) mod evidence;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::civil::Date;
use serde::Serialize;

pub use crate::check::{Definition, Term};
pub use crate::data::FileSummary;
use crate::diagnostic::{Diagnostic, Error, PolicyFile, Span, serialize_place};
use crate::ops::{Comparator, Direction};
use crate::syntax::ast::{Level, Role};
use evidence::Evidence;

/// What became of a result, a rule or a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It was measured, and holds.
    Pass,
    /// It was measured, and does not hold.
    Fail,
    /// It could not be measured, or not well enough.
    Undecided,
    /// A rule that failed or is undecided, and has a waiver in force.
    Waived,
    /// A run of a policy without `require`.
    None,
    /// A run that could not be made.
    Error,
}

impl Verdict {
    /// Its name in JSON.
    pub fn word(self) -> &'static str {
        ["pass", "fail", "undecided", "waived", "none", "error"][self as usize]
    }

    /// The exit status of a run with this verdict.
    pub fn exit_status(self) -> u8 {
        match self {
            Verdict::Pass | Verdict::Waived | Verdict::None => 0,
            Verdict::Fail => 1,
            Verdict::Error => 2,
            Verdict::Undecided => 3,
        }
    }

    /// A failure outweighs doubt, and doubt a pass. `None` if there are no verdicts.
    pub(crate) fn worst(verdicts: impl IntoIterator<Item = Verdict>) -> Option<Verdict> {
        verdicts.into_iter().max_by_key(|verdict| (*verdict == Verdict::Fail, *verdict == Verdict::Undecided))
    }
}

/// The result of a check.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The verdict of the unwaived `require` rules together.
    pub verdict: Verdict,
    /// In source order, an import's at its place.
    pub rules: Vec<RuleOutcome>,
    /// Errors, then warnings, then notes.
    pub diagnostics: Vec<Diagnostic>,
    /// What was read, and how. `None` after an error.
    pub data: Option<DataSummary>,
    /// The policy's own `let`, `group`, `metric`, `aggregate` and `set` statements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<Definition>,
    /// The policy and its imports.
    #[serde(skip)]
    pub policies: Vec<Arc<PolicyFile>>,
    /// What it was made from, if the caller adds that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

/// What kind of fairness a value is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// None: it is about all rows together.
    Overall,
    /// One value for each group.
    Groups,
    /// It compares groups.
    Gap,
    /// It reads this individual metric.
    Individual(&'static str),
}

impl Family {
    pub(crate) fn individual(self) -> Option<&'static str> {
        if let Family::Individual(metric) = self { Some(metric) } else { None }
    }
}

/// How the groups of a measurement become one number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// The highest less the lowest.
    Range,
    /// The lowest over the highest.
    Ratio,
}

/// How the note starts that tells of the fewest rows behind a verdict.
pub(crate) const RESTS_ON: &str = "this verdict rests on";

impl Outcome {
    pub(crate) const SCHEMA: u32 = 1;
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Outcome {
            schema: Self::SCHEMA,
            verdict: Verdict::Error,
            rules: Vec::new(),
            diagnostics: error.diagnostics,
            data: None,
            definitions: Vec::new(),
            policies: Vec::new(),
            evidence: None,
        }
    }
}

/// What was read, and how.
#[derive(Debug, Clone, Serialize)]
pub struct DataSummary {
    /// All rows, with their frequencies.
    pub rows: u64,
    /// Those that the policy's `where` dropped.
    pub dropped: u64,
    /// The files, if the rows came from files.
    pub files: Vec<FileSummary>,
    /// The files of the baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baseline_files: Vec<FileSummary>,
    /// The column or expression of each role that a rule reads.
    pub roles: IndexMap<Role, String>,
    /// The positive label, if truth or prediction is read as one.
    pub positive: Option<String>,
    /// The declared classes.
    pub classes: Vec<String>,
    /// Whether being predicted positive is the favorable outcome.
    pub positive_is_favorable: bool,
}

/// The labels of one group or stratum.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// The columns, as the policy names them.
    pub columns: Arc<[Arc<str>]>,
    /// Each column's label. `None` is a missing value.
    pub labels: Arc<[Option<Arc<str>>]>,
}

/// A stratum, class and group, in words.
pub(crate) fn located(per: &Group, class: Option<&str>, group: &Group) -> String {
    let parts = [per.named(), class.map_or_default(|class| format!("class {class}")), group.named()];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

impl Group {
    /// Whether it stands for all rows.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Each label as it is shown.
    pub fn shown(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(|label| label.as_deref().unwrap_or(crate::text::MISSING))
    }

    /// With the names of its columns: `race = Black, sex = Female`.
    pub fn named(&self) -> String {
        self.columns
            .iter()
            .zip(self.shown())
            .map(|(column, label)| format!("{column} = {label}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown().collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Group {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().zip(self.labels.iter()))
    }
}

/// What became of one rule.
#[derive(Debug, Clone, Serialize)]
pub struct RuleOutcome {
    /// Its name, or its text if it has none.
    pub name: String,
    /// Whether the name is its own.
    #[serde(skip)]
    pub is_named: bool,
    /// What its verdict does to the run.
    pub level: Level,
    /// `None` for a `report`.
    pub verdict: Option<Verdict>,
    /// The whole statement.
    #[serde(flatten, serialize_with = "serialize_place")]
    pub span: Option<Span>,
    /// The reason that the policy gives for it.
    pub because: Option<String>,
    /// The text of its condition, or of each expression that it reports.
    pub expressions: Vec<String>,
    /// What it asks, in plain words.
    pub meaning: String,
    /// The metrics that it names.
    pub terms: Vec<Term>,
    /// The level of its intervals, if it has them.
    pub confidence: Option<f64>,
    /// Its waiver, whether in force or not.
    pub waiver: Option<WaiverOutcome>,
    /// One for each expression, stratum, class and group, in that order.
    pub results: Vec<RuleResult>,
    /// The groups that `having` left out.
    pub excluded: Vec<Exclusion>,
    /// The measurements behind the results, group by group.
    pub breakdowns: Vec<Breakdown>,
    /// What makes rows alike, for each individual metric.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<Feature>,
    /// The rows treated most unlike their neighbours, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unusual_rows: Vec<UnusualRow>,
    /// Whether a `where` has left no rows of some label of a gate's groups or strata. A note names them.
    #[serde(skip)]
    pub has_lost_labels: bool,
    /// What a reader should know before relying on the verdict.
    pub notes: Vec<String>,
}

/// A rule's waiver.
#[derive(Debug, Clone, Serialize)]
pub struct WaiverOutcome {
    /// Its last day.
    pub until: Date,
    /// Its reason.
    pub because: String,
    /// Whether that day is past.
    pub expired: bool,
}

/// The value of one expression for one stratum, class and group.
#[derive(Debug, Clone, Serialize)]
pub struct RuleResult {
    /// The expression, or the left side of a condition's first comparison.
    pub metric: Arc<str>,
    /// The stratum.
    pub per: Group,
    /// The class, if the expression is evaluated for each.
    pub class: Option<Arc<str>>,
    /// The group.
    pub group: Group,
    /// `None` if it is undefined.
    pub value: Option<f64>,
    /// Under `confidence`. An end with no limit is infinite, and `null` in JSON.
    pub interval: Option<[f64; 2]>,
    /// `None` in a `report`.
    pub verdict: Option<Verdict>,
    /// The rows of the group in the population.
    pub rows: u64,
    /// Which way the value improves.
    pub direction: Option<Direction>,
    /// What kind of fairness it is about.
    #[serde(skip)]
    pub family: Family,
    /// Whether the value is a count or a sum, which needs no decimals if it is whole.
    #[serde(skip)]
    pub is_count: bool,
    /// Why it is undefined or undecided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Each comparison of a condition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Compared>,
    /// Which of the rule's expressions it belongs to.
    pub expression: usize,
}

/// One comparison, with its measured side first and any `not` applied.
#[derive(Debug, Clone, Serialize)]
pub struct Compared {
    /// The measured side.
    pub metric: Arc<str>,
    /// Its value.
    pub value: Option<f64>,
    /// Its interval.
    pub interval: Option<[f64; 2]>,
    /// What must hold.
    pub comparator: Comparator,
    /// The value of the other side.
    pub limit: Option<f64>,
    /// The other side's text, if it is measured too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_metric: Option<Arc<str>>,
    /// Whether it holds.
    pub verdict: Verdict,
    /// Which way the measured side improves.
    #[serde(skip)]
    pub direction: Option<Direction>,
    /// What kind of fairness it is about.
    #[serde(skip)]
    pub family: Family,
    /// Where the measured side is written.
    #[serde(skip)]
    pub span: Span,
}

/// A group that `having` left out.
#[derive(Debug, Clone, Serialize)]
pub struct Exclusion {
    /// The stratum.
    pub per: Group,
    /// The group.
    pub group: Group,
    /// Its rows in the call.
    pub rows: u64,
}

/// One measurement that a result is computed from.
#[derive(Debug, Clone, Serialize)]
pub struct Breakdown {
    /// Which of the rule's expressions it belongs to.
    pub expression: usize,
    /// The metric's name.
    pub metric: String,
    /// The stratum.
    pub per: Group,
    /// The class.
    pub class: Option<Arc<str>>,
    /// The names of the two counts, if the metric is their ratio.
    pub fraction: Option<[String; 2]>,
    /// Which way it improves.
    #[serde(skip)]
    pub direction: Option<Direction>,
    /// What kind of fairness it is about.
    #[serde(skip)]
    pub family: Family,
    /// How a comparison reduces its groups, if in one of the plain ways.
    #[serde(skip)]
    pub reduction: Option<Reduction>,
    /// Whether the results depend on no other group than their own, the lowest and the highest.
    #[serde(skip)]
    pub only_extremes_matter: bool,
    /// Whether, besides, they do not depend on the lowest.
    #[serde(skip)]
    pub only_highest_matters: bool,
    /// The call that it comes from.
    #[serde(skip)]
    pub call: Arc<str>,
    /// The measured sides of the comparisons that it is part of.
    #[serde(skip)]
    pub sides: Vec<Arc<str>>,
    /// Whether its values are counts or sums.
    #[serde(skip)]
    pub is_count: bool,
    /// Whether the expression is this measurement and nothing more.
    #[serde(skip)]
    pub is_whole: bool,
    /// Its groups, in order.
    pub groups: Vec<GroupValue>,
}

/// One group's part of a breakdown.
#[derive(Debug, Clone, Serialize)]
pub struct GroupValue {
    /// The group.
    pub group: Group,
    /// `None` if it is undefined.
    pub value: Option<f64>,
    /// Under `confidence`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
    /// The rows that it was measured on.
    pub rows: u64,
    /// The two counts, if the metric is their ratio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fraction: Option<[f64; 2]>,
    /// For `counterfactual_consistency`: the share of its rows that have a neighbour in another group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mixing: Option<f64>,
}

/// How a feature counts towards distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Treatment {
    /// A number, divided by its standard deviation.
    Scaled,
    /// A number, as it is.
    Unscaled,
    /// A label, of which a mismatch adds 2 to the squared distance.
    Category,
    /// The same on all rows, so it adds nothing.
    Constant,
}

/// One feature of an individual metric.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Feature {
    /// The column or expression.
    pub name: String,
    /// How it counts.
    pub treatment: Treatment,
    /// How many numbers it holds for each row.
    pub width: usize,
    /// How many values were missing. A number was set to the mean, and a label is a category of its own.
    pub missing: u64,
}

/// A row that is treated unlike its neighbours.
#[derive(Debug, Clone, Serialize)]
pub struct UnusualRow {
    /// The metric that finds it so.
    pub metric: String,
    /// The row's own part of that metric, from 0 to 1.
    pub value: f64,
    /// The row.
    pub row: ShownRow,
    /// Its nearest rows.
    pub neighbours: Vec<ShownRow>,
}

/// One row of the data.
#[derive(Debug, Clone, Serialize)]
pub struct ShownRow {
    /// Where it is, counting rows from 1 after the header.
    pub place: String,
    /// How far it is from the row that is explained.
    pub distance: f64,
    /// Its prediction or score, its groups and its features.
    pub values: IndexMap<String, String>,
}
