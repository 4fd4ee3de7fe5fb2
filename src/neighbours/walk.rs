//! Searches by descending trees, skipping the nodes that are too far away.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::partition::{FAN_OUT, LEAF_SITES};
use super::search::{Job, in_batches, set_lanes};
use super::space::Space;
use super::tree::Tree;

/// How many sites a thread takes at once.
const BATCH: usize = 256;

/// Trees at work on one job. Between them they must find every site once.
pub struct Walk<'a, J: Job> {
    space: &'a Space,
    job: &'a J,
    /// Each tree with a summary of each of its nodes.
    trees: Vec<(&'a Tree, Vec<J::Summary>)>,
}

/// Nodes still to enter, each after its least squared distance. The next is last.
type Pending = Vec<(f64, usize)>;

impl<'a, J: Job> Walk<'a, J> {
    pub fn new(space: &'a Space, trees: &'a [Tree], job: &'a J) -> Self {
        let summaries = |tree: &Tree| {
            let sites = |positions: Range<usize>| positions.map(|position| tree.site_at(position));
            tree.nodes.iter().map(|node| job.summarise(sites(node.positions.clone()))).collect()
        };
        Walk { space, job, trees: trees.iter().map(|tree| (tree, summaries(tree))).collect() }
    }

    /// `progress` is told each further number of sites done.
    pub fn search(&self, progress: &(dyn Fn(f64) + Sync)) {
        in_batches(self.space.sites(), BATCH, progress, |batch| {
            let (mut seeker, mut pending) = Default::default();
            for site in batch {
                self.search_around(site, &mut seeker, &mut pending);
                self.job.finish(&mut seeker, site);
            }
        });
    }

    /// Roughly how many processor cycles the search around `site` takes. Records no result.
    pub fn cost(&self, site: usize) -> f64 {
        let entered = self.search_around(site, &mut Default::default(), &mut Vec::new());
        entered as f64 * (70.0 + 8.0 * self.space.metric.width() as f64)
    }

    /// Returns the number of nodes entered.
    fn search_around(&self, site: usize, seeker: &mut J::Seeker, pending: &mut Pending) -> usize {
        self.job.start(seeker, site);
        let mut entered = 0;
        for (tree, summaries) in &self.trees {
            entered += dispatch!(Level::new(), simd => self.descend(simd, tree, summaries, site, seeker, pending));
        }
        entered
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &self,
        simd: S,
        tree: &Tree,
        summaries: &[J::Summary],
        site: usize,
        seeker: &mut J::Seeker,
        pending: &mut Pending,
    ) -> usize {
        let mut entered = 0;
        let (job, metric, point) = (self.job, &self.space.metric, self.space.point(site));
        pending.push((0.0, 0));
        while let Some((bound, id)) = pending.pop() {
            let limit = job.limit(seeker, summaries[id]);
            if bound > limit {
                continue;
            }
            entered += 1;
            let node = &tree.nodes[id];
            if tree.is_equidistant(metric, id, point) {
                job.visit(seeker, node.positions.clone(), summaries[id], bound);
            } else if node.children.is_empty() {
                let (mut within, mut distances) = (0, [[0.0; 8]; LEAF_SITES / 8]);
                for (i, squared) in tree.distances(simd, metric, &node.positions, point).into_iter().enumerate() {
                    within |= squared.simd_le(limit).to_bitmask() << (8 * i);
                    distances[i] = squared.into();
                }
                for lane in set_lanes(within, node.positions.len()) {
                    job.visit_site(seeker, tree.site_at(node.positions.start + lane), distances.as_flattened()[lane]);
                }
            } else {
                let bounds = tree.bounds(simd, metric, node.children.start, point);
                let within = set_lanes(bounds.simd_le(limit).to_bitmask(), node.children.len());
                let (bounds, siblings): ([f64; FAN_OUT], _) = (bounds.into(), pending.len());
                pending.extend(within.map(|lane| (bounds[lane], node.children.start + lane)));
                // The nearest goes first, so that the limit shrinks before the others are reached.
                pending[siblings..].sort_unstable_by_key(|&(bound, _)| std::cmp::Reverse(bound.to_bits()));
            }
        }
        entered
    }
}
