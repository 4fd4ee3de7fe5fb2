//! Resolves names, inlines definitions and checks types. It needs no data, but binds columns if given headers.

pub mod arena;
pub mod bounds;
mod calls;
mod checker;
mod clauses;
pub mod columns;
mod declaration_lints;
mod declarations;
mod exploration;
mod features;
mod functions;
mod lints;
pub mod node;
mod plain;
pub mod prelude;
mod primitives;
pub mod program;
pub mod row;
mod row_expressions;
mod row_names;
mod rules;
mod values;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use crate::diagnostic::{self, Diagnostic, Error, PolicyFile, Span};
use crate::ops::{Comparator, Direction, Logic};
use crate::syntax;
use crate::syntax::ast::{Level, Role, Waiver};
pub use checker::Value;
use checker::{Checker, Clauses, Scope, all};
pub use columns::Column;
pub use declarations::Labels;
pub use exploration::explore;
use node::{Dataset, Leaf, NodeId, Nodes};
use program::Program;
use row::{Kind, Row, RowId, Rows};

/// A policy with nothing left to look up.
pub struct Graph {
    pub rows: Rows,
    pub nodes: Nodes,
    pub columns: Vec<Column>,
    pub rules: Vec<Rule>,
    /// The policy's `where`.
    pub filter: Option<RowId>,
    pub frequency: Option<RowId>,
    pub labels: Labels,
    /// The text of each role that the policy or the command line declares.
    pub roles: [Option<String>; 5],
    pub default_features: Vec<RowId>,
    pub warnings: Vec<Diagnostic>,
    /// The headers that the truth reads, which a model is never given.
    pub truth_columns: Vec<String>,
    pub definitions: Vec<Definition>,
    pub files: Vec<Arc<PolicyFile>>,
}

impl Graph {
    /// The column that an expression is, or else its text.
    pub fn describe(&self, id: RowId) -> String {
        let id = self.rows.unmarked(id);
        match self.rows[id] {
            Row::Column(column) => self.columns[column].name.clone(),
            Row::ToNumber(x) | Row::ToFlag(x) | Row::ToLabel(x) | Row::Within(_, x) => self.describe(x),
            Row::Is(x, ref label) => format!("{} == {:?}", self.describe(x), label.text),
            Row::Present(x) => format!("{} is present", self.describe(x)),
            _ => syntax::one_line(self.rows.origin(id).text()),
        }
    }
}

/// One definition in a policy.
#[derive(Debug, Clone, Serialize)]
pub struct Definition {
    /// The statement.
    pub text: String,
    /// The comment above it.
    pub meaning: String,
}

/// A metric or aggregate that a rule names.
#[derive(Debug, Clone, Serialize)]
pub struct Term {
    /// Its name.
    pub name: String,
    /// What its definition says of it.
    pub meaning: String,
}

pub struct Rule {
    pub name: String,
    pub is_named: bool,
    pub level: Level,
    pub span: Span,
    pub because: Option<String>,
    pub meaning: String,
    pub terms: Vec<Term>,
    pub waiver: Option<Waiver>,
    pub per: Vec<RowId>,
    pub filters: Vec<RowId>,
    pub confidence: Option<f64>,
    pub items: Vec<Item>,
    /// How it names each `by` and `per` column.
    pub names: HashMap<RowId, Arc<str>>,
}

/// A rule's condition, or one expression that it reports.
pub struct Item {
    pub text: String,
    pub span: Span,
    /// One value, or one for each class.
    pub values: Vec<(Option<String>, Value)>,
}

impl Item {
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.values.iter().map(|(_, value)| value.node)
    }

    pub fn leaves<'n>(&self, nodes: &'n Nodes) -> impl Iterator<Item = (NodeId, &'n Leaf)> + use<'n> {
        nodes.leaves(nodes.reach(self.roots()))
    }

    /// Those of its leaves that read one data set.
    pub fn leaves_in<'n>(
        &self,
        nodes: &'n Nodes,
        dataset: Dataset,
    ) -> impl Iterator<Item = (NodeId, &'n Leaf)> + use<'n> {
        self.leaves(nodes).filter(move |(_, leaf)| leaf.dataset == dataset)
    }
}

/// One comparison in a condition, with its measured side first.
#[derive(Clone)]
pub struct Comparison {
    pub node: NodeId,
    pub comparator: Comparator,
    pub sides: [(NodeId, Span); 2],
    pub direction: Option<Direction>,
    /// Whether it stands under `not`.
    pub negated: bool,
    /// Whether it was written by itself, rather than as part of `between` or `in`.
    pub alone: bool,
}

impl Comparison {
    /// What must hold for it to count towards a pass.
    pub fn required(&self) -> Comparator {
        if self.negated { self.comparator.negated() } else { self.comparator }
    }
}

pub fn check(program: &Program, headers: Option<&[String]>) -> Result<Graph, Error> {
    check_with(program, headers, |_, _| {})
}

/// `adjust` may change the rules once they are checked, before their columns are looked for.
fn check_with(
    program: &Program,
    headers: Option<&[String]>,
    adjust: impl FnOnce(&mut Checker, &mut Vec<Rule>),
) -> Result<Graph, Error> {
    // A role that did not parse would seem to be missing from the data.
    let mut checker = Checker::new(program, headers.filter(|_| !program.incomplete));
    let plain = Clauses::default();
    let filters = all(checker
        .declared
        .filters
        .clone()
        .into_iter()
        .map(|f| checker.row_as(Kind::Flag, f.it, &Scope::of(f.file), &plain)));
    let filter = filters.ok().filter(|filters| !filters.is_empty()).map(|filters| {
        let span = checker.declared.filters[0].it.span.clone();
        checker.joined(Logic::And, filters, &span)
    });
    let frequency = checker.multiplier(Role::Frequency, &plain).ok().flatten();
    let mut rules: Vec<Rule> =
        checker.declared.rules.clone().into_iter().filter_map(|(rule, span)| checker.rule(rule, span).ok()).collect();

    let is_whole = rules.len() == checker.declared.rules.len();
    adjust(&mut checker, &mut rules);

    let leaves = checker.nodes.reach(rules.iter().flat_map(|rule| &rule.items).flat_map(Item::roots));
    let default_features = checker.default_features(&leaves).unwrap_or_default();
    let in_leaves = checker.nodes.leaves(leaves).flat_map(|(_, leaf)| leaf.row_inputs());
    let in_rules = rules.iter().flat_map(|rule| rule.per.iter().chain(&rule.filters)).chain(&default_features).copied();
    checker.require_columns(in_leaves.chain(in_rules).chain(filter).chain(frequency).collect());
    checker.warn_of_hidden_columns();
    checker.warn_of_open_choices();
    checker.warn_of_idle_confidence();
    checker.refuse_roles_as_names(&rules);
    checker.check_unused();

    let (definitions, truth_columns) = (checker.definitions(), checker.truth_columns());
    let warnings = diagnostic::settle(checker.diagnostics)?;
    if !is_whole {
        return Err(Diagnostic::error("internal", "a rule could not be checked").into());
    }
    Ok(Graph {
        rows: checker.rows,
        nodes: checker.nodes,
        columns: checker.columns.into_list(),
        rules,
        filter,
        frequency,
        labels: checker.declared.labels,
        roles: checker.declared.roles.map(|role| role.map(|role| syntax::one_line(role.it.span.text()))),
        default_features,
        warnings,
        truth_columns,
        definitions,
        files: program.files.iter().map(|file| file.text.clone()).collect(),
    })
}

impl Checker<'_> {
    fn truth_columns(&mut self) -> Vec<String> {
        let declared = self.role(Role::Truth, &self.site.clone(), &Clauses::default()).ok().flatten();
        let in_calls = self.rows.ids().filter(|&id| matches!(self.rows[id], Row::Role(Role::Truth, ..)));
        self.rows.columns(in_calls.chain(declared)).map(|column| self.columns.get(column).name.clone()).collect()
    }
}
