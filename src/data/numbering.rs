//! Numbers distinct runs of bytes in the order in which they first come.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::vector;

/// So many entries stay in the nearest cache.
const GUESSES: usize = 128;

#[derive(Default)]
pub struct Numbering {
    entries: HashTable<Entry>,
    hasher: RandomState,
    /// Back to back.
    tails: Vec<u8>,
}

/// A cell starts in the table itself, so that for most labels there is no tail to read from elsewhere.
struct Entry {
    head: Tag,
    tail_start: usize,
    tail_bytes: u32,
    number: u32,
}

impl Entry {
    #[inline]
    fn parts<'t>(&self, tails: &'t [u8]) -> (Tag, &'t [u8]) {
        (self.head, &tails[self.tail_start..][..self.tail_bytes as usize])
    }

    #[inline(always)]
    fn is(&self, (head, tail): (Tag, &[u8]), tails: &[u8]) -> bool {
        self.head == head && self.tail_bytes as usize == tail.len() && (tail.is_empty() || self.parts(tails).1 == tail)
    }
}

/// A cell's head and tail.
#[inline(always)]
fn parts(text: &[u8], cell: Range<usize>) -> (Tag, &[u8]) {
    let cut = cell.end.min(cell.start + Tag::MOST_BYTES);
    (Tag::within(text, cell.start..cut), &text[cut..cell.end])
}

#[inline(always)]
fn hash(hasher: &RandomState, (head, tail): (Tag, &[u8])) -> u64 {
    if tail.is_empty() { hasher.hash_one(head) } else { hasher.hash_one((head, tail)) }
}

impl Numbering {
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The numbers of those cells that have one.
    pub fn known(&self, text: &[u8], mut cells: impl Iterator<Item = Range<usize>>) -> Vec<u32> {
        let (mut numbers, mut guessed) = (Vec::with_capacity(cells.size_hint().0), Vec::new());
        // An entry is guessed by its hash alone, and read once it has had time to arrive from memory.
        let guess = |cell| {
            let cell = parts(text, cell);
            let entry = self.entries.find(hash(&self.hasher, cell), |_| true);
            vector::prefetch(entry);
            (entry, cell)
        };
        let confirm = |(guess, cell): (Option<&Entry>, _)| {
            let is_it = |entry: &Entry| entry.is(cell, &self.tails);
            if is_it(guess?) { guess } else { self.entries.find(hash(&self.hasher, cell), is_it) }.map(|it| it.number)
        };
        loop {
            guessed.extend(cells.by_ref().take(GUESSES).map(guess));
            if guessed.is_empty() {
                return numbers;
            }
            numbers.extend(guessed.drain(..).map(|guess| confirm(guess).unwrap_or(Numbering::UNKNOWN)));
        }
    }

    /// The number of the cell at this place in `text`. If it has none yet, it gets `new`.
    #[inline]
    pub fn number(&mut self, text: &[u8], cell: Range<usize>, new: u32) -> u32 {
        let (Numbering { entries, hasher, tails }, cell @ (head, tail)) = (self, parts(text, cell));
        let rehash = |entry: &Entry| hash(hasher, entry.parts(tails));
        let entry = entries.entry(hash(hasher, cell), |entry| entry.is(cell, tails), rehash);
        let insert = || {
            tails.extend_from_slice(tail);
            Entry { head, tail_start: tails.len() - tail.len(), tail_bytes: tail.len() as u32, number: new }
        };
        entry.or_insert_with(insert).get().number
    }
}

/// Sixteen bytes that stand for a short cell: an Arrow view, or up to fifteen bytes and then their number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(u64, u64);

impl Tag {
    pub const VACANT: Tag = Tag(u64::MAX, u64::MAX);
    const LONG: Tag = Tag(0, u64::MAX);
    const MOST_BYTES: usize = 15;

    #[inline]
    pub fn new(bits: u128) -> Self {
        Tag(bits as u64, (bits >> 64) as u64)
    }

    /// Reading past the cell and masking takes no branch on its length.
    #[inline]
    pub fn within(text: &[u8], cell: Range<usize>) -> Self {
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
            let mut bytes = [0; 16];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        }
        let (Some(mask), rest) = (MASKS.get(cell.len()), &text[cell.start..]) else { return Tag::LONG };
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        Tag::new(u128::from_le_bytes(bytes) & mask | (cell.len() as u128) << 120)
    }

    /// Whether it holds all of its cell. A view is a length, then text of up to twelve bytes or else where to find it.
    #[inline]
    pub fn is_whole(self, is_view: bool) -> bool {
        if is_view { self.0 as u32 <= 12 } else { self != Tag::LONG }
    }

    /// Its place among so many slots, which are a power of two.
    #[inline]
    pub fn slot(self, slots: usize) -> usize {
        ((self.0 ^ self.1.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize & (slots - 1)
    }
}

#[test]
fn cells_that_differ_in_any_byte_or_in_length_get_numbers_of_their_own() {
    let mut cells: Vec<Vec<u8>> = (0..40).map(|length| vec![0; length]).collect();
    cells.extend(
        (1..40).flat_map(|length| (0..length).map(move |odd| (0..length).map(|at| u8::from(at == odd)).collect())),
    );
    let (text, starts) = (cells.concat(), crate::stats::order::starts_of(cells.iter().map(Vec::len)));
    let (mut numbering, spans) = (Numbering::default(), || starts.windows(2).map(|ends| ends[0]..ends[1]));
    assert!(numbering.known(&text, spans()).iter().all(|&number| number == Numbering::UNKNOWN));
    for (new, cell) in (0..).zip(&cells) {
        assert_eq!(numbering.number(cell, 0..cell.len(), new), new);
    }
    assert_eq!(numbering.known(&text, spans()), Vec::from_iter(0..cells.len() as u32));
}
