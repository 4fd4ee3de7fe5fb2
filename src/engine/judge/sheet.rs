//! A table as rules read it: with ranks for its keys and values for its formulas.

use std::collections::HashMap;

use arrow_buffer::ScalarBuffer;
use rayon::prelude::*;

use super::catalog::Catalog;
use crate::check::row::RowId;
use crate::check::{Graph, Rule};
use crate::engine::scan::frame::Frame;
use crate::engine::scan::index::columns_from;
use crate::engine::scan::table::Table;
use crate::engine::scan::values::Values;
use crate::plan::{Kept, Quantity, TablePlan};
use crate::stats::moments::Moments;

/// Fresh memory is slow to come by, so long columns are copied on all threads.
const VALUES_PER_COPY: usize = 1 << 19;

pub struct Sheet<'a> {
    /// Its place among the tables of its scan.
    pub index: usize,
    pub plan: &'a TablePlan,
    pub table: &'a Table,
    /// By key, then by cell.
    ranks: Vec<Vec<u32>>,
    formulas: HashMap<RowId, (ScalarBuffer<f64>, bool)>,
    frequency: Option<RowId>,
}

/// Evaluates formulas on cells with these ranks. A label comes out as its rank.
pub fn evaluate(
    graph: &Graph,
    catalog: &Catalog,
    keys: &[RowId],
    ranks: &[Vec<u32>],
    len: usize,
    formulas: &[RowId],
) -> Vec<ScalarBuffer<f64>> {
    let mut frame =
        Frame::of(len, keys.iter().zip(ranks).map(|(&key, ranks)| (key, catalog.values(graph, key, ranks))));
    let value = |&formula: &RowId| match frame.values(&graph.rows, formula) {
        Values::Labels(labels) => {
            labels.codes.iter().map(|&code| labels.texts.get(code).map_or(f64::NAN, |_| f64::from(code))).collect()
        }
        other => other.numbers(),
    };
    formulas.iter().map(value).collect()
}

impl<'a> Sheet<'a> {
    pub fn new(
        graph: &Graph,
        catalog: &Catalog,
        dataset: usize,
        index: usize,
        plan: &'a TablePlan,
        table: &'a Table,
    ) -> Self {
        let mut ranks = columns_from(&table.keys, plan.keys.len(), 0);
        for (codes, labels) in ranks.iter_mut().zip(plan.keys.iter().map(|&key| catalog.labels(key))) {
            codes.iter_mut().for_each(|code| *code = labels.rank(dataset, *code));
        }
        let values = evaluate(graph, catalog, &plan.keys, &ranks, table.len(), &plan.formulas);
        let has_gap = |values: &[f64]| values.iter().any(|x| x.is_nan());
        let formulas =
            plan.formulas.iter().zip(values).map(|(&formula, values)| (formula, (values.clone(), has_gap(&values))));
        Sheet { index, plan, table, ranks, formulas: formulas.collect(), frequency: graph.frequency }
    }

    pub fn place(&self, key: RowId) -> usize {
        self.plan.keys.binary_search(&key).expect("the plan gives a table every key that its rules read")
    }

    pub fn ranks(&self, key: RowId) -> &[u32] {
        &self.ranks[self.place(key)]
    }

    pub fn formula(&self, formula: RowId) -> &[f64] {
        &self.formulas[&formula].0
    }

    /// Whether a formula is missing in any cell.
    pub fn has_gap(&self, formula: RowId) -> bool {
        self.formulas[&formula].1
    }

    pub fn cells(&self) -> std::ops::Range<u32> {
        0..self.table.len() as u32
    }

    /// A test of whether a cell meets all these conditions.
    pub fn meets(&self, filters: &[RowId]) -> impl Fn(u32) -> bool + use<'_, 'a> {
        let filters: Vec<&[f64]> = filters.iter().map(|&filter| self.formula(filter)).collect();
        move |cell| filters.iter().all(|values| values[cell as usize] == 1.0)
    }

    pub fn rows(&self, cell: u32) -> f64 {
        self.table.rows[cell as usize]
    }

    /// Each cell's sum of a quantity.
    pub fn sum(&self, quantity: Quantity) -> impl Fn(u32) -> f64 + Copy + use<'_, 'a> {
        let (entry, width) = (self.plan.sums.binary_search(&quantity).ok(), self.plan.sums.len());
        move |cell| {
            entry.map_or_else(|| self.rows(cell), |entry| self.table.sums[cell as usize * width + entry].value())
        }
    }

    pub fn spread(&self, quantity: Quantity, cell: u32) -> &'a Moments {
        let entry = self.plan.spreads.binary_search(&quantity).expect("the plan keeps the spreads that its rules read");
        &self.table.spreads[cell as usize * self.plan.spreads.len() + entry]
    }

    pub fn kept(&self, kept: Kept, cell: u32) -> &'a [f64] {
        let entry = self.plan.kept.binary_search(&kept).expect("the plan keeps what its rules read row by row");
        &self.table.kept[cell as usize * self.plan.kept.len() + entry]
    }

    /// What some cells keep, one cell after another.
    pub fn kept_of_all(&self, kept: Kept, cells: &[u32]) -> Vec<f64> {
        let parts = Vec::from_iter(cells.iter().flat_map(|&cell| self.kept(kept, cell).chunks(VALUES_PER_COPY)));
        let mut all = vec![0.0; parts.iter().map(|part| part.len()).sum()];
        let mut rest = &mut all[..];
        let places = Vec::from_iter(parts.iter().filter_map(|part| rest.split_off_mut(..part.len())));
        places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(part));
        all
    }

    /// How many rows a cell keeps. Only a feature can have several values on a row.
    pub fn kept_len(&self, cell: u32) -> usize {
        self.plan
            .kept
            .iter()
            .find(|kept| !matches!(kept, Kept::Feature(_)))
            .map_or(0, |&kept| self.kept(kept, cell).len())
    }

    /// The cells of a rule's population.
    pub fn population(&self, rule: &Rule) -> Vec<u32> {
        let meets = self.meets(&rule.filters);
        self.cells().filter(|&cell| meets(cell)).collect()
    }

    /// For each row that a cell keeps, its weight times its frequency.
    pub fn kept_weights(&self, weight: Option<RowId>, cell: u32) -> impl Fn(usize) -> f64 + use<'a> {
        let [a, b] = [weight, self.frequency].map(|factor| factor.map(|id| self.kept(Kept::Number(id), cell)));
        move |row| a.map_or(1.0, |a| a[row]) * b.map_or(1.0, |b| b[row])
    }
}
