//! Gives each distinct cell a small integer, so that later work is done once for each label.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, DictionaryArray, GenericStringArray, Int32Array, OffsetSizeTrait};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::error::Problem;
use super::limits::MIB;
use crate::vector;

/// A dictionary is copied whenever it grows, so one with more entries than this and than a batch is started afresh.
const FEW_ENTRIES: usize = 4096;
const MAX_KEPT_BYTES: usize = 4 * MIB;
const MAX_RECENT: usize = 1024;

/// Builds dictionary arrays for one column. Batches share one array of values until a new cell appears.
#[derive(Default)]
pub struct Interner {
    /// Short cells seen lately. Most cells are found here, with one comparison.
    recent: Vec<(Tag, i32)>,
    /// Whether those are tagged by their views.
    has_views: bool,
    short: HashMap<Tag, i32>,
    long: HashTable<(Range<usize>, i32)>,
    hasher: RandomState,
    /// The long cells as they are in the file, back to back.
    written: Vec<u8>,
    values: Option<StringBuilder>,
    published: Option<ArrayRef>,
}

impl Interner {
    /// How many rows to take at once, for the copying of the dictionary to be a small part of the work.
    pub fn worthwhile_rows(&self) -> usize {
        self.values.as_ref().filter(|values| values.values_slice().len() <= MAX_KEPT_BYTES).map_or(0, |v| 8 * v.len())
    }

    /// Gets ready for an array of this many rows.
    pub fn start(&mut self, rows: usize) {
        let is_too_large = |values: &StringBuilder| {
            values.len() > rows.max(FEW_ENTRIES) || values.values_slice().len() > MAX_KEPT_BYTES
        };
        if self.values.as_ref().is_some_and(is_too_large) {
            *self = Interner::default();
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
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, str>, Problem>,
    ) -> Result<(), Problem> {
        let cells = cells.map(move |cell| (Tag::within(text, cell.clone()).unwrap_or(Tag::LONG), cell));
        self.extend_with(keys, false, cells, |cell| &text[cell], decode)
    }

    /// `bytes` is called only for a cell that is new or long.
    #[inline]
    fn extend_with<'t, C>(
        &mut self,
        keys: &mut Vec<u32>,
        are_views: bool,
        mut cells: impl ExactSizeIterator<Item = (Tag, C)>,
        bytes: impl Fn(C) -> &'t [u8],
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, str>, Problem>,
    ) -> Result<(), Problem> {
        if std::mem::replace(&mut self.has_views, are_views) != are_views {
            self.recent.fill((Tag::VACANT, 0));
        }
        let (start, mut row) = (keys.len(), 0);
        keys.resize(start + cells.len(), 0);
        while let Some((recalled, tag, cell)) = recall(&self.recent, &mut cells, &mut keys[start + row..]) {
            row += recalled;
            let short = if are_views { tag.unviewed() } else { Some(tag).filter(|tag| *tag != Tag::LONG) };
            let known = short.and_then(|short| self.short.get(&short)).copied();
            let key = known.map_or_else(|| self.key_of(bytes(cell), &|cell| decode(row, cell)), Ok)?;
            if short.is_some() {
                let slot = tag.slot(self.recent.len());
                self.recent[slot] = (tag, key);
            }
            keys[start + row] = key as u32;
            row += 1;
        }
        Ok(())
    }

    #[inline(never)]
    fn key_of<'t>(
        &mut self,
        cell: &'t [u8],
        decode: &dyn Fn(&'t [u8]) -> Result<Cow<'t, str>, Problem>,
    ) -> Result<i32, Problem> {
        let Interner { short, long, hasher, written, values, published, .. } = self;
        let values = values.get_or_insert_with(|| StringBuilder::with_capacity(0, 0));
        let new = values.len() as i32;
        let key = match Tag::within(cell, 0..cell.len()) {
            Some(cell) => *short.entry(cell).or_insert(new),
            None => {
                let is_same = |(span, _): &(Range<usize>, i32)| written[span.clone()] == *cell;
                let entry =
                    long.entry(hasher.hash_one(cell), is_same, |(span, _)| hasher.hash_one(&written[span.clone()]));
                let insert = || {
                    written.extend_from_slice(cell);
                    (written.len() - cell.len()..written.len(), new)
                };
                entry.or_insert_with(insert).get().1
            }
        };
        if key == new {
            values.append_value(decode(cell)?);
            *published = None;
        }
        Ok(key)
    }

    /// The cells so far, each at the place that its key gives.
    pub fn values(&mut self) -> ArrayRef {
        let values = self.values.get_or_insert_with(|| StringBuilder::with_capacity(0, 0));
        self.published.get_or_insert_with(|| Arc::new(values.finish_cloned())).clone()
    }

    /// Turns a column of plain text into a dictionary. Other columns stay as they are.
    pub fn encoded(&mut self, array: &ArrayRef) -> ArrayRef {
        fn cells<O: OffsetSizeTrait>(texts: &GenericStringArray<O>) -> impl ExactSizeIterator<Item = Range<usize>> {
            texts.value_offsets().windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize())
        }
        if !array.data_type().is_string() {
            return array.clone();
        }
        self.start(array.len());
        let (mut keys, decode) = (Vec::new(), |_, cell| Ok(String::from_utf8_lossy(cell)));
        let interned = match array.data_type() {
            DataType::Utf8 => {
                self.extend(&mut keys, array.as_string::<i32>().value_data(), cells(array.as_string::<i32>()), decode)
            }
            DataType::LargeUtf8 => {
                self.extend(&mut keys, array.as_string::<i64>().value_data(), cells(array.as_string::<i64>()), decode)
            }
            _ => {
                let texts = array.as_string_view();
                // The view of a null may hold anything.
                let valid = |(&view, is_valid)| if is_valid { view } else { 0 };
                let views = texts
                    .nulls()
                    .map_or(texts.views().clone(), |nulls| texts.views().iter().zip(nulls).map(valid).collect());
                let bytes = |row| if texts.is_valid(row) { texts.value(row).as_bytes() } else { &[] };
                let cells = views.iter().map(|&view| Tag::new(view)).enumerate().map(|(row, tag)| (tag, row));
                self.extend_with(&mut keys, true, cells, bytes, decode)
            }
        };
        interned.and_then(|()| dictionary(keys, array.nulls().cloned(), self.values())).expect("text is interned whole")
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
    recent: &[(Tag, i32)],
    cells: &mut impl Iterator<Item = (Tag, C)>,
    keys: &mut [u32],
) -> Option<(usize, Tag, C)> {
    assert!(!recent.is_empty(), "an array has been started");
    for (place, key) in keys.iter_mut().enumerate() {
        let (tag, cell) = cells.next()?;
        match &recent[tag.slot(recent.len())] {
            (own, known) if *own == tag => *key = *known as u32,
            _ => return Some((place, tag, cell)),
        }
    }
    None
}

/// Sixteen bytes that stand for a short cell: an Arrow view, or up to fifteen bytes and then their number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Tag(u64, u64);

impl Tag {
    const VACANT: Tag = Tag(u64::MAX, u64::MAX);
    const LONG: Tag = Tag(0, u64::MAX);

    #[inline]
    fn new(bits: u128) -> Self {
        Tag(bits as u64, (bits >> 64) as u64)
    }

    /// Reading past the cell and masking takes no branch on its length.
    #[inline]
    fn within(text: &[u8], cell: Range<usize>) -> Option<Self> {
        static MASKS: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        #[cold]
        fn padded(rest: &[u8]) -> [u8; 16] {
            std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0))
        }
        let (mask, rest) = (MASKS.get(cell.len())?, &text[cell.start..]);
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        Some(Tag::new(u128::from_le_bytes(bytes) & mask | (cell.len() as u128) << 120))
    }

    /// The same cell in the other form. A view is a length, then text of up to twelve bytes or else where to find it.
    #[inline]
    fn unviewed(self) -> Option<Self> {
        let length = self.0 & u64::from(u32::MAX);
        (length <= 12).then_some(Tag(self.0 >> 32 | self.1 << 32, self.1 >> 32 | length << 56))
    }

    /// Its place among so many slots, which are a power of two.
    #[inline]
    fn slot(self, slots: usize) -> usize {
        ((self.0 ^ self.1.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize & (slots - 1)
    }
}
