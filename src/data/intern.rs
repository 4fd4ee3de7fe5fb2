//! Gives each distinct cell a small integer, so that later work is done once for each label.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, DictionaryArray, GenericBinaryArray, Int32Array, OffsetSizeTrait, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::DataType;

use super::error::Problem;
use super::limits::MIB;
use super::numbering::{Numbering, Tag};
use crate::vector;

/// A dictionary is copied whenever it grows, so it is given up with more entries than this and than half a batch.
const FEW_ENTRIES: usize = 4096;
const MAX_KEPT_BYTES: usize = 4 * MIB;
const MAX_RECENT: usize = 1024;
/// A longer cell is always looked up, as a file may store it once for any number of rows.
const MAX_LISTED_BYTES: usize = 256;

/// Builds dictionary arrays for one column. Batches share one array of values until a new cell appears.
#[derive(Default)]
pub struct Interner {
    /// Short cells seen lately. Most cells are found here, with one comparison.
    recent: Vec<(Tag, u32)>,
    /// Whether those are tagged by their views.
    has_views: bool,
    numbering: Numbering,
    entries: Entries,
    published: Option<ArrayRef>,
    /// Whether cells differ too much to be worth looking up, so that each row gets an entry of its own.
    is_listing: bool,
}

/// Texts, one after another.
#[derive(Default)]
pub struct Entries {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Entries {
    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
    }

    /// It is much quicker to check all for UTF-8 at once.
    pub fn to_array(&self) -> Result<ArrayRef, Problem> {
        i32::try_from(self.bytes.len())?;
        let offsets = OffsetBuffer::new([0].into_iter().chain(self.ends.iter().map(|&end| end as i32)).collect());
        Ok(Arc::new(StringArray::try_new(offsets, self.bytes[..].into(), None)?))
    }
}

impl Interner {
    /// Gets ready for an array of this many rows.
    pub fn start(&mut self, rows: usize) {
        let (entries, bytes) = (self.entries.ends.len(), self.entries.bytes.len());
        let is_listing = self.is_listing || entries > FEW_ENTRIES.max(rows / 2);
        if is_listing || bytes > MAX_KEPT_BYTES {
            let entries =
                Entries { bytes: Vec::with_capacity(bytes.min(MAX_KEPT_BYTES)), ends: Vec::with_capacity(rows) };
            *self = Interner { is_listing, entries, ..Interner::default() };
        }
        let slots = rows.next_power_of_two().min(MAX_RECENT);
        if self.recent.len() < slots {
            self.recent = vec![(Tag::VACANT, 0); slots];
        }
    }

    /// Adds the key of each cell of `text`. `decode` gets each new cell with its place among these, and gives its text.
    #[inline]
    pub fn extend<'t>(
        &mut self,
        keys: &mut Vec<u32>,
        text: &'t [u8],
        cells: impl ExactSizeIterator<Item = Range<usize>>,
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, [u8]>, Problem>,
    ) -> Result<(), Problem> {
        let cells = cells.map(move |cell| (Tag::within(text, cell.clone()), cell));
        self.extend_with(keys, false, cells, |cell| (text, cell), decode)
    }

    /// `bytes` is called only for a cell that is not among the recent ones.
    #[inline]
    fn extend_with<'t, C>(
        &mut self,
        keys: &mut Vec<u32>,
        are_views: bool,
        mut cells: impl ExactSizeIterator<Item = (Tag, C)>,
        bytes: impl Fn(C) -> (&'t [u8], Range<usize>),
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, [u8]>, Problem>,
    ) -> Result<(), Problem> {
        if std::mem::replace(&mut self.has_views, are_views) != are_views {
            self.recent.fill((Tag::VACANT, 0));
        }
        let (start, mut row) = (keys.len(), 0);
        keys.resize(start + cells.len(), 0);
        if self.is_listing {
            for (row, (key, (_, cell))) in keys[start..].iter_mut().zip(cells).enumerate() {
                *key = self.key_of(bytes(cell), |cell| decode(row, cell))?;
            }
            return Ok(());
        }
        while let Some((recalled, tag, cell)) = recall(&self.recent, &mut cells, &mut keys[start + row..]) {
            row += recalled;
            let key = self.key_of(bytes(cell), |cell| decode(row, cell))?;
            if tag.is_whole(are_views) {
                let slot = tag.slot(self.recent.len());
                self.recent[slot] = (tag, key);
            }
            keys[start + row] = key;
            row += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn key_of<'t>(
        &mut self,
        (text, cell): (&'t [u8], Range<usize>),
        decode: impl Fn(&'t [u8]) -> Result<Cow<'t, [u8]>, Problem>,
    ) -> Result<u32, Problem> {
        let new = self.entries.ends.len() as u32;
        let is_listed = self.is_listing && cell.len() <= MAX_LISTED_BYTES;
        let key = if is_listed { new } else { self.numbering.number(text, cell.clone(), new) };
        if key == new {
            self.entries.push(&decode(&text[cell])?);
            self.published = None;
        }
        Ok(key)
    }

    /// The cells so far, each at the place that its key gives.
    pub fn values(&mut self) -> Result<ArrayRef, Problem> {
        let values = self.published.take().map_or_else(|| self.entries.to_array(), Ok)?;
        Ok(self.published.insert(values).clone())
    }

    /// Turns a column of plain text into a dictionary. Other columns stay as they are.
    pub fn encoded(&mut self, array: &ArrayRef) -> ArrayRef {
        let Some(kind) = bytes_of(array.data_type()) else { return array.clone() };
        cast(array, &kind)
            .map_err(Problem::from)
            .and_then(|bytes| self.decoded(&bytes))
            .expect("text is interned whole")
    }

    /// Turns the bytes of a column of text into a dictionary. Only its entries have to be checked for UTF-8.
    pub fn decoded(&mut self, array: &ArrayRef) -> Result<ArrayRef, Problem> {
        fn cells<O: OffsetSizeTrait>(texts: &GenericBinaryArray<O>) -> impl ExactSizeIterator<Item = Range<usize>> {
            texts.value_offsets().windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize())
        }
        self.start(array.len());
        let (mut keys, decode) = (Vec::new(), |_, cell| Ok(Cow::Borrowed(cell)));
        if let Some(texts) = array.as_binary_opt::<i32>() {
            self.extend(&mut keys, texts.value_data(), cells(texts), decode)?;
        } else if let Some(texts) = array.as_binary_opt::<i64>() {
            self.extend(&mut keys, texts.value_data(), cells(texts), decode)?;
        } else {
            let texts = array.as_binary_view();
            // The view of a null may hold anything.
            let valid = |(&view, is_valid)| if is_valid { view } else { 0 };
            let views = texts
                .nulls()
                .map_or(texts.views().clone(), |nulls| texts.views().iter().zip(nulls).map(valid).collect());
            let bytes = |row| {
                let cell = if texts.is_valid(row) { texts.value(row) } else { &[] };
                (cell, 0..cell.len())
            };
            let cells = views.iter().map(|&view| Tag::new(view)).enumerate().map(|(row, tag)| (tag, row));
            self.extend_with(&mut keys, true, cells, bytes, decode)?;
        }
        dictionary(keys, array.nulls().cloned(), self.values()?)
    }
}

/// The type that is laid out as this type of text is, without the promise of UTF-8.
pub fn bytes_of(kind: &DataType) -> Option<DataType> {
    match kind {
        DataType::Utf8 => Some(DataType::Binary),
        DataType::LargeUtf8 => Some(DataType::LargeBinary),
        DataType::Utf8View => Some(DataType::BinaryView),
        _ => None,
    }
}

pub fn key_out_of_range() -> Problem {
    Problem::corrupt("a cell refers to a value that its dictionary does not have")
}

/// A dictionary array. The keys of nulls must be in range too, unless all are null.
pub fn dictionary(keys: Vec<u32>, nulls: Option<NullBuffer>, values: ArrayRef) -> Result<ArrayRef, Problem> {
    let entries = i32::try_from(values.len())? as u32;
    let are_all_null = nulls.as_ref().is_some_and(|nulls| nulls.null_count() == keys.len()) || keys.is_empty();
    if vector::fold(&keys, 0, u32::max) >= entries && !are_all_null {
        return Err(key_out_of_range());
    }
    let keys = Int32Array::new(arrow_buffer::Buffer::from_vec(keys).into(), nulls);
    // SAFETY: each key that is not null was just found to be in range. Arrow's own check goes key by key.
    Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, values) }))
}

/// Writes the keys of cells until one is not among the recent ones, and gives that with its place. A loop with nothing
/// else in it keeps its values in registers, and runs nearly as fast as memory can be read.
#[inline(never)]
fn recall<C>(
    recent: &[(Tag, u32)],
    cells: &mut impl Iterator<Item = (Tag, C)>,
    keys: &mut [u32],
) -> Option<(usize, Tag, C)> {
    assert!(!recent.is_empty(), "an array has been started");
    for (place, key) in keys.iter_mut().enumerate() {
        let (tag, cell) = cells.next()?;
        match &recent[tag.slot(recent.len())] {
            (own, known) if *own == tag => *key = *known,
            _ => return Some((place, tag, cell)),
        }
    }
    None
}
