//! Decides what one pass over the data must count, so that every rule can be judged from the counts.

mod census;
mod describe;
mod request;
mod tables;

use std::collections::{BTreeSet, HashMap};

use crate::check::Graph;
use crate::check::arena::Shared;
use crate::check::node::{Dataset, NodeId, Space};
use crate::check::row::{Kind, Row, RowId};
use crate::diagnostic::Diagnostic;
pub use census::{CensusPlan, Purpose};
pub use request::{ColumnRequest, Usage};
pub use tables::{Kept, LeafPlan, Quantity, TablePlan, Uniform};

pub const DATASETS: [Dataset; 2] = [Dataset::Current, Dataset::Baseline];

/// A policy bound to the columns of one table.
pub struct Plan {
    pub(crate) graph: Graph,
    /// Tells it from any plan of another policy or table.
    pub(crate) hash: String,
    /// What to do with each data set, if anything reads it.
    pub(crate) scans: [Option<Scan>; 2],
    /// By rule, then by item.
    pub(crate) items: Vec<Vec<ItemPlan>>,
    pub(crate) leaves: HashMap<NodeId, LeafPlan>,
    /// The formula that is missing where the frequency is at fault.
    pub(crate) valid_frequency: Option<RowId>,
}

/// One pass over one data set.
pub struct Scan {
    pub columns: Vec<ScannedColumn>,
    /// The first counts all rows, and the others those that the policy's `where` keeps.
    pub tables: Vec<TablePlan>,
    pub censuses: Vec<CensusPlan>,
    /// The row expressions that it evaluates.
    pub expressions: usize,
}

pub struct ScannedColumn {
    pub column: usize,
    pub usage: Usage,
    /// Whether the policy uses it as a number anywhere, which makes `NA` missing.
    pub numeric: bool,
    /// Whether it is only ever a feature, and so may hold lists.
    pub only_a_feature: bool,
    /// Whether it is only changed for a model, so that counting has no use for it.
    pub only_flipped: bool,
}

pub struct ItemPlan {
    /// Its table in each scan.
    pub tables: [Option<usize>; 2],
}

impl Plan {
    pub(crate) fn new(mut graph: Graph) -> Plan {
        let valid_frequency = graph.frequency.map(|frequency| graph.rows.present(frequency));
        let (tables, items, leaves) = tables::lay_out(&mut graph, valid_frequency);
        let mut tables = tables.map(Some);
        let scans = DATASETS.map(|dataset| {
            let tables = tables[dataset as usize].take()?;
            (dataset == Dataset::Current || tables.len() > 1).then(|| scan(&graph, dataset, tables))
        });
        Plan { graph, hash: String::new(), scans, items, leaves, valid_frequency }
    }

    /// The names of the columns that batches must have.
    pub fn columns(&self) -> Vec<String> {
        self.columns_of(Dataset::Current)
    }

    /// Likewise for the batches of the baseline.
    pub fn baseline_columns(&self) -> Vec<String> {
        self.columns_of(Dataset::Baseline)
    }

    fn columns_of(&self, dataset: Dataset) -> Vec<String> {
        self.scans[dataset as usize].iter().flat_map(|scan| self.request(scan)).map(|column| column.name).collect()
    }

    /// The error to give if the policy reads a baseline and there is none.
    pub(crate) fn needs_baseline(&self) -> Option<Diagnostic> {
        let (nodes, roots) =
            (&self.graph.nodes, self.graph.rules.iter().flat_map(|rule| &rule.items).flat_map(|item| item.roots()));
        let (first, _) = nodes.leaves(nodes.reach(roots)).find(|(_, leaf)| leaf.dataset == Dataset::Baseline)?;
        let error = Diagnostic::error("needs-baseline", "this compares with a baseline, and none was given");
        Some(error.at(nodes.origin(first)).help("pass the earlier predictions with `--baseline DATA`"))
    }

    /// The expressions whose values come from the model.
    pub(crate) fn flips(&self) -> Vec<RowId> {
        let used =
            self.graph.rows.reach(self.scans[0].iter().flat_map(|scan| &scan.tables).flat_map(TablePlan::expressions));
        used.into_iter().filter(|&id| matches!(self.graph.rows[id], Row::Flip(..))).collect()
    }

    /// The error to give if the policy flips a column and there is no model.
    pub(crate) fn needs_model(&self) -> Option<Diagnostic> {
        let error = Diagnostic::error("needs-model", "this scores rows again, and no model was given")
            .at(self.graph.rows.origin(*self.flips().first()?));
        Some(error.help("pass a command that reads and writes CSV with `--model COMMAND`"))
    }

    /// A scan that only keeps these of each row, in order.
    pub(crate) fn gathering(&self, kept: Vec<Kept>) -> Scan {
        let mut table = TablePlan::default();
        table.kept = kept;
        let all_rows = self.scans[0].iter().map(|scan| scan.tables[0].clone());
        scan(&self.graph, Dataset::Current, all_rows.chain([table]).collect())
    }

    pub(crate) fn request(&self, scan: &Scan) -> Vec<ColumnRequest> {
        let request = |scanned: &ScannedColumn| ColumnRequest {
            name: self.graph.columns[scanned.column].name.clone(),
            usage: scanned.usage,
        };
        scan.columns.iter().map(request).collect()
    }
}

impl Graph {
    /// The columns that some of these expressions convert to numbers.
    pub fn numeric_columns(&self, expressions: impl Iterator<Item = RowId>) -> BTreeSet<usize> {
        unconverted_columns(
            self,
            expressions.filter_map(|id| if let Row::ToNumber(x) = self.rows[id] { Some(x) } else { None }),
        )
    }

    pub fn features<'a>(&'a self, space: &'a Space) -> &'a [RowId] {
        space.features.as_ref().unwrap_or(&self.default_features)
    }
}

fn scan(graph: &Graph, dataset: Dataset, tables: Vec<TablePlan>) -> Scan {
    let censuses = census::plan(graph, dataset);
    let roots = tables.iter().flat_map(TablePlan::expressions).chain(censuses.iter().map(|census| census.value));
    let roots: Vec<RowId> = roots.chain(graph.frequency).collect();
    let used = graph.rows.reach(roots.iter().copied());
    let counted = graph.rows.reach_through(roots, |id| graph.rows[id].counted_inputs());
    let counted: BTreeSet<usize> = counted.into_iter().filter_map(|id| graph.rows.as_column(id)).collect();
    let features: BTreeSet<RowId> = tables
        .iter()
        .flat_map(|table| &table.kept)
        .filter_map(|kept| if let Kept::Feature(id) = kept { Some(*id) } else { None })
        .collect();

    let read_by = |is_reader: &dyn Fn(&Row) -> bool| {
        let inputs = used.iter().filter(|&&id| is_reader(&graph.rows[id])).flat_map(|&id| graph.rows[id].inputs());
        unconverted_columns(graph, inputs)
    };
    let numbers = graph.numeric_columns(used.iter().copied());
    let labels = read_by(&|row| {
        matches!(row, Row::ToLabel(_) | Row::ToFlag(_) | Row::In(..) | Row::Is(..) | Row::SameLabel(..))
    });
    let (features, any) = (unconverted_columns(graph, features), read_by(&|_| true));
    let columns = graph.rows.columns(used.iter().copied()).map(|column| {
        let numeric = numbers.contains(&column);
        let usage = match (numeric, labels.contains(&column)) {
            (true, false) if !features.contains(&column) => Usage::Number,
            (false, true) => Usage::Label,
            _ => Usage::Any,
        };
        ScannedColumn {
            column,
            usage,
            numeric,
            only_a_feature: !any.contains(&column),
            only_flipped: !counted.contains(&column),
        }
    });
    Scan { columns: columns.collect(), tables, censuses, expressions: used.len() }
}

/// The columns whose cells reach these expressions as they are.
fn unconverted_columns(graph: &Graph, roots: impl IntoIterator<Item = RowId>) -> BTreeSet<usize> {
    let reached = graph.rows.reach_through(roots, |id| match graph.rows[id] {
        Row::Role(_, _, inner) => vec![inner],
        Row::If(_, a, b) if graph.rows.kind(id) == Kind::Cell => vec![a, b],
        _ => Vec::new(),
    });
    reached.into_iter().filter_map(|id| graph.rows.as_column(id)).collect()
}
