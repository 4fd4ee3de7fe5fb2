//! Turns each rule into the items that it judges or reports.

use std::collections::HashSet;
use std::sync::Arc;

use super::checker::{Checked, Checker, Class, Clauses, Scope, all};
use super::declarations::Written;
use super::row::{Kind, Row, RowId};
use super::{Item, Rule};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{self, Argument, Definition, DefinitionKind, Expr, ExprKind, Level};
use crate::syntax::{self, one_line};

impl<'p> Checker<'p> {
    pub fn rule(&mut self, written: Written<'p, ast::Rule>, span: &Span) -> Checked<Rule> {
        // An error is reported again for each rule that runs into it.
        if !self.diagnostics.is_empty() {
            self.inlined.retain(|_, value| value.is_ok());
        }
        self.site = span.clone();
        let (rule, scope) = (written.it, Scope { in_rule: true, ..Scope::of(written.file) });
        let clauses =
            Clauses { file_havings: written.file, in_gate: rule.level != Level::Report, ..Clauses::default() };
        let filters = all(rule.filters.iter().map(|filter| self.row_as(Kind::Flag, filter, &scope, &clauses)));
        let default = written.file.and_then(|file| self.declared.confidence.get(&file).copied());
        let confidence = rule.confidence.as_ref().map_or(default, Option::as_ref);
        let confidence = confidence.map(|level| self.confidence(level, &scope)).transpose();
        let items = all(rule.expressions.iter().map(|expr| self.items(expr, rule.level, &scope, &clauses)));
        let per = self.grouping(&rule.per, &scope, &clauses);
        let (items, per) = (items?.into_iter().flatten().collect::<Vec<Item>>(), per?);
        let conjuncts: Vec<RowId> = filters.iter().flatten().flat_map(|&filter| self.rows.conjuncts(filter)).collect();
        all(items.iter().map(|item| self.inspect(item, rule.level, &per, &conjuncts)))?;

        let groups = items.iter().flat_map(|item| item.leaves(&self.nodes)).flat_map(|(_, leaf)| leaf.by.iter());
        let columns: HashSet<RowId> = groups.chain(&per).copied().collect();
        let name = |&column: &RowId| {
            // A column that a `group` hides keeps its backticks, so that the two have keys of their own.
            let (name, is_column) =
                (&self.names[&column], matches!(self.rows[self.rows.unlabelled(column)], Row::Column(_)));
            let is_shared = columns.iter().any(|&other| other != column && self.names[&other] == *name);
            (column, if is_column && is_shared { format!("`{name}`").into() } else { Arc::clone(name) })
        };
        let names = columns.iter().map(name).collect();
        let text = one_line(rule.expressions[0].span.to(span).text());
        Ok(Rule {
            name: rule.name.as_ref().map_or(text, |name| name.text.clone()),
            is_named: rule.name.is_some(),
            level: rule.level,
            span: span.clone(),
            because: rule.because.clone(),
            meaning: self.in_plain_words(rule, &items, confidence?),
            terms: self.terms(written),
            waiver: rule
                .name
                .as_ref()
                .and_then(|name| self.declared.waivers.get(name.text.as_str()))
                .map(|&waiver| waiver.clone()),
            per,
            filters: filters?,
            confidence: confidence?,
            items,
            names,
        })
    }

    fn confidence(&mut self, expr: &'p Expr, scope: &Scope<'p>) -> Checked<f64> {
        let level = self.value(expr, scope, &Clauses::default())?;
        match self.nodes.constant(level.node) {
            Some(level) if (0.5..=0.999_999).contains(&level) => Ok(level),
            _ => {
                let error = Diagnostic::error("confidence", "`confidence` must be from 50% to 99.9999%");
                self.fail(&expr.span, error.help("for example: `confidence 95%`"))
            }
        }
    }

    /// What one expression of a rule shows: itself, or each member if it is a set.
    pub fn items(
        &mut self,
        expr: &'p Expr,
        level: Level,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Vec<Item>> {
        self.step()?;
        if scope.in_rule {
            self.site = expr.span.clone();
        }
        let set = match &expr.kind {
            ExprKind::Call(name, arguments) if level == Level::Report => self
                .lookup(&name.text, scope.file)
                .filter(|d| d.it.kind == DefinitionKind::Set)
                .map(|set| (set, arguments)),
            _ => None,
        };
        match set {
            Some((set, arguments)) => self.members(set, arguments, expr, scope, clauses),
            None => Ok(vec![self.item(expr, level, scope, clauses)?]),
        }
    }

    fn members(
        &mut self,
        set: Written<'p, Definition>,
        written: &'p [Argument],
        call: &Expr,
        scope: &Scope<'p>,
        outer: &Clauses<'p>,
    ) -> Checked<Vec<Item>> {
        let arguments = self.arguments(written, scope, outer)?;
        self.parameters(&set.it.name.text, &[], &arguments.named)?;
        if let Some(extra) = arguments.positional.first() {
            return self.unexpected_argument(&set.it.name.text, extra);
        }
        let aggregate =
            arguments.aggregate.map(|name| self.aggregate_named(name, scope)).transpose()?.or(scope.set_aggregate);
        let inner = Scope { set_aggregate: aggregate, ..Scope::of(set.file) };
        let (members, uses) = self.tracking(|checker| {
            checker.inside(&set.it.name.text, Written { file: set.file, it: &set.it.body[0] }, |checker| {
                all(set.it.body.iter().map(|member| checker.items(member, Level::Report, &inner, &arguments.clauses)))
            })
        });
        let mut members: Vec<Item> = members?.into_iter().flatten().collect();
        self.refuse_unread(&set.it.name.text, &arguments, uses)?;
        if let Some((_, clauses)) = one_line(call.span.text()).split_once('(').filter(|_| !written.is_empty()) {
            for member in &mut members {
                // The clauses go into a member that is one call, and after any other.
                member.text = match member.text.strip_suffix(')') {
                    _ if !syntax::is_call(&member.text) => {
                        format!("({}) {}", member.text, clauses.trim_suffix(')'))
                    }
                    Some(open) => format!("{open}, {clauses}"),
                    None => format!("{}({clauses}", member.text),
                };
            }
        }
        Ok(members)
    }

    /// An expression, once for each class if it needs one that no `class=` names.
    fn item(&mut self, expr: &'p Expr, level: Level, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Item> {
        let check = |checker: &mut Self, class: Class| {
            let clauses = Clauses { class, ..clauses.clone() };
            if level == Level::Report {
                checker.value(expr, scope, &clauses)
            } else {
                checker.condition(expr, scope, &clauses)
            }
        };
        let (value, uses) = self.tracking(|checker| check(checker, clauses.class));
        let (mut values, classes) = (vec![(None, value?)], self.declared.labels.classes.clone());
        if uses.each_class {
            values = all(classes
                .into_iter()
                .enumerate()
                .map(|(index, class)| Ok((Some(class.text), check(self, Class::Each(index))?))))?;
        }
        Ok(Item { text: one_line(expr.span.text()), span: self.site.clone(), values })
    }
}
