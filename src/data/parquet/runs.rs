//! Decodes Parquet's mix of repeated and bit-packed small integers, which holds dictionary keys and marks nulls.
//!
//! Labels in random order make runs of a few dozen values. Writing a little past the end of each, in whole blocks,
//! is much faster than the `parquet` crate's exact decoder.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use crate::data::error::Problem;

pub const BLOCK: usize = 16;
/// A block of the widest values, and the word that the last of them is read in.
const WINDOW: usize = 4 * BLOCK + 8;

pub struct Runs {
    /// With a window of padding.
    bytes: Vec<u8>,
    width: usize,
    next_run: usize,
    /// How many values the present run still has.
    left: usize,
    run: Run,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    Packed { bit: usize },
}

pub fn cut_short() -> Problem {
    Problem::corrupt("a page holds fewer values than it states")
}

impl Runs {
    /// `width` is the number of bits in a value.
    pub fn new(bytes: &[u8], width: u8) -> Result<Runs, Problem> {
        if width > 32 {
            return Err(Problem::corrupt("a page has keys of more than 32 bits"));
        }
        Ok(Runs {
            bytes: [bytes, &[0; WINDOW]].concat(),
            width: width.into(),
            next_run: 0,
            left: 0,
            run: Run::Repeated(0),
        })
    }

    /// Passes over the next values, if they are one run of this one.
    pub fn skip_repeated(&mut self, value: u32, count: usize) -> Result<bool, Problem> {
        if self.left == 0 {
            self.start_run()?;
        }
        let is_run = self.left >= count && matches!(self.run, Run::Repeated(own) if own == value);
        self.left -= if is_run { count } else { 0 };
        Ok(is_run)
    }

    /// Adds the next values to `out`.
    pub fn read(&mut self, count: usize, out: &mut Vec<u32>) -> Result<(), Problem> {
        let start = out.len();
        out.resize(start + count + BLOCK, 0);
        let read = dispatch!(Level::new(), simd => self.fill(simd, &mut out[start..], count));
        out.truncate(start + count);
        read
    }

    #[inline(always)]
    fn fill(&mut self, simd: impl Simd, out: &mut [u32], count: usize) -> Result<(), Problem> {
        let mut filled = 0;
        while filled < count {
            if self.left == 0 {
                self.start_run()?;
            }
            let taken = self.left.min(count - filled);
            let blocks = out[filled..][..taken.next_multiple_of(BLOCK)].as_chunks_mut().0;
            match self.run {
                Run::Repeated(value) => blocks.fill([value; BLOCK]),
                Run::Packed { bit } => {
                    let end = bit + taken * self.width;
                    if end.div_ceil(8) > self.bytes.len() - WINDOW {
                        return Err(cut_short());
                    }
                    unpack(simd, &self.bytes[bit / 8..], bit % 8, self.width, blocks);
                    self.run = Run::Packed { bit: end };
                }
            }
            (filled, self.left) = (filled + taken, self.left - taken);
        }
        Ok(())
    }

    /// A run starts with a varint: its length, above a bit that says whether it is packed in groups of eight.
    #[inline(always)]
    fn start_run(&mut self) -> Result<(), Problem> {
        let end = self.bytes.len() - WINDOW;
        let (mut header, mut shift) = (0, 0);
        loop {
            if self.next_run >= end || shift > 28 {
                return Err(cut_short());
            }
            let byte = self.bytes[self.next_run];
            (header, shift, self.next_run) = (header | usize::from(byte & 0x7f) << shift, shift + 7, self.next_run + 1);
            if byte < 0x80 {
                break;
            }
        }
        let (start, length) = (self.next_run, header >> 1);
        if header & 1 == 1 {
            (self.left, self.run, self.next_run) =
                (8 * length, Run::Packed { bit: 8 * start }, start + length * self.width);
            return Ok(());
        }
        let size = self.width.div_ceil(8);
        let value = word(&self.bytes, start) & ((1 << (8 * size)) - 1);
        (self.left, self.run, self.next_run) = (length, Run::Repeated(value as u32), start + size);
        if self.next_run > end { Err(cut_short()) } else { Ok(()) }
    }
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("the bytes are padded"))
}

#[inline(always)]
fn unpack(simd: impl Simd, bytes: &[u8], first_bit: usize, width: usize, blocks: &mut [[u32; BLOCK]]) {
    let mask = ((1u64 << width) - 1) as u32;
    if width <= 4 {
        // Eight values fit in one lane, so that a vector shift spreads them.
        let shifts = u32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]) * width as u32;
        for (group, values) in blocks.as_flattened_mut().as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let packed = (word(bytes, group * width) >> first_bit) as u32;
            ((u32x8::splat(simd, packed) >> shifts) & mask).store_slice(values);
        }
    } else if width <= 8 {
        let shifts = u32x8::from_slice(simd, &[0, 1, 2, 3, 0, 1, 2, 3]) * width as u32;
        for (group, values) in blocks.as_flattened_mut().as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let [low, high] = [0, 4]
                .map(|lane| first_bit + (8 * group + lane) * width)
                .map(|bit| (word(bytes, bit / 8) >> (bit % 8)) as u32);
            ((u32x8::from_slice(simd, &[low, low, low, low, high, high, high, high]) >> shifts) & mask)
                .store_slice(values);
        }
    } else {
        for (place, value) in blocks.as_flattened_mut().iter_mut().enumerate() {
            let bit = first_bit + place * width;
            *value = (word(bytes, bit / 8) >> (bit % 8)) as u32 & mask;
        }
    }
}
