//! The columns that were gathered, and the groups that they make.

use crate::check::row::RowId;
use crate::engine::Series;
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
        let (mut sizes, mut all) =
            (indexmap::IndexMap::<Vec<u32>, usize, foldhash::fast::RandomState>::default(), Vec::with_capacity(rows));
        let (codes, mut key): (Vec<_>, Vec<u32>) = (columns_of().map(|(codes, _)| codes).collect(), Vec::new());
        for row in 0..rows {
            key.splice(.., codes.iter().map(|codes| codes[row]));
            let group = sizes.get_index_of(&key).unwrap_or_else(|| sizes.insert_full(key.clone(), 0).0);
            sizes[group] += 1;
            all.push(group as u32);
        }
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &group)| rank[group] = place as u32);
        all.iter_mut().for_each(|group| *group = rank[*group as usize]);
        let keys: Vec<&Vec<u32>> = sizes.keys().collect();
        let label = |&group: &usize| {
            let labels = columns_of()
                .zip(keys[group])
                .map(|((_, labels), &code)| labels[code as usize].as_deref().unwrap_or(text::MISSING));
            labels.collect::<Vec<_>>().join(", ")
        };
        Grouping {
            names: columns.iter().map(|(_, name)| name.clone()).collect(),
            of_row: all.iter().map(|&group| ((group as usize) < MOST_GROUPS).then_some(group as u8)).collect(),
            labels: order.iter().map(label).collect(),
            is_known: order
                .iter()
                .map(|&group| columns_of().zip(keys[group]).all(|((_, labels), &code)| labels[code as usize].is_some()))
                .collect(),
            all,
        }
    }
}
