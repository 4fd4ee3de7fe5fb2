//! Searches half of the rows for segments in which a gap is wider than it is overall, and tests them on the other half.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;

use super::Study;
use super::conditions::{Binned, Running, Test, passing};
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

/// One more condition, with what it makes of a segment.
#[derive(Clone, Copy)]
struct Step {
    test: Test,
    excess: f64,
    pair: [usize; 2],
}

impl Step {
    fn after(self, earlier: &[Test]) -> Candidate {
        let mut tests = [earlier, &[self.test]].concat();
        tests.sort_unstable();
        Candidate { tests, score: self.excess - COST_OF_A_CONDITION * earlier.len() as f64, pair: self.pair }
    }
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

    /// The segments of one condition on a feature.
    fn singles(&self, feature: usize) -> impl Iterator<Item = Candidate> {
        let (binned, groups) = (&self.features[feature], self.overall.0.len());
        let mut by_bin = vec![Tally::default(); binned.bins * groups];
        for (&bin, (group, tally)) in binned.of_row.iter().zip(&self.observations) {
            by_bin[usize::from(bin) * groups + group].add(tally, 1.0);
        }
        self.steps(feature, by_bin).map(|step| step.after(&[]))
    }

    /// What each condition on a feature makes of some rows, given their tallies in its bins.
    fn steps(&self, feature: usize, by_bin: Vec<Tally>) -> impl Iterator<Item = Step> {
        let mut tallies = vec![Tally::default(); self.overall.0.len()];
        let running = Running::new(by_bin, tallies.len());
        self.features[feature].conditions.iter().enumerate().filter_map(move |(index, condition)| {
            running.within(condition.ends(), &mut tallies);
            self.overall.widest(&tallies).map(|(excess, pair)| Step { test: (feature, index), excess, pair })
        })
    }

    /// The best segments that add one condition to each of some others, which have the `shared` tests and then one of
    /// these conditions on a feature. One pass over the rows for each further feature serves them all.
    fn extended(&self, shared: &[Test], feature: usize, conditions: &[usize]) -> Vec<Candidate> {
        let (rows, groups, own) = (self.within(shared), self.overall.0.len(), &self.features[feature]);
        // Bins that none of the conditions tells apart are tallied as one stretch.
        let cuts: BTreeSet<usize> =
            conditions.iter().flat_map(|&c| own.conditions[c].ends()).map(|(end, _)| end).collect();
        let stretch: Vec<usize> = (0..=own.bins).map(|bin| cuts.range(..=bin).count()).collect();
        let mut found: Vec<Vec<Step>> = vec![Vec::new(); conditions.len()];
        for (further, other) in self.features.iter().enumerate() {
            let width = other.bins * groups;
            let mut crossed = vec![Tally::default(); (cuts.len() + 1) * width];
            for &row in &rows {
                let (group, tally) = &self.observations[row];
                crossed
                    [stretch[usize::from(own.of_row[row])] * width + usize::from(other.of_row[row]) * groups + group]
                    .add(tally, 1.0);
            }
            let running = Running::new(crossed, width);
            for (found, &condition) in found.iter_mut().zip(conditions) {
                let mut by_bin = vec![Tally::default(); width];
                running.within(own.conditions[condition].ends().map(|(end, sign)| (stretch[end], sign)), &mut by_bin);
                let least = found.get(BEAM - 1).map(|last| last.excess);
                found.extend(self.steps(further, by_bin).filter(|step| least.is_none_or(|least| step.excess > least)));
                found.sort_by(|a, b| b.excess.total_cmp(&a.excess));
                found.truncate(BEAM);
            }
        }
        let candidates = |(found, &condition): (Vec<Step>, _)| {
            let tests = [shared, &[(feature, condition)]].concat();
            found.into_iter().map(move |step| step.after(&tests))
        };
        found.into_iter().zip(conditions).flat_map(candidates).collect()
    }

    /// The best segments, leaving out each that mostly overlaps a better one.
    fn best(&self) -> Vec<Candidate> {
        let (mut level, mut all) = (Vec::from_iter((0..self.features.len()).flat_map(|f| self.singles(f))), Vec::new());
        level.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut beam = (BUDGET / (self.observations.len() * self.features.len()).max(1)).max(BEAM);
        for _ in 1..MOST_CONDITIONS {
            let mut families: IndexMap<_, Vec<usize>> = IndexMap::new();
            for (&(feature, condition), shared) in level.iter().take(beam).filter_map(|own| own.tests.split_last()) {
                families.entry((shared, feature)).or_default().push(condition);
            }
            let mut next: Vec<Candidate> = Vec::from_iter(families)
                .into_par_iter()
                .flat_map(|((shared, feature), conditions)| self.extended(shared, feature, &conditions))
                .collect();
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
