//! A slow, plain evaluator, written from the language's definition and sharing no code with the engine.

mod across_groups;
mod definitions;
mod expressions;
mod formulas;
mod individual;
mod primitives;
mod rows;
mod values;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use fairpolicy::Verdict;

use crate::summary::{Finding, RuleSummary, Summary};
use crate::table::{COLUMNS, Labels, Row, cell};
use crate::tree::{Body, Condition, Expr, Name, Policy, RowExpr, Rule};
use expressions::{Clauses, Scope, Trace};
use rows::{Key, Label, holds, key, text_label};
use values::Value;

/// The language does not say whether this is an error or an undefined value.
pub const REFERENCE_ONLY_IN_BASELINE: &str = "`against` names a group that only the baseline has";

/// The outcome of a policy, or why it is an error.
pub fn evaluate(policy: &Policy, rows: &[Row], baseline: &[Row]) -> Result<Summary, &'static str> {
    let all = [rows, baseline].map(|rows| repeated(rows, policy));
    let kept = all.each_ref().map(|rows| filtered(rows, &policy.filter, policy));
    let run = Run { policy, all, kept, trace: RefCell::default() };
    let rules: Vec<RuleSummary> = policy.rules.iter().map(|rule| run.rule(rule)).collect();
    run.check_data()?;
    let required = policy.rules.iter().zip(&rules).filter(|(rule, _)| matches!(rule.body, Body::Require(_)));
    let verdicts: Vec<_> = required.filter_map(|(_, summary)| summary.verdict).collect();
    let verdict = if verdicts.is_empty() { Verdict::None } else { combined(&verdicts) };
    Ok(Summary {
        verdict,
        rules,
        has_open_spelling: run.trace.borrow().reads_baseline,
        has_thin_call: run.trace.borrow().has_thin_call,
    })
}

fn repeated(rows: &[Row], policy: &Policy) -> Vec<Row> {
    let times = |row| if policy.has_frequency { cell(row, "n").parse().expect("a whole number") } else { 1 };
    rows.iter().flat_map(|row| std::iter::repeat_n(*row, times(row))).collect()
}

fn filtered(rows: &[Row], filter: &Option<RowExpr>, policy: &Policy) -> Vec<Row> {
    rows.iter().filter(|row| filter.as_ref().is_none_or(|filter| holds(filter, row, policy))).copied().collect()
}

fn combined(verdicts: &[Verdict]) -> Verdict {
    let worst = [Verdict::Fail, Verdict::Undecided].into_iter().find(|verdict| verdicts.contains(verdict));
    worst.unwrap_or(if verdicts.is_empty() { Verdict::Undecided } else { Verdict::Pass })
}

fn first_measured(condition: &Condition) -> &Expr {
    match condition {
        Condition::Compare(left, ..) => left,
        Condition::Join(inner, ..) | Condition::Not(inner) => first_measured(inner),
    }
}

struct Run<'a> {
    policy: &'a Policy,
    /// The current rows, then the baseline's.
    all: [Vec<Row>; 2],
    /// Those that the policy's `where` keeps.
    kept: [Vec<Row>; 2],
    trace: RefCell<Trace>,
}

impl Run<'_> {
    fn scope<'a>(&'a self, population: &'a [Row], baseline: &'a [Row], each_class: Option<Name>) -> Scope<'a> {
        Scope { policy: self.policy, trace: &self.trace, population, baseline, each_class, clauses: Clauses::default() }
    }

    fn rule(&self, rule: &Rule) -> RuleSummary {
        let policy = self.policy;
        let (classes, reads_baseline) = self.classes(rule);
        let tables = self.kept.each_ref().map(|rows| filtered(rows, &rule.filter, policy));
        let mut strata: BTreeSet<Key> = tables[0].iter().map(|row| key(&rule.per, row, policy)).collect();
        strata.extend(rule.per.is_empty().then(Vec::new));
        let (mut summary, mut verdicts) = (RuleSummary::default(), Vec::new());
        let has_vanished = |row: &Row| !strata.contains(&key(&rule.per, row, policy));
        verdicts.extend((reads_baseline && tables[1].iter().any(has_vanished)).then_some(Verdict::Undecided));
        for stratum in &strata {
            let [population, baseline] = tables.each_ref().map(|rows| {
                rows.iter().filter(|row| key(&rule.per, row, policy) == *stratum).copied().collect::<Vec<_>>()
            });
            let per = self.shown(&rule.per, stratum);
            for class in &classes {
                let results = results(&self.scope(&population, &baseline, *class), &rule.body);
                // Each stratum is judged as a separate run would judge it, so one with no group left is undecided.
                verdicts.push(combined(&results.iter().filter_map(|(.., verdict)| *verdict).collect::<Vec<_>>()));
                for (group, value, verdict) in results {
                    let (per, class, group) = (per.clone(), class.map(String::from), self.shown(&rule.by, &group));
                    summary.findings.push(Finding { per, class, group, value, interval: None, verdict });
                }
            }
            let excluded = std::mem::take(&mut self.trace.borrow_mut().excluded);
            summary.excluded.extend(excluded.iter().map(|(by, group)| (per.clone(), self.shown(by, group))));
        }
        if !matches!(rule.body, Body::Report(_)) {
            let verdict = combined(&verdicts);
            summary.verdict = Some(if rule.waived && verdict != Verdict::Pass { Verdict::Waived } else { verdict });
        }
        summary.has_open_listing = self.trace.borrow().has_empty_side;
        summary
    }

    /// Evaluates the rule on no rows, which shows its classes and whether it reads the baseline.
    fn classes(&self, rule: &Rule) -> (Vec<Option<Name>>, bool) {
        let was_baseline_read = self.trace.borrow().reads_baseline;
        self.trace.replace_with(|trace| Trace {
            error: trace.error,
            has_reference_only_in_baseline: trace.has_reference_only_in_baseline,
            has_thin_call: trace.has_thin_call,
            label_columns: trace.label_columns.clone(),
            ..Trace::default()
        });
        results(&self.scope(&[], &[], None), &rule.body);
        let mut trace = self.trace.borrow_mut();
        let occurs =
            |rows: &[Row], column, text| rows.iter().any(|row| text_label(cell(row, column)) == text_label(text));
        let all_occur =
            trace.literals.iter().all(|(side, column, text)| occurs(&self.all[usize::from(*side)], column, text))
                && trace.references.iter().all(|(column, text)| occurs(&self.kept[0], column, text));
        if !all_occur && !matches!(rule.body, Body::Report(_)) {
            trace.error = Some("a gate compares a column with text that never occurs in it");
        }
        let only_in_baseline =
            |(column, text): &(Name, Name)| !occurs(&self.kept[0], column, text) && occurs(&self.kept[1], column, text);
        trace.has_reference_only_in_baseline |= trace.references.iter().any(only_in_baseline);
        trace.has_empty_side = false;
        let reads_baseline = trace.reads_baseline;
        trace.reads_baseline |= was_baseline_read;
        (
            if trace.needs_each_class {
                self.policy.labels.all().iter().copied().map(Some).collect()
            } else {
                vec![None]
            },
            reads_baseline,
        )
    }

    fn check_data(&self) -> Result<(), &'static str> {
        let trace = self.trace.borrow();
        if trace.reads_baseline && trace.has_reference_only_in_baseline {
            return Err(REFERENCE_ONLY_IN_BASELINE);
        }
        for (is_baseline, rows) in [false, true].into_iter().zip(&self.kept) {
            if rows.is_empty() && (!is_baseline || trace.reads_baseline) {
                return Err("no rows");
            }
            let columns = trace.label_columns.iter().filter(|(in_baseline, _)| *in_baseline == is_baseline);
            let found: Vec<Label> =
                columns.flat_map(|(_, column)| rows.iter().map(|row| text_label(cell(row, column)))).collect();
            if self.policy.labels == Labels::YesNo && !found.is_empty() && !found.contains(&text_label("yes")) {
                return Err("the positive label never occurs");
            }
        }
        trace.error.map_or(Ok(()), Err)
    }

    fn shown(&self, names: &[Name], key: &Key) -> Vec<Option<String>> {
        let show = |(name, label): (&Name, &Label)| match label {
            Label::Missing => None,
            Label::Folded(_) if COLUMNS.contains(name) => {
                self.kept.iter().find_map(|rows| commonest_spelling(rows, name, label))
            }
            Label::Ranked(_, text) | Label::Folded(text) => Some(text.clone()),
        };
        names.iter().zip(key).map(show).collect()
    }
}

fn commonest_spelling(rows: &[Row], column: Name, label: &Label) -> Option<String> {
    let spellings: Vec<&str> =
        rows.iter().map(|row| cell(row, column).trim()).filter(|text| text_label(text) == *label).collect();
    let count = |spelling: &str| spellings.iter().filter(|other| **other == spelling).count();
    spellings.iter().min_by_key(|spelling| (Reverse(count(spelling)), **spelling)).map(|spelling| spelling.to_string())
}

/// The groups of one stratum and class, with their values and verdicts.
fn results(scope: &Scope, body: &Body) -> Vec<(Key, Option<f64>, Option<Verdict>)> {
    fn listed<T: Copy>(value: &Value<T>) -> Vec<(Key, Option<T>)> {
        if value.is_per_group() { value.kept() } else { vec![(vec![], value.get(&vec![]))] }
    }
    let condition = match body {
        Body::Report(expr) => return listed(&scope.value(expr)).into_iter().map(|(key, x)| (key, x, None)).collect(),
        Body::Require(condition) | Body::Warn(condition) => condition,
    };
    scope.trace.borrow_mut().has_constant_prediction = false;
    let (verdicts, values) = (scope.judge(condition), scope.value(first_measured(condition)));
    let was_measured = !scope.population.is_empty() && !scope.trace.borrow().has_constant_prediction;
    let verdict = |holds| match holds {
        Some(false) => Verdict::Fail,
        Some(true) if was_measured => Verdict::Pass,
        _ => Verdict::Undecided,
    };
    listed(&verdicts).into_iter().map(|(key, holds)| (key.clone(), values.get(&key), Some(verdict(holds)))).collect()
}
