//! What a search asks of its caller, and the choice between the ways of searching.

use std::ops::Range;

use rayon::prelude::*;

use super::Index;
use super::scan::Scan;
use super::space::Space;
use super::tree::Tree;
use super::walk::Walk;

/// How many sites trees are tried on before they are chosen.
const TRIAL_SITES: usize = 128;
/// With fewer sites than this, any method is done before a trial would pay.
const FEWEST_SITES_TO_COMPARE: usize = 512;
/// The main tree copes with categories that have fewer labels than this.
const FEWEST_LABELS_FOR_FOREST: usize = 24;
/// Each further category doubles the trees of a forest.
const MOST_FOREST_CATEGORIES: usize = 2;
/// Roughly the processor cycles per site that it takes to build and search one more tree.
const COST_PER_TREE: f64 = 6000.0;

/// Work to do around every site. A search shows each site's seeker every site within its limit, itself included,
/// once and in any order. It may show it others too.
pub trait Job: Sync {
    /// The state of the search around one site.
    type Seeker: Default + Send;
    /// What the job needs to know about a set of sites to decide how far away they still matter.
    type Summary: Copy + Sync;

    fn summarise(&self, sites: impl Iterator<Item = usize>) -> Self::Summary;

    /// Sorts sites so that runs of them have narrow summaries.
    fn arrange(&self, _sites: &mut [usize]) {}

    /// Points a seeker, new or used, at `site`.
    fn start(&self, seeker: &mut Self::Seeker, site: usize);

    /// The squared distance beyond which these sites do not matter; negative if they do not at all. It never grows.
    fn limit(&self, seeker: &Self::Seeker, summary: Self::Summary) -> f64;

    /// Shows the seeker a run of sites that are all equally far away.
    fn visit(&self, seeker: &mut Self::Seeker, sites: Range<usize>, summary: Self::Summary, squared: f64);

    #[inline(always)]
    fn visit_site(&self, seeker: &mut Self::Seeker, site: usize, squared: f64) {
        self.visit(seeker, site..site + 1, self.summarise(site..site + 1), squared);
    }

    /// Whether the seeker holds, or will hold, too much for every site to have one like it at once.
    fn is_bulky(&self, _seeker: &Self::Seeker) -> bool {
        false
    }

    /// Records the result for `site`.
    fn finish(&self, seeker: &mut Self::Seeker, site: usize);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Tree,
    /// The trees of [`Tree::forest`] for so many categories.
    Forest(usize),
    Scan,
}

/// Does `job` for every site, by `method` or else the cheapest. `progress` is told each further number of sites done.
pub fn run<J: Job>(index: &Index, job: &J, method: Option<Method>, progress: &(dyn Fn(f64) + Sync)) {
    let (space, tree) = (&index.space, index.tree());
    let walk = |trees: &[Tree]| Walk::new(space, trees, job).search(progress);
    match method.map_or_else(|| cheapest(index, job), |method| (method, None)) {
        (Method::Tree, _) => walk(std::slice::from_ref(tree)),
        (Method::Forest(categories), built) => walk(&built.unwrap_or_else(|| Tree::forest(space, categories))),
        (Method::Scan, _) => Scan::new(space, job).search(progress),
    }
}

/// The cheapest method, with its forest if the trial left that built. A scan's cost is known in advance, and that of
/// trees is found by trying them. Costs are counted, not timed, so the choice is the same on every run.
pub fn cheapest<J: Job>(index: &Index, job: &J) -> (Method, Option<Vec<Tree>>) {
    let (space, tree) = (&index.space, index.tree());
    if space.sites() < FEWEST_SITES_TO_COMPARE {
        return (Method::Tree, None);
    }
    let (mut best, mut least_cost) = (Method::Scan, Scan::cost_per_site(space, job));
    if let Some(cost) = trial(space, std::slice::from_ref(tree), job, least_cost) {
        (best, least_cost) = (Method::Tree, cost);
    }
    let candidates = space.metric.labels.iter().filter(|&&labels| labels >= FEWEST_LABELS_FOR_FOREST).count();
    let mut built = None;
    for categories in 1..=candidates.min(MOST_FOREST_CATEGORIES) {
        if least_cost < COST_PER_TREE * f64::from(1 << categories) {
            break;
        }
        // One forest at a time, to bound memory.
        drop(built.take());
        let forest = Tree::forest(space, categories);
        if let Some(cost) = trial(space, &forest, job, least_cost) {
            (best, least_cost, built) = (Method::Forest(categories), cost, Some(forest));
        }
    }
    (best, built)
}

/// The mean cost of searching `trees` around evenly spread sites, or `None` as soon as it must exceed `to_beat`.
fn trial<J: Job>(space: &Space, trees: &[Tree], job: &J, to_beat: f64) -> Option<f64> {
    let walk = Walk::new(space, trees, job);
    (0..TRIAL_SITES).try_fold(0.0, |mean, i| {
        let site = (2 * i + 1) * space.sites() / (2 * TRIAL_SITES);
        Some(mean + walk.cost(site) / TRIAL_SITES as f64).filter(|&mean| mean < to_beat)
    })
}

/// Does `work` for all of so many sites, on all threads. `progress` is told each further number of sites done.
pub fn in_batches(sites: usize, size: usize, progress: &(dyn Fn(f64) + Sync), work: impl Fn(Range<usize>) + Sync) {
    // A caller stops the search by unwinding from `progress`, and the fuse spares it the other batches.
    (0..sites).into_par_iter().step_by(size).with_max_len(1).panic_fuse().for_each(|start| {
        let batch = start..sites.min(start + size);
        work(batch.clone());
        progress(batch.len() as f64);
    });
}

/// The positions of the bits that are set among the lowest `lanes`.
#[inline(always)]
pub fn set_lanes(bits: u64, lanes: usize) -> impl Iterator<Item = usize> {
    let mut bits = bits & ((1 << lanes) - 1);
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}
