//! Segments of similar rows, by k-means under the distance that individual fairness uses.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::{Factor, Feature, Study};
use crate::engine::{Series, gather};
use crate::stats::spread::{finite_extremes, mean_and_deviation};
use crate::text;

/// The centres are fitted on about this many rows, and then all rows are assigned.
const MOST_FITTED: usize = 30_000;
const MOST_ROUNDS: usize = 30;
/// How many centres a row meets at once.
const LANES: usize = 8;
/// A description of fewer rows would be a description of those people.
const FEWEST_DESCRIBED: f64 = 5.0;

/// One feature, ready to be measured along.
enum Axis<'a> {
    Number { values: Cow<'a, [f64]>, mean: f64, spread: f64 },
    Category { codes: Cow<'a, [u32]>, labels: &'a [Option<String>] },
}

impl Axis<'_> {
    fn of(&self, rows: &[usize]) -> Self {
        match *self {
            Axis::Number { ref values, mean, spread } => {
                Axis::Number { values: gather(values, rows).into(), mean, spread }
            }
            Axis::Category { ref codes, labels } => Axis::Category { codes: gather(codes, rows).into(), labels },
        }
    }

    fn width(&self) -> usize {
        if let Axis::Category { labels, .. } = self { labels.len() } else { 1 }
    }

    /// The one place at which a row may not be zero, and its value there.
    #[inline(always)]
    fn at(&self, row: usize) -> (usize, f64) {
        match *self {
            Axis::Number { ref values, mean, spread } => {
                (0, Some((values[row] - mean) / spread).filter(|z| z.is_finite()).unwrap_or(0.0))
            }
            Axis::Category { ref codes, .. } => (codes[row] as usize, 1.0),
        }
    }
}

struct Space<'a> {
    /// Each with its name, and the place at which it starts in a centre.
    axes: Vec<(Axis<'a>, &'a str, usize)>,
    width: usize,
    rows: usize,
    frequencies: Factor,
}

/// By place and then by centre, so that one row meets all centres in a run.
struct Centres {
    /// Some are unused, to fill the last vector.
    count: usize,
    places: Vec<f64>,
    squares: Vec<f64>,
    rows: Vec<f64>,
}

impl Centres {
    /// The nearest to a row, with its squared distance. An entry is the first vector of a place, and the row's value there.
    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, entries: &[(usize, f64)]) -> (u16, f64) {
        let mut centres = f64x8::from_slice(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let none = f64x8::splat(simd, f64::INFINITY);
        let (mut least, mut nearest) = (none, centres);
        let (places, own) = (self.places.as_chunks::<LANES>().0, entries.iter().map(|(_, x)| x * x).sum::<f64>());
        for (vector, squares) in self.squares.as_chunks::<LANES>().0.iter().enumerate() {
            let mut squared = f64x8::from_slice(simd, squares);
            for &(start, value) in entries {
                squared += f64x8::from_slice(simd, &places[start + vector]) * (-2.0 * value);
            }
            (least, nearest) = (least.min(squared), squared.simd_lt(least).select(centres, nearest));
            centres += LANES as f64;
        }
        let squared = least.reduce_min();
        (least.simd_eq(squared).select(nearest, none).reduce_min() as u16, squared + own)
    }

    /// The mean of all their rows at one place.
    fn overall(&self, place: usize) -> f64 {
        let sum: f64 = self.places[place * self.count..].iter().zip(&self.rows).map(|(mean, rows)| mean * rows).sum();
        sum / self.rows.iter().sum::<f64>()
    }
}

impl<'a> Space<'a> {
    fn new(study: &'a Study, features: &[&'a Feature]) -> Self {
        let axis = |feature: &&'a Feature| match &feature.series {
            Series::Labels { codes, labels } => Axis::Category { codes: codes.into(), labels },
            Series::Numbers(values) => {
                let (least, most) = finite_extremes(values);
                let (mean, spread) = mean_and_deviation(values, most.max(-least), |row| study.frequencies.at(row));
                Axis::Number { values: values.into(), mean, spread }
            }
        };
        let mut space = Space { axes: Vec::new(), width: 0, rows: study.rows, frequencies: study.frequencies.clone() };
        for (feature, axis) in features.iter().zip(features.par_iter().map(axis).collect::<Vec<_>>()) {
            let start = space.width;
            space.width += axis.width();
            space.axes.push((axis, &feature.name, start));
        }
        space
    }

    /// Some of its rows, copied together so that they stay in cache from round to round.
    fn of(&self, rows: &[usize]) -> Self {
        let axes = self.axes.iter().map(|(axis, name, start)| (axis.of(rows), *name, *start)).collect();
        Space { axes, width: self.width, rows: rows.len(), frequencies: self.frequencies.of(rows) }
    }

    /// The means of rows that are each given with their centre.
    fn centres(&self, count: usize, members: impl Iterator<Item = (usize, u16)> + Clone + Sync) -> Centres {
        let count = count.next_multiple_of(LANES);
        let (mut places, mut rows, mut squares) = (vec![0.0; self.width * count], vec![0.0; count], vec![0.0; count]);
        let (mut rest, mut sums) = (&mut places[..], vec![(None, &mut rows[..])]);
        sums.extend(
            self.axes.iter().filter_map(|(axis, ..)| Some((Some(axis), rest.split_off_mut(..axis.width() * count)?))),
        );
        sums.into_par_iter().for_each(|(axis, sums)| {
            members.clone().for_each(|(row, centre)| {
                let (place, value) = axis.map_or((0, 1.0), |axis| axis.at(row));
                sums[place * count + usize::from(centre)] += value * self.frequencies.at(row);
            });
        });
        for (at, value) in places.iter_mut().enumerate() {
            *value /= rows[at % count].max(f64::MIN_POSITIVE);
            squares[at % count] += *value * *value;
        }
        // A centre that has lost its rows takes no more.
        squares.iter_mut().zip(&rows).filter(|(_, rows)| **rows == 0.0).for_each(|(square, _)| *square = f64::INFINITY);
        Centres { count, places, squares, rows }
    }

    /// For each row, what `keep` makes of its nearest centre and its squared distance from that.
    fn nearest<T: Clone + Default + Send>(&self, centres: &Centres, keep: impl Fn(u16, f64) -> T + Sync) -> Vec<T> {
        const BATCH: usize = 4096;
        let mut kept = vec![T::default(); self.rows];
        kept.par_chunks_mut(BATCH).enumerate().for_each(|(batch, kept)| {
            let mut entries = vec![(0, 0.0); self.axes.len()];
            dispatch!(Level::new(), simd => for (kept, row) in kept.iter_mut().zip(batch * BATCH..) {
                for (entry, (axis, _, start)) in entries.iter_mut().zip(&self.axes) {
                    let (place, value) = axis.at(row);
                    *entry = ((start + place) * centres.count / LANES, value);
                }
                let (centre, squared) = centres.nearest(simd, &entries);
                *kept = keep(centre, squared);
            });
        });
        kept
    }

    /// The first centres, by k-means++.
    fn seeds(&self, count: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let (mut seeds, mut distances) = (Vec::new(), vec![1.0; self.rows]);
        while seeds.len() < count {
            let chance = |(row, &distance): (usize, &f64)| {
                if distance > 1e-9 { distance * self.frequencies.at(row) } else { 0.0 }
            };
            let Ok(chances) = WeightedIndex::new(distances.iter().enumerate().map(chance)) else { break };
            let row = rng.sample(chances);
            let nearest = self.nearest(&self.centres(1, [(row, 0)].into_iter()), |_, squared| squared);
            distances
                .iter_mut()
                .zip(nearest)
                .for_each(|(distance, new)| *distance = if seeds.is_empty() { new } else { new.min(*distance) });
            seeds.push(row);
        }
        seeds
    }

    /// The three features in which a centre is furthest from that of all rows.
    fn describe(&self, centres: &Centres, centre: usize) -> String {
        let value = |place: usize| centres.places[place * centres.count + centre];
        let describe = |(axis, name, start): &(Axis, &str, usize)| match *axis {
            Axis::Number { mean, spread, .. } => {
                // What is left when a mean and an offset cancel is rounding error.
                let typical = Some(mean + value(*start) * spread).filter(|x| x.abs() > 1e-9 * spread).unwrap_or(0.0);
                let typical: f64 = format!("{typical:.2e}").parse().unwrap_or(mean);
                Some((
                    value(*start).abs(),
                    format!(
                        "{} {name} (about {})",
                        if value(*start) > 0.0 { "high" } else { "low" },
                        text::constant(typical)
                    ),
                ))
            }
            Axis::Category { labels, .. } => {
                let label = (0..labels.len()).max_by(|&a, &b| value(start + a).total_cmp(&value(start + b)))?;
                let (share, shown) = (value(start + label), labels[label].as_deref().unwrap_or(text::MISSING));
                Some((
                    2.0 * (share - centres.overall(start + label)),
                    format!("{name} {shown} ({:.0}%)", share * 100.0),
                ))
            }
        };
        let mut traits: Vec<(f64, String)> =
            self.axes.iter().filter_map(describe).filter(|(distance, _)| *distance > 0.3).collect();
        traits.sort_by(|a, b| b.0.total_cmp(&a.0));
        match traits.into_iter().take(3).map(|(_, words)| words).collect::<Vec<_>>() {
            _ if centres.rows[centre] < FEWEST_DESCRIBED => "too few rows to describe".into(),
            none if none.is_empty() => "near the average in every feature".into(),
            traits => traits.join(", "),
        }
    }
}

/// Rows in segments, of which the largest comes first.
pub struct Clusters {
    pub of_row: Vec<u16>,
    /// Each one's rows, and its description.
    pub segments: Vec<(f64, String)>,
}

pub fn cluster(study: &Study, features: &[&Feature], count: usize, seed: u64) -> Clusters {
    let (space, mut rng) = (Space::new(study, features), Xoshiro256PlusPlus::seed_from_u64(seed));
    let sample: Vec<usize> = (0..study.rows).filter(|_| rng.random_range(0..study.rows) < MOST_FITTED).collect();
    let sample = space.of(&sample);
    let seeds = sample.seeds(count, &mut rng);
    let count = seeds.len().max(1);
    let (mut centres, mut assigned) = (sample.centres(count, seeds.into_iter().zip(0..)), Vec::new());
    for _ in 0..MOST_ROUNDS {
        let nearest = sample.nearest(&centres, |centre, _| centre);
        if std::mem::replace(&mut assigned, nearest) == assigned {
            break;
        }
        centres = sample.centres(count, assigned.iter().copied().enumerate());
    }
    let assigned = space.nearest(&centres, |centre, _| centre);
    let centres = space.centres(count, assigned.iter().copied().enumerate());
    let mut order: Vec<usize> = (0..count).filter(|&centre| centres.rows[centre] > 0.0).collect();
    order.sort_by(|&a, &b| centres.rows[b].total_cmp(&centres.rows[a]));
    let mut place = vec![0; count];
    order.iter().enumerate().for_each(|(rank, &centre)| place[centre] = rank as u16);
    let segments = order.iter().map(|&centre| (centres.rows[centre], space.describe(&centres, centre))).collect();
    Clusters { of_row: assigned.into_iter().map(|centre| place[usize::from(centre)]).collect(), segments }
}
