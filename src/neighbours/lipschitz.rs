//! Finds the rows whose score differs from some other row's by more than their distance allows.

use std::ops::Range;

use rayon::prelude::*;

use super::Query;
use super::line::Line;
use super::search::Job;
use super::space::{RowScores, Space, VALUES_PER_TASK};
use crate::stats::extremes;

/// What the difference may exceed its allowance by.
const TOLERANCE: f64 = 1e-9;

/// How much two scores may differ at each distance.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    space: &'a Space,
    constant: f64,
}

impl<'a> Allowance<'a> {
    /// `None` if the condition is undefined.
    pub fn new(space: &'a Space, constant: f64) -> Option<Self> {
        (constant >= 0.0 && space.copies(0..space.sites()) > 1).then_some(Allowance { space, constant })
    }

    /// Twice the greatest difference in score at this squared distance, before the tolerance.
    #[inline(always)]
    fn at(self, squared: f64) -> f64 {
        self.constant * self.space.true_distance(squared)
    }

    pub fn allows(self, difference: f64, squared: f64) -> bool {
        2.0 * difference <= self.at(squared) + TOLERANCE
    }

    /// How far away, in the metric's unit, a site can be and still be too near for each 1 of difference in score. It is
    /// a little too far, so that rounding hides no pair from the real test.
    pub fn reach(self) -> f64 {
        self.space.in_unit(2.0 / self.constant.abs()).max(f64::MIN_POSITIVE) * (1.0 + 1e-12)
    }
}

pub struct Condition<'a> {
    space: &'a Space,
    allowance: Allowance<'a>,
    /// By place.
    scores: Vec<f64>,
}

impl<'a> Condition<'a> {
    /// `None` for any other query, or if this one is undefined.
    pub fn new(space: &'a Space, query: &Query) -> Option<Self> {
        let &Query::Lipschitz { constant, scores } = query else { return None };
        let allowance = Allowance::new(space, constant).filter(|_| scores.len() == space.rows())?;
        Some(Condition { space, allowance, scores: space.by_place(scores) })
    }

    /// Each row's score, by one sweep from each end.
    pub fn along(&self, line: Line) -> Vec<f64> {
        let sites = 0..self.space.sites();
        let (up, down) = rayon::join(|| self.sweep(line, sites.clone()), || self.sweep(line, sites.clone().rev()));
        let passes = RowScores::new(self.space);
        let both = up.par_iter().zip(down).with_min_len(VALUES_PER_TASK);
        both.enumerate().for_each(|(place, (up, down))| passes.set(place, f64::from(up & down)));
        passes.into_vec()
    }

    /// Whether each place meets the condition with the sites that come up to its own. Allowances add up along a line,
    /// so of those sites one high score and one low score are the hardest for all later rows to be near.
    fn sweep(&self, line: Line, sites: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut passes = vec![false; self.scores.len()];
        let (mut high, mut low) = ((0, f64::NEG_INFINITY), (0, f64::INFINITY));
        for site in sites {
            let places = self.space.places(site..site + 1);
            let (least, most) = extremes(self.scores[places.clone()].iter().copied());
            let mut above = self.allowance.at(line.squared_distance(site, high.0));
            let mut below = self.allowance.at(line.squared_distance(site, low.0));
            if 2.0 * (high.1 - most) <= above {
                (high, above) = ((site, most), 0.0);
            }
            if 2.0 * (least - low.1) <= below {
                (low, below) = ((site, least), 0.0);
            }
            for (passes, score) in passes[places.clone()].iter_mut().zip(&self.scores[places]) {
                *passes = (2.0 * (high.1 - score) <= above + TOLERANCE) & (2.0 * (score - low.1) <= below + TOLERANCE);
            }
        }
        passes
    }
}

/// A condition as a job for the general search.
pub struct Lipschitz<'a> {
    condition: Condition<'a>,
    reach: f64,
    /// The scores grouped by site, each site's in rising order.
    sorted: Vec<f64>,
    /// The least and the greatest score at each site.
    spans: Vec<(f64, f64)>,
    passes: RowScores<'a>,
}

impl<'a> Lipschitz<'a> {
    pub fn new(condition: Condition<'a>) -> Self {
        let (space, mut sorted) = (condition.space, condition.scores.clone());
        let span = |site| {
            let scores = &mut sorted[space.places(site..site + 1)];
            scores.sort_unstable_by(f64::total_cmp);
            extremes(scores.iter().copied())
        };
        let spans = (0..space.sites()).map(span).collect();
        Lipschitz { reach: condition.allowance.reach(), condition, sorted, spans, passes: RowScores::new(space) }
    }

    pub fn into_scores(self) -> Vec<f64> {
        self.passes.into_vec()
    }
}

impl Job for Lipschitz<'_> {
    /// The places in `sorted` of the site's scores that still pass. Any other row rules out the scores too far above
    /// and below its own, so those left are always a run.
    type Seeker = Range<usize>;
    /// The least and the greatest score.
    type Summary = (f64, f64);

    #[inline(always)]
    fn summarise(&self, sites: impl Iterator<Item = usize>) -> (f64, f64) {
        sites.map(|site| self.spans[site]).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
    }

    fn arrange(&self, sites: &mut [usize]) {
        sites.sort_unstable_by(|&a, &b| self.spans[a].0.total_cmp(&self.spans[b].0));
    }

    fn start(&self, passing: &mut Range<usize>, site: usize) {
        *passing = self.condition.space.places(site..site + 1);
    }

    #[inline(always)]
    fn limit(&self, passing: &Range<usize>, (least, most): (f64, f64)) -> f64 {
        if passing.is_empty() {
            return -1.0;
        }
        let difference = (most - self.sorted[passing.start]).max(self.sorted[passing.end - 1] - least);
        if 2.0 * difference > TOLERANCE { (difference * self.reach).powi(2) } else { -1.0 }
    }

    #[inline(always)]
    fn visit(&self, passing: &mut Range<usize>, _sites: Range<usize>, (least, most): (f64, f64), squared: f64) {
        if squared > self.limit(passing, (least, most)) {
            return;
        }
        let allowed = self.condition.allowance.at(squared) + TOLERANCE;
        passing.start += self.sorted[passing.clone()].partition_point(|score| 2.0 * (most - score) > allowed);
        let not_too_high = self.sorted[passing.clone()].partition_point(|score| 2.0 * (score - least) <= allowed);
        passing.end = passing.start + not_too_high;
    }

    fn finish(&self, passing: &mut Range<usize>, site: usize) {
        let (least, most) = extremes(self.sorted[passing.clone()].iter().copied());
        for place in self.condition.space.places(site..site + 1) {
            self.passes.set(place, f64::from((least..=most).contains(&self.condition.scores[place])));
        }
    }
}
