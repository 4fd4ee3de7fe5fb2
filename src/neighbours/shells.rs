//! A row's neighbours are all of an inner shell of sites, and an even draw from a tied one.

use std::ops::Range;

/// Squared distances within this share of the k-th are tied with it.
const TIE: f64 = 1e-9;

/// The squared distance of the k-th neighbour.
#[derive(Clone, Copy)]
pub struct Edge {
    nearest_tie: f64,
    pub furthest_tie: f64,
}

impl Edge {
    #[inline(always)]
    pub fn at(squared: f64) -> Edge {
        Edge { nearest_tie: squared * (1.0 - TIE), furthest_tie: squared * (1.0 + TIE) }
    }

    /// Whether a site is a neighbour however ties are broken.
    #[inline(always)]
    pub fn is_beyond(self, squared: f64) -> bool {
        squared < self.nearest_tie
    }

    /// Whether a site may be a neighbour.
    #[inline(always)]
    pub fn reaches(self, squared: f64) -> bool {
        squared <= self.furthest_tie
    }
}

/// The runs of sites that hold a row's neighbours.
pub trait Shells {
    /// Nearer than the k-th: neighbours however ties are broken.
    fn inner(&self) -> impl Iterator<Item = Range<usize>>;

    /// Tied with the k-th: the remaining neighbours are drawn from these.
    fn tied(&self) -> impl Iterator<Item = Range<usize>>;

    /// The sum of a count over both shells.
    #[inline(always)]
    fn total(&self, of: impl Fn(Range<usize>) -> u128) -> u128 {
        self.inner().chain(self.tied()).map(of).sum()
    }

    /// The sum of a count over the inner shell, and over the tied one.
    #[inline(always)]
    fn totals(&self, of: impl Fn(Range<usize>) -> u128) -> (u128, u128) {
        (self.inner().map(&of).sum(), self.tied().map(&of).sum())
    }
}
