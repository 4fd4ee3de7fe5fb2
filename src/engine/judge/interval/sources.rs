//! The independent ways in which a sample's sums may be off, and what each does to a leaf.

use std::collections::HashMap;

use super::atoms::atoms;
use super::samples::{Samples, Variable, influence};
use crate::check::node::{Leaf, Measure, NodeId};
use crate::engine::judge::stratum::Stratum;
use crate::plan::DATASETS;
use crate::stats::form::{Form, Shift};
use crate::stats::limits::variance_factor;

pub struct Sources<'a> {
    stratum: &'a Stratum<'a>,
    sides: [Samples; 2],
    /// For each leaf and group, its atoms with their factors.
    members: HashMap<NodeId, Vec<Vec<(usize, f64)>>>,
}

/// Sources of the baseline are numbered from here.
const BASELINE: u32 = 1 << 31;
/// Fewer rows than this say too little of how large their errors or squared deviations could be.
const FEW_ERRORS: f64 = 15.0;

impl<'a> Sources<'a> {
    pub fn new(stratum: &'a Stratum<'a>, root: NodeId) -> Self {
        let nodes = &stratum.run.graph.nodes;
        let reached = nodes.operands(root);
        let mut members = HashMap::new();
        let sides = DATASETS.map(|dataset| {
            let sampled = nodes
                .leaves(reached.iter().copied())
                .filter(|(_, leaf)| leaf.dataset == dataset && leaf.measure != Measure::Rows);
            let leaves: Vec<(NodeId, &Leaf)> = sampled.collect();
            if leaves.is_empty() {
                return Samples::default();
            }
            let atoms = atoms(stratum, dataset, &leaves);
            for (place, (id, _)) in leaves.iter().enumerate() {
                let mut groups = vec![Vec::new(); stratum.slots(*id).len()];
                let parts = atoms.iter().enumerate().filter_map(|(index, atom)| Some((index, atom.parts[place]?)));
                parts.for_each(|(atom, (group, factor))| groups[group].push((atom, factor)));
                members.insert(*id, groups);
            }
            Samples::new(stratum, dataset, &leaves, &atoms)
        });
        Sources { stratum, sides, members }
    }

    /// The leaf and group that a source belongs to.
    pub fn owner(&self, source: u32) -> Option<(NodeId, usize)> {
        let side = &self.sides[(source / BASELINE) as usize];
        side.owners[(source % BASELINE) as usize / side.per_atom()]
    }

    /// A leaf's value for a group, with what each source does to it at this many standard errors.
    pub fn form(&self, id: NodeId, leaf: &Leaf, group: usize, value: f64, z: f64) -> Form {
        let (Some(members), side) = (self.members.get(&id), &self.sides[leaf.dataset as usize]) else {
            return Form::exact(value);
        };
        let variable = Variable::of(id, leaf, self.stratum);
        let allowed = self.stratum.run.graph.nodes.bounds(id);
        let first_source = |atom: usize| leaf.dataset as u32 * BASELINE + (atom * side.per_atom()) as u32;
        let mut shifts = Vec::new();
        for &(atom, factor) in &members[group] {
            let (sample, first) = (&side.samples[atom], first_source(atom));
            let pull = sample.first_cell.and_then(|cell| influence(self.stratum, id, cell));
            for kind in 0..side.per_atom() - 1 {
                let [own, weight] = [variable, Variable { subject: None, ..variable }]
                    .map(|variable| side.change(sample, kind, variable, z));
                let to = [0, 1].map(|end| match pull {
                    Some(pull) => {
                        value
                            + own[end]
                                / (pull.denominator
                                    + if pull.is_counted { weight[end].max(-pull.denominator / 2.0) } else { 0.0 })
                    }
                    None if matches!(leaf.measure, Measure::Sum(_)) => value + factor * own[end],
                    None => value,
                });
                if to != [value; 2] {
                    shifts.push(Shift { source: first + kind as u32, to: to.map(|to| allowed.clamp(to)) });
                }
            }
        }
        let rows = self.stratum.measured[&id].rows[group];
        if let Some((freedom, &(atom, _))) = self.freedom_of_squares(leaf, rows).zip(members[group].last()) {
            let to = [value, allowed.clamp(value * variance_factor(z, freedom))];
            shifts.push(Shift { source: first_source(atom + 1) - 1, to });
        }
        Form::new(value, shifts)
    }

    /// The degrees of freedom of a leaf, if it adds up a few sizes that could be those of normal errors, squared.
    fn freedom_of_squares(&self, leaf: &Leaf, rows: f64) -> Option<f64> {
        let facts = |x| self.stratum.run.graph.rows.facts(x).bounds;
        match leaf.measure {
            _ if !(1.0..FEW_ERRORS).contains(&rows) => None,
            Measure::Variance(_) => Some((rows - 1.0).max(1.0)),
            Measure::Sum(x) => (facts(x).low == 0.0 && facts(x).high == f64::INFINITY).then_some(rows),
            _ => None,
        }
    }
}
