//! Turns the nearest sites into scores, for every query that has a `k`.
//!
//! The shells are counted in integers, so the order in which a search found them does not show.

use std::hint::select_unpredictable;
use std::ops::Range;

use foldhash::HashMap;

use super::Query;
use super::closest::{Closest, Run};
use super::line::Line;
use super::search::{Job, in_batches};
use super::shells::Shells;
use super::space::{RowScores, Space};
use super::tally::Tally;
use super::totals::Totals;
use crate::vector;

/// Stands for the group of a row that is not marked.
const UNMARKED: u32 = u32::MAX;
/// How many sites of a line a thread takes at once.
const LINE_BATCH: usize = 2048;

pub struct Neighbourhoods<'a> {
    space: &'a Space,
    /// One for each query; `None` if it has no `k` or is undefined.
    scorers: Vec<Option<Scorer<'a>>>,
    /// The greatest rank that any of them needs.
    wanted: usize,
}

struct Scorer<'a> {
    k: u128,
    /// The rank of the last neighbour among all copies. A search finds the row itself too, at distance 0.
    rank: usize,
    /// 1 if a row is not its own candidate, else 0.
    excluded: u128,
    /// The kind of the row at each place.
    kinds: &'a [u32],
    score: Score<'a>,
}

/// Labels and groups are by kind of row.
enum Score<'a> {
    Agreement { labels: &'a [u32], tally: Tally<'a>, scores: RowScores<'a> },
    NoRival { groups: &'a [u32], marked_groups: Tally<'a>, scores: RowScores<'a> },
    Reach(Totals),
}

impl<'a> Neighbourhoods<'a> {
    pub fn new(space: &'a Space, kinds: &'a [u32], queries: &[Query<'a>]) -> Self {
        let scorers: Vec<_> = queries.iter().map(|query| Scorer::new(space, kinds, query)).collect();
        let wanted = scorers.iter().flatten().map(|scorer| scorer.rank).max().unwrap_or(0);
        Neighbourhoods { space, scorers, wanted }
    }

    /// Whether any query needs the search.
    pub fn is_needed(&self) -> bool {
        self.wanted > 0
    }

    #[inline]
    fn run(&self, sites: Range<usize>, squared: f64) -> Run {
        Run { squared, copies: usize::try_from(self.space.copies(sites.clone())).unwrap_or(usize::MAX), sites }
    }

    /// Does without the general search.
    pub fn along(&self, line: Line, progress: &(dyn Fn(f64) + Sync)) {
        let scorers: Vec<&Scorer> = self.scorers.iter().flatten().collect();
        in_batches(self.space.sites(), LINE_BATCH, progress, |sites| {
            for scorers in scorers.chunk_by(|a, b| a.rank == b.rank) {
                let shells: Vec<_> = sites.clone().map(|site| line.shells(site, scorers[0].rank)).collect();
                for scorer in scorers {
                    sites.clone().zip(&shells).for_each(|(site, shells)| scorer.score(self.space, site, shells));
                }
            }
        });
    }

    pub fn into_scores(self) -> Vec<Option<Vec<f64>>> {
        let scores = |scorer: Scorer| match scorer.score {
            Score::Agreement { scores, .. } | Score::NoRival { scores, .. } => scores.into_vec(),
            Score::Reach(totals) => {
                let scores = RowScores::new(self.space);
                for (site, total) in totals.into_vec().into_iter().enumerate() {
                    self.space.places(site..site + 1).for_each(|place| scores.set(place, total));
                }
                scores.into_vec()
            }
        };
        self.scorers.into_iter().map(|scorer| scorer.map(scores)).collect()
    }
}

impl Job for Neighbourhoods<'_> {
    type Seeker = Closest;
    type Summary = ();

    fn summarise(&self, _sites: impl Iterator<Item = usize>) {}

    fn start(&self, closest: &mut Closest, site: usize) {
        // The last site's neighbours are no further from this one than by way of it. The margins cover rounding.
        let by_way_of = |last| {
            (closest.limit().sqrt() + self.space.squared_distance(last, site).sqrt()).powi(2) * (1.0 + 1e-6) + 1e-290
        };
        let limit = closest.site.map_or(f64::INFINITY, by_way_of).min(self.space.metric.search_limit());
        closest.restart(self.wanted, limit);
        closest.site = Some(site);
    }

    #[inline]
    fn limit(&self, closest: &Closest, (): ()) -> f64 {
        closest.limit()
    }

    #[inline]
    fn visit(&self, closest: &mut Closest, sites: Range<usize>, (): (), squared: f64) {
        if squared <= closest.limit() {
            closest.offer(self.run(sites, squared));
        }
    }

    fn is_bulky(&self, closest: &Closest) -> bool {
        closest.is_bulky()
    }

    fn finish(&self, closest: &mut Closest, site: usize) {
        closest.fill_gaps(self.space.sites(), |sites| self.run(sites, self.space.metric.all_mismatched()));
        for scorer in self.scorers.iter().flatten() {
            scorer.score(self.space, site, &closest.shells(scorer.rank));
        }
    }
}

impl<'a> Scorer<'a> {
    fn new(space: &'a Space, kinds: &'a [u32], query: &Query<'a>) -> Option<Self> {
        let (k, include_self, score) = match *query {
            Query::Agreement { k, include_self, labels } => {
                let tally = Tally::new(space, kinds, labels.to_vec());
                (k, include_self, Score::Agreement { labels, tally, scores: RowScores::new(space) })
            }
            Query::NoRival { k, include_self, groups, marked } => {
                let keys = vector::zip(groups, marked, |group, is_marked| if is_marked { group } else { UNMARKED });
                let marked_groups = Tally::new(space, kinds, keys);
                (k, include_self, Score::NoRival { groups, marked_groups, scores: RowScores::new(space) })
            }
            Query::Reach { k, include_self } => (k, include_self, Score::Reach(Totals::new(space.sites()))),
            Query::Lipschitz { .. } | Query::Remote { .. } | Query::Vote { .. } => return None,
        };
        let rank = k.checked_add(usize::from(!include_self))?;
        let is_defined = k > 0 && rank as u128 <= space.copies(0..space.sites());
        is_defined.then_some(Scorer { k: k as u128, rank, excluded: u128::from(!include_self), kinds, score })
    }

    #[inline(always)]
    fn score(&self, space: &Space, site: usize, shells: &impl Shells) {
        let places = space.places(site..site + 1);
        let (place, rank) = (places.start, self.rank as u128);
        if places.len() > 1 || shells.total(|run| space.copies(run)) > rank {
            return self.score_with_ties(space, site, shells);
        }
        // Every copy in the shells is a neighbour, or the row itself.
        let kind = self.kinds[place] as usize;
        match &self.score {
            Score::Agreement { labels, tally, scores } => {
                let same = shells.total(
                    #[inline(always)]
                    |run| tally.count([labels[kind]], space.places(run)),
                );
                scores.set(place, to_f64(same - self.excluded) / to_f64(self.k));
            }
            Score::NoRival { groups, marked_groups, scores } => {
                let harmless = shells.total(
                    #[inline(always)]
                    |run| marked_groups.count([groups[kind], UNMARKED], space.places(run)),
                );
                // A choice between floats would be a branch, taken at random.
                scores.set(place, f64::from_bits(select_unpredictable(harmless == rank, 1f64.to_bits(), 0)));
            }
            Score::Reach(_) => self.score_with_ties(space, site, shells),
        }
    }

    #[inline(never)]
    fn score_with_ties(&self, space: &Space, site: usize, shells: &impl Shells) {
        let (inner, tied) = shells.totals(|run| space.copies(run));
        // The row itself is in the nearest shell that has anything in it.
        let (self_inner, self_tied) = if inner == 0 { (0, self.excluded) } else { (self.excluded, 0) };
        let (draws, pool) = (self.k - (inner - self_inner), tied - self_tied);
        let places = space.places(site..site + 1);
        match &self.score {
            Score::Agreement { labels, tally, scores } => self.score_by_key(places, labels, scores, |label| {
                let (certain, possible) = shells.totals(|run| tally.count([label], space.places(run)));
                let drawn = to_f64(draws) * (to_f64(possible - self_tied) / to_f64(pool));
                (to_f64(certain - self_inner) + drawn) / to_f64(self.k)
            }),
            Score::NoRival { groups, marked_groups, scores } => {
                // Many groups leave the same number of rivals, and each chance takes up to k steps.
                let mut chances = (places.len() > 1).then(HashMap::default);
                self.score_by_key(places, groups, scores, |group| {
                    let harmless = shells.totals(|run| marked_groups.count([group, UNMARKED], space.places(run)));
                    let rivals = tied - harmless.1;
                    let chance = || chance_of_none(rivals, pool, draws);
                    let chance = match &mut chances {
                        Some(known) => *known.entry(rivals).or_insert_with(chance),
                        None => chance(),
                    };
                    if harmless.0 == inner { chance } else { 0.0 }
                });
            }
            Score::Reach(totals) => {
                // A site with more than k copies has no inner shell, and its chance is small in proportion.
                let (choosers, share) = (to_f64(space.copies(site..site + 1)), to_f64(self.k).recip());
                let chance = to_f64(draws) / to_f64(pool);
                shells.inner().for_each(|run| totals.add(run, choosers * share));
                shells.tied().for_each(|run| totals.add(run, choosers * chance * share));
                totals.add(site..site + 1, -(to_f64(self_inner) + to_f64(self_tied) * chance) * share);
            }
        }
    }

    /// Scores the rows of one site, working out the score of each key once. `keys` is by kind.
    fn score_by_key(&self, places: Range<usize>, keys: &[u32], scores: &RowScores, mut score: impl FnMut(u32) -> f64) {
        let key = |place: usize| keys[self.kinds[place] as usize];
        if places.len() == 1 {
            return scores.set(places.start, score(key(places.start)));
        }
        let mut known = HashMap::default();
        for place in places {
            scores.set(place, *known.entry(key(place)).or_insert_with(|| score(key(place))));
        }
    }
}

/// The chance that `draws` from `pool`, without replacement, include none of `rivals`.
fn chance_of_none(rivals: u128, pool: u128, draws: u128) -> f64 {
    if rivals + draws > pool {
        return 0.0;
    }
    // Rivals and draws can change places, so take the shorter product.
    let (few, many) = (rivals.min(draws), rivals.max(draws));
    (0..few).map(|i| to_f64(pool - many - i) / to_f64(pool - i)).product()
}

/// By halves, as `as f64` is a slow library call for a `u128`.
#[inline]
fn to_f64(count: u128) -> f64 {
    (count >> 64) as u64 as f64 * u64::MAX as f64 + count as u64 as f64
}
