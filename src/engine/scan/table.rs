//! The cells of one table: for each combination of keys, what the plan says to keep of its rows.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::mem::take;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::values::gather;
use crate::plan::{Kept, TablePlan};
use crate::stats::moments::{Moments, Sum};
use crate::vector::{PREFETCHED, prefetch};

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
    index: HashTable<u32>,
}

#[inline]
fn hash(key: &[u32]) -> u64 {
    key.iter().fold(0, |hash, &code| FixedState::default().hash_one(hash ^ u64::from(code)))
}

/// One of some keys that stand one after another.
#[inline]
fn key_at(keys: &[u32], width: usize, place: usize) -> &[u32] {
    &keys[place * width..][..width]
}

const UNKNOWN: u32 = u32::MAX;

impl Table {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn key(&self, plan: &TablePlan, cell: usize) -> &[u32] {
        key_at(&self.keys, plan.keys.len(), cell)
    }

    /// The cell of each of some keys, which stand one after another. `position` gives where each first occurs.
    pub fn cells(&mut self, plan: &TablePlan, keys: &[u32], count: usize, position: impl Fn(usize) -> u64) -> Vec<u32> {
        let width = plan.keys.len();
        let key = |place: usize| key_at(keys, width, place);
        let Table { keys: own, index, first, .. } = self;
        let rehash = |own: &[u32], cell: u32| hash(key_at(own, width, cell as usize));
        // Growing reads every key again, so it is done in few steps.
        index.reserve(count.saturating_sub(index.len()), |&cell| rehash(own, cell));
        // A table that was sent from elsewhere has no index yet.
        for cell in index.len() as u32..first.len() as u32 {
            index.insert_unique(rehash(own, cell), cell, |&cell| rehash(own, cell));
        }
        let (mut cells, mut hashes) = (Vec::with_capacity(count), [0; PREFETCHED]);
        for start in (0..count).step_by(PREFETCHED) {
            let hashes = &mut hashes[..PREFETCHED.min(count - start)];
            // Each loop asks for the memory that the next one reads, and guesses a cell by its hash alone.
            for (place, hashed) in (start..).zip(&mut *hashes) {
                *hashed = hash(key(place));
                prefetch(index.find(*hashed, |_| true));
            }
            cells.extend(hashes.iter().map(|&hash| {
                let guess = *index.find(hash, |_| true).unwrap_or(&UNKNOWN);
                prefetch(own.get((guess as usize).saturating_mul(width)));
                guess
            }));
            for ((place, cell), &hash) in (start..).zip(&mut cells[start..]).zip(&*hashes) {
                let is_same =
                    |cell: &u32| key_at(own, width, *cell as usize).iter().zip(key(place)).all(|(a, b)| a == b);
                if *cell == UNKNOWN || !is_same(cell) {
                    let new = first.len() as u32;
                    *cell = *index.entry(hash, is_same, |&cell| rehash(own, cell)).or_insert(new).get();
                    if *cell == new {
                        own.extend(key(place).iter().copied());
                        first.push(position(place));
                    }
                }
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
        let keys = gather(codes, &other.keys[known * plan.keys.len()..]);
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
