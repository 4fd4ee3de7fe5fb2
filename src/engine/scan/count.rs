//! Counts one batch into one table.

use arrow_buffer::ScalarBuffer;

use super::Spellings;
use super::frame::Frame;
use super::key::Key;
use super::slots::Slots;
use super::table::{FIRST_LABEL, MISSING, Table, feature_of};
use super::values::{Values, gather};
use crate::check::row::{Kind, Row, RowId, Rows};
use crate::ops::finite;
use crate::plan::{Kept, Quantity, TablePlan};
use crate::{text, vector};

/// The cell of a row that is not counted.
const SKIPPED: u32 = u32::MAX;

pub struct Batch<'a> {
    pub rows: &'a Rows,
    pub frame: &'a mut Frame,
    pub spellings: &'a mut Spellings,
    /// The position of its first row.
    pub offset: u64,
    /// 1 for each row to count, unless all are.
    pub live: Option<&'a [u8]>,
    pub frequencies: Option<&'a [f64]>,
}

impl Batch<'_> {
    pub fn count(&mut self, plan: &TablePlan, table: &mut Table) {
        let len = self.frame.len;
        let keys: Vec<Key> = plan.keys.iter().map(|&id| self.key(id)).collect();
        let slots = Slots::new(len, &keys, self.live);
        let (counts, mut firsts) = slots.tally();
        if let Some(live) = self.live {
            firsts.retain(|&row| live[row as usize] == 1);
        }
        let columns: Vec<Vec<u32>> = keys.iter().map(|key| key.codes(&firsts, self.spellings)).collect();
        let found = table.cells(plan, &columns, firsts.len(), |place| self.offset + u64::from(firsts[place]));
        let is_missing = |code| (MISSING..FIRST_LABEL).contains(&code);
        for (key, codes) in columns.iter().enumerate().filter(|(_, codes)| vector::any(codes, is_missing)) {
            for place in (0..codes.len()).filter(|&place| is_missing(codes[place])) {
                let cause = || self.frame.cause(self.rows, plan.keys[key], firsts[place] as usize);
                table.causes.entry((found[place], key as u32)).or_insert_with(cause);
            }
        }
        let (mut cells, used) = (vec![SKIPPED; slots.count], gather(&slots.of_row, &firsts));
        used.iter().zip(&found).for_each(|(&slot, &cell)| cells[usize::from(slot)] = cell);
        if self.frequencies.is_none() {
            let rows = &mut table.rows[..];
            gather(&counts, &used)
                .into_iter()
                .zip(found)
                .for_each(|(count, cell)| rows[cell as usize] += f64::from(count));
        }
        let products: Vec<ScalarBuffer<f64>> = plan.sums.iter().map(|&quantity| self.product(quantity)).collect();
        let sums = |values: &[f64]| slots.sums(values).into_iter().zip(&cells).filter(|(_, cell)| **cell != SKIPPED);
        if let Some(frequencies) = self.frequencies {
            sums(frequencies).for_each(|(sum, &cell)| table.rows[cell as usize] += sum.value());
        }
        for (entry, values) in products.iter().enumerate() {
            let repeated =
                self.frequencies.map(|frequencies| vector::zip(values, frequencies, |value, times| value * times));
            sums(repeated.as_deref().unwrap_or(values))
                .for_each(|(sum, &cell)| table.sums[cell as usize * plan.sums.len() + entry].merge(sum));
        }
        if plan.joint || !plan.spreads.is_empty() {
            self.measure(plan, table, &slots, &cells, &products);
        }
        if !plan.kept.is_empty() {
            self.keep(plan, table, slots.rows(&counts), &counts, &cells);
        }
    }

    fn key(&mut self, id: RowId) -> Key {
        let view = self.frame.view(self.rows, id);
        let unreadable = self.frame.has_unreadable().then(|| {
            let mut is_unreadable = |row| {
                view.values.is_missing(view.position(row)) && self.frame.cause(self.rows, id, row).is_unreadable()
            };
            (0..view.index.as_ref().map_or(view.values.len(), |(_, codes)| codes.len()))
                .map(|row| u8::from(is_unreadable(row)))
                .collect()
        });
        Key { view, unreadable }
    }

    /// A number on each row, with 0 where it is missing. Such rows have cells of their own, which are faults.
    fn numbers(&mut self, id: RowId) -> ScalarBuffer<f64> {
        let numbers = self.frame.numbers(self.rows, id);
        if vector::any(&numbers, f64::is_nan) {
            return numbers.iter().map(|&x| if x.is_nan() { 0.0 } else { x }).collect();
        }
        numbers
    }

    fn product(&mut self, Quantity { weight, value }: Quantity) -> ScalarBuffer<f64> {
        match [weight, value].map(|id| id.map(|id| self.numbers(id))) {
            [Some(weights), Some(values)] => vector::zip(&weights, &values, |weight, value| weight * value).into(),
            [Some(only), None] | [None, Some(only)] => only,
            [None, None] => vec![1.0; self.frame.len].into(),
        }
    }

    /// Adds the moments. `cells` has the cell of each slot.
    fn measure(
        &mut self,
        plan: &TablePlan,
        table: &mut Table,
        slots: &Slots,
        cells: &[u32],
        products: &[ScalarBuffer<f64>],
    ) {
        let of_rows = || slots.of_row.iter().map(|&slot| cells[usize::from(slot)]).enumerate();
        let counted = || of_rows().filter(|&(_, cell)| cell != SKIPPED).map(|(row, cell)| (row, cell as usize));
        let frequencies = self.frequencies;
        let times = |row: usize| frequencies.map_or(1.0, |frequencies| frequencies[row]);
        if plan.joint {
            let mut values = vec![0.0; products.len()];
            for (row, cell) in counted() {
                values.iter_mut().zip(products).for_each(|(value, column)| *value = column[row]);
                table.joint[cell].add(times(row), &values);
            }
        }
        for (entry, &Quantity { weight, value }) in plan.spreads.iter().enumerate() {
            let (weights, values) =
                (self.product(Quantity { weight, value: None }), self.product(Quantity { weight: None, value }));
            counted().for_each(|(row, cell)| {
                table.spreads[cell * plan.spreads.len() + entry].add(weights[row] * times(row), &[values[row]])
            });
        }
    }

    /// Adds the values that are kept for each row. `rows` lists the rows of each slot in turn.
    fn keep(&mut self, plan: &TablePlan, table: &mut Table, rows: Vec<u16>, counts: &[u32], cells: &[u32]) {
        for (entry, &kept) in plan.kept.iter().enumerate() {
            let (values, width): (ScalarBuffer<f64>, usize) = match kept {
                Kept::Number(id) => (self.numbers(id), 1),
                Kept::Position => ((0..rows.len() as i32).map(|row| self.offset as f64 + f64::from(row)).collect(), 1),
                Kept::Feature(id) => match (&self.rows[id], self.features(id)) {
                    (&Row::Column(column), _) if let Some((lists, width)) = self.frame.lists(column) => {
                        (vector::map(&lists, finite).into(), width)
                    }
                    (_, features) => (features.into(), 1),
                },
            };
            let mut rest = &rows[..];
            for (&count, &cell) in counts.iter().zip(cells) {
                let Some(own) = rest.split_off(..count as usize).filter(|_| cell != SKIPPED) else { continue };
                let (kept, own) =
                    (&mut table.kept[cell as usize * plan.kept.len() + entry], own.iter().map(|&row| usize::from(row)));
                match width {
                    1 => kept.extend(own.map(|row| values[row])),
                    _ => own.for_each(|row| kept.extend_from_slice(&values[row * width..][..width])),
                }
            }
        }
    }

    /// Whether a column is numbers or a category is known only at the end, so each cell stays what it is.
    fn features(&mut self, id: RowId) -> Vec<f64> {
        let (view, kind) = (self.frame.view(self.rows, id), self.rows.kind(id));
        let distinct: Vec<f64> = match &view.values {
            Values::Numbers { values, .. } => vector::map(values, finite),
            other => {
                let labels = other.labels();
                let is_number = |label: &&str| {
                    kind == Kind::Cell && !text::has_leading_zero(label) && text::parse_flag(label).is_none()
                };
                let (mut features, mut others) = (Vec::new(), Vec::new());
                for (entry, label) in (0..).zip(labels.texts.iter()) {
                    let number = label.filter(is_number).and_then(text::parse_number);
                    features.push(number.map_or(f64::NAN, finite));
                    others.extend(number.is_none().then_some(entry));
                }
                for (&entry, code) in others.iter().zip(labels.texts.codes(&others, self.spellings)) {
                    features[entry as usize] = feature_of(code);
                }
                gather(&features, &labels.codes)
            }
        };
        if let Some((_, codes)) = view.index { gather(&distinct, &codes) } else { distinct }
    }
}
