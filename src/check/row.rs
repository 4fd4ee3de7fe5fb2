//! Row expressions, after names are resolved and conversions made explicit.

use super::arena::{Arena, Id, Shared};
use super::bounds::{Bounds, Real};
use crate::diagnostic::Span;
use crate::ops::{Binary, Comparator, Logic, Unary, finite};
use crate::syntax::ast::Role;
use crate::text;

pub type RowId = Id<Row>;
pub type Rows = Arena<Row>;

/// A label written in a policy.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Literal {
    pub text: String,
    /// Its [`text::match_key`].
    pub key: String,
    /// Whether it was in quotes, rather than a number, `true` or `false`.
    pub quoted: bool,
}

impl Literal {
    pub fn new(text: &str, quoted: bool) -> Self {
        Self { text: text.to_owned(), key: text::match_key(text), quoted }
    }
}

/// The numbers that a use allows. Any other is a fault in the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Domain {
    Probability,
    Weight,
    Frequency,
}

/// How a metric reads a role.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    /// As a classification, with its labels unless the role is a condition.
    Classes(Option<RowId>),
    /// As a quantity, in a metric of regression.
    Quantity,
    /// As a user's expression does.
    Plain,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Row {
    Column(usize),
    Number(Real),
    Flag(bool),
    Text(String),
    /// Only a parameter's value; never evaluated.
    List(Vec<RowId>),
    /// The value unchanged, marked with the role through which it was read.
    Role(Role, Reading, RowId),
    ToNumber(RowId),
    ToFlag(RowId),
    ToLabel(RowId),
    Within(Domain, RowId),
    /// True where the value is there, and missing where it is not.
    Present(RowId),
    Unary(Unary, RowId),
    Binary(Binary, RowId, RowId),
    Compare(Comparator, RowId, RowId),
    Not(RowId),
    Logic(Logic, RowId, RowId),
    IsMissing(RowId),
    /// A test that a user wrote, whose literals are expected to occur.
    In(RowId, Vec<Literal>),
    /// A test for the positive label.
    Is(RowId, Literal),
    /// A test for one of several labels that are counted apart anyway.
    Class(RowId, Literal),
    SameLabel(RowId, RowId),
    If(RowId, RowId, RowId),
    Bins(RowId, Vec<Real>),
    /// What the model does to the second value when the column with the first's labels changes. It is given, not computed.
    Flip(Flip, RowId, RowId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Flip {
    /// 1 if any other label changes the prediction.
    Changed,
    /// The mean change in score.
    Shift,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A column, whose meaning comes from its use.
    Cell,
    Number,
    Flag,
    Label,
    List,
}

/// The columns that an expression reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    One(usize),
    Several,
}

#[derive(Debug, Clone, Copy)]
pub struct RowFacts {
    pub kind: Kind,
    pub reads: Reads,
    pub bounds: Bounds,
}

impl Row {
    /// Its inputs, but for the column that a flip changes.
    pub fn counted_inputs(&self) -> Vec<RowId> {
        if let Row::Flip(_, _, value) = *self { vec![value] } else { self.inputs() }
    }
}

impl Shared for Row {
    type Facts = RowFacts;

    fn inputs(&self) -> Vec<RowId> {
        use Row::*;
        match *self {
            Column(_) | Number(_) | Flag(_) | Text(_) => Vec::new(),
            List(ref items) => items.clone(),
            Role(_, _, x) | ToNumber(x) | ToFlag(x) | ToLabel(x) | Within(_, x) | Present(x) | Unary(_, x) => vec![x],
            Not(x) | IsMissing(x) | In(x, _) | Is(x, _) | Class(x, _) | Bins(x, _) => vec![x],
            Binary(_, a, b) | Compare(_, a, b) | Logic(_, a, b) | SameLabel(a, b) | Flip(_, a, b) => vec![a, b],
            If(condition, a, b) => vec![condition, a, b],
        }
    }
}

impl Rows {
    pub fn add(&mut self, row: Row, origin: &Span) -> RowId {
        let row = match (&row, &row.inputs().into_iter().map(|id| self.constant(id)).collect::<Vec<_>>()[..]) {
            (Row::Unary(op, _), &[Some(x)]) => Row::Number(Real(finite(op.apply(x)))),
            (Row::Binary(op, ..), &[Some(a), Some(b)]) => Row::Number(Real(finite(op.apply(a, b)))),
            _ => row,
        };
        let reads = row.inputs().into_iter().map(|id| self.facts(id).reads).fold(Reads::Nothing, |a, b| match (a, b) {
            (Reads::Nothing, reads) | (reads, Reads::Nothing) => reads,
            _ if a == b => a,
            _ => Reads::Several,
        });
        let (kind, bounds) = self.kind_and_bounds(&row);
        let reads = match row {
            Row::Column(column) => Reads::One(column),
            Row::Flip(..) => Reads::Several,
            _ => reads,
        };
        self.intern(row, RowFacts { kind, reads, bounds }, origin)
    }

    fn kind_and_bounds(&self, row: &Row) -> (Kind, Bounds) {
        let bounds = |id: RowId| self.facts(id).bounds;
        match *row {
            Row::Column(_) => (Kind::Cell, Bounds::ANY),
            Row::List(_) => (Kind::List, Bounds::ANY),
            Row::Text(_) | Row::ToLabel(_) | Row::Bins(..) => (Kind::Label, Bounds::ANY),
            Row::Role(_, _, x) => (self.kind(x), bounds(x)),
            Row::If(_, a, b) => (self.kind(a), bounds(a).either(bounds(b))),
            Row::Number(Real(number)) => (Kind::Number, Bounds::around(&[number])),
            Row::ToNumber(x) => (Kind::Number, bounds(x)),
            Row::Flip(Flip::Shift, ..) => (Kind::Number, Bounds::ANY),
            Row::Within(Domain::Probability, _) | Row::Flip(Flip::Changed, ..) => (Kind::Number, Bounds::UNIT),
            Row::Within(..) => (Kind::Number, Bounds::NOT_NEGATIVE),
            Row::Unary(op, x) => (Kind::Number, bounds(x).unary(op)),
            Row::Binary(op, a, b) => (Kind::Number, bounds(a).binary(op, bounds(b))),
            _ => (Kind::Flag, Bounds::UNIT),
        }
    }

    pub fn kind(&self, id: RowId) -> Kind {
        self.facts(id).kind
    }

    pub fn constant(&self, id: RowId) -> Option<f64> {
        if let Row::Number(Real(number)) = self[self.unmarked(id)] { Some(number) } else { None }
    }

    /// The expression under any marks of roles.
    pub fn unmarked(&self, mut id: RowId) -> RowId {
        while let Row::Role(_, _, inner) = self[id] {
            id = inner;
        }
        id
    }

    /// The key that holds a classification: all its labels if there are classes, else whether it is positive.
    pub fn classifying_key(&self, value: RowId) -> RowId {
        if let Row::Class(labels, _) = self[value] { labels } else { self.unmarked(value) }
    }

    /// The expression whose values give these labels.
    pub fn unlabelled(&self, id: RowId) -> RowId {
        let id = self.unmarked(id);
        if let Row::ToLabel(inner) = self[id] { self.unmarked(inner) } else { id }
    }

    /// The columns that these expressions read.
    pub fn columns(&self, roots: impl IntoIterator<Item = RowId>) -> impl Iterator<Item = usize> {
        self.reach(roots).into_iter().filter_map(|id| self.as_column(id))
    }

    pub fn as_column(&self, id: RowId) -> Option<usize> {
        if let Row::Column(column) = self[id] { Some(column) } else { None }
    }

    /// The parts of a condition that are joined by `and`.
    pub fn conjuncts(&self, id: RowId) -> Vec<RowId> {
        let is_and = |id: RowId| matches!(self[id], Row::Logic(Logic::And, ..));
        let parts = self.reach_through([id], |id| if is_and(id) { self[id].inputs() } else { Vec::new() });
        parts.into_iter().filter(|&part| !is_and(part)).collect()
    }
}

/// The labels of `bins`, in order.
pub fn bin_labels(edges: &[Real]) -> Vec<String> {
    let inner = edges.array_windows().map(|[low, high]| format!("[{}, {})", low.0, high.0));
    let (first, last) = (edges.first().map(|e| format!("<{}", e.0)), edges.last().map(|e| format!(">={}", e.0)));
    first.into_iter().chain(inner).chain(last).collect()
}
