//! Streams the rows of one sheet as text.

use std::fmt::Write;
use std::ops::ControlFlow;

use calamine::{DataRef, Xlsx};

use super::stretches::Leaping;
use crate::data::error::{Place, Problem};
use crate::data::header::is_filled;
use crate::data::limits::MAX_ROW_BYTES;
use crate::data::notation::DecimalMark;

/// The width of a sheet in Excel.
const MAX_SHEET_COLUMNS: usize = 16_384;

pub type Workbook = Xlsx<Leaping>;

/// For each column, the decimal mark by which numbers stored as text are rewritten.
type Marks = [Option<DecimalMark>];

/// A row with something in it.
#[derive(Default)]
pub struct Row {
    /// Counted from 1, as a spreadsheet shows it.
    pub number: u64,
    text: String,
    /// Each filled cell's column and its end in `text`, from left to right.
    ends: Vec<(usize, usize)>,
    /// The columns of the cells stored as text. Only these can hold a decimal comma or thousands separators.
    pub text_columns: Vec<usize>,
}

impl Row {
    /// The columns of the first and last filled cells.
    pub fn extent(&self) -> (usize, usize) {
        let column = |entry: Option<&(usize, usize)>| entry.map_or(0, |entry| entry.0);
        (column(self.ends.first()), column(self.ends.last()))
    }

    pub fn cell(&self, column: usize) -> &str {
        let Ok(index) = self.ends.binary_search_by_key(&column, |entry| entry.0) else { return "" };
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before].1)..self.ends[index].1]
    }

    pub fn cells(&self, columns: std::ops::Range<usize>) -> Vec<String> {
        columns.map(|column| self.cell(column).to_string()).collect()
    }

    fn push(&mut self, column: usize, value: &DataRef, marks: &Marks) -> Result<(), Problem> {
        if column >= MAX_SHEET_COLUMNS || self.ends.last().is_some_and(|last| last.0 >= column) {
            return Err(Problem::corrupt("its cells are out of order"));
        }
        let start = self.text.len();
        write_value(&mut self.text, value).map_err(Problem::corrupt)?;
        if self.text.len() > MAX_ROW_BYTES {
            return Err(Problem::row_too_long().at(Place::Row(self.number)));
        }
        if matches!(value, DataRef::String(_) | DataRef::SharedString(_)) && is_filled(&self.text[start..]) {
            self.text_columns.push(column);
            if let Some(Some(mark)) = marks.get(column)
                && let Some(plain) = mark.plain_form(&self.text[start..])
            {
                self.text.replace_range(start.., &plain);
            }
        }
        if is_filled(&self.text[start..]) {
            self.ends.push((column, self.text.len()));
        } else {
            self.text.truncate(start);
        }
        Ok(())
    }
}

/// Passes each row that is not blank to `visit`, until it breaks. Returns the last row visited.
pub fn for_each_row<E: From<Problem>>(
    workbook: &mut Workbook,
    sheet: &str,
    marks: &Marks,
    mut visit: impl FnMut(&Row) -> Result<ControlFlow<()>, E>,
) -> Result<Row, E> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(Problem::from)?;
    let (mut row, mut visited) = (Row::default(), Row::default());
    loop {
        let cell = cells.next_cell().map_err(Problem::from)?;
        let number = cell.as_ref().map(|cell| u64::from(cell.get_position().0) + 1);
        if number.is_some_and(|number| number < row.number) {
            return Err(Problem::corrupt("its rows are out of order").into());
        }
        if number != Some(row.number) && !row.ends.is_empty() {
            if visit(&row)?.is_break() {
                return Ok(row);
            }
            std::mem::swap(&mut row, &mut visited);
            row.text.clear();
            row.ends.clear();
            row.text_columns.clear();
        }
        let (Some(cell), Some(number)) = (cell, number) else { return Ok(visited) };

        row.number = number;
        let column = cell.get_position().1 as usize;
        row.push(column, cell.get_value(), marks)?;
    }
}

/// Numbers are written so that they read back exactly, and dates in ISO 8601 form. An error such as `#N/A` is missing.
fn write_value(text: &mut String, value: &DataRef) -> std::fmt::Result {
    match value {
        DataRef::Empty | DataRef::Error(_) => Ok(()),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => text.write_str(zmij::Buffer::new().format(*number).trim_end_matches(".0")),
        DataRef::Bool(flag) => write!(text, "{flag}"),
        DataRef::SharedString(string) => text.write_str(string),
        DataRef::String(string) | DataRef::DateTimeIso(string) | DataRef::DurationIso(string) => text.write_str(string),
        DataRef::DateTime(stamp) => match stamp.as_datetime().filter(|_| stamp.is_datetime()) {
            None => write!(text, "{}", stamp.as_f64()),
            Some(moment) if stamp.as_f64() < 1.0 => write!(text, "{}", moment.time()),
            Some(moment) if stamp.as_f64().fract() == 0.0 => write!(text, "{}", moment.date()),
            Some(moment) => write!(text, "{}T{}", moment.date(), moment.time()),
        },
    }
}
