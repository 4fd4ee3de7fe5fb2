//! Exact nearest-neighbour scores: points in, one score per row out.
//!
//! Identical rows collapse into *sites*. Each site is searched once, by trees or by a scan of all pairs, whichever a
//! short trial finds cheaper, or along a line if it is one number. `docs/neighbours.md` explains why each is exact.

mod closest;
mod column;
mod grid;
mod line;
mod lipschitz;
mod metric;
mod neighbourhood;
mod panels;
mod partition;
mod remote;
mod scan;
mod search;
mod shells;
mod sites;
mod space;
mod tally;
#[cfg(test)]
mod tests;
mod totals;
mod tree;
mod votes;
mod walk;

use std::sync::OnceLock;

use line::Line;
use lipschitz::{Condition, Lipschitz};
use neighbourhood::Neighbourhoods;
use remote::Remote;
use search::Method;
use space::Space;
use tree::Tree;
pub use votes::NO_VOTE;
use votes::Votes;

/// One population. Every vector has `rows` entries.
#[derive(Clone, Debug, Default)]
pub struct Points {
    pub rows: usize,
    /// One vector per numeric feature. NaN is missing, and is set to the mean.
    pub numbers: Vec<Vec<f64>>,
    /// One vector of arbitrary codes per categorical feature. A mismatch adds 2 to the squared distance.
    pub categories: Vec<Vec<u32>>,
    /// How many rows each row stands for, at least 1.
    pub frequencies: Option<Vec<u64>>,
    /// Whether to divide each numeric feature by its standard deviation.
    pub standardise: bool,
}

/// A score to give every row. `scores` has one entry per row, and each other slice one per kind of row.
/// Ties count by expectation over all ways to break them.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// The share of the row's `k` neighbours that have its label.
    Agreement { k: usize, include_self: bool, labels: &'a [u32] },
    /// The probability that none of the row's `k` neighbours is both in another group and marked.
    NoRival { k: usize, include_self: bool, groups: &'a [u32], marked: &'a [bool] },
    /// 1 if every other row b has `2 * |score(a) - score(b)| <= constant * d(a, b) + 1e-9`, else 0.
    /// Undefined for a negative constant.
    Lipschitz { constant: f64, scores: &'a [f64] },
    /// 1 if the row would meet that condition with any scores from 0 to 1, else 0.
    Remote { constant: f64 },
    /// The number of rows that count one copy of this row as a neighbour, divided by `k`. Its mean is 1.
    Reach { k: usize, include_self: bool },
    /// For a row with [`NO_VOTE`], the chance that most of the `k` nearest other ballots are 1. For a voter, the number
    /// of such rows that count one copy of it, divided by `k`.
    Vote { k: usize, ballots: &'a [u32] },
}

/// A population, prepared for searching.
pub struct Index {
    space: Space,
    /// A line has none until a search needs it.
    tree: OnceLock<Tree>,
}

impl Index {
    pub fn new(points: Points) -> Index {
        let space = Space::new(points);
        if space.metric.is_line() {
            return Index { space, tree: OnceLock::new() };
        }
        let (space, tree) = Tree::main(space);
        Index { space, tree: tree.into() }
    }

    fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::forest(&self.space, 0).remove(0))
    }

    /// One score per row for each query, or `None` where it is undefined: with fewer than `k` candidates, or for
    /// [`Query::Lipschitz`] with no other row. One search serves all the queries that have a `k`.
    ///
    /// The rows of a kind stand together, and `sizes` has how many each kind has.
    /// `progress` is told each further fraction of the work as it is done.
    pub fn scores(&self, sizes: &[usize], queries: &[Query], progress: &(dyn Fn(f64) + Sync)) -> Vec<Option<Vec<f64>>> {
        self.scores_by(None, sizes, queries, progress)
    }

    /// Up to `k` nearest other rows with their distances: nearest first, and equally near ones in row order.
    pub fn nearest(&self, row: usize, k: usize) -> Vec<(usize, f64)> {
        let space = &self.space;
        let Some(site) = space.site_of(row) else { return Vec::new() };
        let mut others: Vec<(usize, f64)> = Vec::with_capacity(space.rows());
        for other in 0..space.sites() {
            let squared = space.squared_distance(site, other);
            others.extend(space.rows_at(other..other + 1).iter().filter(|&&r| r != row).map(|&r| (r, squared)));
        }
        let nearer = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0));
        if k < others.len() {
            others.select_nth_unstable_by(k, nearer);
            others.truncate(k);
        }
        others.sort_unstable_by(nearer);
        others.iter().map(|&(row, squared)| (row, space.true_distance(squared))).collect()
    }

    /// [`Index::scores`] by a given method, or with `None` by the cheapest.
    fn scores_by(
        &self,
        method: Option<Method>,
        sizes: &[usize],
        queries: &[Query],
        progress: &(dyn Fn(f64) + Sync),
    ) -> Vec<Option<Vec<f64>>> {
        let kinds = self.space.kinds(sizes);
        let neighbourhoods = Neighbourhoods::new(&self.space, &kinds, queries);
        let conditions: Vec<_> = queries.iter().map(|query| Condition::new(&self.space, query)).collect();
        let votes: Vec<_> = queries.iter().map(|query| Votes::new(&self.space, &kinds, query)).collect();
        let remotes: Vec<_> = queries.iter().map(|query| Remote::new(&self.space, query)).collect();
        let searches = conditions.iter().flatten().count()
            + remotes.iter().flatten().count()
            + votes.iter().flatten().count()
            + usize::from(neighbourhoods.is_needed());
        if searches == 0 {
            progress(1.0);
        }
        let progress = |sites: f64| progress(sites / (self.space.sites() * searches) as f64);

        let line = Line::of(&self.space).filter(|_| method.is_none());
        match line {
            _ if !neighbourhoods.is_needed() => {}
            Some(line) => neighbourhoods.along(line, &progress),
            None => search::run(self, &neighbourhoods, method, &progress),
        }
        let mut scores = neighbourhoods.into_scores();
        for (((scores, condition), votes), remote) in scores.iter_mut().zip(conditions).zip(votes).zip(remotes) {
            if let Some(remote) = remote {
                if let Some(line) = line {
                    remote.along(line);
                    progress(self.space.sites() as f64);
                } else {
                    search::run(self, &remote, method, &progress);
                }
                *scores = Some(remote.into_scores());
            }
            if let Some(votes) = votes {
                search::run(self, &votes, method, &progress);
                *scores = Some(votes.into_scores());
            }
            match (condition, line) {
                (Some(condition), Some(line)) => {
                    *scores = Some(condition.along(line));
                    progress(self.space.sites() as f64);
                }
                (Some(condition), None) => {
                    let job = Lipschitz::new(condition);
                    search::run(self, &job, method, &progress);
                    *scores = Some(job.into_scores());
                }
                (None, _) => {}
            }
        }
        scores
    }
}
