//! Finds rules that are well formed and still cannot be meant, such as gates that measure nothing.

use super::checker::{Checked, Checker, Clauses, all};
use super::node::{Aggregate, Dataset, Leaf, Measure, Node, Question, Relative, Test};
use super::row::{Flip, Reads, Row, RowId};
use super::{Comparison, Item};
use crate::diagnostic::Diagnostic;
use crate::ops::{Binary, Comparator, Direction};
use crate::syntax::ast::{Level, Role};
use crate::syntax::one_line;

impl Checker<'_> {
    /// The errors and warnings that show only once an expression is whole.
    pub fn inspect(&mut self, item: &Item, level: Level, per: &[RowId], filters: &[RowId]) -> Checked<()> {
        let is_gate = level != Level::Report;
        if is_gate {
            item.values[0].1.comparisons.iter().for_each(|comparison| self.warn_if_backwards(comparison));
        }
        let mut errors: Vec<Diagnostic> = Vec::new();
        let lists_features =
            item.leaves(&self.nodes).any(|(_, leaf)| leaf.space().is_some_and(|space| space.features.is_some()));
        let (score, protected) =
            if is_gate && lists_features { self.score_and_protected_columns()? } else { Default::default() };
        if is_gate && self.caps_a_z_score(item) {
            let error =
                Diagnostic::error("foregone", "this is always true: against the best-off group, no z-score is above 0");
            errors.push(error.help("limit its size, as in `abs(z_score(by race)) < 2`"));
        }
        let leaves: Vec<&Leaf> = item.leaves(&self.nodes).map(|(_, leaf)| leaf).collect();
        if is_gate && leaves.iter().all(|leaf| leaf.dataset == Dataset::Baseline) {
            let what = if leaves.is_empty() { "nothing" } else { "only the baseline" };
            let message = format!("this rule measures {what}, so no data could change its verdict");
            errors.push(Diagnostic::error("foregone", message));
        }
        for leaf in leaves {
            if let Some(column) =
                leaf.by.iter().find(|&&by| per.iter().any(|&per| self.rows.unlabelled(per) == self.rows.unlabelled(by)))
            {
                let error =
                    Diagnostic::error("by-and-per", format!("`{}` is in both `by` and `per`", self.names[column]));
                errors.push(error.help("each stratum would hold one group; use it in only one of them"));
            }
            if is_gate && leaf.space().is_some_and(|space| space.features.is_none()) {
                let error =
                    Diagnostic::error("needs-features", "a gate on individual fairness must say what makes rows alike");
                errors.push(error.help("declare `features age, occupation;`, or pass `features=[age, occupation]`"));
            }
            if is_gate
                && matches!(
                    leaf.measure,
                    Measure::Relative(Relative::Neighbours {
                        question: Question::Consistency { k: 1, include_self: true }
                            | Question::Counterfactual { k: 1, include_self: true },
                        ..
                    })
                )
            {
                let error = Diagnostic::error(
                    "foregone",
                    "with `k=1` and `include_self=true`, each row is compared only with itself",
                );
                errors.push(error.help("drop `include_self`, or raise `k`"));
            }
            if is_gate && let Some(column) = self.cancelling_flip(item, leaf, per, filters) {
                let error = Diagnostic::error(
                    "cancelling",
                    format!("the shifts from and to the labels of `{column}` can cancel"),
                );
                errors.push(
                    error.help(format!("judge each group with `by {column}`, or one with `where {column} == LABEL`")),
                );
            }
            if is_gate && let Some(column) = self.outcome_among_features(leaf, score) {
                let name = &self.columns.get(column).name;
                let error = Diagnostic::error(
                    "foregone",
                    format!("`{name}` is both a feature and the outcome that is compared"),
                );
                errors
                    .push(error.help("rows would be alike because they were treated alike; take it out of `features`"));
            }
            let grouped = if is_gate { self.protected_by_grouping(leaf) } else { Vec::new() };
            if let Some(column) = self.feature_columns(leaf).find(|c| protected.contains(c) || grouped.contains(c)) {
                let name = &self.columns.get(column).name;
                let error = Diagnostic::error("foregone", format!("`{name}` is both protected and a feature"));
                let or = if self.declared.protected.is_empty() { ", or list what is `protected`" } else { "" };
                errors.push(error.help(format!(
                    "rows would be compared only within their own group; take it out of `features`{or}"
                )));
            }
            if is_gate && self.votes_on_nothing(leaf) {
                let error = Diagnostic::error("foregone", "the features only say which rows are compared with which");
                errors.push(error.help("list features that make rows on the two sides alike"));
            }
            if let Some(column) = self.truth_and_prediction(leaf) {
                let error = Diagnostic::error(
                    "role",
                    format!("the column `{}` is both the truth and the prediction", self.columns.get(column).name),
                );
                errors.push(error.help("declare each role with its own column"));
            }
        }
        all(errors.into_iter().map(|error| self.fail::<()>(&item.span, error))).map(drop)
    }

    /// The column of a `flip_shift` that does not tell its labels apart.
    fn cancelling_flip(&self, item: &Item, leaf: &Leaf, per: &[RowId], filters: &[RowId]) -> Option<String> {
        let Row::Flip(Flip::Shift, labels, _) = self.rows[*leaf.arguments().first()?] else { return None };
        let column = self.rows.columns([labels]).next()?;
        let reads = |ids: &[RowId]| self.rows.columns(ids.iter().copied()).any(|own| own == column);
        let keeps_one_label = |&filter: &RowId| {
            reads(&[filter])
                && match self.rows[self.rows.unmarked(filter)] {
                    Row::In(_, ref labels) => labels.len() == 1,
                    Row::Not(inner) => matches!(self.rows[inner], Row::ToFlag(_)),
                    ref other => matches!(other, Row::ToFlag(_)),
                }
        };
        let is_averaged = self.nodes.reach(item.roots()).into_iter().any(|id| match self.nodes[id] {
            Node::Aggregate(Aggregate::Mean | Aggregate::Median | Aggregate::Sum, x) => {
                matches!(self.nodes[self.nodes.bare(x)], Node::Binary(Binary::Divide, sum, _) if matches!(&self.nodes[sum], Node::Leaf(own) if own == leaf))
            }
            _ => false,
        });
        let is_apart =
            reads(&leaf.by) && !is_averaged || reads(per) || leaf.filters.iter().chain(filters).any(keeps_one_label);
        (!is_apart).then(|| self.columns.get(column).name.clone())
    }

    /// The column that holds a value, perhaps as one of its labels. `None` if the value is computed.
    pub fn stored_in(&self, value: RowId) -> Option<usize> {
        let Reads::One(column) = self.rows.facts(value).reads else { return None };
        let computes = |&id: &RowId| {
            matches!(self.rows[id], Row::Compare(..) | Row::Unary(..) | Row::Binary(..) | Row::If(..) | Row::Bins(..))
        };
        (!self.rows.reach([value]).iter().any(computes)).then_some(column)
    }

    /// The columns that hold the score and the protected groups as they are.
    fn score_and_protected_columns(&mut self) -> Checked<(Option<usize>, Vec<usize>)> {
        let score = self.role(Role::Score, &self.site.clone(), &Clauses::default())?;
        let protected = self.protected_groups()?.into_iter().filter_map(|group| self.stored_in(group)).collect();
        Ok((score.and_then(|score| self.stored_in(score)), protected))
    }

    /// The columns of a `by` that are protected by that alone: those across which a counterfactual looks, and any
    /// if the policy does not say which are.
    fn protected_by_grouping(&self, leaf: &Leaf) -> Vec<usize> {
        let is_counterfactual = matches!(
            leaf.measure,
            Measure::Relative(Relative::Neighbours { question: Question::Counterfactual { .. }, .. })
        );
        let by = leaf.by.iter().filter(|_| is_counterfactual || self.declared.protected.is_empty());
        by.filter_map(|&by| self.stored_in(by)).collect()
    }

    fn feature_columns(&self, leaf: &Leaf) -> impl Iterator<Item = usize> {
        self.rows.columns(leaf.space().and_then(|space| space.features.clone()).unwrap_or_default())
    }

    /// The column that holds a leaf's outcome, or the score that it comes from, if that is a feature too. An outcome
    /// may well be computed from any other feature.
    fn outcome_among_features(&self, leaf: &Leaf, score: Option<usize>) -> Option<usize> {
        let outcome = leaf.space().map(|_| leaf.arguments()[0])?;
        let column =
            self.stored_in(outcome).or(score.filter(|&score| self.rows.columns([outcome]).any(|own| own == score)))?;
        self.feature_columns(leaf).find(|&feature| feature == column)
    }

    /// Whether the whole condition is an upper limit on a z-score that has no `against`.
    fn caps_a_z_score(&self, item: &Item) -> bool {
        let [only] = &item.values[0].1.comparisons[..] else { return false };
        let [(measured, _), (limit, _)] = only.sides;
        let scores = match self.nodes[self.nodes.bare(measured)] {
            Node::Aggregate(aggregate, x) if !aggregate.compares() && aggregate != Aggregate::Count => x,
            _ => measured,
        };
        matches!(self.nodes[self.nodes.bare(scores)], Node::Test { test: Test::Z, against: None, .. })
            && matches!(only.required(), Comparator::Less | Comparator::AtMost)
            && self.nodes.constant(limit).is_some_and(|limit| only.required().holds(0.0, limit))
    }

    fn votes_on_nothing(&self, leaf: &Leaf) -> bool {
        let Measure::Relative(Relative::Neighbours { space, question: Question::Vote { voters, .. }, .. }) =
            &leaf.measure
        else {
            return false;
        };
        let dividing: Vec<usize> = self.rows.columns([*voters]).collect();
        space
            .features
            .clone()
            .is_some_and(|features| self.rows.columns(features).all(|column| dividing.contains(&column)))
    }

    /// The column that a leaf reads in both roles, if there is one.
    fn truth_and_prediction(&self, leaf: &Leaf) -> Option<usize> {
        let outermost = self.rows.reach_through(leaf.arguments(), |id| match self.rows[id] {
            Row::Role(..) => Vec::new(),
            ref row => super::arena::Shared::inputs(row),
        });
        let column = |wanted: Role| {
            outermost.iter().find_map(|&id| match (&self.rows[id], self.rows.facts(id).reads) {
                (Row::Role(role, ..), Reads::One(column)) if *role == wanted => Some(column),
                _ => None,
            })
        };
        column(Role::Truth).filter(|&truth| Some(truth) == column(Role::Prediction))
    }

    fn warn_if_backwards(&mut self, comparison: &Comparison) {
        let wanted = match comparison.required() {
            Comparator::Less | Comparator::AtMost => Direction::Lower,
            Comparator::Greater | Comparator::AtLeast => Direction::Higher,
            Comparator::Equal | Comparator::Unequal => return,
        };
        let [(_, measured), (limit, _)] = &comparison.sides;
        if comparison.alone && comparison.direction == Some(wanted.reversed()) && self.nodes.constant(*limit).is_some()
        {
            let message = format!(
                "{} is better for `{}`, but this asks for it to be {}",
                wanted.reversed().word(),
                one_line(measured.text()),
                wanted.word()
            );
            let help = format!("did you mean `{}`?", comparison.required().mirrored().symbol());
            self.diagnostics.push(Diagnostic::warning("backwards", message).at(measured).help(help));
        }
    }
}
