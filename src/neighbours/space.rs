//! The distinct points of a population, called sites, the rows at each, and the distance between two.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::Points;
use super::column::{Category, Numbers, power_of_two_below};

/// The fewest values worth handing to another thread.
pub const VALUES_PER_TASK: usize = 1 << 14;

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
    unit: f64,
}

impl Metric {
    fn new(numbers: &[Numbers], categories: &[Category]) -> Metric {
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

pub struct Space {
    pub metric: Metric,
    /// The point of each site, one after another.
    points: Vec<f64>,
    /// Row numbers, grouped by site.
    rows: Vec<usize>,
    /// Where each site starts in `rows`, and where the last ends.
    starts: Vec<usize>,
    /// The total frequency of the sites before each, and of all.
    copies_before: Vec<u128>,
    site_of_row: Vec<usize>,
    frequencies: Vec<u64>,
}

impl Space {
    pub fn new(points: Points) -> Space {
        let Points { rows, numbers, categories, frequencies, standardise } = points;
        let mut frequencies = frequencies.unwrap_or_default();
        frequencies.resize(rows, 1);
        frequencies.iter_mut().for_each(|frequency| *frequency = (*frequency).max(1));

        let columns_per_task = VALUES_PER_TASK.div_ceil(rows.max(1));
        let numbers = numbers.into_par_iter().with_min_len(columns_per_task);
        let numbers: Vec<_> = numbers.filter_map(|values| Numbers::new(values, &frequencies, standardise)).collect();
        let categories = categories.into_par_iter().with_min_len(columns_per_task);
        let mut categories: Vec<_> = categories.filter_map(|codes| Category::new(codes, rows)).collect();
        categories.sort_by_key(|category| category.labels);
        let metric = Metric::new(&numbers, &categories);

        let columns: Vec<_> =
            numbers.into_iter().map(|c| c.values).chain(categories.into_iter().map(|c| c.codes)).collect();
        let mut points = table(rows, metric.width(), |row, point| {
            point.iter_mut().zip(&columns).for_each(|(value, column)| *value = column[row]);
        });
        drop(columns);
        let (site_of_row, sites) = collapse(&mut points, rows, metric.width());
        Space::with_sites(metric, points, sites, site_of_row, frequencies)
    }

    /// The same space with its sites renumbered: `order` lists the old numbers.
    pub fn reordered(mut self, order: &[usize]) -> Space {
        let points = table(order.len(), self.metric.width(), |site, to| to.copy_from_slice(self.point(order[site])));
        let mut renumbered = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
        self.site_of_row.iter_mut().for_each(|site| *site = renumbered[*site]);
        Space::with_sites(self.metric, points, order.len(), self.site_of_row, self.frequencies)
    }

    fn with_sites(
        metric: Metric,
        points: Vec<f64>,
        sites: usize,
        site_of_row: Vec<usize>,
        frequencies: Vec<u64>,
    ) -> Space {
        let (mut starts, mut copies_before) = (vec![0; sites + 1], vec![0; sites + 1]);
        for (&site, &frequency) in site_of_row.iter().zip(&frequencies) {
            starts[site + 1] += 1;
            copies_before[site + 1] += u128::from(frequency);
        }
        for site in 0..sites {
            starts[site + 1] += starts[site];
            copies_before[site + 1] += copies_before[site];
        }
        let (mut rows, mut next) = (vec![0; site_of_row.len()], starts.clone());
        for (row, &site) in site_of_row.iter().enumerate() {
            rows[next[site]] = row;
            next[site] += 1;
        }
        Space { metric, points, rows, starts, copies_before, site_of_row, frequencies }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn sites(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn site_of(&self, row: usize) -> Option<usize> {
        self.site_of_row.get(row).copied()
    }

    pub fn frequency(&self, row: usize) -> u64 {
        if self.copies_before[self.sites()] == self.rows() as u128 { 1 } else { self.frequencies[row] }
    }

    /// Where the rows of these sites stand in a list of all rows grouped by site.
    #[inline]
    pub fn places(&self, sites: Range<usize>) -> Range<usize> {
        self.starts[sites.start]..self.starts[sites.end]
    }

    pub fn rows_at(&self, sites: Range<usize>) -> &[usize] {
        &self.rows[self.places(sites)]
    }

    /// A value of each row, in the order of their places.
    pub fn by_place<T: Copy + Send + Sync>(&self, of_row: &[T]) -> Vec<T> {
        self.rows.par_iter().with_min_len(VALUES_PER_TASK).map(|&row| of_row[row]).collect()
    }

    /// The total frequency of the rows at these sites.
    #[inline]
    pub fn copies(&self, sites: Range<usize>) -> u128 {
        self.copies_before[sites.end] - self.copies_before[sites.start]
    }

    #[inline(always)]
    pub fn point(&self, site: usize) -> &[f64] {
        let width = self.metric.width();
        &self.points[site * width..][..width]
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
    pub fn true_distance(&self, squared: f64) -> f64 {
        (squared.sqrt() / self.metric.unit).min(f64::MAX)
    }

    /// What a true distance measures in the metric's own unit.
    pub fn in_unit(&self, distance: f64) -> f64 {
        distance * self.metric.unit
    }
}

/// One score per row, each written once by whichever thread searched its site. They are held by place, as a search
/// that wrote each to its row would wait for memory every time.
pub struct RowScores<'a>(&'a Space, Vec<AtomicU64>);

impl<'a> RowScores<'a> {
    pub fn new(space: &'a Space) -> Self {
        RowScores(space, (0..space.rows()).map(|_| AtomicU64::new(0)).collect())
    }

    pub fn set(&self, place: usize, score: f64) {
        self.1[place].store(score.to_bits(), Relaxed);
    }

    /// In the order of the rows.
    pub fn into_vec(self) -> Vec<f64> {
        let mut scores = vec![0.0; self.0.rows()];
        self.0.rows.iter().zip(self.1).for_each(|(&row, bits)| scores[row] = f64::from_bits(bits.into_inner()));
        scores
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

/// Keeps the first of each set of equal points. Returns the site of each row and the number of sites.
fn collapse(points: &mut Vec<f64>, rows: usize, width: usize) -> (Vec<usize>, usize) {
    let mut seen = HashMap::with_capacity(rows);
    let mut first_rows = Vec::new();
    let site_of = |row: usize| {
        *seen.entry(Key(&points[row * width..][..width])).or_insert_with(|| {
            first_rows.push(row);
            first_rows.len() - 1
        })
    };
    let site_of_row = (0..rows).map(site_of).collect();
    for (site, &row) in first_rows.iter().enumerate().filter(|&(site, &row)| site != row) {
        points.copy_within(row * width..(row + 1) * width, site * width);
    }
    points.truncate(first_rows.len() * width);
    (site_of_row, first_rows.len())
}

/// A point as a hash key. No coordinate is NaN or -0.0, so equal values have equal bits.
#[derive(PartialEq)]
struct Key<'a>(&'a [f64]);

impl Eq for Key<'_> {}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|value| state.write_u64(value.to_bits()));
    }
}
