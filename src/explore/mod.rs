//! Looks for where a gap comes from, and mends training data. Both hold the columns that they need in memory.

mod clusters;
mod conditions;
mod gaps;
mod grouping;
mod proxies;
pub mod repair;
mod rewrite;
pub mod scan;
mod segments;

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::Policy;
use crate::check::node::Dataset;
use crate::check::row::{Row, RowId};
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Series, Settings, evaluate_on};
use crate::plan::{Kept, Plan};
use gaps::Gap;
use grouping::{Gathered, Grouping, MOST_GROUPS};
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
    /// Each row's place in the data.
    positions: Vec<f64>,
    frequencies: Vec<f64>,
    weights: Vec<f64>,
    /// The place and weight of each row that the policy does not keep, if rows have weights.
    weights_left_out: Vec<(u64, f64)>,
    features: Vec<Feature>,
    /// Each protected column alone.
    protected: Vec<Grouping>,
    intersection: Grouping,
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
        let diagnostics = counts.finish(settings)?.diagnostics;

        let origin = plan.graph.rules[0].span.clone();
        let mut labelled =
            |(id, name): &(RowId, String)| (plan.graph.rows.add(Row::ToLabel(*id), &origin), name.clone());
        let protected: Vec<(RowId, String)> = exploration.protected.iter().map(&mut labelled).collect();
        let mut planned = gaps::plan(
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
        let kept: IndexSet<Kept> =
            labels.map(Kept::Feature).chain(numbers.map(Kept::Number)).chain([Kept::Position]).collect();
        let scan = plan.gathering(kept.iter().copied().collect());
        let mut rows = plan.accumulator_of(Dataset::Current, &scan);
        rows.read(source, settings)?;
        rows.usable()?;
        let mut gathered = Gathered(kept.into_iter().zip(rows.into_series()).collect());

        let positions = gathered.numbers(Kept::Position);
        let or_ones =
            |id: Option<RowId>| id.map_or(vec![1.0; positions.len()], |id| gathered.numbers(Kept::Number(id)));
        let mut weights_left_out = Vec::new();
        if let Some(weight) =
            exploration.weight.filter(|_| repair.is_some() && graph.filter.or(graph.frequency).is_some())
        {
            let (mut kept, mut places) = (positions.iter().peekable(), 0..);
            source.each_requested(&plan.request(&scan), |batch| {
                let weights = evaluate_on(graph, &batch, &[weight])?[0].numbers();
                let rows = weights.iter().zip(&mut places).map(|(&weight, place)| (place, weight));
                weights_left_out.extend(rows.filter(|&(place, _)| kept.next_if(|&&own| own as u64 == place).is_none()));
                Ok::<(), Error>(())
            })?;
        }
        let mut study = Study {
            weights_left_out,
            frequencies: or_ones(graph.frequency),
            weights: or_ones(exploration.weight),
            features: Vec::new(),
            protected: protected
                .par_iter()
                .map(|column| gathered.grouping(std::slice::from_ref(column), positions.len()))
                .collect(),
            intersection: gathered.grouping(&protected, positions.len()),
            favored: truth.map(|truth| {
                gathered.numbers(Kept::Number(truth)).iter().map(|&x| (x == 1.0) != graph.labels.adverse).collect()
            }),
            gaps: planned.into_par_iter().filter_map(|gap| gap.measured(&gathered, positions.len())).collect(),
            diagnostics: diagnostics.into_iter().chain(exploration.notes).collect(),
            positions,
        };
        for (id, text) in exploration.features {
            let (name, all) =
                (text.trim_matches('`').to_owned(), gathered.0.swap_remove(&Kept::Feature(id)).unwrap_or_default());
            let written = (all.len() == 1).then_some(text);
            let useful = all.into_iter().filter(|series| written.is_none() || !series.identifies_rows());
            study.features.extend(useful.map(|series| Feature {
                written: written.clone(),
                name: name.clone(),
                series,
            }));
        }
        Ok(study)
    }

    fn rows(&self) -> usize {
        self.positions.len()
    }
}
