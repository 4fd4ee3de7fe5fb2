//! Finds what the nearest voters would decide for each row that has no vote.

use std::ops::Range;

use super::Query;
use super::closest::{Closest, Run};
use super::search::Job;
use super::shells::Shells;
use super::space::{RowScores, Space};
use super::totals::Totals;

/// The ballot of a row that does not vote, after 0 for no and 1 for yes.
pub const NO_VOTE: u32 = 2;

pub struct Votes<'a> {
    space: &'a Space,
    k: usize,
    /// By place.
    ballots: Vec<u32>,
    /// For each site, and after the last: the copies before it that have each ballot.
    before: Vec<[u128; 3]>,
    chances: RowScores<'a>,
    reach: Totals,
}

impl<'a> Votes<'a> {
    /// `None` for any other query, or if there are too few voters.
    pub fn new(space: &'a Space, kinds: &[u32], query: &Query<'a>) -> Option<Self> {
        let &Query::Vote { k, ballots } = query else { return None };
        let (ballots, mut before) = (Vec::from_iter(kinds.iter().map(|&kind| ballots[kind as usize])), vec![[0; 3]]);
        for site in 0..space.sites() {
            let mut copies = before[site];
            for place in space.places(site..site + 1) {
                copies[ballots[place].min(NO_VOTE) as usize] += space.copies_at(place..place + 1);
            }
            before.push(copies);
        }
        let votes =
            Votes { space, k, ballots, before, chances: RowScores::new(space), reach: Totals::new(space.sites()) };
        (k > 0 && votes.run(0..space.sites(), 0.0).copies >= k).then_some(votes)
    }

    pub fn into_scores(self) -> Vec<f64> {
        for (site, reach) in self.reach.into_vec().into_iter().enumerate() {
            let voters = self.space.places(site..site + 1).filter(|&place| self.ballots[place] < NO_VOTE);
            voters.for_each(|place| self.chances.set(place, reach));
        }
        self.chances.into_vec()
    }

    #[inline]
    fn copies(&self, sites: Range<usize>) -> [u128; 3] {
        std::array::from_fn(|ballot| self.before[sites.end][ballot] - self.before[sites.start][ballot])
    }

    #[inline]
    fn run(&self, sites: Range<usize>, squared: f64) -> Run {
        let [no, yes, _] = self.copies(sites.clone());
        Run { squared, copies: usize::try_from(no + yes).unwrap_or(usize::MAX), sites }
    }
}

impl Job for Votes<'_> {
    type Seeker = Closest;
    /// Whether there is a voter.
    type Summary = bool;

    fn summarise(&self, mut sites: impl Iterator<Item = usize>) -> bool {
        sites.any(|site| self.run(site..site + 1, 0.0).copies > 0)
    }

    fn start(&self, closest: &mut Closest, site: usize) {
        let is_asked = self.copies(site..site + 1)[NO_VOTE as usize] > 0;
        closest.restart(self.k, if is_asked { self.space.metric.search_limit() } else { -1.0 });
    }

    #[inline]
    fn limit(&self, closest: &Closest, has_voter: bool) -> f64 {
        if has_voter { closest.limit() } else { -1.0 }
    }

    #[inline]
    fn visit(&self, closest: &mut Closest, sites: Range<usize>, has_voter: bool, squared: f64) {
        if squared <= self.limit(closest, has_voter) {
            closest.offer(self.run(sites, squared));
        }
    }

    fn is_bulky(&self, closest: &Closest) -> bool {
        closest.is_bulky()
    }

    fn finish(&self, closest: &mut Closest, site: usize) {
        let askers = self.copies(site..site + 1)[NO_VOTE as usize] as f64;
        if askers == 0.0 {
            return;
        }
        closest.fill_gaps(self.space.sites(), |sites| self.run(sites, self.space.metric.all_mismatched()));
        let shells = closest.shells(self.k);
        let [no, yes] = [0, 1].map(|ballot| shells.totals(|run| self.copies(run)[ballot]));
        let (no, yes, pool, k) = (no.0 as f64, yes.0 as f64, [no.1 as f64, yes.1 as f64], self.k as f64);
        let draws = k - no - yes;
        let chance = chance_of_more(k / 2.0 - yes, draws, pool);
        self.space.places(site..site + 1).for_each(|place| self.chances.set(place, chance));
        shells.inner().for_each(|run| self.reach.add(run, askers / k));
        shells.tied().for_each(|run| self.reach.add(run, askers * (draws / (pool[0] + pool[1])) / k));
    }
}

/// The chance that `draws` from a pool of no and yes hold more than `needed` of yes. Exactly so many counts half.
fn chance_of_more(needed: f64, draws: f64, [no, yes]: [f64; 2]) -> f64 {
    let fewest = (draws - no).max(0.0);
    // Each count's chance follows from that of one fewer. As logarithms, they cannot overflow.
    let next = |&(count, log): &(f64, f64)| {
        let rise = (yes - count) * (draws - count) / ((count + 1.0) * (no - draws + count + 1.0));
        (rise > 0.0).then(|| (count + 1.0, log + rise.ln()))
    };
    let logs = || std::iter::successors(Some((fewest, 0.0)), next);
    let likeliest = logs().map(|(_, log)| log).fold(0.0, f64::max);
    let (mut won, mut all) = (0.0, 0.0);
    for (count, log) in logs() {
        let chance = (log - likeliest).exp();
        won += chance * if count == needed { 0.5 } else { f64::from(count > needed) };
        all += chance;
    }
    won / all
}
