//! The features of an individual metric that names none.

use std::collections::{BTreeSet, HashSet};

use super::checker::{Checked, Checker, Clauses, Scope, all};
use super::columns::has_conventional_name;
use super::node::NodeId;
use super::row::{Row, RowId};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::Role;
use crate::text;

impl Checker<'_> {
    /// All columns but those of the roles and the protected ones, if any of these nodes needs them.
    pub fn default_features(&mut self, used: &BTreeSet<NodeId>) -> Checked<Vec<RowId>> {
        let leaves = || self.nodes.leaves(used.iter().copied());
        let needing = leaves().find(|(_, leaf)| leaf.space().is_some_and(|space| space.features.is_none()));
        let Some((needing, _)) = needing else { return Ok(Vec::new()) };
        let span = self.nodes.origin(needing).clone();

        let mut excluded: Vec<RowId> = leaves().flat_map(|(_, leaf)| leaf.by.iter().copied()).collect();
        if !self.declared.protected.is_empty() {
            excluded = self.protected_groups()?;
            // A misspelt protected column would stay among the features.
            self.require_columns(excluded.clone());
        }
        self.features_besides(excluded, &span)
    }

    /// What `protected` names.
    pub fn protected_groups(&mut self) -> Checked<Vec<RowId>> {
        let protected = self.declared.protected.clone().into_iter();
        Ok(all(protected.map(|name| self.grouping_members(name.it, &Scope::of(name.file), &Clauses::default())))?
            .concat())
    }

    /// All columns but those that the roles and these expressions read.
    pub fn features_besides(&mut self, mut excluded: Vec<RowId>, span: &Span) -> Checked<Vec<RowId>> {
        let (Some(headers), span, plain) = (self.columns.headers, span.clone(), Clauses::default()) else {
            return Ok(Vec::new());
        };
        excluded.extend(self.rows.ids().filter(|&id| matches!(self.rows[id], Row::Role(..))));
        excluded.extend(all(Role::ALL.into_iter().map(|role| self.role(role, &span, &plain)))?.into_iter().flatten());
        let excluded: HashSet<usize> = self.rows.columns(excluded).collect();

        let mut features = Vec::new();
        for header in headers.iter().filter(|header| !text::is_row_index(header)) {
            let column = self.columns.named(header, &span, std::iter::empty());
            if !excluded.contains(&column) && !Role::ALL.into_iter().any(|role| has_conventional_name(header, role)) {
                features.push(self.row(Row::Column(column), &span));
            }
        }
        if features.is_empty() {
            let error = Diagnostic::error("needs-features", "no column is left to tell which rows are alike");
            return self.fail(
                &span,
                error.help("name them with `features`; roles and protected columns are not used by default"),
            );
        }
        Ok(features)
    }
}
