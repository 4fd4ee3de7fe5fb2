//! A tree of boxes over the sites, and the distances from a point to its nodes.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::metric::Metric;
use super::partition::{Cell, FAN_OUT, LEAF_SITES, Scope, partition};
use super::space::Space;
use crate::stats::extremes;

/// The range of one feature in each of the parts of a cell, side by side so that all are measured at once.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Sides {
    low: [f64; FAN_OUT],
    high: [f64; FAN_OUT],
}

#[derive(Clone, Default)]
pub struct Node {
    /// Where its sites stand in the tree's order.
    pub positions: Range<usize>,
    /// Empty in a leaf. Starts at a multiple of `FAN_OUT`.
    pub children: Range<usize>,
    /// Whether its sites are a run, and differ in categories alone.
    is_flat: bool,
}

/// What a category adds to a squared distance. NaN is within no limit, and so rules out the sites not in scope.
struct Costs {
    same: f64,
    different: f64,
    /// The least that a site in scope adds.
    least: f64,
}

pub struct Tree {
    /// In families of `FAN_OUT`, some unused. The first family is the root alone.
    pub nodes: Vec<Node>,
    /// The site at each position, or `None` if that is the position itself.
    order: Option<Vec<usize>>,
    /// One for each category.
    costs: Vec<Costs>,
    /// For each family, for each feature.
    sides: Vec<Sides>,
    /// The points again, each leaf's feature by feature, with enough padding to read a full leaf anywhere.
    leaves: Vec<f64>,
    width: usize,
}

impl Tree {
    /// The tree of all sites, with the space renumbered so that each node is a run of them.
    pub fn main(space: Space) -> (Space, Tree) {
        let scopes = vec![Scope::AnyLabel; space.metric.labels.len()];
        let (order, root) = partition(&space, &scopes);
        let space = space.reordered(&order);
        let tree = Tree::new(&space, &scopes, None, &root);
        (space, tree)
    }

    /// Trees that between them find every site once: one for each way of matching or not in the `categories` that have
    /// most labels. The main tree would have to try each of those labels in turn.
    pub fn forest(space: &Space, categories: usize) -> Vec<Tree> {
        let tree = |mismatched: usize| {
            let mut scopes = vec![Scope::AnyLabel; space.metric.labels.len()];
            for (bit, scope) in scopes.iter_mut().rev().take(categories).enumerate() {
                *scope = if mismatched >> bit & 1 == 1 { Scope::OtherLabels } else { Scope::SameLabel };
            }
            let (order, root) = partition(space, &scopes);
            Tree::new(space, &scopes, Some(order), &root)
        };
        (0..1 << categories.min(space.metric.labels.len())).map(tree).collect()
    }

    fn new(space: &Space, scopes: &[Scope], order: Option<Vec<usize>>, root: &Cell) -> Tree {
        let (width, mismatch) = (space.metric.width(), space.metric.mismatch);
        let costs = scopes.iter().map(|scope| match scope {
            Scope::AnyLabel => Costs { same: 0.0, different: mismatch, least: 0.0 },
            Scope::SameLabel => Costs { same: 0.0, different: f64::NAN, least: 0.0 },
            Scope::OtherLabels => Costs { same: f64::NAN, different: mismatch, least: mismatch },
        });
        let leaves = Vec::with_capacity(space.sites() * width + LEAF_SITES);
        let mut tree = Tree { nodes: Vec::new(), order, costs: costs.collect(), sides: Vec::new(), leaves, width };
        tree.add_family(space, std::slice::from_ref(root));
        tree.leaves.extend([0.0; LEAF_SITES]);
        tree
    }

    #[inline(always)]
    pub fn site_at(&self, position: usize) -> usize {
        self.order.as_ref().map_or(position, |order| order[position])
    }

    fn add_family(&mut self, space: &Space, cells: &[Cell]) -> Range<usize> {
        let (first, first_side) = (self.nodes.len(), self.sides.len());
        self.nodes.resize(first + FAN_OUT, Node::default());
        self.sides.resize(first_side + self.width, Sides::default());
        for (lane, cell) in cells.iter().enumerate() {
            let children = if cell.parts.is_empty() { 0..0 } else { self.add_family(space, &cell.parts) };
            let mut is_flat = self.order.is_none();
            for feature in 0..self.width {
                let (low, high) = if children.is_empty() {
                    let start = self.leaves.len();
                    for position in cell.positions.clone() {
                        self.leaves.push(space.point(self.site_at(position))[feature]);
                    }
                    extremes(self.leaves[start..].iter().copied())
                } else {
                    let Sides { low, high } = &self.family_sides(children.start)[feature];
                    extremes(low[..children.len()].iter().chain(&high[..children.len()]).copied())
                };
                let sides = &mut self.sides[first_side + feature];
                (sides.low[lane], sides.high[lane]) = (low, high);
                is_flat &= low == high || feature >= space.metric.weights.len();
            }
            self.nodes[first + lane] = Node { positions: cell.positions.clone(), children, is_flat };
        }
        first..first + cells.len()
    }

    #[inline(always)]
    fn family_sides(&self, node: usize) -> &[Sides] {
        &self.sides[node / FAN_OUT * self.width..][..self.width]
    }

    /// Whether every site of a node is equally far from `point`. Such a node is one visit, however large, which keeps
    /// a tie among many labels from being quadratic.
    #[inline(always)]
    pub fn is_equidistant(&self, metric: &Metric, node: usize, point: &[f64]) -> bool {
        self.nodes[node].is_flat
            && metric.split(self.family_sides(node)).1.iter().zip(metric.split(point).1).all(|(sides, code)| {
                let (low, high) = (sides.low[node % FAN_OUT], sides.high[node % FAN_OUT]);
                low == high || !(low..=high).contains(code)
            })
    }

    /// The least squared distance from `point` to each node of a family. It takes the same steps as
    /// [`Tree::distances`], and rounding is monotonic, so it never exceeds that of a site inside.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, metric: &Metric, family: usize, point: &[f64]) -> f64x8<S> {
        let ((numbers, codes), (number_sides, code_sides)) =
            (metric.split(point), metric.split(self.family_sides(family)));
        let zero = f64x8::splat(simd, 0.0);
        let mut sum = zero;
        for ((&value, sides), &weight) in numbers.iter().zip(number_sides).zip(&metric.weights) {
            let gap = (sides.nearest(simd, value) - value) * weight;
            sum += gap * gap;
        }
        for ((&code, sides), costs) in codes.iter().zip(code_sides).zip(&self.costs) {
            let (least, different) = (f64x8::splat(simd, costs.least), f64x8::splat(simd, costs.different));
            sum += sides.nearest(simd, code).simd_eq(code).select(least, different);
        }
        sum
    }

    /// The squared distance from `point` to each site of a leaf. Lanes past its last site hold nothing of use.
    #[inline(always)]
    pub fn distances<S: Simd>(
        &self,
        simd: S,
        metric: &Metric,
        leaf: &Range<usize>,
        point: &[f64],
    ) -> [f64x8<S>; LEAF_SITES / 8] {
        let (numbers, codes) = metric.split(point);
        let zero = f64x8::splat(simd, 0.0);
        let mut sums = [zero; LEAF_SITES / 8];
        let mut at = leaf.start * self.width;
        for (&value, &weight) in numbers.iter().zip(&metric.weights) {
            for (sum, values) in sums.iter_mut().zip(self.leaves[at..at + LEAF_SITES].as_chunks::<8>().0) {
                let gap = (f64x8::from_slice(simd, values) - value) * weight;
                *sum += gap * gap;
            }
            at += leaf.len();
        }
        for (&code, costs) in codes.iter().zip(&self.costs) {
            let (same, different) = (f64x8::splat(simd, costs.same), f64x8::splat(simd, costs.different));
            for (sum, values) in sums.iter_mut().zip(self.leaves[at..at + LEAF_SITES].as_chunks::<8>().0) {
                *sum += f64x8::from_slice(simd, values).simd_eq(code).select(same, different);
            }
            at += leaf.len();
        }
        sums
    }
}

impl Sides {
    /// The nearest value to `value` within each range.
    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, value: f64) -> f64x8<S> {
        f64x8::from_slice(simd, &self.low).max(value).min(f64x8::from_slice(simd, &self.high))
    }
}
