//! Reads one sheet of an xlsx workbook, in stretches if it is large.

mod archive;
mod merged;
mod sheet;
mod shortcuts;

use std::ops::{ControlFlow, Range};
use std::path::Path;

use archive::Contents;
use calamine::{Reader, SheetType, SheetVisible};
use merged::MergedColumn;
use sheet::{Row, Workbook, for_each_row};
use shortcuts::{Leaping, Unpacked};

use super::ReadOptions;
use super::cells::{ColumnBuilder, Span};
use super::error::{Place, Problem, list};
use super::header::{self, SAMPLE_ROWS, marks_totals, refuse_totals};
use super::limits::{MAX_ROW_BYTES, TEXT_BATCH_ROWS};
use super::notation::{self, DecimalMark, Evidence};
use super::table::{Emit, Halt, Piece, Pieces, Scan, Table};
use crate::text::find_header;

/// Each stretch parses the shared strings again, so there are few.
const MAX_STRETCHES: u64 = 8;

pub struct XlsxTable {
    sheet: String,
    headers: Vec<String>,
    /// The sheet's column for the first header.
    first_column: usize,
    /// The number of the header's row, or 0 if there is none.
    header_row: u64,
    contents: Contents,
    marks: Vec<Option<DecimalMark>>,
}

impl XlsxTable {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Problem> {
        let contents = archive::verify(path)?;
        let top = choose_sheet(&mut Workbook::new(Leaping::none(path)?)?, options.sheet.as_deref())?;
        let header = header::find(&top.rows, options.columns.as_deref())?;
        if header.names.len() != top.columns.len() {
            let predicate = format!("has {} columns, but {} were named", top.columns.len(), header.names.len());
            return Err(Problem::new("ragged-row", predicate).help("give `--columns` one name for each column"));
        }
        let header_row = header.rows.checked_sub(1).map_or(0, |last| top.row_numbers[last]);
        Ok(XlsxTable {
            sheet: top.sheet,
            headers: header.names,
            first_column: top.columns.start,
            header_row,
            contents,
            marks: notation::settle(&top.evidence, true),
        })
    }

    /// Reads the rows that have these numbers.
    fn read(&self, scan: Scan, file: Leaping, numbers: Range<u64>, emit: &mut Emit) -> Result<(), Halt> {
        let mut workbook = Workbook::new(file)?;
        let merges =
            if self.contents.may_have_merges { workbook.merge_cells_by_sheet_name(&self.sheet)? } else { Vec::new() };
        let mut columns: Vec<_> = (scan.columns.iter())
            .map(|column| MergedColumn::new(self.first_column + column.index, &merges, self.header_row))
            .collect();
        let mut batch = Batch::new(scan);
        let is_own = |row: &Row| row.number > self.header_row && numbers.contains(&row.number);
        let last = for_each_row(&mut workbook, &self.sheet, &self.marks, |row| {
            if is_own(row) {
                batch.push(columns.iter_mut().map(|column| column.cell(row)));
                if batch.is_full() {
                    batch.flush(emit)?;
                }
            }
            Ok::<_, Halt>(if row.number < numbers.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        if is_own(&last) {
            let cells = last.cells(self.first_column..self.first_column + self.headers.len());
            refuse_totals(&cells, || self.marked_rows(scan.path).unwrap_or(1))
                .map_err(|problem| problem.at(Place::Row(last.number)))?;
        }
        batch.flush(emit)
    }

    /// How many rows of the sheet start with a word for totals.
    fn marked_rows(&self, path: &Path) -> Result<usize, Problem> {
        let mut count = 0;
        for_each_row(&mut Workbook::new(Leaping::none(path)?)?, &self.sheet, &[], |row| {
            count += usize::from(row.number > self.header_row && marks_totals(row.cell(self.first_column)));
            Ok::<_, Problem>(ControlFlow::Continue(()))
        })?;
        Ok(count)
    }
}

impl Table for XlsxTable {
    fn headers(&self) -> &[String] {
        &self.headers
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        let Contents { may_have_merges, sheet_bytes, held_bytes, .. } = self.contents;
        let least_bytes = (scan.sizes.part_bytes as u64 / 4).max(4 * held_bytes).max(1);
        // A merged cell may reach from one stretch into the next.
        let count = if may_have_merges { 1 } else { (sheet_bytes / least_bytes).clamp(1, MAX_STRETCHES) };
        // Without a temporary folder to unpack into, it is one stretch.
        let unpacked = (count > 1)
            .then(|| Unpacked::new(scan.path, (least_bytes as usize / 16).clamp(256, 1 << 16)))
            .and_then(Result::ok);
        let stretches = unpacked
            .as_ref()
            .map_or_else(|| Vec::from_iter(Some(0..u64::MAX)), |unpacked| unpacked.stretches(count as usize));
        let bytes = std::fs::metadata(scan.path)?.len() / stretches.len() as u64;
        Ok(Box::new(stretches.into_iter().map(move |numbers| {
            let file = unpacked
                .as_ref()
                .map_or_else(|| Leaping::none(scan.path), |unpacked| unpacked.starting_at(numbers.start))?;
            Ok(Piece { bytes, share: 1.0, read: Box::new(move |emit| self.read(scan, file, numbers, emit)) })
        })))
    }
}

/// The first rows of a sheet, cut to the columns that they use.
struct Top {
    sheet: String,
    columns: Range<usize>,
    rows: Vec<Vec<String>>,
    row_numbers: Vec<u64>,
    /// What the text in each column of the sheet shows of its decimal mark.
    evidence: Vec<Evidence>,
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
fn choose_sheet(workbook: &mut Workbook, asked_for: Option<&str>) -> Result<Top, Problem> {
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
    let (mut tables, mut others) = (Vec::new(), Vec::new());
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        match Top::read(workbook, &sheet.name)? {
            top if top.is_table() => tables.push(top.sheet),
            top if !top.rows.is_empty() => others.push(top.sheet),
            _ => {}
        }
    }
    match &(if tables.is_empty() { others } else { tables })[..] {
        [] => Err(Problem::empty()),
        [only] => Top::read(workbook, only),
        several => {
            let names = list(several.iter().map(String::as_str));
            Err(Problem::new("ambiguous-sheet", format!("has data in several sheets: {names}"))
                .help("choose one with `--sheet`"))
        }
    }
}

/// The wanted cells of the rows read since the last batch.
struct Batch {
    text: String,
    columns: Vec<(ColumnBuilder, Vec<Span>)>,
    rows: usize,
}

impl Batch {
    fn new(scan: Scan) -> Self {
        let columns = scan.columns.iter().map(|column| (ColumnBuilder::new(column.usage), Vec::new())).collect();
        Batch { text: String::new(), columns, rows: 0 }
    }

    fn push<'c>(&mut self, cells: impl Iterator<Item = &'c str>) {
        for (cell, (_, spans)) in cells.zip(&mut self.columns) {
            let start = self.text.len() as u32;
            self.text.push_str(cell);
            spans.push(start..self.text.len() as u32);
        }
        self.rows += 1;
    }

    fn is_full(&self) -> bool {
        self.rows == TEXT_BATCH_ROWS || self.text.len() + self.rows * self.columns.len() > MAX_ROW_BYTES / 4
    }

    fn flush(&mut self, emit: &mut Emit) -> Result<(), Halt> {
        let mut arrays = Vec::new();
        for (builder, spans) in &mut self.columns {
            arrays.push(builder.build(self.text.as_bytes(), spans, |_, cell| Ok(String::from_utf8_lossy(cell)))?);
            spans.clear();
        }
        self.text.clear();
        emit(arrays, std::mem::take(&mut self.rows))
    }
}
