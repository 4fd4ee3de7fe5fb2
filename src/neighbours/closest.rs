//! Collects the sites nearest to one site, with everything that ties with the last of them.

use std::ops::Range;

use super::partition::move_to_front;
use super::shells::{Edge, Shells};

/// How many runs every site can afford to hold at once. Fewer in tests, so that small tables exceed it.
const FEW_RUNS: usize = if cfg!(test) { 16 } else { 64 };

/// Sites that are all equally far away.
pub struct Run {
    pub squared: f64,
    pub sites: Range<usize>,
    /// Their copies, or `usize::MAX` if there are more: enough to tell where any rank falls.
    pub copies: usize,
}

/// Runs are appended as they come and weeded now and then, which is cheaper than keeping them in order.
#[derive(Default)]
pub struct Closest {
    /// Whose neighbours these are, for a job that starts the next search from them.
    pub site: Option<usize>,
    /// How many copies to find, those at the site itself included.
    wanted: usize,
    runs: Vec<Run>,
    /// How many more copies must come before the first weeding.
    lacking: usize,
    /// How many runs there must be for the next.
    weed_at: usize,
    limit: f64,
}

struct Found<'a> {
    inner: &'a [Run],
    tied: &'a [Run],
}

impl Shells for Found<'_> {
    fn inner(&self) -> impl Iterator<Item = Range<usize>> {
        self.inner.iter().map(|run| run.sites.clone())
    }

    fn tied(&self) -> impl Iterator<Item = Range<usize>> {
        self.tied.iter().map(|run| run.sites.clone())
    }
}

impl Closest {
    pub fn restart(&mut self, wanted: usize, limit: f64) {
        (self.wanted, self.lacking, self.weed_at, self.limit) = (wanted, wanted, 0, limit);
        self.runs.clear();
    }

    /// The squared distance beyond which nothing can be a neighbour or tie with one.
    #[inline]
    pub fn limit(&self) -> f64 {
        self.limit
    }

    pub fn is_bulky(&self) -> bool {
        self.wanted.max(self.runs.len()) > FEW_RUNS
    }

    #[inline]
    pub fn offer(&mut self, run: Run) {
        self.lacking = self.lacking.saturating_sub(run.copies);
        self.runs.push(run);
        if self.lacking == 0 && self.runs.len() >= self.weed_at {
            self.weed();
        }
    }

    fn weed(&mut self) {
        self.limit = Edge::at(squared_at(&mut self.runs, self.wanted)).furthest_tie;
        self.runs.retain(|run| run.squared <= self.limit);
        self.weed_at = self.runs.len() + self.runs.len() / 2;
    }

    /// If too few copies have come, adds every other site below `sites`, each gap as the run that `run_of` makes.
    pub fn fill_gaps(&mut self, sites: usize, run_of: impl Fn(Range<usize>) -> Run) {
        if self.lacking == 0 {
            return;
        }
        self.runs.sort_unstable_by_key(|run| run.sites.start);
        let starts = std::iter::once(0).chain(self.runs.iter().map(|run| run.sites.end));
        let ends = self.runs.iter().map(|run| run.sites.start).chain([sites]);
        let gaps: Vec<_> = starts.zip(ends).filter(|(start, end)| start < end).collect();
        self.runs.extend(gaps.into_iter().map(|(start, end)| run_of(start..end)));
    }

    /// The shells around the `rank`-th nearest copy. `rank` is at most the number wanted.
    pub fn shells(&mut self, rank: usize) -> impl Shells {
        let edge = Edge::at(squared_at(&mut self.runs, rank));
        let near = move_to_front(&mut self.runs, |run| edge.reaches(run.squared));
        let inner = move_to_front(&mut self.runs[..near], |run| edge.is_beyond(run.squared));
        let (inner, tied) = self.runs[..near].split_at(inner);
        Found { inner, tied }
    }
}

/// The squared distance of the `rank`-th nearest copy, counted from 1; infinity if there are fewer. Reorders `runs`.
fn squared_at(mut runs: &mut [Run], mut rank: usize) -> f64 {
    // Right at once if every run is one copy. Otherwise, bisect.
    let mut guess = rank.min(runs.len()).saturating_sub(1);
    while !runs.is_empty() {
        // Floats that are not negative are ordered as their bits are.
        let (nearer, run, further) = runs.select_nth_unstable_by_key(guess, |run| run.squared.to_bits());
        let before = nearer.iter().fold(0, |sum: usize, run| sum.saturating_add(run.copies));
        if rank <= before {
            runs = nearer;
        } else if rank - before <= run.copies {
            return run.squared;
        } else {
            (rank, runs) = (rank - before - run.copies, further);
        }
        guess = runs.len() / 2;
    }
    f64::INFINITY
}
