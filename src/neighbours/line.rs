//! Searches sites that are one number each. They are in order, so a site's neighbours stand on either side of it.

use std::ops::Range;

use super::shells::{Edge, Shells};
use super::space::Space;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    space: &'a Space,
    values: &'a [f64],
    weight: f64,
}

impl<'a> Line<'a> {
    pub fn of(space: &'a Space) -> Option<Self> {
        space.metric.is_line().then(|| Line { space, values: space.points(), weight: space.metric.weights[0] })
    }

    /// By the same steps as [`Space::squared_distance`]. A site past either end is infinitely far.
    #[inline(always)]
    pub fn squared_distance(self, site: usize, other: usize) -> f64 {
        self.values.get(other).map_or(f64::INFINITY, |&value| self.squared_gap(site, value))
    }

    #[inline(always)]
    fn squared_gap(self, site: usize, value: f64) -> f64 {
        ((self.values[site] - value) * self.weight).powi(2)
    }

    /// The shells around a site's `rank`-th nearest copy. There must be so many copies.
    #[inline(always)]
    pub fn shells(self, site: usize, rank: usize) -> Nested<'a> {
        let to = |other: usize| self.squared_distance(site, other);
        let (mut start, mut end, mut edge) = (site, site + 1, 0.0);
        while self.space.copies(start..end) < rank as u128 {
            let (below, above) = (to(start.wrapping_sub(1)), to(end));
            (start, end) = (start - usize::from(below < above), end + usize::from(below >= above));
            edge = if below < above { below } else { above };
        }
        let edge = Edge::at(edge);
        let is_reached = |value: &f64| edge.reaches(self.squared_gap(site, *value));
        if edge.reaches(to(start.wrapping_sub(1))) {
            start = self.values[..start].partition_point(|value| !is_reached(value));
        }
        if edge.reaches(to(end)) {
            end += self.values[end..].partition_point(is_reached);
        }
        Nested { line: self, site, edge, both: start..end }
    }
}

/// The run of both shells. Without ties, nothing asks for the inner one.
pub struct Nested<'a> {
    line: Line<'a>,
    site: usize,
    edge: Edge,
    both: Range<usize>,
}

impl Nested<'_> {
    fn inner_run(&self) -> Range<usize> {
        let Nested { line, site, edge, ref both } = *self;
        let is_inner = |value: &f64| edge.is_beyond(line.squared_gap(site, *value));
        let start = both.start + line.values[both.start..site].partition_point(|value| !is_inner(value));
        start..site + line.values[site..both.end].partition_point(is_inner)
    }
}

impl Shells for Nested<'_> {
    #[inline(always)]
    fn total(&self, of: impl Fn(Range<usize>) -> u128) -> u128 {
        of(self.both.clone())
    }

    fn totals(&self, of: impl Fn(Range<usize>) -> u128) -> (u128, u128) {
        let inner = of(self.inner_run());
        (inner, of(self.both.clone()) - inner)
    }

    fn inner(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::once(self.inner_run())
    }

    fn tied(&self) -> impl Iterator<Item = Range<usize>> {
        let inner = self.inner_run();
        [self.both.start..inner.start, inner.end..self.both.end].into_iter()
    }
}
