//! Why an expression is missing on a row. A cell that cannot be read is missing too, until a rule needs it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::values::{Values, unflag};
use crate::check::row::{Domain, Row, RowId, Rows};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    Number,
    Condition,
    Probability,
    Weight,
    Frequency,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Cause {
    /// The column has no value, or only text that marks a missing one.
    Empty { column: usize, mark: Option<String> },
    /// The expression with this index has a value that is not what its use wants.
    Unreadable { source: usize, value: String, wanted: Wanted },
    /// A division by zero, or a result that is not finite.
    Arithmetic,
}

impl Cause {
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Cause::Unreadable { .. })
    }
}

impl Frame {
    fn is_missing(&mut self, rows: &Rows, id: RowId, row: usize) -> bool {
        let view = self.view(rows, id);
        view.values.is_missing(view.position(row))
    }

    /// Why an expression that is missing on a row is so. An unreadable cell comes before any other cause.
    pub fn cause(&mut self, rows: &Rows, id: RowId, row: usize) -> Cause {
        let (mut pending, mut seen, mut cause) = (vec![id], HashSet::new(), Cause::Arithmetic);
        while let Some(id) = pending.pop() {
            let wanted = match rows[id] {
                Row::Column(column) => {
                    let view = self.view(rows, id);
                    let mark = match &view.values {
                        Values::Labels(labels) => labels.texts.written(labels.codes[view.position(row)]),
                        _ => None,
                    };
                    cause = Cause::Empty { column, mark: mark.map(str::to_owned) };
                    continue;
                }
                Row::ToNumber(_) => Some(Wanted::Number),
                Row::ToFlag(_) => Some(Wanted::Condition),
                Row::Within(Domain::Probability, _) => Some(Wanted::Probability),
                Row::Within(Domain::Weight, _) => Some(Wanted::Weight),
                Row::Within(Domain::Frequency, _) => Some(Wanted::Frequency),
                _ => None,
            };
            let inputs = match rows[id] {
                Row::If(condition, a, b) => {
                    vec![unflag(self.flags(rows, condition)[row]).map_or(condition, |holds| if holds { a } else { b })]
                }
                ref other => other.counted_inputs(),
            };
            for input in inputs {
                if self.is_missing(rows, input, row) {
                    pending.extend(seen.insert(input).then_some(input));
                } else if let Some(wanted) = wanted {
                    let view = self.view(rows, input);
                    let label = view.values.take(&[view.position(row) as u32]).labels();
                    let value = label.texts.get(label.codes[0]).unwrap_or_default().trim().chars().take(80).collect();
                    return Cause::Unreadable { source: input.index(), value, wanted };
                }
            }
        }
        cause
    }
}
