//! Numbers distinct runs of bytes in the order in which they first come.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub struct Numbering {
    /// Short cells are held in the table itself, which saves a second read from memory.
    short: HashMap<Tag, u32>,
    long: HashTable<(Range<usize>, u32)>,
    hasher: RandomState,
    /// The long cells, back to back.
    written: Vec<u8>,
}

impl Numbering {
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn count(&self) -> usize {
        self.short.len() + self.long.len()
    }

    #[inline]
    pub(super) fn find_short(&self, tag: Tag) -> Option<u32> {
        self.short.get(&tag).copied()
    }

    /// The numbers of those cells that are short and have one. In a loop that does nothing else, many reads from
    /// memory overlap.
    pub fn known(&self, text: &[u8], cells: impl Iterator<Item = Range<usize>>) -> Vec<u32> {
        let tags: Vec<Tag> = cells.map(|cell| Tag::within(text, cell).unwrap_or(Tag::LONG)).collect();
        tags.into_iter().map(|tag| self.find_short(tag).unwrap_or(Numbering::UNKNOWN)).collect()
    }

    /// The number of the cell at this place in `text`. If it has none yet, it gets `new`.
    #[inline]
    pub fn number(&mut self, text: &[u8], cell: Range<usize>, new: u32) -> u32 {
        let Numbering { short, long, hasher, written } = self;
        if let Some(tag) = Tag::within(text, cell.clone()) {
            return *short.entry(tag).or_insert(new);
        }
        let cell = &text[cell];
        let is_same = |(span, _): &(Range<usize>, u32)| written[span.clone()] == *cell;
        let entry = long.entry(hasher.hash_one(cell), is_same, |(span, _)| hasher.hash_one(&written[span.clone()]));
        let insert = || {
            written.extend_from_slice(cell);
            (written.len() - cell.len()..written.len(), new)
        };
        entry.or_insert_with(insert).get().1
    }
}

/// Sixteen bytes that stand for a short cell: an Arrow view, or up to fifteen bytes and then their number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(u64, u64);

impl Tag {
    pub const VACANT: Tag = Tag(u64::MAX, u64::MAX);
    pub const LONG: Tag = Tag(0, u64::MAX);

    #[inline]
    pub fn new(bits: u128) -> Self {
        Tag(bits as u64, (bits >> 64) as u64)
    }

    /// Reading past the cell and masking takes no branch on its length.
    #[inline]
    pub fn within(text: &[u8], cell: Range<usize>) -> Option<Self> {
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
    pub fn unviewed(self) -> Option<Self> {
        let length = self.0 & u64::from(u32::MAX);
        (length <= 12).then_some(Tag(self.0 >> 32 | self.1 << 32, self.1 >> 32 | length << 56))
    }

    /// Its place among so many slots, which are a power of two.
    #[inline]
    pub fn slot(self, slots: usize) -> usize {
        ((self.0 ^ self.1.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize & (slots - 1)
    }
}
