//! Finds the rows that are so far from all others that no scores could break the Lipschitz condition.

use std::ops::Range;

use super::Query;
use super::line::Line;
use super::lipschitz::Allowance;
use super::search::Job;
use super::space::{RowScores, Space};

pub struct Remote<'a> {
    space: &'a Space,
    allowance: Allowance<'a>,
    /// The squared distance beyond which no site is near.
    limit: f64,
    scores: RowScores<'a>,
}

#[derive(Default)]
pub struct Seeker {
    site: usize,
    is_remote: bool,
}

impl<'a> Remote<'a> {
    /// `None` for any other query, or if this one is undefined.
    pub fn new(space: &'a Space, query: &Query) -> Option<Self> {
        let &Query::Remote { constant } = query else { return None };
        let allowance = Allowance::new(space, constant)?;
        Some(Remote { space, allowance, limit: allowance.reach().powi(2), scores: RowScores::new(space) })
    }

    pub fn along(&self, line: Line) {
        let mut seeker = Seeker::default();
        for site in 0..self.space.sites() {
            self.start(&mut seeker, site);
            for other in site.saturating_sub(1)..self.space.sites().min(site + 2) {
                self.visit_site(&mut seeker, other, line.squared_distance(site, other));
            }
            self.finish(&mut seeker, site);
        }
    }

    pub fn into_scores(self) -> Vec<f64> {
        self.scores.into_vec()
    }
}

impl Job for Remote<'_> {
    type Seeker = Seeker;
    type Summary = ();

    fn summarise(&self, _sites: impl Iterator<Item = usize>) {}

    fn start(&self, seeker: &mut Seeker, site: usize) {
        *seeker = Seeker { site, is_remote: true };
    }

    fn limit(&self, seeker: &Seeker, (): ()) -> f64 {
        if seeker.is_remote { self.limit } else { -1.0 }
    }

    fn visit(&self, seeker: &mut Seeker, sites: Range<usize>, (): (), squared: f64) {
        let itself = u128::from(sites.contains(&seeker.site));
        seeker.is_remote &= self.space.copies(sites) == itself || self.allowance.allows(1.0, squared);
    }

    fn finish(&self, seeker: &mut Seeker, site: usize) {
        self.space.places(site..site + 1).for_each(|place| self.scores.set(place, f64::from(seeker.is_remote)));
    }
}
