//! Measures a gap between groups on any set of rows.

use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::planning::PlannedGap;
use super::{Factor, Gathered, Grouping, MOST_GROUPS};

pub struct Gap {
    /// As a policy would write it: `tpr(by sex)`.
    pub name: String,
    pub grouping: Arc<Grouping>,
    /// What each row adds to the two sums. The second is its weight in the mean, and 0 leaves it out.
    above: ScalarBuffer<f64>,
    below: ScalarBuffer<f64>,
}

impl PlannedGap {
    /// `None` if it is no mean, as `fn / fp` is not.
    pub fn measured(self, gathered: &mut Gathered) -> Option<Gap> {
        let [above, below] = [self.above, self.below].map(|id| gathered.numbers(id));
        let is_mean = above.iter().zip(&below).all(|(&above, &below)| (below > 0.0) | (above == 0.0) & (below == 0.0));
        is_mean.then(|| Gap { name: self.name, grouping: gathered.grouping(&self.by), above, below })
    }
}

impl Gap {
    /// A row's group and its tally, if it counts so many times and its group is among the largest.
    #[inline]
    pub fn observe(&self, row: usize, times: f64) -> Option<(usize, Tally)> {
        Some((self.grouping.large(row)?, self.tally(row, times)))
    }

    #[inline]
    fn tally(&self, row: usize, times: f64) -> Tally {
        let (above, weight) = (self.above[row], self.below[row]);
        let (value, all) = (above / weight.max(f64::MIN_POSITIVE), weight * times);
        let (rows, sum) = (f64::from(weight > 0.0) * times, all * value);
        Tally { rows, weight: all, squared_weight: all * weight, sum, squares: sum * value }
    }

    /// The tally of every group, however small, on all rows.
    pub fn overall(&self, frequencies: &Factor) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.grouping.labels.len()];
        for (row, &group) in self.grouping.of_row.iter().enumerate() {
            tallies[group as usize].add(&self.tally(row, frequencies.at(row)), 1.0);
        }
        tallies
    }

    /// Each group's tally in each of some parts, one part after another, from rows with their part and their copies.
    pub fn tallies(&self, parts: usize, rows: impl Iterator<Item = (usize, usize, f64)>) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); parts * self.groups()];
        rows.for_each(|(row, part, times)| {
            if let Some((group, tally)) = self.observe(row, times) {
                tallies[part * self.groups() + group].add(&tally, 1.0);
            }
        });
        tallies
    }

    pub fn groups(&self) -> usize {
        self.grouping.labels.len().min(MOST_GROUPS)
    }
}

/// The sums from which a group's mean and its error follow.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub rows: f64,
    weight: f64,
    squared_weight: f64,
    sum: f64,
    squares: f64,
}

/// A group needs this many rows in a segment to be compared there.
const FEWEST_ROWS: f64 = 10.0;

impl Tally {
    #[inline]
    pub fn add(&mut self, other: &Tally, sign: f64) {
        self.rows += sign * other.rows;
        self.weight += sign * other.weight;
        self.squared_weight += sign * other.squared_weight;
        self.sum += sign * other.sum;
        self.squares += sign * other.squares;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    pub fn is_large_enough(&self) -> bool {
        self.rows >= FEWEST_ROWS
    }

    /// The standard error of the gap between two groups, if they were alike.
    pub fn error_of_gap(&self, other: &Tally) -> f64 {
        let (weight, sum) = (self.weight + other.weight, self.sum + other.sum);
        let variance = ((self.squares + other.squares) / weight - (sum / weight).powi(2)).max(0.0);
        (variance * (self.squared_weight / self.weight.powi(2) + other.squared_weight / other.weight.powi(2))).sqrt()
    }
}
