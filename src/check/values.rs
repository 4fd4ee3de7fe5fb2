//! Checks the operators of metric expressions: shapes, directions and thresholds.

use super::Comparison;
use super::bounds::Real;
use super::checker::{Checked, Checker, Clauses, Scope, Value, all};
use super::node::{Node, NodeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
use crate::ops::{Binary, Comparator, Direction, Logic, Unary};
use crate::syntax::ast::{Expr, ExprKind};
use crate::text;

impl<'p> Checker<'p> {
    pub fn value(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        self.step()?;
        if !scope.in_rule {
            return limits::deeper(|| self.value_of(expr, scope, clauses));
        }
        let outer = std::mem::replace(&mut self.site, expr.span.clone());
        let value = limits::deeper(|| self.value_of(expr, scope, clauses));
        self.site = outer;
        value
    }

    pub fn values(
        &mut self,
        exprs: impl IntoIterator<Item = &'p Expr>,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Vec<Value>> {
        all(exprs.into_iter().map(|expr| self.value(expr, scope, clauses)))
    }

    pub fn condition(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        let value = self.value(expr, scope, clauses)?;
        if self.nodes.facts(value.node).is_condition {
            return Ok(value);
        }
        let example = if value.direction == Some(Direction::Higher) { ">= 0.8" } else { "< 0.05" };
        let help =
            format!("compare it with a threshold, as in `{} {example}`", crate::syntax::one_line(expr.span.text()));
        self.fail(&expr.span, Diagnostic::error("type", "this is a number, and a condition is needed").help(help))
    }

    pub fn constant(&mut self, number: f64) -> NodeId {
        self.node(Node::Constant(Real(number)))
    }

    fn value_of(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        let span = &expr.span;
        match &expr.kind {
            ExprKind::Number(number) => Ok(self.constant(*number).into()),
            ExprKind::Call(name, arguments) => self.call(name, arguments, span, scope, clauses),
            ExprKind::Negate(inner) => {
                let inner = self.value(inner, scope, clauses)?;
                Ok(self.unary(Unary::Negate, inner))
            }
            ExprKind::Arithmetic(first, rest) => {
                let mut operands =
                    self.values([&**first].into_iter().chain(rest.iter().map(|(_, e)| e)), scope, clauses)?;
                let first = operands.remove(0);
                rest.iter().zip(operands).try_fold(first, |left, ((op, _), right)| self.binary(*op, left, right, span))
            }
            ExprKind::Not(inner) => {
                let mut inner = self.condition(inner, scope, clauses)?;
                inner.comparisons.iter_mut().for_each(|comparison| comparison.negated ^= true);
                Ok(Value { node: self.node(Node::Not(inner.node)), ..inner })
            }
            ExprKind::Logic(op, parts) => {
                let parts = all(parts.iter().map(|part| self.condition(part, scope, clauses)))?;
                self.logic(*op, parts, span)
            }
            ExprKind::Compare(comparator, sides) => {
                self.tests(Logic::And, &sides[0], vec![(*comparator, &sides[1])], span, scope, clauses)
            }
            ExprKind::Between(parts) => {
                let ends = vec![(Comparator::AtLeast, &parts[1]), (Comparator::AtMost, &parts[2])];
                self.tests(Logic::And, &parts[0], ends, span, scope, clauses)
            }
            ExprKind::In(value, list) if !list.is_empty() => self.tests(
                Logic::Or,
                value,
                list.iter().map(|item| (Comparator::Equal, item)).collect(),
                span,
                scope,
                clauses,
            ),
            ExprKind::IsMissing(_) => {
                let error = Diagnostic::error("type", "`is missing` tests a row, not a metric");
                self.fail(span, error.help("use it after `where`; to leave out small groups, use `having`"))
            }
            ExprKind::Text(_) | ExprKind::Flag(_) | ExprKind::List(_) | ExprKind::In(..) => {
                let error = Diagnostic::error("type", "metrics work on numbers, and this is not one");
                self.fail(span, error.help("to choose rows by a label, use `where`: `tpr(where sex == \"Female\")`"))
            }
        }
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let direction = match op {
            Unary::Negate => x.direction.map(Direction::reversed),
            Unary::Abs => x.direction.filter(|_| self.nodes.bounds(x.node).low >= 0.0),
            _ => x.direction,
        };
        Value { direction, ..self.node(Node::Unary(op, x.node)).into() }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value, span: &Span) -> Checked<Value> {
        let (left, right) = (self.nodes.constant(a.node), self.nodes.constant(b.node));
        let signed =
            |direction: Option<Direction>, sign: f64| direction.map(|d| if sign < 0.0 { d.reversed() } else { d });
        let direction = match (op, left, right) {
            (Binary::Multiply | Binary::Divide, _, Some(factor)) => signed(a.direction, factor),
            (Binary::Multiply, Some(factor), _) => signed(b.direction, factor),
            (Binary::Multiply | Binary::Divide | Binary::Power, ..) => None,
            _ => {
                let of_right = signed(b.direction, if op == Binary::Subtract { -1.0 } else { 1.0 });
                if left.is_some() {
                    of_right
                } else {
                    a.direction.filter(|_| right.is_some() || a.direction == of_right)
                }
            }
        };
        let second = self.aligned(a.node, b.node, span)?;
        Ok(Value { direction, ..self.node(Node::Binary(op, a.node, second)).into() })
    }

    /// `second`, with its groups in the order of those of `first`.
    pub fn aligned(&mut self, first: NodeId, second: NodeId, span: &Span) -> Checked<NodeId> {
        let (a, b) = (self.nodes.by(first), self.nodes.by(second));
        if a.is_empty() || b.is_empty() || a == b {
            return Ok(second);
        }
        if a.len() == b.len() && a.iter().all(|column| b.contains(column)) {
            return Ok(self.node(Node::Reorder(second, a.clone())));
        }
        let [a, b] = [a, b].map(|by| by.iter().map(|column| &*self.names[column]).collect::<Vec<_>>().join(", "));
        let error = Diagnostic::error("different-groups", format!("one side is `by {a}` and the other `by {b}`"));
        self.fail(span, error.help("use the same `by` on both, reduce one with `agg`, or write two rules"))
    }

    fn logic(&mut self, op: Logic, mut parts: Vec<Value>, span: &Span) -> Checked<Value> {
        let first = parts.remove(0);
        parts.into_iter().try_fold(first, |mut left, right| {
            let second = self.aligned(left.node, right.node, span)?;
            left.node = self.node(Node::Logic(op, left.node, second));
            left.comparisons.extend(right.comparisons);
            Ok(left)
        })
    }

    /// One value compared with several, as `between` and `in` do.
    fn tests(
        &mut self,
        op: Logic,
        subject: &'p Expr,
        tests: Vec<(Comparator, &'p Expr)>,
        span: &Span,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Value> {
        let mut others =
            self.values([subject].into_iter().chain(tests.iter().map(|(_, other)| *other)), scope, clauses)?;
        let value = others.remove(0);
        let (mut parts, mut foregone) = (Vec::new(), Vec::new());
        for (&(comparator, written), other) in tests.iter().zip(&others) {
            let (left, right) = (value.node, self.aligned(value.node, other.node, span)?);
            let is_exact = clauses.exact || scope.file.is_none();
            let difference = (!is_exact).then(|| self.node(Node::Binary(Binary::Subtract, left, right)));
            let node = self.node(Node::Compare { comparator, left, right, difference });
            // Shown with the measured side first, however it was written.
            let mirrored = self.nodes.constant(left).is_some() && self.nodes.constant(right).is_none();
            let mut sides = [(left, subject.span.clone()), (right, written.span.clone())];
            sides.rotate_left(usize::from(mirrored));
            let comparator = if mirrored { comparator.mirrored() } else { comparator };
            let direction = if mirrored { other.direction } else { value.direction };
            let comparison = Comparison { node, comparator, sides, direction, negated: false, alone: tests.len() == 1 };
            let [(measured, _), (limit, _)] = comparison.sides;
            let varying = match [measured, limit].map(|side| self.nodes.constant(side)) {
                [None, Some(limit)] if limit.is_finite() => Some((measured, limit)),
                [None, None] => difference.map(|difference| (difference, 0.0)),
                _ => None,
            };
            foregone.push(varying.and_then(|(x, limit)| comparator.judges_all(self.nodes.bounds(x).ends(), limit)));
            parts.push(Value { node, direction: value.direction, comparisons: vec![comparison] });
        }
        let ends: Option<Vec<f64>> = others.iter().map(|other| self.nodes.constant(other.node)).collect();
        if op == Logic::And && ends.is_some_and(|ends| ends.first() > ends.last()) {
            return self
                .fail(span, Diagnostic::error("foregone", "this is never true").help("write the lower end first"));
        }
        match foregone.into_iter().reduce(|a, b| op.apply(a, b)).flatten() {
            // A cut-off for `having` that is kept in a `let` may be set so that it keeps every group.
            Some(true) if clauses.exact && tests.iter().all(|(_, limit)| limit.as_name().is_some()) => {
                self.logic(op, parts, span)
            }
            Some(always) if scope.file.is_some() => self.foregone(always, &parts[0].comparisons[0], span),
            _ => self.logic(op, parts, span),
        }
    }

    fn foregone<T>(&mut self, always: bool, comparison: &Comparison, span: &Span) -> Checked<T> {
        let [(measured, written), (limit, _)] = &comparison.sides;
        let (varying, subject) = match self.nodes[comparison.node] {
            Node::Compare { difference: Some(difference), .. } if self.nodes.constant(*limit).is_none() => {
                (difference, "the left side less the right".to_owned())
            }
            _ => (*measured, format!("`{}`", crate::syntax::one_line(written.text()))),
        };
        let ends = self.nodes.bounds(varying).ends();
        let range = match (ends, ends.map(text::constant)) {
            ([_, f64::INFINITY], [low, _]) => format!("is never below {low}"),
            ([f64::NEG_INFINITY, _], [_, high]) => format!("is never above {high}"),
            (_, [low, high]) if low == high => format!("is always {low}"),
            (_, [low, high]) => format!("lies between {low} and {high}"),
        };
        let message = format!("this is {} true, since {subject} {range}", if always { "always" } else { "never" });
        let percent = self.nodes.constant(*limit).filter(|&limit| limit > 1.0 && limit <= 100.0);
        let help = match (ends, percent) {
            _ if varying != *measured => "check the sides and any margin; two points of a rate are `2%`".into(),
            ([low, high], _) if low == high => {
                "measure something that can vary, such as the `min` of impact ratios rather than their `max`".into()
            }
            (_, Some(limit)) => format!("did you mean `{limit}%`?"),
            _ => "choose a threshold inside that range".to_owned(),
        };
        self.fail(span, Diagnostic::error("foregone", message).help(help))
    }
}
