//! Intervals for any expression. docs/statistics.md explains the method.
//!
//! `atoms` sorts the rows into disjoint sets, `samples` says how far each set's sums may be off, `sources` what that
//! does to a leaf, and `bounds` carries it through the expression.

mod atoms;
mod bounds;
mod samples;
mod sources;

use super::stratum::Stratum;
use crate::check::node::NodeId;
use crate::stats::form::Side;
use crate::stats::limits::z_for;
use bounds::Bounder;
use sources::Sources;

pub struct Interval {
    pub ends: [f64; 2],
    /// How far each end would lie from the value if the metric had no bounds.
    pub margins: [f64; 2],
    /// For each end, the leaf and group that add the most doubt.
    pub weakest: [Option<(NodeId, usize)>; 2],
}

/// The interval of each of a node's groups that has a value.
pub fn intervals(stratum: &Stratum, root: NodeId, level: f64) -> Vec<Option<Interval>> {
    let (nodes, mut intervals) = (&stratum.run.graph.nodes, at_one_median(stratum, root, level));
    let is_loose = |(id, _)| stratum.measured[&id].has_loose_median;
    if stratum.median_errors != 0.0 || !nodes.leaves(nodes.operands(root)).any(is_loose) {
        return intervals;
    }
    // Another sample's median may lie at the next of a few levels, which moves a whole block of rows at once.
    for errors in median_limits(level) {
        let mut other = Stratum::new(stratum.run, stratum.rule, stratum.population);
        other.median_errors = errors;
        other.evaluate(&Vec::from_iter(nodes.reach([root])));
        for ((own, theirs), slot) in
            intervals.iter_mut().zip(at_one_median(&other, root, level)).zip(stratum.slots(root))
        {
            let (Some(own), Some(value)) = (own, slot.value()) else { continue };
            let [low, high] = theirs.map_or(nodes.bounds(root).ends(), |theirs| theirs.ends);
            own.ends = [own.ends[0].min(low), own.ends[1].max(high)];
            own.margins = [0, 1].map(|end| own.margins[end].max((own.ends[end] - value).abs()));
        }
    }
    intervals
}

/// How many standard errors of its rank a median may be off, each way.
pub fn median_limits(level: f64) -> [f64; 2] {
    [-1.0, 1.0].map(|sign| sign * z_for((1.0 - level) / 2.0))
}

fn at_one_median(stratum: &Stratum, root: NodeId, level: f64) -> Vec<Option<Interval>> {
    let sources = Sources::new(stratum, root);
    let mut bounder = Bounder::new(stratum, &sources);
    let allowed = stratum.run.graph.nodes.bounds(root);
    let mut interval = |group: usize, value: f64| {
        let limits = [Side::Low, Side::High].map(|side| {
            // An end that had a choice of groups to rest on must allow for every one that it could have chosen.
            let z = |choices: f64| z_for((1.0 - level) / choices.max(2.0));
            let choices = bounder.bound(root, group, side, z(1.0)).choices;
            let bound = bounder.bound(root, group, side, z(choices));
            let form = bound.furthest(side);
            (form.limit(side), form.weakest(side).and_then(|(_, source)| sources.owner(source)))
        });
        let [low, high] = limits.map(|(limit, _)| limit);
        let ends = [allowed.clamp(low).min(value), allowed.clamp(high).max(value)].map(|end| end + 0.0);
        let margin = |limit: f64, end: f64| (if limit.is_finite() { limit } else { end } - value).abs();
        Interval {
            ends,
            margins: [margin(low, ends[0]), margin(high, ends[1])],
            weakest: limits.map(|(_, weakest)| weakest),
        }
    };
    stratum
        .slots(root)
        .iter()
        .enumerate()
        .map(|(group, slot)| slot.value().map(|value| interval(group, value)))
        .collect()
}
