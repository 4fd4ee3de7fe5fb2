//! Stores equal kept rows once, with their frequency, so that a state is smaller to send.

use super::Accumulator;
use super::table::Table;
use crate::plan::{Kept, TablePlan};

impl Accumulator<'_> {
    /// Makes kept rows that are equal into one, if the plan is from [`crate::Policy::plan_for_parts`].
    pub fn collapse(&mut self) {
        let Some(frequency) = self.plan.graph.frequency else { return };
        for (plan, table) in self.scan.tables.iter().zip(&mut self.state.tables) {
            if let Ok(frequency) = plan.kept.binary_search(&Kept::Number(frequency)) {
                collapse(plan, table, frequency);
            }
        }
    }
}

fn collapse(plan: &TablePlan, table: &mut Table, frequency: usize) {
    let is_compared = |entry: &usize| *entry != frequency && plan.kept[*entry] != Kept::Position;
    for columns in table.kept.chunks_mut(plan.kept.len()) {
        let len = columns[frequency].len();
        let part =
            |entry: usize, row: usize| columns[entry].chunks(columns[entry].len() / len).nth(row).unwrap_or_default();
        let values = |row: usize| {
            (0..columns.len()).filter(is_compared).flat_map(move |entry| part(entry, row)).map(|value| value.to_bits())
        };
        let (mut index, hasher) = (hashbrown::HashTable::<usize>::new(), foldhash::fast::FixedState::default());
        let hash =
            |row: usize| values(row).fold(0, |hash, bits| std::hash::BuildHasher::hash_one(&hasher, hash ^ bits));
        let (mut firsts, mut times): (Vec<usize>, Vec<f64>) = (Vec::new(), Vec::new());
        for (row, occurrences) in columns[frequency].iter().enumerate().take(len) {
            let entry =
                index.entry(hash(row), |&known| values(firsts[known]).eq(values(row)), |&known| hash(firsts[known]));
            let known = *entry.or_insert(firsts.len()).get();
            if known == firsts.len() {
                firsts.push(row);
                times.push(0.0);
            }
            times[known] += occurrences;
        }
        let collapsed: Vec<Vec<f64>> = (0..columns.len())
            .map(|entry| firsts.iter().flat_map(|&row| part(entry, row)).copied().collect())
            .collect();
        columns.iter_mut().zip(collapsed).for_each(|(column, collapsed)| *column = collapsed);
        columns[frequency] = times;
    }
}
