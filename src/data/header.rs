//! Finds the header among the first rows of a text table or a sheet, and spots a totals row at the end.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::Usage;
use super::cells::plain_number;
use super::error::{Problem, excerpt, list};
use crate::text::fold;

/// How many rows are looked at.
pub const SAMPLE_ROWS: usize = 64;

type Row = Vec<String>;

/// The names of a table's columns.
pub struct Header {
    pub names: Vec<String>,
    /// How many rows of the sample come before the data.
    pub rows: usize,
}

/// Finds the header in `rows`, none of which is blank. `given` are the names for a table that has no header.
pub fn find(rows: &[Row], given: Option<&[String]>) -> Result<Header, Problem> {
    let first = rows.first().ok_or_else(Problem::empty)?;
    if let Some(names) = given {
        if first.iter().map(|cell| fold(cell)).eq(names.iter().map(|name| fold(name))) {
            return Err(Problem::new("unexpected-header", "has a header, though its columns were named")
                .help("`--columns` is for files with no header; leave it out"));
        }
        return Ok(Header { names: names.to_vec(), rows: 0 });
    }
    let mut position = position(rows);
    let is_one_name_short =
        position > 0 && rows[position - 1].len() + 1 == rows[position].len() && rows[position - 1].len() > 1;
    if looks_like_data(&rows[position], &rows[position + 1..], is_one_name_short) {
        // What was taken for a title is then the header, and the rows under it will be reported as ragged.
        let above = position.checked_sub(1).filter(|&above| rows[above].len() != rows[position].len());
        position = above.ok_or_else(|| {
            let cells = list(rows[position].iter().map(String::as_str));
            Problem::new("no-header", format!("seems to have no header: it starts with {cells}"))
                .help("name its columns with `--columns`, or add a header")
        })?;
    }
    refuse_earlier_table(&rows[..position], &rows[position..])?;
    if let [units, below @ ..] = &rows[position + 1..]
        && looks_like_units(units, below)
    {
        let cells = list(units.iter().map(String::as_str).filter(|cell| is_filled(cell)));
        return Err(Problem::new("units-row", format!("seems to have a row of units under its header: {cells}"))
            .help("remove it, or it would count as one more row of data"));
    }
    Ok(Header { names: rows[position].iter().map(|name| name.trim().to_string()).collect(), rows: position + 1 })
}

/// A log that gained a column is two tables run together, and the first must not be skipped as titles. Unlike a
/// title, its header has only names of the second, or its rows only the second's labels and numbers.
fn refuse_earlier_table(skipped: &[Row], table: &[Row]) -> Result<(), Problem> {
    let known = |rows: &[Row]| rows.iter().flatten().map(|cell| fold(cell)).collect::<HashSet<_>>();
    let (names, labels) = (LazyCell::new(|| known(&table[..1])), LazyCell::new(|| known(&table[1..])));
    let filled = |row| Vec::from_iter(<[String]>::iter(row).map(String::as_str).filter(|cell| is_filled(cell)));
    let is_of_table = |cells: &Vec<&str>| {
        let words: Vec<String> = cells.iter().filter(|cell| !is_number(cell)).map(|cell| fold(cell)).collect();
        let are_among = |known: &HashSet<String>| words.iter().all(|word| known.contains(word));
        words.len() > 1 && are_among(&names) || cells.len() > 1 && !words.is_empty() && are_among(&labels)
    };
    let Some(cells) = skipped.iter().map(|row| filled(row)).find(is_of_table) else { return Ok(()) };
    let predicate = format!("seems to have another table above its header, with the row {}", list(cells));
    Err(Problem::new("two-tables", predicate)
        .help("delete the rows above the header, or give all rows the same columns"))
}

/// The commonest number of cells in a row; the larger if tied, as titles are short.
fn usual_width(rows: &[Row]) -> usize {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.len()).or_insert(0) += 1);
    counts.into_iter().min_by_key(|&(width, count)| Reverse((count, width))).map_or(0, |(width, _)| width)
}

/// Where the header is, below any titles: the first row that is as wide as the table and names most used columns.
pub fn position(rows: &[Row]) -> usize {
    let width = usual_width(rows);
    let used: Vec<usize> =
        (0..width).filter(|&column| rows.iter().any(|row| row.len() == width && is_filled(&row[column]))).collect();
    let named = |row: &Row| used.iter().filter(|&&column| is_filled(&row[column])).count();
    // A saved index has no name. A title, unlike it, is in the first column.
    let is_complete = |row: &Row| row.len() == width && used.iter().skip(1).all(|&column| is_filled(&row[column]));
    let could_be_header = |row: &Row| row.len() >= width && (is_complete(row) || 2 * named(row) > used.len());
    let found = rows.iter().position(could_be_header).unwrap_or(0);
    let has_numbers = |row: &Row| row.iter().any(|cell| is_number(cell));
    match &rows[found..] {
        // Group names spread over the real names.
        [groups, names, data, ..]
            if !is_complete(groups) && is_complete(names) && !has_numbers(names) && has_numbers(data) =>
        {
            found + 1
        }
        _ => found,
    }
}

fn filled_cells(rows: &[Row], column: usize) -> impl Iterator<Item = &String> {
    rows.iter().filter_map(move |row| row.get(column)).filter(|cell| is_filled(cell))
}

/// The columns that a row fills and that have only numbers below it, and those that have something else.
fn columns_by_kind(row: &Row, below: &[Row]) -> (Vec<usize>, Vec<usize>) {
    (0..row.len())
        .filter(|&column| is_filled(&row[column]) && filled_cells(below, column).next().is_some())
        .partition(|&column| filled_cells(below, column).all(|cell| is_number(cell)))
}

/// Whether a row has numbers wherever the rows below do, and something more that names such as `2024` would not.
/// Having what could be a header above it is something more.
fn looks_like_data(row: &Row, below: &[Row], may_follow_header: bool) -> bool {
    let (numeric, other) = columns_by_kind(row, below);
    let has_fraction = numeric.iter().any(|&column| row[column].contains('.'));
    let repeats_a_label = other.iter().any(|&column| filled_cells(below, column).any(|cell| *cell == row[column]));
    !numeric.is_empty()
        && numeric.iter().all(|&column| is_number(&row[column]))
        && (has_fraction || repeats_a_label || may_follow_header)
}

/// Whether a row has only words, and only over numbers. One word throughout is rather a spelling of missing.
fn looks_like_units(row: &Row, below: &[Row]) -> bool {
    let (numeric, other) = columns_by_kind(row, below);
    let is_word = |column: usize| !row[column].contains(|c: char| c.is_ascii_digit());
    other.is_empty()
        && numeric.iter().all(|&column| is_word(column))
        && numeric.iter().any(|&column| row[column] != row[numeric[0]])
}

/// Whether a row's first cell is a word that people put beside the sums under a table.
pub fn marks_totals(cell: &str) -> bool {
    ["total", "totals", "grand total"].iter().any(|word| cell.trim().trim_end_matches(':').eq_ignore_ascii_case(word))
}

/// Refuses a table's last row if it adds up the others. `is_alone` says that it is the last, and the only one
/// that [`marks_totals`]: a word that others have too is a label like any other.
pub fn refuse_totals(last: &[String], is_alone: impl FnOnce() -> bool) -> Result<(), Problem> {
    let Some((first, rest)) = last.split_first() else { return Ok(()) };
    let is_figure = |cell: &String| !cell.contains(char::is_alphabetic);
    if marks_totals(first) && rest.iter().all(is_figure) && is_alone() {
        return Err(Problem::new("totals-row", format!("is a row of totals, marked `{}`", excerpt(first, 40)))
            .help("remove it, or it would count as one more row of data"));
    }
    Ok(())
}

pub fn is_filled(cell: &str) -> bool {
    !cell.trim().is_empty()
}

fn is_number(cell: &str) -> bool {
    plain_number(cell.trim().as_bytes(), Usage::Number).is_some()
}
