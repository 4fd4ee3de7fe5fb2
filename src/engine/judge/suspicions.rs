//! Data that can be measured, but looks like a mistake in its export.

use std::collections::BTreeSet;

use super::Run;
use super::sheet::Sheet;
use crate::check::node::Dataset;
use crate::check::row::{Reading, Row, RowId};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Level, Role};
use crate::text;

/// A good model may well be right on fewer rows than this.
const LEAST_SUSPICIOUS_ROWS: f64 = 100.0;

impl Run<'_> {
    pub fn suspicions(&self) -> impl Iterator<Item = Diagnostic> {
        let mut groupings = BTreeSet::new();
        let mut copy = None;
        for (rule, item, plan) in self.items() {
            let leaves = item.leaves(&self.graph.nodes).filter(|(_, leaf)| leaf.dataset == Dataset::Current);
            let leaves = Vec::from_iter(leaves.map(|(_, leaf)| leaf));
            groupings.extend(leaves.iter().flat_map(|leaf| leaf.by.iter()).chain(&rule.per).copied());
            if let Some(sheet) = self.sheets_of(plan)[0].filter(|_| rule.level != Level::Report && copy.is_none()) {
                copy = self.copied_truth(sheet, self.graph.rows.reach(leaves.iter().flat_map(|leaf| leaf.arguments())));
            }
        }
        groupings.into_iter().filter_map(|by| self.marked_group(by)).chain(copy)
    }

    /// A prediction that equals the truth on every row makes every gap in errors 0.
    fn copied_truth(&self, sheet: &Sheet, read: BTreeSet<RowId>) -> Option<Diagnostic> {
        let rows = &self.graph.rows;
        let key_of = |wanted: Role| {
            let key = read.iter().find_map(|&id| match rows[id] {
                Row::Role(role, Reading::Classes(_), value) if role == wanted => Some(value),
                _ => None,
            })?;
            let key = if let Row::Class(labels, _) = rows[key] { labels } else { rows.unmarked(key) };
            sheet.plan.keys.contains(&key).then_some(key)
        };
        let (truth, prediction) = (key_of(Role::Truth)?, key_of(Role::Prediction)?);
        let labels = |key: RowId| {
            let shown = &self.catalog.labels(key).shown;
            sheet.ranks(key).iter().map(|&rank| shown.get(rank as usize))
        };
        let count: f64 = sheet.table.rows.iter().sum();
        (count >= LEAST_SUSPICIOUS_ROWS && labels(truth).eq(labels(prediction))).then(|| {
            let message = format!("the prediction equals the truth on all {}", text::counted(count as u64, "row"));
            Diagnostic::warning("copied-truth", message)
                .at(rows.origin(prediction))
                .help("check that it is no copy, and that the model was not trained on these rows")
        })
    }

    /// A group such as `NA` is compared like any other, and may even become the reference.
    fn marked_group(&self, by: RowId) -> Option<Diagnostic> {
        let labels = self.catalog.labels(self.graph.rows.unmarked(by));
        let (_, mark) = (0..).zip(&labels.shown).find(|&(rank, _)| !labels.is_real(rank))?;
        let message = format!("in `{}`, `{mark}` is a group like any other", self.graph.describe(by));
        let help = format!("if it marks a missing value, declare `missing {};`", crate::syntax::quoted(mark));
        Some(Diagnostic::note("possibly-missing", message).at(self.graph.rows.origin(by)).help(help))
    }
}
