//! Rewrites the policy's gaps as means of a per-row value, so that they can be measured on any set of rows.

use indexmap::IndexMap;

use crate::check::bounds::Real;
use crate::check::node::{Leaf, Measure, Node, NodeId};
use crate::check::row::{Row, RowId};
use crate::check::{Graph, Rule};
use crate::diagnostic::Span;
use crate::ops::Binary;

/// A metric by group that is one sum over another.
pub struct PlannedGap {
    pub name: String,
    pub by: Vec<(RowId, String)>,
    pub above: RowId,
    pub below: RowId,
}

/// The gaps of all rules, and that of the truth between some groups if it is given.
pub fn plan(graph: &mut Graph, truth: Option<(RowId, &[(RowId, String)])>) -> Vec<PlannedGap> {
    let (rules, mut gaps) = (std::mem::take(&mut graph.rules), IndexMap::new());
    let mut add = |graph: &mut Graph,
                   (metric, clauses): (&str, &str),
                   by: Vec<(RowId, String)>,
                   [above, below]: [RowId; 2],
                   span: &Span| {
        let name = format!(
            "{metric}(by {}{clauses})",
            by.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ")
        );
        let by: Vec<_> =
            by.into_iter().map(|(column, name)| (graph.rows.add(Row::ToLabel(column), span), name)).collect();
        gaps.entry((by.clone(), above, below)).or_insert(PlannedGap { name, by, above, below });
    };
    for (rule, (class, value)) in
        rules.iter().flat_map(|rule| rule.items.iter().flat_map(|item| &item.values).map(move |value| (rule, value)))
    {
        for id in graph.nodes.operands(value.node) {
            let (Node::Metric { name: Some(metric), value, .. }, by) =
                (graph.nodes[id].clone(), graph.nodes.by(id).clone())
            else {
                continue;
            };
            let is_innermost = graph.nodes.name(value).is_none() && metric.as_ref() != "share";
            let Node::Binary(Binary::Divide, above, below) = graph.nodes[graph.nodes.bare(id)] else { continue };
            if let Some((above, below)) = per_row(graph, rule, above, 0)
                .zip(per_row(graph, rule, below, 0))
                .filter(|_| is_innermost && !by.is_empty())
            {
                let metric = class.as_ref().map_or(metric.to_string(), |class| format!("{metric} of class {class} "));
                let clauses = clauses(graph, rule, id);
                add(
                    graph,
                    (&metric, &clauses),
                    by.iter().map(|column| (*column, rule.names[column].to_string())).collect(),
                    [above, below],
                    &rule.span,
                );
            }
        }
    }
    for (truth, column) in truth.iter().flat_map(|(truth, columns)| columns.iter().map(move |column| (*truth, column)))
    {
        let span = &rules[0].span;
        let fraction = [Row::ToNumber(truth), Row::Number(Real(1.0))].map(|row| graph.rows.add(row, span));
        add(graph, ("base_rate", ""), vec![column.clone()], fraction, span);
    }
    graph.rules = rules;
    // A rule may already measure the truth, in other terms.
    let mut times = std::collections::HashMap::new();
    let named = gaps.into_values().filter_map(|gap| {
        match *times.entry(gap.name.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => Some(gap),
            _ if gap.name.starts_with("base_rate(") => None,
            // Calls that differ only in a role, such as `prediction=`, need names of their own.
            place => Some(PlannedGap { name: format!("{} ({place})", gap.name), ..gap }),
        }
    });
    named.collect()
}

/// The `where` clauses under which a rule measures a node.
fn clauses(graph: &Graph, rule: &Rule, id: NodeId) -> String {
    let leaves: Vec<&Leaf> = graph.nodes.leaves(graph.nodes.operands(id)).map(|(_, leaf)| leaf).collect();
    let shared = leaves
        .iter()
        .take(1)
        .flat_map(|first| &first.filters)
        .filter(|filter| leaves.iter().all(|leaf| leaf.filters.contains(filter)));
    shared.chain(&rule.filters).map(|&filter| format!(", where {}", graph.describe(filter))).collect()
}

/// What each row adds to a node, if the node is a sum over rows. It is missing on a row that a filter cannot judge.
fn per_row(graph: &mut Graph, rule: &Rule, id: NodeId, depth: usize) -> Option<RowId> {
    // Sums of the confusion matrix are short. A long or doubling one is not worth the work.
    if depth >= 8 {
        return None;
    }
    let row = match graph.nodes[graph.nodes.bare(id)].clone() {
        Node::Leaf(Leaf { measure: Measure::Sum(x), weight, filters, .. }) => {
            let flags: Vec<RowId> = filters
                .iter()
                .chain(&rule.filters)
                .map(|&filter| graph.rows.add(Row::ToNumber(filter), &rule.span))
                .collect();
            return Some(flags.into_iter().chain(weight).fold(x, |product, factor| {
                graph.rows.add(Row::Binary(Binary::Multiply, product, factor), &rule.span)
            }));
        }
        Node::Binary(op @ (Binary::Add | Binary::Subtract), a, b) => {
            Row::Binary(op, per_row(graph, rule, a, depth + 1)?, per_row(graph, rule, b, depth + 1)?)
        }
        Node::Binary(Binary::Multiply, a, b) => {
            let (factor, sum) = graph
                .nodes
                .constant(a)
                .map(|factor| (factor, b))
                .or(graph.nodes.constant(b).map(|factor| (factor, a)))?;
            Row::Binary(
                Binary::Multiply,
                per_row(graph, rule, sum, depth + 1)?,
                graph.rows.add(Row::Number(Real(factor)), &rule.span),
            )
        }
        _ => return None,
    };
    Some(graph.rows.add(row, &rule.span))
}
