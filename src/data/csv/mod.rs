//! Reads CSV and its kin. Blocks are cut at row ends by one thread at a time, and parsed in parallel.

mod dialect;
mod tokenize;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;

use dialect::Layout;
use tokenize::{Tokens, field_text};

use super::cells::{ColumnBuilder, Span, cell};
use super::error::{Problem, excerpt};
use super::header::{is_filled, marks_totals, refuse_totals};
use super::limits::{MIB, TEXT_BATCH_ROWS};
use super::notation::{self, DecimalMark, Evidence};
use super::stream::{Block, Blocks, Sample};
use super::table::{Column, Emit, Halt, Pieces, Scan, Table};
use super::{ReadOptions, Usage};

pub struct CsvTable {
    layout: Layout,
    /// Each column's decimal mark and what its own cells show of that, worked out when a cell first depends on it.
    marks: OnceLock<Vec<(Option<DecimalMark>, Evidence)>>,
    /// Worked out when a batch first ends with what may be totals. Any number of blank rows can follow the last.
    ends_with_totals: OnceLock<bool>,
}

impl Table for CsvTable {
    fn headers(&self) -> &[String] {
        &self.layout.headers
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        let blocks = self.blocks(scan.path, scan.sizes.part_bytes)?;
        Ok(blocks.into_pieces(move |block, emit| self.read_block(scan, block, emit)))
    }
}

impl CsvTable {
    pub fn open(sample: &Sample, options: &ReadOptions) -> Result<Self, Problem> {
        Ok(CsvTable {
            layout: Layout::find(sample, options)?,
            marks: OnceLock::new(),
            ends_with_totals: OnceLock::new(),
        })
    }

    fn blocks(&self, path: &Path, bytes: usize) -> Result<Blocks<impl Fn(&[u8]) -> Option<usize> + use<>>, Problem> {
        let Layout { delimiter, data_start, .. } = self.layout;
        Ok(Blocks::open(path, data_start, bytes, move |text| tokenize::last_row_end(text, delimiter))?)
    }

    fn read_block(&self, scan: Scan, block: &Block, emit: &mut Emit) -> Result<(), Halt> {
        let mut builders: Vec<_> = scan.columns.iter().map(|column| ColumnBuilder::new(column.usage)).collect();
        let mut rows = Rows::new(block, &self.layout);
        let mut spans = Vec::new();
        while rows.advance()? {
            rows.check_last_row(|| *self.ends_with_totals.get_or_init(|| self.survey_totals(scan.path)))?;
            let mut arrays = Vec::new();
            for (column, builder) in scan.columns.iter().zip(&mut builders) {
                spans.clear();
                spans.extend(rows.spans(column.index));
                arrays.push(builder.build(block.text(), &spans, |row, field| {
                    self.cell_text(field, column, scan.path)
                        .map_err(|problem| problem.at(block.place(spans[row].start as usize)))
                })?);
            }
            emit(arrays, rows.first_fields.len())?;
        }
        Ok(())
    }

    /// A field's text, with a number rewritten in plain form if the file settles how it is meant.
    fn cell_text<'t>(&self, field: &'t [u8], column: &Column, path: &Path) -> Result<Cow<'t, str>, Problem> {
        let text = field_text(field);
        if !notation::depends_on_mark(&text) {
            return Ok(text);
        }
        let (mark, own) = self.marks.get_or_init(|| self.survey_marks(path))[column.index];
        match mark {
            _ if column.usage == Usage::Verbatim && !(own.is_empty() && notation::is_ambiguous(&text)) => Ok(text),
            Some(mark) => Ok(mark.plain_form(&text).map_or(text, Cow::Owned)),
            None if column.usage.takes_numbers() && text.contains(',') && notation::is_ambiguous(&text) => {
                let (value, name) = (excerpt(&text, 40), excerpt(&self.layout.headers[column.index], 40));
                let predicate = format!("has `{value}` in `{name}`, where the comma may mark thousands or decimals");
                Err(Problem::new("ambiguous-number", predicate)
                    .help("save the numbers with a decimal point and no thousands separator"))
            }
            None => Ok(text),
        }
    }

    /// Visits batches from the top of the file until `visit` breaks. Faults are passed over, as the reading that asked
    /// for the survey reports them.
    fn survey(&self, path: &Path, mut visit: impl FnMut(&Rows) -> ControlFlow<()>) {
        for block in self.blocks(path, MIB).into_iter().flatten().flatten() {
            let mut rows = Rows::new(&block, &self.layout);
            while rows.advance().unwrap_or(false) {
                if visit(&rows).is_break() {
                    return;
                }
            }
        }
    }

    /// Looks until some batch shows a decimal mark.
    fn survey_marks(&self, path: &Path) -> Vec<(Option<DecimalMark>, Evidence)> {
        let mut columns = vec![Evidence::default(); self.layout.headers.len()];
        self.survey(path, |rows| {
            for (index, evidence) in columns.iter_mut().enumerate() {
                rows.spans(index).for_each(|span| evidence.observe(&rows.text(&span)));
            }
            if columns.iter().all(|evidence| evidence.is_empty()) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        // Between commas, a quoted `1,2` is as likely a list of codes, and must not make another column's 1.234 1234.
        notation::settle(&columns, self.layout.delimiter != b',').into_iter().zip(columns).collect()
    }

    /// Whether the last row of the file, and no other, starts with a word for totals.
    fn survey_totals(&self, path: &Path) -> bool {
        let mut from_first_marked = 0;
        self.survey(path, |rows| {
            from_first_marked +=
                rows.spans(0).skip_while(|span| from_first_marked == 0 && !marks_totals(&rows.text(span))).count();
            if from_first_marked > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        from_first_marked == 1
    }
}

/// The rows of a block, a batch at a time, with blank ones skipped and the rest checked.
struct Rows<'a> {
    block: &'a Block,
    layout: &'a Layout,
    position: usize,
    tokens: Tokens,
    /// The first field of each row of the batch.
    first_fields: Vec<usize>,
}

impl<'a> Rows<'a> {
    fn new(block: &'a Block, layout: &'a Layout) -> Self {
        Rows { block, layout, position: 0, tokens: Tokens::default(), first_fields: Vec::new() }
    }

    /// Moves to the next batch, if there is one.
    fn advance(&mut self) -> Result<bool, Problem> {
        let (text, width) = (self.block.text(), self.layout.headers.len());
        self.first_fields.clear();
        if self.position == text.len() {
            return Ok(false);
        }
        self.tokens.scan(text, self.position, self.layout.delimiter, TEXT_BATCH_ROWS);
        for fields in self.tokens.rows() {
            if fields.clone().all(|field| is_blank(cell(text, &self.tokens.span(field)))) {
                continue;
            }
            if fields.len() != width {
                let start = self.tokens.span(fields.start).start as usize;
                return Err(ragged_row(fields.len(), width, self.layout.delimiter).at(self.block.place(start)));
            }
            self.first_fields.push(fields.start);
        }
        if let Some(at) = self.tokens.unclosed_quote {
            return Err(unclosed_quote().at(self.block.place(at)));
        }
        self.position = self.tokens.end();
        Ok(true)
    }

    fn check_last_row(&self, ends_with_totals: impl FnOnce() -> bool) -> Result<(), Problem> {
        let is_marked = |first: &&usize| marks_totals(&self.text(&self.tokens.span(**first)));
        let Some(&last) = self.first_fields.last().filter(is_marked) else { return Ok(()) };
        let text_of = |field| self.text(&self.tokens.span(field)).into_owned();
        let cells: Vec<_> = (last..last + self.layout.headers.len()).map(text_of).collect();
        refuse_totals(&cells, ends_with_totals)
            .map_err(|problem| problem.at(self.block.place(self.tokens.span(last).start as usize)))
    }

    fn spans(&self, column: usize) -> impl Iterator<Item = Span> {
        self.first_fields.iter().map(move |first| self.tokens.span(first + column))
    }

    fn text(&self, span: &Span) -> Cow<'a, str> {
        field_text(cell(self.block.text(), span))
    }
}

#[inline]
fn is_blank(field: &[u8]) -> bool {
    match field {
        [] => true,
        [b'#'..=b'~', ..] | [b'"', b'#'..=b'~', ..] => false,
        _ => !is_filled(&field_text(field)),
    }
}

fn ragged_row(found: usize, expected: usize, delimiter: u8) -> Problem {
    let (noun, delimiter) = (if found == 1 { "field" } else { "fields" }, delimiter.escape_ascii());
    let advice = if found > expected {
        format!("put quotes around a value that holds `{delimiter}`")
    } else {
        "check whether the row or the file was cut short".to_string()
    };
    Problem::new("ragged-row", format!("has {found} {noun} instead of {expected}"))
        .help(format!("{advice}; if `{delimiter}` is not the separator, give it with `--delimiter`"))
}

fn unclosed_quote() -> Problem {
    Problem::new("unclosed-quote", "opens a quote that is not closed at the end of its field")
        .help("close it, and write a quote inside a quoted field as two")
}
