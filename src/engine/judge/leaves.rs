//! Rolls cells up into each group's value of a leaf.

use rayon::prelude::*;

use super::sheet::Sheet;
use super::stratum::{Reason, Slot, Stratum};
use super::vacuity::Vacuity;
use crate::check::node::{Leaf, Measure, NodeId, Relative};
use crate::plan::Kept;
use crate::stats::moments::{Moments, Sum};

/// What else is known of a leaf's groups.
#[derive(Default)]
pub struct Measured {
    /// The rows that the call uses.
    pub rows: Vec<f64>,
    /// Those that count towards the value, or its scarcest part.
    pub support: Vec<f64>,
    pub mixing: Vec<Option<f64>>,
    /// The least that each value could be with any scores, if that is known.
    pub floors: Vec<f64>,
    /// Whether the scores leave it nothing to measure.
    pub vacuity: Option<Vacuity>,
    /// Under `confidence`, whether the median could as well lie at another level of tied scores.
    pub has_loose_median: bool,
    /// Under `confidence`, for a value that is not a sum.
    pub influence: Option<Influence>,
}

/// How each row pulls on a value: by its weight times its pull, over its cell's denominator.
#[derive(Default)]
pub struct Influence {
    pub cells: std::collections::HashMap<u32, CellInfluence>,
}

pub struct CellInfluence {
    pub pulls: Vec<f64>,
    pub denominator: f64,
    /// Whether the cell's own weight is part of the denominator.
    pub is_counted: bool,
    pub tails: Tails,
}

/// What a per-row value may be on rows that were not seen.
#[derive(Clone, Copy, Default)]
pub struct Tails {
    pub extremes: [f64; 2],
    /// How much further it reaches above its mean than below, if it has no bounds.
    pub skew: f64,
    pub is_bounded: bool,
}

impl Tails {
    pub fn bounded(extremes: [f64; 2]) -> Tails {
        Tails { extremes, skew: 0.0, is_bounded: true }
    }

    pub fn unbounded(extremes: [f64; 2], skew: f64) -> Tails {
        Tails { extremes, skew, is_bounded: false }
    }
}

/// The cells of a leaf's groups.
pub struct Selection<'a> {
    pub sheet: &'a Sheet<'a>,
    cells: Vec<u32>,
    starts: Vec<usize>,
}

impl Selection<'_> {
    pub fn groups(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.array_windows().map(|&[start, end]| &self.cells[start..end])
    }
}

impl<'a> Stratum<'a> {
    /// The cells that a leaf uses, each with its group.
    fn used(&self, id: NodeId, leaf: &Leaf) -> impl Iterator<Item = (u32, usize)> {
        let (sheet, cells) = self.population.side(leaf.dataset);
        let (parts, meets) = (&self.groups(id).partition.parts[leaf.dataset as usize], sheet.meets(&leaf.filters));
        cells.iter().zip(parts).filter(move |(cell, _)| meets(**cell)).map(|(&cell, &group)| (cell, group as usize))
    }

    fn select(&self, id: NodeId, leaf: &Leaf) -> Selection<'a> {
        let mut used: Vec<(u32, usize)> = self.used(id, leaf).collect();
        used.sort_by_key(|&(_, group)| group);
        let starts =
            (0..=self.groups(id).partition.len).map(|group| used.partition_point(|&(_, own)| own < group)).collect();
        Selection {
            sheet: self.population.side(leaf.dataset).0,
            cells: used.into_iter().map(|(cell, _)| cell).collect(),
            starts,
        }
    }

    pub fn leaf(&self, id: NodeId, leaf: &Leaf) -> (Vec<Slot>, Measured) {
        let ((sheet, cells), groups, plan) =
            (self.population.side(leaf.dataset), self.groups(id), &self.run.plan.leaves[&id]);
        let len = groups.partition.len;
        let (formula, sum) = (plan.formula.map(|f| sheet.formula(f)), sheet.sum(plan.quantity));
        // Cells come in no order, so each group's totals lie together.
        let mut totals = vec![(0.0, 0.0, Sum::default()); len];
        for (cell, group) in self.used(id, leaf) {
            let (factor, (rows, support, total)) =
                (formula.map_or(1.0, |formula| formula[cell as usize]), &mut totals[group]);
            *rows += sheet.rows(cell);
            if factor != 0.0 {
                *support += sheet.rows(cell);
                total.add(factor * sum(cell));
            }
        }
        let (rows, support) = totals.iter().map(|&(rows, support, _)| (rows, support)).unzip();
        let mut measured = Measured { rows, support, ..Measured::default() };
        measured.influence = self
            .confidence
            .filter(|_| !matches!(leaf.measure, Measure::Rows | Measure::Sum(_)))
            .map(|_| Influence::default());
        let values: Vec<Result<f64, Reason>> = match &leaf.measure {
            Measure::Rows => measured.rows.iter().copied().map(Ok).collect(),
            Measure::Sum(_) => totals.iter().map(|(.., sum)| Ok(sum.value())).collect(),
            Measure::Variance(_) => self.variances(id, &self.select(id, leaf), &mut measured),
            Measure::Relative(Relative::Neighbours { .. }) => {
                self.individual(id, leaf, &self.select(id, leaf), &mut measured)
            }
            Measure::Relative(relative) => self.ranked(relative, leaf, &self.select(id, leaf), &mut measured),
        };

        // A group is absent if the data set lacks it, or a filter that reads only `by` columns removes it.
        let (mut present, meets) = (vec![leaf.by.is_empty(); len], sheet.meets(&plan.group_filters));
        cells
            .iter()
            .zip(&groups.partition.parts[leaf.dataset as usize])
            .for_each(|(&cell, &group)| present[group as usize] |= meets(cell));
        let slots = values.into_iter().enumerate().map(|(group, value)| match value {
            _ if !present[group] => Slot::Absent,
            Ok(value) => Slot::of(value, id, group),
            Err(reason) => Slot::undefined(reason, id, group),
        });
        (slots.collect(), measured)
    }

    fn variances(&self, id: NodeId, selection: &Selection, measured: &mut Measured) -> Vec<Result<f64, Reason>> {
        let (sheet, quantity) = (selection.sheet, self.run.plan.leaves[&id].quantity);

        let variance = |cells: &[u32]| {
            let mut all = Moments::new(1);
            cells.iter().for_each(|&cell| all.merge(sheet.spread(quantity, cell)));
            let (mean, variance) = (all.variables[0].mean(), all.product(0, 0) / all.weight);
            if let (Some(influence), Some(x)) = (&mut measured.influence, quantity.value) {
                let squares = |cell: u32| sheet.kept(Kept::Number(x), cell).iter().map(move |x| (x - mean).powi(2));
                let furthest = cells.iter().flat_map(|&cell| squares(cell)).fold(0.0, f64::max);
                let extremes = [-variance, if furthest > 0.0 { furthest - variance } else { f64::INFINITY }];
                let tails = Tails::unbounded(extremes, (furthest - 2.0 * variance).max(0.0));
                let of = |cell| CellInfluence {
                    pulls: squares(cell).map(|s| s - variance).collect(),
                    denominator: all.weight,
                    is_counted: true,
                    tails,
                };
                influence.cells.extend(cells.iter().map(|&cell| (cell, of(cell))));
            }
            if all.weight > 0.0 { Ok(variance) } else { Err(Reason::NoRows) }
        };
        selection.groups().map(variance).collect()
    }
}

/// The weighted mean of a score from 0 to 1 that each kept row has, and each row's pull on it.
pub fn mean_of_scores<S: Iterator<Item = f64>>(
    sheet: &Sheet,
    leaf: &Leaf,
    cells: &[u32],
    scores: impl Fn(u32) -> S + Sync,
    influence: Option<(&mut Influence, f64)>,
) -> Result<f64, Reason> {
    let of_cell = |&cell: &u32| {
        let (weight, mut sums) = (sheet.kept_weights(leaf.weight, cell), [Sum::default(); 2]);
        for (row, score) in scores(cell).enumerate() {
            sums[0].add(weight(row) * score);
            sums[1].add(weight(row));
        }
        sums
    };
    let (mut sum, mut total) = (Sum::default(), Sum::default());
    for [more, weight] in cells.par_iter().map(of_cell).collect::<Vec<_>>() {
        sum.merge(more);
        total.merge(weight);
    }
    let (mean, denominator) = (sum.value() / total.value(), total.value());
    if let Some((influence, inflation)) = influence {
        let pull = |score: f64| (score - mean) * inflation;
        let of = |cell| CellInfluence {
            pulls: scores(cell).map(pull).collect(),
            denominator,
            is_counted: true,
            tails: Tails::bounded([0.0, 1.0].map(pull)),
        };
        influence.cells.extend(cells.iter().map(|&cell| (cell, of(cell))));
    }
    if denominator > 0.0 { Ok(mean) } else { Err(Reason::NoRows) }
}
