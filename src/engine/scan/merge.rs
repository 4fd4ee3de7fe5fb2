//! Adds the counts of one accumulator to another's.

use std::mem::take;

use super::Accumulator;
use super::table::Table;
use crate::data::Interner;

/// An accumulator may know this many labels or cells for each row of a part, and still be worth using again.
const MOST_KNOWN_PER_ROW: u64 = 8;

/// What an accumulator's codes and cells are in the one that takes its counts.
#[derive(Default)]
pub struct HandedOver {
    codes: Vec<u32>,
    /// By table.
    cells: Vec<Vec<u32>>,
}

impl<'p> Accumulator<'p> {
    /// Adds the rows of another accumulator of the same plan, as coming after this one's.
    ///
    /// # Panics
    /// If the other accumulator is of another plan.
    pub fn merge(&mut self, other: Accumulator<'p>) {
        self.absorb(other);
    }

    /// Merges, and may give the other back with no rows, to count a later part for this accumulator alone. It still
    /// knows its labels and cells, and finding those anew would be most of the work on many groups.
    pub(crate) fn absorb(&mut self, mut other: Accumulator<'p>) -> Option<Accumulator<'p>> {
        assert!(std::ptr::eq(self.scan, other.scan), "only accumulators of one plan can be merged");
        if self.state.halted {
            return None;
        }
        self.files.append(&mut other.files);
        self.has_model |= other.has_model;
        if self.state.rows == 0 {
            (self.state, self.frame, self.next_count) = (other.state, other.frame, other.next_count);
            let columns = self.state.tables.iter_mut().flat_map(|table| &mut table.kept);
            columns.for_each(|column| column.reserve_exact(self.room.saturating_sub(column.len())));
            return None;
        }
        let (own, theirs, HandedOver { codes, cells }) = (&mut self.state, &mut other.state, &mut other.handed_over);
        own.spellings.merge(&theirs.spellings, codes);
        cells.resize(own.tables.len(), Vec::new());
        for (place, plan) in self.scan.tables.iter().enumerate() {
            own.tables[place].absorb(plan, &mut theirs.tables[place], own.rows, codes, &mut cells[place]);
        }
        for ((plan, census), theirs) in self.scan.censuses.iter().zip(&mut own.censuses).zip(&mut theirs.censuses) {
            census.merge(plan, take(theirs));
        }
        let rows = take(&mut theirs.rows);
        (own.rows, own.halted, own.unusable) = (own.rows + rows, theirs.halted, theirs.unusable.take());
        take(&mut theirs.widths).into_iter().for_each(|(column, width)| self.expect_width(column, width));
        self.check_limits();

        let known = theirs.tables.iter().map(Table::len).fold(codes.len(), usize::max);
        // What an earlier part left in a dictionary could change the order of a sum.
        other.interners.fill_with(Interner::default);
        // Cells without rows are no groups, so the count of groups is left to this accumulator.
        other.next_count = usize::MAX;
        (known as u64 <= MOST_KNOWN_PER_ROW * rows).then_some(other)
    }
}
