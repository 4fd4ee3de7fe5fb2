//! Rows divided into groups by some columns.

use super::Factor;
use crate::stats::crossing::divide;
use crate::text;

/// More groups than this are too many to compare inside a segment, so the largest are used.
pub const MOST_GROUPS: usize = 32;

/// The largest group comes first.
pub struct Grouping {
    pub names: Vec<String>,
    pub of_row: Vec<u32>,
    pub labels: Vec<String>,
    /// For each group, whether none of its labels is missing.
    pub is_known: Vec<bool>,
}

impl Grouping {
    /// Each column is its rows' codes and their labels.
    pub fn new(names: Vec<String>, columns: &[(&[u32], &[Option<String>])], rows: usize) -> Grouping {
        let (mut of_row, codes) = divide(rows, &Vec::from_iter(columns.iter().map(|(codes, _)| *codes)));
        let count = codes.first().map_or(rows.min(1), Vec::len);
        let (mut sizes, mut firsts) = (vec![0usize; count], vec![0; count]);
        for (row, &group) in of_row.iter().enumerate().rev() {
            (sizes[group as usize], firsts[group as usize]) = (sizes[group as usize] + 1, row);
        }
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&group| (std::cmp::Reverse(sizes[group]), firsts[group]));
        let mut rank = vec![0; count];
        order.iter().enumerate().for_each(|(place, &group)| rank[group] = place as u32);
        of_row.iter_mut().for_each(|group| *group = rank[*group as usize]);
        let labels_of = |group: usize| {
            columns.iter().zip(&codes).map(move |((_, labels), codes)| labels[codes[group] as usize].as_deref())
        };
        let label =
            |&group: &usize| Vec::from_iter(labels_of(group).map(|label| label.unwrap_or(text::MISSING))).join(", ");
        Grouping {
            names,
            of_row,
            labels: order.iter().map(label).collect(),
            is_known: order.iter().map(|&group| labels_of(group).all(|label| label.is_some())).collect(),
        }
    }

    /// The total frequency of each of the largest groups in each of some parts, given each row's part.
    pub fn counts<P: Copy + Into<usize>>(
        &self,
        parts: usize,
        part_of: &[P],
        frequencies: &Factor,
    ) -> Vec<[f64; MOST_GROUPS]> {
        let mut counts = vec![[0.0; MOST_GROUPS]; parts];
        for (row, &part) in part_of.iter().enumerate() {
            self.large(row).into_iter().for_each(|group| counts[part.into()][group] += frequencies.at(row));
        }
        counts
    }

    /// A row's group, unless that is not among the largest.
    #[inline]
    pub fn large(&self, row: usize) -> Option<usize> {
        Some(self.of_row[row] as usize).filter(|&group| group < MOST_GROUPS)
    }
}
