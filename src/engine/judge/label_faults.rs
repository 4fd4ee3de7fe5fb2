//! Labels that are not what the policy says, and literals that never occur.

use std::collections::BTreeMap;

use super::Run;
use crate::check::node::{Dataset, Node};
use crate::check::row::{Literal, RowId};
use crate::diagnostic::{Diagnostic, Severity};
use crate::engine::scan::arrays::may_mark_missing;
use crate::engine::scan::census::Census;
use crate::plan::{CensusPlan, Purpose};
use crate::syntax::ast::{Level, Role};
use crate::text;

pub const REPEATED_HEADER: &str = "if a header is repeated among the rows, remove it, or name each file on its own";

fn labels(census: &Census) -> impl Iterator<Item = &str> {
    census.wanted.values().chain(census.others.values()).map(String::as_str)
}

fn is_twin(key: &str, named: &Literal) -> bool {
    let tidied = |key: &str| text::tidied_key(key).unwrap_or_else(|| key.to_owned());
    tidied(key) == tidied(&named.key)
}

/// Following the closest label, when none is alike, could make the worst-off group the reference.
fn offer_all<'a>(fault: Diagnostic, against: &Literal, labels: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    let Some(closest) = text::closest(&against.text, labels.clone()) else { return fault };
    if text::near_miss(&against.text, [closest]).is_some() {
        return fault;
    }
    let all = text::quoted_list([closest].into_iter().chain(labels.filter(|label| *label != closest)));
    fault.help(format!("no group is like it; choose the reference among {all}"))
}

impl Run<'_> {
    pub fn censuses(&self, dataset: Dataset) -> impl Iterator<Item = (&CensusPlan, &Census)> {
        self.plan.scans[dataset as usize].iter().flat_map(|scan| &scan.censuses).zip(&self.state(dataset).censuses)
    }

    /// What is wrong with the labels of truth and prediction.
    pub fn label_faults(&self, dataset: Dataset) -> Vec<Diagnostic> {
        let roles = self.censuses(dataset).filter_map(|(plan, census)| match plan.purpose {
            Purpose::Role(role) => Some((role, plan.value, census)),
            Purpose::Literals { .. } | Purpose::Sorted(_) | Purpose::Dropped => None,
        });
        let (roles, declared): (Vec<(Role, RowId, &Census)>, _) = (roles.collect(), &self.graph.labels);
        let holds = |&(role, value, census): &(Role, RowId, &Census)| {
            format!("the {} `{}` holds {}", role.name(), self.graph.describe(value), text::quoted_list(labels(census)))
        };
        let is_score =
            |census: &Census| census.others.keys().any(|key| key.parse().is_ok_and(|x: f64| x.fract() != 0.0));
        let mut faults = Vec::new();
        for found @ &(role, value, census) in &roles {
            let (at, name) = (self.graph.rows.origin(value), self.graph.describe(value));
            let fault = |message: String, help: String| {
                let has_own_name = census.others.len() > 1 && labels(census).any(|label| label == name);
                let help = if has_own_name { format!("{REPEATED_HEADER}. Otherwise, {help}") } else { help };
                Diagnostic::error("labels", message).at(at).help(help)
            };
            if is_score(census) && (declared.span.is_none() || census.others.len() > 1) {
                let help = format!("a score is never thresholded silently; write `{} {name} >= 0.5;`", role.name());
                faults.push(fault(format!("{}, which are numbers rather than labels", holds(found)), help));
            } else if !declared.classes.is_empty() && !census.others.is_empty() {
                let message = format!(
                    "the {} `{name}` holds {}, which `classes` does not list",
                    role.name(),
                    text::quoted_list(census.others.values())
                );
                faults.push(fault(message, "add it to `classes`, or leave its rows out with `where`".into()));
            } else if declared.span.is_none() && census.others.keys().any(|key| key != "0" && key != "1") {
                let help = format!(
                    "declare it, as in `positive \"{}\";` or with `--positive`; list more than two with `classes`",
                    labels(census).last().unwrap_or_default()
                );
                faults.push(fault(format!("{}, and nothing says which is positive", holds(found)), help));
            }
        }
        let others: BTreeMap<&String, &String> = roles.iter().flat_map(|(.., census)| &census.others).collect();
        if let Some(positive) = declared.positive.as_ref().filter(|_| faults.is_empty() && !others.is_empty()) {
            let found = roles.iter().map(holds).collect::<Vec<_>>().join(", and ");
            let fault = |message: String, help: String| {
                Diagnostic::error("labels", message).at(declared.span.as_ref()).help(help)
            };
            if roles.iter().all(|(.., census)| census.wanted.is_empty()) && !self.state(dataset).halted {
                let closest =
                    text::closest(&positive.text, others.values().map(|label| label.as_str())).unwrap_or_default();
                faults.push(fault(
                    format!("the positive label `{}` never occurs: {found}", positive.text),
                    format!("the closest is `{closest}`"),
                ));
            } else if others.len() > 1 {
                let help = "mend the labels, mark one with `missing`, or declare the role as a condition: `truth COLUMN in [...]`";
                faults.push(fault(
                    format!("there is more than one label besides `{}`: {found}", positive.text),
                    help.into(),
                ));
            }
        }
        faults
    }

    /// The literals that never occur in what they are compared with.
    pub fn literal_faults(&self, dataset: Dataset) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        for (plan, census) in self.censuses(dataset) {
            let Purpose::Literals { test, strict } = plan.purpose else { continue };
            // A number need not occur, but it must be one that could.
            let could_occur = |literal: &Literal| {
                let is_number = |label: &str| text::number_label(&text::match_key(label)).is_some();
                let is_respelt = |label: &str| text::parse_number(label) == text::parse_number(&literal.key);
                !literal.quoted
                    && (census.numeric
                        || labels(census).all(|label| !is_respelt(label))
                            && (labels(census).any(is_number) || labels(census).next().is_none()))
            };
            for literal in
                plan.wanted.iter().filter(|literal| !census.wanted.contains_key(&literal.key) && !could_occur(literal))
            {
                faults.push(
                    self.never_occurs(literal, plan.value, labels(census), strict).at(self.graph.rows.origin(test)),
                );
            }
        }
        faults
    }

    /// The labels that a role's condition takes for "no", only because they are not the one that it names.
    pub fn stray_faults(&self, dataset: Dataset) -> impl Iterator<Item = Diagnostic> {
        self.censuses(dataset).filter_map(|(plan, census)| {
            let Purpose::Sorted(role) = plan.purpose else { return None };
            let (name, mut others) = (self.graph.describe(plan.value), census.others.iter());
            let twin =
                |(key, label): (&String, _)| Some((label, plan.wanted.iter().find(|named| is_twin(key, named))?));
            let (stray, why, help) = if let Some((stray, named)) = census.others.iter().find_map(twin) {
                (
                    stray,
                    "looks like a label that it names",
                    format!("mend the data, or name it beside `{}`", named.text),
                )
            } else if plan.wanted.iter().all(|literal| !literal.quoted) {
                let (_, stray) = others.find(|(key, _)| text::parse_number(key).is_none())?;
                (
                    stray,
                    "is not a number",
                    "mend the data, or put the role's labels in quotes if this is one of them".to_owned(),
                )
            } else {
                // As one of two labels, it is the name of an outcome.
                let mark = others.find(|(key, _)| may_mark_missing(key) && labels(census).nth(2).is_some());
                let Some((_, stray)) = mark else { return self.lumped(role, plan.value, census) };
                (
                    stray,
                    "may mark a missing value",
                    format!("leave its rows out with `where {name} != \"{stray}\";`, or name it in the role"),
                )
            };
            let message = format!("the {} reads `{name}`, which holds `{stray}`, and that {why}", role.name());
            Some(Diagnostic::error("labels", message).at(self.graph.rows.origin(plan.value)).help(help))
        })
    }

    /// Another word for a named outcome cannot be recognised, so a reviewer is shown what was taken for the opposite.
    fn lumped(&self, role: Role, value: RowId, census: &Census) -> Option<Diagnostic> {
        let (name, others) = (self.graph.describe(value), text::quoted_list(census.others.values()));
        let message = format!("the {} reads `{name}`, and treats {others} alike", role.name());
        (census.others.len() > 1).then(|| Diagnostic::note("lumped-labels", message).at(self.graph.rows.origin(value)))
    }

    /// The labels of `against` that no group has.
    pub fn reference_faults(&self) -> Vec<Diagnostic> {
        let (nodes, mut faults) = (&self.graph.nodes, Vec::new());
        for (rule, item, _) in self.items() {
            for id in nodes.reach(item.roots()) {
                let (Node::Reference(x, against) | Node::Test { total: x, against: Some(against), .. }) = &nodes[id]
                else {
                    continue;
                };
                for (&by, literal) in nodes.by(*x).iter().zip(against) {
                    let known = self.catalog.labels(self.graph.rows.unmarked(by));
                    if known.find(&literal.key).is_none() {
                        let labels = known.shown.iter().map(|label| &**label);
                        let fault = self.never_occurs(literal, by, labels.clone(), rule.level != Level::Report);
                        faults.push(offer_all(fault, literal, labels).at(&item.span));
                    }
                }
            }
        }
        faults
    }

    fn never_occurs<'a>(
        &self,
        literal: &Literal,
        value: RowId,
        labels: impl Iterator<Item = &'a str>,
        strict: bool,
    ) -> Diagnostic {
        let is_missing = literal.key.is_empty() || self.graph.labels.lists_as_missing(&literal.key);
        let help = match text::closest(&literal.text, labels) {
            _ if is_missing => "that is a missing value; test for it with `is missing`".into(),
            Some(closest) => format!("the closest value is `{closest}`"),
            None => "every value in it is missing".into(),
        };
        let message = format!("`{}` never occurs in `{}`", literal.text, self.graph.describe(value));
        Diagnostic::new(if strict { Severity::Error } else { Severity::Warning }, "unknown-label", message).help(help)
    }
}
