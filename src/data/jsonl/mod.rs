//! Reads JSON Lines: one object on each line, whose keys are the columns.

mod scan;

use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, ListArray};
use foldhash::HashMap;
use indexmap::IndexSet;
use memchr::memchr2_iter;
use scan::{Invalid, Members, text_of};

use super::cells::{ColumnBuilder, Span, cell};
use super::error::{Problem, excerpt};
use super::limits::{MAX_COLUMNS, MIB, TEXT_BATCH_ROWS};
use super::stream::{Block, Blocks, last_line_end};
use super::table::{Emit, Halt, Pieces, Scan, Table};
use crate::text::{HeaderIndex, fold};

/// How much of the file is searched for keys.
const KEY_SAMPLE_BYTES: usize = MIB;
/// Bounds a batch's spans when a file of short lines has thousands of keys between them.
const MAX_BATCH_CELLS: usize = 1 << 20;

pub struct JsonTable {
    headers: Vec<String>,
}

impl JsonTable {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let mut keys = IndexSet::new();
        for block in Blocks::open(path, 0, KEY_SAMPLE_BYTES, last_line_end)? {
            let block = block?;
            learn_keys(&block, &mut keys)?;
            if !keys.is_empty() {
                refuse_whole_table(&block)?;
                return Ok(JsonTable { headers: keys.into_iter().collect() });
            }
        }
        Err(Problem::empty())
    }
}

fn learn_keys(block: &Block, keys: &mut IndexSet<String>) -> Result<(), Problem> {
    let mut order = KeyOrder::default();
    for (start, text) in lines(block) {
        let learn = |key: &str| _ = keys.insert(key.to_string());
        order.read_line(text, start, learn, |_, _| ()).map_err(|Invalid| not_an_object(block, start))?;
        if keys.len() > MAX_COLUMNS {
            return Err(Problem::too_many_columns());
        }
    }
    Ok(())
}

/// pandas' `to_json` writes a whole table as one object, which would be one row with a column in each cell.
fn refuse_whole_table(block: &Block) -> Result<(), Problem> {
    let mut lines = lines(block);
    let (Some((start, text)), None) = (lines.next(), lines.next()) else { return Ok(()) };
    let mut starts = Vec::new();
    let visit = |(), value| starts.extend(cell(text, &value).first());
    KeyOrder::default().read_line(text, start, |_| (), visit).map_err(|Invalid| not_an_object(block, start))?;
    let are_nested = starts.len() > 1 && starts.iter().all(|start| b"{[".contains(start));
    let problem = Problem::new("unsupported-format", "is a whole table in one JSON object, not JSON Lines");
    if are_nested { Err(problem.help("write it with `orient=\"records\", lines=True`, or as Parquet")) } else { Ok(()) }
}

impl Table for JsonTable {
    fn headers(&self) -> &[String] {
        &self.headers
    }

    fn refuse_unlisted(&self, path: &Path) -> Result<(), Problem> {
        let (mut keys, headers) = (IndexSet::new(), HeaderIndex::new(&self.headers));
        Blocks::open(path, 0, KEY_SAMPLE_BYTES, last_line_end)?.try_for_each(|block| learn_keys(&block?, &mut keys))?;
        let Some(late) = keys.iter().find(|key| headers.find(key).is_err()) else { return Ok(()) };
        Err(Problem::new("column-absent", format!("has the key `{}` only far from its start", excerpt(late, 40)))
            .help("add it to the first line, as `null`"))
    }

    fn pieces<'a>(&'a self, scan: Scan<'a>) -> Result<Pieces<'a>, Problem> {
        let (wanted, places) = scan.projection();
        let slot = |index: usize| wanted.binary_search(&index).ok();
        let reader = Reader {
            scan,
            exact: self.headers.iter().enumerate().map(|(index, key)| (key.as_str(), slot(index))).collect(),
            folded: wanted.iter().enumerate().map(|(slot, &index)| (fold(&self.headers[index]), slot)).collect(),
            names: wanted.iter().map(|&index| self.headers[index].as_str()).collect(),
            places,
        };
        let blocks = Blocks::open(scan.path, 0, scan.sizes.part_bytes, last_line_end)?;
        Ok(blocks.into_pieces(move |block, emit| reader.read(block, emit)))
    }
}

/// Gathers the values of each distinct wanted column in a slot.
struct Reader<'a> {
    scan: Scan<'a>,
    exact: HashMap<&'a str, Option<usize>>,
    /// For spellings of a key that first appear further down the file.
    folded: HashMap<String, usize>,
    names: Vec<&'a str>,
    /// The slot of each wanted column.
    places: Vec<usize>,
}

impl Reader<'_> {
    fn read(&self, block: &Block, emit: &mut Emit) -> Result<(), Halt> {
        let mut builders: Vec<_> = self.scan.columns.iter().map(|column| ColumnBuilder::new(column.usage)).collect();
        let slot_of = |key: &str| self.exact.get(key).copied().unwrap_or_else(|| self.folded.get(&fold(key)).copied());
        let batch_rows = (MAX_BATCH_CELLS / self.names.len().max(1)).clamp(1, TEXT_BATCH_ROWS);
        let mut order = KeyOrder::default();
        let mut lines = lines(block).peekable();
        while lines.peek().is_some() {
            // A key that a line lacks keeps the empty span.
            let mut slots: Vec<Vec<Span>> = vec![vec![0..0; batch_rows]; self.names.len()];
            let mut rows = 0;
            for (start, text) in lines.by_ref().take(batch_rows) {
                let mut repeated = None;
                let keep = |slot: Option<usize>, value| {
                    let is_repeat = |&slot: &usize| !std::mem::replace(&mut slots[slot][rows], value).is_empty();
                    repeated = slot.filter(is_repeat).or(repeated);
                };
                order.read_line(text, start, slot_of, keep).map_err(|Invalid| not_an_object(block, start))?;
                if let Some(slot) = repeated {
                    let predicate = format!("has the key `{}` twice", excerpt(self.names[slot], 40));
                    return Err(Problem::new("column-ambiguous", predicate).at(block.place(start)).into());
                }
                rows += 1;
            }
            let mut arrays = Vec::new();
            for ((column, builder), &slot) in self.scan.columns.iter().zip(&mut builders).zip(&self.places) {
                let spans = &slots[slot][..rows];
                let lists = column.usage.takes_numbers().then(|| number_lists(block.text(), spans)).flatten();
                let decode = |row: usize, value| {
                    text_of(value).map_err(|Invalid| not_an_object(block, spans[row].start as usize))
                };
                arrays.push(lists.map_or_else(|| builder.build(block.text(), spans, decode), Ok)?);
            }
            emit(arrays, rows)?;
        }
        Ok(())
    }
}

/// The keys of the previous line, as written, with what each means. The next line nearly always has the same.
#[derive(Default)]
struct KeyOrder<'t, T>(Vec<(&'t [u8], T)>);

impl<'t, T: Copy> KeyOrder<'t, T> {
    /// Passes each value of the line to `visit`, with what `look_up` said of its key.
    fn read_line(
        &mut self,
        text: &'t [u8],
        start: usize,
        mut look_up: impl FnMut(&str) -> T,
        mut visit: impl FnMut(T, Span),
    ) -> Result<(), Invalid> {
        let mut members = Members::new(text, start)?;
        let mut position = 0;
        while members.has_next()? {
            if !self.0.get(position).is_some_and(|(key, _)| members.skip_key(key)) {
                let key = members.key()?;
                let known = (key, look_up(&text_of(key)?));
                self.0.splice(position..self.0.len().min(position + 1), [known]);
            }
            visit(self.0[position].1, members.value()?);
            position += 1;
        }
        Ok(())
    }
}

/// Each line that is not blank: where it starts, and the block's text up to its end.
fn lines(block: &Block) -> impl Iterator<Item = (usize, &[u8])> {
    let (text, mut next) = (block.text(), 0);
    memchr2_iter(b'\n', b'\r', text)
        .map(move |end| (std::mem::replace(&mut next, end + 1), &text[..end]))
        .filter(|(start, text)| !text[*start..].trim_ascii_start().is_empty())
}

/// The values as lists, if they are arrays of numbers, as embeddings are.
fn number_lists(text: &[u8], spans: &[Span]) -> Option<ArrayRef> {
    let values = || spans.iter().map(|span| cell(text, span));
    values().find(|value| !matches!(*value, b"" | b"null")).filter(|first| first.starts_with(b"["))?;
    let parse = |value: &[u8]| if value.is_empty() { Some(None) } else { serde_json::from_slice(value).ok() };
    let lists: Vec<Option<Vec<Option<f64>>>> = values().map(parse).collect::<Option<_>>()?;
    Some(Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lists)))
}

fn not_an_object(block: &Block, at: usize) -> Problem {
    Problem::new("invalid-json", "is not one valid JSON object")
        .help("JSON Lines has one whole object on each line")
        .at(block.place(at))
}
