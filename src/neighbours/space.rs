//! The distinct points of a population, called sites, the rows at each, and the distance between two.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Points;
use super::column::{Category, Numbers};
use super::metric::Metric;
use super::sites::Sites;
use crate::stats::order::starts_of;
use crate::vector;

/// The fewest values worth handing to another thread.
pub const VALUES_PER_TASK: usize = 1 << 14;
const PLACES_AHEAD: usize = 16;

pub struct Space {
    pub metric: Metric,
    sites: Sites,
    /// Of each row, unless all are 1.
    frequencies: Option<Vec<u64>>,
    /// With frequencies, the total of the rows before each place, and of all.
    copies_before: Option<Vec<u128>>,
}

impl Space {
    pub fn new(points: Points) -> Space {
        let Points { rows, numbers, categories, frequencies, standardise } = points;
        let columns_per_task = VALUES_PER_TASK.div_ceil(rows.max(1));
        let numbers = numbers.into_par_iter().with_min_len(columns_per_task);
        let numbers: Vec<_> =
            numbers.filter_map(|values| Numbers::new(values, frequencies.as_deref(), standardise)).collect();
        let categories = categories.into_par_iter().with_min_len(columns_per_task);
        let mut categories: Vec<_> = categories.filter_map(Category::new).collect();
        categories.sort_by_key(|category| category.labels);
        let metric = Metric::new(&numbers, &categories);

        let mut columns: Vec<_> =
            numbers.into_iter().map(|c| c.values).chain(categories.into_iter().map(|c| c.codes)).collect();
        let sites = if metric.is_line() { Sites::in_order(columns.remove(0)) } else { Sites::of(columns, rows) };
        Space::with_sites(metric, sites, frequencies)
    }

    /// The same space with its sites renumbered: `order` lists the old numbers.
    pub fn reordered(self, order: &[usize]) -> Space {
        let points = table(order.len(), self.metric.width(), |site, to| to.copy_from_slice(self.point(order[site])));
        let (mut rows, mut starts) = (Vec::with_capacity(self.rows()), Vec::with_capacity(order.len() + 1));
        for &site in order {
            starts.push(rows.len());
            rows.extend_from_slice(&self.sites.rows[self.places(site..site + 1)]);
        }
        starts.push(rows.len());
        Space::with_sites(self.metric, Sites { points, rows, starts }, self.frequencies)
    }

    fn with_sites(metric: Metric, sites: Sites, frequencies: Option<Vec<u64>>) -> Space {
        let totals = |frequencies: &Vec<u64>| {
            let running = sites.rows.iter().scan(0, |total, &row| {
                *total += u128::from(frequencies[row]);
                Some(*total)
            });
            std::iter::once(0).chain(running).collect()
        };
        Space { metric, copies_before: frequencies.as_ref().map(totals), sites, frequencies }
    }

    pub fn rows(&self) -> usize {
        self.sites.rows.len()
    }

    pub fn sites(&self) -> usize {
        self.sites.starts.len() - 1
    }

    pub fn site_of(&self, row: usize) -> Option<usize> {
        let place = self.sites.rows.iter().position(|&own| own == row)?;
        Some(self.sites.starts.partition_point(|&start| start <= place) - 1)
    }

    /// Where the rows of these sites stand in a list of all rows grouped by site.
    #[inline]
    pub fn places(&self, sites: Range<usize>) -> Range<usize> {
        self.sites.starts[sites.start]..self.sites.starts[sites.end]
    }

    pub fn rows_at(&self, sites: Range<usize>) -> &[usize] {
        &self.sites.rows[self.places(sites)]
    }

    /// A value of each row, in the order of their places.
    pub fn by_place<T: Copy + Send + Sync>(&self, of_row: &[T]) -> Vec<T> {
        self.sites.rows.par_iter().with_min_len(VALUES_PER_TASK).map(|&row| of_row[row]).collect()
    }

    /// The kind of the row at each place, given how many rows each kind has in turn.
    pub fn kinds(&self, sizes: &[usize]) -> Vec<u32> {
        let ends = &starts_of(sizes.iter().copied())[1..];
        let kind = |&row: &usize| ends.partition_point(|&end| end <= row) as u32;
        self.sites.rows.par_iter().with_min_len(VALUES_PER_TASK).map(kind).collect()
    }

    #[inline(always)]
    pub fn frequency(&self, place: usize) -> u64 {
        self.copies_at(place..place + 1) as u64
    }

    /// The total frequency of the rows at these places.
    #[inline(always)]
    pub fn copies_at(&self, places: Range<usize>) -> u128 {
        self.copies_before.as_ref().map_or(places.len() as u128, |before| before[places.end] - before[places.start])
    }

    /// The total frequency of the rows at these sites.
    #[inline(always)]
    pub fn copies(&self, sites: Range<usize>) -> u128 {
        self.copies_at(self.places(sites))
    }

    #[inline(always)]
    pub fn point(&self, site: usize) -> &[f64] {
        let width = self.metric.width();
        &self.sites.points[site * width..][..width]
    }

    /// The points of all sites, one after another.
    pub fn points(&self) -> &[f64] {
        &self.sites.points
    }

    /// The squared distance between two sites, in the metric's own unit.
    #[inline(always)]
    pub fn squared_distance(&self, a: usize, b: usize) -> f64 {
        const LANES: usize = 8;
        let ((a, a_codes), (b, b_codes)) = (self.metric.split(self.point(a)), self.metric.split(self.point(b)));
        // Separate running sums let the compiler use vector instructions.
        let mut sums = [0.0; LANES];
        let mut add = |a: &[f64], b: &[f64], weights: &[f64]| {
            for (sum, ((a, b), weight)) in sums.iter_mut().zip(a.iter().zip(b).zip(weights)) {
                *sum += ((a - b) * weight).powi(2);
            }
        };
        let [a, b, weights] = [a, b, &self.metric.weights].map(<[f64]>::as_chunks::<LANES>);
        a.0.iter().zip(b.0).zip(weights.0).for_each(|((a, b), weights)| add(a, b, weights));
        add(a.1, b.1, weights.1);
        let mismatches = a_codes.iter().zip(b_codes).filter(|(a, b)| a != b).count();
        sums.iter().sum::<f64>() + mismatches as f64 * self.metric.mismatch
    }

    /// The distance that a squared distance in the metric's own unit stands for.
    #[inline(always)]
    pub fn true_distance(&self, squared: f64) -> f64 {
        (squared.sqrt() / self.metric.unit).min(f64::MAX)
    }

    /// What a true distance measures in the metric's own unit.
    pub fn in_unit(&self, distance: f64) -> f64 {
        distance * self.metric.unit
    }
}

/// One score per row, each written once by whichever thread searched its site.
pub struct RowScores<'a> {
    /// By place.
    rows: &'a [usize],
    scores: Vec<AtomicU64>,
}

impl<'a> RowScores<'a> {
    pub fn new(space: &'a Space) -> Self {
        RowScores { rows: &space.sites.rows, scores: vec![0; space.rows()].into_iter().map(AtomicU64::new).collect() }
    }

    #[inline(always)]
    pub fn set(&self, place: usize, score: f64) {
        // Places mostly come in order, while their rows are all over memory.
        vector::prefetch(self.rows.get(place + PLACES_AHEAD).map(|&row| &self.scores[row]));
        self.scores[self.rows[place]].store(score.to_bits(), Relaxed);
    }

    /// In the order of the rows.
    pub fn into_vec(self) -> Vec<f64> {
        self.scores.into_iter().map(|bits| f64::from_bits(bits.into_inner())).collect()
    }
}

/// `lines` lines of `width` values, one after another, each written by `fill` from its number.
pub fn table<T: Clone + Default + Send>(lines: usize, width: usize, fill: impl Fn(usize, &mut [T]) + Sync) -> Vec<T> {
    let mut values = vec![T::default(); lines * width];
    if width > 0 {
        let lines = values.par_chunks_mut(width).with_min_len(VALUES_PER_TASK.div_ceil(width));
        lines.enumerate().for_each(|(number, line)| fill(number, line));
    }
    values
}
