//! Data that can be measured, but looks like a mistake in its export.

use std::collections::BTreeSet;

use super::Run;
use super::label_faults::REPEATED_HEADER;
use super::sheet::Sheet;
use crate::check::Rule;
use crate::check::node::Dataset;
use crate::check::row::{Reading, Row, RowId};
use crate::diagnostic::Diagnostic;
use crate::outcome::RuleOutcome;
use crate::syntax::ast::{Level, Role};
use crate::{syntax, text};

/// A good model may well be right on fewer rows than this.
const LEAST_SUSPICIOUS_ROWS: f64 = 100.0;

/// Whether some group or stratum that is reported has this label.
fn is_reported(label: &str, rules: &[RuleOutcome]) -> bool {
    let of_results = rules.iter().flat_map(|rule| &rule.results).flat_map(|result| [&result.per, &result.group]);
    let measured = rules.iter().flat_map(|rule| &rule.breakdowns).flat_map(|breakdown| &breakdown.groups);
    of_results.chain(measured.map(|value| &value.group)).any(|group| group.shown().any(|own| own == label))
}

impl Run<'_> {
    pub fn suspicions(&self, rules: &[RuleOutcome]) -> impl Iterator<Item = Diagnostic> {
        let (mut groupings, mut copy) = (BTreeSet::new(), None);
        for (rule, item, plan) in self.items() {
            let leaves = Vec::from_iter(item.leaves_in(&self.graph.nodes, Dataset::Current).map(|(_, leaf)| leaf));
            groupings.extend(leaves.iter().flat_map(|leaf| leaf.by.iter()).chain(&rule.per).copied());
            if let Some(sheet) = self.sheets_of(plan)[0].filter(|_| rule.level != Level::Report && copy.is_none()) {
                let read = self.graph.rows.reach(leaves.iter().flat_map(|leaf| leaf.arguments()));
                copy = self.copied_truth(rule, sheet, read);
            }
        }
        groupings.into_iter().filter_map(|by| self.odd_group(by, rules)).chain(copy)
    }

    /// A prediction that equals the truth on every row makes every gap in errors 0.
    fn copied_truth(&self, rule: &Rule, sheet: &Sheet, read: BTreeSet<RowId>) -> Option<Diagnostic> {
        let rows = &self.graph.rows;
        let key_of = |wanted: Role| {
            let key = read.iter().find_map(|&id| match rows[id] {
                Row::Role(role, Reading::Classes(_), value) if role == wanted => Some(rows.classifying_key(value)),
                _ => None,
            })?;
            sheet.plan.keys.contains(&key).then_some(key)
        };
        let keys = [key_of(Role::Truth)?, key_of(Role::Prediction)?];
        let [truth, prediction] = keys.map(|key| {
            let (shown, ranks) = (&self.catalog.labels(key).shown, sheet.ranks(key));
            move |cell: u32| shown.get(ranks[cell as usize] as usize)
        });
        let mut count = 0.0;
        for cell in sheet.population(rule) {
            match truth(cell).zip(prediction(cell)) {
                Some((truth, prediction)) if truth != prediction => return None,
                Some(_) => count += sheet.rows(cell),
                None => {}
            }
        }
        (count >= LEAST_SUSPICIOUS_ROWS).then(|| {
            let message = format!("the prediction equals the truth on all {}", text::counted(count as u64, "row"));
            Diagnostic::warning("copied-truth", message)
                .at(rows.origin(keys[1]))
                .help("check that it is no copy, and that the model was not trained on these rows")
        })
    }

    /// A group such as `NA`, or the column's own name, is compared like any other and may become the reference.
    fn odd_group(&self, by: RowId, rules: &[RuleOutcome]) -> Option<Diagnostic> {
        let (labels, name) = (self.catalog.labels(self.graph.rows.unmarked(by)), self.graph.describe(by));
        let is_header = |label: &str| label == name && labels.shown.len() > 2;
        let mut odd = (0..).zip(&labels.shown).filter(|&(rank, label)| !labels.is_real(rank) || is_header(label));
        let (_, label) = odd.find(|(_, label)| is_reported(label, rules))?;
        let help = match is_header(label) {
            true => REPEATED_HEADER.into(),
            false => format!("if it marks a missing value, declare `missing {};`", syntax::quoted(label)),
        };
        let note = Diagnostic::note("odd-group", format!("in `{name}`, `{label}` is a group like any other"));
        Some(note.at(self.graph.rows.origin(by)).help(help))
    }
}
