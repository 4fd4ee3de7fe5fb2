//! Each feature cut into a few bins, and the readable conditions that pick some of them.

use std::ops::Range;

use rayon::prelude::*;

use super::Feature;
use super::gaps::Tally;
use crate::engine::{Series, gather};
use crate::{syntax, text, vector};

const MOST_BINS: usize = 40;

pub struct Binned {
    pub of_row: Vec<u8>,
    /// The last bin holds the missing values.
    pub bins: usize,
    pub conditions: Vec<Condition>,
}

/// It holds in the bins of `within`, but for `except`.
#[derive(Clone)]
pub struct Condition {
    pub text: String,
    pub within: Range<usize>,
    pub except: Option<usize>,
}

impl Condition {
    /// Its bins are those before each of these, added or taken away.
    pub fn ends(&self) -> impl Iterator<Item = (usize, f64)> {
        let excepted = self.except.into_iter().flat_map(|bin| [(bin + 1, -1.0), (bin, 1.0)]);
        [(self.within.end, 1.0), (self.within.start, -1.0)].into_iter().chain(excepted)
    }
}

/// For each bin of a feature, some tallies of its rows and those of all bins before it.
pub struct Running {
    sums: Vec<Tally>,
    width: usize,
}

impl Running {
    pub fn new(mut sums: Vec<Tally>, width: usize) -> Running {
        for place in width..sums.len() {
            let earlier = sums[place - width];
            sums[place].add(&earlier, 1.0);
        }
        Running { sums, width }
    }

    /// Sets the tallies to those of the bins between a condition's ends.
    pub fn within(&self, ends: impl Iterator<Item = (usize, f64)>, tallies: &mut [Tally]) {
        tallies.fill(Tally::default());
        for (end, sign) in ends {
            let Some(last) = end.checked_sub(1) else { continue };
            tallies.iter_mut().zip(&self.sums[last * self.width..]).for_each(|(tally, sums)| tally.add(sums, sign));
        }
    }
}

/// A feature, and one of its conditions.
pub type Test = (usize, usize);

/// Those of so many rows that pass all these tests.
pub fn passing(features: &[Binned], tests: &[Test], rows: usize) -> Vec<usize> {
    let mut passes = vec![1; rows];
    for &(feature, condition) in tests {
        let Condition { within, except, .. } = &features[feature].conditions[condition];
        let (start, end, except) = (within.start as u8, within.end as u8, except.map_or(u8::MAX, |bin| bin as u8));
        vector::update(&mut passes, &features[feature].of_row, move |passes, bin| {
            passes & u8::from((start <= bin) & (bin < end) & (bin != except))
        });
    }
    // Every row is written and only some are kept, as a branch would be taken at random.
    let (mut passing, mut count) = (vec![0; vector::fold(&passes, 1, |count, own| count + usize::from(own))], 0);
    for (row, passes) in passes.into_iter().enumerate() {
        passing[count] = row;
        count += usize::from(passes);
    }
    passing.truncate(count);
    passing
}

impl Binned {
    pub fn new(feature: &Feature) -> Binned {
        let name = feature.written.as_ref().unwrap_or(&feature.name);
        let mut binned = match &feature.series {
            Series::Numbers(values) => of_numbers(name, values),
            Series::Labels { codes, labels } => of_labels(name, codes, labels),
        };
        // `NA` is missing only in a column that a policy reads as a number, which `abs` does.
        let missing = Condition {
            text: format!(
                "{} is missing",
                if matches!(feature.series, Series::Numbers(_)) { format!("abs({name})") } else { name.clone() }
            ),
            within: binned.bins - 1..binned.bins,
            except: None,
        };
        binned.conditions.extend(binned.of_row.contains(&(missing.within.start as u8)).then_some(missing));
        binned
    }

    /// The same for some of its rows.
    pub fn of(&self, rows: &[usize]) -> Binned {
        Binned { of_row: gather(&self.of_row, rows), bins: self.bins, conditions: self.conditions.clone() }
    }
}

/// Edges at the values themselves if they are few, and else at round numbers near their quantiles.
fn edges(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<f64> =
        values.iter().step_by(values.len() / 50_000 + 1).copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let mut distinct = sorted.clone();
    distinct.dedup();
    let rounded = |edges: Vec<f64>, digits: usize| {
        edges.into_iter().filter_map(|edge| format!("{edge:.digits$e}").parse().ok()).collect::<Vec<f64>>()
    };
    let mut edges = if distinct.len() <= MOST_BINS {
        let digits = if distinct.iter().all(|&x| f64::from(x as f32) == x && x.abs() < 1e6) { 6 } else { 15 };
        rounded(distinct.split_off(1.min(distinct.len())), digits)
    } else {
        // Quantiles of the distinct values reach into a long tail behind one very common value.
        let quantiles = |values: &[f64], count: usize| {
            (1..count).map(|step| values[step * values.len() / count]).collect::<Vec<_>>()
        };
        let spread = distinct[distinct.len() * 3 / 4] - distinct[distinct.len() / 4];
        let unit = 10f64.powf((spread / 8.0).log10().floor()).max(if distinct.iter().all(|x| x.fract() == 0.0) {
            1.0
        } else {
            0.0
        });
        let mut edges = quantiles(&sorted, MOST_BINS);
        edges.dedup();
        edges.extend(
            quantiles(&distinct, MOST_BINS - edges.len())
                .into_iter()
                .filter(|_| edges.len() < MOST_BINS / 2)
                .collect::<Vec<_>>(),
        );
        rounded(
            edges.into_iter().map(|edge| (edge / unit).round() * unit + 0.0).filter(|edge| edge.is_finite()).collect(),
            12,
        )
    };
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    edges
}

fn of_numbers(name: &str, values: &[f64]) -> Binned {
    let edges = edges(values);
    // A policy rounds a constant to 32 bits before it meets a column that has no more.
    let is_single = values.iter().all(|&value| value.is_nan() || f64::from(value as f32) == value);
    let compared: Vec<f64> = edges.iter().map(|&edge| if is_single { f64::from(edge as f32) } else { edge }).collect();
    let missing = edges.len() as u8 + 1;
    let bins = |values: &[f64]| {
        let mut bins = vector::map(values, move |value| if value.is_nan() { u64::from(missing) } else { 0 });
        for &edge in &compared {
            vector::update(&mut bins, values, move |bin, value| bin + u64::from(edge <= value));
        }
        bins.into_iter().map(|bin| bin as u8)
    };
    let sides = edges.iter().enumerate().flat_map(|(place, edge)| {
        [("<", 0..place + 1), (">=", place + 1..edges.len() + 1)].map(|(symbol, within)| Condition {
            text: format!("{name} {symbol} {edge}"),
            within,
            except: None,
        })
    });
    Binned {
        of_row: values.par_chunks(1024).flat_map_iter(bins).collect(),
        bins: edges.len() + 2,
        conditions: sides.collect(),
    }
}

fn of_labels(name: &str, codes: &[u32], labels: &[Option<String>]) -> Binned {
    // A literal matches `true` and 1 alike, so they share the first one's bin.
    let mut first = std::collections::HashMap::new();
    let merged: Vec<u32> = (0..)
        .zip(labels)
        .map(|(code, label)| *first.entry(label.as_deref().map(text::match_key)).or_insert(code))
        .collect();
    let (codes, mut sizes) = (codes.iter().map(|&code| merged[code as usize]), vec![0usize; labels.len()]);
    codes.clone().for_each(|code| sizes[code as usize] += 1);
    let mut common: Vec<(usize, &String)> =
        labels.iter().enumerate().filter_map(|(code, label)| Some((code, label.as_ref()?))).collect();
    common.retain(|&(code, _)| sizes[code] > 0);
    common.sort_by_key(|&(code, label)| (std::cmp::Reverse(sizes[code]), label));
    let has_few = common.len() <= 2;
    common.truncate(2 * MOST_BINS);
    // After the common labels come all the rare ones together, and then the missing one.
    let mut bins: Vec<u8> = labels.iter().map(|label| common.len() as u8 + u8::from(label.is_none())).collect();
    common.iter().zip(0..).for_each(|(&(code, _), bin)| bins[code] = bin);
    let tests = common.iter().enumerate().flat_map(|(bin, (_, label))| {
        let literal = text::parse_flag(label).map_or_else(|| syntax::quoted(label), |flag| flag.to_string());
        let other = Condition { text: format!("{name} != {literal}"), within: 0..common.len() + 1, except: Some(bin) };
        [Condition { text: format!("{name} == {literal}"), within: bin..bin + 1, except: None }]
            .into_iter()
            .chain((!has_few).then_some(other))
    });
    Binned {
        of_row: codes.map(|code| bins[code as usize]).collect(),
        bins: common.len() + 2,
        conditions: tests.collect(),
    }
}
