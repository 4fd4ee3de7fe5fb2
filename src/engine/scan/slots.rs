//! Sorts the rows of a batch by their keys, so that each combination is looked up once.

use std::mem::replace;

use super::key::Key;
use super::values::{Values, gather};
use crate::stats::moments::Sum;
use crate::stats::order::{by_key, starts_of};
use crate::vector;

/// The most rows in a batch, so that twice as many slots fit in 16 bits.
pub const MOST_ROWS: usize = 1 << 15;
/// With so few slots, a row often has that of the one before. Adding in several lanes keeps it from waiting for that.
const FEW: usize = 256;
const LANES: usize = 4;
/// Up to this many slots, it is quicker to go over the rows for one at a time, with vector instructions.
const MOST_SWEEPS: usize = 16;

/// A small number for each row, such that rows with the same number have the same keys.
pub struct Slots {
    pub of_row: Vec<u16>,
    pub count: usize,
    /// Whether each row has the slot of its own number.
    are_rows: bool,
}

impl Slots {
    /// Crosses the batch's own codes, without looking any up. Gives each row its own slot if there are too many.
    pub fn new(len: usize, keys: &[Key], live: Option<&[u8]>) -> Slots {
        let mut slots = Slots { of_row: vec![0; len], count: 1, are_rows: false };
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
        if fits { slots } else { Slots { of_row: (0..len as u16).collect(), count: len, are_rows: true } }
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
    pub fn tally(&self) -> (Vec<u32>, Vec<u32>) {
        if self.are_rows {
            return (vec![1; self.count], (0..self.count as u32).collect());
        }
        let counts = self.counts();
        let (mut is_seen, used) = (vec![false; self.count], counts.iter().filter(|&&count| count > 0).count());
        let is_first = |&row: &u32| !replace(&mut is_seen[usize::from(self.of_row[row as usize])], true);
        let common = used.saturating_sub(MOST_SWEEPS);
        let mut firsts: Vec<u32> = (0..self.of_row.len() as u32).filter(is_first).take(common).collect();
        // The last to turn up may be rare, and far into the batch.
        let rare = (0..self.count).filter(|&slot| counts[slot] > 0 && !is_seen[slot]);
        firsts.extend(rare.filter_map(|slot| self.first_row(slot as u16)));
        firsts[common..].sort_unstable();
        (counts, firsts)
    }

    fn first_row(&self, slot: u16) -> Option<u32> {
        const STRIDE: usize = 128;
        let start = STRIDE * self.of_row.chunks(STRIDE).position(|slots| slots.contains(&slot))?;
        self.of_row[start..].iter().position(|&own| own == slot).map(|row| (start + row) as u32)
    }

    fn counts(&self) -> Vec<u32> {
        if self.count > MOST_SWEEPS {
            return self.fold(&self.of_row, |count: &mut u32, _| *count += 1, |count, more| *count += more);
        }
        let sweep = |slot: u16| vector::fold(&self.of_row, 0, move |count, own| count + u16::from(own == slot));
        let mut counts: Vec<u32> = (1..self.count as u16).map(|slot| u32::from(sweep(slot))).collect();
        counts.insert(0, self.of_row.len() as u32 - counts.iter().sum::<u32>());
        counts
    }

    /// The rows of each slot in turn, given how many each has.
    pub fn rows(&self, counts: &[u32]) -> Vec<u16> {
        let rows = self.of_row.iter().enumerate().map(|(row, &slot)| (row as u16, usize::from(slot)));
        by_key(rows, starts_of(counts.iter().map(|&count| count as usize)))
    }

    pub fn sums(&self, values: &[f64]) -> Vec<Sum> {
        self.fold(values, Sum::add, Sum::merge)
    }

    /// For each slot, the total of a value of its rows.
    fn fold<V: Copy, T: Copy + Default>(
        &self,
        values: &[V],
        add: impl Fn(&mut T, V),
        merge: impl Fn(&mut T, T),
    ) -> Vec<T> {
        let (mut totals, mut done) = (vec![T::default(); self.count], 0);
        if self.count <= FEW {
            let mut lanes = [[T::default(); LANES]; FEW];
            for (slots, values) in self.of_row.as_chunks::<LANES>().0.iter().zip(values.as_chunks::<LANES>().0) {
                (0..LANES).for_each(|lane| add(&mut lanes[usize::from(slots[lane]) % FEW][lane], values[lane]));
            }
            totals.iter_mut().zip(lanes).for_each(|(total, lanes)| lanes.into_iter().for_each(|own| merge(total, own)));
            done = values.len() / LANES * LANES;
        }
        let rest = self.of_row[done..].iter().zip(&values[done..]);
        rest.for_each(|(&slot, &value)| add(&mut totals[usize::from(slot)], value));
        totals
    }

    fn cross_flags(&mut self, flags: &[u8]) -> bool {
        let (least, most) = vector::fold(flags, (u8::MAX, 0), |(least, most), flag| (least.min(flag), most.max(flag)));
        least >= most || self.cross(flags, usize::from(most) + 1)
    }
}
