//! Segments of similar rows, by k-means under the distance that individual fairness uses.

use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use super::{Feature, Study};
use crate::engine::Series;
use crate::stats::moments::Sum;
use crate::{text, vector};

/// The centres are fitted on about this many rows, and then all rows are assigned.
const MOST_FITTED: usize = 30_000;
const MOST_ROUNDS: usize = 30;
/// A description of fewer rows would be a description of those people.
const FEWEST_DESCRIBED: f64 = 5.0;

/// One feature, ready to be measured along.
enum Axis<'a> {
    Number { values: &'a [f64], mean: f64, spread: f64 },
    Category { codes: &'a [u32], labels: &'a [Option<String>] },
}

impl Axis<'_> {
    fn width(&self) -> usize {
        if let Axis::Category { labels, .. } = self { labels.len() } else { 1 }
    }

    /// The one place at which a row may not be zero, and its value there.
    fn at(&self, row: usize) -> (usize, f64) {
        match *self {
            Axis::Number { values, mean, spread } => {
                (0, Some((values[row] - mean) / spread).filter(|z| z.is_finite()).unwrap_or(0.0))
            }
            Axis::Category { codes, .. } => (codes[row] as usize, 1.0),
        }
    }
}

struct Space<'a> {
    /// Each with its name, and the place at which it starts in a centre.
    axes: Vec<(Axis<'a>, &'a str, usize)>,
    width: usize,
    frequencies: &'a [f64],
}

/// By place and then by centre, so that one row meets all centres in a run.
struct Centres {
    count: usize,
    places: Vec<f64>,
    squares: Vec<f64>,
    rows: Vec<f64>,
}

impl<'a> Space<'a> {
    fn new(study: &'a Study, features: &[&'a Feature]) -> Self {
        let axis = |feature: &&'a Feature| match &feature.series {
            Series::Labels { codes, labels } => Axis::Category { codes, labels },
            Series::Numbers(values) => {
                let present = || values.iter().zip(&study.frequencies).filter(|(value, _)| !value.is_nan());
                let mean_of = |of: &dyn Fn(f64) -> f64, rows: f64| {
                    Sum::of(present().map(|(&value, times)| of(value) * (times / rows)))
                };
                let rows = present().map(|(_, times)| times).sum();
                let mean = mean_of(&|value| value, rows);
                Axis::Number { values, mean, spread: mean_of(&|value| (value - mean).powi(2), rows).sqrt() }
            }
        };
        let mut space = Space { axes: Vec::new(), width: 0, frequencies: &study.frequencies };
        for (feature, axis) in features.iter().zip(features.par_iter().map(axis).collect::<Vec<_>>()) {
            let start = space.width;
            space.width += axis.width();
            space.axes.push((axis, &feature.name, start));
        }
        space
    }

    fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        self.axes
            .iter()
            .map(move |(axis, _, start)| (start, axis.at(row)))
            .map(|(start, (place, value))| (start + place, value))
    }

    /// The means of rows that are each given with their centre.
    fn centres(&self, count: usize, members: impl Iterator<Item = (usize, usize)>) -> Centres {
        let (mut places, mut rows, mut squares) = (vec![0.0; self.width * count], vec![0.0; count], vec![0.0; count]);
        for (row, centre) in members {
            rows[centre] += self.frequencies[row];
            self.entries(row)
                .for_each(|(place, value)| places[place * count + centre] += value * self.frequencies[row]);
        }
        for (at, value) in places.iter_mut().enumerate() {
            *value /= rows[at % count].max(f64::MIN_POSITIVE);
            squares[at % count] += *value * *value;
        }
        // A centre that has lost its rows takes no more.
        squares.iter_mut().zip(&rows).filter(|(_, rows)| **rows == 0.0).for_each(|(square, _)| *square = f64::INFINITY);
        Centres { count, places, squares, rows }
    }

    /// Each row's nearest centre, and its squared distance from it.
    fn nearest(&self, centres: &Centres, rows: &[usize]) -> Vec<(usize, f64)> {
        // Many rows at a time, one centre after another, so that the loops use vector instructions.
        let nearest = |rows: &[usize]| {
            let entries = self.axes.iter().map(|(axis, ..)| rows.iter().map(|&row| axis.at(row)).unzip());
            let entries: Vec<(Vec<usize>, Vec<f64>)> = entries.collect();
            let (mut least, mut nearest) = (vec![f64::INFINITY; rows.len()], vec![0; rows.len()]);
            for centre in 0..centres.count {
                let mut distances = vec![centres.squares[centre]; rows.len()];
                for ((axis, _, start), (places, values)) in self.axes.iter().zip(&entries) {
                    let own = &centres.places[start * centres.count + centre..];
                    if axis.width() == 1 {
                        let own = own[0];
                        vector::update(&mut distances, values, move |sum, value| sum + value * (value - 2.0 * own));
                    } else {
                        distances
                            .iter_mut()
                            .zip(places)
                            .for_each(|(sum, place)| *sum += 1.0 - 2.0 * own[place * centres.count]);
                    }
                }
                let is_nearer = vector::zip(&distances, &least, |distance, least| distance < least);
                vector::update(&mut nearest, &is_nearer, move |own, is_nearer| if is_nearer { centre } else { own });
                vector::update(&mut least, &distances, f64::min);
            }
            nearest.into_iter().zip(least)
        };
        rows.par_chunks(512).flat_map_iter(nearest).collect()
    }

    /// The first centres, by k-means++.
    fn seeds(&self, count: usize, sample: &[usize], rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
        let (mut seeds, mut distances) = (Vec::new(), vec![1.0; sample.len()]);
        while seeds.len() < count {
            let chance = |(distance, &row): (&f64, &usize)| {
                if *distance > 1e-9 { distance * self.frequencies[row] } else { 0.0 }
            };
            let Ok(chances) = WeightedIndex::new(distances.iter().zip(sample).map(chance)) else { break };
            let place = rng.sample(chances);
            let nearest = self.nearest(&self.centres(1, [(sample[place], 0)].into_iter()), sample);
            distances
                .iter_mut()
                .zip(nearest)
                .for_each(|(distance, (_, new))| *distance = if seeds.is_empty() { new } else { new.min(*distance) });
            seeds.push(sample[place]);
        }
        seeds
    }

    /// The three features in which a centre is furthest from that of all rows.
    fn describe(&self, centres: &Centres, centre: usize, overall: &Centres) -> String {
        let value = |place: usize| centres.places[place * centres.count + centre];
        let describe = |(axis, name, start): &(Axis, &str, usize)| match *axis {
            Axis::Number { mean, spread, .. } => {
                let typical: f64 = format!("{:.2e}", mean + value(*start) * spread).parse().unwrap_or(mean);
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
                Some((2.0 * (share - overall.places[start + label]), format!("{name} {shown} ({:.0}%)", share * 100.0)))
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
    pub of_row: Vec<usize>,
    /// Each one's rows, and its description.
    pub segments: Vec<(f64, String)>,
}

pub fn cluster(study: &Study, features: &[&Feature], count: usize, seed: u64) -> Clusters {
    let (space, mut rng, all) =
        (Space::new(study, features), Xoshiro256PlusPlus::seed_from_u64(seed), (0..study.rows()).collect::<Vec<_>>());
    let sample: Vec<usize> = all.iter().copied().filter(|_| rng.random_range(0..all.len()) < MOST_FITTED).collect();
    let seeds = space.seeds(count, &sample, &mut rng);
    let count = seeds.len().max(1);
    let (mut centres, mut assigned) = (space.centres(count, seeds.into_iter().zip(0..)), Vec::new());
    let assign = |centres: &Centres, rows: &[usize]| {
        space.nearest(centres, rows).into_iter().map(|(centre, _)| centre).collect::<Vec<usize>>()
    };
    for _ in 0..MOST_ROUNDS {
        if std::mem::replace(&mut assigned, assign(&centres, &sample)) == assigned {
            break;
        }
        centres = space.centres(count, sample.iter().copied().zip(assigned.iter().copied()));
    }
    let assigned = assign(&centres, &all);
    let (centres, overall) =
        (space.centres(count, assigned.iter().copied().enumerate()), space.centres(1, all.iter().map(|&row| (row, 0))));
    let mut order: Vec<usize> = (0..count).filter(|&centre| centres.rows[centre] > 0.0).collect();
    order.sort_by(|&a, &b| centres.rows[b].total_cmp(&centres.rows[a]));
    let mut place = vec![0; count];
    order.iter().enumerate().for_each(|(rank, &centre)| place[centre] = rank);
    let segments =
        order.iter().map(|&centre| (centres.rows[centre], space.describe(&centres, centre, &overall))).collect();
    Clusters { of_row: assigned.into_iter().map(|centre| place[centre]).collect(), segments }
}
