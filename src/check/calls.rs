//! Inlines calls of metrics and aggregates.

use super::bounds::Real;
use super::checker::{Binding, Checked, Checker, Class, Clauses, Reported, Scope, Uses, Value, all};
use super::clauses::{Arguments, CLAUSE_NAMES};
use super::declarations::{FUNCTIONS, Written, builtin_names};
use super::node::Node;
use super::row::RowId;
use crate::diagnostic::{Diagnostic, Span};
use crate::ops::Binary;
use crate::syntax::ast::{Argument, Definition, DefinitionKind, Expr, Name};
use crate::{syntax, text};

type Defined<'p> = Written<'p, Definition>;

impl<'p> Checker<'p> {
    pub fn call(
        &mut self,
        name: &'p Name,
        written: &'p [Argument],
        span: &Span,
        scope: &Scope<'p>,
        outer: &Clauses<'p>,
    ) -> Checked<Value> {
        let (from_set, scope) = (scope.set_aggregate, &Scope { set_aggregate: None, ..scope.clone() });
        let callee = self.callee(name, written, scope);
        let arguments = self.arguments(written, scope, outer);
        let aggregate = written.iter().find_map(Argument::aggregate);
        let aggregate =
            aggregate.map(|name| scope.aggregate.map_or_else(|| self.aggregate_named(name, scope), Ok)).transpose();
        let (callee, arguments, aggregate) = (callee?, arguments?, aggregate?.or(from_set));

        let (value, uses) = self.tracking(|checker| {
            if let Callee::Metric(metric) = callee {
                return checker.metric_call(metric, &arguments, aggregate, scope);
            }
            checker.parameters(&name.text, &[], &arguments.named)?;
            let value = checker.other_call(callee, name, &arguments, span, scope)?;
            match aggregate {
                Some(aggregate) => checker.aggregated(aggregate, value, &arguments.clauses),
                None => Ok(value),
            }
        });
        let value = value?;
        self.refuse_unread(&name.text, &arguments, uses)?;
        Ok(value)
    }

    /// A clause that changes nothing is a mistake, which would otherwise pass for a check.
    pub fn refuse_unread(&mut self, callee: &str, arguments: &Arguments<'p>, uses: Uses) -> Checked<()> {
        if let Some(span) = arguments.against.filter(|_| !uses.against) {
            let error = Diagnostic::error("unused-clause", format!("`{callee}` does not read `against`"));
            return self.fail(
                span,
                error.help("drop it, or use a metric with a reference group, such as `adverse_impact_ratio`"),
            );
        }
        if let Some(span) = arguments.having.filter(|_| !uses.groups) {
            let error = Diagnostic::error("needs-by", "`having` leaves out groups, and this call has no `by`");
            return self.fail(span, error.help("add `by COLUMN`, or choose rows with `where`"));
        }
        Ok(())
    }

    fn callee(&mut self, name: &'p Name, written: &'p [Argument], scope: &Scope<'p>) -> Checked<Callee<'p>> {
        let text = name.text.as_str();
        let positional = written.iter().filter_map(Argument::positional).count();
        let is_pairwise = matches!(text, "min" | "max") && positional == 2;
        match (scope.parameter(text), self.lookup(text, scope.file).filter(|_| !is_pairwise)) {
            _ if name.quoted => {}
            (Some(binding), _) => return Ok(Callee::Parameter(binding)),
            (None, Some(definition)) => {
                return match definition.it.kind {
                    DefinitionKind::Metric => Ok(Callee::Metric(definition)),
                    DefinitionKind::Aggregate => Ok(Callee::Aggregate(definition)),
                    DefinitionKind::Let | DefinitionKind::Group => Ok(Callee::Let),
                    DefinitionKind::Set => {
                        let error = Diagnostic::error("type", format!("`{text}` is a set, which has no single value"));
                        self.fail(&name.span, error.help(format!("show its members with `report {text}`")))
                    }
                };
            }
            _ if is_pairwise || FUNCTIONS.contains(&text) => return Ok(Callee::Function),
            _ if scope.file.is_none() => return Ok(Callee::Primitive),
            _ if self.declared.broken.contains(text) => return Err(Reported),
            _ => {}
        }
        let own = self.declared.definitions.keys().filter(|own| self.lookup(own, scope.file).is_some()).copied();
        let is_column =
            name.quoted || self.columns.headers.is_some_and(|headers| text::find_header(text, headers).is_ok());
        let help = match self.declared.definitions.get(text) {
            Some(hidden) if hidden.it.kind != DefinitionKind::Group => {
                Some(format!("`{text}` is defined in a file that this one does not import"))
            }
            found if found.is_some() || is_column => {
                Some(format!("a column is not a metric; try `mean_of({0})` or `rows(by {0})`", name.span.text()))
            }
            _ => text::suggestion(
                text,
                own.chain(scope.parameters.iter().map(|(name, _)| *name))
                    .chain(builtin_names().map(|name| name as &str)),
            ),
        };
        self.fail(&name.span, Diagnostic::error("unknown-name", format!("unknown metric `{text}`")).maybe_help(help))
    }

    pub fn aggregate_named(&mut self, name: &Name, scope: &Scope<'p>) -> Checked<Defined<'p>> {
        let aggregate = |name: &str| self.lookup(name, scope.file).filter(|d| d.it.kind == DefinitionKind::Aggregate);
        if let Some(found) = aggregate(&name.text) {
            return Ok(found);
        }
        if self.declared.broken.contains(name.text.as_str()) {
            return Err(Reported);
        }
        let known = self.declared.definitions.keys().copied().chain(builtin_names().map(|name| name as &str));
        let help = text::suggestion(&name.text, known.filter(|name| aggregate(name).is_some()));
        self.fail(
            &name.span,
            Diagnostic::error("unknown-name", format!("unknown aggregate `{}`", name.text)).maybe_help(help),
        )
    }

    fn other_call(
        &mut self,
        callee: Callee<'p>,
        name: &'p Name,
        arguments: &Arguments<'p>,
        span: &Span,
        scope: &Scope<'p>,
    ) -> Checked<Value> {
        let clauses = &arguments.clauses;
        match (callee, &arguments.positional[..]) {
            (Callee::Function, exprs) => self.function(&name.text, exprs, span, scope, clauses),
            (Callee::Primitive, exprs) => self.primitive(&name.text, exprs, scope, clauses),
            (Callee::Aggregate(aggregate), [x]) => {
                let x = self.value(x, scope, clauses)?;
                self.aggregated(aggregate, x, clauses)
            }
            (Callee::Aggregate(_), _) => {
                let help = format!("write `{0}(tpr(by sex))` or `tpr(by sex, agg {0})`", name.text);
                let error = Diagnostic::error("arguments", format!("the aggregate `{}` takes one value", name.text));
                self.fail(span, error.help(help))
            }
            (_, [extra, ..]) => self.unexpected_argument(&name.text, extra),
            (Callee::Parameter(Binding::Groups(node, direction)), _) => Ok(Value { direction, ..node.into() }),
            _ => {
                let row = self.row_name(name, scope, clauses)?;
                self.constant_of(row, name).map(|number| self.constant(number).into())
            }
        }
    }

    fn constant_of(&mut self, row: RowId, name: &Name) -> Checked<f64> {
        self.rows.constant(row).ok_or(()).or_else(|()| {
            let error = Diagnostic::error("type", format!("`{}` must be a fixed number here", name.text));
            self.fail(&name.span, error.help("to measure a column or a condition on rows, wrap it in `mean_of(...)`"))
        })
    }

    pub fn unexpected_argument<T>(&mut self, callee: &str, extra: &Expr) -> Checked<T> {
        let help = match extra.as_name() {
            Some(name) => format!("did you mean `by {}`?", name.span.text()),
            None => "write a parameter as `NAME=VALUE`, or choose rows with `where`".into(),
        };
        self.fail(
            &extra.span,
            Diagnostic::error("arguments", format!("`{callee}` does not take this argument")).help(help),
        )
    }

    /// Refuses each named argument that is not a parameter.
    pub fn parameters(
        &mut self,
        callee: &str,
        known: &[(Name, Option<Expr>)],
        named: &[(&Name, &Expr)],
    ) -> Checked<()> {
        let known = || known.iter().map(|(name, _)| name.text.as_str());
        let unknown = named.iter().filter(|(name, _)| !known().any(|known| known == name.text));
        all(unknown.map(|(name, _)| {
            let error = Diagnostic::error("unknown-name", format!("`{callee}` has no parameter `{}`", name.text));
            self.fail::<()>(&name.span, error.maybe_help(text::suggestion(&name.text, known().chain(CLAUSE_NAMES))))
        }))
        .map(drop)
    }

    /// The scope of a metric's body, with each parameter given its argument or its default.
    fn bind(&mut self, metric: Defined<'p>, arguments: &Arguments<'p>, scope: &Scope<'p>) -> Checked<Scope<'p>> {
        let Definition { name: callee, parameters, .. } = metric.it;
        self.parameters(&callee.text, parameters, &arguments.named)?;
        let (mut inner, mut positional) = (Scope::of(metric.file), arguments.positional.iter().copied());
        for (name, default) in parameters {
            let named = arguments.named.iter().find(|(given, _)| given.text == name.text).map(|(_, expr)| *expr);
            let row = match (named.or_else(|| default.is_none().then(|| positional.next())?), default) {
                (Some(given), _) => self.row_expression(given, scope, &arguments.clauses)?,
                (None, Some(default)) => self.row_expression(default, &inner, &arguments.clauses)?,
                (None, None) => {
                    let error = Diagnostic::error("arguments", format!("`{}` needs its `{}`", callee.text, name.text));
                    return self.fail_at_site(
                        error.help(format!("write `{}({})`, with a value in its place", callee.text, name.text)),
                    );
                }
            };
            inner.parameters.push((&name.text, Binding::Row(row)));
        }
        positional.next().map_or(Ok(inner), |extra| self.unexpected_argument(&callee.text, extra))
    }

    fn metric_call(
        &mut self,
        metric: Defined<'p>,
        arguments: &Arguments<'p>,
        aggregate: Option<Defined<'p>>,
        scope: &Scope<'p>,
    ) -> Checked<Value> {
        let inner = self.bind(metric, arguments, scope)?;
        let value = self.inline(metric, &inner, &arguments.clauses)?;
        let Some(aggregate) = aggregate else { return Ok(value) };
        let mut written = Vec::new();
        metric.it.body[0].each_call(&mut |_, arguments| {
            written.extend(arguments.iter().filter_map(Argument::aggregate).map(|name| &name.text));
        });
        written.dedup();
        if !self.nodes.by(value.node).is_empty() || written.is_empty() && arguments.clauses.by.is_empty() {
            return self.aggregated(aggregate, value, &arguments.clauses);
        }
        if written.len() == 1 {
            return self.inline(metric, &Scope { aggregate: Some(aggregate), ..inner }, &arguments.clauses);
        }
        let reason =
            if written.is_empty() { "has no `agg`".into() } else { format!("uses {}", text::quoted_list(written)) };
        let message = format!(
            "`{}` is already one number and {reason}, so `agg` has nothing clear to replace",
            metric.it.name.text
        );
        let span = arguments.aggregate.map_or(self.site.clone(), |name| name.span.clone());
        self.fail(
            &span,
            Diagnostic::error("aggregate", message)
                .help("drop `agg`, or define a metric with the aggregate that you want"),
        )
    }

    pub fn aggregated(&mut self, aggregate: Defined<'p>, x: Value, clauses: &Clauses<'p>) -> Checked<Value> {
        self.needs_groups(&x)?;
        let parameters = vec![(aggregate.it.parameters[0].0.text.as_str(), Binding::Groups(x.node, x.direction))];
        let clauses = Clauses { by: self.nodes.by(x.node).clone(), ..clauses.clone() };
        let value = self.inline(aggregate, &Scope { parameters, ..Scope::of(aggregate.file) }, &clauses)?;
        if self.nodes.by(value.node).is_empty() {
            return Ok(Value { direction: aggregate.it.direction.or(x.direction), ..value });
        }
        let name = &aggregate.it.name;
        let error = Diagnostic::error(
            "aggregate",
            format!("the aggregate `{}` gives one value per group, not one number", name.text),
        );
        self.fail(&name.span, error.help("reduce it, for example with `max(...)` or `mean(...)`"))
    }

    pub fn needs_groups(&mut self, x: &Value) -> Checked<()> {
        if !self.nodes.by(x.node).is_empty() {
            return Ok(());
        }
        let error = Diagnostic::error("needs-by", "this compares groups, and no `by` says which");
        self.fail_at_site(error.help("name the column that holds them, as in `equal_opportunity(by sex)`"))
    }

    /// A definition's value. Each is worked out once for each set of arguments and clauses.
    pub fn inline(&mut self, definition: Defined<'p>, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        let key = (definition, scope.clone(), clauses.clone());
        let known = self.inlined.get(&key).cloned().unwrap_or_else(|| {
            let body = Written { file: definition.file, it: &definition.it.body[0] };
            let (value, uses) = self.tracking(|checker| {
                checker.inside(&definition.it.name.text, body, |checker| checker.body(definition.it, scope, clauses))
            });
            let mut known = value.map(|value| (value, uses));
            if known.is_ok() && definition.file.is_none() && uses.truth && uses.score && uses.each_class {
                let error = Diagnostic::error("class", "a score is about one class, and this call does not say which");
                known =
                    self.fail_at_site(error.help("add `class=LABEL`, with `score=COLUMN` if each class has its own"));
            }
            self.inlined.insert(key, known.clone());
            known
        });
        let (value, uses) = known?;
        self.uses |= uses;
        Ok(value)
    }

    fn body(&mut self, definition: &'p Definition, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Value> {
        let (body, classes) = (&definition.body[0], self.declared.labels.classes.len());
        let mut value = if clauses.class == Class::Macro && counts_errors(definition) {
            let each = all((0..classes)
                .map(|class| self.value(body, scope, &Clauses { class: Class::Each(class), ..clauses.clone() })))?;
            let (sum, count) = (self.sum(each)?, self.constant(classes as f64));
            self.binary(Binary::Divide, sum, count.into(), &body.span)?
        } else {
            self.value(body, scope, clauses)?
        };
        let mut seen = std::collections::HashSet::new();
        value.comparisons.retain(|comparison| seen.insert((comparison.node, comparison.negated)));
        // What a metric declares of itself does not hold under another aggregate.
        if definition.kind == DefinitionKind::Aggregate || scope.aggregate.is_some() {
            return Ok(value);
        }
        let within = definition.within.as_ref().map(|ends| self.within(ends, scope, clauses)).transpose()?;
        let name = match &definition.parameters[..] {
            [(_, None)]
                if let [(_, Binding::Row(row))] = scope.parameters[..]
                    && scope.file.is_none()
                    && !definition.name.text.starts_with('_') =>
            {
                format!("{}({})", definition.name.text, syntax::one_line(self.rows.origin(row).text()))
            }
            _ => definition.name.text.trim_start_matches('_').to_owned(),
        };
        let direction = definition.direction.or(value.direction);
        let node = self.node(Node::Metric { name: Some(name.into()), within, direction, value: value.node });
        Ok(Value { node, direction, ..value })
    }

    pub fn sum(&mut self, mut terms: Vec<Value>) -> Checked<Value> {
        let (first, span) = (terms.remove(0), self.site.clone());
        terms.into_iter().try_fold(first, |sum, term| self.binary(Binary::Add, sum, term, &span))
    }

    fn within(&mut self, ends: &'p [Expr; 2], scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<[Real; 2]> {
        let values = self.values(ends, scope, clauses)?;
        match [0, 1].map(|end| self.nodes.constant(values[end].node)) {
            [Some(low), Some(high)] if low < high => Ok([Real(low), Real(high)]),
            _ => self.fail(
                &ends[0].span.to(&ends[1].span),
                Diagnostic::error("type", "`within` takes two fixed numbers, the lower first"),
            ),
        }
    }
}

#[derive(Clone, Copy)]
enum Callee<'p> {
    Parameter(Binding),
    Let,
    Metric(Defined<'p>),
    Aggregate(Defined<'p>),
    Function,
    Primitive,
}

/// Whether `class=macro` averages this definition: it names a cell of the confusion matrix, and has no form of
/// its own for many classes.
fn counts_errors(definition: &Definition) -> bool {
    let is_cell = |name: &Name| matches!(name.text.as_str(), "tp" | "fp" | "tn" | "fn");
    let (mut names_cell, mut has_own_form) = (is_cell(&definition.name), false);
    definition.body[0].each_call(&mut |name, _| {
        names_cell |= is_cell(name);
        has_own_form |= name.text == "_over_classes";
    });
    names_cell && !has_own_form
}
