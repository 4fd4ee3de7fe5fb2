//! Finds the fields and rows of delimited text, 64 bytes at a time.
//!
//! A quote opens a field only at its start, spaces aside; anywhere else it is text. Inside quotes, two quotes stand
//! for one. A quoted field that spans lines must end at its closing quote, or a stray quote could swallow rows.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use memchr::{memchr, memchr2, memrchr_iter};

use crate::data::cells::Span;
use crate::data::stream::decode;

const CHUNK: usize = 64;
const QUOTE: u8 = b'"';

/// The field boundaries of a run of rows. Each of `\r` and `\n` ends a row, so `\r\n` leaves a blank one.
#[derive(Default)]
pub struct Tokens {
    /// Where each field starts, then where one more would. Entries past those in use are scratch space.
    starts: Vec<u32>,
    /// The first field of each row, then that of the next row.
    row_starts: Vec<u32>,
    rows: usize,
    /// A quote, in the row after these, that is never properly closed.
    pub unclosed_quote: Option<usize>,
    /// Whether that is so whatever text may follow.
    is_beyond_repair: bool,
}

impl Tokens {
    /// Finds the rows from `from`, which is outside quotes, until there are `enough` or the text ends.
    pub fn scan(&mut self, text: &[u8], from: usize, delimiter: u8, enough: usize) {
        // Compiled for each level of processor, as the oldest have no instructions to count and find bits.
        dispatch!(Level::new(), simd => self.scan_chunks(simd, text, from, delimiter, enough));
    }

    #[inline(always)]
    fn scan_chunks(&mut self, simd: impl Simd, text: &[u8], from: usize, delimiter: u8, enough: usize) {
        let mut quotes = Quotes { text, delimiter, opened_at: None, reopens_at: usize::MAX, unclosed: None };
        let (mut fields, mut rows, mut position) = (0, 0, from);
        scratch(&mut self.starts, 0)[0] = from as u32;
        scratch(&mut self.row_starts, 0)[0] = 0;
        while position < text.len() && rows < enough && quotes.unclosed.is_none() {
            let mut masks = Masks::at(simd, text, position, delimiter);
            if masks.quotes != 0 || quotes.opened_at.is_some() {
                let outside = !quotes.covered(position, masks.quotes);
                masks.separators &= outside;
                masks.line_breaks &= outside;
            }
            rows += mark_rows(scratch(&mut self.row_starts, rows + 1), &masks, fields as u32);
            fields += mark_fields(scratch(&mut self.starts, fields + 1), masks.separators, position as u32 + 1);
            position += CHUNK;
        }
        self.rows = rows;
        self.is_beyond_repair = quotes.unclosed.is_some();
        self.unclosed_quote = quotes.unclosed.or(quotes.opened_at.filter(|_| position >= text.len()));
    }

    /// The fields of each row, as indices for [`Tokens::span`].
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.row_starts[..=self.rows].windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    #[inline]
    pub fn span(&self, field: usize) -> Span {
        self.starts[field]..self.starts[field + 1] - 1
    }

    /// The position just after the last whole row.
    pub fn end(&self) -> usize {
        self.starts[self.row_starts[self.rows] as usize] as usize
    }
}

/// Room for the marks of one chunk, so that they can be written without first being counted.
#[inline(always)]
fn scratch(marks: &mut Vec<u32>, at: usize) -> &mut [u32] {
    if marks.len() < at + CHUNK {
        marks.resize(2 * (at + CHUNK), 0);
    }
    &mut marks[at..at + CHUNK]
}

/// Writes the position of each bit, plus `base`. Writing a few too many is cheaper than a mispredicted branch.
#[inline(always)]
fn mark_fields(marks: &mut [u32], mut bits: u64, base: u32) -> usize {
    let count = bits.count_ones() as usize;
    let mut write = |group: &mut [u32]| {
        for mark in group {
            *mark = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
    };
    let (usual, rest) = marks.split_at_mut(12);
    write(usual);
    if count > usual.len() {
        rest[..(count - usual.len()).next_multiple_of(4)]
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .for_each(|group| write(group));
    }
    count
}

/// Writes, for each line break, how many fields have ended up to it. The first is written even if there is none.
#[inline(always)]
fn mark_rows(marks: &mut [u32], masks: &Masks, fields_before: u32) -> usize {
    let (mut bits, mut count) = (masks.line_breaks, 0);
    loop {
        let through_break = bits ^ bits.wrapping_sub(1);
        marks[count] = fields_before + (masks.separators & through_break).count_ones();
        count += usize::from(bits != 0);
        bits &= !through_break;
        if bits == 0 {
            return count;
        }
    }
}

/// One bit for each byte of a chunk.
struct Masks {
    /// Delimiters and line breaks.
    separators: u64,
    line_breaks: u64,
    quotes: u64,
}

impl Masks {
    #[inline(always)]
    fn at(simd: impl Simd, text: &[u8], position: usize, delimiter: u8) -> Masks {
        let rest = &text[position..];
        let chunk = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [!delimiter; CHUNK];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let bytes = u8x64::from_slice(simd, &chunk);
        let line_breaks = bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r');
        Masks {
            separators: (line_breaks | bytes.simd_eq(delimiter)).to_bitmask(),
            line_breaks: line_breaks.to_bitmask(),
            quotes: bytes.simd_eq(QUOTE).to_bitmask(),
        }
    }
}

/// Follows the quotes of a text from one chunk to the next.
struct Quotes<'t> {
    text: &'t [u8],
    delimiter: u8,
    /// The quote that opened the field we are in.
    opened_at: Option<usize>,
    /// The second of a pair of quotes, which changes nothing.
    reopens_at: usize,
    unclosed: Option<usize>,
}

impl Quotes<'_> {
    /// The bytes of the chunk at `position` that are inside quotes.
    fn covered(&mut self, position: usize, mut quotes: u64) -> u64 {
        let mut covered = if self.opened_at.is_some() { u64::MAX } else { 0 };
        while quotes != 0 {
            let bit = quotes.trailing_zeros();
            quotes &= quotes - 1;
            let at = position + bit as usize;
            match self.opened_at {
                None if self.is_edge(self.text[..at].iter().rev()) => self.opened_at = Some(at),
                None => continue,
                Some(_) if at == self.reopens_at => continue,
                Some(_) if self.text.get(at + 1) == Some(&QUOTE) => {
                    self.reopens_at = at + 1;
                    continue;
                }
                Some(opened_at) => {
                    let ends_field = self.is_edge(self.text[at + 1..].iter());
                    if !ends_field && memchr2(b'\n', b'\r', &self.text[opened_at..at]).is_some() {
                        self.unclosed = Some(opened_at);
                        break;
                    }
                    self.opened_at = None;
                }
            }
            covered ^= u64::MAX << bit;
        }
        covered
    }

    /// Whether only spaces come before the field ends, in the direction of `bytes`.
    #[inline]
    fn is_edge<'b>(&self, mut bytes: impl Iterator<Item = &'b u8>) -> bool {
        let is_padding = |byte| byte == b' ' && byte != self.delimiter;
        bytes.find(|&&byte| !is_padding(byte)).is_none_or(|&byte| ends_field(byte, self.delimiter))
    }
}

#[inline]
fn ends_field(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || byte == b'\n' || byte == b'\r'
}

/// The position just after the last whole row of `text`, which starts where a row does. Only one thread can do this
/// at a time, so it looks at as little as it can.
pub fn last_row_end(text: &[u8], delimiter: u8) -> Option<usize> {
    let mut tokens = Tokens::default();
    let near_end = outside_quotes_before(text, text.len() - text.len() / 256, delimiter);
    for from in [near_end, 0] {
        let mut end = from;
        // A run at a time, to keep the tokens small.
        loop {
            tokens.scan(text, end, delimiter, 1024);
            if tokens.is_beyond_repair {
                // Whoever parses the block reports the fault, so nothing after it matters.
                return Some(text.len());
            }
            if tokens.rows == 0 {
                break;
            }
            end = tokens.end();
        }
        if end > from {
            return Some(end);
        }
    }
    None
}

/// A position at or before `limit` that is outside quotes, found without reading from the start.
fn outside_quotes_before(text: &[u8], limit: usize, delimiter: u8) -> usize {
    // A lone quote after ordinary text either closes a field or is itself text. Either way, what follows is outside.
    let is_ordinary = |byte| byte != QUOTE && byte != b' ' && !ends_field(byte, delimiter);
    let settles =
        |at: usize| at > 0 && is_ordinary(text[at - 1]) && text.get(at + 1).is_some_and(|&next| next != QUOTE);
    let mut next_quote = limit;
    for at in memrchr_iter(QUOTE, &text[..limit]) {
        if settles(at) {
            break;
        }
        next_quote = at;
    }
    next_quote
}

/// The text that a field stands for. One that goes on after its closing quote, like `"Big" Jim`, is as written.
pub fn field_text(field: &[u8]) -> Cow<'_, str> {
    let [QUOTE, inner @ .., QUOTE] = field.trim_ascii() else { return decode(field) };
    if memchr(QUOTE, inner).is_none() {
        return decode(inner);
    }
    let inner = decode(inner);
    if inner.split("\"\"").any(|between| between.contains('"')) {
        decode(field)
    } else {
        inner.replace("\"\"", "\"").into()
    }
}
