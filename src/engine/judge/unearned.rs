//! What is in order in a report, but would let a gate pass unearned.

use std::collections::BTreeSet;

use super::results::Expression;
use super::stratum::{Slot, Stratum};
use super::vacuity::{Vacuity, are_alike};
use crate::check::Graph;
use crate::check::node::{Dataset, Leaf, Node, NodeId};
use crate::check::row::{Row, RowId};
use crate::ops::Binary;
use crate::syntax::ast::{Level, Role};

impl Stratum<'_> {
    pub fn of_gate(&self, expression: &Expression) -> Option<Vacuity> {
        let root = (self.rule.level != Level::Report).then_some(expression.value.node)?;
        let parts = self.current_parts(root);
        let is_floored = |id: &NodeId| self.measured.get(id).is_some_and(|measured| !measured.floors.is_empty());
        let floored = Vec::from_iter(parts.iter().copied().filter(is_floored));
        let others = [
            (self.has_lone_group(&parts), Vacuity::OneGroup),
            (self.hides_a_group(root, &parts), Vacuity::Having),
            (expression.class.is_none() && self.lacks_its_class(&parts), Vacuity::Class),
            (self.has_lost_a_group(root, &parts), Vacuity::LostGroup),
            (expression.lacks_strata || self.lacks_labels(&parts), Vacuity::Unlabelled),
            (self.is_held_up(expression, &floored), Vacuity::Remote),
        ];
        let found = self.of_gaps(&parts).or(others.into_iter().find_map(|(is_so, vacuity)| is_so.then_some(vacuity)));
        found.or_else(|| self.leans_on_its_reference(expression, &parts).then_some(Vacuity::SmallReference))
    }

    /// Whether it passes only because a test against the best-off group has too few rows to find a gap.
    fn leans_on_its_reference(&self, expression: &Expression, parts: &BTreeSet<NodeId>) -> bool {
        let nodes = &self.run.graph.nodes;
        let fails = |stratum: &Stratum| stratum.slots(expression.value.node).contains(&Slot::Value(0.0));
        let is_open = |&id: &NodeId| matches!(nodes[id], Node::Test { against: None, .. });
        parts.iter().any(is_open) && !fails(self) && {
            let mut severe = Stratum::new(self.run, self.rule, self.population);
            severe.takes_clearest_reference = true;
            severe.evaluate(&expression.order);
            fails(&severe)
        }
    }

    /// Whether some grouping has no group with a label, or compares its only one with what seems to be missing.
    fn lacks_labels(&self, parts: &BTreeSet<NodeId>) -> bool {
        let nodes = &self.run.graph.nodes;
        let is_across = |&id: &NodeId| nodes[id].is_across_groups();
        let lacks = |id: NodeId| {
            let (partition, keys) = (&self.groups(id).partition, self.run.keys(nodes.by(id)));
            let is_real = |(&key, rank): (&RowId, u32)| self.run.catalog.labels(key).is_real(rank);
            let kept = (0..partition.len).filter(|&group| self.slot(id, group).takes_part());
            let real = kept.clone().filter(|&group| keys.iter().zip(partition.key(group)).all(is_real));
            let mut labelled = kept.clone().filter(|&group| !partition.has_missing_label(group));
            match real.take(2).count() {
                0 => kept.count() > 0,
                1 => {
                    labelled.nth(1).is_some() && (parts.iter().any(is_across) || self.meetings(parts).next().is_some())
                }
                _ => false,
            }
        };
        let is_grouping = |&id: &NodeId| matches!(nodes[id], Node::Leaf(_) | Node::Having { .. });
        parts.iter().copied().filter(is_grouping).any(lacks)
    }

    /// A node and all that its number is computed from, short of the baseline.
    fn current_parts(&self, root: NodeId) -> BTreeSet<NodeId> {
        let nodes = &self.run.graph.nodes;
        nodes.reach_through([root], |id| match nodes[id] {
            Node::Baseline(_) => Vec::new(),
            ref node => node.operands(),
        })
    }

    fn current_leaves(&self, root: NodeId) -> impl Iterator<Item = (NodeId, &Leaf)> {
        self.run.graph.nodes.leaves(self.current_parts(root))
    }

    /// Each value by group that meets one measured number, with that number.
    fn meetings(&self, parts: &BTreeSet<NodeId>) -> impl Iterator<Item = (NodeId, NodeId)> {
        let nodes = &self.run.graph.nodes;
        let pairs = parts.iter().filter_map(|&id| match nodes[id] {
            Node::Binary(_, a, b) | Node::Compare { left: a, right: b, .. } => Some([(a, b), (b, a)]),
            _ => None,
        });
        pairs.flatten().filter(|&(a, b)| self.is_grouped(a) && !self.is_grouped(b) && nodes.constant(b).is_none())
    }

    /// Whether groups that are compared, in whatever way, are treated alike on all rows that their call keeps.
    fn of_gaps(&self, parts: &BTreeSet<NodeId>) -> Option<Vacuity> {
        let (nodes, mut aggregated) = (&self.run.graph.nodes, BTreeSet::new());
        nodes.leaves(parts.iter().copied()).find(|(id, _)| !self.run.plan.leaves[id].case_filters.is_empty())?;
        let mut compared: BTreeSet<NodeId> = self.meetings(parts).map(|(grouped, _)| grouped).collect();
        for &id in parts {
            match nodes[id] {
                Node::Test { favored, .. } if let found @ Some(_) = self.of_chosen_rows(favored) => return found,
                // One `min` or `mean` alone is a level, and no comparison.
                Node::Aggregate(aggregate, x) if !aggregate.compares() && aggregated.insert(x) => {}
                Node::Aggregate(_, x) | Node::Reference(x, _) | Node::Rest(x) => _ = compared.insert(x),
                _ => {}
            }
        }
        let is_even = |&x: &NodeId| are_alike(self.slots(x).iter().filter_map(|slot| slot.value())).is_some();
        compared.into_iter().filter(is_even).find_map(|x| self.of_chosen_rows(x))
    }

    fn of_chosen_rows(&self, compared: NodeId) -> Option<Vacuity> {
        let (sheet, cells) = self.population.side(Dataset::Current);
        self.current_leaves(compared).find_map(|(id, leaf)| {
            let filters = Some(&self.run.plan.leaves[&id].case_filters).filter(|filters| !filters.is_empty())?;
            let meets = &sheet.meets(filters);
            self.uniformity(id, leaf, cells.iter().copied().filter(move |&cell| meets(cell)))
        })
    }

    /// Whether there is no second group, and one side measures for all rows what the other does for the first.
    fn has_lone_group(&self, parts: &BTreeSet<NodeId>) -> bool {
        self.meetings(parts).any(|(grouped, whole)| {
            let partition = &self.groups(grouped).partition;
            let mut groups = (0..partition.len)
                .filter(|&group| self.slot(grouped, group) != Slot::LeftOut && !partition.has_missing_label(group));
            let measures = |side| self.current_leaves(side).map(|(_, leaf)| &leaf.measure);
            groups.nth(1).is_none() && measures(whole).any(|measure| measures(grouped).any(|own| own == measure))
        })
    }

    /// Whether a `having` drops a group for how it was treated. The divisor of one metric is no excuse for another.
    fn hides_a_group(&self, root: NodeId, parts: &BTreeSet<NodeId>) -> bool {
        if parts.iter().all(|&id| self.dropping_condition(id).is_none()) {
            return false;
        }
        let (nodes, reads_model) = (&self.run.graph.nodes, self.reading_of_model(root));
        let hides_within = |whole: NodeId| {
            let parts = self.current_parts(whole);
            let divisor = |&id: &NodeId| {
                if let Node::Binary(Binary::Divide, _, below) = nodes[id] { Some(nodes.bare(below)) } else { None }
            };
            let divisors: Vec<NodeId> = parts.iter().filter_map(divisor).collect();
            let mut conditions = parts.iter().filter_map(|&id| self.dropping_condition(id));
            conditions.any(|condition| self.tests_treatment(condition, &divisors, &reads_model))
        };
        let judged = parts.iter().filter(|&&id| matches!(nodes[id], Node::Aggregate(..) | Node::Compare { .. }));
        let metrics = judged.flat_map(|&id| nodes[id].operands()).filter(|&x| reads_model(x));
        metrics.chain([root]).any(hides_within)
    }

    /// The condition of a `having` that drops some group.
    fn dropping_condition(&self, id: NodeId) -> Option<NodeId> {
        let Node::Having { value, condition, .. } = self.run.graph.nodes[id] else { return None };
        (0..self.slots(id).len()).any(|group| self.is_dropped(id, value, group)).then_some(condition)
    }

    /// A test of whether a node reads the model's output by group, be it as a role or spelt out again.
    fn reading_of_model(&self, root: NodeId) -> impl Fn(NodeId) -> bool {
        let Graph { rows, nodes, .. } = self.run.graph;
        let read = rows.reach(nodes.leaves(nodes.reach([root])).flat_map(|(_, leaf)| leaf.row_inputs()));
        let roles = read.into_iter().filter(|&row| matches!(rows[row], Row::Role(Role::Prediction | Role::Score, ..)));
        let outputs: BTreeSet<RowId> = roles.map(|role| rows.unmarked(role)).collect();
        // A call's own `where` flows into its `having`, which still only tests a size.
        let of_calls =
            BTreeSet::from_iter(self.current_leaves(root).flat_map(|(_, leaf)| leaf.filters.iter().copied()));
        move |x| {
            self.current_leaves(x).filter(|(_, leaf)| !leaf.by.is_empty()).any(|(id, leaf)| {
                let filters = leaf.filters.iter().copied().filter(|filter| !of_calls.contains(filter));
                !self.run.plan.leaves[&id].uniform.is_empty()
                    || !rows.reach(filters.chain(leaf.arguments())).is_disjoint(&outputs)
            })
        }
    }

    /// Whether a condition reads the model's output, other than to make sure that a divisor is large enough.
    fn tests_treatment(&self, condition: NodeId, divisors: &[NodeId], reads_model: impl Fn(NodeId) -> bool) -> bool {
        let nodes = &self.run.graph.nodes;
        let is_divisor = |side: NodeId| {
            let agree = |(own, other): (&Slot, &Slot)| own == other || *other == Slot::LeftOut;
            let alike = divisors.iter().filter(|&&divisor| nodes.by(divisor) == nodes.by(side));
            alike.into_iter().any(|&divisor| self.slots(side).iter().zip(self.slots(divisor)).all(agree))
        };
        let comparisons = nodes.operands(condition).into_iter().filter(|&id| matches!(nodes[id], Node::Compare { .. }));
        comparisons.flat_map(|id| nodes[id].operands()).any(|side| reads_model(side) && !is_divisor(side))
    }

    /// Whether the gate asks about some classes, and the model predicts none of them.
    fn lacks_its_class(&self, parts: &BTreeSet<NodeId>) -> bool {
        let (sheet, cells) = self.population.side(Dataset::Current);
        let leaves = self.run.graph.nodes.leaves(parts.iter().copied());
        let classes = BTreeSet::from_iter(leaves.flat_map(|(id, _)| &self.run.plan.leaves[&id].predicted_classes));
        let is_predicted = |&class| cells.iter().any(|&cell| sheet.formula(class)[cell as usize] == 1.0);
        !classes.is_empty() && !cells.is_empty() && !classes.into_iter().any(is_predicted)
    }

    /// Whether an aggregate of the baseline has a group that the same grouping of the data lacks, or that the other
    /// side of its comparison leaves out.
    fn has_lost_a_group(&self, root: NodeId, parts: &BTreeSet<NodeId>) -> bool {
        let nodes = &self.run.graph.nodes;
        let loses = |whole: NodeId, is_lost: &dyn Fn(NodeId, usize) -> bool| {
            let parts = self.current_parts(whole);
            nodes.operands(whole).difference(&parts).any(|&id| {
                let Node::Aggregate(_, x) = nodes[id] else { return false };
                let had = (0..self.slots(x).len()).filter(|&group| self.slot(x, group).takes_part());
                let mut alike = parts.iter().filter(|&&own| nodes.by(own) == nodes.by(x));
                alike.any(|&own| had.clone().any(|group| is_lost(own, group)))
            })
        };
        let mut comparisons = parts.iter().filter(|&&id| matches!(nodes[id], Node::Compare { .. }));
        loses(root, &|own, group| self.groups(own).rows[0][group] == 0.0)
            || comparisons.any(|&comparison| loses(comparison, &|own, group| self.slot(own, group) == Slot::LeftOut))
    }
}
