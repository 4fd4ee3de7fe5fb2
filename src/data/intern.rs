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
    recent: Vec<(ShortCell, i32)>,
    short: HashMap<ShortCell, i32>,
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
            self.recent = vec![(ShortCell::NONE, 0); slots];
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
        let cells = cells.map(|cell| (ShortCell::within(text, cell.clone()), cell));
        self.extend_with(keys, cells, |cell| &text[cell], decode)
    }

    /// `bytes` is called only for a cell that is new or long.
    #[inline]
    fn extend_with<'t, C>(
        &mut self,
        keys: &mut Vec<u32>,
        cells: impl ExactSizeIterator<Item = (Option<ShortCell>, C)>,
        bytes: impl Fn(C) -> &'t [u8],
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, str>, Problem>,
    ) -> Result<(), Problem> {
        let (start, mut recent) = (keys.len(), std::mem::take(&mut self.recent));
        keys.resize(start + cells.len(), 0);
        let mask = recent.len().checked_sub(1).expect("an array has been started");
        for (row, ((short, cell), key)) in cells.zip(&mut keys[start..]).enumerate() {
            let Some(short) = short else {
                *key = self.key_of(bytes(cell), &|cell| decode(row, cell))? as u32;
                continue;
            };
            let slot = &mut recent[short.hash() & mask];
            if slot.0 != short {
                let known = self.short.get(&short).copied();
                *slot = (short, known.map_or_else(|| self.key_of(bytes(cell), &|cell| decode(row, cell)), Ok)?);
            }
            *key = slot.1 as u32;
        }
        self.recent = recent;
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
        let key = match ShortCell::within(cell, 0..cell.len()) {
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
                let cells = views.iter().map(|&view| ShortCell::of_view(view)).zip(0..views.len());
                self.extend_with(&mut keys, cells, bytes, decode)
            }
        };
        interned.and_then(|()| dictionary(keys, array.nulls().cloned(), self.values())).expect("text is interned whole")
    }
}

/// A dictionary array. The keys of nulls must be in range too, unless all are null.
pub fn dictionary(keys: Vec<u32>, nulls: Option<NullBuffer>, values: ArrayRef) -> Result<ArrayRef, Problem> {
    let entries = i32::try_from(values.len())? as u32;
    let are_all_null = nulls.as_ref().is_some_and(|nulls| nulls.null_count() == keys.len());
    if !vector::all(&keys, |key| key < entries || are_all_null && key == 0) {
        return Err(Problem::corrupt("a cell refers to a value that its dictionary does not have"));
    }
    let keys = Int32Array::new(arrow_buffer::Buffer::from_vec(keys).into(), nulls);
    // SAFETY: each key that is not null was just found to be in range. Arrow's own check takes five times as long.
    Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, values) }))
}

/// A cell of up to fifteen bytes, with its length as the sixteenth.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShortCell(u64, u64);

impl ShortCell {
    const NONE: ShortCell = ShortCell(0, u64::MAX);

    #[inline]
    fn new(bytes: u128, length: usize) -> Self {
        ShortCell(bytes as u64, (bytes >> 64) as u64 | (length as u64) << 56)
    }

    /// Reading past the cell and masking takes no branch on its length.
    #[inline]
    fn within(text: &[u8], cell: Range<usize>) -> Option<Self> {
        const MASKS: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let (mask, rest) = (MASKS.get(cell.len())?, &text[cell.start..]);
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        Some(ShortCell::new(u128::from_le_bytes(bytes) & mask, cell.len()))
    }

    /// A view is a length, then text of up to twelve bytes or else where to find it.
    #[inline]
    fn of_view(view: u128) -> Option<Self> {
        (view as u32 <= 12).then(|| ShortCell::new(view >> 32, view as u32 as usize))
    }

    #[inline]
    fn hash(self) -> usize {
        ((self.0 ^ self.1.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize
    }
}
