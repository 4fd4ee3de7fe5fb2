//! Arrow arrays of any type to numbers or labels, with the spellings of a missing value taken out.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, Int32Array, PrimitiveArray, StringArray, downcast_integer_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field};

use super::values::{Labels, Texts, Values};
use crate::check::row::Literal;
use crate::data::{Interner, strict_cast};
use crate::limits::EXACT_INTEGERS;
use crate::{text, vector};

/// Whether text is one of the ways in which a missing number is written.
pub fn is_missing_number(text: &str) -> bool {
    ["NA", "N/A", "NaN", "null", "?"].iter().any(|spelling| text.trim().eq_ignore_ascii_case(spelling))
}

/// Whether a label is what R, pandas, a spreadsheet or a database writes for a missing value.
pub fn may_mark_missing(label: &str) -> bool {
    label.len() <= "<null>".len()
        && (is_missing_number(label.trim_matches(['#', '<', '>'])) || label.eq_ignore_ascii_case("\\N"))
}

/// What counts as missing in a column.
pub struct Missing<'a> {
    pub declared: &'a [Literal],
    pub numeric: bool,
}

/// A column as it is stored: plain, or as positions in a list of distinct values that ends with a missing one.
pub enum Stored {
    Plain(Values),
    Coded {
        codes: ScalarBuffer<u32>,
        distinct: ArrayRef,
    },
    /// The same number of values for each row, one row after another.
    Lists {
        values: Vec<f64>,
        width: usize,
    },
}

const SMALL: usize = 128;
// Batches that share their distinct values share the work on them.
static SMALL_INTEGERS: LazyLock<ArrayRef> = LazyLock::new(|| Arc::new(Int32Array::from_iter_values(0..SMALL as i32)));
static BOOLEANS: LazyLock<ArrayRef> = LazyLock::new(|| Arc::new(StringArray::from(vec!["false", "true"])));

/// Integers that are known to fit, as codes.
fn codes<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, null: u32) -> ScalarBuffer<u32> {
    let codes = match size_of::<T::Native>() {
        4 => array.values().inner().clone().into(),
        _ => vector::map(array.values(), |value| value.as_usize() as u32).into(),
    };
    with_nulls(codes, array.nulls(), null)
}

/// Labels such as 0 and 1 are their own codes.
fn small_integers<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Option<Stored> {
    let bound = |values: &[T::Native]| vector::fold(values, 1, |bits, value| bits | value.as_usize());
    let most =
        array.values().chunks(1024).map(bound).try_fold(1, |bits, more| (more < SMALL).then_some(bits | more))?;

    Some(Stored::Coded { codes: codes(array, most as u32 + 1), distinct: SMALL_INTEGERS.slice(0, most + 1) })
}

pub fn stored(array: &ArrayRef, missing: &Missing) -> Result<Stored, ArrowError> {
    use DataType::*;
    Ok(match array.data_type() {
        Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, null) = (dictionary.keys(), dictionary.values().len() as u32);
            let codes = downcast_integer_array!(keys => codes(keys, null), _ => unreachable!("keys are integers"));
            Stored::Coded { codes, distinct: dictionary.values().clone() }
        }
        Boolean => {
            let codes = with_nulls(array.as_boolean().values().iter().map(u32::from).collect(), array.nulls(), 2);
            Stored::Coded { codes, distinct: BOOLEANS.clone() }
        }
        Utf8 | LargeUtf8 | Utf8View => stored(&Interner::default().encoded(array), missing)?,
        List(_) | LargeList(_) | FixedSizeList(..) | ListView(_) | LargeListView(_) => lists(array)?,
        RunEndEncoded(_, values) => stored(&cast(array, values.data_type())?, missing)?,
        _ if let Some(coded) = downcast_integer_array!(array => small_integers(array), _ => None) => coded,
        _ => match numbers(array, missing)? {
            Some(numbers) => Stored::Plain(numbers),
            None => stored(&(Arc::new(spelt(array)?) as ArrayRef), missing)?,
        },
    })
}

/// The distinct values of a coded column, with the missing one after them.
pub fn distinct_values(distinct: &ArrayRef, missing: &Missing) -> Result<Values, ArrowError> {
    if let Some(Values::Numbers { values, single }) = numbers(distinct, missing)? {
        return Ok(Values::Numbers { values: values.iter().copied().chain([f64::NAN]).collect(), single });
    }
    let declared: HashSet<&str> = missing.declared.iter().map(|literal| literal.key.as_str()).collect();
    let is_present = |cell: &str| {
        !(!cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) && cell.trim().is_empty()
            || missing.numeric && is_missing_number(cell)
            || !declared.is_empty() && declared.contains(text::match_key(cell).as_str()))
    };
    let texts = Texts::new(spelt(distinct)?, is_present);
    Ok(Values::Labels(Labels { codes: (0..texts.len() as u32).collect(), texts }))
}

fn with_nulls<T: ArrowNativeType>(values: ScalarBuffer<T>, nulls: Option<&NullBuffer>, null: T) -> ScalarBuffer<T> {
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => values.iter().zip(nulls).map(|(&value, valid)| if valid { value } else { null }).collect(),
        None => values,
    }
}

fn floats(array: &dyn Array) -> Result<ScalarBuffer<f64>, ArrowError> {
    let floats = cast(array, &DataType::Float64)?;
    Ok(with_nulls(floats.as_primitive::<Float64Type>().values().clone(), floats.nulls(), f64::NAN))
}

/// An array as numbers, unless it is not numeric or that would lose digits.
fn numbers(array: &ArrayRef, missing: &Missing) -> Result<Option<Values>, ArrowError> {
    use DataType::*;
    let kind = array.data_type();
    let is_long_decimal =
        matches!(kind, Decimal64(digits, _) | Decimal128(digits, _) | Decimal256(digits, _) if *digits > 15);
    if !(kind.is_numeric() || *kind == Null) || is_long_decimal {
        return Ok(None);
    }
    let values = floats(array)?;
    if matches!(kind, Int64 | UInt64) && vector::any(&values, |x| x.abs() >= EXACT_INTEGERS) {
        return Ok(None);
    }
    let single = matches!(kind, Float32 | Float16);
    let numbers = Values::Numbers { values: values.clone(), single };
    if missing.declared.iter().all(|literal| text::number_label(&literal.key).is_none()) {
        return Ok(Some(numbers));
    }
    let kept = values
        .iter()
        .zip(numbers.matches(missing.declared))
        .map(|(&x, declared)| if declared == 1 { f64::NAN } else { x });
    Ok(Some(Values::Numbers { values: kept.collect(), single }))
}

/// An array as text, with dates in ISO 8601 form.
fn spelt(array: &ArrayRef) -> Result<StringArray, ArrowError> {
    let as_text =
        |array: &dyn Array| Ok::<_, ArrowError>(strict_cast(array, &DataType::Utf8)?.as_string::<i32>().clone());
    let times = match array.data_type() {
        // In UTC, one instant is one label whatever the zone of its file.
        DataType::Timestamp(unit, Some(_)) => {
            return as_text(&cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))?);
        }
        DataType::Timestamp(_, None) | DataType::Date64 => as_text(array)?,
        kind if kind.is_nested() => {
            return Err(ArrowError::CastError(format!(
                "it holds values of type {kind}, which are neither labels nor numbers"
            )));
        }
        _ => return as_text(array),
    };
    // pandas stores a date as its midnight, and writes it to text as the date alone.
    Ok(times.iter().map(|time| time.map(|time| time.trim_end_matches("T00:00:00"))).collect())
}

fn lists(array: &ArrayRef) -> Result<Stored, ArrowError> {
    let kind = DataType::LargeList(Arc::new(Field::new_list_field(DataType::Float64, true)));
    let lists = strict_cast(array, &kind)?;
    let lists = lists.as_list::<i64>();
    let (items, bounds) = (floats(lists.values())?, lists.value_offsets());
    let row = |row: usize| lists.is_valid(row).then(|| &items[bounds[row] as usize..bounds[row + 1] as usize]);
    let width = (0..lists.len()).find_map(row).map_or(0, <[f64]>::len);
    let mut values = Vec::with_capacity(width * lists.len());
    for list in (0..lists.len()).map(row) {
        match list {
            Some(list) if list.len() == width => values.extend_from_slice(list),
            Some(_) => return Err(ArrowError::CastError(UNEVEN_LISTS.into())),
            None => values.resize(values.len() + width, f64::NAN),
        }
    }
    Ok(Stored::Lists { values, width })
}

pub const UNEVEN_LISTS: &str = "its lists differ in length";
