//! Finds formulas that were never calculated. Libraries that write workbooks save 0, or nothing, as their results.

use std::collections::BTreeMap;

use calamine::DataRef;

use super::sheet::Workbook;
use crate::data::error::Problem;

/// The columns that have formulas in these rows, and no other result than that.
pub fn uncalculated_columns(
    workbook: &mut Workbook,
    sheet: &str,
    rows: std::ops::Range<u64>,
) -> Result<Vec<usize>, Problem> {
    let (mut cells, mut has_result) = (workbook.worksheet_cells_reader(sheet)?, BTreeMap::<usize, bool>::new());
    while let Some(cell) = cells.next_cell_with_formula_metadata()?
        && let number = u64::from(cell.pos.0) + 1
        && number < rows.end
    {
        if cell.formula.is_some() && number >= rows.start {
            let is_placeholder = matches!(cell.value, DataRef::Empty | DataRef::Int(0) | DataRef::Float(0.0));
            *has_result.entry(cell.pos.1 as usize).or_default() |= !is_placeholder;
        }
    }
    Ok(has_result.into_iter().filter(|(_, has_result)| !has_result).map(|(column, _)| column).collect())
}
