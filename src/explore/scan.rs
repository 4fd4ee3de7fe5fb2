//! Finds where a gap comes from.

use rayon::prelude::*;
use serde::Serialize;

use super::clusters::{Clusters, cluster};
use super::conditions::{Binned, passing};
use super::gaps::{Gap, Tally};
use super::{Grouping, Study, proxies, segments};
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::outcome::Outcome;
use crate::stats::limits::z_for;
use crate::{Policy, Settings, limits};

/// The chance that any segment is confirmed when no gap is wider anywhere than it is overall.
const FALSE_ALARMS: f64 = 0.05;
/// A weaker association is not called a proxy.
const WEAKEST_PROXY: f64 = 0.2;
/// A group is thin in a segment if it has under half its usual share and fewer rows than this, or under a quarter.
const THIN_ROWS: f64 = 30.0;

/// How to scan.
#[derive(Debug, Clone)]
pub struct ScanOptions {
    /// How many segments of similar rows to make.
    pub segments: usize,
    /// The gap from which such a segment is flagged.
    pub cutoff: f64,
    /// Decides which rows are held out, and where the segments of similar rows start from.
    pub seed: u64,
}

impl Default for ScanOptions {
    fn default() -> Self {
        Self { segments: 20, cutoff: 0.1, seed: 0 }
    }
}

/// What a scan found.
#[derive(Debug, Clone, Serialize)]
pub struct Scan {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The rows that the policy keeps.
    pub rows: u64,
    /// The seed.
    pub seed: u64,
    /// The cutoff.
    pub cutoff: f64,
    /// Each gap that was looked at, on all rows, between groups of at least ten.
    pub gaps: Vec<Spread>,
    /// Those that are wider if smaller groups count too.
    pub gaps_with_small_groups: Vec<Spread>,
    /// The confirmed segments, the clearest first.
    pub segments: Vec<Segment>,
    /// How many segments were tested on the held-out rows.
    pub candidates: usize,
    /// The segments of similar rows, the largest first.
    pub clusters: Vec<Cluster>,
    /// The features that give away a protected column, the strongest first.
    pub proxies: Vec<Proxy>,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// Two groups' values of a metric on some rows.
#[derive(Debug, Clone, Serialize)]
pub struct Spread {
    /// The metric, with its `by`.
    pub metric: String,
    /// The higher value less the lower.
    pub gap: f64,
    /// The group with the lower value.
    pub low: Extreme,
    /// The group with the higher value.
    pub high: Extreme,
}

/// One end of a spread.
#[derive(Debug, Clone, Serialize)]
pub struct Extreme {
    /// The group's labels.
    pub group: String,
    /// Its value.
    pub value: f64,
    /// The rows that the value is a mean of.
    pub rows: u64,
}

/// Rows in which a gap is wider than it is overall.
#[derive(Debug, Clone, Serialize)]
pub struct Segment {
    /// The condition, as a rule's `where` takes it.
    pub r#where: String,
    /// How many rows meet it.
    pub rows: u64,
    /// The gap on all of them.
    #[serde(flatten)]
    pub spread: Spread,
    /// The gap on those that the search did not use.
    pub held_out_gap: f64,
    /// By how many standard errors that exceeds the overall gap.
    pub held_out_z: f64,
}

/// A segment of similar rows.
#[derive(Debug, Clone, Serialize)]
pub struct Cluster {
    /// What sets its rows apart.
    pub description: String,
    /// How many they are.
    pub rows: u64,
    /// Each gap for which it has two groups of at least ten rows.
    pub gaps: Vec<Spread>,
    /// Whether one of them reaches the cutoff.
    pub flagged: bool,
    /// The groups that it has few rows of.
    pub thin: Vec<Thin>,
}

/// A group that is thinly sampled in a segment.
#[derive(Debug, Clone, Serialize)]
pub struct Thin {
    /// The protected column.
    pub column: String,
    /// The group's label.
    pub group: String,
    /// Its rows in the segment.
    pub rows: u64,
    /// What its share of all rows would give it.
    pub expected: u64,
}

/// A feature that gives away a protected column.
#[derive(Debug, Clone, Serialize)]
pub struct Proxy {
    /// The feature.
    pub feature: String,
    /// The protected column.
    pub protected: String,
    /// Cramér's V, corrected for chance, from 0 to 1.
    pub strength: f64,
    /// The share of rows whose group is guessed right from this feature.
    pub guessed: f64,
    /// The share that always guessing the largest group gets right.
    pub guessed_without: f64,
}

impl Policy {
    /// Finds where the policy's gaps come from. The data need have no predictions.
    pub fn scan(&self, source: &Source, options: &ScanOptions, settings: &Settings) -> Result<Scan, Error> {
        super::within("segments", options.segments as f64, 1.0, limits::SEGMENTS as f64)?;
        super::within("cutoff", options.cutoff, 0.0, f64::MAX)?;
        let study = Study::read(self, source, None, settings)?;
        let named: Vec<_> = study.features.iter().filter(|feature| feature.written.is_some()).collect();
        let binned: Vec<Binned> = named.par_iter().map(|feature| Binned::new(feature)).collect();
        let similar = || cluster(&study, &Vec::from_iter(&study.features), options.segments, options.seed);
        let ((segments, candidates), clusters) = rayon::join(
            || study.segments(&binned, options.seed, settings),
            || study.clusters(&similar(), options.cutoff),
        );
        let mut proxies = Vec::new();
        for (grouping, (feature, binned)) in
            study.protected.iter().flat_map(|g| named.iter().zip(&binned).map(move |feature| (g, feature)))
        {
            let proxies::Association { strength, guessed, guessed_without } =
                proxies::association(binned, grouping, &study.frequencies);
            if strength >= WEAKEST_PROXY && grouping.names[0] != feature.name {
                proxies.push(Proxy {
                    feature: feature.name.clone(),
                    protected: grouping.names[0].clone(),
                    strength,
                    guessed,
                    guessed_without,
                });
            }
        }
        proxies.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let (mut gaps, mut gaps_with_small_groups) = (Vec::new(), Vec::new());
        for gap in &study.gaps {
            let tallies = gap.overall(&study.frequencies);
            let (large, all) =
                (widest(gap, &tallies, Tally::is_large_enough), widest(gap, &tallies, |own| own.rows > 0.0));
            gaps_with_small_groups.extend(all.filter(|all| large.as_ref().is_none_or(|large| all.gap > large.gap)));
            gaps.extend(large);
        }
        Ok(Scan {
            schema: Outcome::SCHEMA,
            rows: study.copies(0..study.rows) as u64,
            seed: options.seed,
            cutoff: options.cutoff,
            gaps,
            gaps_with_small_groups,
            segments,
            candidates,
            clusters,
            proxies,
            diagnostics: study.diagnostics,
        })
    }
}

fn spread(gap: &Gap, tallies: &[Tally], pair: [usize; 2]) -> Spread {
    let [high, low] = pair.map(|group| Extreme {
        group: gap.grouping.labels[group].clone(),
        value: tallies[group].mean(),
        rows: tallies[group].rows as u64,
    });
    Spread { metric: gap.name.clone(), gap: high.value - low.value, low, high }
}

fn widest(gap: &Gap, tallies: &[Tally], counts: fn(&Tally) -> bool) -> Option<Spread> {
    let mut groups: Vec<usize> = (0..tallies.len()).filter(|&group| counts(&tallies[group])).collect();
    groups.sort_by(|&a, &b| tallies[a].mean().total_cmp(&tallies[b].mean()));
    if let [low, .., high] = groups[..] { Some(spread(gap, tallies, [high, low])) } else { None }
}

impl Study {
    /// Each group's tally in some rows.
    fn tallies(&self, gap: &Gap, rows: impl Iterator<Item = usize>) -> Vec<Tally> {
        gap.tallies(1, rows.map(|row| (row, 0, self.frequencies.at(row))))
    }

    /// The confirmed segments, and how many were tested.
    fn segments(&self, features: &[Binned], seed: u64, settings: &Settings) -> (Vec<Segment>, usize) {
        let (searched, mut findings) = (segments::split(self, seed), Vec::new());
        for gap in &self.gaps {
            findings.extend(segments::find(self, gap, features, &searched).into_iter().map(|finding| (gap, finding)));
            settings.advance("searching", 1.0 / self.gaps.len() as f64);
        }
        let (candidates, least) = (findings.len(), z_for(FALSE_ALARMS / findings.len().max(1) as f64));
        findings.retain(|(_, finding)| finding.held_out_z >= least);
        findings.sort_by(|a, b| b.1.held_out_z.total_cmp(&a.1.held_out_z));
        let segment = |(gap, finding): (&Gap, segments::Finding)| {
            let rows = passing(features, &finding.tests, self.rows).into_iter();
            let conditions =
                finding.tests.iter().map(|&(feature, condition)| features[feature].conditions[condition].text.as_str());
            Segment {
                r#where: conditions.collect::<Vec<_>>().join(" and "),
                rows: self.copies(rows.clone()) as u64,
                spread: spread(gap, &self.tallies(gap, rows), finding.pair),
                held_out_gap: finding.held_out_gap,
                held_out_z: finding.held_out_z,
            }
        };
        (findings.into_iter().map(segment).collect(), candidates)
    }

    fn clusters(&self, Clusters { of_row, segments }: &Clusters, cutoff: f64) -> Vec<Cluster> {
        let new = |(rows, description): &(f64, String)| Cluster {
            description: description.clone(),
            rows: *rows as u64,
            gaps: Vec::new(),
            flagged: false,
            thin: Vec::new(),
        };
        let mut clusters: Vec<Cluster> = segments.iter().map(new).collect();
        for gap in &self.gaps {
            let tallies = gap.tallies(
                segments.len(),
                (0..self.rows).map(|row| (row, usize::from(of_row[row]), self.frequencies.at(row))),
            );
            clusters
                .iter_mut()
                .zip(tallies.chunks(gap.groups()))
                .for_each(|(cluster, tallies)| cluster.gaps.extend(widest(gap, tallies, Tally::is_large_enough)));
        }
        clusters
            .iter_mut()
            .for_each(|cluster| cluster.flagged = cluster.gaps.iter().any(|spread| spread.gap >= cutoff));
        self.protected.iter().for_each(|grouping| self.add_thin(grouping, of_row, &mut clusters));
        clusters
    }

    fn add_thin(&self, grouping: &Grouping, cluster_of: &[u16], clusters: &mut [Cluster]) {
        let counts = grouping.counts(clusters.len(), cluster_of, &self.frequencies);
        let all = self.copies(0..self.rows);
        for (group, label) in grouping.labels.iter().enumerate().take(super::MOST_GROUPS) {
            let share = counts.iter().map(|counts| counts[group]).sum::<f64>() / all;
            for (cluster, counts) in clusters.iter_mut().zip(&counts) {
                let (rows, expected) = (counts[group], share * cluster.rows as f64);
                // Where few rows are expected, fewer still is chance.
                if rows < expected / 2.0
                    && expected - rows > 3.0 * expected.sqrt()
                    && (rows < THIN_ROWS || rows < expected / 4.0)
                {
                    cluster.thin.push(Thin {
                        column: grouping.names[0].clone(),
                        group: label.clone(),
                        rows: rows as u64,
                        expected: expected.round() as u64,
                    });
                }
            }
        }
    }
}
