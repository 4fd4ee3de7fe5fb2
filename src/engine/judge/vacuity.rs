//! Results that would pass only because nothing was compared.

use super::Run;
use super::catalog::NO_LABEL;
use super::results::Expression;
use super::stratum::{Slot, Stratum};
use crate::check::node::{Dataset, Leaf, Measure, Node, NodeId, Question, Relative};
use crate::plan::{Kept, Quantity, Uniform};
use crate::syntax::ast::Level;

/// In what way nothing was measured.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vacuity {
    Prediction,
    Score,
    Output,
    Median,
    Features,
    Isolation,
    OneGroup,
    Having,
    Class,
    LostGroup,
    Unlabelled,
    SmallReference,
    Remote,
}

impl Vacuity {
    pub fn describe(self) -> &'static str {
        match self {
            Vacuity::Prediction => "the prediction is the same on every row that counts",
            Vacuity::Score => "the score is the same on every row that counts",
            Vacuity::Output => "the model gives one number to every row that counts",
            Vacuity::Median => "no score that counts is better than the median",
            Vacuity::Features => "every feature is the same on all rows",
            Vacuity::Isolation => "no row of some group has a neighbour in another",
            Vacuity::OneGroup => "the only group is compared with rows that are mostly its own",
            Vacuity::Having => "`having` left out a group for how the model treated it",
            Vacuity::Class => "the class is never predicted",
            Vacuity::LostGroup => "a group of the baseline is not among those of the data",
            Vacuity::Unlabelled => "the groups to compare have missing labels",
            Vacuity::SmallReference => "the best-off group is too small to show a gap that a larger one does",
            Vacuity::Remote => "the rows are so far apart that any scores would do",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Vacuity::Features => "list features that tell rows apart",
            Vacuity::Isolation => "take out any feature that gives the group away, or raise `k`",
            Vacuity::OneGroup => "a comparison needs two groups; check the data and any `having`",
            Vacuity::Having => "test the size of a group instead, as in `having rows >= 30`",
            Vacuity::LostGroup => "losing a group can narrow a gap; if it is meant, leave it out of both with `where`",
            Vacuity::Unlabelled => {
                "check the data; if `NA` or the like is a real group, rename it with `group` and `if`"
            }
            Vacuity::SmallReference => "name the reference group with `against`",
            Vacuity::Remote => "rows `2 / constant` apart may have any scores; lower `constant`, or use fewer features",
            _ => "a model that treats everyone alike has perfect parity, so such a result cannot pass",
        }
    }
}

impl Run<'_> {
    /// Each leaf of the current data among some nodes, with itself and with each `having` that it stands under.
    pub fn watched(&self, order: &[NodeId]) -> Vec<(NodeId, NodeId)> {
        let nodes = &self.graph.nodes;
        let wrappers = order.iter().copied().filter(|&id| matches!(nodes[id], Node::Leaf(_) | Node::Having { .. }));
        let pairs =
            wrappers.flat_map(|id| nodes.leaves(nodes.operands(id)).map(move |(leaf, of)| (id, leaf, of.dataset)));
        pairs.filter(|&(.., dataset)| dataset == Dataset::Current).map(|(id, leaf, _)| (id, leaf)).collect()
    }
}

pub fn are_alike<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|value| value == *first))
}

impl Stratum<'_> {
    pub fn vacuity(&self, expression: &Expression) -> Option<Vacuity> {
        let watched = &expression.watched;
        let of_leaf = |&(wrapper, id): &(NodeId, NodeId)| {
            let Node::Leaf(leaf) = &self.run.graph.nodes[id] else { return None };
            let found =
                [true, false].map(|are_all| self.uniformity(id, leaf, self.cells_under(wrapper, leaf, are_all)));
            let of_groups = self.of_groups(id, leaf, watched).filter(|_| wrapper == id);
            found.into_iter().chain([self.measured[&id].vacuity, of_groups]).flatten().min()
        };
        watched.iter().filter_map(of_leaf).min().or_else(|| self.of_gate(expression))
    }

    /// All cells of the population, or only those that have weight and a group that is kept. One approval in a group
    /// that is left out must not vouch for the rest.
    fn cells_under(&self, wrapper: NodeId, leaf: &Leaf, are_all: bool) -> impl Iterator<Item = u32> + Clone {
        let ((sheet, cells), slots) = (self.population.side(Dataset::Current), self.slots(wrapper));
        // A `where` that keeps a single group asks about that group, whose rows may well be alike.
        let compares = slots.iter().filter(|slot| **slot != Slot::Absent).nth(1).is_some();
        let weight = sheet.sum(Quantity { weight: leaf.weight, value: None });
        let counts = move |cell: u32, slot: Slot| {
            weight(cell) > 0.0 && slot != Slot::LeftOut && !(compares && slot == Slot::Absent)
        };
        let cells = cells.iter().zip(&self.groups(wrapper).partition.parts[0]);
        cells.filter(move |&(&cell, &group)| are_all || counts(cell, slots[group as usize])).map(|(&cell, _)| cell)
    }

    /// Whether the prediction or the score that a leaf reads is the same in all these cells.
    pub fn uniformity(&self, id: NodeId, leaf: &Leaf, cells: impl Iterator<Item = u32> + Clone) -> Option<Vacuity> {
        let sheet = self.population.side(Dataset::Current).0;
        let is_uniform = |&test: &Uniform| {
            let (Uniform::Key(key) | Uniform::True(key)) = test;
            let ranks = sheet.ranks(key);
            let present = cells.clone().map(|cell| ranks[cell as usize]).filter(|&rank| rank != NO_LABEL);
            are_alike(present).is_some_and(|only| only == 1 || matches!(test, Uniform::Key(_)))
        };
        let plan = &self.run.plan.leaves[&id];
        match leaf.measure {
            _ if plan.uniform.iter().any(is_uniform) => Some(Vacuity::Prediction),
            _ if let Some(output) = plan.output.filter(|_| self.rule.level != Level::Report) => {
                let extremes =
                    cells.flat_map(|cell| sheet.spread(output, cell).variables.iter().flat_map(|x| [x.min, x.max]));
                are_alike(extremes).map(|_| Vacuity::Output)
            }
            Measure::Relative(
                Relative::RocAuc { score, .. }
                | Relative::AveragePrecision { score, .. }
                | Relative::Neighbours { outcome: score, question: Question::Lipschitz { .. }, .. },
            ) => are_alike(cells.flat_map(|cell| sheet.kept(Kept::Number(score), cell))).map(|_| Vacuity::Score),
            _ => None,
        }
    }

    /// What shows in the values of a leaf's groups, less those that a `having` leaves out.
    fn of_groups(&self, id: NodeId, leaf: &Leaf, watched: &[(NodeId, NodeId)]) -> Option<Vacuity> {
        let nodes = &self.run.graph.nodes;
        let wrappers = || watched.iter().filter(|&&(wrapper, own)| own == id && nodes.by(wrapper) == nodes.by(id));
        let is_kept = |&group: &usize| wrappers().all(|&(wrapper, _)| self.slot(wrapper, group).value().is_some());
        let mut kept = (0..self.slots(id).len()).filter(is_kept);
        match leaf.measure {
            Measure::Relative(Relative::ScoringRate { .. }) if kept.clone().nth(1).is_some() => {
                kept.all(|group| self.slot(id, group) == Slot::Value(0.0)).then_some(Vacuity::Median)
            }
            Measure::Relative(Relative::Neighbours { question: Question::Lipschitz { .. }, .. }) => {
                kept.any(|group| self.measured[&id].floors.get(group) == Some(&1.0)).then_some(Vacuity::Remote)
            }
            Measure::Relative(Relative::Neighbours { .. }) => {
                kept.any(|group| self.measured[&id].mixing[group] == Some(0.0)).then_some(Vacuity::Isolation)
            }
            _ => None,
        }
    }
}
