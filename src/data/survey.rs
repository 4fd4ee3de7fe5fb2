//! Finds one type for each column, in which all its cells can be written again.

use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringArray};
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

/// Those of some columns that a file or a folder's name holds as text, though they are numbers, with their types.
pub fn numbers_in_text<'n>(
    source: &Source,
    names: impl Iterator<Item = &'n String>,
    is_missing: impl Fn(&str) -> bool + Sync,
) -> Result<HashMap<String, DataType>, DataError> {
    let names = Vec::from_iter(names.filter(|name| source.opened.iter().any(|file| file.spells(name))).cloned());
    let widest = |array: &ArrayRef| {
        let cells = array.as_any_dictionary_opt().map_or(array, |coded| coded.values());
        let of_text = |cell: &str| {
            Some(spelling(cell)).filter(|&spelt| !cell.is_empty() && (spelt != Spelling::Other || !is_missing(cell)))
        };
        match cells.as_string_opt::<i32>() {
            Some(texts) => texts.iter().flatten().filter_map(of_text).max(),
            None if cells.data_type().is_integer() => Some(Spelling::Whole),
            None => Some(if cells.data_type().is_floating() { Spelling::Decimal } else { Spelling::Other }),
        }
    };
    let mut found = vec![None; names.len()];
    if !names.is_empty() {
        source.each_batch(&names, Usage::Label, |batch| {
            found.iter_mut().zip(batch.columns()).for_each(|(known, array)| *known = widest(array).max(*known));
            Ok::<(), DataError>(())
        })?;
    }
    let typed = |(name, spelt)| match spelt {
        Some(Spelling::Whole) => Some((name, DataType::Int64)),
        Some(Spelling::Decimal) => Some((name, DataType::Float64)),
        _ => None,
    };
    Ok(names.into_iter().zip(found).filter_map(typed).collect())
}
