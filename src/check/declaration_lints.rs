//! Finds declarations that cannot be meant: definitions with mistakes that no rule shows, and names that mislead.

use std::sync::Arc;

use super::Rule;
use super::checker::{Binding, Checked, Checker, Clauses, Reported, Scope, Value, all};
use super::columns::has_conventional_name;
use super::declarations::Written;
use super::node::Measure;
use super::row::{Literal, Row, RowId};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Definition, DefinitionKind, Level, Role};
use crate::{syntax, text};

impl<'p> Checker<'p> {
    /// Tries each definition on made-up clauses, and keeps the errors that no real call could avoid.
    pub fn check_unused(&mut self) {
        let before = self.diagnostics.len();
        let column = self.row(Row::Text(String::new()), &self.site.clone());
        self.names.insert(column, Arc::from("group"));
        let clauses =
            Clauses { by: [column].into(), against: Some(vec![Literal::new("", true)]), ..Clauses::default() };
        for definition in self.declared.definitions.clone().into_values() {
            self.site = definition.it.name.span.clone();
            let _ = self.try_definition(definition, &clauses);
        }
        for having in self.declared.havings.clone() {
            let _ = self.condition(having.it, &Scope::of(having.file), &clauses);
        }
        for role in Role::ALL {
            let _ = self.role(role, &self.site.clone(), &Clauses::default());
        }
        let found = self.diagnostics.split_off(before);
        self.diagnostics
            .extend(found.into_iter().filter(|d| matches!(d.code, "unknown-name" | "recursion" | "aggregate")));
    }

    fn try_definition(&mut self, definition: Written<'p, Definition>, clauses: &Clauses<'p>) -> Checked<()> {
        let mut scope = Scope::of(definition.file);
        match definition.it.kind {
            DefinitionKind::Let | DefinitionKind::Group => {
                self.grouping_members(&definition.it.name, &scope, clauses).map(drop)
            }
            DefinitionKind::Set => {
                all(definition.it.body.iter().map(|member| self.items(member, Level::Report, &scope, clauses)))
                    .map(drop)
            }
            DefinitionKind::Aggregate => {
                let rows: Value = self.leaf(Measure::Rows, None, clauses).into();
                self.aggregated(definition, rows, clauses).map(drop)
            }
            DefinitionKind::Metric => {
                for (name, default) in &definition.it.parameters {
                    let row = self.row_expression(default.as_ref().ok_or(Reported)?, &scope, clauses)?;
                    scope.parameters.push((&name.text, Binding::Row(row)));
                }
                self.inline(definition, &scope, clauses).map(drop)
            }
        }
    }

    pub fn warn_of_idle_confidence(&mut self) {
        for (&file, level) in &self.declared.confidence {
            if self.declared.rules.iter().all(|(rule, _)| rule.file != Some(file)) {
                let warning =
                    Diagnostic::warning("confidence", "this file has no rules, so its `confidence` does nothing");
                self.diagnostics.push(warning.at(&level.span).help("put it in the file that holds the rules"));
            }
        }
    }

    pub fn warn_of_open_choices(&mut self) {
        let mark = format!("# {}", syntax::OPEN_CHOICE);
        for file in self.program.files.iter().map(|file| &file.text) {
            let mut open = file.text.match_indices(&mark).map(|(at, _)| at..at + mark.len());
            let Some(first) = open.next() else { continue };
            let message = format!("the policy leaves {} open", text::counted(1 + open.count() as u64, "choice"));
            let warning = Diagnostic::warning("open-choice", message).at(&Span::new(file, first));
            self.diagnostics.push(warning.help("settle what each `CHOOSE` comment asks, then delete it"));
        }
    }

    pub fn warn_of_hidden_columns(&mut self) {
        let headers: std::collections::HashSet<String> =
            self.columns.headers.into_iter().flatten().map(|h| text::fold(h)).collect();
        for (name, definition) in self.declared.definitions.clone() {
            let hides = headers.contains(&text::fold(name))
                && match definition.it.kind {
                    DefinitionKind::Group => !self.reads_its_namesake(definition),
                    kind => kind == DefinitionKind::Let,
                };
            if hides {
                let warning = Diagnostic::warning("shadowing", format!("`{name}` hides the column of that name"));
                let help = "rename it, or write the column in backticks where you mean the column";
                self.diagnostics.push(warning.at(&definition.it.name.span).help(help));
            }
        }
    }

    /// Whether a `group` is made from the column of its name, as bins of it are.
    fn reads_its_namesake(&mut self, group: Written<'p, Definition>) -> bool {
        let (name, before) = (&group.it.name, self.diagnostics.len());
        let members = self.grouping_members(name, &Scope::of(group.file), &Clauses::default());
        self.diagnostics.truncate(before);
        let mut columns = self.rows.columns(members.unwrap_or_default());
        columns.any(|column| text::fold(&self.columns.get(column).name) == text::fold(&name.text))
    }

    /// `let weight = w` looks like `weight w`, and would leave a gate measuring something else.
    pub fn refuse_roles_as_names(&mut self, rules: &[Rule]) {
        let gates = rules.iter().filter(|rule| rule.level != Level::Report).flat_map(|rule| &rule.items);
        let read =
            self.rows.reach(gates.flat_map(|item| item.leaves(&self.nodes)).flat_map(|(_, leaf)| leaf.row_inputs()));
        for role in Role::ALL.into_iter().filter(|&role| self.declared.roles[role as usize].is_none()) {
            let Some(Written { it: definition, .. }) = self.declared.definitions.get(role.name()) else { continue };
            let is_by_name = |&id: &RowId| {
                matches!(self.rows[id], Row::Role(own, ..) if own == role)
                    && self
                        .stored_in(id)
                        .is_some_and(|column| has_conventional_name(&self.columns.get(column).name, role))
            };
            let is_unused = || !self.inlined_rows.keys().any(|(body, _)| std::ptr::eq(body.it, &definition.body[0]));
            let is_mistaken = match definition.kind {
                DefinitionKind::Let if role.conventional_names().is_empty() => !read.is_empty() && is_unused(),
                DefinitionKind::Let | DefinitionKind::Group => read.iter().any(is_by_name),
                _ => false,
            };
            if is_mistaken {
                let name = role.name();
                let error = Diagnostic::error(
                    "role",
                    format!("this has the name of the role `{name}`, but metrics would not read it"),
                );
                self.diagnostics.push(
                    error
                        .at(&definition.name.span)
                        .help(format!("write `{name} ...;` to declare the role, or rename this")),
                );
            }
        }
    }
}
