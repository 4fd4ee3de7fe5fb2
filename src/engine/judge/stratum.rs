//! The values of a rule's nodes in one stratum.

use foldhash::HashMap as Map;

use super::Run;
use super::interval::Interval;
use super::leaves::Measured;
use super::partition::Partition;
use super::sheet::Sheet;
use crate::check::Rule;
use crate::check::node::{Dataset, Grouping, Node, NodeId};
use crate::ops::{Binary, Comparator, Logic};
use crate::outcome::Group;

/// Why a value is undefined.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reason {
    /// This node, the divisor, is zero.
    Zero(NodeId),
    NotFinite,
    NoRows,
    OneClass,
    AllFavored,
    FewNeighbours,
    FewGroups,
    Negative,
    OneSided,
    NoReference,
    NotInBaseline,
    /// The interval of this node holds values on both sides of the limit.
    Uncertain(NodeId),
}

/// Where a value first became undefined.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Why {
    pub reason: Reason,
    pub node: NodeId,
    pub group: u32,
}

/// One group's value. A condition is 1 or 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Slot {
    Value(f64),
    Undefined(Why),
    /// By `having`.
    LeftOut,
    /// Not a group of this call.
    Absent,
    /// By `rest`, so it still counts as a group.
    Skipped,
}

impl Slot {
    pub fn value(self) -> Option<f64> {
        if let Slot::Value(value) = self { Some(value) } else { None }
    }

    pub fn takes_part(self) -> bool {
        matches!(self, Slot::Value(_) | Slot::Undefined(_))
    }

    pub fn undefined(reason: Reason, node: NodeId, group: usize) -> Slot {
        Slot::Undefined(Why { reason, node, group: group as u32 })
    }

    /// A number, or undefined if it is not finite.
    pub fn of(value: f64, node: NodeId, group: usize) -> Slot {
        if value.is_finite() { Slot::Value(value + 0.0) } else { Slot::undefined(Reason::NotFinite, node, group) }
    }

    fn flag(holds: bool) -> Slot {
        Slot::Value(f64::from(holds))
    }
}

/// The rows of one stratum, as cells of each data set's table.
pub struct Population<'a> {
    pub per: Group,
    pub sheets: [Option<&'a Sheet<'a>>; 2],
    pub cells: [Vec<u32>; 2],
}

pub struct Groups {
    pub partition: Partition,
    /// For each data set, each group's rows in the population.
    pub rows: [Vec<f64>; 2],
}

pub struct Stratum<'a> {
    pub run: &'a Run<'a>,
    pub rule: &'a Rule,
    pub population: &'a Population<'a>,
    /// Whether a test without `against` takes the group that each is most clearly below, and not the best-off one.
    pub takes_clearest_reference: bool,
    /// By how many standard errors of its rank `scoring_rate` moves a median that is loose.
    pub median_errors: f64,
    /// The level of its intervals, if it has any.
    pub confidence: Option<f64>,
    groupings: Map<Grouping, Groups>,
    slots: Map<NodeId, Vec<Slot>>,
    pub measured: Map<NodeId, Measured>,
    intervals: Map<NodeId, Vec<Option<Interval>>>,
}

impl<'a> Population<'a> {
    pub fn side(&self, dataset: Dataset) -> (&'a Sheet<'a>, &[u32]) {
        (
            self.sheets[dataset as usize].expect("an item has a table in each data set that it reads"),
            &self.cells[dataset as usize],
        )
    }

    /// The groups that a `by` makes. One that reads only one data set has no key in the other's table.
    pub fn groups(&self, run: &Run, by: &Grouping) -> Groups {
        let keys = run.keys(by);
        let sheets =
            self.sheets.map(|sheet| sheet.filter(|sheet| keys.iter().all(|key| sheet.plan.keys.contains(key))));
        let cells = [0, 1].map(|side| if sheets[side].is_some() { &self.cells[side][..] } else { &[] });
        let partition = Partition::new(sheets, cells, &keys);
        let rows = [0, 1].map(|side| {
            let mut rows = vec![0.0; partition.len];
            let sizes = sheets[side].into_iter().flat_map(|sheet| cells[side].iter().map(|&cell| sheet.rows(cell)));
            partition.parts[side].iter().zip(sizes).for_each(|(&part, size)| rows[part as usize] += size);
            rows
        });
        Groups { partition, rows }
    }
}

impl<'a> Stratum<'a> {
    pub fn new(run: &'a Run<'a>, rule: &'a Rule, population: &'a Population<'a>) -> Self {
        Stratum {
            run,
            rule,
            population,
            takes_clearest_reference: false,
            median_errors: 0.0,
            confidence: rule.confidence,
            groupings: Map::default(),
            slots: Map::default(),
            measured: Map::default(),
            intervals: Map::default(),
        }
    }

    pub fn groups(&self, node: NodeId) -> &Groups {
        &self.groupings[self.run.graph.nodes.by(node)]
    }

    pub fn slots(&self, node: NodeId) -> &[Slot] {
        &self.slots[&node]
    }

    /// A node's value for a group. One number meets every group.
    pub fn slot(&self, node: NodeId, group: usize) -> Slot {
        self.slots(node)[self.own_group(node, group)]
    }

    /// The groups that take part in a node. Knowing their number spares a long list from being copied as it grows.
    pub fn taking_part(&self, node: NodeId) -> impl ExactSizeIterator<Item = (usize, &Slot)> {
        let slots = self.slots(node);
        let groups = Vec::from_iter((0..slots.len()).filter(|&group| slots[group].takes_part()));
        groups.into_iter().map(|group| (group, &slots[group]))
    }

    /// Whether a `having` leaves out a group that its value has.
    pub fn is_dropped(&self, having: NodeId, value: NodeId, group: usize) -> bool {
        self.slot(having, group) == Slot::LeftOut && self.slot(value, group).takes_part()
    }

    pub fn own_group(&self, node: NodeId, group: usize) -> usize {
        if self.is_grouped(node) { group } else { 0 }
    }

    pub fn is_grouped(&self, node: NodeId) -> bool {
        !self.run.graph.nodes.by(node).is_empty()
    }

    /// The place of one node's group among the groups of another, which may list its columns in another order.
    pub fn same_group(&self, from: NodeId, group: usize, to: NodeId) -> Option<usize> {
        let (nodes, ranks) = (&self.run.graph.nodes, &self.groups(from).partition.ranks);
        if nodes.by(from) == nodes.by(to) {
            return Some(group);
        }
        let key =
            nodes.by(to).iter().map(|column| Some(ranks[nodes.by(from).iter().position(|own| own == column)?][group]));
        self.groups(to).partition.find(&key.collect::<Option<Vec<u32>>>()?)
    }

    /// Works out a node's intervals, if the rule has `confidence`.
    pub fn estimate(&mut self, node: NodeId) {
        if let Some(level) = self.confidence.filter(|_| !self.intervals.contains_key(&node)) {
            let intervals = super::interval::intervals(self, node, level);
            self.intervals.insert(node, intervals);
        }
    }

    pub fn interval(&self, node: NodeId, group: usize) -> Option<&Interval> {
        self.intervals.get(&node)?[self.own_group(node, group)].as_ref()
    }

    /// Gives a node its values, so that it is not evaluated.
    pub fn assume(&mut self, node: NodeId, slots: Vec<Slot>) {
        self.slots.insert(node, slots);
    }

    /// Evaluates nodes that come after their inputs.
    pub fn evaluate(&mut self, order: &[NodeId]) {
        let nodes = &self.run.graph.nodes;
        for &id in order {
            if !self.groupings.contains_key(nodes.by(id)) {
                self.groupings.insert(nodes.by(id).clone(), self.population.groups(self.run, nodes.by(id)));
            }
            if !self.slots.contains_key(&id) {
                let slots = self.compute(id);
                self.slots.insert(id, slots);
            }
        }
    }

    fn each(&self, id: NodeId, slot: impl FnMut(usize) -> Slot) -> Vec<Slot> {
        (0..self.groups(id).partition.len).map(slot).collect()
    }

    fn mapped(&self, x: NodeId, apply: impl Fn(f64, usize) -> Slot) -> Vec<Slot> {
        self.slots(x)
            .iter()
            .enumerate()
            .map(|(group, slot)| slot.value().map_or(*slot, |value| apply(value, group)))
            .collect()
    }

    fn compute(&mut self, id: NodeId) -> Vec<Slot> {
        match self.run.graph.nodes[id] {
            Node::Constant(number) => vec![Slot::of(number.0, id, 0)],
            Node::Leaf(ref leaf) => {
                let (slots, measured) = self.leaf(id, leaf);
                self.measured.insert(id, measured);
                slots
            }
            Node::Metric { value, .. } => self.slots(value).to_vec(),
            Node::Unary(op, x) => self.mapped(x, |value, group| Slot::of(op.apply(value), id, group)),
            Node::Not(x) => self.mapped(x, |value, _| Slot::flag(value == 0.0)),
            Node::Binary(op, a, b) => self.paired(id, a, b, |x, y, group| match op {
                Binary::Divide if y == 0.0 => Slot::undefined(Reason::Zero(b), id, group),
                _ => Slot::of(op.apply(x, y), id, group),
            }),
            Node::If(condition, a, b) => self.each(id, |group| match self.slot(condition, group) {
                Slot::Value(holds) => self.slot(if holds == 1.0 { a } else { b }, group),
                other => other,
            }),
            Node::Aggregate(aggregate, x) => vec![self.aggregate(id, aggregate, x)],
            Node::Reference(x, ref against) => {
                vec![self.reference(id, x, against).map_or_else(|why| why, |group| self.slot(x, group))]
            }
            Node::Test { test, favored, total, ref against } => {
                self.significance(id, test, favored, total, against.as_deref())
            }
            Node::Rest(x) => {
                let mut slots = self.slots(x).to_vec();
                slots.iter_mut().filter(|slot| slot.takes_part()).take(1).for_each(|first| *first = Slot::Skipped);
                slots
            }
            Node::Having { value, condition, .. } => self.each(id, |group| match self.slot(value, group) {
                slot if slot.takes_part() && self.slot(condition, group) == Slot::flag(false) => Slot::LeftOut,
                slot => slot,
            }),
            Node::Baseline(x) => self.each(id, |group| match self.slot(x, group) {
                Slot::Absent => Slot::Absent,
                slot if slot == Slot::LeftOut || self.groups(id).rows[1][group] == 0.0 => {
                    Slot::undefined(Reason::NotInBaseline, id, group)
                }
                slot => slot,
            }),
            Node::Reorder(x, _) => {
                self.each(id, |group| self.same_group(id, group, x).map_or(Slot::Absent, |own| self.slot(x, own)))
            }
            Node::Compare { comparator, left, right, difference } => {
                self.compare(id, comparator, [left, right], difference)
            }
            Node::Logic(op, a, b) => self.logic(id, op, a, b),
        }
    }

    fn paired(&self, id: NodeId, a: NodeId, b: NodeId, apply: impl Fn(f64, f64, usize) -> Slot) -> Vec<Slot> {
        let [of_a, of_b] = [a, b].map(|side| {
            let (slots, is_grouped) = (self.slots(side), self.is_grouped(side));
            move |group: usize| slots[if is_grouped { group } else { 0 }]
        });
        let both_grouped = self.is_grouped(a) && self.is_grouped(b);
        self.each(id, |group| match (of_a(group), of_b(group)) {
            (Slot::Value(x), Slot::Value(y)) => apply(x, y, group),
            (Slot::LeftOut, _) | (_, Slot::LeftOut) => Slot::LeftOut,
            (Slot::Skipped, _) | (_, Slot::Skipped) => Slot::Skipped,
            (Slot::Absent, other) | (other, Slot::Absent) if other == Slot::Absent || !both_grouped => Slot::Absent,
            (Slot::Undefined(why), _) | (_, Slot::Undefined(why)) => Slot::Undefined(why),
            _ => Slot::undefined(Reason::OneSided, id, group),
        })
    }

    fn compare(
        &mut self,
        id: NodeId,
        comparator: Comparator,
        [left, right]: [NodeId; 2],
        difference: Option<NodeId>,
    ) -> Vec<Slot> {
        let Some(difference) = difference.filter(|_| self.confidence.is_some()) else {
            return self.paired(id, left, right, |x, y, _| Slot::flag(comparator.judges(x, y)));
        };
        let nodes = &self.run.graph.nodes;
        let (varying, comparator, limit) = match (nodes.constant(left), nodes.constant(right)) {
            (_, Some(limit)) => (left, comparator, limit),
            (Some(limit), _) => (right, comparator.mirrored(), limit),
            _ => (difference, comparator, 0.0),
        };
        self.estimate(varying);
        self.paired(id, left, right, |_, _, group| {
            let verdict =
                self.interval(varying, group).and_then(|interval| comparator.judges_all(interval.ends, limit));
            verdict.map_or(Slot::undefined(Reason::Uncertain(varying), id, group), Slot::flag)
        })
    }

    fn logic(&self, id: NodeId, op: Logic, a: NodeId, b: NodeId) -> Vec<Slot> {
        // A side with no group left is one undecided value.
        let [(a, a_is_grouped), (b, b_is_grouped)] = [a, b].map(|side| {
            let is_empty = !self.slots(side).iter().any(|slot| slot.takes_part());
            let slot = move |group: usize| {
                if is_empty { Slot::undefined(Reason::FewGroups, side, 0) } else { self.slot(side, group) }
            };
            (slot, self.is_grouped(side) && !is_empty)
        });
        let both_grouped = a_is_grouped && b_is_grouped;
        self.each(id, |group| match (a(group), b(group)) {
            (Slot::LeftOut | Slot::Skipped, other) | (other, Slot::LeftOut | Slot::Skipped) => {
                if both_grouped {
                    other
                } else {
                    Slot::LeftOut
                }
            }
            (Slot::Absent, other) | (other, Slot::Absent) if other == Slot::Absent || !both_grouped => Slot::Absent,
            (a, b) => match op.apply(a.value().map(|x| x == 1.0), b.value().map(|x| x == 1.0)) {
                Some(holds) => Slot::flag(holds),
                None => [a, b].into_iter().find(|slot| matches!(slot, Slot::Undefined(_))).unwrap_or(Slot::undefined(
                    Reason::OneSided,
                    id,
                    group,
                )),
            },
        })
    }
}
