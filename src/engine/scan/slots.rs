//! Sorts the rows of a batch by their keys, so that each combination is looked up once.

use super::key::Key;
use super::values::{Values, gather};
use crate::stats::moments::Sum;
use crate::vector;

/// The most rows in a batch, so that twice as many slots fit in 16 bits.
pub const MOST_ROWS: usize = 1 << 15;
/// With so few slots, a row often has that of the one before. Adding in several lanes keeps it from waiting for that.
const FEW: usize = 256;
const LANES: usize = 4;

/// A small number for each row, such that rows with the same number have the same keys.
pub struct Slots {
    pub of_row: Vec<u16>,
    pub count: usize,
}

impl Slots {
    /// Crosses the batch's own codes, without looking any up. Gives each row its own slot if there are too many.
    pub fn new(len: usize, keys: &[Key], live: Option<&[u8]>) -> Slots {
        let mut slots = Slots { of_row: vec![0; len], count: 1 };
        let mut columns = Vec::new();
        let mut fits = live.is_none_or(|live| slots.cross_flags(live));
        for Key { view, unreadable } in keys {
            fits = fits
                && unreadable.as_ref().is_none_or(|rows| slots.cross_flags(rows))
                && match (&view.index, &view.values) {
                    (Some((column, _)), _) if columns.contains(column) => true,
                    (Some((_, codes)), Values::Flags(flags)) if flags.len() > 4 => {
                        slots.cross_flags(&gather(flags, codes))
                    }
                    (Some((column, codes)), distinct) => {
                        columns.push(*column);
                        slots.cross(codes, distinct.len())
                    }
                    (None, Values::Labels(labels)) => slots.cross(&labels.codes, labels.texts.len()),
                    (None, other) => slots.cross_flags(&other.flags()),
                };
        }
        if fits { slots } else { Slots { of_row: (0..len as u16).collect(), count: len } }
    }

    fn cross<T: Copy + Into<u32>>(&mut self, codes: &[T], count: usize) -> bool {
        if self.count.saturating_mul(count) > 2 * self.of_row.len().max(256) {
            return false;
        }
        vector::update(&mut self.of_row, codes, move |slot, code| slot.wrapping_mul(count as u16) + code.into() as u16);
        self.count *= count;
        true
    }

    /// How many rows each slot has, and the first row of each that has any, in order.
    pub fn tally(&self) -> (Vec<u32>, Vec<usize>) {
        const STRIDE: usize = 128;
        if self.count == 1 {
            return (vec![self.of_row.len() as u32], vec![0]);
        }
        if self.count > FEW {
            let mut counts = vec![0; self.count];
            let is_first = |&row: &usize| {
                counts[usize::from(self.of_row[row])] += 1;
                counts[usize::from(self.of_row[row])] == 1
            };
            let firsts = (0..self.of_row.len()).filter(is_first).collect();
            return (counts, firsts);
        }
        let (mut lanes, (whole, rest)) = ([[0u32; FEW]; LANES], self.of_row.as_chunks::<LANES>());
        for slots in whole {
            (0..LANES).for_each(|lane| lanes[lane][usize::from(slots[lane]) % FEW] += 1);
        }
        rest.iter().for_each(|&slot| lanes[0][usize::from(slot)] += 1);
        let counts: Vec<u32> = (0..self.count).map(|slot| lanes.iter().map(|lane| lane[slot]).sum()).collect();
        // It is quicker to look for each one's first row afterwards, many rows at a time.
        let first = |slot: u16| {
            let start = STRIDE * self.of_row.chunks(STRIDE).position(|slots| slots.contains(&slot))?;
            self.of_row[start..].iter().position(|&own| own == slot).map(|row| start + row)
        };
        let mut firsts: Vec<usize> =
            (0..self.count).filter(|&slot| counts[slot] > 0).filter_map(|slot| first(slot as u16)).collect();
        firsts.sort_unstable();
        (counts, firsts)
    }

    /// The rows of each slot in turn, given how many each has.
    pub fn rows(&self, counts: &[u32]) -> Vec<u16> {
        let mut rows: Vec<u16> = (0..self.of_row.len() as u16).collect();
        if self.count > 1 {
            let mut next: Vec<u32> =
                counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
            for (&slot, row) in self.of_row.iter().zip(0..) {
                rows[next[usize::from(slot)] as usize] = row;
                next[usize::from(slot)] += 1;
            }
        }
        rows
    }

    pub fn sums(&self, values: &[f64]) -> Vec<Sum> {
        let mut sums = vec![Sum::default(); self.count];
        if self.count > FEW {
            self.of_row.iter().zip(values).for_each(|(&slot, &value)| sums[usize::from(slot)].add(value));
            return sums;
        }
        let ((slots, last_slots), (values, last_values)) =
            (self.of_row.as_chunks::<LANES>(), values.as_chunks::<LANES>());
        let mut lanes = [[Sum::default(); LANES]; FEW];
        for (slots, values) in slots.iter().zip(values) {
            (0..LANES).for_each(|lane| lanes[usize::from(slots[lane]) % FEW][lane].add(values[lane]));
        }
        last_slots.iter().zip(last_values).for_each(|(&slot, &value)| sums[usize::from(slot)].add(value));
        sums.iter_mut().zip(lanes).for_each(|(sum, lanes)| lanes.into_iter().for_each(|lane| sum.merge(lane)));
        sums
    }

    fn cross_flags(&mut self, flags: &[u8]) -> bool {
        let (least, most) = vector::fold(flags, (u8::MAX, 0), |(least, most), flag| (least.min(flag), most.max(flag)));
        least >= most || self.cross(flags, usize::from(most) + 1)
    }
}
