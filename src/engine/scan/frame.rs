//! Evaluates row expressions on a batch. One that reads a single coded column runs on its distinct values alone.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;
use arrow_schema::ArrowError;
use foldhash::HashMap as Map;

use super::arrays::{self, Missing, Stored};
use super::values::{Labels, Texts, UNKNOWN, Values, comparing, flag, unflag};
use crate::check::bounds::Real;
use crate::check::row::{Domain, Reads, Row, RowId, Rows, bin_labels};
use crate::ops::{Binary, Comparator, finite};
use crate::{limits, vector};

enum Column {
    Plain(Values),
    /// The frame of the distinct values lasts as long as batches share them.
    Coded {
        codes: ScalarBuffer<u32>,
        source: ArrayRef,
        distinct: Box<Frame>,
    },
    Lists {
        values: Arc<[f64]>,
        width: usize,
    },
}

#[derive(Default)]
pub struct Frame {
    pub len: usize,
    columns: Map<usize, Column>,
    known: Map<RowId, Values>,
    /// Whether a conversion has met a value that it could not read.
    unreadable: bool,
}

/// An expression's values, perhaps still as distinct values with each row's position among them.
pub struct View {
    pub values: Values,
    pub index: Option<(usize, ScalarBuffer<u32>)>,
}

impl View {
    pub fn position(&self, row: usize) -> usize {
        self.index.as_ref().map_or(row, |(_, codes)| codes[row] as usize)
    }
}

impl Frame {
    /// A frame in which only these expressions are given.
    pub fn of(len: usize, given: impl IntoIterator<Item = (RowId, Values)>) -> Frame {
        Frame { len, known: given.into_iter().collect(), ..Frame::default() }
    }

    pub fn start_batch(&mut self, len: usize) {
        (self.len, self.unreadable) = (len, false);
        self.known.clear();
    }

    pub fn give(&mut self, id: RowId, values: Values) {
        self.known.insert(id, values);
    }

    pub fn load(&mut self, column: usize, array: &ArrayRef, missing: &Missing) -> Result<(), ArrowError> {
        let loaded = match (arrays::stored(array, missing)?, self.columns.remove(&column)) {
            (Stored::Plain(values), _) => Column::Plain(values),
            (Stored::Lists { values, width }, _) => Column::Lists { values: values.into(), width },
            (Stored::Coded { codes, distinct: new }, Some(Column::Coded { source, distinct, .. }))
                if source.to_data().ptr_eq(&new.to_data()) =>
            {
                Column::Coded { codes, source, distinct }
            }
            (Stored::Coded { codes, distinct: source }, _) => {
                let values = arrays::distinct_values(&source, missing)?;
                let mut distinct = Box::new(Frame { len: values.len(), ..Frame::default() });
                distinct.columns.insert(column, Column::Plain(values));
                Column::Coded { codes, source, distinct }
            }
        };
        self.columns.insert(column, loaded);
        Ok(())
    }

    /// A column's values and how many each row has, if it holds lists.
    pub fn lists(&self, column: usize) -> Option<(Arc<[f64]>, usize)> {
        if let Some(Column::Lists { values, width }) = self.columns.get(&column) {
            Some((values.clone(), *width))
        } else {
            None
        }
    }

    pub fn has_unreadable(&self) -> bool {
        self.unreadable
            || self
                .columns
                .values()
                .any(|column| matches!(column, Column::Coded { distinct, .. } if distinct.unreadable))
    }

    pub fn view(&mut self, rows: &Rows, id: RowId) -> View {
        self.coded_view(rows, id).unwrap_or_else(|| View { values: self.values(rows, id), index: None })
    }

    fn coded_view(&mut self, rows: &Rows, id: RowId) -> Option<View> {
        let Reads::One(column) = rows.facts(id).reads else { return None };
        let Some(Column::Coded { codes, distinct, .. }) = self.columns.get_mut(&column) else { return None };
        Some(View { values: distinct.values(rows, id), index: Some((column, codes.clone())) })
    }

    pub fn values(&mut self, rows: &Rows, id: RowId) -> Values {
        if let Some(values) = self.known.get(&id) {
            return values.clone();
        }
        let values = match self.coded_view(rows, id) {
            Some(View { values, index: Some((_, codes)) }) => values.take(&codes),
            _ => limits::deeper(|| self.compute(rows, id)),
        };
        self.known.insert(id, values.clone());
        values
    }

    pub fn numbers(&mut self, rows: &Rows, id: RowId) -> ScalarBuffer<f64> {
        self.values(rows, id).numbers()
    }

    pub fn flags(&mut self, rows: &Rows, id: RowId) -> ScalarBuffer<u8> {
        self.values(rows, id).flags()
    }

    fn compute(&mut self, rows: &Rows, id: RowId) -> Values {
        match rows[id] {
            Row::Column(column) => match self.columns.get(&column) {
                Some(Column::Plain(values)) => values.clone(),
                _ => vec![f64::NAN; self.len].into(),
            },
            Row::List(_) | Row::Flip(..) => vec![f64::NAN; self.len].into(),
            Row::Number(Real(number)) => vec![number; self.len].into(),
            Row::Flag(value) => vec![u8::from(value); self.len].into(),
            Row::Text(ref text) => {
                Values::Labels(Labels { codes: vec![0; self.len].into(), texts: Texts::then_missing([text]) })
            }
            Row::Role(_, _, x) => self.values(rows, x),
            Row::ToLabel(x) => Values::Labels(self.values(rows, x).labels()),
            Row::ToNumber(x) => match self.values(rows, x) {
                numbers @ Values::Numbers { .. } => numbers,
                other => self.converted(&other, Values::Numbers { values: other.numbers(), single: false }),
            },
            Row::ToFlag(x) => {
                let values = self.values(rows, x);
                self.converted(&values, Values::Flags(values.flags()))
            }
            Row::Within(domain, x) => {
                let values = self.values(rows, x);
                self.within(domain, values)
            }
            Row::Present(x) => self.values(rows, x).missing_as(UNKNOWN, 1).into(),
            Row::IsMissing(x) => {
                let mut missing = self.values(rows, x).missing_as(1, 0);
                if self.has_unreadable() {
                    for (row, flag) in missing.iter_mut().enumerate() {
                        if *flag == 1 && self.cause(rows, x, row).is_unreadable() {
                            *flag = UNKNOWN;
                        }
                    }
                }
                missing.into()
            }
            Row::Unary(op, x) => vector::map(&self.numbers(rows, x), move |x| finite(op.apply(x))).into(),
            // Every squared error is one of these, and a general power takes no vector instructions.
            Row::Binary(Binary::Power, x, exponent) if rows.constant(exponent) == Some(2.0) => {
                vector::map(&self.numbers(rows, x), |x| finite(Binary::Power.apply(x, 2.0))).into()
            }
            Row::Binary(op, a, b) => arithmetic(op, &self.numbers(rows, a), &self.numbers(rows, b)).into(),
            Row::Compare(comparator, a, b) => match (rows.constant(a), rows.constant(b)) {
                (_, Some(limit)) => compare_with(comparator, &self.values(rows, a), limit).into(),
                (Some(limit), _) => compare_with(comparator.mirrored(), &self.values(rows, b), limit).into(),
                _ => vector::zip(&self.numbers(rows, a), &self.numbers(rows, b), comparing(comparator)).into(),
            },
            Row::Not(x) => self.flags(rows, x).iter().map(|&x| flag(unflag(x).map(|x| !x))).collect::<Vec<_>>().into(),
            Row::Logic(op, a, b) => {
                let (a, b) = (self.flags(rows, a), self.flags(rows, b));
                let table: [u8; 16] =
                    std::array::from_fn(|pair| flag(op.apply(unflag(pair as u8 / 4), unflag(pair as u8 % 4))));
                a.iter().zip(&b).map(|(&a, &b)| table[usize::from((4 * a + b) & 15)]).collect::<Vec<_>>().into()
            }
            Row::In(x, ref literals) => self.values(rows, x).matches(literals).into(),
            Row::Is(x, ref literal) | Row::Class(x, ref literal) => {
                self.values(rows, x).matches(std::slice::from_ref(literal)).into()
            }
            Row::SameLabel(a, b) => self.values(rows, a).same_label(&self.values(rows, b)).into(),
            Row::If(condition, a, b) => {
                choose(&self.flags(rows, condition), &self.values(rows, a), &self.values(rows, b))
            }
            Row::Bins(x, ref edges) => bins(&self.values(rows, x), edges),
        }
    }

    /// Notes whether a conversion lost values.
    fn converted(&mut self, from: &Values, to: Values) -> Values {
        let missing = to.count_missing();
        self.unreadable |= missing > 0 && missing > from.count_missing();
        to
    }

    fn within(&mut self, domain: Domain, values: Values) -> Values {
        let most = match domain {
            Domain::Probability => 1.0,
            Domain::Weight => f64::MAX,
            Domain::Frequency => 1e15,
        };
        let allows = move |x: f64| (x >= 0.0) & (x <= most) & ((domain != Domain::Frequency) | (x == x.trunc()));
        let numbers = values.numbers();
        if !vector::any(&numbers, move |x| !allows(x)) {
            return values;
        }
        let single = matches!(values, Values::Numbers { single: true, .. });
        self.converted(
            &values,
            Values::Numbers { values: numbers.iter().map(|&x| if allows(x) { x } else { f64::NAN }).collect(), single },
        )
    }
}

fn arithmetic(op: Binary, a: &[f64], b: &[f64]) -> Vec<f64> {
    // A loop for each operator lets the compiler use vector instructions.
    match op {
        Binary::Add => vector::zip(a, b, |a, b| finite(Binary::Add.apply(a, b))),
        Binary::Subtract => vector::zip(a, b, |a, b| finite(Binary::Subtract.apply(a, b))),
        Binary::Multiply => vector::zip(a, b, |a, b| finite(Binary::Multiply.apply(a, b))),
        Binary::Divide => vector::zip(a, b, |a, b| finite(Binary::Divide.apply(a, b))),
        _ => vector::zip(a, b, move |a, b| finite(op.apply(a, b))),
    }
}

fn compare_with(comparator: Comparator, values: &Values, limit: f64) -> Vec<u8> {
    let limit = values.rounded(limit);
    let compare = comparing(comparator);
    vector::map(&values.numbers(), move |x| compare(x, limit))
}

fn choose(condition: &[u8], a: &Values, b: &Values) -> Values {
    fn pick<T: Copy>(condition: &[u8], a: &[T], b: impl Iterator<Item = T>, missing: T) -> Vec<T> {
        condition
            .iter()
            .zip(a)
            .zip(b)
            .map(|((&condition, &a), b)| [b, a, missing][usize::from(condition.min(UNKNOWN))])
            .collect()
    }
    match (a, b) {
        (Values::Flags(a), Values::Flags(b)) => pick(condition, a, b.iter().copied(), UNKNOWN).into(),
        (Values::Numbers { values: a, single }, Values::Numbers { values: b, single: also }) => {
            Values::Numbers { values: pick(condition, a, b.iter().copied(), f64::NAN).into(), single: *single && *also }
        }
        _ => {
            let (a, b) = (a.labels(), b.labels());
            let texts = Texts::of(a.texts.iter().chain(b.texts.iter()));
            let codes = pick(
                condition,
                &a.codes,
                b.codes.iter().map(|code| code + a.texts.len() as u32),
                texts.len() as u32 - 1,
            );
            Values::Labels(Labels { codes: codes.into(), texts })
        }
    }
}

fn bins(values: &Values, edges: &[Real]) -> Values {
    let rounded: Vec<f64> = edges.iter().map(|edge| values.rounded(edge.0)).collect();
    let (numbers, missing) = (values.numbers(), rounded.len() as u32 + 1);
    let mut codes = vector::map(&numbers, move |x| if x.is_nan() { missing } else { 0 });
    // Comparing with each of a few edges, many rows at a time, is faster than searching among them.
    if rounded.len() <= 32 {
        rounded
            .iter()
            .for_each(|&edge| vector::update(&mut codes, &numbers, move |code, x| code + u32::from(edge <= x)));
    } else {
        codes
            .iter_mut()
            .zip(&numbers)
            .for_each(|(code, &x)| *code += rounded.partition_point(|&edge| edge <= x) as u32);
    }
    Values::Labels(Labels { codes: codes.into(), texts: Texts::then_missing(bin_labels(edges)) })
}
