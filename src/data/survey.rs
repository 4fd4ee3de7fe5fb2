//! Finds one type for each column, in which all its cells can be written again.

use std::collections::HashMap;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::{ColumnRequest, DataError, OpenFile, Source, Usage};
use crate::limits::EXACT_INTEGERS;
use crate::text::has_leading_zero;

/// The type that a column is written in, given how it arrives.
fn plain(kind: &DataType) -> DataType {
    match kind {
        DataType::Dictionary(_, values) => plain(values),
        DataType::Utf8View | DataType::LargeUtf8 => DataType::Utf8,
        other => other.clone(),
    }
}

/// A type that can hold the cells of two others.
pub fn common_type(a: &DataType, b: &DataType) -> DataType {
    match (plain(a), plain(b)) {
        (DataType::Null, kind) | (kind, DataType::Null) => kind,
        (a, b) if a == b => a,
        (a, b) if a.is_integer() && b.is_integer() => DataType::Int64,
        (a, b) if a.is_numeric() && b.is_numeric() => DataType::Float64,
        _ => DataType::Utf8,
    }
}

/// What is known of a column's cells as text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Spelling {
    Whole,
    Decimal,
    Other,
}

/// `+49`, `007` and `12e3` may be codes, so only what a program would print for a number counts as one.
fn spelling(cell: &str) -> Spelling {
    let digits = cell.trim_prefix('-');
    let is_printed = digits.starts_with(|c: char| c.is_ascii_digit())
        && !has_leading_zero(digits)
        && digits.split_once(['e', 'E']).is_none_or(|(_, power)| power.starts_with(['+', '-']));
    match cell.parse::<f64>() {
        _ if cell.is_empty() => Spelling::Whole,
        Ok(number) if is_printed && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            if number.abs() < EXACT_INTEGERS { Spelling::Whole } else { Spelling::Other }
        }
        Ok(number) if is_printed && number.is_finite() => Spelling::Decimal,
        _ => Spelling::Other,
    }
}

/// One type for each column over all files, and how to ask for it. Plain numbers in a text format become numbers.
pub fn typed_columns(source: &Source) -> Result<Vec<(ColumnRequest, DataType)>, DataError> {
    let names = source.stored_headers()?;
    let survey = |usage: Usage| {
        let mut found = vec![(DataType::Null, Spelling::Whole); names.len()];
        source.each_batch(&names, usage, |batch| {
            for ((known, spelt), array) in found.iter_mut().zip(batch.columns()) {
                let texts = array.as_any_dictionary_opt().and_then(|cells| cells.values().as_string_opt::<i32>());
                if *spelt != Spelling::Other {
                    let widest = |texts: &StringArray| texts.iter().flatten().map(spelling).max().unwrap_or(*spelt);
                    *spelt = texts.map_or(Spelling::Decimal, widest).max(*spelt);
                }
                *known = common_type(known, array.data_type());
            }
            Ok::<(), DataError>(())
        })?;
        Ok::<_, DataError>(found)
    };
    type Found = (DataType, Spelling);
    let column = |((name, (written, spelt)), (read, _)): ((&String, Found), Found)| {
        let (usage, kind) = match spelt {
            Spelling::Whole if read != written && read.is_numeric() => (Usage::Any, DataType::Int64),
            Spelling::Decimal if read != written && read.is_numeric() => (Usage::Any, read),
            _ if read != written && read.is_nested() => (Usage::Any, read),
            _ => (Usage::Verbatim, written),
        };
        (ColumnRequest { name: name.clone(), usage }, kind)
    };
    let written = survey(Usage::Label)?;
    let read = if source.opened.iter().all(OpenFile::is_typed) { written.clone() } else { survey(Usage::Any)? };
    Ok(names.iter().zip(written).zip(read).map(column).collect())
}

/// The columns that hold only numbers, with their types, if some file is text.
pub fn numbers_in_text(source: &Source) -> Result<HashMap<String, DataType>, DataError> {
    let columns = if source.opened.iter().all(OpenFile::is_typed) { Vec::new() } else { typed_columns(source)? };
    Ok(columns.into_iter().filter(|(_, kind)| kind.is_numeric()).map(|(column, kind)| (column.name, kind)).collect())
}
