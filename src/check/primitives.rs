//! The measurements that the prelude builds on.

use super::bounds::{Bounds, Real};
use super::checker::{Checked, Checker, Class, Clauses, Reported, Scope, Value, all};
use super::node::{Aggregate, Dataset, Measure, Node, NodeId, Question, Relative, Space, Test};
use super::row::{Flip, Kind, Literal, Row, RowId, bin_labels};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::ops::{Binary, Comparator, Unary};
use crate::syntax::ast::{Expr, Role};
use crate::text;

const AGGREGATES: [(&str, Aggregate); 9] = [
    ("_range", Aggregate::Range),
    ("_ratio", Aggregate::Ratio),
    ("_min", Aggregate::Min),
    ("_max", Aggregate::Max),
    ("_average", Aggregate::Mean),
    ("_median", Aggregate::Median),
    ("_total", Aggregate::Sum),
    ("_count", Aggregate::Count),
    ("_first", Aggregate::First),
];
const TESTS: [(&str, Test); 5] = [
    ("_z_score", Test::Z),
    ("_fisher_p", Test::Fisher),
    ("_chi_square_p", Test::ChiSquare),
    ("_student_p", Test::Student),
    ("_welch_p", Test::Welch),
];

impl<'p> Checker<'p> {
    pub fn primitive(
        &mut self,
        name: &str,
        exprs: &[&'p Expr],
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Value> {
        if let Some(&(_, aggregate)) = AGGREGATES.iter().find(|(known, _)| *known == name) {
            let x = self.value(exprs[0], scope, clauses)?;
            return Ok(self.node(Node::Aggregate(aggregate, x.node)).into());
        }
        if let Some(&(_, test)) = TESTS.iter().find(|(known, _)| *known == name) {
            return self.significance(test, exprs, scope, clauses);
        }
        let node = match name {
            "_if" => return self.choice(exprs, scope, clauses),
            "_at_most_range" => {
                let values = self.values(exprs.iter().copied(), scope, clauses)?;
                return Ok(self.bounded(values[1].node, self.nodes.bounds(values[0].node).gap()).into());
            }
            "_over_classes" => self.over_classes(exprs[0], scope, clauses)?,
            _ => {
                let rows = all(exprs.iter().map(|expr| self.row_expression(expr, scope, clauses)))?;
                self.measurement(name, &rows, clauses)?
            }
        };
        Ok(self.with_havings(node, clauses)?.into())
    }

    fn bounded(&mut self, value: NodeId, bounds: Bounds) -> NodeId {
        self.node(Node::Metric { name: None, within: Some(bounds.ends().map(Real)), direction: None, value })
    }

    /// Picks a branch at once if the condition is fixed, so that the other is never planned.
    fn choice(&mut self, exprs: &[&'p Expr], scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        let condition = self.value(exprs[0], scope, clauses)?.node;
        if let Some(holds) = self.fixed(condition) {
            return self.value(exprs[if holds { 1 } else { 2 }], scope, clauses);
        }
        let branches = self.values(exprs[1..].iter().copied(), scope, clauses)?;
        Ok(self.node(Node::If(condition, branches[0].node, branches[1].node)).into())
    }

    fn fixed(&self, condition: NodeId) -> Option<bool> {
        match self.nodes[condition] {
            Node::Compare { comparator, left, right, .. } => {
                Some(comparator.judges(self.nodes.constant(left)?, self.nodes.constant(right)?))
            }
            Node::Logic(op, a, b) => op.apply(self.fixed(a), self.fixed(b)),
            _ => None,
        }
    }

    /// The sum of an expression with each class as the positive one. Two labels are two classes.
    fn over_classes(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<NodeId> {
        let (classes, plain) = (self.declared.labels.classes.len(), Clauses { havings: Vec::new(), ..clauses.clone() });
        let each: Vec<Clauses> = match clauses.class {
            Class::Unset | Class::Each(_) | Class::Macro if classes > 0 => {
                (0..classes).map(|class| Clauses { class: Class::Each(class), ..plain.clone() }).collect()
            }
            _ => vec![Clauses { complement: true, ..plain.clone() }, plain],
        };
        let terms = all(each.iter().map(|clauses| self.value(expr, scope, clauses)))?;
        Ok(self.sum(terms)?.node)
    }

    fn significance(
        &mut self,
        test: Test,
        exprs: &[&'p Expr],
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Value> {
        let counts = self.values(exprs.iter().copied(), scope, clauses)?;
        self.needs_groups(&counts[0])?;
        self.refuse_weight(clauses)?;
        let against = clauses.against.clone().filter(|_| test != Test::ChiSquare);
        against.iter().try_for_each(|against| self.read_against(against, &counts[0]))?;
        Ok(self.node(Node::Test { test, favored: counts[0].node, total: counts[1].node, against }).into())
    }

    fn refuse_weight(&mut self, clauses: &Clauses<'p>) -> Checked<()> {
        if self.multiplier(Role::Weight, clauses)?.is_some() {
            let error = Diagnostic::error("weight", "a significance test counts rows, and cannot use a `weight`");
            return self.fail_at_site(error.help("if the column counts rows, declare it with `frequency`"));
        }
        Ok(())
    }

    fn measurement(&mut self, name: &str, rows: &[RowId], clauses: &Clauses<'p>) -> Checked<NodeId> {
        let span = self.site.clone();
        let one = self.row(Row::Number(Real(1.0)), &span);
        if name == "_rows" {
            return Ok(self.leaf(Measure::Rows, None, clauses));
        }
        if name == "_share" {
            let part = self.leaf(Measure::Sum(one), None, clauses);
            let whole = self.leaf(Measure::Sum(one), None, &Clauses { dataset: clauses.dataset, ..Clauses::default() });
            return Ok(self.node(Node::Binary(Binary::Divide, part, whole)));
        }
        let weight = self.multiplier(Role::Weight, clauses)?;
        let mut number = |row: RowId| self.convert(row, Kind::Number, &self.rows.origin(row).clone());
        let relative = match (name, rows) {
            ("_sum" | "_variance" | "_mean", &[x]) => {
                let x = number(x)?;
                let measure = if name == "_variance" { Measure::Variance(x) } else { Measure::Sum(x) };
                let value = self.leaf(measure, weight, clauses);
                if name != "_mean" {
                    return Ok(value);
                }
                let total = self.leaf(Measure::Sum(one), weight, clauses);
                let mean = self.node(Node::Binary(Binary::Divide, value, total));
                return Ok(self.bounded(mean, self.rows.facts(x).bounds));
            }
            ("_flip_rate" | "_flip_shift", &[value, column]) => {
                let flip = self.flip(name, value, column, clauses)?;
                return self.measurement("_mean", &[flip], clauses);
            }
            ("_calibration_error", &[truth, score, bins]) => {
                return self.calibration_error(truth, score, bins, weight, clauses);
            }
            ("_roc_auc", &[truth, score]) => Relative::RocAuc { truth, score: number(score)? },
            ("_average_precision" | "_average_precision_above", &[truth, score]) => {
                Relative::AveragePrecision { truth, score: number(score)?, strict: name != "_average_precision" }
            }
            ("_bias_score", &[truth, score]) => {
                self.refuse_weight(clauses)?;
                Relative::BiasScore { truth, score }
            }
            ("_scoring_rate", &[score]) => {
                Relative::ScoringRate { score: number(score)?, below: self.declared.labels.adverse }
            }
            (_, &[outcome, features, scale, ref settings @ ..]) => {
                let (space, question) = (self.space(features, scale, clauses), self.question(name, settings, clauses));
                Relative::Neighbours { space: space?, outcome, question: question? }
            }
            _ => return Err(Reported),
        };
        Ok(self.leaf(Measure::Relative(relative), weight, clauses))
    }

    fn flip(&mut self, name: &str, value: RowId, column: RowId, clauses: &Clauses<'p>) -> Checked<RowId> {
        if !matches!(self.rows[self.rows.unlabelled(column)], Row::Column(_)) {
            return self.bad_setting("flip", "a column of the data");
        }
        if clauses.dataset == Dataset::Baseline {
            return self
                .fail_at_site(Diagnostic::error("type", "a flip asks the present model, so it has no baseline"));
        }
        let (span, (flip, kind)) = (
            self.site.clone(),
            if name == "_flip_rate" { (Flip::Changed, Kind::Cell) } else { (Flip::Shift, Kind::Number) },
        );
        let (labels, value) = (self.convert(column, Kind::Label, &span)?, self.convert(value, kind, &span)?);
        Ok(self.row(Row::Flip(flip, labels, value), &span))
    }

    fn calibration_error(
        &mut self,
        truth: RowId,
        score: RowId,
        bins: RowId,
        weight: Option<RowId>,
        clauses: &Clauses<'p>,
    ) -> Checked<NodeId> {
        let (span, count) = (self.site.clone(), self.whole_number("bins", bins, limits::BINS)?);
        let edges: Vec<Real> =
            (1..count.max(2)).map(|edge| Real(if count == 1 { 2.0 } else { edge as f64 / count as f64 })).collect();
        let (labels, bin) = (bin_labels(&edges), self.row(Row::Bins(score, edges), &span));
        let truth = self.convert(truth, Kind::Number, &span)?;
        let gap = self.row(Row::Binary(Binary::Subtract, score, truth), &span);
        let gaps = labels.iter().take(count).map(|label| {
            let mut in_bin = clauses.clone();
            in_bin.filters.push(self.row(Row::Class(bin, Literal::new(label, true)), &span));
            let sum = self.leaf(Measure::Sum(gap), weight, &in_bin);
            self.node(Node::Unary(Unary::Abs, sum)).into()
        });
        let gaps = gaps.collect();
        // Counting through the score makes a missing one an error, where a bin alone would skip it.
        let zero = self.row(Row::Number(Real(0.0)), &span);
        let scored = self.row(Row::Compare(Comparator::AtLeast, score, zero), &span);
        let scored = self.convert(scored, Kind::Number, &span)?;
        let (sum, total) = (self.sum(gaps)?.node, self.leaf(Measure::Sum(scored), weight, clauses));
        Ok(self.node(Node::Binary(Binary::Divide, sum, total)))
    }

    fn whole_number(&mut self, name: &str, row: RowId, most: usize) -> Checked<usize> {
        match self.rows.constant(row).filter(|&x| x.fract() == 0.0 && (1.0..=most as f64).contains(&x)) {
            Some(number) => Ok(number as usize),
            None => self.bad_setting(name, &format!("a whole number from 1 to {}", text::thousands(most as u64))),
        }
    }

    fn bad_setting<T>(&mut self, name: &str, wanted: &str) -> Checked<T> {
        self.fail_at_site(Diagnostic::error("arguments", format!("`{name}` must be {wanted}")))
    }

    fn question(&mut self, name: &str, settings: &[RowId], clauses: &Clauses<'p>) -> Checked<Question> {
        let &[k, last] = settings else {
            return match self.rows.constant(settings[0]).filter(|&constant| constant >= 0.0) {
                Some(constant) => Ok(Question::Lipschitz { constant: Real(constant) }),
                None => self.bad_setting("constant", "a number that is not negative"),
            };
        };
        let k = self.whole_number("k", k, limits::NEIGHBOURS)?;
        if name == "_vote" {
            let voters = self.convert(last, Kind::Flag, &self.rows.origin(last).clone())?;
            return Ok(Question::Vote { k, voters });
        }
        let Row::Flag(include_self) = self.rows[last] else {
            return self.bad_setting("include_self", "`true` or `false`");
        };
        if name == "_consistency" {
            return Ok(Question::Consistency { k, include_self });
        }
        let rows = self.leaf(Measure::Rows, None, clauses);
        self.needs_groups(&rows.into())?;
        Ok(Question::Counterfactual { k, include_self })
    }

    fn space(&mut self, features: RowId, scale: RowId, clauses: &Clauses<'p>) -> Checked<Space> {
        let standardise = match &self.rows[scale] {
            Row::Text(scale) if scale == "sd" || scale == "none" => scale == "sd",
            _ => return self.bad_setting("scale", "\"sd\" or \"none\""),
        };
        let mut features = if let Row::List(items) = &self.rows[features] { items.clone() } else { vec![features] };
        if let Some(declared) = self.declared.features.filter(|_| features.is_empty()) {
            let (uses, scope) = (self.uses, Scope::of(declared.file));
            features = all(declared.it.iter().map(|feature| self.row_expression(feature, &scope, clauses)))?;
            self.uses = uses;
        }
        for &feature in &features {
            let origin = self.rows.origin(feature).clone();
            self.convert(feature, Kind::Cell, &origin)?;
            if self.literal_of(feature).is_some() {
                let error = Diagnostic::error("type", "a feature must be a column, and this is the same on every row");
                return self.fail(&origin, error.help("a column's name goes without quotes, or in backticks"));
            }
        }
        let features: Vec<RowId> = features.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        Ok(Space { features: (!features.is_empty()).then_some(features), standardise })
    }
}
