//! Checks row expressions: operators, functions and conversions.

use super::bounds::Real;
use super::checker::{Checked, Checker, Clauses, Scope, all};
use super::declarations::literal;
use super::row::{Kind, Literal, Row, RowId};
use crate::diagnostic::{Diagnostic, Span};
use crate::ops::{Binary, Comparator, Logic, Unary};
use crate::syntax::ast::{Argument, Expr, ExprKind, Name};
use crate::{limits, text};

/// Each function of rows, with how it is written.
const FUNCTIONS: [(&str, &str); 9] = [
    ("abs", "abs(x)"),
    ("sqrt", "sqrt(x)"),
    ("ln", "ln(x)"),
    ("exp", "exp(x)"),
    ("min", "min(a, b)"),
    ("max", "max(a, b)"),
    ("if", "if(condition, a, b)"),
    ("text", "text(x)"),
    ("bins", "bins(x, [25, 40])"),
];

impl<'p> Checker<'p> {
    pub fn row_expression(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<RowId> {
        self.step()?;
        limits::deeper(|| self.row_of(expr, scope, clauses))
    }

    /// A row expression, converted to the kind that its place needs.
    pub fn row_as(&mut self, kind: Kind, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<RowId> {
        let row = self.row_expression(expr, scope, clauses)?;
        self.convert(row, kind, &expr.span)
    }

    fn row_of(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<RowId> {
        let span = &expr.span;
        let mut each = |kind: Kind, exprs: &mut dyn Iterator<Item = &'p Expr>| {
            all(exprs.map(|expr| self.row_as(kind, expr, scope, clauses)))
        };
        let row = match &expr.kind {
            ExprKind::Number(number) => Row::Number(Real(*number)),
            ExprKind::Text(text) => Row::Text(text.clone()),
            ExprKind::Flag(flag) => Row::Flag(*flag),
            ExprKind::List(items) => {
                Row::List(all(items.iter().map(|item| self.row_expression(item, scope, clauses)))?)
            }
            ExprKind::Call(name, arguments) if arguments.is_empty() => return self.row_name(name, scope, clauses),
            ExprKind::Call(name, arguments) => return self.row_function(name, arguments, span, scope, clauses),
            ExprKind::Negate(inner) => Row::Unary(Unary::Negate, self.row_as(Kind::Number, inner, scope, clauses)?),
            ExprKind::Not(inner) => Row::Not(self.row_as(Kind::Flag, inner, scope, clauses)?),
            ExprKind::IsMissing(inner) => Row::IsMissing(self.row_as(Kind::Cell, inner, scope, clauses)?),
            ExprKind::Arithmetic(first, rest) => {
                let operands = each(Kind::Number, &mut [&**first].into_iter().chain(rest.iter().map(|(_, e)| e)))?;
                let steps = rest.iter().zip(&operands[1..]);
                return Ok(
                    steps.fold(operands[0], |left, ((op, _), &right)| self.row(Row::Binary(*op, left, right), span))
                );
            }
            ExprKind::Logic(op, parts) => {
                let parts = each(Kind::Flag, &mut parts.iter())?;
                return Ok(self.joined(*op, parts, span));
            }
            ExprKind::Compare(comparator @ (Comparator::Equal | Comparator::Unequal), sides) => {
                let (value, other) = if literal(&sides[0]).is_some() { (1, 0) } else { (0, 1) };
                let equal = self.membership(&sides[value], &sides[other..=other], span, scope, clauses)?;
                return Ok(if *comparator == Comparator::Equal { equal } else { self.row(Row::Not(equal), span) });
            }
            ExprKind::Compare(comparator, sides) => {
                let sides = each(Kind::Number, &mut sides.iter())?;
                Row::Compare(*comparator, sides[0], sides[1])
            }
            ExprKind::Between(parts) => {
                let parts = each(Kind::Number, &mut parts.iter())?;
                let above = self.row(Row::Compare(Comparator::AtLeast, parts[0], parts[1]), span);
                Row::Logic(Logic::And, above, self.row(Row::Compare(Comparator::AtMost, parts[0], parts[2]), span))
            }
            ExprKind::In(value, list) => return self.membership(value, list, span, scope, clauses),
        };
        Ok(self.row(row, span))
    }

    /// Conditions joined by one operator.
    pub fn joined(&mut self, op: Logic, parts: Vec<RowId>, span: &Span) -> RowId {
        let joined = parts.into_iter().reduce(|left, right| self.row(Row::Logic(op, left, right), span));
        joined.unwrap_or_else(|| self.row(Row::Flag(op == Logic::And), span))
    }

    /// The label that a constant spells.
    pub fn literal_of(&self, row: RowId) -> Option<Literal> {
        match &self.rows[row] {
            Row::Text(text) => Some(Literal::new(text, true)),
            Row::Flag(flag) => Some(Literal::new(&flag.to_string(), false)),
            Row::Number(Real(number)) => Some(Literal::new(&number.to_string(), false)),
            _ => None,
        }
    }

    /// Whether a value equals any of the others. Columns match as labels, and computed values as numbers.
    fn membership(
        &mut self,
        value: &'p Expr,
        others: &'p [Expr],
        span: &Span,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<RowId> {
        let checked = self.row_as(Kind::Cell, value, scope, clauses);
        let rows = all(others.iter().map(|other| self.row_as(Kind::Cell, other, scope, clauses)));
        let (checked, rows) = (checked?, rows?);
        let (mut literals, mut tests) = (Vec::new(), Vec::new());
        for (other, row) in others.iter().zip(rows) {
            let (left, right) = if self.literal_of(checked).is_some() { (row, checked) } else { (checked, row) };
            let is_label = |id: RowId| matches!(self.rows.kind(id), Kind::Cell | Kind::Label);
            let is_text = |id: RowId| self.rows.kind(id) == Kind::Label;
            let is_flag = |id: RowId| self.rows.kind(id) == Kind::Flag;
            let written = literal(other).filter(|_| right == row).or_else(|| self.literal_of(right));
            let test = match written {
                Some(written) if is_label(left) && left == checked => {
                    literals.push(written);
                    continue;
                }
                Some(written) if is_label(left) => Row::In(left, vec![written]),
                _ if is_label(left) && is_label(right) => Row::SameLabel(left, right),
                _ if is_flag(left) && is_text(right) || is_text(left) && is_flag(right) => {
                    let help = "a condition is true or false, as truth and prediction are once `positive` is declared; \
                                use it alone, or after `not`";
                    return self
                        .fail(span, Diagnostic::error("type", "a condition cannot be compared with text").help(help));
                }
                _ => {
                    let left = self.convert(left, Kind::Number, &value.span)?;
                    Row::Compare(Comparator::Equal, left, self.convert(right, Kind::Number, &other.span)?)
                }
            };
            tests.push(self.row(test, span));
        }
        if !literals.is_empty() {
            tests.push(self.row(Row::In(checked, literals), span));
        }
        Ok(self.joined(Logic::Or, tests, span))
    }

    /// Makes a value one of `kind`. `Kind::Cell` asks only that it is not a list.
    pub fn convert(&mut self, row: RowId, kind: Kind, span: &Span) -> Checked<RowId> {
        let converted = match (&self.rows[row], self.rows.kind(row), kind) {
            (_, Kind::List, _) => {
                let error = Diagnostic::error("type", "a list is not a value");
                return self.fail(span, error.help("lists go after `in`, in `bins`, and in `features=` or `against=`"));
            }
            (_, from, to) if from == to || to == Kind::Cell => return Ok(row),
            (Row::Text(written), _, Kind::Number | Kind::Flag) => match text::parse_number(written) {
                Some(number) if kind == Kind::Number => Row::Number(Real(number)),
                _ => {
                    let wanted = if kind == Kind::Number { "a number" } else { "a condition" };
                    let error = Diagnostic::error("type", format!("this needs {wanted}, and `{written}` is text"));
                    let help = "a column's name goes without quotes, or in backticks";
                    return self.fail(span, error.help(if text::is_date(written) { text::DATE_ADVICE } else { help }));
                }
            },
            (Row::Bins(..), _, Kind::Number | Kind::Flag) => {
                let error = Diagnostic::error("type", "bins are labels, not numbers or conditions");
                return self.fail(span, error.help("compare the column itself, or name a bin: `band == \"<25\"`"));
            }
            (_, _, Kind::Number) => Row::ToNumber(row),
            (_, _, Kind::Flag) => Row::ToFlag(row),
            _ => Row::ToLabel(row),
        };
        Ok(self.row(converted, span))
    }

    fn row_function(
        &mut self,
        name: &'p Name,
        arguments: &'p [Argument],
        span: &Span,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<RowId> {
        let exprs: Vec<&'p Expr> = arguments.iter().map_while(Argument::positional).collect();
        if scope.file.is_none() && name.text.starts_with('_') {
            return self.role_for_builtin(&name.text, exprs[0], scope, clauses);
        }
        let Some((_, usage)) = FUNCTIONS.iter().find(|(known, _)| *known == name.text) else {
            let error = match self.lookup(&name.text, scope.file) {
                Some(_) => metric_in_row(&name.text),
                None => Diagnostic::error("unknown-name", format!("unknown function `{}`", name.text))
                    .maybe_help(text::suggestion(&name.text, FUNCTIONS.map(|(known, _)| known))),
            };
            return self.fail(&name.span, error);
        };
        let mut number = |expr: &'p Expr| self.row_as(Kind::Number, expr, scope, clauses);
        let row = match (name.text.as_str(), Unary::named(&name.text), &exprs[..]) {
            _ if exprs.len() < arguments.len() => None,
            (_, Some(op), [x]) => Some(Row::Unary(op, number(x)?)),
            ("min" | "max", _, [a, b]) => {
                let (op, a, b) = (if name.text == "min" { Binary::Min } else { Binary::Max }, number(a), number(b));
                Some(Row::Binary(op, a?, b?))
            }
            ("text", _, [x]) => return self.row_as(Kind::Label, x, scope, clauses),
            ("bins", _, [x, edges]) => Some(Row::Bins(number(x)?, self.bin_edges(edges, scope, clauses)?)),
            ("if", _, [condition, a, b]) => {
                let condition = self.row_as(Kind::Flag, condition, scope, clauses);
                let branches = all([a, b].into_iter().map(|expr| self.row_as(Kind::Cell, expr, scope, clauses)))?;
                let kinds = [self.rows.kind(branches[0]), self.rows.kind(branches[1])];
                let kind = match kinds {
                    [Kind::Flag, Kind::Flag] => Kind::Flag,
                    _ if kinds.contains(&Kind::Label) => Kind::Label,
                    [Kind::Cell, Kind::Cell] => Kind::Cell,
                    _ => Kind::Number,
                };
                let (a, b) = (self.convert(branches[0], kind, &a.span)?, self.convert(branches[1], kind, &b.span)?);
                Some(Row::If(condition?, a, b))
            }
            _ => None,
        };
        match row {
            Some(row) => Ok(self.row(row, span)),
            None => self.fail(span, Diagnostic::error("arguments", format!("`{}` is written `{usage}`", name.text))),
        }
    }

    fn bin_edges(&mut self, expr: &'p Expr, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Vec<Real>> {
        let list = self.row_expression(expr, scope, clauses)?;
        let edges: Option<Vec<f64>> = match &self.rows[list] {
            Row::List(items) => items.iter().map(|&item| self.rows.constant(item).filter(|x| x.is_finite())).collect(),
            _ => None,
        };
        match edges.filter(|edges| !edges.is_empty() && edges.is_sorted_by(|a, b| a < b)) {
            Some(edges) => Ok(edges.into_iter().map(Real).collect()),
            None => {
                let error = Diagnostic::error("arguments", "the edges of `bins` must be a list of rising numbers");
                self.fail(&expr.span, error.help("for example: bins(age, [25, 40, 60])"))
            }
        }
    }
}

pub fn metric_in_row(name: &str) -> Diagnostic {
    Diagnostic::error("type", format!("`{name}` measures many rows, and this place is about one row"))
        .help("`where` chooses rows and `having` chooses groups; name a measurement with `metric`, not `let`")
}
