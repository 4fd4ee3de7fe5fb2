//! Divides cells into groups or strata.

use super::catalog::NO_LABEL;
use super::sheet::Sheet;
use crate::check::row::RowId;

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

/// Numbers the distinct rows of some columns in sorted order. Gives each row's number, and the distinct rows by column.
pub fn divide(len: usize, columns: &[Vec<u32>]) -> (Vec<u32>, Vec<Vec<u32>>) {
    let (mut parts, mut count) = (vec![0u32; len], 1);
    for column in columns {
        let width = column.iter().filter(|&&rank| rank != NO_LABEL).max().map_or(1, |&most| u64::from(most) + 2);
        let crossed =
            parts.iter().zip(column).map(|(&part, &rank)| u64::from(part) * width + u64::from(rank).min(width - 1));
        (parts, count) = renumber(crossed.collect(), count as u64 * width);
    }
    let distinct = |column: &Vec<u32>| {
        let mut distinct = vec![0; count];
        parts.iter().zip(column).for_each(|(&part, &rank)| distinct[part as usize] = rank);
        distinct
    };
    let distinct = columns.iter().map(distinct).collect();
    (parts, distinct)
}

/// Replaces each value, all below `end`, by its place among the distinct ones.
fn renumber(values: Vec<u64>, end: u64) -> (Vec<u32>, usize) {
    if end > 8 * values.len() as u64 {
        let mut distinct = values.clone();
        distinct.sort_unstable();
        distinct.dedup();
        return (
            values.iter().map(|value| distinct.partition_point(|other| other < value) as u32).collect(),
            distinct.len(),
        );
    }
    let (mut places, mut count) = (vec![0u32; end as usize], 0);
    values.iter().for_each(|&value| places[value as usize] = 1);
    places.iter_mut().for_each(|place| (*place, count) = (count, count + *place));
    (values.iter().map(|&value| places[value as usize]).collect(), count as usize)
}
