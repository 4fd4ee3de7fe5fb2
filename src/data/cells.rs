//! Turns the cells of one column, as a text format writes them, into an Arrow array.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_buffer::NullBufferBuilder;

use super::Usage;
use super::error::Problem;
use super::intern::{Interner, dictionary};
use crate::limits::EXACT_INTEGERS;

/// Where a cell is in a block of text.
pub type Span = Range<u32>;

#[inline]
pub fn cell<'t>(text: &'t [u8], span: &Span) -> &'t [u8] {
    &text[span.start as usize..span.end as usize]
}

/// Builds the arrays of one column, batch after batch.
pub struct ColumnBuilder {
    usage: Usage,
    interner: Interner,
}

impl ColumnBuilder {
    pub fn new(usage: Usage) -> Self {
        ColumnBuilder { usage, interner: Interner::default() }
    }

    /// `decode` gets a row and its cell as the file has it, and gives the text that it stands for.
    pub fn build<'t>(
        &mut self,
        text: &'t [u8],
        spans: &[Span],
        decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, str>, Problem>,
    ) -> Result<ArrayRef, Problem> {
        let cells = || spans.iter().map(|span| cell(text, span));
        if self.usage.takes_numbers()
            && let Some(numbers) = numbers(cells(), self.usage, &decode)?
        {
            return Ok(Arc::new(numbers));
        }
        let mut keys = Vec::new();
        self.interner.start(spans.len());
        self.interner.extend(
            &mut keys,
            text,
            spans.iter().map(|span| span.start as usize..span.end as usize),
            |row, cell| decode(row, cell).map(into_bytes),
        )?;
        dictionary(keys, None, self.interner.values()?)
    }
}

fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// The cells as numbers, unless one is neither empty nor a plain number.
fn numbers<'t>(
    cells: impl ExactSizeIterator<Item = &'t [u8]>,
    usage: Usage,
    decode: impl Fn(usize, &'t [u8]) -> Result<Cow<'t, str>, Problem>,
) -> Result<Option<Float64Array>, Problem> {
    let mut values = Vec::with_capacity(cells.len());
    let mut nulls = NullBufferBuilder::new(cells.len());
    for (row, cell) in cells.enumerate() {
        let mut value = plain_number(cell, usage).filter(|_| !may_have_thousands_point(cell));
        if value.is_none() {
            let text = decode(row, cell)?;
            value = plain_number(text.trim().as_bytes(), usage);
            if value.is_none() && !text.trim().is_empty() {
                return Ok(None);
            }
        }
        values.push(value.unwrap_or_default());
        nulls.append(value.is_some());
    }
    Ok(Some(Float64Array::new(values.into(), nulls.finish())))
}

/// The number that a cell spells, unless reading it as one would lose something that this usage needs.
#[inline]
pub fn plain_number(cell: &[u8], usage: Usage) -> Option<f64> {
    let value = fast_float2::parse::<f64, _>(cell).ok().filter(|value| value.is_finite())?;
    let is_code = || {
        matches!(cell, [b'0', b'0'..=b'9', ..])
            || (value.abs() >= EXACT_INTEGERS && cell[1..].iter().all(u8::is_ascii_digit))
    };
    (usage == Usage::Number || !is_code()).then_some(value)
}

/// `1.234` is a plain number, but not in a file with decimal commas, so the format must have its say.
#[inline]
fn may_have_thousands_point(cell: &[u8]) -> bool {
    cell.len() <= 8 && matches!(cell, [first, .., b'.', _, _, _] if *first != b'0')
}
