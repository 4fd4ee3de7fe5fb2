//! Reads a column of labels from its pages as dictionary arrays, without making each row's value.

use std::borrow::Cow;

use arrow_array::{ArrayRef, new_empty_array};
use arrow_buffer::NullBufferBuilder;
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use super::runs::{Runs, cut_short};
use super::stretch::wrong_rows;
use crate::data::error::Problem;
use crate::data::intern::{Entries, Interner, dictionary};
use crate::data::strict_cast;

/// Whether a chunk holds text, or whole numbers of which there are few, in the usual encodings.
pub fn holds_labels(chunk: &ColumnChunkMetaData, kind: &DataType) -> bool {
    let column = chunk.column_descr();
    let is_dictionary = |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    #[expect(deprecated, reason = "Spark lists it for the repetition levels that a flat column does not have")]
    let is_usual = |encoding| matches!(encoding, Encoding::PLAIN | Encoding::RLE | Encoding::BIT_PACKED);
    let is_few =
        chunk.encodings().any(is_dictionary) && chunk.uncompressed_size() < chunk.num_values().saturating_mul(2);
    let fits = match column.physical_type() {
        Type::BYTE_ARRAY => kind.is_string(),
        Type::INT32 | Type::INT64 => is_few && (kind.is_signed_integer() || *kind == DataType::UInt8),
        _ => false,
    };
    fits && column.max_rep_level() == 0
        && column.max_def_level() <= 1
        && chunk.encodings().all(|encoding| is_dictionary(encoding) || is_usual(encoding))
}

pub struct LabelColumn {
    pages: Box<dyn PageReader>,
    /// How many bytes a value has, unless each states its length.
    width: Option<usize>,
    /// The type of the values that it gives.
    kind: DataType,
    is_nullable: bool,
    page: DataPage,
    dictionary: StoredDictionary,
    interner: Interner,
}

struct StoredDictionary {
    plain: Bytes,
    cells: Vec<std::ops::Range<usize>>,
    values: ArrayRef,
}

struct DataPage {
    rows_left: usize,
    /// 1 for each row that has a value.
    levels: Option<Runs>,
    cells: Cells,
}

enum Cells {
    Keys(Runs),
    Plain(Bytes),
}

/// The keys of some rows: into the stored dictionary, until a page without keys makes it necessary to intern.
struct Keys {
    keys: Vec<u32>,
    are_interned: bool,
}

impl LabelColumn {
    pub fn new(pages: Box<dyn PageReader>, chunk: &ColumnChunkMetaData, kind: &DataType) -> Self {
        let (width, kind) = match chunk.column_type() {
            Type::INT32 => (Some(4), kind.clone()),
            Type::INT64 => (Some(8), kind.clone()),
            _ => (None, DataType::Utf8),
        };
        let empty = new_empty_array(&kind);
        LabelColumn {
            pages,
            width,
            kind,
            is_nullable: chunk.column_descr().max_def_level() > 0,
            page: DataPage { rows_left: 0, levels: None, cells: Cells::Plain(Bytes::new()) },
            dictionary: StoredDictionary { plain: Bytes::new(), cells: Vec::new(), values: empty },
            interner: Interner::default(),
        }
    }

    /// Passes over the first rows, decoding only those that share a page with a later one.
    pub fn skip(&mut self, mut rows: usize, batch_rows: usize) -> Result<(), Problem> {
        while rows > 0
            && let Some(page) = self.pages.peek_next_page()?
        {
            match page.num_levels {
                _ if page.is_dict => self.turn_page()?,
                Some(length) if length <= rows => {
                    self.pages.skip_next_page()?;
                    rows -= length;
                }
                _ => break,
            }
        }
        (0..rows).step_by(batch_rows).try_for_each(|start| self.next(batch_rows.min(rows - start)).map(drop))
    }

    /// Whether its pages hold rows beyond those that were read.
    pub fn has_more(&mut self) -> bool {
        self.page.rows_left > 0 || self.pages.any(|page| !page.is_ok_and(|page| page.num_values() == 0))
    }

    pub fn next(&mut self, rows: usize) -> Result<ArrayRef, Problem> {
        let mut keys = Keys { keys: Vec::with_capacity(rows + super::runs::BLOCK), are_interned: false };
        let (mut nulls, mut levels) = (NullBufferBuilder::new(rows), Vec::new());
        while nulls.len() < rows {
            while self.page.rows_left == 0 {
                self.turn_page()?;
            }
            let (count, mut present) = (self.page.rows_left.min(rows - nulls.len()), None);
            if let Some(runs) = &mut self.page.levels
                && !runs.skip_repeated(1, count)?
            {
                levels.clear();
                runs.read(count, &mut levels)?;
                if levels.iter().any(|&level| level > 1) {
                    return Err(Problem::corrupt("a page has a row that is neither null nor a value"));
                }
                levels.iter().for_each(|&level| nulls.append(level == 1));
                present = Some(levels.iter().sum::<u32>() as usize);
            } else {
                nulls.append_n_non_nulls(count);
            }
            self.read_cells(present.unwrap_or(count), rows, &mut keys)?;
            self.page.rows_left -= count;
        }
        let values = if keys.are_interned {
            strict_cast(&self.interner.values()?, &self.kind)?
        } else {
            self.dictionary.values.clone()
        };
        let (nulls, mut keys) = (nulls.finish(), keys.keys);
        if let Some(nulls) = &nulls {
            let mut spread = vec![0; rows];
            nulls.valid_indices().zip(keys).for_each(|(row, key)| spread[row] = key);
            keys = spread;
        }
        dictionary(keys, nulls, values)
    }

    /// Adds the keys of the page's next values, for an array of `rows`.
    fn read_cells(&mut self, count: usize, rows: usize, Keys { keys, are_interned }: &mut Keys) -> Result<(), Problem> {
        let (width, stored, interner) = (self.width, &self.dictionary, &mut self.interner);
        let intern_stored = |interner: &mut Interner, keys: &mut Vec<u32>, from: usize| {
            let own = keys.split_off(from);
            if own.iter().any(|&key| key as usize >= stored.cells.len()) {
                return Err(crate::data::intern::key_out_of_range());
            }
            let cells = own.iter().map(|&key| stored.cells[key as usize].clone());
            interner.extend(keys, &stored.plain, cells, |_, cell| text_of(cell, width))
        };
        match &mut self.page.cells {
            Cells::Keys(runs) => {
                let from = keys.len();
                runs.read(count, keys)?;
                if *are_interned { intern_stored(interner, keys, from) } else { Ok(()) }
            }
            Cells::Plain(plain) => {
                if !std::mem::replace(are_interned, true) {
                    interner.start(rows);
                    intern_stored(interner, keys, 0)?;
                }
                let mut cells = PlainCells { plain, width, end: 0, is_cut_short: false };
                interner.extend(keys, plain, (0..count).map(|_| cells.next()), |_, cell| text_of(cell, width))?;
                *plain = plain.slice(cells.finish()?..);
                Ok(())
            }
        }
    }

    fn turn_page(&mut self) -> Result<(), Problem> {
        let page = self.pages.get_next_page()?.ok_or_else(wrong_rows)?;
        let (bytes, rows) = (page.buffer(), page.num_values() as usize);
        let mut first = PlainCells { plain: bytes, width: None, end: 0, is_cut_short: false };
        let levels = match page {
            Page::DictionaryPage { .. } => return self.load_dictionary(bytes, rows),
            Page::DataPage { .. } if !self.is_nullable => 0..0,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => first.next(),
            Page::DataPage { .. } => return Err(Problem::corrupt("a page marks its nulls in a way that is not known")),
            Page::DataPageV2 { rep_levels_byte_len: start, def_levels_byte_len: length, .. } => {
                start as usize..start as usize + length as usize
            }
        };
        first.finish()?;
        let cells = bytes.get(levels.end..).ok_or_else(cut_short)?;
        let cells = match (page.encoding(), cells) {
            (Encoding::PLAIN, _) | (_, []) => Cells::Plain(bytes.slice(levels.end..)),
            (Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY, [width, runs @ ..]) => {
                Cells::Keys(Runs::new(runs, *width)?)
            }
            _ => return Err(Problem::corrupt("a page has an encoding that the footer does not list")),
        };
        let levels = self.is_nullable.then(|| Runs::new(&bytes[levels], 1)).transpose()?;
        self.page = DataPage { rows_left: rows, levels, cells };
        Ok(())
    }

    fn load_dictionary(&mut self, plain: &Bytes, entries: usize) -> Result<(), Problem> {
        if !self.dictionary.cells.is_empty() {
            return Err(Problem::corrupt("a column has two dictionaries"));
        }
        if entries > plain.len() {
            return Err(cut_short());
        }
        let mut stored = PlainCells { plain, width: self.width, end: 0, is_cut_short: false };
        let cells: Vec<_> = (0..entries).map(|_| stored.next()).collect();
        stored.finish()?;
        let mut texts = Entries::default();
        cells.iter().try_for_each(|cell| text_of(&plain[cell.clone()], self.width).map(|text| texts.push(&text)))?;
        self.dictionary =
            StoredDictionary { plain: plain.clone(), cells, values: strict_cast(&texts.to_array()?, &self.kind)? };
        Ok(())
    }
}

/// Steps through values that are stored one after another.
struct PlainCells<'a> {
    plain: &'a [u8],
    width: Option<usize>,
    end: usize,
    is_cut_short: bool,
}

impl PlainCells<'_> {
    #[inline]
    fn next(&mut self) -> std::ops::Range<usize> {
        let stated = || self.plain[self.end..].first_chunk().map(|length| u32::from_le_bytes(*length) as usize);
        let cell = match self.width {
            Some(width) => Some(self.end..self.end + width),
            None => stated().map(|length| self.end + 4..self.end + 4 + length),
        };
        let Some(cell) = cell.filter(|cell| cell.end <= self.plain.len()) else {
            self.is_cut_short = true;
            return 0..0;
        };
        self.end = cell.end;
        cell
    }

    /// Where the last value ended, if all were there.
    fn finish(self) -> Result<usize, Problem> {
        if self.is_cut_short { Err(cut_short()) } else { Ok(self.end) }
    }
}

#[inline(always)]
fn text_of(cell: &[u8], width: Option<usize>) -> Result<Cow<'_, [u8]>, Problem> {
    match (width, cell.try_into(), cell.try_into()) {
        (None, ..) => Ok(cell.into()),
        (_, Ok(four), _) => Ok(i32::from_le_bytes(four).to_string().into_bytes().into()),
        (_, _, Ok(eight)) => Ok(i64::from_le_bytes(eight).to_string().into_bytes().into()),
        _ => Err(cut_short()),
    }
}
