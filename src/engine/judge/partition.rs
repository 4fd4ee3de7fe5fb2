//! Divides cells into groups or strata.

use super::catalog::NO_LABEL;
use super::sheet::Sheet;
use crate::check::row::RowId;
use crate::stats::crossing::divide;

/// Cells divided by the labels of some keys, in the order of those labels.
pub struct Partition {
    pub len: usize,
    /// By key, then by part.
    pub ranks: Vec<Vec<u32>>,
    /// For each data set, the part of each of the cells.
    pub parts: [Vec<u32>; 2],
}

impl Partition {
    pub fn new(sheets: [Option<&Sheet>; 2], cells: [&[u32]; 2], keys: &[RowId]) -> Partition {
        let column = |&key: &RowId| -> Vec<u32> {
            let sides = sheets.iter().zip(cells).filter_map(|(sheet, cells)| Some((sheet.as_ref()?.ranks(key), cells)));
            sides.flat_map(|(ranks, cells)| cells.iter().map(|&cell| ranks[cell as usize])).collect()
        };
        let (mut parts, ranks) = divide(cells[0].len() + cells[1].len(), &keys.iter().map(column).collect::<Vec<_>>());
        let later = parts.split_off(cells[0].len());
        Partition { len: ranks.first().map_or(1, Vec::len), ranks, parts: [parts, later] }
    }

    pub fn key(&self, part: usize) -> impl Iterator<Item = u32> {
        self.ranks.iter().map(move |ranks| ranks[part])
    }

    /// The part that has these ranks.
    pub fn find(&self, key: &[u32]) -> Option<usize> {
        let range = self.ranks.iter().zip(key).fold(0..self.len, |range, (ranks, &rank)| {
            let within = &ranks[range.clone()];
            range.start + within.partition_point(|&r| r < rank)..range.start + within.partition_point(|&r| r <= rank)
        });
        (!range.is_empty()).then_some(range.start)
    }

    pub fn has_missing_label(&self, part: usize) -> bool {
        self.key(part).any(|rank| rank == NO_LABEL)
    }
}
