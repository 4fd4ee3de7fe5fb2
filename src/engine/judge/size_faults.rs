//! Data with no rows, with more groups than a call may have, or with weights of an extreme size.

use super::Run;
use super::partition::Partition;
use crate::check::node::Dataset;
use crate::diagnostic::Diagnostic;
use crate::plan::Quantity;
use crate::{limits, text};

impl Run<'_> {
    pub fn empty(&self, dataset: Dataset) -> Option<Diagnostic> {
        self.sheets[dataset as usize][0]
            .cells()
            .is_empty()
            .then(|| Diagnostic::error("no-rows", "the data has no rows"))
    }

    /// An interval needs the squares of the weights, which a float must be able to hold.
    pub fn extreme_weights(&self, dataset: Dataset) -> impl Iterator<Item = Diagnostic> {
        let sampled = self.items().filter(|(rule, ..)| rule.confidence.is_some());
        sampled.filter_map(move |(_, item, plan)| {
            let sheet = self.sheets_of(plan)[dataset as usize]?;
            item.leaves_in(&self.graph.nodes, dataset).find_map(|(_, leaf)| {
                let total: f64 =
                    sheet.cells().map(sheet.sum(Quantity { weight: Some(leaf.weight?), value: None })).sum();
                let error =
                    Diagnostic::error("limit", format!("an interval cannot use weights that add up to {total:.0e}"));
                let error = error.at(self.graph.rows.origin(leaf.weight?)).help("scale them, which changes no rate");
                (total > 0.0 && !limits::TOTAL_WEIGHT.contains(&total)).then_some(error)
            })
        })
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
