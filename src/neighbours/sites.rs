//! Collapses the rows that have the same point into one site.

use std::hash::{Hash, Hasher};

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::space::table;
use crate::stats::order::{by_key, sort, starts_of, step, value_at};

pub struct Sites {
    /// The point of each, one after another.
    pub points: Vec<f64>,
    /// Row numbers, grouped by site.
    pub rows: Vec<usize>,
    /// Where each site starts in `rows`, and where the last ends.
    pub starts: Vec<usize>,
}

impl Sites {
    /// In the order of their first rows.
    pub fn of(columns: Vec<Vec<f64>>, rows: usize) -> Sites {
        let width = columns.len();
        let mut points = table(rows, width, |row, point| {
            point.iter_mut().zip(&columns).for_each(|(value, column)| *value = column[row]);
        });
        drop(columns);
        let (mut seen, mut first_rows) = (HashMap::with_capacity(rows), Vec::new());
        let site_of = |row: usize| {
            *seen.entry(Key(&points[row * width..][..width])).or_insert_with(|| {
                first_rows.push(row);
                first_rows.len() - 1
            })
        };
        let site_of_row: Vec<usize> = (0..rows).map(site_of).collect();
        drop(seen);
        for (site, &row) in first_rows.iter().enumerate().filter(|&(site, &row)| site != row) {
            points.copy_within(row * width..(row + 1) * width, site * width);
        }
        points.truncate(first_rows.len() * width);

        let mut counts = vec![0; first_rows.len()];
        site_of_row.iter().for_each(|&site| counts[site] += 1);
        let starts = starts_of(counts.into_iter());
        let rows = by_key(site_of_row.into_iter().enumerate(), starts.clone());
        Sites { points, rows, starts }
    }

    /// Those of a single number, in rising order.
    pub fn in_order(mut points: Vec<f64>) -> Sites {
        let mut sorted: Vec<(i64, usize)> = points.par_iter().enumerate().map(|(row, &x)| (step(x), row)).collect();
        sort(&mut sorted, |&(step, _)| step);
        let distinct = || {
            let (mut starts, mut end) = (Vec::with_capacity(sorted.len() + 1), 0);
            points.clear();
            for equals in sorted.chunk_by(|a, b| a.0 == b.0) {
                points.push(value_at(equals[0].0));
                starts.push(end);
                end += equals.len();
            }
            starts.push(end);
            starts
        };
        let (starts, rows) = rayon::join(distinct, || sorted.iter().map(|&(_, row)| row).collect());
        Sites { points, rows, starts }
    }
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
