//! Names the labels of a gate's groups and strata that a `where` has removed whole.

use std::collections::BTreeSet;

use super::Run;
use super::sheet::Sheet;
use crate::check::Rule;
use crate::check::node::Dataset;
use crate::check::row::RowId;
use crate::plan::{ItemPlan, Purpose};
use crate::text;

impl Run<'_> {
    pub fn absentees(&self, rule: &Rule, plans: &[ItemPlan]) -> Vec<String> {
        let note = |by: RowId| {
            let labels = self.absent_labels(rule, self.sheets_of(&plans[0])[0]?, self.graph.rows.unmarked(by));
            (!labels.is_empty()).then(|| {
                format!("not measured, as `where` left no rows: {} of `{}`", text::quoted_list(labels), rule.names[&by])
            })
        };
        self.graph.filtered_groupings(rule).into_iter().filter_map(note).collect()
    }

    fn absent_labels(&self, rule: &Rule, sheet: &Sheet, key: RowId) -> BTreeSet<&str> {
        let (labels, meets) = (self.catalog.labels(key), sheet.meets(&rule.filters));
        // For each label that the policy's `where` keeps, whether the rule's does.
        let mut kept = vec![None; labels.shown.len()];
        for (cell, &rank) in sheet.cells().zip(sheet.ranks(key)) {
            if let Some(kept) = kept.get_mut(rank as usize) {
                *kept = Some(meets(cell)).max(*kept);
            }
        }
        let by_rule = labels.shown.iter().zip(&kept).filter(|(_, kept)| **kept == Some(false));

        let mut censuses = self.censuses(Dataset::Current);
        let dropped = censuses.find(|(plan, _)| matches!(plan.purpose, Purpose::Dropped) && plan.value == key);
        let dropped = dropped.iter().filter(|(_, census)| !census.is_overfull()).flat_map(|(_, census)| &census.others);
        let by_policy = dropped.filter(|(label, _)| labels.find(label).and_then(|rank| kept[rank as usize]).is_none());
        by_rule.map(|(shown, _)| &**shown).chain(by_policy.map(|(_, shown)| shown.as_str())).collect()
    }
}
