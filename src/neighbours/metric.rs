//! How far apart two points are.

use super::column::{Category, Numbers};
use crate::stats::spread::power_of_two_below;

/// How the coordinates of two points give a squared distance. A point is its numbers, then its category codes.
pub struct Metric {
    /// What a difference in each number is multiplied by.
    pub weights: Vec<f64>,
    /// How many labels each category has, fewest first.
    pub labels: Vec<usize>,
    /// What differing in one category adds.
    pub mismatch: f64,
    /// What a true distance of 1 measures. It is a power of two that puts the largest squares near the top of the
    /// range of a float, so none overflows and the smallest have the most room.
    pub unit: f64,
}

impl Metric {
    pub fn new(numbers: &[Numbers], categories: &[Category]) -> Metric {
        let floor = if categories.is_empty() { 2f64.powi(-500) } else { 1.0 };
        let heaviest = numbers.iter().map(|column| column.weight).fold(floor, f64::max);
        let unit = 2f64.powi(490) / power_of_two_below(heaviest);
        Metric {
            weights: numbers.iter().map(|column| column.weight * unit).collect(),
            labels: categories.iter().map(|column| column.labels).collect(),
            mismatch: if categories.is_empty() { 0.0 } else { 2.0 * unit * unit },
            unit,
        }
    }

    /// The number of coordinates of a point.
    pub fn width(&self) -> usize {
        self.weights.len() + self.labels.len()
    }

    /// Whether a point is one number and nothing else.
    pub fn is_line(&self) -> bool {
        self.weights.len() == 1 && self.labels.is_empty()
    }

    /// What differing in every category adds.
    pub fn all_mismatched(&self) -> f64 {
        self.labels.len() as f64 * self.mismatch
    }

    /// How far to search for neighbours. With categories alone, all the sites that match in none are equally far. They
    /// are not searched for: if they are needed, they are whatever is left.
    pub fn search_limit(&self) -> f64 {
        if self.weights.is_empty() { self.all_mismatched() - self.mismatch / 2.0 } else { f64::INFINITY }
    }

    /// A point's numbers and its category codes.
    #[inline(always)]
    pub fn split<'a, T>(&self, point: &'a [T]) -> (&'a [T], &'a [T]) {
        point.split_at(self.weights.len())
    }
}
