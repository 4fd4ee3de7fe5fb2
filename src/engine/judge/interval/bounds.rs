//! Carries doubt through an expression, towards one end of its interval.
//!
//! A maximum is as high as any of its members, which costs nothing. That it is at least as high as one member is a
//! claim that had a choice, and the choices are counted for a Bonferroni correction.

use std::collections::HashMap;
use std::rc::Rc;

use super::sources::Sources;
use crate::check::node::{Aggregate, Node, NodeId};
use crate::engine::judge::aggregates::median;
use crate::engine::judge::stratum::Stratum;
use crate::limits;
use crate::ops::{Binary, Unary};
use crate::stats::form::{Form, Side};

/// Only the few candidates with the furthest limits can end up furthest.
const MOST_FORMS: usize = 4;
/// A single number with more sources than this meets the groups as a fixed limit, to keep the work linear.
const MOST_SHARED_SOURCES: usize = 256;
/// From so many terms on, a sum is close to normal however lopsided each term is.
const MANY_TERMS: usize = 5;
/// Limits so few standard errors away are as good as symmetric.
const SMALL_Z: f64 = 0.05;
const MOST_REMEMBERED: usize = 1 << 16;

#[derive(Clone)]
pub struct Bound {
    /// The end lies no further than the furthest of these.
    forms: Vec<Form>,
    pub choices: f64,
}

impl Bound {
    fn one(form: Form) -> Bound {
        Bound { forms: vec![form], choices: 1.0 }
    }

    fn new(forms: impl IntoIterator<Item = Form>, choices: f64, side: Side) -> Bound {
        let mut forms: Vec<Form> = forms.into_iter().collect();
        if forms.len() > MOST_FORMS {
            let mut ranked: Vec<(f64, Form)> =
                forms.into_iter().map(|form| (side.along(form.limit(side)), form)).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            forms = ranked.into_iter().take(MOST_FORMS).map(|(_, form)| form).collect();
        }
        Bound { forms, choices: choices.min(1e300) }
    }

    pub fn furthest(&self, side: Side) -> &Form {
        let reach = |form: &Form| side.along(form.limit(side));
        self.forms.iter().max_by(|a, b| reach(a).total_cmp(&reach(b))).expect("a bound has at least one form")
    }

    fn limit(&self, side: Side) -> f64 {
        self.furthest(side).limit(side)
    }

    fn map(&self, apply: impl Fn(&Form) -> Form) -> Bound {
        Bound { forms: self.forms.iter().map(apply).collect(), choices: self.choices }
    }

    fn negated(&self) -> Bound {
        self.map(|form| form.map(|x| -x))
    }

    fn combine(&self, op: Binary, other: &Bound, side: Side) -> Bound {
        let forms = self.forms.iter().flat_map(|a| {
            other.forms.iter().map(move |b| if op == Binary::Divide { a.divided(b, side) } else { a.combine(op, b) })
        });
        Bound::new(forms, self.choices * other.choices, side)
    }

    /// The bound of whichever of some values lies furthest towards `extreme`.
    fn extreme(members: &[Rc<Bound>], extreme: Side, side: Side) -> Bound {
        let choices = members.iter().map(|member| member.choices);
        if side == extreme {
            return Bound::new(
                members.iter().flat_map(|member| member.forms.clone()),
                choices.fold(1.0, f64::max),
                side,
            );
        }
        let best =
            members.iter().map(|member| (extreme.along(member.limit(side)), member)).max_by(|a, b| a.0.total_cmp(&b.0));
        Bound::new(best.into_iter().flat_map(|(_, best)| best.forms.clone()), choices.sum(), side)
    }
}

type Memo = HashMap<(NodeId, usize, Side, u64), Rc<Bound>, foldhash::fast::RandomState>;

pub struct Bounder<'a> {
    stratum: &'a Stratum<'a>,
    sources: &'a Sources<'a>,
    /// Of single numbers, then of groups. The second is forgotten when it grows large.
    known: [Memo; 2],
    shared: Memo,
}

impl<'a> Bounder<'a> {
    pub fn new(stratum: &'a Stratum<'a>, sources: &'a Sources<'a>) -> Self {
        Self { stratum, sources, known: Default::default(), shared: Memo::default() }
    }

    /// One end of a node's interval for a group, with each source at `z` standard errors.
    pub fn bound(&mut self, id: NodeId, group: usize, side: Side, z: f64) -> Rc<Bound> {
        let (group, memo) = (self.stratum.own_group(id, group), usize::from(self.stratum.is_grouped(id)));
        let key = (id, group, side, z.to_bits());
        if let Some(known) = self.known[memo].get(&key) {
            return known.clone();
        }
        let bound = limits::deeper(|| self.compute(id, group, side, z));
        if self.known[1].len() > MOST_REMEMBERED.max(4 * self.stratum.run.graph.nodes.len()) {
            self.known[1].clear();
        }
        self.known[memo].insert(key, bound.clone());
        bound
    }

    fn value(&self, id: NodeId, group: usize) -> f64 {
        self.stratum.slot(id, group).value().unwrap_or(f64::NAN)
    }

    fn compute(&mut self, id: NodeId, group: usize, side: Side, z: f64) -> Rc<Bound> {
        let (stratum, value) = (self.stratum, self.value(id, group));
        let bound = match stratum.run.graph.nodes[id] {
            Node::Leaf(ref leaf) => Bound::one(self.sources.form(id, leaf, group, value, z)),
            Node::Metric { value: x, .. } | Node::Having { value: x, .. } | Node::Rest(x) | Node::Baseline(x) => {
                return self.bound(x, group, side, z);
            }
            Node::If(condition, a, b) => {
                return self.bound(if self.value(condition, group) == 1.0 { a } else { b }, group, side, z);
            }
            Node::Reorder(x, _) if let Some(own) = stratum.same_group(id, group, x) => {
                return self.bound(x, own, side, z);
            }
            Node::Reference(x, ref against) if let Ok(own) = stratum.reference(id, x, against) => {
                return self.bound(x, own, side, z);
            }
            Node::Unary(Unary::Negate, x) => self.bound(x, group, side.reversed_if(true), z).negated(),
            Node::Unary(Unary::Abs, x) => self.absolute(x, group, side, z),
            Node::Unary(op, x) => {
                let least = if op == Unary::Exp { f64::NEG_INFINITY } else { 0.0 };
                self.bound(x, group, side, z).map(|form| form.transform(side, |x| op.apply(x.max(least))))
            }
            Node::Binary(op, a, b) => self.binary(id, op, [a, b], group, side, z),
            Node::Aggregate(aggregate, x) if aggregate != Aggregate::Count => self.aggregate(aggregate, x, side, z),
            // Counts of groups, tests and conditions are statements about this sample.
            _ => Bound::one(Form::exact(value)),
        };
        Rc::new(bound)
    }

    fn absolute(&mut self, x: NodeId, group: usize, side: Side, z: f64) -> Bound {
        let same = self.bound(x, group, side, z);
        if self.stratum.run.graph.nodes.bounds(x).low >= 0.0 {
            return (*same).clone();
        }
        let opposite = Rc::new(self.bound(x, group, side.reversed_if(true), z).negated());
        Bound::extreme(&[same, opposite], Side::High, side)
    }

    /// An operand's bound as a parent node meets it.
    fn operand(&mut self, parent: NodeId, x: NodeId, group: usize, side: Side, z: f64) -> Rc<Bound> {
        let bound = self.bound(x, group, side, z);
        if !self.stratum.is_grouped(parent)
            || self.stratum.is_grouped(x)
            || bound.forms.iter().all(|form| form.shifts.len() <= MOST_SHARED_SOURCES)
        {
            return bound;
        }
        let fixed = || Rc::new(Bound { forms: vec![bound.furthest(side).at_limit(side)], choices: bound.choices });
        self.shared.entry((x, 0, side, z.to_bits())).or_insert_with(fixed).clone()
    }

    fn binary(&mut self, id: NodeId, op: Binary, [a, b]: [NodeId; 2], group: usize, side: Side, z: f64) -> Bound {
        let nodes = &self.stratum.run.graph.nodes;
        let (x, y) = (self.value(a, group), self.value(b, group));
        match (op, nodes.constant(b)) {
            (Binary::Multiply, _) if a == b => return self.power(a, 2.0, group, side, z),
            (Binary::Power, Some(exponent)) => return self.power(a, exponent, group, side, z),
            _ => {}
        }
        // Whether the result falls as each operand rises. A factor of 0 is mostly a rate, which can only be more.
        let falls = match op {
            Binary::Subtract => [false, true],
            Binary::Multiply => [y < 0.0, x < 0.0],
            Binary::Divide => [y.is_sign_negative(), x >= 0.0],
            Binary::Power => [y < 0.0, x < 1.0],
            Binary::Add | Binary::Min | Binary::Max => [false, false],
        };
        let (left, right) = (
            self.operand(id, a, group, side.reversed_if(falls[0]), z),
            self.operand(id, b, group, side.reversed_if(falls[1]), z),
        );
        match op {
            Binary::Min | Binary::Max => {
                let mut bound =
                    Bound::extreme(&[left.clone(), right.clone()], Side::High.reversed_if(op == Binary::Min), side);
                // A constant cannot be chosen by chance.
                if nodes.constant(a).or(nodes.constant(b)).is_some() {
                    bound.choices = left.choices * right.choices;
                }
                bound
            }
            Binary::Divide => {
                // A rival in an `abs` or `max` may lie across zero, where small movements say nothing of a quotient.
                let fixed = |form: &Form| form.at_limit(side.reversed_if(falls[1]));
                let right =
                    right.map(|form| if form.value.signum() == y.signum() { form.clone() } else { fixed(form) });
                self.quotient(&left, &right, (b, group), side, z)
            }
            _ => left.combine(op, &right, side),
        }
    }

    /// A divisor that may be zero leaves one end unbounded, and both if it may pass zero.
    fn quotient(
        &mut self,
        above: &Bound,
        below: &Bound,
        (divisor, group): (NodeId, usize),
        side: Side,
        z: f64,
    ) -> Bound {
        let (allowed, is_negative) =
            (self.stratum.run.graph.nodes.bounds(divisor), self.value(divisor, group).is_sign_negative());
        let towards_zero = Side::Low.reversed_if(is_negative);
        if allowed.low < 0.0
            && allowed.high > 0.0
            && towards_zero.along(self.bound(divisor, group, towards_zero, z).limit(towards_zero)) >= 0.0
        {
            return below.map(|form| form.replaced(side.along(f64::INFINITY), towards_zero));
        }
        // The sign of a zero says which end is unbounded, and `min` and `max` may give either.
        let size = below.map(|form| form.map(|y| towards_zero.along(-y).max(0.0).abs()));
        let quotient = above.combine(Binary::Divide, &size, side.reversed_if(is_negative));
        if is_negative { quotient.negated() } else { quotient }
    }

    fn power(&mut self, x: NodeId, exponent: f64, group: usize, side: Side, z: f64) -> Bound {
        let (inner, is_odd) = (side.reversed_if(exponent.is_sign_negative()), exponent.abs() % 2.0 == 1.0);
        if is_odd && exponent.is_sign_positive() {
            return self.bound(x, group, side, z).map(|form| form.transform(side, |x| x.powf(exponent)));
        }
        let is_negative = is_odd && self.value(x, group).is_sign_negative();
        let inner = inner.reversed_if(is_negative);
        let size = self.absolute(x, group, inner, z).map(|form| match form.limit(inner) {
            // Whatever it is multiplied by, a size that may be zero must keep the product able to be.
            ..=0.0 => form.replaced(0f64.powf(exponent), inner),
            _ => form.transform(inner, |x| x.max(0.0).powf(exponent)),
        });
        if is_negative { size.negated() } else { size }
    }

    fn aggregate(&mut self, aggregate: Aggregate, x: NodeId, side: Side, z: f64) -> Bound {
        let groups: Vec<usize> =
            self.stratum.members(x).unwrap_or_default().into_iter().map(|(group, _)| group).collect();
        let mut members =
            |side: Side| -> Vec<Rc<Bound>> { groups.iter().map(|&group| self.bound(x, group, side, z)).collect() };
        let (count, opposite) = (groups.len() as f64, side.reversed_if(true));
        match aggregate {
            Aggregate::Min => Bound::extreme(&members(side), Side::Low, side),
            Aggregate::Max => Bound::extreme(&members(side), Side::High, side),
            Aggregate::Range | Aggregate::Ratio => {
                let (op, first) = if aggregate == Aggregate::Range {
                    (Binary::Subtract, Side::High)
                } else {
                    (Binary::Divide, Side::Low)
                };
                let ends = [
                    Bound::extreme(&members(side), first, side),
                    Bound::extreme(&members(opposite), first.reversed_if(true), opposite),
                ];
                let [left, right] =
                    ends.map(|end| if op == Binary::Divide { end.map(|form| form.map(|x| x.max(0.0))) } else { end });
                let mut bound = left.combine(op, &right, side);
                // A group is never paired with itself.
                bound.choices *= if side == first { 1.0 } else { (count - 1.0) / count };
                bound
            }
            Aggregate::Median => {
                let members = members(side);
                let weakest = Bound::extreme(&members, side, side);
                let limit = median(members.iter().map(|member| member.limit(side)).collect());
                Bound {
                    forms: vec![weakest.furthest(side).replaced(limit, side)],
                    choices: members.iter().map(|member| member.choices).sum(),
                }
            }
            Aggregate::Sum => self.total(x, &groups, side, z),
            Aggregate::Mean => self.total(x, &groups, side, z).map(|form| form.map(|x| x / count)),
            Aggregate::First | Aggregate::Count => (*self.bound(x, groups[0], side, z)).clone(),
        }
    }

    /// Terms on separate rows add their doubt in squares. Terms that share rows, or had choices, add it in full.
    fn total(&mut self, x: NodeId, groups: &[usize], side: Side, z: f64) -> Bound {
        let mut terms = |z: f64| Vec::from_iter(groups.iter().map(|&group| self.bound(x, group, side, z)));
        let (own, many) = (terms(z), groups.len() >= MANY_TERMS);
        let Some(sum) = smooth_sum(&own) else { return rough_sum(&own, side) };
        // The short sides of many lopsided terms add up to too little.
        let even = many.then(|| smooth_sum(&terms(SMALL_Z))).flatten().map(|sum| sum.stretched(z / SMALL_Z));
        Bound::one(even.filter(|even| side.along(even.limit(side) - sum.limit(side)) > 0.0).unwrap_or(sum))
    }
}

fn smooth_sum(terms: &[Rc<Bound>]) -> Option<Form> {
    let is_smooth = terms.iter().all(|term| term.choices == 1.0 && term.forms.len() == 1);
    is_smooth.then(|| Form::independent_sum(terms.iter().map(|term| &term.forms[0])))?
}

fn rough_sum(terms: &[Rc<Bound>], side: Side) -> Bound {
    let limits: Vec<Form> = terms.iter().map(|term| term.furthest(side).at_limit(side)).collect();
    let choices = terms.iter().map(|term| term.choices).filter(|&choices| choices > 1.0).sum::<f64>();
    Bound::new(Form::independent_sum(limits.iter()), choices.max(1.0), side)
}
