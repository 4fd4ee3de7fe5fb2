//! Checks a policy for `scan` and `repair`, whose data may be for training and have no predictions.

use super::checker::{Checked, Checker, Clauses, Scope, all};
use super::node::{Dataset, Leaf, Measure};
use super::program::Program;
use super::row::{Row, RowId};
use super::{Graph, Rule};
use crate::diagnostic::{Diagnostic, Error, PolicyFile};
use crate::syntax::ast::{ExprKind, Role};
use crate::syntax::{as_column, one_line};

/// What the policy says of the data, whether or not a rule uses it.
pub struct Exploration {
    /// Each as a policy would write it.
    pub features: Vec<(RowId, String)>,
    /// Whether the features are those of a `features` statement.
    pub lists_features: bool,
    pub protected: Vec<(RowId, String)>,
    /// Whether the truth is positive, if the data has it and it has two labels.
    pub truth: Option<RowId>,
    pub weight: Option<RowId>,
    pub has_predictions: bool,
    pub notes: Vec<Diagnostic>,
}

/// The graph holds only the rules that are counts of these columns, and one that checks the truth if there is one.
pub fn explore(program: &Program, headers: &[String]) -> Result<(Graph, Exploration), Error> {
    let mut program = program.clone();
    program.added_rules =
        crate::syntax::parse(&PolicyFile::new("scan", None, "report total; report positives"), &mut Vec::new()).into();
    let mut exploration = None;
    let graph = super::check_with(&program, Some(headers), |checker, rules| exploration = checker.explore(rules).ok())?;
    Ok((graph, exploration.ok_or(Diagnostic::error("internal", "the policy could not be checked"))?))
}

impl Checker<'_> {
    fn is_absent(&self, row: RowId) -> bool {
        self.rows.columns([row]).any(|column| self.columns.get(column).fault.is_some())
    }

    /// A column's name, in backticks if it would otherwise mean something else.
    fn column_as_written(&self, id: RowId) -> String {
        let name = self.rows.columns([id]).next().map_or("", |column| &self.columns.get(column).name);
        as_column(name, self.declared.definitions.contains_key(name))
    }

    fn explore(&mut self, rules: &mut Vec<Rule>) -> Checked<Exploration> {
        let (plain, span) = (Clauses::default(), self.site.clone());
        let declared = self.protected_groups()?.into_iter();
        let mut protected: indexmap::IndexMap<_, _> =
            declared.map(|column| (column, self.names[&column].to_string())).collect();
        if protected.is_empty() {
            let columns =
                rules.iter().flat_map(|rule| rule.names.iter().filter(|(column, _)| !rule.per.contains(column)));
            protected.extend(columns.map(|(column, name)| (*column, name.to_string())));
            protected.sort_keys();
        }
        if protected.is_empty() {
            let error = Diagnostic::error("needs-by", "the policy does not say which groups to compare");
            self.diagnostics.push(error.help("declare them, as in `protected sex;`"));
        }
        let features: Vec<(RowId, String)> = match self.declared.features {
            Some(declared) => all(declared.it.iter().map(|feature| {
                let text = one_line(feature.span.text());
                let text = if matches!(feature.kind, ExprKind::Call(..)) { text } else { format!("({text})") };
                Ok((self.row_expression(feature, &Scope::of(declared.file), &plain)?, text))
            }))?,
            None => self
                .features_besides(protected.keys().copied().collect(), &span)?
                .into_iter()
                .map(|id| (id, self.column_as_written(id)))
                .collect(),
        };
        let weight = self.multiplier(Role::Weight, &plain)?;
        self.require_columns(protected.keys().chain(features.iter().map(|(id, _)| id)).copied().collect());

        let lacks_role = |leaf: &Leaf| {
            self.rows
                .reach(leaf.row_inputs())
                .into_iter()
                .any(|id| matches!(self.rows[id], Row::Role(role, ..) if role != Role::Weight) && self.is_absent(id))
        };
        let is_flip = |leaf: &Leaf| {
            self.rows.reach(leaf.arguments()).into_iter().any(|id| matches!(self.rows[id], Row::Flip(..)))
        };
        let is_count = |leaf: &Leaf| {
            leaf.dataset == Dataset::Current
                && matches!(leaf.measure, Measure::Rows | Measure::Sum(_))
                && !is_flip(leaf)
        };
        let (mut notes, own) = (Vec::new(), rules.len().saturating_sub(2));
        for (index, rule) in rules.iter_mut().enumerate() {
            rule.confidence = None;
            rule.items.retain(|item| {
                let mut leaves = item.leaves(&self.nodes).map(|(_, leaf)| leaf).collect::<Vec<_>>().into_iter();
                if index < own && leaves.clone().any(lacks_role) {
                    notes.push(Diagnostic::note(
                        "skipped",
                        format!("`{}` is skipped, since the data lacks a role that it reads", item.text),
                    ));
                }
                leaves.all(|leaf| is_count(leaf) && !lacks_role(leaf))
            });
        }
        let of_truth = rules.last().and_then(|rule| rule.items.first()).filter(|item| item.values.len() == 1);
        let truth = of_truth.and_then(|item| item.leaves(&self.nodes).next()?.1.arguments().pop());
        let truth = truth.map(|number| if let Row::ToNumber(flag) = self.rows[number] { flag } else { number });
        rules.retain(|rule| !rule.items.is_empty());
        let predictions = all([Role::Prediction, Role::Score].into_iter().map(|role| self.role(role, &span, &plain)))?;
        let has_predictions = predictions.into_iter().flatten().any(|role| !self.is_absent(role));
        Ok(Exploration {
            lists_features: self.declared.features.is_some(),
            features,
            protected: protected.into_iter().collect(),
            truth,
            weight,
            has_predictions,
            notes,
        })
    }
}
