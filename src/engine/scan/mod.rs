//! One pass over the data: batches are counted into a state, and states merge.

pub(super) mod arrays;
pub(super) mod cause;
pub(super) mod census;
mod collapse;
mod count;
pub(super) mod frame;
pub(super) mod index;
mod key;
mod merge;
pub(super) mod profile;
pub(super) mod series;
mod slots;
mod spellings;
pub(super) mod table;
mod transfer;
pub(super) mod values;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::ArrowError;

use serde::{Deserialize, Serialize};

use crate::check::Graph;
use crate::check::node::Dataset;
use crate::check::row::RowId;
use crate::data::{FileSummary, Interner, headers_of};
use crate::diagnostic::Diagnostic;
use crate::plan::{Plan, Purpose, Scan};
use crate::{limits, text, vector};
use arrays::Missing;
use census::Census;
use count::Batch;
use frame::Frame;
pub(super) use spellings::Spellings;
use table::Table;

/// All that is known of the rows seen so far.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// Rows as stored, without their frequencies.
    pub rows: u64,
    pub spellings: Spellings,
    pub tables: Vec<Table>,
    pub censuses: Vec<Census>,
    /// How many values each row has, for each column of lists.
    pub widths: BTreeMap<usize, usize>,
    /// A column that could not be used, and why.
    pub unusable: Option<(usize, String)>,
    /// Whether the check is sure to end in an error, so that further rows are not counted.
    pub halted: bool,
}

/// The values of some expressions on one batch.
pub fn evaluate_on(
    graph: &Graph,
    batch: &RecordBatch,
    expressions: &[RowId],
) -> Result<Vec<values::Values>, ArrowError> {
    let (mut frame, headers, numbers) =
        (Frame::of(batch.num_rows(), []), headers_of(batch.schema_ref()), graph.numeric_columns(graph.rows.ids()));
    let headers = text::HeaderIndex::new(&headers);
    for column in graph.rows.columns(expressions.iter().copied()) {
        let name = &graph.columns[column].name;
        let place =
            headers.find(name).map_err(|_| ArrowError::SchemaError(format!("a batch lacks the column `{name}`")))?;
        frame.load(
            column,
            batch.column(place),
            &Missing { declared: &graph.labels.missing, numeric: numbers.contains(&column) },
        )?;
    }
    Ok(expressions.iter().map(|&id| frame.values(&graph.rows, id)).collect())
}

/// Takes record batches, and gives the outcome once it has had them all.
///
/// Accumulators of one plan can work on parts of a table side by side, and be merged.
pub struct Accumulator<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) dataset: Dataset,
    pub(super) state: State,
    /// The files that the rows came from, to say where a row is.
    pub(crate) files: Vec<FileSummary>,
    pub(crate) scan: &'p Scan,
    pub(crate) has_model: bool,
    frame: Frame,
    /// One for each column, for text that does not come as a dictionary.
    interners: Vec<Interner>,
    /// The size of table at which groups are next counted against their limit.
    next_count: usize,
    /// How many values each kept column is expected to reach.
    room: usize,
    /// That count takes the judge, which is a later stage.
    has_too_many_groups: fn(&Accumulator) -> bool,
    handed_over: merge::HandedOver,
}

impl<'p> Accumulator<'p> {
    pub(crate) fn new(
        plan: &'p Plan,
        dataset: Dataset,
        scan: &'p Scan,
        has_too_many_groups: fn(&Accumulator) -> bool,
    ) -> Self {
        let tables = scan.tables.iter().map(|_| Table::default()).collect();
        let state =
            State { tables, censuses: scan.censuses.iter().map(|_| Census::default()).collect(), ..State::default() };
        Self {
            plan,
            dataset,
            state,
            files: Vec::new(),
            scan,
            has_model: false,
            frame: Frame::default(),
            interners: scan.columns.iter().map(|_| Interner::default()).collect(),
            next_count: 5 * limits::GROUPS,
            room: 0,
            has_too_many_groups,
            handed_over: merge::HandedOver::default(),
        }
    }

    /// Whether the check is already sure to end in an error, so that reading further is of no use.
    pub fn is_halted(&self) -> bool {
        self.state.halted
    }

    /// Counts a batch. Its columns are found by name. A fault in the data is reported at the end.
    pub fn update(&mut self, batch: &RecordBatch) {
        self.update_given(batch, &[]);
    }

    /// Counts a batch, with the values of the expressions that come from a model.
    pub(crate) fn update_given(&mut self, batch: &RecordBatch, given: &[(RowId, values::Values)]) {
        self.has_model |= !given.is_empty();
        let headers = headers_of(batch.schema_ref());
        let index = LazyCell::new(|| text::HeaderIndex::new(&headers));
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for (place, scanned) in self.scan.columns.iter().enumerate() {
            let name = &self.plan.graph.columns[scanned.column].name;
            match if headers.get(place) == Some(name) { Ok(place) } else { index.find(name) } {
                Ok(index) => arrays.push(batch.column(index).clone()),
                Err(_) => return self.refuse(scanned.column, "a batch does not have it exactly once".into()),
            }
        }
        // Each expression holds a value for each row, so a large policy takes fewer rows at a time.
        let scan = self.scan;
        let step = ((4 << 20) / self.scan.expressions.max(1)).clamp(32, slots::MOST_ROWS);
        for start in (0..batch.num_rows()).step_by(step) {
            let len = step.min(batch.num_rows() - start);
            self.frame.start_batch(len);
            given.iter().for_each(|(id, values)| self.frame.give(*id, values.slice(start, len)));
            for (place, array) in arrays.iter().enumerate().filter(|&(place, _)| !scan.columns[place].only_flipped) {
                let array = self.interners[place].encoded(&array.slice(start, len));
                self.load(place, &array);
            }
            if !self.state.halted {
                self.count();
                self.check_limits();
            }
        }
    }

    /// The error for a column that could not be used, if there is one.
    pub(crate) fn usable(&self) -> Result<(), Diagnostic> {
        let Some((column, reason)) = &self.state.unusable else { return Ok(()) };
        let column = &self.plan.graph.columns[*column];
        Err(Diagnostic::error("bad-column", format!("the column `{}` cannot be used: {reason}", column.name))
            .at(&column.span))
    }

    fn refuse(&mut self, column: usize, reason: String) {
        self.state.unusable.get_or_insert((column, reason));
        self.state.halted = true;
    }

    fn load(&mut self, place: usize, array: &ArrayRef) {
        let (graph, scanned) = (&self.plan.graph, &self.scan.columns[place]);
        let missing = Missing { declared: &graph.labels.missing, numeric: scanned.numeric };
        match (self.frame.load(scanned.column, array, &missing), self.frame.lists(scanned.column)) {
            (Err(ArrowError::CastError(reason)), _) => self.refuse(scanned.column, reason),
            (Err(other), _) => self.refuse(scanned.column, other.to_string()),
            (Ok(()), Some(_)) if !scanned.only_a_feature => {
                self.refuse(scanned.column, "it holds lists, which can only be features".into())
            }
            (Ok(()), lists) if scanned.only_a_feature => {
                self.expect_width(scanned.column, lists.map_or(1, |(_, width)| width))
            }
            _ => {}
        }
    }

    fn expect_width(&mut self, column: usize, width: usize) {
        if width == 0 || *self.state.widths.entry(column).or_insert(width) != width {
            self.refuse(column, arrays::UNEVEN_LISTS.into());
        }
    }

    fn count(&mut self) {
        let (graph, State { spellings, tables, censuses, rows: seen, .. }) = (&self.plan.graph, &mut self.state);
        let (rows, frame) = (&graph.rows, &mut self.frame);
        // A row whose frequency is at fault counts once, so that it can be reported.
        let frequencies: Option<Vec<f64>> = graph
            .frequency
            .map(|id| frame.numbers(rows, id).iter().map(|&x| if x.is_nan() { 1.0 } else { x }).collect());
        let existing: Option<Vec<u8>> =
            frequencies.as_ref().map(|all| all.iter().map(|&x| u8::from(x > 0.0)).collect());
        let kept: Option<Vec<u8>> = match (graph.filter.map(|id| frame.flags(rows, id)), &existing) {
            (Some(flags), Some(existing)) => {
                Some(flags.iter().zip(existing).map(|(flag, exists)| flag & exists).collect())
            }
            (Some(flags), None) => Some(flags.iter().map(|flag| flag & 1).collect()),
            (None, existing) => existing.clone(),
        };
        let dropped = LazyCell::new(|| {
            let others = |kept| vector::map(kept, |kept: u8| kept ^ 1);
            kept.as_deref().map(|kept| {
                existing.as_deref().map_or_else(|| others(kept), |all| vector::zip(all, kept, |all, kept| all ^ kept))
            })
        });
        for (plan, census) in self.scan.censuses.iter().zip(censuses) {
            if census.is_open(plan) {
                let live = match plan.purpose {
                    Purpose::Literals { .. } => &existing,
                    Purpose::Dropped => &*dropped,
                    Purpose::Role(_) | Purpose::Sorted(_) => &kept,
                };
                census.update(plan, &frame.view(rows, plan.value), frame.len, live.as_deref());
            }
        }
        for (index, (plan, table)) in self.scan.tables.iter().zip(tables).enumerate() {
            let live = if index == 0 { existing.as_deref() } else { kept.as_deref() };
            Batch { rows, frame, spellings, offset: *seen, live, frequencies: frequencies.as_deref() }
                .count(plan, table);
        }
        *seen += frame.len as u64;
    }

    fn check_limits(&mut self) {
        let mut censuses = self.scan.censuses.iter().zip(&self.state.censuses);
        self.state.halted |=
            censuses.any(|(plan, census)| matches!(plan.purpose, Purpose::Role(_)) && census.is_overfull());
        let largest = self.state.tables.iter().map(Table::len).max().unwrap_or(0);
        // A group may have a few cells, so many labels are an earlier sign of too many groups than many cells are.
        let size = largest.max(5 * self.state.spellings.codes().min(largest));
        if size > self.next_count {
            self.next_count = 4 * size;
            self.state.halted |= (self.has_too_many_groups)(self);
        }
    }
}
