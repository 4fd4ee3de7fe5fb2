//! Metric expressions and conditions, with clauses flowing into definitions.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::definitions::{definition, names_a_count, worse};
use super::rows::{Key, binary, finite, join, parts, text_label, unary};
use super::values::{Slot, Value, aggregate};
use crate::table::Row;
use crate::tree::{Call, Condition, Expr, Name, Policy, RowExpr};

/// What evaluating a rule shows besides its values.
#[derive(Default)]
pub struct Trace {
    pub error: Option<&'static str>,
    pub needs_each_class: bool,
    pub reads_baseline: bool,
    pub has_reference_only_in_baseline: bool,
    pub has_empty_side: bool,
    pub has_constant_prediction: bool,
    /// Whether some call has one group, or one prediction or score on the rows that it keeps.
    pub has_thin_call: bool,
    /// Whether in the baseline, a column, and text that a call compares it with.
    pub literals: BTreeSet<(bool, Name, Name)>,
    /// A column, and the label that `against` names in it.
    pub references: BTreeSet<(Name, Name)>,
    /// The columns read as labels, and whether in the baseline.
    pub label_columns: BTreeSet<(bool, Name)>,
    pub excluded: Vec<(Vec<Name>, Key)>,
}

/// The rows and the clauses in force at one place in an expression.
#[derive(Clone)]
pub struct Scope<'a> {
    pub policy: &'a Policy,
    pub trace: &'a RefCell<Trace>,
    pub population: &'a [Row],
    pub baseline: &'a [Row],
    /// The class that the whole rule is being evaluated for.
    pub each_class: Option<Name>,
    pub clauses: Clauses,
}

#[derive(Clone, Default)]
pub struct Clauses {
    pub by: Vec<Name>,
    pub filters: Vec<RowExpr>,
    /// Each with the clauses of the call where it is written.
    pub havings: Vec<(Condition, Clauses)>,
    pub against: Option<Name>,
    pub class: Option<Name>,
    pub truth: Option<RowExpr>,
    pub prediction: Option<RowExpr>,
    pub weight: Option<RowExpr>,
    pub replaced_agg: Option<Name>,
    pub in_baseline: bool,
    pub in_definition: bool,
}

impl Scope<'_> {
    pub fn refuse(&self, reason: &'static str) {
        self.trace.borrow_mut().error = Some(reason);
    }

    pub fn changed(&self, change: impl FnOnce(&mut Clauses)) -> Self {
        let mut scope = self.clone();
        change(&mut scope.clauses);
        scope
    }

    pub fn value(&self, expr: &Expr) -> Value<f64> {
        match expr {
            Expr::Number(number) => Value::One(Some(*number)),
            Expr::Call(call) => self.call(call),
            Expr::Binary(left, operator, right) => {
                let operator = if *operator == "worst" { self.shared_direction(left, right) } else { operator };
                self.value(left).pair(&self.value(right), |a, b| finite(binary(a, operator, b)))
            }
            Expr::Aggregate(name, inner) => aggregate(name, &self.value(inner)),
            Expr::Function("reference", inner) => {
                let groups = self.value(inner);
                let against = vec![text_label(self.clauses.against.expect("generated with `against`"))];
                Value::One(groups.get(&against).filter(|_| groups.has_two_groups()))
            }
            Expr::Function("overall", inner) => {
                self.changed(|clauses| (clauses.by, clauses.havings) = (vec![], vec![])).value(inner)
            }
            Expr::Function("baseline", inner) => {
                self.trace.borrow_mut().reads_baseline = true;
                let scope = Scope { population: self.baseline, ..self.changed(|clauses| clauses.in_baseline = true) };
                let value = scope.value(inner).map(|value| (!self.baseline.is_empty()).then_some(value));
                value.pair_slots(&value, |slot, _| if slot == Slot::LeftOut { Slot::Kept(None) } else { slot })
            }
            Expr::Function(name, inner) => self.value(inner).map(|x| finite(unary(name, x))),
        }
    }

    fn shared_direction(&self, left: &Expr, right: &Expr) -> Name {
        let [left, right] = [left, right].map(|side| worse(side, self.clauses.replaced_agg));
        if left != right {
            self.refuse("the sides of `worst` improve in different directions");
        }
        left
    }

    fn call(&self, call: &Call) -> Value<f64> {
        let scope = self.changed(|clauses| self.add_clauses(call, clauses));
        self.note_literals(call, &scope.clauses);
        let body = self.policy.metrics.iter().find(|(name, _)| *name == call.name).map(|(_, body)| body.clone());
        let body = body.or_else(|| definition(call.name));
        let value = |scope: &Scope| body.as_ref().map_or_else(|| scope.primitive(call), |body| scope.body(body));
        let plain = value(&scope);
        match call.agg.map(|written| self.clauses.replaced_agg.unwrap_or(written)) {
            None => plain,
            Some(agg) if plain.is_per_group() => aggregate(agg, &plain),
            agg => value(&scope.changed(|clauses| clauses.replaced_agg = agg)),
        }
    }

    fn add_clauses(&self, call: &Call, clauses: &mut Clauses) {
        if !call.by.is_empty() {
            clauses.by = call.by.clone();
        }
        clauses.filters.extend(call.filter.clone());
        clauses.against = call.against.or(clauses.against);
        clauses.class = call.class.or(clauses.class);
        clauses.truth = call.truth.clone().or(clauses.truth.take());
        clauses.prediction = call.prediction.clone().or(clauses.prediction.take());
        clauses.weight = call.weight.clone().or(clauses.weight.take());
        clauses.replaced_agg = None;
        let of_file = self.policy.having.as_ref().filter(|_| !call.by.is_empty() && !clauses.in_definition);
        clauses.in_definition = true;
        let here = Clauses { havings: vec![], ..clauses.clone() };
        clauses.havings.extend(call.having.iter().chain(of_file).map(|having| (having.clone(), here.clone())));
    }

    fn note_literals(&self, call: &Call, clauses: &Clauses) {
        let mut trace = self.trace.borrow_mut();
        trace.references.extend(call.against.map(|label| (clauses.by[0], label)));
        for part in clauses.filters.iter().chain(&call.argument).flat_map(parts) {
            if let RowExpr::OneOf(column, texts) = part {
                trace.literals.extend(texts.iter().map(|text| (clauses.in_baseline, *column, *text)));
            }
        }
    }

    fn body(&self, body: &Expr) -> Value<f64> {
        if self.clauses.class != Some("macro") || !names_a_count(body) {
            return self.value(body);
        }
        let classes = self.policy.labels.all();
        let values = classes.iter().map(|class| self.changed(|clauses| clauses.class = Some(class)).value(body));
        values.fold(Value::One(Some(0.0)), |mean, value| mean.pair(&value, |a, b| Some(a + b / classes.len() as f64)))
    }

    pub fn judge(&self, condition: &Condition) -> Value<bool> {
        match condition {
            Condition::Compare(left, comparator, right) => self.value(left).pair(&self.value(right), |a, b| {
                let are_equal = (a - b).abs() <= 1e-12 * a.abs().max(b.abs()).max(1.0);
                Some(binary(a, comparator, if are_equal { a } else { b }) == 1.0)
            }),
            Condition::Not(inner) => self.judge(inner).map(|holds| Some(!holds)),
            Condition::Join(left, word, right) => {
                let [left, right] = [left, right].map(|side| match self.judge(side) {
                    groups if groups.is_per_group() && groups.kept().is_empty() => {
                        self.trace.borrow_mut().has_empty_side = true;
                        Value::One(None)
                    }
                    side => side,
                });
                let both_have_by = left.is_per_group() && right.is_per_group();
                let mut joined = left.pair_slots(&right, |left, right| match (left, right) {
                    (Slot::Kept(left), Slot::Kept(right)) => Slot::Kept(join(left, word, right)),
                    (Slot::LeftOut, other) | (other, Slot::LeftOut) if both_have_by => other,
                    _ => Slot::LeftOut,
                });
                // A group that is left to a side which lacks it is no group of the whole.
                if let (Value::PerGroup(joined), Value::PerGroup(a), Value::PerGroup(b)) = (&mut joined, &left, &right)
                {
                    joined.retain(|key, _| {
                        !matches!((a.get(key), b.get(key)), (Some(Slot::LeftOut), None) | (None, Some(Slot::LeftOut)))
                    });
                }
                joined
            }
        }
    }
}
