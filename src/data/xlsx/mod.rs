//! Reads one sheet of an xlsx workbook, in stretches if it is large.

mod archive;
mod formulas;
mod merged;
mod sheet;
mod stretches;
mod tags;
mod top;

use std::ops::{ControlFlow, Range};
use std::path::Path;

use calamine::Reader;
use formulas::uncalculated_columns;
use merged::Merges;
use sheet::{Row, Workbook, for_each_row};
use stretches::{Leaping, Unpacked};

use super::cells::{ColumnBuilder, Span};
use super::error::{Place, Problem, excerpt};
use super::header::{self, marks_totals, refuse_totals};
use super::limits::{MAX_ROW_BYTES, TEXT_BATCH_ROWS};
use super::notation::{self, DecimalMark};
use super::table::{Column, Emit, Halt, Opening, Piece, Pieces, Scan, Table};

pub struct XlsxTable {
    sheet: String,
    headers: Vec<String>,
    /// The sheet's column for the first header.
    first_column: usize,
    /// The number of the header's row, or 0 if there is none.
    header_row: u64,
    unpacked: Option<Unpacked>,
    merges: Merges,
    marks: Vec<Option<DecimalMark>>,
    /// The sheet's columns whose first formulas have no results.
    maybe_uncalculated: Vec<usize>,
}

/// A parser of the workbook, which may lack rows before the one with this number.
fn workbook_from(path: &Path, unpacked: &Option<Unpacked>, row: u64) -> Result<Workbook, Problem> {
    Ok(Workbook::new(unpacked.as_ref().map_or_else(|| Leaping::none(path), |unpacked| unpacked.starting_at(row))?)?)
}

impl XlsxTable {
    pub fn open(path: &Path, opening: Opening) -> Result<Self, Problem> {
        let archive::Contents { may_have_merges, awaits_calculation, unpacked } = archive::verify(path, opening)?;
        let mut workbook = workbook_from(path, &unpacked, 0)?;
        let top = top::choose_sheet(&mut workbook, opening.options.sheet.as_deref())?;
        let header = header::find(&top.rows, opening.options.columns.as_deref())?;
        if header.names.len() != top.columns.len() {
            let predicate = format!("has {} columns, but {} were named", top.columns.len(), header.names.len());
            return Err(Problem::new("ragged-row", predicate).help("give `--columns` one name for each column"));
        }
        let header_row = header.rows.checked_sub(1).map_or(0, |last| top.row_numbers[last]);
        let sampled = top.row_numbers.last().filter(|_| awaits_calculation).map_or(0, |last| last + 1);
        // Merges are listed after the last row.
        let merges = may_have_merges.then(|| {
            Ok::<_, Problem>(workbook_from(path, &unpacked, u64::MAX)?.merge_cells_by_sheet_name(&top.sheet)?)
        });
        Ok(XlsxTable {
            maybe_uncalculated: uncalculated_columns(&mut workbook, &top.sheet, header_row + 1..sampled)?,
            merges: Merges::new(&merges.transpose()?.unwrap_or_default(), header_row),
            sheet: top.sheet,
            headers: header.names,
            first_column: top.columns.start,
            header_row,
            unpacked,
            marks: notation::settle(&top.evidence, true),
        })
    }

    /// Reads the rows that have these numbers.
    fn read(&self, scan: Scan, numbers: Range<u64>, emit: &mut Emit) -> Result<(), Halt> {
        let mut columns: Vec<_> =
            scan.columns.iter().map(|column| self.merges.column(self.first_column + column.index)).collect();
        let (mut workbook, mut batch) = (workbook_from(scan.path, &self.unpacked, numbers.start)?, Batch::new(scan));
        let is_own = |row: &Row| row.number > self.header_row && numbers.contains(&row.number);
        let last = for_each_row(&mut workbook, &self.sheet, &self.marks, |row| {
            if is_own(row) {
                batch.push(columns.iter_mut().map(|column| column.cell(row)));
                if batch.is_full() {
                    batch.flush(emit)?;
                }
            }
            // A later row may be one that is out of order, with rows of this stretch still to come.
            Ok::<_, Halt>(if row.number == numbers.end { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        if is_own(&last) {
            let cells = last.cells(self.first_column..self.first_column + self.headers.len());
            refuse_totals(&cells, || self.marked_rows(scan.path).unwrap_or(1) == 1)
                .map_err(|problem| problem.at(Place::Row(last.number)))?;
        }
        batch.flush(emit)
    }

    /// How many rows of the sheet start with a word for totals.
    fn marked_rows(&self, path: &Path) -> Result<usize, Problem> {
        let mut count = 0;
        for_each_row(&mut workbook_from(path, &self.unpacked, 0)?, &self.sheet, &[], |row| {
            count += usize::from(row.number > self.header_row && marks_totals(row.cell(self.first_column)));
            Ok::<_, Problem>(ControlFlow::Continue(()))
        })?;
        Ok(count)
    }

    fn refuse_uncalculated(&self, scan: Scan) -> Result<(), Problem> {
        let wanted_among = |columns: &[usize]| {
            scan.columns.iter().find(|column| columns.binary_search(&(self.first_column + column.index)).is_ok())
        };
        if wanted_among(&self.maybe_uncalculated).is_none() {
            return Ok(());
        }
        let mut workbook = workbook_from(scan.path, &self.unpacked, 0)?;
        let uncalculated = uncalculated_columns(&mut workbook, &self.sheet, self.header_row + 1..u64::MAX)?;
        let Some(&Column { index, .. }) = wanted_among(&uncalculated) else { return Ok(()) };
        let predicate = format!("has formulas in `{}` that were never calculated", excerpt(&self.headers[index], 40));
        Err(Problem::new("uncalculated-formulas", predicate)
            .help("write the values instead, or have a spreadsheet program recalculate and save it"))
    }
}

impl Table for XlsxTable {
    fn headers(&self) -> &[String] {
        &self.headers
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        self.refuse_uncalculated(scan)?;
        let cuts = self.unpacked.iter().flat_map(Unpacked::cuts).filter(|&row| !self.merges.reach_into(row));
        let ends: Vec<u64> = [0].into_iter().chain(cuts).chain([u64::MAX]).collect();
        let bytes = std::fs::metadata(scan.path)?.len() / (ends.len() as u64 - 1);
        Ok(Box::new((1..ends.len()).map(move |place| {
            let numbers = ends[place - 1]..ends[place];
            Ok(Piece { bytes, share: 1.0, read: Box::new(move |emit| self.read(scan, numbers, emit)) })
        })))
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
