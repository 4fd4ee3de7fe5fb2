//! Changes how much each training row counts, so that a model trained on them has less to learn of a gap.

use std::collections::BTreeMap;

use arrow_buffer::ScalarBuffer;
use foldhash::HashMap;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use serde::Serialize;

use super::clusters::cluster;
use super::conditions::Binned;
use super::proxies::association;
use super::{Feature, Study};
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::outcome::Outcome;
use crate::{Policy, Settings, limits};

/// At full strength, no row counts more than this many times.
const LARGEST_FACTOR: f64 = 4.0;
/// A segment says too little of a reference group with fewer rows there.
const FEWEST_REFERENCE_ROWS: f64 = 10.0;
/// The reference is the best off of the groups with at least this share of the largest one's weight.
const SMALLEST_REFERENCE: f64 = 0.1;
/// From this Cramér's V on, segments cut along a feature would hold one group each, and leave nothing to compare.
const STRONG_PROXY: f64 = 0.5;
/// The name of the column that reweighing adds.
pub const WEIGHT_COLUMN: &str = "fair_weight";

/// How to repair.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// In each segment of similar rows, repeat the favorable rows of groups that fare worse there
    Resample,
    /// Add Kamiran and Calders' weights, under which the truth is independent of the group
    Reweigh,
}

/// What a repair is to do.
#[derive(Debug, Clone)]
pub struct RepairOptions {
    /// The method.
    pub method: Method,
    /// For resampling: 0 changes nothing, and 1 evens the odds in each segment.
    pub strength: f64,
    /// For resampling: how many segments of similar rows to make.
    pub segments: usize,
    /// Decides where the segments start from, and which rows are repeated once more than others.
    pub seed: u64,
}

impl Default for RepairOptions {
    fn default() -> Self {
        Self { method: Method::Resample, strength: 1.0, segments: 20, seed: 0 }
    }
}

/// A repair that has been worked out, and can be written.
#[derive(Debug, Clone, Serialize)]
pub struct Repair {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The method.
    pub method: Method,
    /// The seed.
    pub seed: u64,
    /// The protected columns.
    pub by: Vec<String>,
    /// For resampling, the group that the others are raised towards.
    pub reference: Option<String>,
    /// The rows that the policy keeps, as stored.
    pub rows: u64,
    /// How many rows resampling adds.
    pub added: u64,
    /// What changes for each group in each segment.
    pub changes: Vec<Adjustment>,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
    /// For each of the data's rows, its number of copies or its weight.
    #[serde(skip)]
    pub(super) factors: ScalarBuffer<f64>,
}

/// What changes for one group in one segment.
#[derive(Debug, Clone, Serialize)]
pub struct Adjustment {
    /// What sets the segment's rows apart.
    pub segment: String,
    /// The group's labels.
    pub group: String,
    /// Its rows there.
    pub rows: u64,
    /// How many rows resampling adds to them.
    pub added: u64,
    /// What its favorable rows, and then its others, are multiplied by.
    pub factors: [f64; 2],
    /// Its rate of favorable outcomes before, and then after.
    pub rates: [f64; 2],
    /// The rate that it is moved towards.
    pub target: f64,
}

/// Some rows, by whether their truth is favorable: first those that are.
#[derive(Clone, Copy, Default)]
struct Outcomes {
    weights: [f64; 2],
    rows: f64,
}

impl Outcomes {
    fn add(&mut self, other: &Outcomes) {
        self.weights = [0, 1].map(|outcome| self.weights[outcome] + other.weights[outcome]);
        self.rows += other.rows;
    }

    fn total(&self) -> f64 {
        self.weights[0] + self.weights[1]
    }

    fn rate(&self) -> f64 {
        self.weights[0] / self.total()
    }

    /// With half a row more of each outcome, so that they are never 0 or infinite.
    fn odds(&self) -> f64 {
        let half = self.total() / self.rows / 2.0;
        (self.weights[0] + half) / (self.weights[1] + half)
    }
}

impl Policy {
    /// Works out a repair of training data, for the policy's truth, protected columns and features.
    pub fn repair(&self, source: &Source, options: &RepairOptions, settings: &Settings) -> Result<Repair, Error> {
        super::within("segments", options.segments as f64, 1.0, limits::SEGMENTS as f64)?;
        super::within("strength", options.strength, 0.0, limits::STRENGTH)?;
        let study = Study::read(self, source, Some(options.method), settings)?;
        let Some(favored) = &study.favored else {
            let error = Diagnostic::error("role", "a repair needs the truth, with a positive label");
            return Err(error
                .help("declare `truth COLUMN;` and `positive LABEL;`, and check that the data has that column")
                .into());
        };
        if study.intersection.is_known.iter().filter(|is_known| **is_known).count() < 2 {
            return Err(
                Diagnostic::error("no-rows", "the data holds only one group, so there is nothing to even out").into()
            );
        }
        if options.method == Method::Reweigh && crate::text::find_header(WEIGHT_COLUMN, source.headers()).is_ok() {
            return Err(Diagnostic::error("duplicate", format!("the data already has a column `{WEIGHT_COLUMN}`"))
                .help("rename it first")
                .into());
        }
        let mut repair = Repair {
            schema: Outcome::SCHEMA,
            method: options.method,
            seed: options.seed,
            by: study.intersection.names.clone(),
            reference: None,
            rows: study.rows as u64,
            added: 0,
            changes: Vec::new(),
            diagnostics: study.diagnostics.iter().filter(|diagnostic| diagnostic.code != "skipped").cloned().collect(),
            factors: Vec::new().into(),
        };
        match options.method {
            Method::Resample => repair.resample(&study, favored, options),
            Method::Reweigh => repair.reweigh(&study, favored),
        }

        Ok(repair)
    }
}

impl Study {
    fn is_strong_proxy(&self, feature: &Feature) -> bool {
        let binned = Binned::new(feature);
        self.protected.iter().any(|grouping| association(&binned, grouping, &self.frequencies).strength >= STRONG_PROXY)
    }

    /// The outcomes of each part of the rows that has any.
    fn outcomes<K: Ord + std::hash::Hash + Send>(
        &self,
        favored: &[bool],
        part_of: impl Fn(usize) -> K + Sync,
    ) -> BTreeMap<K, Outcomes> {
        // It is fixed, so that the number of threads changes no sum.
        const BATCH: usize = 1 << 20;
        let of_batch = |(batch, favored): (usize, &[bool])| {
            let mut parts = HashMap::<K, Outcomes>::default();
            for (&favored, row) in favored.iter().zip(batch * BATCH..) {
                let (outcomes, times) = (parts.entry(part_of(row)).or_default(), self.frequencies.at(row));
                outcomes.weights[usize::from(!favored)] += self.weights.at(row) * times;
                outcomes.rows += times;
            }
            parts
        };
        let mut parts = BTreeMap::<K, Outcomes>::new();
        let batches: Vec<_> = favored.par_chunks(BATCH).enumerate().map(of_batch).collect();
        batches.into_iter().flatten().for_each(|(part, outcomes)| parts.entry(part).or_default().add(&outcomes));
        parts
    }
}

impl Repair {
    fn reweigh(&mut self, study: &Study, favored: &[bool]) {
        let group_of = &study.intersection.of_row;
        let groups = study.outcomes(favored, |row| group_of[row] as usize);
        let (mut all, mut factors) = (Outcomes::default(), Vec::new());
        groups.values().for_each(|own| all.add(own));
        for (group, own) in groups {
            let factor = |outcome: usize| {
                if own.weights[outcome] > 0.0 {
                    own.total() * all.weights[outcome] / all.total() / own.weights[outcome]
                } else {
                    1.0
                }
            };
            let after = Outcomes {
                weights: [0, 1].map(|outcome| own.weights[outcome] * factor(outcome)),
                ..Outcomes::default()
            };
            let (group, rates) = (study.intersection.labels[group].clone(), [own.rate(), after.rate()]);
            factors.push([0, 1].map(factor));
            self.changes.push(Adjustment {
                segment: "all rows".into(),
                group,
                rows: own.rows as u64,
                added: 0,
                factors: [0, 1].map(factor),
                rates,
                target: all.rate(),
            });
        }
        let mut weights = study.all_weights.clone();
        weights.resize(study.all_rows, 1.0);
        for (row, (&group, &favored)) in group_of.iter().zip(favored).enumerate() {
            weights[study.position(row)] = study.weights.at(row) * factors[group as usize][usize::from(!favored)];
        }
        self.factors = weights.into();
    }

    /// A model that is not told the group learns a segment's overall rate, so evening the groups out towards that
    /// rate would change little. Raising the groups that lag does, and it removes no row.
    fn resample(&mut self, study: &Study, favored: &[bool], options: &RepairOptions) {
        let (proxies, features): (Vec<_>, Vec<_>) =
            study.features.par_iter().partition(|feature| study.is_strong_proxy(feature));
        self.diagnostics.extend(proxies.iter().map(|proxy| {
            Diagnostic::note(
                "proxy",
                format!("`{}` nearly gives the group away, so the segments do not use it", proxy.name),
            )
        }));
        let (group_of, clusters) =
            (&study.intersection.of_row, cluster(study, &features, options.segments, options.seed));
        let cell_of = |row: usize| (clusters.of_row[row], group_of[row]);
        let (cells, mut groups) = (study.outcomes(favored, cell_of), BTreeMap::<u32, Outcomes>::new());
        cells.iter().for_each(|(&(_, group), own)| groups.entry(group).or_default().add(own));
        let known = groups.iter().filter(|(group, _)| study.intersection.is_known[**group as usize]);
        let largest = known.clone().map(|(_, own)| own.total()).fold(0.0, f64::max);
        let large = known.filter(|(_, own)| own.total() >= SMALLEST_REFERENCE * largest);
        let reference = large.max_by(|a, b| a.1.rate().total_cmp(&b.1.rate())).map_or(0, |(group, _)| *group);
        self.reference = Some(study.intersection.labels[reference as usize].clone());

        let target = |&(segment, _): &(u16, u32), own: &Outcomes| {
            cells
                .get(&(segment, reference))
                .filter(|target| target.rows >= FEWEST_REFERENCE_ROWS && target.rate() > own.rate())
        };
        let mut favored_rows = HashMap::<_, Vec<usize>>::default();
        (0..study.rows)
            .filter(|&row| favored[row] & (group_of[row] != reference))
            .for_each(|row| favored_rows.entry(cell_of(row)).or_default().push(row));
        let (mut rng, mut factors) = (Xoshiro256PlusPlus::seed_from_u64(options.seed), vec![1.0; study.all_rows]);
        for (cell @ &(segment, group), own) in &cells {
            let Some(target) = target(cell, own) else { continue };
            let factor = (target.odds() / own.odds()).clamp(1.0, LARGEST_FACTOR).powf(options.strength);
            // Stepping through the rows in a random order gives each its due share of copies, to within one.
            let (mut rows, mut due, mut added, mut after) =
                (favored_rows.remove(cell).unwrap_or_default(), rng.random::<f64>(), 0.0, *own);
            rows.shuffle(&mut rng);
            for row in rows {
                due += factor - 1.0;
                let copies = due.floor();
                (due, added) = (due - copies, added + copies);
                after.weights[0] += copies * study.weights.at(row) * study.frequencies.at(row);
                factors[study.position(row)] += copies;
            }
            self.added += added as u64;
            self.changes.extend((added > 0.0).then(|| Adjustment {
                segment: clusters.segments[usize::from(segment)].1.clone(),
                group: study.intersection.labels[group as usize].clone(),
                rows: own.rows as u64,
                added: added as u64,
                factors: [factor, 1.0],
                rates: [own.rate(), after.rate()],
                target: target.rate(),
            }));
        }
        self.factors = factors.into();
    }
}
