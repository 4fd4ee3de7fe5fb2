//! What a name means in a row expression: a parameter, a `let`, a role, a `group` or a column.

use std::sync::Arc;

use super::checker::{Binding, Checked, Checker, Class, Clauses, Reported, Scope, all};
use super::declarations::Written;
use super::row::{Domain, Kind, Reading, Row, RowId};
use super::row_expressions::metric_in_row;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{DefinitionKind, Expr, Name, Role};

impl<'p> Checker<'p> {
    pub fn row_name(&mut self, name: &'p Name, scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<RowId> {
        let text = name.text.as_str();
        if !name.quoted && scope.declaring != Some(text) {
            match scope.parameter(text) {
                Some(Binding::Row(row)) => return Ok(row),
                Some(Binding::Groups(..)) => return self.fail(&name.span, metric_in_row(text)),
                None if self.declared.broken.contains(text) => return Err(Reported),
                None => {}
            }
            let definition = self.own_definition(text, scope.file);
            let role = Role::named(text).filter(|&role| {
                let is_set = clauses.roles[role as usize].is_some() || self.declared.roles[role as usize].is_some();
                scope.declaring_role != Some(text) && (is_set || !role.conventional_names().is_empty())
            });
            match (definition, definition.map(|definition| definition.it.kind), role) {
                (Some(definition), Some(DefinitionKind::Let), _)
                | (Some(definition), Some(DefinitionKind::Group), None) => {
                    let [it] = &definition.it.body[..] else {
                        let error = Diagnostic::error("type", format!("`{text}` is an intersection, not one value"));
                        return self.fail(&name.span, error.help("use it after `by` or `per`"));
                    };
                    let scope = Scope { declaring: Some(&definition.it.name.text), ..Scope::of(definition.file) };
                    return self.declared_row(
                        &definition.it.name.text,
                        Written { file: definition.file, it },
                        &scope,
                        clauses,
                    );
                }
                (_, _, Some(role)) => return self.role_by_name(role, &name.span, clauses),
                _ => {}
            }
        }
        let (span, known) = (self.visible(&name.span), self.declared.definitions.iter());
        let rows = known.filter(|(_, known)| matches!(known.it.kind, DefinitionKind::Let | DefinitionKind::Group));
        let column = self.columns.named(text, &span, rows.map(|(name, _)| *name));
        Ok(self.row(Row::Column(column), &span))
    }

    /// The body of a `let`, a `group` or a role, under the roles of the call that reads it.
    fn declared_row(
        &mut self,
        name: &'p str,
        body: Written<'p, Expr>,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<RowId> {
        let key = (body, clauses.roles);
        if let Some(&row) = self.inlined_rows.get(&key) {
            return row;
        }
        let (uses, clauses) = (self.uses, Clauses { roles: clauses.roles, ..Clauses::default() });
        let row = self.inside(name, body, |checker| checker.row_expression(body.it, scope, &clauses));
        self.uses = uses;
        self.inlined_rows.insert(key, row);
        row
    }

    /// A role's value: the call's own, else the declared one, else a column with a conventional name.
    pub fn role(&mut self, role: Role, span: &Span, clauses: &Clauses<'p>) -> Checked<Option<RowId>> {
        let row = match (clauses.roles[role as usize], self.declared.roles[role as usize]) {
            (Some(row), _) => row,
            (None, Some(body)) => {
                let scope = Scope { declaring_role: Some(role.name()), ..Scope::of(body.file) };
                let row = self.declared_row(role.name(), body, &scope, clauses)?;
                self.convert(row, Kind::Cell, &body.it.span)?
            }
            (None, None) if role.conventional_names().is_empty() => return Ok(None),
            (None, None) => {
                let column = self.columns.conventional(role, &self.visible(span));
                self.row(Row::Column(column), span)
            }
        };
        Ok(Some(row))
    }

    /// The weight or the frequency, if there is one.
    pub fn multiplier(&mut self, role: Role, clauses: &Clauses<'p>) -> Checked<Option<RowId>> {
        let Some(row) = self.role(role, &self.site.clone(), clauses)? else { return Ok(None) };
        let span = self.rows.origin(row).clone();
        let marked = self.row(Row::Role(role, Reading::Plain, row), &span);
        let number = self.convert(marked, Kind::Number, &span)?;
        let domain = if role == Role::Weight { Domain::Weight } else { Domain::Frequency };
        Ok(Some(self.row(Row::Within(domain, number), &span)))
    }

    /// A role as a user's expression reads it. With `positive`, truth and prediction are conditions.
    fn role_by_name(&mut self, role: Role, span: &Span, clauses: &Clauses<'p>) -> Checked<RowId> {
        self.uses.score |= role == Role::Score;
        let row = self.role(role, span, clauses)?.ok_or(Reported)?;
        let is_classification = self.declared.labels.span.is_some() || self.rows.kind(row) == Kind::Flag;
        if matches!(role, Role::Truth | Role::Prediction) && is_classification {
            return self.classified(role, row, None, span);
        }
        Ok(self.row(Row::Role(role, Reading::Plain, row), span))
    }

    /// Truth or prediction as a classification: whether it is positive, or under `classes` whether it is
    /// `class`, or else its label.
    fn classified(&mut self, role: Role, row: RowId, class: Option<usize>, span: &Span) -> Checked<RowId> {
        if self.rows.kind(row) == Kind::Flag {
            return Ok(self.row(Row::Role(role, Reading::Classes(None), row), span));
        }
        let origin = self.rows.origin(row).clone();
        let labels = self.convert(row, Kind::Label, &origin)?;
        let value = match (&self.declared.labels.positive, class) {
            (Some(positive), _) => self.row(Row::Is(row, positive.clone()), &origin),
            (None, Some(class)) => self.row(Row::Class(labels, self.declared.labels.classes[class].clone()), &origin),
            (None, None) if self.declared.labels.classes.is_empty() => self.convert(row, Kind::Flag, &origin)?,
            (None, None) => labels,
        };
        Ok(self.row(Row::Role(role, Reading::Classes(Some(labels)), value), span))
    }

    /// The functions through which the prelude reads roles.
    pub fn role_for_builtin(
        &mut self,
        function: &str,
        argument: &'p Expr,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<RowId> {
        let span = self.site.clone();
        if function == "_probability" || function == "_probability_in_gate" {
            let score = self.row_as(Kind::Number, argument, scope, clauses)?;
            let is_checked = function == "_probability" || clauses.in_gate;
            return Ok(if is_checked { self.row(Row::Within(Domain::Probability, score), &span) } else { score });
        }
        let role = argument.as_name().and_then(|name| Role::named(&name.text)).ok_or(Reported)?;
        let row = self.role(role, &span, clauses)?.ok_or(Reported)?;
        if function == "_number" {
            return Ok(self.row(Row::Role(role, Reading::Quantity, row), &span));
        }
        self.uses.truth |= role == Role::Truth;
        let class = match clauses.class {
            Class::Chosen(class) => Some(class),
            _ if self.declared.labels.classes.is_empty() => None,
            _ if self.rows.kind(row) == Kind::Flag => {
                let message = format!("the {} is a condition, which does not say which class it is about", role.name());
                return self.fail_at_site(Diagnostic::error("class", message).help("add `class=LABEL` to the call"));
            }
            _ if function == "_class" => None,
            Class::Each(class) => Some(class),
            Class::Unset => {
                self.uses.each_class = true;
                Some(0)
            }
            Class::Macro => {
                let error =
                    Diagnostic::error("class", "`class=macro` cannot average this metric, which counts no errors");
                let help = "over all classes, a selection or base rate averages to a constant; name one class or drop `class=`";
                return self.fail_at_site(error.help(help));
            }
        };
        let positive = self.classified(role, row, class, &span)?;
        let reversed = clauses.complement != (function == "_favorable" && self.declared.labels.adverse);
        Ok(if reversed { self.row(Row::Not(positive), &span) } else { positive })
    }

    /// The columns after `by` or `per`, with each intersection replaced by its members.
    pub fn grouping(&mut self, names: &'p [Name], scope: &Scope<'p>, clauses: &Clauses<'p>) -> Checked<Vec<RowId>> {
        let members = all(names.iter().map(|name| self.grouping_members(name, scope, clauses)))?;
        Ok(members.into_iter().flatten().collect::<indexmap::IndexSet<_>>().into_iter().collect())
    }

    pub fn grouping_members(
        &mut self,
        name: &'p Name,
        scope: &Scope<'p>,
        clauses: &Clauses<'p>,
    ) -> Checked<Vec<RowId>> {
        self.step()?;
        let is_free = !name.quoted && scope.declaring != Some(&name.text) && scope.parameter(&name.text).is_none();
        let definition = self.own_definition(&name.text, scope.file).filter(|_| is_free);
        if let Some(group) = definition.filter(|d| d.it.kind == DefinitionKind::Group && d.it.body.len() > 1) {
            let scope = Scope { declaring: Some(&group.it.name.text), ..Scope::of(group.file) };
            return self.inside(&group.it.name.text, Written { file: group.file, it: &group.it.body[0] }, |checker| {
                let members = all(group.it.body.iter().map(|member| match member.as_name() {
                    Some(name) => checker.grouping_members(name, &scope, clauses),
                    None => {
                        let error = Diagnostic::error("type", "an intersection is a list of names");
                        checker.fail(&member.span, error.help("give this part a name with `group`"))
                    }
                }))?;
                Ok(members.into_iter().flatten().collect::<indexmap::IndexSet<_>>().into_iter().collect())
            });
        }
        let row = self.row_name(name, scope, clauses)?;
        let row = if self.rows.kind(row) == Kind::Flag { row } else { self.convert(row, Kind::Label, &name.span)? };
        self.names.insert(row, Arc::from(name.text.as_str()));
        Ok(vec![row])
    }
}
