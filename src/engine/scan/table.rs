//! The cells of one table: for each combination of keys, what the plan says to keep of its rows.

use std::collections::BTreeMap;
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::index::{Index, Keys, columns_from};
use crate::plan::{Kept, TablePlan};
use crate::stats::moments::{Moments, Sum};

/// The codes of a key, after 0 for false and 1 for true.
pub const MISSING: u32 = 2;
pub const UNREADABLE: u32 = 3;
/// A label's code is this plus the number of its spelling.
pub const FIRST_LABEL: u32 = 4;

/// A feature's value is a number, or a NaN that carries the code of a label or of none.
pub fn feature_of(code: u32) -> f64 {
    f64::from_bits(f64::NAN.to_bits() | u64::from(code))
}

pub fn label_of(feature: f64) -> Option<u32> {
    Some(feature.to_bits() as u32).filter(|&code| feature.is_nan() && code >= FIRST_LABEL)
}

/// Each field holds the same number of entries for every cell, one cell after another.
#[derive(Default, Serialize, Deserialize)]
pub struct Table {
    pub keys: Vec<u32>,
    /// With their frequencies.
    pub rows: Vec<f64>,
    /// The position of each cell's first row.
    pub first: Vec<u64>,
    pub sums: Vec<Sum>,
    pub spreads: Vec<Moments>,
    pub joint: Vec<Moments>,
    pub kept: Vec<Vec<f64>>,
    /// By cell and key: why that key is missing on the cell's first row.
    pub causes: BTreeMap<(u32, u32), Cause>,
    #[serde(skip)]
    index: Index,
}

impl Table {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn key(&self, plan: &TablePlan, cell: usize) -> &[u32] {
        &self.keys[cell * plan.keys.len()..][..plan.keys.len()]
    }

    /// The cell of each of `count` keys, which are given by column. `position` gives where each first occurs.
    pub fn cells(
        &mut self,
        plan: &TablePlan,
        columns: &[Vec<u32>],
        count: usize,
        position: impl Fn(usize) -> u64,
    ) -> Vec<u32> {
        let mut keys = Keys { codes: &mut self.keys, width: plan.keys.len(), cells: self.first.len() };
        let cells = self.index.cells(&mut keys, columns, count);
        for (place, &cell) in cells.iter().enumerate() {
            if cell as usize == self.first.len() {
                self.first.push(position(place));
            }
        }
        self.fill(plan);
        cells
    }

    /// Gives the new cells their empty entries.
    fn fill(&mut self, plan: &TablePlan) {
        let cells = self.first.len();
        self.rows.resize(cells, 0.0);
        self.sums.resize(cells * plan.sums.len(), Sum::default());
        self.spreads.resize_with(cells * plan.spreads.len(), || Moments::new(1));
        self.joint.resize_with(cells * usize::from(plan.joint), || Moments::new(plan.sums.len()));
        self.kept.resize_with(cells * plan.kept.len(), Vec::new);
    }

    /// Moves in what another table has counted, of the rows that come after this one's `offset` rows. `codes` has what
    /// each of its codes is here. `cells` has the same for the cells that it has handed over before, and gets the rest.
    pub fn absorb(&mut self, plan: &TablePlan, other: &mut Table, offset: u64, codes: &[u32], cells: &mut Vec<u32>) {
        let known = cells.len();
        let mut keys = columns_from(&other.keys, plan.keys.len(), known);
        keys.iter_mut().flatten().for_each(|code| *code = codes[*code as usize]);
        cells.extend(self.cells(plan, &keys, other.len() - known, |new| other.first[known + new] + offset));
        for ((from, key), cause) in take(&mut other.causes) {
            self.causes.entry((cells[from as usize], key)).or_insert(cause);
        }
        let (rows, cells) = (&mut self.rows[..], &cells[..]);
        cells.iter().zip(&mut other.rows).for_each(|(&cell, theirs)| rows[cell as usize] += take(theirs));
        let pairs = |width: usize| {
            (0..width).flat_map(move |entry| {
                cells.iter().enumerate().map(move |(from, &cell)| (cell as usize * width + entry, from * width + entry))
            })
        };

        pairs(plan.sums.len()).for_each(|(own, theirs)| self.sums[own].merge(take(&mut other.sums[theirs])));
        pairs(plan.spreads.len()).for_each(|(own, theirs)| self.spreads[own].absorb(&mut other.spreads[theirs]));
        pairs(usize::from(plan.joint)).for_each(|(own, theirs)| self.joint[own].absorb(&mut other.joint[theirs]));
        for (own, theirs) in pairs(plan.kept.len()) {
            let mut values = take(&mut other.kept[theirs]);
            match plan.kept[own % plan.kept.len()] {
                Kept::Number(_) => {}
                Kept::Position => values.iter_mut().for_each(|position| *position += offset as f64),
                Kept::Feature(_) => values
                    .iter_mut()
                    .for_each(|x| *x = label_of(*x).map_or(*x, |code| feature_of(codes[code as usize]))),
            }
            if self.kept[own].is_empty() { self.kept[own] = values } else { self.kept[own].append(&mut values) }
        }
    }
}
