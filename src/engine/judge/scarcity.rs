//! Finds the fewest rows that a verdict rests on.

use std::collections::HashMap;

use super::stratum::Stratum;
use crate::check::node::{Measure, Node, NodeId};
use crate::ops::Binary;
use crate::text;

/// A verdict that rests on fewer rows than this says so.
const FEW_ROWS: f64 = 30.0;

impl Stratum<'_> {
    /// The smallest denominator in an expression, in rows and in words, if it is small.
    pub fn scarcest(&self, root: NodeId) -> Option<(u64, String)> {
        let nodes = &self.run.graph.nodes;
        // The rows behind each node that is a count.
        let mut support: HashMap<NodeId, Vec<f64>> = HashMap::new();
        let mut scarcest: Option<(f64, NodeId, usize)> = None;
        let all = nodes.operands(root);
        let judged: HashMap<NodeId, NodeId> = all.iter().map(|&id| (nodes.bare(id), id)).collect();
        for &id in &all {
            let denominator = match nodes[id] {
                Node::Leaf(ref leaf) => {
                    support.insert(id, self.measured[&id].support.clone());
                    matches!(leaf.measure, Measure::Relative(_) | Measure::Variance(_)).then_some(id)
                }
                Node::Binary(Binary::Divide, _, below) => Some(below),
                Node::Metric { .. } | Node::Having { .. } | Node::Binary(Binary::Add | Binary::Multiply, ..) => {
                    let counts = nodes[id].operands().into_iter().filter(|&operand| nodes.constant(operand).is_none());
                    let counts: Option<Vec<&Vec<f64>>> =
                        counts.map(|count| support.get(&count).filter(|_| nodes.by(count) == nodes.by(id))).collect();
                    let combine =
                        if matches!(nodes[id], Node::Binary(Binary::Multiply, ..)) { f64::min } else { |a, b| a + b };
                    let rows = |counts: Vec<&Vec<f64>>| {
                        (0..self.slots(id).len())
                            .map(|g| counts.iter().map(|c| c[g]).reduce(combine).unwrap_or(0.0))
                            .collect()
                    };
                    support.extend(counts.map(rows).map(|rows| (id, rows)));
                    None
                }
                _ => None,
            };
            let Some((below, rows)) = denominator.and_then(|below| Some((below, support.get(&below)?))) else {
                continue;
            };
            for group in (0..self.slots(id).len()).filter(|&group| self.slot(judged[&id], group).value().is_some()) {
                let own = self.own_group(below, group);
                if rows[own] < scarcest.map_or(FEW_ROWS, |(least, ..)| least) {
                    scarcest = Some((rows[own], below, own));
                }
            }
        }
        let (rows, below, group) = scarcest?;
        let counted = nodes.name(below).filter(|name| *name != "total").map_or_default(|name| format!(" of `{name}`"));
        Some((
            rows as u64,
            format!("only {}{counted}{}", text::counted(rows as u64, "row"), self.located(below, group, true)),
        ))
    }
}
