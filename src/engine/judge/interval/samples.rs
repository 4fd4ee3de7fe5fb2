//! What the rows of each atom show, and how far each source of doubt may move their sums.
//!
//! Each atom has these sources: how many rows it has; the spread of each per-row number among them; and, for each
//! measured value, a few rows at its extremes that happened not to be drawn.

use std::collections::BTreeSet;

use super::atoms::Atom;
use crate::check::node::{Dataset, Leaf, Measure, NodeId};
use crate::check::row::RowId;
use crate::engine::judge::leaves::{CellInfluence, Tails};
use crate::engine::judge::stratum::Stratum;
use crate::engine::scan::values::number_distinct;
use crate::plan::{Kept, Quantity};
use crate::stats::limits::{cholesky, count_shifts, student};
use crate::stats::moments::Moments;

/// The rows that were not drawn allow for a bounded number's few rows, where Student's t would reach far past its bounds.
const LEAST_BOUNDED_FREEDOM: f64 = 10.0;

/// What is measured on a row, before it is weighted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Value(RowId),
    /// Its pull on this leaf.
    Pull(NodeId),
}

/// A per-row number whose sum is in doubt. Weights alone sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable {
    pub subject: Option<Subject>,
    pub weight: Option<RowId>,
}

impl Variable {
    pub fn of(id: NodeId, leaf: &Leaf, stratum: &Stratum) -> Variable {
        let value = stratum.run.plan.leaves[&id].quantity.value.map(Subject::Value);
        Variable {
            subject: if matches!(leaf.measure, Measure::Sum(_)) { value } else { Some(Subject::Pull(id)) },
            weight: leaf.weight,
        }
    }
}

pub struct Sample {
    rows: f64,
    /// Of each variable. An empty atom borrows those of its context.
    means: Vec<f64>,
    /// Independent movements of the sums, each by one standard error.
    spreads: Vec<Vec<f64>>,
    /// Each variable on a row that was not drawn.
    unseen: Vec<f64>,
    /// For each variable, how many rows of equal weight would tell as much: Kish's effective size.
    sizes: Vec<f64>,
    /// For each subject.
    tails: Vec<Tails>,
    pub first_cell: Option<u32>,
}

/// Those of all atoms of one data set.
#[derive(Default)]
pub struct Samples {
    variables: Vec<Variable>,
    subjects: Vec<Subject>,
    pub samples: Vec<Sample>,
    /// For each atom, the leaf and group that it is best described by.
    pub owners: Vec<Option<(NodeId, usize)>>,
}

pub fn influence<'s>(stratum: &'s Stratum, leaf: NodeId, cell: u32) -> Option<&'s CellInfluence> {
    stratum.measured[&leaf].influence.as_ref()?.cells.get(&cell)
}

impl Samples {
    pub fn new(stratum: &Stratum, dataset: Dataset, leaves: &[(NodeId, &Leaf)], atoms: &[Atom]) -> Samples {
        let with_parts = |variable: Variable| {
            let raw = variable.subject.filter(|subject| matches!(subject, Subject::Value(_)));
            [variable, Variable { subject: None, ..variable }, Variable { subject: raw, weight: None }]
        };
        let variables: BTreeSet<Variable> =
            leaves.iter().flat_map(|&(id, leaf)| with_parts(Variable::of(id, leaf, stratum))).collect();
        let variables: Vec<Variable> =
            variables.into_iter().filter(|v| v.subject.is_some() || v.weight.is_some()).collect();
        let subjects =
            variables.iter().filter_map(|variable| variable.subject).collect::<BTreeSet<_>>().into_iter().collect();
        let owner = |atom: &Atom| {
            let parts = leaves
                .iter()
                .zip(&atom.parts)
                .filter_map(|((id, leaf), part)| Some((leaf.by.len() + leaf.filters.len(), *id, (*part)?.0)));
            parts.max_by_key(|(narrowness, ..)| *narrowness).map(|(_, id, group)| (id, group))
        };
        let mut side = Samples { variables, subjects, samples: Vec::new(), owners: atoms.iter().map(owner).collect() };

        let moments: Vec<Moments> = atoms.iter().map(|atom| side.moments(stratum, dataset, &atom.cells)).collect();
        let mut all = Moments::new(side.variables.len());
        let mut contexts = vec![all.clone(); atoms.last().map_or(0, |last| last.context + 1)];
        for (atom, own) in atoms.iter().zip(&moments) {
            all.merge(own);
            contexts[atom.context].merge(own);
        }
        if all.weight == 0.0 {
            // A sum of no rows still has a scale: that of the rows that it leaves out.
            all = side.moments(stratum, dataset, stratum.population.side(dataset).1);
        }
        let usual =
            Vec::from_iter(side.variables.iter().map(|&variable| side.usual_weights(variable, atoms, &moments)));
        let sample = |(place, (atom, own)): (usize, (&Atom, &Moments))| {
            let typical =
                [own, &contexts[atom.context], &all].into_iter().find(|moments| moments.weight > 0.0).unwrap_or(&all);
            let first_cell = atom.cells.first().copied();
            let tails = side.subjects.iter().map(|&subject| match subject {
                Subject::Value(value) => side.tails(stratum, value, [&contexts[atom.context], &all]),
                Subject::Pull(leaf) => first_cell
                    .and_then(|cell| influence(stratum, leaf, cell))
                    .map_or(Tails::default(), |pull| pull.tails),
            });
            // One row has no spread of its own, so it borrows that of all rows.
            let has_subject = |variable: usize| side.variables[variable].subject.is_some();
            let covariance = |a: usize, b: usize| match own.weight {
                0.0 => 0.0,
                1.0 => {
                    if has_subject(a) && has_subject(b) {
                        all.product(a, b) / all.weight
                    } else {
                        0.0
                    }
                }
                _ => own.product(a, b),
            };
            let (means, spreads) = (
                typical.variables.iter().map(|variable| variable.mean()).collect(),
                cholesky(side.variables.len(), covariance),
            );
            let wider = Some(&contexts[atom.context]).filter(|context| context.weight > 1.0).unwrap_or(&all);
            let unseen = |(&variable, usual): (&Variable, &Vec<f64>)| {
                let least = usual.get(place).copied().filter(|_| own.weight == 0.0).unwrap_or(0.0);
                side.unseen(variable, [own, wider, &all], least)
            };
            let unseen = side.variables.iter().zip(&usual).map(unseen).collect();
            let size = |&variable: &Variable| {
                side.weights(own, variable).map_or(own.weight, |[mean, heavy]| own.weight * (mean / heavy))
            };
            let sizes = side.variables.iter().map(size).collect();
            Sample { rows: own.weight, means, spreads, unseen, sizes, tails: tails.collect(), first_cell }
        };
        side.samples = atoms.iter().zip(&moments).enumerate().map(sample).collect();
        side
    }

    /// How many sources each atom has. The last is the scale of a few errors, which belongs to a whole group.
    pub fn per_atom(&self) -> usize {
        2 + self.variables.len() + self.subjects.len()
    }

    /// The moments of the variables over some cells.
    fn moments(&self, stratum: &Stratum, dataset: Dataset, cells: &[u32]) -> Moments {
        let (sheet, mut moments) = (stratum.population.side(dataset).0, Moments::new(self.variables.len()));
        let sum = |variable: &Variable| {
            let value = variable.subject.map_or(Some(None), |subject| {
                if let Subject::Value(value) = subject { Some(Some(value)) } else { None }
            })?;
            sheet.plan.sums.binary_search(&Quantity { weight: variable.weight, value }).ok()
        };
        let sums: Option<Vec<usize>> = self.variables.iter().map(sum).collect();
        for &cell in cells {
            match &sums {
                Some(sums) if sums.is_empty() => moments.weight += sheet.rows(cell),
                Some(sums) if sheet.plan.joint => moments.merge(&sheet.table.joint[cell as usize].select(sums)),
                _ => {
                    let column = |variable: &Variable| {
                        let weights = variable.weight.map(|weight| sheet.kept(Kept::Number(weight), cell));
                        let values = variable.subject.map(|subject| match subject {
                            Subject::Value(value) => sheet.kept(Kept::Number(value), cell),
                            Subject::Pull(leaf) => influence(stratum, leaf, cell).map_or(&[][..], |pull| &pull.pulls),
                        });
                        move |row: usize| {
                            [weights, values]
                                .map(|column| column.map_or(1.0, |column| column.get(row).copied().unwrap_or(0.0)))
                                .iter()
                                .product()
                        }
                    };
                    let (columns, times): (Vec<_>, _) =
                        (self.variables.iter().map(column).collect(), sheet.kept_weights(None, cell));
                    let mut values = vec![0.0; columns.len()];
                    for row in 0..sheet.kept_len(cell) {
                        values.iter_mut().zip(&columns).for_each(|(value, column)| *value = column(row));
                        moments.add(times(row), &values);
                    }
                }
            }
        }
        moments
    }

    fn place(&self, variable: Variable) -> Option<usize> {
        self.variables.binary_search(&variable).ok()
    }

    /// The mean of a variable's weights, and that mean when each row counts by its weight. `None` if it has no weight.
    fn weights(&self, rows: &Moments, variable: Variable) -> Option<[f64; 2]> {
        let place = self.place(Variable { subject: None, ..variable })?;
        let mean = Some(rows.variables[place].mean()).filter(|&mean| mean > 0.0)?;
        Some([mean, mean + rows.product(place, place) / rows.weight / mean])
    }

    /// A variable on a row that an atom happens to lack. That may be as heavy as those of its context, however light
    /// its own rows are.
    fn unseen(&self, variable: Variable, [own, context, all]: [&Moments; 3], least: f64) -> f64 {
        let mean = |rows: &Moments| self.place(variable).map_or(1.0, |place| rows.variables[place].mean());
        let weighted = [own, context, all].into_iter().find_map(|rows| Some((rows, self.weights(rows, variable)?)));
        let Some((rows, [weight, heavy])) = weighted else {
            return [own, context].into_iter().find(|rows| rows.weight > 0.0).map_or(0.0, mean);
        };
        mean(rows) / weight * self.weights(context, variable).map_or(heavy, |[_, other]| heavy.max(other)).max(least)
    }

    /// What a row of each atom would weigh, if its outcome were as much heavier than others as it is in all contexts.
    /// A sample may have kept only one refusal in twenty. Empty for a variable without weights.
    fn usual_weights(&self, variable: Variable, atoms: &[Atom], moments: &[Moments]) -> Vec<f64> {
        let Some(place) = self.place(Variable { subject: None, ..variable }) else { return Vec::new() };
        let outcome =
            |atom: &Atom| Vec::from_iter(atom.parts.iter().map(|part| part.map(|(_, factor)| factor.to_bits())));
        let (outcomes, distinct) = number_distinct(atoms.iter().map(outcome));
        let mut of_outcome = vec![Moments::new(self.variables.len()); distinct.len()];
        outcomes.iter().zip(moments).for_each(|(&outcome, own)| of_outcome[outcome as usize].merge(own));
        let usual =
            Vec::from_iter(outcomes.iter().map(|&outcome| of_outcome[outcome as usize].variables[place].mean()));
        let mut totals = vec![[0.0; 2]; atoms.last().map_or(0, |last| last.context + 1)];
        for ((atom, own), usual) in atoms.iter().zip(moments).zip(&usual) {
            let [found, expected] = &mut totals[atom.context];
            (*found, *expected) = (*found + own.weight * own.variables[place].mean(), *expected + own.weight * usual);
        }
        let scale = |[found, expected]: [f64; 2]| if expected > 0.0 { found / expected } else { 0.0 };
        atoms.iter().zip(usual).map(|(atom, usual)| usual * scale(totals[atom.context])).collect()
    }

    /// How low and high a value of an unseen row may be: its bounds if it has them, else a typical far value of its own
    /// context or of all rows.
    fn tails(&self, stratum: &Stratum, value: RowId, samples: [&Moments; 2]) -> Tails {
        let allowed = stratum.run.graph.rows.facts(value).bounds;
        let Some(place) = self.place(Variable { subject: Some(Subject::Value(value)), weight: None }) else {
            return Tails::default();
        };
        if allowed.high - allowed.low <= 2.0 {
            return Tails::bounded(allowed.ends());
        }
        let of = |rows: &Moments| {
            let seen = Some(rows.variables[place]).filter(|seen| seen.min < seen.max)?;
            let (mean, variance) = (seen.mean(), rows.product(place, place) / rows.weight);
            // The mean when rows count by their distance from the other end, which for 0 and 1 gives 0 and 1.
            let far = [mean - variance / (seen.max - mean), mean + variance / (mean - seen.min)];
            let [low, high] = far.map(|value| allowed.clamp(value));
            Some(Tails::unbounded([low, high], low + high - 2.0 * mean))
        };
        let wider = |a: Tails, b: Tails| {
            let extremes = [a.extremes[0].min(b.extremes[0]), a.extremes[1].max(b.extremes[1])];
            Tails::unbounded(extremes, if a.skew.abs() > b.skew.abs() { a.skew } else { b.skew })
        };
        // One value on every row says nothing of the scale of others. Zeros may be flags, or rare sums of money.
        samples.into_iter().filter_map(of).reduce(wider).unwrap_or(Tails::unbounded(allowed.ends(), 0.0))
    }

    /// How many standard errors below and above its value a variable's sum may lie.
    fn errors(&self, sample: &Sample, place: usize, z: f64) -> [f64; 2] {
        let variable = self.variables[place];
        // The spread of weights is part of how a count varies, and is not estimated apart from it.
        let Some(subject) = variable.subject.and_then(|subject| self.subjects.binary_search(&subject).ok()) else {
            return [-z, z];
        };
        let freedom = (sample.sizes[place] - 1.0).max(1.0);
        let least = if sample.tails[subject].is_bounded { LEAST_BOUNDED_FREEDOM } else { 0.0 };
        let errors = student(z, freedom.max(least)) * (sample.sizes[place] / freedom).sqrt();
        // A sample that misses the long tail looks both lower and tighter than it should.
        let weight = self.place(Variable { subject: None, ..variable }).map_or(1.0, |weight| sample.means[weight]);
        let spread = sample.spreads.iter().map(|spread| spread[place].powi(2)).sum::<f64>().sqrt();
        let lean = (z * z * sample.tails[subject].skew * weight / spread).clamp(-errors, errors);
        [lean.min(0.0) - errors, lean.max(0.0) + errors]
    }

    /// How one source, at each of its limits, changes an atom's sum of a variable.
    pub fn change(&self, sample: &Sample, kind: usize, variable: Variable, z: f64) -> [f64; 2] {
        let mean = |variable: Variable| self.place(variable).map_or(1.0, |place| sample.means[place]);
        let unseen = |variable: Variable| self.place(variable).map_or(1.0, |place| sample.unseen[place]);
        if kind == 0 {
            let [fewer, more] = count_shifts(sample.rows, z).map(|rows| rows * mean(variable));
            return [fewer, more + z * z * (unseen(variable) - mean(variable))];
        }
        if let Some(spread) = sample.spreads.get(kind - 1) {
            let change = self.place(variable).map_or(0.0, |place| spread[place]);
            return self.errors(sample, kind - 1, z).map(|errors| errors * change);
        }
        let subject = kind - 1 - self.variables.len();
        if sample.rows == 0.0 {
            return [0.0; 2];
        }
        sample.tails[subject].extremes.map(|extreme| {
            z * z
                * if variable.subject == Some(self.subjects[subject]) {
                    extreme * unseen(Variable { subject: None, ..variable })
                } else {
                    unseen(variable)
                }
        })
    }
}
