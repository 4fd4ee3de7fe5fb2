//! Chooses the sheet to read, by the first rows of each.

use std::ops::{ControlFlow, Range};

use calamine::{Reader, SheetType, SheetVisible};

use super::sheet::{Row, Workbook, for_each_row};
use crate::data::error::{Problem, list};
use crate::data::header::SAMPLE_ROWS;
use crate::data::limits::MAX_ROW_BYTES;
use crate::data::notation::Evidence;
use crate::text::find_header;

/// The first rows of a sheet, cut to the columns that they use.
pub struct Top {
    pub sheet: String,
    pub columns: Range<usize>,
    pub rows: Vec<Vec<String>>,
    pub row_numbers: Vec<u64>,
    /// What the text in each column of the sheet shows of its decimal mark.
    pub evidence: Vec<Evidence>,
}

impl Top {
    fn read(workbook: &mut Workbook, sheet: &str) -> Result<Top, Problem> {
        let (mut rows, mut row_numbers, mut bytes) = (Vec::new(), Vec::new(), 0);
        let (mut start, mut end) = (usize::MAX, 0);
        let mut evidence = Vec::new();
        for_each_row(workbook, sheet, &[], |row: &Row| {
            let (first, last) = row.extent();
            (start, end) = (start.min(first), end.max(last + 1));
            evidence.resize(end, Evidence::default());
            row.text_columns.iter().for_each(|&column| evidence[column].observe(row.cell(column)));
            let cells = row.cells(0..last + 1);
            bytes += cells.iter().map(String::len).sum::<usize>();
            rows.push(cells);
            row_numbers.push(row.number);
            let is_enough = rows.len() == SAMPLE_ROWS || bytes > MAX_ROW_BYTES;
            Ok::<_, Problem>(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        for row in &mut rows {
            row.resize(end, String::new());
            row.drain(..start);
        }
        Ok(Top { sheet: sheet.to_string(), columns: start.min(end)..end, rows, row_numbers, evidence })
    }

    /// A sheet of notes has one column or one row.
    fn is_table(&self) -> bool {
        self.columns.len() > 1 && self.rows.len() > 1
    }
}

/// The sheet asked for, else the only visible one that holds a table, else the only one with anything in it.
pub fn choose_sheet(workbook: &mut Workbook, asked_for: Option<&str>) -> Result<Top, Problem> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(name) = asked_for {
        let names: Vec<_> = sheets.into_iter().map(|sheet| sheet.name).collect();
        let index = find_header(name, &names).map_err(|_| {
            Problem::new("unknown-sheet", format!("has no sheet `{name}`"))
                .help(format!("give `--sheet` one of {}", list(names.iter().map(String::as_str))))
        })?;
        return Top::read(workbook, &names[index]);
    }
    let (mut tables, mut others, mut last) = (Vec::new(), Vec::new(), None);
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let top = Top::read(workbook, &sheet.name)?;
        if top.is_table() || tables.is_empty() && !top.rows.is_empty() {
            if top.is_table() { &mut tables } else { &mut others }.push(top.sheet.clone());
            last = Some(top);
        }
    }
    match &(if tables.is_empty() { others } else { tables })[..] {
        [] | [_] => last.ok_or_else(Problem::empty),
        several => {
            let names = list(several.iter().map(String::as_str));
            Err(Problem::new("ambiguous-sheet", format!("has data in several sheets: {names}"))
                .help("choose one with `--sheet`"))
        }
    }
}
