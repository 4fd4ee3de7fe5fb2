//! Metric expressions, after definitions are inlined and clauses have flowed down to the leaves.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::arena::{Arena, Id, Shared};
use super::bounds::{Bounds, Real};
use super::row::{Literal, RowId, Rows};
use crate::diagnostic::Span;
use crate::ops::{Binary, Comparator, Direction, Logic, Unary, finite};

pub type NodeId = Id<Node>;
pub type Nodes = Arena<Node>;
/// The `by` columns of a value. There are none for one number.
pub type Grouping = Arc<[RowId]>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dataset {
    #[default]
    Current,
    Baseline,
}

/// A value read from the data.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub dataset: Dataset,
    pub by: Grouping,
    /// Conditions that a row must all meet.
    pub filters: Vec<RowId>,
    pub weight: Option<RowId>,
    pub measure: Measure,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Measure {
    Rows,
    Sum(RowId),
    /// With divisor n.
    Variance(RowId),
    /// A mean of per-row values that depend on other rows.
    Relative(Relative),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Relative {
    RocAuc {
        truth: RowId,
        score: RowId,
    },
    /// If `strict`, each precision leaves out the rows at its own threshold.
    AveragePrecision {
        truth: RowId,
        score: RowId,
        strict: bool,
    },
    BiasScore {
        truth: RowId,
        score: RowId,
    },
    ScoringRate {
        score: RowId,
        below: bool,
    },
    Neighbours {
        space: Space,
        outcome: RowId,
        question: Question,
    },
}

/// What makes rows alike.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Space {
    /// `None` for the default features.
    pub features: Option<Vec<RowId>>,
    pub standardise: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Question {
    Consistency { k: usize, include_self: bool },
    Counterfactual { k: usize, include_self: bool },
    Lipschitz { constant: Real },
    Vote { k: usize, voters: RowId },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Range,
    Ratio,
    Min,
    Max,
    Mean,
    Median,
    Sum,
    Count,
    First,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Z,
    Fisher,
    ChiSquare,
    Student,
    Welch,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Real),
    Leaf(Leaf),
    /// The value unchanged, with the name, bounds and direction that its definition gives it.
    Metric {
        name: Option<Arc<str>>,
        within: Option<[Real; 2]>,
        direction: Option<Direction>,
        value: NodeId,
    },
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    /// The condition, then the value where it holds, then the value where it does not.
    If(NodeId, NodeId, NodeId),
    Aggregate(Aggregate, NodeId),
    Rest(NodeId),
    Reference(NodeId, Vec<Literal>),
    Test {
        test: Test,
        favored: NodeId,
        total: NodeId,
        against: Option<Vec<Literal>>,
    },
    /// The value, less the groups for which the condition is false. `rows` counts what they held.
    Having {
        value: NodeId,
        condition: NodeId,
        rows: NodeId,
    },
    Baseline(NodeId),
    /// The same groups, with their columns in another order.
    Reorder(NodeId, Grouping),
    /// Under `confidence`, the interval of `difference` decides. Without one, the values alone always do.
    Compare {
        comparator: Comparator,
        left: NodeId,
        right: NodeId,
        difference: Option<NodeId>,
    },
    Not(NodeId),
    Logic(Logic, NodeId, NodeId),
}

#[derive(Debug, Clone)]
pub struct NodeFacts {
    pub by: Grouping,
    pub bounds: Bounds,
    pub is_condition: bool,
}

impl Shared for Node {
    type Facts = NodeFacts;

    fn inputs(&self) -> Vec<NodeId> {
        match *self {
            Node::Having { value, condition, rows } => vec![value, condition, rows],
            Node::If(condition, a, b) => vec![condition, a, b],
            Node::Compare { left, right, difference, .. } => [left, right].into_iter().chain(difference).collect(),
            _ => self.operands(),
        }
    }
}

impl Node {
    /// Whether it reads several groups for one value.
    pub fn is_across_groups(&self) -> bool {
        matches!(self, Node::Aggregate(..) | Node::Reference(..) | Node::Test { .. })
    }

    /// The inputs that its number is computed from, without those that only choose groups or branches.
    pub fn operands(&self) -> Vec<NodeId> {
        use Node::*;
        match *self {
            Constant(_) | Leaf(_) => Vec::new(),
            Metric { value: x, .. } | Having { value: x, .. } | Unary(_, x) | Aggregate(_, x) | Rest(x) => vec![x],
            Reference(x, _) | Baseline(x) | Reorder(x, _) | Not(x) => vec![x],
            Binary(_, a, b) | Logic(_, a, b) | If(_, a, b) | Compare { left: a, right: b, .. } => vec![a, b],
            Test { favored, total, .. } => vec![favored, total],
        }
    }
}

impl Aggregate {
    /// Whether it sets groups against each other.
    pub fn compares(self) -> bool {
        matches!(self, Aggregate::Range | Aggregate::Ratio)
    }
}

impl Question {
    pub fn metric(self) -> &'static str {
        match self {
            Question::Consistency { .. } => "consistency",
            Question::Counterfactual { .. } => "counterfactual_consistency",
            Question::Lipschitz { .. } => "lipschitz_consistency",
            Question::Vote { .. } => "flip_test",
        }
    }
}

impl Leaf {
    /// The row expressions that are measured, without the weight and without features.
    pub fn arguments(&self) -> Vec<RowId> {
        match self.measure {
            Measure::Rows => Vec::new(),
            Measure::Sum(x) | Measure::Variance(x) => vec![x],
            Measure::Relative(
                Relative::RocAuc { truth, score }
                | Relative::AveragePrecision { truth, score, .. }
                | Relative::BiasScore { truth, score },
            ) => vec![truth, score],
            Measure::Relative(Relative::Neighbours { outcome, question: Question::Vote { voters, .. }, .. }) => {
                vec![outcome, voters]
            }
            Measure::Relative(Relative::ScoringRate { score: x, .. } | Relative::Neighbours { outcome: x, .. }) => {
                vec![x]
            }
        }
    }

    pub fn space(&self) -> Option<&Space> {
        if let Measure::Relative(Relative::Neighbours { space, .. }) = &self.measure { Some(space) } else { None }
    }

    /// Every row expression that it reads, but for default features.
    pub fn row_inputs(&self) -> Vec<RowId> {
        let features = self.space().into_iter().flat_map(|space| space.features.iter().flatten());
        let others = self.by.iter().chain(&self.filters).chain(&self.weight).chain(features);
        self.arguments().into_iter().chain(others.copied()).collect()
    }
}

impl Nodes {
    pub fn add(&mut self, node: Node, rows: &Rows, origin: &Span) -> NodeId {
        let node = match (&node, &node.inputs().into_iter().map(|id| self.constant(id)).collect::<Vec<_>>()[..]) {
            (Node::Unary(op, _), &[Some(x)]) => Node::Constant(Real(finite(op.apply(x)))),
            (Node::Binary(op, ..), &[Some(a), Some(b)]) => Node::Constant(Real(finite(op.apply(a, b)))),
            (Node::Metric { .. }, &[Some(x)]) => Node::Constant(Real(x)),
            _ => node,
        };
        let by = match &node {
            Node::Leaf(Leaf { by, .. }) | Node::Reorder(_, by) => by.clone(),
            Node::Aggregate(..) | Node::Reference(..) | Node::Test { test: Test::ChiSquare, .. } => Grouping::default(),
            _ => node.inputs().iter().map(|&id| self.by(id)).find(|by| !by.is_empty()).cloned().unwrap_or_default(),
        };
        let is_condition = match node {
            Node::Compare { .. } | Node::Not(_) | Node::Logic(..) => true,
            Node::Metric { value, .. } | Node::Reorder(value, _) | Node::Baseline(value) => {
                self.facts(value).is_condition
            }
            _ => false,
        };
        let facts = NodeFacts { by, bounds: self.bounds_of(&node, rows), is_condition };
        self.intern(node, facts, origin)
    }

    fn bounds_of(&self, node: &Node, rows: &Rows) -> Bounds {
        match *node {
            Node::Constant(Real(x)) => Bounds::around(&[x]),
            Node::Leaf(ref leaf) => match leaf.measure {
                Measure::Rows | Measure::Variance(_) | Measure::Relative(Relative::BiasScore { .. }) => {
                    Bounds::NOT_NEGATIVE
                }
                Measure::Sum(x) => rows.facts(x).bounds.summed(),
                Measure::Relative(_) => Bounds::UNIT,
            },
            Node::Metric { within: Some([low, high]), value, .. } => {
                Bounds::around(&[low.0, high.0]).both(self.bounds(value))
            }
            Node::Unary(op, x) => self.bounds(x).unary(op),
            Node::Binary(op, a, b) => {
                self.bounds(a).binary(op, self.bounds(b)).both(Bounds { high: self.ceiling(op, a, b), ..Bounds::ANY })
            }
            Node::If(_, a, b) => self.bounds(a).either(self.bounds(b)),
            Node::Aggregate(Aggregate::Range, x) => self.bounds(x).gap(),
            Node::Aggregate(Aggregate::Sum, x) => self.bounds(x).summed(),
            Node::Aggregate(Aggregate::Max, x) if let Some(low) = self.value_of_reference(x) => {
                self.bounds(x).both(Bounds { low, ..Bounds::ANY })
            }
            Node::Aggregate(Aggregate::Min, x) if let Some(high) = self.value_of_reference(x) => {
                self.bounds(x).both(Bounds { high, ..Bounds::ANY })
            }
            Node::Aggregate(Aggregate::Count, _) => Bounds::NOT_NEGATIVE,
            Node::Test { test: Test::Z, .. } => Bounds::ANY,
            Node::Aggregate(Aggregate::Ratio, _) | Node::Test { .. } => Bounds::UNIT,
            Node::Compare { .. } | Node::Not(_) | Node::Logic(..) => Bounds::UNIT,
            _ => self.bounds(node.operands()[0]),
        }
    }

    /// The most that a value can be when it is measured against the highest of its groups.
    fn ceiling(&self, op: Binary, own: NodeId, other: NodeId) -> f64 {
        match op {
            _ if self[self.bare(other)] != Node::Aggregate(Aggregate::Max, own) => f64::INFINITY,
            Binary::Subtract => 0.0,
            Binary::Divide if self.bounds(own).low >= 0.0 => 1.0,
            _ => f64::INFINITY,
        }
    }

    /// Where groups are measured against one of them, what that one gets whatever the data.
    fn value_of_reference(&self, id: NodeId) -> Option<f64> {
        let is_one_of = |one: NodeId, all: NodeId| match self[self.bare(one)] {
            Node::Aggregate(Aggregate::Min | Aggregate::Max | Aggregate::First, x) | Node::Reference(x, _) => x == all,
            _ => false,
        };
        match self[self.bare(id)] {
            Node::Test { test, .. } => Some(f64::from(test != Test::Z)),
            Node::Binary(op @ (Binary::Subtract | Binary::Divide), a, b) if is_one_of(a, b) || is_one_of(b, a) => {
                Some(op.apply(1.0, 1.0))
            }
            Node::Binary(Binary::Multiply, _, x) | Node::Unary(Unary::Abs, x) => {
                crate::limits::deeper(|| self.value_of_reference(x)).filter(|&value| value == 0.0)
            }
            _ => None,
        }
    }

    pub fn by(&self, id: NodeId) -> &Grouping {
        &self.facts(id).by
    }

    pub fn bounds(&self, id: NodeId) -> Bounds {
        self.facts(id).bounds
    }

    pub fn constant(&self, id: NodeId) -> Option<f64> {
        if let Node::Constant(Real(x)) = self[id] { Some(x) } else { None }
    }

    /// The leaves among these nodes.
    pub fn leaves(&self, ids: impl IntoIterator<Item = NodeId>) -> impl Iterator<Item = (NodeId, &Leaf)> {
        ids.into_iter().filter_map(|id| if let Node::Leaf(leaf) = &self[id] { Some((id, leaf)) } else { None })
    }

    /// A node and all that its number is computed from.
    pub fn operands(&self, root: NodeId) -> BTreeSet<NodeId> {
        self.reach_through([root], |id| self[id].operands())
    }

    /// The node under any names and `having`.
    pub fn bare(&self, mut id: NodeId) -> NodeId {
        while let Node::Metric { value, .. } | Node::Having { value, .. } = self[id] {
            id = value;
        }
        id
    }

    /// The name of the metric that the node is, if it is one.
    pub fn name(&self, id: NodeId) -> Option<&str> {
        if let Node::Metric { name, .. } = &self[id] { name.as_deref() } else { None }
    }
}
