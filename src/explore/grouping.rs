//! The columns that were gathered, and the groups that they make.

use crate::check::row::RowId;
use crate::engine::{Series, number_distinct};
use crate::plan::Kept;
use crate::text;

/// More groups than this are too many to compare inside a segment, so the largest are used.
pub const MOST_GROUPS: usize = 32;

/// Rows divided by some columns. The largest group comes first.
pub struct Grouping {
    pub names: Vec<String>,
    /// Each row's group, unless that is not among the largest.
    pub of_row: Vec<Option<u8>>,
    /// The same for all groups.
    pub all: Vec<u32>,
    pub labels: Vec<String>,
    /// For each group, whether none of its labels is missing.
    pub is_known: Vec<bool>,
}

/// The gathered series, by expression.
pub struct Gathered(pub indexmap::IndexMap<Kept, Vec<Series>>);

impl Gathered {
    pub fn series(&self, id: RowId) -> &Series {
        &self.0[&Kept::Feature(id)][0]
    }

    /// With 0 where a value is missing, as a kept number has.
    pub fn numbers(&self, kept: Kept) -> Vec<f64> {
        match &self.0[&kept][0] {
            Series::Numbers(values) => values.clone(),
            Series::Labels { codes, .. } => vec![0.0; codes.len()],
        }
    }

    pub fn grouping(&self, columns: &[(RowId, String)], rows: usize) -> Grouping {
        let columns_of = || {
            columns.iter().filter_map(|(id, _)| {
                if let Series::Labels { codes, labels } = self.series(*id) { Some((codes, labels)) } else { None }
            })
        };
        let (mut all, mut count) = (vec![0; rows], 1);
        for (codes, labels) in columns_of() {
            let crossed = all.iter().zip(codes).map(|(&group, &code)| group as usize * labels.len() + code as usize);
            (all, count) = if count == 1 {
                (codes.clone(), labels.len())
            } else {
                let (groups, distinct) = number_distinct(crossed);
                (groups, distinct.len())
            };
        }
        let (mut sizes, mut firsts) = (vec![0usize; count], vec![0; count]);
        for (row, &group) in all.iter().enumerate().rev() {
            (sizes[group as usize], firsts[group as usize]) = (sizes[group as usize] + 1, row);
        }
        let mut order: Vec<usize> = (0..count).filter(|&group| sizes[group] > 0).collect();
        order.sort_by_key(|&group| (std::cmp::Reverse(sizes[group]), firsts[group]));
        let mut rank = vec![0; count];
        order.iter().enumerate().for_each(|(place, &group)| rank[group] = place as u32);
        all.iter_mut().for_each(|group| *group = rank[*group as usize]);
        let labels_of = |group: usize| {
            let first = firsts[group];
            columns_of().map(move |(codes, labels)| labels[codes[first] as usize].as_deref())
        };
        let label =
            |&group: &usize| Vec::from_iter(labels_of(group).map(|label| label.unwrap_or(text::MISSING))).join(", ");
        Grouping {
            names: columns.iter().map(|(_, name)| name.clone()).collect(),
            of_row: all.iter().map(|&group| ((group as usize) < MOST_GROUPS).then_some(group as u8)).collect(),
            labels: order.iter().map(label).collect(),
            is_known: order.iter().map(|&group| labels_of(group).all(|label| label.is_some())).collect(),
            all,
        }
    }
}
