//! Data with no rows, or with more groups than a call may have.

use super::Run;
use super::partition::Partition;
use crate::check::node::Dataset;
use crate::diagnostic::Diagnostic;
use crate::{limits, text};

impl Run<'_> {
    pub fn empty(&self, dataset: Dataset) -> Option<Diagnostic> {
        let name = if dataset == Dataset::Baseline { "the baseline" } else { "the data" };
        self.sheets[dataset as usize][0]
            .cells()
            .is_empty()
            .then(|| Diagnostic::error("no-rows", format!("{name} has no rows")))
    }

    pub fn too_many_groups(&self, dataset: Dataset) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        for (rule, item, plan) in self.items() {
            let Some(sheet) = self.sheets_of(plan)[dataset as usize].filter(|sheet| sheet.table.len() > limits::GROUPS)
            else {
                continue;
            };
            let leaves = item.leaves_in(&self.graph.nodes, dataset);
            for by in leaves.map(|(_, leaf)| &leaf.by[..]).chain([&[][..]]).collect::<std::collections::BTreeSet<_>>() {
                let columns = [by, &rule.per].concat();
                if Partition::new([Some(sheet), None], [&sheet.population(rule), &[]], &self.keys(&columns)).len
                    > limits::GROUPS
                {
                    let names = text::quoted_list(columns.iter().map(|column| &rule.names[column]));
                    let error = Diagnostic::error(
                        "limit",
                        format!(
                            "grouping by {names} makes more than {} groups",
                            text::thousands(limits::GROUPS as u64)
                        ),
                    );
                    faults.push(error.at(&item.span).help("use fewer columns, or put numbers in `bins`"));
                }
            }
        }
        faults
    }
}
