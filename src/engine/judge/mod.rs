//! From the counts to the outcome: first what is wrong with the data, then each rule's values and verdict.

mod absentees;
mod aggregates;
mod breakdown;
mod catalog;
mod floors;
mod individual;
mod interval;
mod label_faults;
mod leaves;
mod partition;
mod points;
mod ranks;
mod reasons;
mod results;
mod row_faults;
mod scarcity;
mod search;
mod sheet;
mod size_faults;
mod stratum;
mod summary;
mod suspicions;
mod tension;
mod unearned;
mod unusual;
mod vacuity;

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use jiff::civil::Date;
use rayon::prelude::*;

use super::scan::{Accumulator, State};
use crate::check::node::Dataset;
use crate::check::row::RowId;
use crate::check::{Graph, Item, Rule};
use crate::diagnostic::{Diagnostic, Error, settle};
use crate::outcome::{FileSummary, Group, Outcome, Verdict};
use crate::plan::{DATASETS, ItemPlan, Plan};
use crate::syntax::ast::Level;

use catalog::Catalog;
use partition::Partition;
use search::{Search, SearchKey};
use sheet::Sheet;
use stratum::Population;

/// What a check needs to know besides the policy and the rows.
#[derive(Clone, Default)]
pub struct Settings<'a> {
    /// The day against which waivers are held. Today (UTC) if `None`.
    pub as_of: Option<Date>,
    /// How many rows each rule of individual fairness may show.
    pub explain_rows: usize,
    /// Told the name of the work in hand, and each further share of it that is done.
    pub progress: Option<&'a Progress<'a>>,
}

/// Takes the name of some work and a further share of it that is done.
pub type Progress<'a> = dyn Fn(&'static str, f64) + Sync + 'a;

impl Settings<'_> {
    fn day(&self) -> Date {
        self.as_of.unwrap_or_else(crate::outcome::evidence::today)
    }

    pub(crate) fn advance(&self, work: &'static str, share: f64) {
        self.progress.iter().for_each(|progress| progress(work, share));
    }
}

/// Everything that rules are judged from.
struct Run<'a> {
    plan: &'a Plan,
    graph: &'a Graph,
    states: [Option<&'a State>; 2],
    files: [&'a [FileSummary]; 2],
    settings: &'a Settings<'a>,
    today: Date,
    catalog: Catalog,
    sheets: [Vec<Sheet<'a>>; 2],
    searches: OnceLock<IndexMap<SearchKey, Search>>,
}

pub fn judge(current: &Accumulator, baseline: Option<&Accumulator>, settings: &Settings) -> Result<Outcome, Error> {
    let plan = current.plan;
    if let (Some(error), None) = (plan.needs_baseline(), baseline) {
        return Err(error.into());
    }
    if let Some(error) = plan.needs_model().filter(|_| !current.has_model && current.state.rows > 0) {
        return Err(error.into());
    }
    [current].into_iter().chain(baseline).try_for_each(Accumulator::usable)?;
    let run = Run::new(plan, [Some(current), baseline], settings);
    let mut diagnostics = plan.graph.warnings.clone();
    // Each kind of fault can cause the next, so the first kind that is found is the one reported.
    let stages: [&dyn Fn(Dataset) -> Vec<Diagnostic>; 4] = [
        &|dataset| run.label_faults(dataset).into_iter().chain(run.too_many_groups(dataset)).collect(),
        &|dataset| run.empty(dataset).map_or_else(|| run.literal_faults(dataset), |empty| vec![empty]),
        &|dataset| run.stray_faults(dataset).collect(),
        &|dataset| run.row_faults(dataset).into_iter().chain(run.extreme_weights(dataset)).collect(),
    ];
    for stage in stages {
        let own = stage(Dataset::Current);
        let of_baseline = baseline.into_iter().flat_map(|_| stage(Dataset::Baseline));
        let of_baseline = of_baseline.filter(|fault| own.iter().all(|own| own.message != fault.message));
        diagnostics.extend(own.iter().cloned().chain(of_baseline.map(in_the_baseline)));
        diagnostics = settle(diagnostics)?;
    }
    let searches = run.search_all();
    diagnostics.extend(searches.values().flat_map(Search::diagnostics).chain(run.reference_faults()));
    diagnostics = settle(diagnostics)?;
    run.searches.get_or_init(|| searches);

    let (rules, warnings): (Vec<_>, Vec<_>) =
        plan.graph.rules.par_iter().zip(&plan.items).map(|(rule, items)| run.rule(rule, items)).unzip();
    diagnostics.extend(
        warnings.into_iter().flatten().chain(run.catalog.notes.clone()).chain(tension::note(&plan.graph, &rules)),
    );
    diagnostics.extend(run.suspicions(&rules));
    let gates = || rules.iter().filter(|rule| rule.level == Level::Require).filter_map(|rule| rule.verdict);
    let verdict =
        Verdict::worst(gates().map(|verdict| if verdict == Verdict::Waived { Verdict::Pass } else { verdict }));
    let (verdict, data) = (verdict.unwrap_or(Verdict::None), Some(run.summary()));
    Ok(Outcome {
        schema: Outcome::SCHEMA,
        verdict,
        rules,
        diagnostics: settle(diagnostics)?,
        data,
        definitions: plan.graph.definitions.clone(),
        policies: plan.graph.files.clone(),
        evidence: None,
    })
}

fn in_the_baseline(fault: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("in the baseline, {}", fault.message), ..fault }
}

/// Whether the rows so far already make more groups than a call may have.
pub fn has_too_many_groups(accumulator: &Accumulator) -> bool {
    let sides = DATASETS.map(|dataset| (dataset == accumulator.dataset).then_some(accumulator));
    !Run::new(accumulator.plan, sides, &Settings::default()).too_many_groups(accumulator.dataset).is_empty()
}

impl<'a> Run<'a> {
    fn new(plan: &'a Plan, sides: [Option<&'a Accumulator>; 2], settings: &'a Settings<'a>) -> Self {
        let (graph, states) = (&plan.graph, sides.map(|side| side.map(|side| &side.state)));
        let catalog = Catalog::new(plan, states);
        let sheets = [0, 1].map(|side| {
            let tables = plan.scans[side]
                .iter()
                .zip(states[side])
                .flat_map(|(scan, state)| scan.tables.iter().zip(&state.tables));
            tables
                .enumerate()
                .map(|(index, (plan, table))| Sheet::new(graph, &catalog, side, index, plan, table))
                .collect()
        });
        let files = sides.map(|side| side.map_or(&[][..], |side| &side.files));
        Run { plan, graph, states, files, settings, today: settings.day(), catalog, sheets, searches: OnceLock::new() }
    }

    fn items(&self) -> impl Iterator<Item = (&'a Rule, &'a Item, &'a ItemPlan)> + use<'a> {
        let rules = self.graph.rules.iter().zip(&self.plan.items);
        rules.flat_map(|(rule, plans)| rule.items.iter().zip(plans).map(move |(item, plan)| (rule, item, plan)))
    }

    fn sheets_of(&self, item: &ItemPlan) -> [Option<&Sheet<'a>>; 2] {
        [0, 1].map(|side| self.sheets[side].get(item.tables[side]?))
    }

    fn keys(&self, columns: &[RowId]) -> Vec<RowId> {
        columns.iter().map(|&column| self.graph.rows.unmarked(column)).collect()
    }

    /// Gives the labels of each part of a partition by these columns.
    fn labeller<'s>(
        &'s self,
        rule: &Rule,
        columns: &[RowId],
        partition: &'s Partition,
    ) -> impl Fn(usize) -> Group + use<'s, 'a> {
        let labels: Vec<_> = self.keys(columns).into_iter().map(|key| &self.catalog.labels(key).shown).collect();
        let columns: Arc<[Arc<str>]> = columns.iter().map(|column| rule.names[column].clone()).collect();
        move |part| Group {
            columns: columns.clone(),
            labels: partition.key(part).zip(&labels).map(|(rank, shown)| shown.get(rank as usize).cloned()).collect(),
        }
    }

    /// A rule's strata, in order. Without `per` there is one, even if it has no rows.
    fn populations(&'a self, rule: &Rule, item: &ItemPlan) -> Vec<Population<'a>> {
        let sheets = self.sheets_of(item);
        let cells = sheets.map(|sheet| sheet.map_or_default(|sheet| sheet.population(rule)));
        let strata = Partition::new(sheets, [&cells[0], &cells[1]], &self.keys(&rule.per));
        let label = self.labeller(rule, &rule.per, &strata);
        let mut populations: Vec<_> =
            (0..strata.len).map(|part| Population { per: label(part), sheets, cells: Default::default() }).collect();
        for (side, cells) in cells.iter().enumerate() {
            cells
                .iter()
                .zip(&strata.parts[side])
                .for_each(|(&cell, &part)| populations[part as usize].cells[side].push(cell));
        }
        populations
    }
}
