//! The values whose labels must be known, to catch a wrong label or a misspelt literal.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::node::Dataset;
use crate::check::row::{Literal, Reading, Reads, Row, RowId};
use crate::check::{Graph, Rule};
use crate::syntax::ast::{Level, Role};

pub struct CensusPlan {
    pub value: RowId,
    /// The labels that are looked for, however many others there are.
    pub wanted: Vec<Literal>,
    pub purpose: Purpose,
}

pub enum Purpose {
    /// The labels of truth or prediction, on the rows that the policy's `where` keeps.
    Role(Role),
    /// The literals of one test, on all rows. If `strict`, one that never occurs is an error.
    Literals { test: RowId, strict: bool },
    /// The labels that a gate's truth or prediction sorts by comparing them, on the rows that the policy's `where` keeps.
    Sorted(Role),
    /// The labels of a gate's grouping, on the rows that the policy's `where` drops.
    Dropped,
}

impl Graph {
    /// The `by` and `per` columns of a gate, if a `where` narrows its population.
    pub fn filtered_groupings(&self, rule: &Rule) -> BTreeSet<RowId> {
        if rule.level == Level::Report || self.filter.is_none() && rule.filters.is_empty() {
            return BTreeSet::new();
        }
        let leaves = rule.items[0].leaves_in(&self.nodes, Dataset::Current);
        leaves.flat_map(|(_, leaf)| leaf.by.iter()).chain(&rule.per).copied().collect()
    }
}

pub fn plan(graph: &Graph, dataset: Dataset) -> Vec<CensusPlan> {
    let (mut gating, mut others): (Vec<RowId>, Vec<RowId>) =
        (Vec::new(), graph.filter.into_iter().chain(graph.frequency).collect());
    for rule in &graph.rules {
        let nodes = graph.nodes.reach(rule.items.iter().flat_map(|item| item.roots()));
        let leaves: Vec<_> = graph.nodes.leaves(nodes).filter(|(_, leaf)| leaf.dataset == dataset).collect();
        if !leaves.is_empty() || dataset == Dataset::Current {
            others.extend(rule.per.iter().chain(&rule.filters));
        }
        let calls = if rule.level == Level::Report { &mut others } else { &mut gating };
        calls.extend(leaves.iter().flat_map(|(_, leaf)| leaf.row_inputs()));
    }
    let sorted = sorted_by_roles(graph, &gating);
    let used = graph.rows.reach(gating.iter().chain(&others).copied());
    gating.extend(used.iter().filter(|&&id| matches!(graph.rows[id], Row::Role(..))));
    let strict: BTreeSet<RowId> = graph.rows.reach(gating);

    let (mut censuses, mut roles) = (Vec::new(), BTreeMap::new());
    for &id in &used {
        match &graph.rows[id] {
            Row::Role(role, Reading::Classes(Some(labels)), _) => _ = roles.entry(*labels).or_insert(*role),
            Row::In(value, literals) if graph.rows.facts(*value).reads != Reads::Nothing => {
                let purpose = Purpose::Literals { test: id, strict: strict.contains(&id) };
                censuses.push(CensusPlan { value: *value, wanted: literals.clone(), purpose });
            }
            _ => {}
        }
    }
    let mut named: BTreeMap<RowId, Vec<Literal>> = BTreeMap::new();
    censuses.iter().for_each(|census| named.entry(census.value).or_default().extend(census.wanted.iter().cloned()));
    censuses.extend(sorted.into_iter().filter_map(|(value, role)| {
        Some(CensusPlan { value, wanted: named.remove(&value)?, purpose: Purpose::Sorted(role) })
    }));
    let wanted: Vec<Literal> = graph.labels.positive.iter().chain(&graph.labels.classes).cloned().collect();
    censuses.extend(roles.into_iter().map(|(value, role)| CensusPlan {
        value,
        wanted: wanted.clone(),
        purpose: Purpose::Role(role),
    }));
    if graph.filter.is_some() && dataset == Dataset::Current {
        let groupings = graph.rules.iter().flat_map(|rule| graph.filtered_groupings(rule));
        let keys = BTreeSet::from_iter(groupings.map(|by| graph.rows.unmarked(by)));
        censuses.extend(keys.into_iter().map(|value| CensusPlan {
            value,
            wanted: Vec::new(),
            purpose: Purpose::Dropped,
        }));
    }
    censuses
}

/// The values that are compared with labels inside the truths and predictions among these expressions.
fn sorted_by_roles(graph: &Graph, expressions: &[RowId]) -> BTreeMap<RowId, Role> {
    let mut sorted = BTreeMap::new();
    for id in graph.rows.reach(expressions.iter().copied()) {
        let Row::Role(role @ (Role::Truth | Role::Prediction), _, body) = graph.rows[id] else { continue };
        let compared = |id| if let Row::In(value, _) = graph.rows[id] { Some((value, role)) } else { None };
        sorted.extend(graph.rows.reach([body]).into_iter().filter_map(compared));
    }
    sorted
}
