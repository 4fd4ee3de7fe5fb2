//! Searches half of the rows for segments in which a gap is wider than it is overall, and tests them on the other half.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;

use super::conditions::Binned;
use super::gaps::{Gap, Tally};

const MOST_CONDITIONS: usize = 3;
/// In standard errors: a further condition must gain more than the best of many would by luck.
const COST_OF_A_CONDITION: f64 = 1.0;
const MOST_CANDIDATES: usize = 8;
const MOST_SEARCHED_ROWS: usize = 150_000;
/// How many rows times features are looked at to extend the single conditions.
const BUDGET: usize = 200_000_000;
const BEAM: usize = 24;

/// A feature, and one of its conditions.
pub type Test = (usize, usize);

/// One row's part in one half.
#[derive(Clone, Copy)]
struct Observation {
    row: u32,
    group: u8,
    tally: Tally,
}

#[derive(Clone)]
struct Candidate {
    tests: Vec<Test>,
    score: f64,
    /// The higher group, then the lower.
    pair: [usize; 2],
}

pub struct Finding {
    pub tests: Vec<Test>,
    pub pair: [usize; 2],
    /// On the rows that the search did not use: the gap, and by how many standard errors it exceeds the overall one.
    pub held_out_gap: f64,
    pub held_out_z: f64,
}

/// How many of each row's copies go to the search. The others are held out.
pub fn split(frequencies: &[f64], seed: u64) -> Vec<f64> {
    let (mut rng, share) =
        (Xoshiro256PlusPlus::seed_from_u64(seed), (MOST_SEARCHED_ROWS as f64 / frequencies.len() as f64).min(0.5));
    let draw = |&times: &f64| match Binomial::new(times as u64, share) {
        Ok(copies) if times > 1.0 => copies.sample(&mut rng) as f64,
        _ => f64::from(rng.random_bool(share)),
    };
    frequencies.iter().map(draw).collect()
}

pub fn holds(features: &[Binned], tests: &[Test], row: usize) -> bool {
    tests
        .iter()
        .all(|&(feature, condition)| features[feature].conditions[condition].holds(features[feature].of_row[row]))
}

struct Half<'a> {
    features: &'a [Binned],
    observations: Vec<Observation>,
    overall: Vec<Tally>,
}

impl<'a> Half<'a> {
    fn new(gap: &Gap, features: &'a [Binned], times: impl Iterator<Item = f64>) -> Self {
        let observe = |(row, times): (usize, f64)| {
            Some(Observation {
                row: row as u32,
                group: gap.grouping.of_row[row]?,
                tally: Tally::of(gap.values[row], times),
            })
        };
        let observations =
            times.enumerate().filter_map(observe).filter(|observation| observation.tally.rows > 0.0).collect();
        let mut half = Half { features, observations, overall: vec![Tally::default(); gap.groups()] };
        half.overall = half.tallies(&[]);
        half
    }

    fn within(&self, tests: &[Test]) -> impl Iterator<Item = &Observation> {
        self.observations.iter().filter(move |observation| holds(self.features, tests, observation.row as usize))
    }

    fn tallies(&self, tests: &[Test]) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.overall.len()];
        self.within(tests).for_each(|observation| tallies[usize::from(observation.group)].add(&observation.tally, 1.0));
        tallies
    }

    /// By how many standard errors a pair's gap in a segment exceeds the size of its gap overall.
    fn excess(&self, tallies: &[Tally], [high, low]: [usize; 2]) -> f64 {
        let (gap, overall) =
            (tallies[high].mean() - tallies[low].mean(), (self.overall[high].mean() - self.overall[low].mean()).abs());
        Some((gap - overall) / tallies[high].error_of_gap(&tallies[low]))
            .filter(|z| z.is_finite())
            .unwrap_or(f64::NEG_INFINITY)
    }

    /// The pair of groups with the largest excess. Among many, one of the two is taken to be one of the largest.
    fn widest(&self, tallies: &[Tally]) -> Option<(f64, [usize; 2])> {
        let large = || (0..tallies.len()).filter(|&group| tallies[group].is_large_enough());
        let pairs = large().take(3).flat_map(|a| {
            large()
                .filter(move |&b| b > a)
                .map(move |b| if tallies[a].mean() > tallies[b].mean() { [a, b] } else { [b, a] })
        });
        pairs.map(|pair| (self.excess(tallies, pair), pair)).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Every segment that adds one condition to these, with one pass over the rows for each feature.
    fn extended(&self, tests: &[Test]) -> Vec<Candidate> {
        let (rows, groups): (Vec<Observation>, usize) = (self.within(tests).copied().collect(), self.overall.len());
        let (mut found, mut tallies) = (Vec::new(), vec![Tally::default(); groups]);
        for (feature, binned) in self.features.iter().enumerate() {
            // Each bin's entry holds the sums of all bins before it.
            let mut before = vec![Tally::default(); (binned.bins + 1) * groups];
            rows.iter().for_each(|o| {
                before[(usize::from(binned.of_row[o.row as usize]) + 1) * groups + usize::from(o.group)]
                    .add(&o.tally, 1.0)
            });
            for place in groups..before.len() {
                let earlier = before[place - groups];
                before[place].add(&earlier, 1.0);
            }
            for (index, condition) in binned.conditions.iter().enumerate() {
                let ends = [(condition.within.end, 1.0), (condition.within.start, -1.0)];
                let ends =
                    ends.into_iter().chain(condition.except.into_iter().flat_map(|bin| [(bin + 1, -1.0), (bin, 1.0)]));
                tallies.fill(Tally::default());
                ends.for_each(|(bin, sign)| {
                    tallies.iter_mut().zip(&before[bin * groups..]).for_each(|(tally, sums)| tally.add(sums, sign))
                });
                if let Some((z, pair)) = self.widest(&tallies) {
                    found.push((z - COST_OF_A_CONDITION * tests.len() as f64, pair, (feature, index)));
                }
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(if tests.is_empty() { usize::MAX } else { BEAM });
        let candidate = |(score, pair, test)| {
            let mut tests = [tests, &[test]].concat();
            tests.sort_unstable();
            Candidate { tests, score, pair }
        };
        found.into_iter().map(candidate).collect()
    }

    /// The best segments, leaving out each that mostly overlaps a better one.
    fn search(&self) -> Vec<Candidate> {
        let (mut level, mut all) = (self.extended(&[]), Vec::new());
        let mut beam = (BUDGET / (self.observations.len() * self.features.len()).max(1)).max(BEAM);
        for _ in 1..MOST_CONDITIONS {
            let mut next: Vec<Candidate> =
                level.par_iter().take(beam).flat_map(|parent| self.extended(&parent.tests)).collect();
            next.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.tests.cmp(&b.tests)));
            let mut seen = std::collections::HashSet::new();
            next.retain(|candidate| seen.insert(candidate.tests.clone()));
            all.append(&mut level);
            (level, beam) = (next, BEAM);
        }
        all.append(&mut level);
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut chosen: Vec<(Candidate, usize)> = Vec::new();
        for candidate in all.into_iter().take_while(|candidate| candidate.score > 1.0).take(20 * BEAM) {
            let rows: Vec<u32> = self.within(&candidate.tests).map(|observation| observation.row).collect();
            let shared = |other: &Candidate| {
                rows.iter().filter(|&&row| holds(self.features, &other.tests, row as usize)).count()
            };
            if chosen.iter().all(|(other, size)| 2 * shared(other) < rows.len().min(*size)) {
                chosen.push((candidate, rows.len()));
            }
            if chosen.len() == MOST_CANDIDATES {
                break;
            }
        }
        chosen.into_iter().map(|(candidate, _)| candidate).collect()
    }
}

/// The candidates of one gap, each with its result on the held-out rows.
pub fn find(gap: &Gap, features: &[Binned], frequencies: &[f64], searched: &[f64]) -> Vec<Finding> {
    let held_out = Half::new(gap, features, frequencies.iter().zip(searched).map(|(all, searched)| all - searched));
    let test = |Candidate { tests, pair, .. }: Candidate| {
        let tallies = held_out.tallies(&tests);
        let z = if pair.iter().all(|&group| tallies[group].is_large_enough()) {
            held_out.excess(&tallies, pair)
        } else {
            f64::NEG_INFINITY
        };
        Finding { held_out_gap: tallies[pair[0]].mean() - tallies[pair[1]].mean(), held_out_z: z, tests, pair }
    };
    Half::new(gap, features, searched.iter().copied()).search().into_iter().map(test).collect()
}
