//! The state that checking carries: what has been built, what is being inlined, and what went wrong.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Comparison;
use super::columns::Columns;
use super::declarations::{Declarations, Written};
use super::node::{Dataset, Grouping, Node, NodeId, Nodes};
use super::prelude::PRELUDE;
use super::program::Program;
use super::row::{Literal, Row, RowId, Rows};
use crate::diagnostic::{Diagnostic, Span};
use crate::ops::Direction;
use crate::syntax::ast::{Definition, DefinitionKind, Expr};
use crate::{limits, syntax};

/// An error has been recorded.
#[derive(Debug, Clone, Copy)]
pub struct Reported;
pub type Checked<T> = Result<T, Reported>;

/// Tries everything before failing, so that all errors are recorded.
pub fn all<T>(results: impl Iterator<Item = Checked<T>>) -> Checked<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// The roles that a call sets for itself.
pub type Roles = [Option<RowId>; 5];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    Row(RowId),
    Groups(NodeId, Option<Direction>),
}

/// The names in force where an expression is written.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Scope<'p> {
    /// `None` in the prelude.
    pub file: Option<usize>,
    pub parameters: Vec<(&'p str, Binding)>,
    /// The `let` or `group` being declared, whose name here means the column.
    pub declaring: Option<&'p str>,
    /// The role being declared, likewise.
    pub declaring_role: Option<&'static str>,
    /// The aggregate that replaces each `agg` written here.
    pub aggregate: Option<Written<'p, Definition>>,
    /// The aggregate that a call of a set gives to each member written here.
    pub set_aggregate: Option<Written<'p, Definition>>,
    /// Whether this is the text of a rule.
    pub in_rule: bool,
}

impl Scope<'_> {
    pub fn of(file: Option<usize>) -> Self {
        Scope { file, ..Scope::default() }
    }

    pub fn parameter(&self, name: &str) -> Option<Binding> {
        self.parameters.iter().find(|(known, _)| *known == name).map(|(_, binding)| *binding)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Class {
    #[default]
    Unset,
    /// One of all the classes in turn.
    Each(usize),
    /// The one that `class=` names.
    Chosen(usize),
    Macro,
}

/// A `having`, with all that was in force where it was written.
#[derive(PartialEq, Eq, Hash)]
pub struct Having<'p> {
    pub condition: Written<'p, Expr>,
    pub scope: Scope<'p>,
    pub clauses: Clauses<'p>,
}

/// What flows from a call into the definitions that it uses.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Clauses<'p> {
    pub by: Grouping,
    pub filters: Vec<RowId>,
    pub havings: Vec<Rc<Having<'p>>>,
    /// The file whose `having` statements the next call with `by` takes up.
    pub file_havings: Option<usize>,
    pub against: Option<Vec<Literal>>,
    /// Whether the next call is the argument of `reference`, which reads its `against`.
    pub in_reference: bool,
    pub class: Class,
    /// Whether positive and negative have changed places.
    pub complement: bool,
    pub roles: Roles,
    pub dataset: Dataset,
    /// Whether comparisons ignore `confidence`, as those that choose groups do.
    pub exact: bool,
    /// Whether the rule gives a verdict.
    pub in_gate: bool,
}

/// What an expression turned out to depend on.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub against: bool,
    pub groups: bool,
    /// A class that no `class=` names.
    pub each_class: bool,
    pub truth: bool,
    pub score: bool,
}

impl std::ops::BitOrAssign for Uses {
    fn bitor_assign(&mut self, other: Uses) {
        self.against |= other.against;
        self.groups |= other.groups;
        self.each_class |= other.each_class;
        self.truth |= other.truth;
        self.score |= other.score;
    }
}

/// A checked metric expression.
#[derive(Clone)]
pub struct Value {
    pub node: NodeId,
    pub direction: Option<Direction>,
    /// The comparisons that a condition is made of.
    pub comparisons: Vec<Comparison>,
}

impl From<NodeId> for Value {
    fn from(node: NodeId) -> Self {
        Value { node, direction: None, comparisons: Vec::new() }
    }
}

type Memo<K, V> = foldhash::HashMap<K, V>;

pub struct Checker<'p> {
    pub program: &'p Program,
    pub declared: Declarations<'p>,
    pub columns: Columns<'p>,
    pub rows: Rows,
    pub nodes: Nodes,
    pub diagnostics: Vec<Diagnostic>,
    /// The call in a rule that is being checked. Errors that depend on its clauses point here.
    pub site: Span,
    pub uses: Uses,
    /// How the policy names each grouping column, most recently.
    pub names: HashMap<RowId, Arc<str>>,
    pub inlined_rows: Memo<(Written<'p, Expr>, Roles), Checked<RowId>>,
    pub inlined: Memo<Call<'p>, Checked<(Value, Uses)>>,
    /// The definitions being inlined, outermost first.
    stack: Vec<(&'p str, Written<'p, Expr>)>,
    steps: usize,
}

impl<'p> Checker<'p> {
    pub fn new(program: &'p Program, headers: Option<&'p [String]>) -> Self {
        let mut diagnostics = program.diagnostics.clone();
        Checker {
            program,
            declared: Declarations::gather(program, &mut diagnostics),
            columns: Columns::new(headers),
            rows: Rows::default(),
            nodes: Nodes::default(),
            diagnostics,
            site: Span::new(program.files.first().map_or(&PRELUDE.file, |file| &file.text), 0..0),
            uses: Uses::default(),
            names: HashMap::new(),
            inlined_rows: Memo::default(),
            inlined: Memo::default(),
            stack: Vec::new(),
            steps: 0,
        }
    }

    /// The span itself, or the user's call if the span is in the prelude.
    pub fn visible(&self, span: &Span) -> Span {
        if Arc::ptr_eq(&span.file, &PRELUDE.file) { self.site.clone() } else { span.clone() }
    }

    /// Reports each column of these expressions that the data lacks.
    pub fn require_columns(&mut self, expressions: Vec<RowId>) {
        let columns = self.rows.columns(expressions);
        self.diagnostics.extend(columns.filter_map(|column| self.columns.get(column).fault.clone()));
    }

    pub fn fail<T>(&mut self, span: &Span, diagnostic: Diagnostic) -> Checked<T> {
        self.diagnostics.push(diagnostic.at(&self.visible(span)));
        Err(Reported)
    }

    /// Fails at the rule's call, for an error that its clauses could mend.
    pub fn fail_at_site<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        self.fail(&self.site.clone(), diagnostic)
    }

    pub fn row(&mut self, row: Row, span: &Span) -> RowId {
        let origin = self.visible(span);
        self.rows.add(row, &origin)
    }

    pub fn node(&mut self, node: Node) -> NodeId {
        self.nodes.add(node, &self.rows, &self.site)
    }

    /// Counts one expression. Definitions can multiply work without adding nodes, so both are limited.
    pub fn step(&mut self) -> Checked<()> {
        const MOST_STEPS: usize = 10 * limits::NODES;
        self.steps += 1;
        if self.steps > MOST_STEPS + 1 {
            return Err(Reported);
        }
        if self.steps > MOST_STEPS || self.rows.len() + self.nodes.len() > limits::NODES {
            self.steps = MOST_STEPS + 1;
            let message = format!(
                "the policy is too large: its definitions expand to more than {} plan nodes",
                crate::text::thousands(limits::NODES as u64)
            );
            return self.fail_at_site(Diagnostic::error("limit", message));
        }
        Ok(())
    }

    /// The definition that a name means in a file.
    pub fn lookup(&self, name: &str, file: Option<usize>) -> Option<Written<'p, Definition>> {
        self.own_definition(name, file).filter(|own| own.it.kind != DefinitionKind::Group).or_else(|| {
            let builtin = PRELUDE.get(name).filter(|_| file.is_none() || !name.starts_with('_'));
            builtin.map(|(it, _)| Written { file: None, it })
        })
    }

    /// The user's definition that a file sees under a name. A `group` describes the data, so all files see it.
    pub fn own_definition(&self, name: &str, file: Option<usize>) -> Option<Written<'p, Definition>> {
        let (definition, sees) = (*self.declared.definitions.get(name)?, &self.program.files[file?].sees);
        (definition.it.kind == DefinitionKind::Group || sees.contains(&definition.file?)).then_some(definition)
    }

    /// Checks the body of a definition, unless that would be recursion or too deep.
    pub fn inside<T>(
        &mut self,
        name: &'p str,
        body: Written<'p, Expr>,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        // Built-ins call each other through `having` and arguments, but never without end.
        if body.file.is_none() {
            return check(self);
        }
        if let Some(start) = self.stack.iter().position(|(_, open)| *open == body) {
            // The same cycle is found from each of its members, and should be reported once.
            let mut cycle = self.stack[start..].to_vec();
            let first = (0..cycle.len()).min_by_key(|&i| cycle[i].0).unwrap_or(0);
            cycle.rotate_left(first);
            let (name, body) = cycle[0];
            let path = cycle.iter().map(|(name, _)| *name).chain([name]).collect::<Vec<_>>().join(" → ");
            let error = Diagnostic::error("recursion", format!("`{name}` is defined in terms of itself"));
            return self.fail(&body.it.span, error.help(format!("break the cycle {path}")));
        }
        if self.stack.len() >= limits::DEPTH {
            let error = syntax::too_deep("definitions", &self.site);
            return self.fail_at_site(error);
        }
        self.stack.push((name, body));
        let result = check(self);
        self.stack.pop();
        result
    }

    /// Runs a check and tells what it alone used.
    pub fn tracking<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Uses) {
        let outer = std::mem::take(&mut self.uses);
        let (result, used) = (check(self), self.uses);
        self.uses |= outer;
        (result, used)
    }
}

/// All that decides what a definition lowers to.
type Call<'p> = (Written<'p, Definition>, Scope<'p>, Clauses<'p>);
