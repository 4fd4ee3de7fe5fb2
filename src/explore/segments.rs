//! Searches half of the rows for segments in which a gap is wider than it is overall, and tests them on the other half.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;

use super::Study;
use super::conditions::{Binned, Test, passing};
use super::gaps::{Gap, Tally};

const MOST_CONDITIONS: usize = 3;
/// In standard errors: a further condition must gain more than the best of many would by luck.
const COST_OF_A_CONDITION: f64 = 1.0;
const MOST_CANDIDATES: usize = 8;
const MOST_SEARCHED_ROWS: usize = 150_000;
/// How many rows times features are looked at to extend the single conditions.
const BUDGET: usize = 200_000_000;
const BEAM: usize = 24;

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

/// The rows that have copies in the search, with how many. The other copies are held out.
pub fn split(study: &Study, seed: u64) -> Vec<(usize, f64)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let share = (MOST_SEARCHED_ROWS as f64 / study.rows as f64).min(0.5);
    let mut draw = |times: f64| match (times > 1.0).then(|| Binomial::new(times as u64, share)) {
        Some(Ok(copies)) => copies.sample(&mut rng) as f64,
        _ => f64::from(rng.random_bool(share)),
    };
    (0..study.rows).map(|row| (row, draw(study.frequencies.at(row)))).filter(|&(_, copies)| copies > 0.0).collect()
}

/// The searched rows that count towards one gap.
struct Search {
    features: Vec<Binned>,
    /// Each row's group and tally.
    observations: Vec<(usize, Tally)>,
    overall: Overall,
}

/// Each group's tally in all of one half.
struct Overall(Vec<Tally>);

impl Overall {
    /// By how many standard errors a pair's gap in a segment exceeds the size of its gap overall.
    fn excess(&self, tallies: &[Tally], [high, low]: [usize; 2]) -> f64 {
        let (gap, overall) =
            (tallies[high].mean() - tallies[low].mean(), (self.0[high].mean() - self.0[low].mean()).abs());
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
}

impl Search {
    fn new(gap: &Gap, features: &[Binned], searched: &[(usize, f64)]) -> Self {
        let observed = searched.iter().filter_map(|&(row, times)| Some((row, gap.observe(row, times)?)));
        let (rows, observations): (Vec<usize>, _) = observed.filter(|(_, (_, tally))| tally.rows > 0.0).unzip();
        let overall = Overall(gap.tallies(1, searched.iter().map(|&(row, times)| (row, 0, times))));
        Search { features: features.iter().map(|feature| feature.of(&rows)).collect(), observations, overall }
    }

    fn within(&self, tests: &[Test]) -> Vec<usize> {
        passing(&self.features, tests, self.observations.len())
    }

    /// Every segment that adds one condition to these, with one pass over the rows for each feature.
    fn extended(&self, tests: &[Test]) -> Vec<Candidate> {
        let (rows, groups) = (self.within(tests), self.overall.0.len());
        let (mut found, mut tallies) = (Vec::new(), vec![Tally::default(); groups]);
        for (feature, binned) in self.features.iter().enumerate() {
            // Each bin's entry holds the sums of all bins before it.
            let mut before = vec![Tally::default(); (binned.bins + 1) * groups];
            for &row in &rows {
                let (group, tally) = &self.observations[row];
                before[(usize::from(binned.of_row[row]) + 1) * groups + group].add(tally, 1.0);
            }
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
                if let Some((z, pair)) = self.overall.widest(&tallies) {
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
    fn best(&self) -> Vec<Candidate> {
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
            let rows = self.within(&candidate.tests).len();
            let shared = |other: &Candidate| self.within(&[&candidate.tests[..], &other.tests].concat()).len();
            if chosen.iter().all(|(other, size)| 2 * shared(other) < rows.min(*size)) {
                chosen.push((candidate, rows));
            }
            if chosen.len() == MOST_CANDIDATES {
                break;
            }
        }
        chosen.into_iter().map(|(candidate, _)| candidate).collect()
    }
}

/// The candidates of one gap, each with its result on the held-out rows.
pub fn find(study: &Study, gap: &Gap, features: &[Binned], searched: &[(usize, f64)]) -> Vec<Finding> {
    let held_out = |rows: &mut dyn Iterator<Item = usize>| {
        let mut rest = searched;
        let copies = |row: usize| {
            while let [(earlier, _), later @ ..] = rest
                && *earlier < row
            {
                rest = later;
            }
            let searched = rest.first().filter(|(own, _)| *own == row).map_or(0.0, |(_, copies)| *copies);
            (row, 0, study.frequencies.at(row) - searched)
        };
        gap.tallies(1, rows.map(copies))
    };
    let (overall, candidates) =
        rayon::join(|| Overall(held_out(&mut (0..study.rows))), || Search::new(gap, features, searched).best());
    let test = |Candidate { tests, pair, .. }: Candidate| {
        let tallies = held_out(&mut passing(features, &tests, study.rows).into_iter());
        let is_testable = pair.iter().all(|&group| tallies[group].is_large_enough());
        let z = if is_testable { overall.excess(&tallies, pair) } else { f64::NEG_INFINITY };
        Finding { held_out_gap: tallies[pair[0]].mean() - tallies[pair[1]].mean(), held_out_z: z, tests, pair }
    };
    candidates.into_par_iter().map(test).collect()
}
