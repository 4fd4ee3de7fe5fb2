//! The measurements behind a result, and the counts behind each of them.

use std::collections::HashMap;
use std::sync::Arc;

use super::Run;
use super::results::Expression;
use super::stratum::{Slot, Stratum};
use crate::check::node::{Aggregate, Dataset, Leaf, Measure, Node, NodeId, Nodes, Relative};
use crate::check::row::{Flip, Row};
use crate::ops::Binary;
use crate::outcome::{Breakdown, Family, GroupValue, Reduction};
use crate::syntax;

/// More would bury the verdict.
const MOST_BASES: usize = 8;

pub fn is_count(nodes: &Nodes, id: NodeId) -> bool {
    matches!(nodes[nodes.bare(id)], Node::Leaf(Leaf { measure: Measure::Rows | Measure::Sum(_), .. }))
}

/// The two counts of which a node is the ratio.
fn fraction(nodes: &Nodes, id: NodeId) -> Option<[NodeId; 2]> {
    let adds_counts = |id: NodeId| {
        nodes.name(id).is_some()
            && nodes.leaves(nodes.operands(id)).all(|(_, leaf)| matches!(leaf.measure, Measure::Sum(_)))
            && !nodes
                .operands(id)
                .into_iter()
                .any(|part| matches!(nodes[part], Node::Binary(op, ..) if op != Binary::Add))
    };
    match nodes[nodes.bare(id)] {
        Node::Binary(Binary::Divide, above, below) if adds_counts(above) && adds_counts(below) => Some([above, below]),
        _ => None,
    }
}

/// How a side of a comparison reduces a measurement, if it is its range or its ratio, or the worst of several.
fn reduction(nodes: &Nodes, side: NodeId, base: NodeId) -> Option<Reduction> {
    let passes_on = |id: NodeId| matches!(nodes[id], Node::Metric { .. } | Node::Binary(Binary::Min | Binary::Max, ..));
    let reached = nodes.reach_through([side], |id| if passes_on(id) { nodes[id].operands() } else { Vec::new() });
    reached.into_iter().find_map(|id| match nodes[id] {
        Node::Aggregate(Aggregate::Range, x) if x == base => Some(Reduction::Range),
        Node::Aggregate(Aggregate::Ratio, x) if x == base => Some(Reduction::Ratio),
        _ => None,
    })
}

/// One measurement that an expression is computed from.
pub struct Base {
    pub node: NodeId,
    fraction: Option<[NodeId; 2]>,
    /// The least filtered leaf that has its groups, and so knows their rows.
    leaf: Option<NodeId>,
    family: Family,
    reduction: Option<Reduction>,
    only_extremes_matter: bool,
    only_highest_matters: bool,
    call: Arc<str>,
    sides: Vec<Arc<str>>,
}

impl Run<'_> {
    pub fn family(&self, root: NodeId) -> Family {
        let (nodes, all) = (&self.graph.nodes, self.graph.nodes.operands(root));
        let individual = nodes.leaves(all.iter().copied()).find_map(|(_, leaf)| match leaf.measure {
            Measure::Relative(Relative::Neighbours { question, .. }) => Some(question.metric()),
            Measure::Sum(x) if let Row::Flip(flip, ..) = self.graph.rows[x] => {
                Some(if flip == Flip::Changed { "flip_rate" } else { "flip_shift" })
            }
            _ => None,
        });
        match individual {
            _ if all.iter().any(|&id| matches!(nodes[id], Node::Aggregate(Aggregate::Range | Aggregate::Ratio, _))) => {
                Family::Gap
            }
            Some(metric) => Family::Individual(metric),
            None if all.iter().any(|&id| nodes[id].is_across_groups()) => Family::Gap,
            None if nodes.by(root).is_empty() => Family::Overall,
            None => Family::Groups,
        }
    }

    /// The outermost named metrics in an expression that each read one group at a time.
    pub fn bases(&self, root: NodeId, sides: &[(NodeId, Arc<str>)]) -> Vec<Base> {
        let nodes = &self.graph.nodes;
        let mut is_local: HashMap<NodeId, bool> = HashMap::new();
        for id in nodes.operands(root) {
            let compares =
                nodes[id].is_across_groups() || matches!(nodes[id], Node::Baseline(_) | Node::Compare { .. });
            is_local.insert(id, !compares && nodes[id].operands().iter().all(|operand| is_local[operand]));
        }
        let is_base = |id: NodeId| is_local[&id] && nodes.name(id).is_some();
        let reached = nodes.reach_through([root], |id| if is_base(id) { Vec::new() } else { nodes[id].operands() });
        let only_extremes_matter = is_local.keys().all(|&id| match nodes[id] {
            Node::Aggregate(aggregate, x) => {
                matches!(aggregate, Aggregate::Range | Aggregate::Ratio | Aggregate::Min | Aggregate::Max) && is_base(x)
            }
            Node::Reference(..) | Node::Test { .. } => false,
            _ => true,
        }) && reached.iter().all(|&id| !is_base(id) || !nodes.by(id).is_empty());
        let reads_lowest =
            |&id: &NodeId| matches!(nodes[id], Node::Aggregate(aggregate, _) if aggregate != Aggregate::Max);
        let only_highest_matters = only_extremes_matter && !is_local.keys().any(reads_lowest);
        let base = |node: NodeId| Base {
            node,
            family: self.family(node),
            fraction: fraction(nodes, node),
            leaf: nodes
                .leaves(nodes.operands(node))
                .filter(|&(id, _)| nodes.by(id) == nodes.by(node))
                .min_by_key(|(_, leaf)| leaf.filters.len())
                .map(|(id, _)| id),
            reduction: sides.iter().find_map(|(side, _)| reduction(nodes, *side, node)),
            only_extremes_matter,
            only_highest_matters,
            call: syntax::one_line(nodes.origin(node).text()).into(),
            sides: sides
                .iter()
                .filter(|(side, _)| nodes.operands(*side).contains(&node))
                .map(|(_, text)| text.clone())
                .collect(),
        };
        reached.into_iter().filter(|&id| is_base(id)).take(MOST_BASES).map(base).collect()
    }
}

impl Stratum<'_> {
    pub fn breakdown(&self, expression: &Expression, of: &Base) -> Breakdown {
        let nodes = &self.run.graph.nodes;
        let (base, fraction, measured) = (of.node, of.fraction, of.leaf.map(|leaf| &self.measured[&leaf]));
        let label = self.labeller(base);
        let group = |(group, slot): (usize, &Slot)| GroupValue {
            group: label(group),
            value: slot.value(),
            interval: self.interval(base, group).map(|interval| interval.ends),
            rows: measured.map_or(0, |measured| measured.rows[group] as u64),
            fraction: fraction
                .and_then(|[above, below]| Some([self.slot(above, group).value()?, self.slot(below, group).value()?])),
            mixing: measured.and_then(|measured| *measured.mixing.get(group)?),
        };
        let name = |id: NodeId| nodes.name(id).unwrap_or_default().to_owned();
        Breakdown {
            expression: expression.index,
            metric: if of
                .leaf
                .is_some_and(|leaf| matches!(&nodes[leaf], Node::Leaf(leaf) if leaf.dataset == Dataset::Baseline))
            {
                format!("baseline {}", name(base))
            } else {
                name(base)
            },
            per: self.population.per.clone(),
            class: expression.class.clone(),
            fraction: fraction.map(|counts| counts.map(name)),
            direction: if let Node::Metric { direction, .. } = nodes[base] { direction } else { None },
            family: of.family,
            reduction: of.reduction,
            only_extremes_matter: of.only_extremes_matter,
            only_highest_matters: of.only_highest_matters,
            call: of.call.clone(),
            sides: of.sides.clone(),
            is_count: is_count(nodes, base),
            is_whole: base == expression.value.node
                || expression.value.comparisons.iter().any(|comparison| comparison.sides[0].0 == base),
            groups: self.taking_part(base).map(group).collect(),
        }
    }
}
