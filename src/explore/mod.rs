//! Looks for where a gap comes from, and mends training data. Both hold the columns that they need in memory.

mod clusters;
mod conditions;
mod gaps;
mod gathered;
mod grouping;
mod planning;
mod proxies;
pub mod repair;
mod rewrite;
pub mod scan;
mod segments;

use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use indexmap::IndexSet;

use crate::Policy;
use crate::check::node::Dataset;
use crate::check::row::{Row, RowId};
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Series, Settings, evaluate_on};
use crate::plan::{Kept, Plan};
use crate::vector;
use gaps::Gap;
use gathered::{Factor, Gathered};
use grouping::{Grouping, MOST_GROUPS};
use repair::Method;
pub(crate) use rewrite::table_format;

fn within(option: &str, value: f64, least: f64, most: f64) -> Result<(), Diagnostic> {
    let range = if most == f64::MAX { format!("at least {least}") } else { format!("from {least} to {most}") };
    if (least..=most).contains(&value) {
        Ok(())
    } else {
        Err(Diagnostic::error("usage", format!("`{option}` must be {range}")))
    }
}

struct Feature {
    /// As a policy would write it. `None` for one place of a list, which a policy cannot name.
    written: Option<String>,
    name: String,
    series: Series,
}

/// The rows that the policy keeps, column by column.
struct Study {
    rows: usize,
    /// Each row's place in the data, unless all are kept.
    positions: Option<ScalarBuffer<f64>>,
    frequencies: Factor,
    weights: Factor,
    /// The weights of all the data's rows, if they have any and the policy does not keep them all.
    all_weights: Vec<f64>,
    all_rows: usize,
    features: Vec<Feature>,
    /// Each protected column alone.
    protected: Vec<Arc<Grouping>>,
    intersection: Arc<Grouping>,
    /// Whether the truth is favorable, if the data has a truth with a positive label.
    favored: Option<Vec<bool>>,
    gaps: Vec<Gap>,
    diagnostics: Vec<Diagnostic>,
}

impl Study {
    /// Reads only what a method of repair needs, or with `None` what a scan does.
    fn read(policy: &Policy, source: &Source, repair: Option<Method>, settings: &Settings) -> Result<Study, Error> {
        let (graph, mut exploration) = crate::check::explore(&policy.program, source.headers())?;
        if repair == Some(Method::Reweigh) {
            exploration.features.clear();
        }
        let mut plan = Plan::new(graph);
        // The same faults in the data that would stop a check stop this.
        let mut counts = plan.accumulator();
        counts.read(source, settings)?;
        let (diagnostics, all_rows) = (counts.finish(settings)?.diagnostics, counts.rows() as usize);

        let origin = plan.graph.rules[0].span.clone();
        let mut labelled =
            |(id, name): &(RowId, String)| (plan.graph.rows.add(Row::ToLabel(*id), &origin), name.clone());
        let protected: Vec<(RowId, String)> = exploration.protected.iter().map(&mut labelled).collect();
        let mut planned = planning::plan(
            &mut plan.graph,
            exploration.truth.filter(|_| !exploration.has_predictions).map(|truth| (truth, &protected[..])),
        );
        planned.retain(|_| repair.is_none());
        let truth = exploration.truth.map(|truth| plan.graph.rows.add(Row::ToNumber(truth), &origin));
        let graph = &plan.graph;
        let labels = protected
            .iter()
            .chain(planned.iter().flat_map(|gap| &gap.by))
            .map(|(id, _)| *id)
            .chain(exploration.features.iter().map(|(id, _)| *id));
        let numbers = planned
            .iter()
            .flat_map(|gap| [gap.above, gap.below])
            .chain(truth)
            .chain(graph.frequency)
            .chain(exploration.weight);
        let position = graph.filter.or(graph.frequency).map(|_| Kept::Position);
        let kept: IndexSet<Kept> = labels.map(Kept::Feature).chain(numbers.map(Kept::Number)).chain(position).collect();
        let scan = plan.gathering(kept.iter().copied().collect());
        let mut rows = plan.accumulator_of(Dataset::Current, &scan);
        rows.reserve(if position.is_none() { all_rows } else { 0 });
        rows.read(source, settings)?;
        rows.usable()?;
        if rows.rows() as usize != all_rows {
            return Err(Diagnostic::error("changed", "the data changed while it was being read").into());
        }
        let mut gathered = Gathered::new(all_rows, kept.into_iter().zip(rows.into_series()));

        let mut all_weights = Vec::new();
        if let Some(weight) = exploration.weight.filter(|_| repair == Some(Method::Reweigh) && position.is_some()) {
            source.each_requested(&plan.request(&scan), |batch| {
                all_weights.extend(&evaluate_on(graph, &batch, &[weight])?[0].numbers());
                Ok::<(), Error>(())
            })?;
        }
        let is_adverse = graph.labels.adverse;
        let mut study = Study {
            rows: gathered.rows,
            positions: gathered.numbers.get(&Kept::Position).cloned(),
            frequencies: gathered.factor(graph.frequency),
            weights: gathered.factor(exploration.weight),
            all_weights,
            all_rows,
            features: Vec::new(),
            protected: protected.chunks(1).map(|column| gathered.grouping(column)).collect(),
            intersection: gathered.grouping(&protected),
            favored: truth.map(|truth| vector::map(&gathered.numbers(truth), move |x| (x == 1.0) != is_adverse)),
            gaps: planned.into_iter().filter_map(|gap| gap.measured(&mut gathered)).collect(),
            diagnostics: diagnostics.into_iter().chain(exploration.notes).collect(),
        };
        for (id, text) in exploration.features {
            let (name, all) = (text.trim_matches('`').to_owned(), gathered.features.remove(&id).unwrap_or_default());
            let written = (all.len() == 1).then_some(text);
            // A whole number that the policy lists, such as an income, may well differ on every row.
            let is_trusted = |series: &Series| exploration.lists_features && matches!(series, Series::Numbers(_));
            if let [only] = &all[..]
                && !is_trusted(only)
                && only.identifies_rows()
            {
                let message = format!("`{name}` differs on every row, so it was left out as an identifier");
                study.diagnostics.push(Diagnostic::note("identifier", message));
                continue;
            }
            study.features.extend(all.into_iter().map(|series| Feature {
                written: written.clone(),
                name: name.clone(),
                series,
            }));
        }
        Ok(study)
    }

    /// A row's place in the data.
    #[inline]
    fn position(&self, row: usize) -> usize {
        self.positions.as_ref().map_or(row, |positions| positions[row] as usize)
    }

    /// The total frequency of some rows.
    fn copies(&self, rows: impl Iterator<Item = usize>) -> f64 {
        rows.map(|row| self.frequencies.at(row)).sum()
    }
}
