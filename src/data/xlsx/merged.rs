//! Gives every row of a cell that is merged downwards its value, which a workbook stores only for the first.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use calamine::Dimensions;

use super::sheet::Row;

/// The cells of a table that are merged downwards: the column and the row numbers of each, in order.
pub struct Merges(Vec<(usize, RangeInclusive<u64>)>);

impl Merges {
    /// Merges that start in the header or above it are no part of the data.
    pub fn new(listed: &[Dimensions], header_row: u64) -> Self {
        let mut merges: Vec<_> = (listed.iter())
            .map(|merge| (merge.start.1 as usize, u64::from(merge.start.0) + 1..=u64::from(merge.end.0) + 1))
            .filter(|(_, rows)| *rows.start() > header_row && rows.start() < rows.end())
            .collect();
        merges.sort_by_key(|(column, rows)| (*column, *rows.start()));
        Merges(merges)
    }

    /// Whether this row has a value from a row above.
    pub fn reach_into(&self, row: u64) -> bool {
        self.0.iter().any(|(_, rows)| *rows.start() < row && row <= *rows.end())
    }

    pub fn column(&self, column: usize) -> MergedColumn {
        let own =
            self.0[self.0.partition_point(|(own, _)| *own < column)..].iter().take_while(|(own, _)| *own == column);
        MergedColumn { column, merges: own.map(|(_, rows)| rows.clone()).collect(), value: String::new() }
    }
}

/// One column of a sheet, read from top to bottom.
pub struct MergedColumn {
    column: usize,
    /// The row numbers of the merged cells not yet passed.
    merges: VecDeque<RangeInclusive<u64>>,
    value: String,
}

impl MergedColumn {
    pub fn cell<'a>(&'a mut self, row: &'a Row) -> &'a str {
        while self.merges.pop_front_if(|rows| *rows.end() < row.number).is_some() {
            self.value.clear();
        }
        match self.merges.front() {
            Some(rows) if *rows.start() == row.number => row.cell(self.column).clone_into(&mut self.value),
            Some(rows) if rows.contains(&row.number) => {}
            _ => return row.cell(self.column),
        }
        &self.value
    }
}
