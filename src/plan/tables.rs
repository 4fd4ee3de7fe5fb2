//! The tables of cells that rules are computed from, and which rules can share one.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{DATASETS, ItemPlan};
use crate::check::Graph;
use crate::check::arena::Shared;
use crate::check::node::{Leaf, Measure, NodeId, Relative, Space};
use crate::check::row::{Kind, Literal, Reading, Row, RowId, Rows};
use crate::syntax::ast::{Level, Role};

/// A per-row number: the product of a weight and a value, each 1 if absent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    pub weight: Option<RowId>,
    pub value: Option<RowId>,
}

/// Something that a table keeps for every row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kept {
    Number(RowId),
    Feature(RowId),
    /// The row's place in the data.
    Position,
}

/// Rows are counted into one cell for each combination of the values of `keys`.
#[derive(Clone, Default)]
pub struct TablePlan {
    /// Conditions and labels.
    pub keys: Vec<RowId>,
    pub sums: Vec<Quantity>,
    /// Each is a value whose weighted mean and variance are kept.
    pub spreads: Vec<Quantity>,
    /// Whether the co-moments of the sums are kept, for intervals.
    pub joint: bool,
    pub kept: Vec<Kept>,
    /// Expressions of the keys, which are evaluated once for each cell.
    pub formulas: Vec<RowId>,
    /// The populations that are searched for neighbours: their `where`, their `per` and the features.
    searches: HashSet<(Vec<RowId>, Vec<RowId>, Space)>,
}

/// How a leaf is read from a table.
pub struct LeafPlan {
    /// What each cell contributes to a sum is `formula` times its sum of `quantity`.
    pub formula: Option<RowId>,
    pub quantity: Quantity,
    /// Formulas that must not be missing on a row that the leaf uses, each with the value that it stands for.
    pub required: Vec<(RowId, RowId)>,
    /// Formulas that may be missing, though not for a cell that could not be read.
    pub readable: Vec<RowId>,
    /// The filters that read only `by` columns, and so remove groups rather than empty them.
    pub group_filters: Vec<RowId>,
    /// The filters that choose rows by something other than their truth or their group.
    pub case_filters: Vec<RowId>,
    /// The ways in which its predictions may turn out to be all the same.
    pub uniform: Vec<Uniform>,
    /// The formulas that say whether the prediction is some one class among several.
    pub predicted_classes: Vec<RowId>,
    /// The score or the predicted quantity, if that is all it adds up for each group. A gate keeps its spread.
    pub output: Option<Quantity>,
}

/// A test of whether a prediction is the same on all rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniform {
    /// This key has one value.
    Key(RowId),
    /// This key is true on all rows. A prediction read as a number is a classification if it is all 0 or all 1.
    True(RowId),
}

impl TablePlan {
    /// The row expressions that it reads.
    pub fn expressions(&self) -> impl Iterator<Item = RowId> {
        let quantities = self.sums.iter().chain(&self.spreads).flat_map(|q| q.weight.into_iter().chain(q.value));
        let kept = self.kept.iter().filter_map(|kept| match kept {
            Kept::Number(id) | Kept::Feature(id) => Some(*id),
            Kept::Position => None,
        });
        self.keys.iter().copied().chain(quantities).chain(kept)
    }

    fn add_formula(&mut self, rows: &Rows, formula: RowId) {
        self.keys.extend(rows.keys_of(formula).into_iter().flatten());
        self.formulas.push(formula);
    }

    fn add_sum(&mut self, quantity: Quantity) {
        self.sums.extend((quantity.weight.is_some() || quantity.value.is_some()).then_some(quantity));
    }

    fn tidy(&mut self) {
        fn tidy<T: Ord>(list: &mut Vec<T>) {
            list.sort();
            list.dedup();
        }
        tidy(&mut self.keys);
        tidy(&mut self.sums);
        tidy(&mut self.spreads);
        tidy(&mut self.kept);
        tidy(&mut self.formulas);
    }

    /// Whether another's cells are sums of this one's, so that sharing costs nothing, or they share a search.
    fn can_serve(&self, other: &TablePlan) -> bool {
        let moments_fit =
            !(self.joint || other.joint) || self.sums == other.sums || self.sums.is_empty() || other.sums.is_empty();
        other.searches.iter().any(|search| self.searches.contains(search))
            || moments_fit && other.keys.iter().all(|key| self.keys.binary_search(key).is_ok())
    }

    fn absorb(&mut self, other: TablePlan) {
        self.keys.extend(other.keys);
        self.sums.extend(other.sums);
        self.spreads.extend(other.spreads);
        self.kept.extend(other.kept);
        self.formulas.extend(other.formulas);
        self.searches.extend(other.searches);
        self.joint |= other.joint;
        self.tidy();
    }
}

impl Rows {
    /// The conditions and labels that fix an expression's value, or `None` if it reads a number.
    pub fn keys_of(&self, id: RowId) -> Option<Vec<RowId>> {
        let is_key = |id: RowId| match self[id] {
            Row::Role(..) | Row::Not(_) | Row::Class(..) | Row::Flag(_) => false,
            _ => matches!(self.kind(id), Kind::Flag | Kind::Label),
        };
        let mut reads_number = false;
        let reached = self.reach_through([id], |id| {
            reads_number |= matches!(self[id], Row::Column(_) | Row::Flip(..))
                || matches!(self[id], Row::ToNumber(x) if self.kind(x) == Kind::Label);
            if is_key(id) { Vec::new() } else { self[id].inputs() }
        });
        (!reads_number).then(|| reached.into_iter().filter(|&id| is_key(id)).collect())
    }

    /// Whether an expression reads no column but through these.
    fn reads_only(&self, id: RowId, by: &[RowId]) -> bool {
        let is_given = |id: RowId| by.iter().any(|&by| self.unlabelled(by) == id);
        let reached = self.reach_through([id], |id| if is_given(id) { Vec::new() } else { self[id].inputs() });
        reached.into_iter().all(|id| is_given(id) || !matches!(self[id], Row::Column(_)))
    }

    fn case_filters(&self, leaf: &Leaf) -> Vec<RowId> {
        let roles =
            self.reach(leaf.row_inputs()).into_iter().filter(|&id| matches!(self[id], Row::Role(Role::Truth, ..)));
        let truths: Vec<usize> = self.columns(roles).collect();
        // That the truth is known says nothing of what it is.
        let inputs = |id: RowId| if matches!(self[id], Row::IsMissing(_)) { Vec::new() } else { self[id].inputs() };
        let reads_truth = |filter: RowId| {
            self.reach_through([filter], inputs)
                .into_iter()
                .any(|id| matches!(self[id], Row::Column(column) if truths.contains(&column)))
        };
        leaf.filters
            .iter()
            .copied()
            .filter(|&filter| !reads_truth(filter) && !self.reads_only(filter, &leaf.by))
            .collect()
    }

    fn is_output(&self, id: RowId) -> bool {
        match self[id] {
            Row::ToNumber(x) | Row::Within(_, x) => self.is_output(x),
            ref row => matches!(row, Row::Role(Role::Score | Role::Prediction, ..)),
        }
    }

    pub fn present(&mut self, id: RowId) -> RowId {
        self.add(Row::Present(id), &self.origin(id).clone())
    }
}

fn plan_leaf(rows: &mut Rows, leaf: &Leaf) -> LeafPlan {
    let mut required = Vec::new();
    for value in leaf.arguments().into_iter().chain(leaf.weight) {
        required.push((if rows.keys_of(value).is_some() { value } else { rows.present(value) }, value));
    }
    let computed = leaf.space().into_iter().flat_map(|space| space.features.iter().flatten());
    let computed: Vec<RowId> =
        computed.copied().filter(|&id| !matches!(rows[rows.unlabelled(id)], Row::Column(_))).collect();
    let (formula, value) = match leaf.measure {
        Measure::Sum(x) if rows.keys_of(x).is_some() => (Some(x), None),
        Measure::Sum(x) | Measure::Variance(x) => (None, Some(x)),
        _ => (None, None),
    };
    LeafPlan {
        uniform: if leaf.dataset == DATASETS[0] { uniform_tests(rows, leaf.row_inputs()) } else { Vec::new() },
        predicted_classes: predicted_classes(rows, leaf),
        output: value
            .filter(|&value| !leaf.by.is_empty() && rows.is_output(value))
            .map(|_| Quantity { weight: None, value }),
        formula,
        quantity: Quantity { weight: leaf.weight, value },
        required,
        readable: computed.into_iter().map(|feature| rows.present(feature)).collect(),
        case_filters: rows.case_filters(leaf),
        group_filters: leaf
            .filters
            .iter()
            .copied()
            .filter(|&f| !leaf.by.is_empty() && rows.reads_only(f, &leaf.by))
            .collect(),
    }
}

/// Adds what a leaf needs to its table.
fn provide(table: &mut TablePlan, graph: &Graph, leaf: &Leaf, plan: &LeafPlan, sampled: bool) {
    table.keys.extend(leaf.by.iter().map(|&by| graph.rows.unmarked(by)));
    table.keys.extend(plan.uniform.iter().map(|&(Uniform::Key(key) | Uniform::True(key))| key));
    let formulas = plan.required.iter().map(|(formula, _)| formula).chain(&plan.readable).chain(&leaf.filters);
    formulas.chain(&plan.predicted_classes).for_each(|&formula| table.add_formula(&graph.rows, formula));
    let Quantity { weight, value } = plan.quantity;
    let number = match &leaf.measure {
        Measure::Rows | Measure::Sum(_) => None,
        // An interval needs each row's distance from a mean that is known only at the end.
        Measure::Variance(x) => sampled.then_some(*x),
        Measure::Relative(Relative::Neighbours { space, outcome, .. }) => {
            table
                .kept
                .extend(graph.features(space).iter().map(|&feature| Kept::Feature(feature)).chain([Kept::Position]));
            Some(*outcome).filter(|&outcome| graph.rows.kind(outcome) == Kind::Number)
        }
        Measure::Relative(
            Relative::RocAuc { score, .. }
            | Relative::AveragePrecision { score, .. }
            | Relative::BiasScore { score, .. }
            | Relative::ScoringRate { score, .. },
        ) => Some(*score),
    };
    table.kept.extend(number.map(Kept::Number));
    match leaf.measure {
        Measure::Variance(_) => table.spreads.push(plan.quantity),
        _ => table.add_sum(plan.quantity),
    }
    table.add_sum(Quantity { weight, value: None });
    if sampled {
        table.add_sum(Quantity { weight: None, value });
    }
}

/// The tests of each prediction of classification that these expressions read.
fn uniform_tests(rows: &mut Rows, roots: Vec<RowId>) -> Vec<Uniform> {
    let mut tests = BTreeSet::new();
    for id in rows.reach(roots) {
        let Row::Role(Role::Prediction, reading, value) = rows[id] else { continue };
        match reading {
            Reading::Quantity => {}
            Reading::Classes(_) => _ = tests.insert(Uniform::Key(rows.classifying_key(value))),
            Reading::Plain => {
                let origin = rows.origin(value).clone();
                let labels = ["0", "1"].map(|label| Literal::new(label, false));
                tests.extend(labels.map(|label| Uniform::True(rows.add(Row::Is(value, label), &origin))));
            }
        }
    }
    tests.into_iter().collect()
}

fn predicted_classes(rows: &Rows, leaf: &Leaf) -> Vec<RowId> {
    let class = |id| match rows[id] {
        Row::Role(Role::Prediction, _, value) if matches!(rows[value], Row::Class(..)) => Some(value),
        _ => None,
    };
    rows.reach(leaf.arguments()).into_iter().filter_map(class).collect()
}

type Layout = ([Vec<TablePlan>; 2], Vec<Vec<ItemPlan>>, HashMap<NodeId, LeafPlan>);

pub fn lay_out(graph: &mut Graph, valid_frequency: Option<RowId>) -> Layout {
    let (mut leaves, mut items, mut needs) = (HashMap::new(), Vec::new(), Vec::new());
    for index in 0..graph.rules.len() {
        items.push(Vec::new());
        for item in 0..graph.rules[index].items.len() {
            let nodes = graph.nodes.reach(graph.rules[index].items[item].roots());
            let own: Vec<(NodeId, &Leaf)> = graph.nodes.leaves(nodes).collect();
            for &(id, leaf) in &own {
                leaves.entry(id).or_insert_with(|| plan_leaf(&mut graph.rows, leaf));
            }
            for dataset in DATASETS {
                let own: Vec<_> = own
                    .iter()
                    .filter(|(_, leaf)| leaf.dataset == dataset)
                    .map(|&(id, leaf)| (leaf, &leaves[&id]))
                    .collect();
                if dataset == DATASETS[0] || !own.is_empty() {
                    needs.push((index, item, dataset as usize, needs_of(graph, index, &own)));
                }
            }
            items[index].push(ItemPlan { tables: [None, None] });
        }
    }

    let mut all_rows = TablePlan::default();
    graph.filter.into_iter().chain(valid_frequency).for_each(|formula| all_rows.add_formula(&graph.rows, formula));
    all_rows.tidy();
    let mut tables = [vec![all_rows.clone()], vec![all_rows]];
    needs.sort_by_key(|(.., needs)| (needs.searches.is_empty(), std::cmp::Reverse(needs.keys.len())));
    for (rule, item, dataset, needs) in needs {
        let tables = &mut tables[dataset];
        let shared = (1..tables.len()).find(|&table| tables[table].can_serve(&needs));
        items[rule][item].tables[dataset] = Some(shared.unwrap_or(tables.len()));
        match shared {
            Some(table) => tables[table].absorb(needs),
            None => tables.push(needs),
        }
    }
    (tables, items, leaves)
}

/// The table that one item would have to itself.
fn needs_of(graph: &Graph, rule: usize, leaves: &[(&Leaf, &LeafPlan)]) -> TablePlan {
    let (rule, mut table) = (&graph.rules[rule], TablePlan::default());
    table.keys.extend(rule.per.iter().map(|&per| graph.rows.unmarked(per)));

    rule.filters.iter().for_each(|&filter| table.add_formula(&graph.rows, filter));
    for (leaf, plan) in leaves {
        provide(&mut table, graph, leaf, plan, rule.confidence.is_some());
        table.spreads.extend(plan.output.filter(|_| rule.level != Level::Report));
        table.searches.extend(leaf.space().map(|space| (rule.filters.clone(), rule.per.clone(), space.clone())));
    }
    if table.kept.is_empty() {
        table.joint = rule.confidence.is_some() && !table.sums.is_empty();
    } else {
        let weights = leaves.iter().filter_map(|(leaf, _)| leaf.weight).chain(graph.frequency);
        let values = table.sums.iter().filter_map(|sum| sum.value).filter(|_| rule.confidence.is_some());
        table.kept.extend(weights.chain(values).map(Kept::Number).collect::<Vec<_>>());
    }
    table.tidy();
    table
}
