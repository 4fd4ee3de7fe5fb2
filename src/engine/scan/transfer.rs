//! A state as bytes, so that parts of a table can be counted on other machines.

use serde::{Deserialize, Serialize};

use super::table::Table;
use super::{Accumulator, State};
use crate::diagnostic::{Diagnostic, Error};
use crate::plan::{Kept, TablePlan};

/// What a state was counted by. It comes first, and keeps this layout in every version.
#[derive(Serialize, Deserialize)]
struct Stamp {
    version: String,
    plan: String,
}

impl<'p> Accumulator<'p> {
    fn stamp(&self) -> Stamp {
        Stamp { version: env!("CARGO_PKG_VERSION").into(), plan: format!("{} {:?}", self.plan.hash, self.dataset) }
    }

    /// How many bytes the rows take that rank and neighbour metrics need. All else is a few for each group.
    pub fn kept_bytes(&self) -> usize {
        self.state.tables.iter().flat_map(|table| &table.kept).map(|values| size_of_val(&values[..])).sum()
    }

    /// Makes kept rows that are equal into one, if the plan is from [`crate::Policy::plan_for_parts`].
    pub fn collapse(&mut self) {
        let Some(frequency) = self.plan.graph.frequency else { return };
        for (plan, table) in self.scan.tables.iter().zip(&mut self.state.tables) {
            if let Ok(frequency) = plan.kept.binary_search(&Kept::Number(frequency)) {
                collapse(plan, table, frequency);
            }
        }
    }

    /// Its state, for [`Self::merge_bytes`] of the same version and plan.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(&(self.stamp(), &self.state)).expect("a state has nothing that cannot be written")
    }

    /// Adds the rows of a state that was counted elsewhere, as coming after its own.
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let refuse = |why: String| {
            Error::from(
                Diagnostic::error("state", format!("a part was counted {why}"))
                    .help("use the same version, policy and columns everywhere"),
            )
        };
        let ((theirs, rest), own) = (
            postcard::take_from_bytes::<Stamp>(bytes)
                .map_err(|_| refuse("into something that is not a state".into()))?,
            self.stamp(),
        );
        if theirs.version != own.version {
            return Err(refuse(format!("by version {}, and this is {}", theirs.version, own.version)));
        }
        if theirs.plan != own.plan {
            return Err(refuse("for another plan".into()));
        }
        let state: State = postcard::from_bytes(rest).map_err(|_| refuse("into a state that is cut short".into()))?;
        self.merge(Accumulator {
            state,
            ..Accumulator::new(self.plan, self.dataset, self.scan, self.has_too_many_groups)
        });
        Ok(())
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
