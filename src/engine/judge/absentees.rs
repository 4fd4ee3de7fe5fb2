//! Names the groups of a gate that a `where` has removed whole, without being about them.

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
        let (Some(sheet), mut notes) = (self.sheets_of(&plans[0])[0], Vec::new()) else { return Vec::new() };
        for by in self.graph.unasked_groupings(rule) {
            let labels = self.absent_labels(rule, sheet, self.graph.rows.unmarked(by));
            if !labels.is_empty() {
                let (column, labels) = (&rule.names[&by], text::quoted_list(labels));
                notes.push(format!("not measured, as `where` left no rows: {labels} of `{column}`"));
            }
        }
        notes
    }

    fn absent_labels(&self, rule: &Rule, sheet: &Sheet, key: RowId) -> BTreeSet<&str> {
        let (labels, ranks) = (self.catalog.labels(key), sheet.ranks(key));
        let present = BTreeSet::from_iter(sheet.population(rule).into_iter().map(|cell| ranks[cell as usize]));
        let by_rule = ranks.iter().filter(|rank| !present.contains(rank));
        let by_rule = by_rule.filter_map(|&rank| Some(&**labels.shown.get(rank as usize)?));

        let counted = BTreeSet::from_iter(ranks);
        let is_counted = |label: &str| labels.find(label).is_some_and(|rank| counted.contains(&rank));
        let mut censuses = self.censuses(Dataset::Current);
        let dropped = censuses.find(|(plan, _)| matches!(plan.purpose, Purpose::Dropped) && plan.value == key);
        let dropped = dropped.iter().filter(|(_, census)| !census.is_overfull()).flat_map(|(_, census)| &census.others);
        by_rule.chain(dropped.filter(|(label, _)| !is_counted(label)).map(|(_, shown)| shown.as_str())).collect()
    }
}
