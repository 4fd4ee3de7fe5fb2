//! Looks for where a gap comes from, and mends training data. Both hold the columns that they need in memory.

mod clusters;
mod conditions;
mod gaps;
mod proxies;
pub mod repair;
mod rewrite;
pub mod scan;
mod segments;

use indexmap::IndexSet;

use crate::check::node::Dataset;
use crate::check::row::{Row, RowId};
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::{Accumulator, Series, Settings, evaluate_on};
use crate::plan::{Kept, Plan};
use crate::{Policy, text};
use gaps::Gap;
pub(crate) use rewrite::table_format;

/// More groups than this are too many to compare inside a segment, so the largest are used.
const MOST_GROUPS: usize = 32;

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

/// Rows divided by some columns. The largest group comes first.
struct Grouping {
    names: Vec<String>,
    /// Each row's group, unless that is not among the largest.
    of_row: Vec<Option<u8>>,
    /// The same for all groups.
    all: Vec<u32>,
    labels: Vec<String>,
    /// For each group, whether none of its labels is missing.
    is_known: Vec<bool>,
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

/// The gathered series, by expression.
struct Gathered(indexmap::IndexMap<Kept, Vec<Series>>);

impl Gathered {
    fn series(&self, id: RowId) -> &Series {
        &self.0[&Kept::Feature(id)][0]
    }

    /// With 0 where a value is missing, as a kept number has.
    fn numbers(&self, kept: Kept) -> Vec<f64> {
        match &self.0[&kept][0] {
            Series::Numbers(values) => values.clone(),
            Series::Labels { codes, .. } => vec![0.0; codes.len()],
        }
    }

    fn grouping(&self, columns: &[(RowId, String)], rows: usize) -> Grouping {
        let columns_of = || {
            columns.iter().filter_map(|(id, _)| {
                if let Series::Labels { codes, labels } = self.series(*id) { Some((codes, labels)) } else { None }
            })
        };
        let (mut sizes, mut all) =
            (indexmap::IndexMap::<Vec<u32>, usize, foldhash::fast::RandomState>::default(), Vec::with_capacity(rows));
        let (codes, mut key): (Vec<_>, Vec<u32>) = (columns_of().map(|(codes, _)| codes).collect(), Vec::new());
        for row in 0..rows {
            key.splice(.., codes.iter().map(|codes| codes[row]));
            let group = sizes.get_index_of(&key).unwrap_or_else(|| sizes.insert_full(key.clone(), 0).0);
            sizes[group] += 1;
            all.push(group as u32);
        }
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &group)| rank[group] = place as u32);
        all.iter_mut().for_each(|group| *group = rank[*group as usize]);
        let keys: Vec<&Vec<u32>> = sizes.keys().collect();
        let label = |&group: &usize| {
            let labels = columns_of()
                .zip(keys[group])
                .map(|((_, labels), &code)| labels[code as usize].as_deref().unwrap_or(text::MISSING));
            labels.collect::<Vec<_>>().join(", ")
        };
        Grouping {
            names: columns.iter().map(|(_, name)| name.clone()).collect(),
            of_row: all.iter().map(|&group| ((group as usize) < MOST_GROUPS).then_some(group as u8)).collect(),
            labels: order.iter().map(label).collect(),
            is_known: order
                .iter()
                .map(|&group| columns_of().zip(keys[group]).all(|((_, labels), &code)| labels[code as usize].is_some()))
                .collect(),
            all,
        }
    }
}

impl Study {
    fn read(policy: &Policy, source: &Source, settings: &Settings) -> Result<Study, Error> {
        let (graph, exploration) = crate::check::explore(&policy.program, source.headers())?;
        let mut plan = Plan::new(graph);
        // The same faults in the data that would stop a check stop this.
        let mut counts = plan.accumulator();
        counts.read(source, settings)?;
        let diagnostics = counts.finish(settings)?.diagnostics;

        let origin = plan.graph.rules[0].span.clone();
        let mut labelled =
            |(id, name): &(RowId, String)| (plan.graph.rows.add(Row::ToLabel(*id), &origin), name.clone());
        let protected: Vec<(RowId, String)> = exploration.protected.iter().map(&mut labelled).collect();
        let planned = gaps::plan(
            &mut plan.graph,
            exploration.truth.filter(|_| !exploration.has_predictions).map(|truth| (truth, &protected[..])),
        );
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
        let mut rows = Accumulator::new(&plan, Dataset::Current, &scan);
        rows.read(source, settings)?;
        rows.usable()?;
        let mut gathered = Gathered(kept.into_iter().zip(rows.into_series()).collect());

        let positions = gathered.numbers(Kept::Position);
        let or_ones =
            |id: Option<RowId>| id.map_or(vec![1.0; positions.len()], |id| gathered.numbers(Kept::Number(id)));
        let mut weights_left_out = Vec::new();
        if let Some(weight) = exploration.weight.filter(|_| graph.filter.or(graph.frequency).is_some()) {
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
                .iter()
                .map(|column| gathered.grouping(std::slice::from_ref(column), positions.len()))
                .collect(),
            intersection: gathered.grouping(&protected, positions.len()),
            favored: truth.map(|truth| {
                gathered.numbers(Kept::Number(truth)).iter().map(|&x| (x == 1.0) != graph.labels.adverse).collect()
            }),
            gaps: planned.into_iter().filter_map(|gap| gap.measured(&gathered, positions.len())).collect(),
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
