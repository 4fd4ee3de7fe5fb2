//! Data with no rows, with more groups than a call may have, or with weights of an extreme size.

use indexmap::IndexSet;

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
            let weights = item.leaves_in(&self.graph.nodes, dataset).filter_map(|(_, leaf)| leaf.weight);
            let total =
                |weight| sheet.cells().map(sheet.sum(Quantity { weight: Some(weight), value: None })).sum::<f64>();
            let mut totals = IndexSet::<_>::from_iter(weights).into_iter().map(|weight| (weight, total(weight)));
            let (weight, total) = totals.find(|(_, total)| *total > 0.0 && !limits::TOTAL_WEIGHT.contains(total))?;
            let error =
                Diagnostic::error("limit", format!("an interval cannot use weights that add up to {total:.0e}"));
            Some(error.at(self.graph.rows.origin(weight)).help("scale them, which changes no rate"))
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
