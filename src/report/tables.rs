//! Results and breakdowns as rows of cells, for any format to draw.

use std::collections::HashMap;

use serde::Serialize;

use super::privacy::is_hidden;
use super::{numbers, wording};
use crate::outcome::{Breakdown, Group, GroupValue, Reduction, RuleOutcome, RuleResult, UnusualRow, Verdict};
use crate::text::thousands;

#[derive(Default, Serialize)]
pub struct Table {
    pub headers: Vec<String>,
    /// How many columns at the start hold labels. The others hold numbers.
    pub labels: usize,
    pub lines: Vec<Line>,
    /// How many lines there was no room for.
    pub omitted: usize,
    /// The limits that the values are held against.
    pub limits: Vec<f64>,
    /// Where all the values must lie, if the limit is on their spread.
    pub allowed: Option<[f64; 2]>,
    /// Whether its groups have several columns.
    pub is_intersection: bool,
}

#[derive(Default, Serialize)]
pub struct Line {
    pub cells: Vec<String>,
    /// The number to draw.
    pub value: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// What the number was before, in a comparison.
    pub before: Option<f64>,
    /// A word for how the line stands, such as its verdict.
    pub mark: Option<&'static str>,
}

/// The places of at most `most` lines, in order: those that fail, are undecided or undefined, then the extremes.
pub fn choose(lines: &[(Option<Verdict>, Option<f64>)], most: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..lines.len()).collect();
    if places.len() > most {
        let value = |place: usize| lines[place].1.unwrap_or(f64::NAN);
        let mut visible = Vec::from_iter((0..lines.len()).filter(|&place| !value(place).is_nan()));
        visible.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
        let mut depths = vec![usize::MAX; lines.len()];
        visible.iter().enumerate().for_each(|(rank, &place)| depths[place] = rank.min(visible.len() - 1 - rank));
        places.sort_by_key(|&place| {
            let (verdict, value) = lines[place];
            (verdict != Some(Verdict::Fail), verdict != Some(Verdict::Undecided) && value.is_some(), depths[place])
        });
        places.truncate(most);
        places.sort_unstable();
    }
    places
}

/// At most `most` results, chosen likewise, with those that fail first.
pub fn most_pressing<'r>(results: &[&'r RuleResult], most: usize) -> Vec<&'r RuleResult> {
    let places = choose(&Vec::from_iter(results.iter().map(|result| (result.verdict, result.value))), most);
    let mut chosen = Vec::from_iter(places.into_iter().map(|place| results[place]));
    chosen.sort_by_key(|result| (result.verdict != Some(Verdict::Fail), result.verdict == Some(Verdict::Pass)));
    chosen
}

fn names(group: &Group) -> impl Iterator<Item = String> {
    group.columns.iter().map(|column| column.to_string())
}

fn labels(group: &Group) -> impl Iterator<Item = String> {
    group.shown().map(str::to_owned)
}

fn interval_header(rule: &RuleOutcome) -> Option<String> {
    rule.confidence.map(|level| format!("{} interval", numbers::percent(level)))
}

fn interval_cell(rule: &RuleOutcome, interval: Option<[f64; 2]>, limits: &[f64]) -> Option<String> {
    rule.confidence.map(|_| interval.map_or_default(|ends| numbers::interval(ends, limits)))
}

/// The columns that say what a measurement rests on.
fn count_headers(breakdown: &Breakdown) -> Vec<String> {
    let counts = breakdown.fraction.clone().map_or(vec!["rows".into()], Vec::from);
    let mixes = breakdown.groups.iter().any(|group| group.mixing.is_some());
    counts.into_iter().chain(mixes.then(|| "near another group".into())).collect()
}

fn rows_cell(rows: u64, value: Option<f64>) -> String {
    if is_hidden(value) { numbers::HIDDEN.into() } else { thousands(rows) }
}

fn count_cells(breakdown: &Breakdown, group: &GroupValue) -> Vec<String> {
    let counts = match (&breakdown.fraction, group.fraction) {
        (None, _) => vec![rows_cell(group.rows, group.value)],
        (_, counts) => counts.map_or(vec![String::new(); 2], |counts| counts.map(numbers::count).into()),
    };
    counts
        .into_iter()
        .chain(
            group
                .mixing
                .map(|share| if share.is_nan() { numbers::HIDDEN.into() } else { format!("{:.1}%", share * 100.0) }),
        )
        .collect()
}

pub fn of_breakdown(rule: &RuleOutcome, breakdown: &Breakdown, result: &RuleResult, most: usize) -> Table {
    let allowed = wording::allowed(breakdown, result);
    // With fewer decimals than their range has, the values could seem to be on the other side of its limit.
    let range = allowed.filter(|_| breakdown.reduction == Some(Reduction::Range)).map(|_| wording::value(result));
    let shown = |value: Option<f64>| match value.zip(range.as_ref()).filter(|_| !breakdown.is_count) {
        Some((value, range)) => numbers::as_fine_as(value, range),
        None => numbers::measured(value, breakdown.is_count, &[]),
    };
    // One number has no labels, and is told from others by its call.
    let call = breakdown.groups.iter().all(|group| group.group.is_empty()).then(|| breakdown.call.to_string());
    let columns = breakdown.groups.first().into_iter().flat_map(|first| names(&first.group));
    let columns: Vec<String> = columns.chain(call.as_ref().map(|_| String::new())).collect();
    let chosen = choose(&breakdown.groups.iter().map(|group| (None, group.value)).collect::<Vec<_>>(), most);
    let line = |&place: &usize| {
        let group = &breakdown.groups[place];
        let numbers = [shown(group.value)].into_iter().chain(interval_cell(rule, group.interval, &[]));
        Line {
            cells: labels(&group.group)
                .chain(call.clone())
                .chain(numbers)
                .chain(count_cells(breakdown, group))
                .collect(),
            value: group.value,
            interval: group.interval,
            ..Line::default()
        }
    };
    Table {
        labels: columns.len(),
        headers: columns
            .into_iter()
            .chain([breakdown.metric.clone()])
            .chain(interval_header(rule))
            .chain(count_headers(breakdown))
            .collect(),
        lines: chosen.iter().map(line).collect(),
        omitted: breakdown.groups.len() - chosen.len(),
        allowed,
        is_intersection: breakdown.groups.first().is_some_and(|first| first.group.columns.len() > 1),
        ..Table::default()
    }
}

/// The results of one expression, each beside the first measurement behind it that has the same groups.
pub fn of_results(rule: &RuleOutcome, results: &[RuleResult], most: usize) -> Table {
    let first = &results[0];
    let same_groups = |b: &&Breakdown| {
        b.expression == first.expression && b.groups.first().is_some_and(|g| g.group.columns == first.group.columns)
    };
    let mut behind = HashMap::new();
    for breakdown in rule.breakdowns.iter().filter(same_groups) {
        behind.entry((&breakdown.per, &breakdown.class)).or_insert(breakdown);
    }
    let model = rule.breakdowns.iter().find(same_groups);
    // The other comparisons of a condition, and any side that is measured too.
    let sides = |result: &RuleResult| -> Vec<(String, String)> {
        let of = |compared: &crate::outcome::Compared| {
            let limits: Vec<f64> = compared.limit.into_iter().collect();
            let other = compared
                .limit_metric
                .as_ref()
                .map(|metric| (metric.to_string(), numbers::value(compared.limit, compared.value.as_slice())));
            let own = wording::with_interval(numbers::value(compared.value, &limits), compared.interval, &limits, rule);
            [(compared.metric.to_string(), own)].into_iter().chain(other)
        };
        result.comparisons.iter().flat_map(of).filter(|(metric, _)| *metric != *result.metric).collect()
    };
    let chosen = choose(&results.iter().map(|result| (result.verdict, result.value)).collect::<Vec<_>>(), most);
    let others: indexmap::IndexSet<String> =
        chosen.iter().flat_map(|&place| sides(&results[place])).map(|(metric, _)| metric).collect();

    let mut headers: Vec<String> =
        names(&first.per).chain(first.class.as_ref().map(|_| "class".into())).chain(names(&first.group)).collect();
    let label_count = headers.len();
    let short = first
        .metric
        .split_once('(')
        .filter(|(name, rest)| !name.contains(' ') && rest.find(')') == Some(rest.len().saturating_sub(1)));
    headers.extend(
        [short.map_or(if first.metric.len() > 24 { "value" } else { &first.metric }, |(name, _)| name).to_owned()]
            .into_iter()
            .chain(interval_header(rule)),
    );
    headers.extend(others.iter().cloned());
    headers.extend(model.filter(|model| !model.is_whole).map(|model| model.metric.clone()));
    headers.extend(model.map_or(vec!["rows".into()], count_headers));
    // A count of rows needs no second column of rows.
    if headers[label_count..] == ["rows", "rows"] {
        headers.pop();
    }
    let limits = first
        .comparisons
        .iter()
        .filter(|c| c.metric == first.metric && (c.limit_metric.is_none() || results.len() == 1));
    let line = |&place: &usize| {
        let (result, limits) = (&results[place], wording::limits(&results[place]));
        let mut cells: Vec<String> = labels(&result.per)
            .chain(result.class.as_deref().map(str::to_owned))
            .chain(labels(&result.group))
            .collect();
        cells.extend([wording::value(result)].into_iter().chain(interval_cell(rule, result.interval, &limits)));
        let own = sides(result);
        cells.extend(
            others
                .iter()
                .map(|metric| own.iter().find(|(own, _)| own == metric).map_or_default(|(_, value)| value.clone())),
        );
        let found = behind
            .get(&(&result.per, &result.class))
            .and_then(|b| Some((*b, b.groups.iter().find(|g| g.group == result.group)?)));
        match found {
            Some((breakdown, group)) => {
                cells.extend(
                    (!breakdown.is_whole)
                        .then(|| numbers::measured(group.value, breakdown.is_count, &[]))
                        .into_iter()
                        .chain(count_cells(breakdown, group)),
                );
            }
            None => cells.extend(model.is_none().then(|| rows_cell(result.rows, result.value))),
        }
        cells.resize(headers.len(), String::new());
        let reported = match &result.comparisons[..] {
            [only] => Some(["holds", "does not hold", "undecided"][only.verdict as usize]),
            _ => None,
        };
        Line {
            cells,
            value: result.value,
            interval: result.interval,
            before: None,
            mark: result.verdict.map(Verdict::word).or(reported),
        }
    };
    Table {
        lines: chosen.iter().map(line).collect(),
        headers,
        labels: label_count,
        omitted: results.len() - chosen.len(),
        limits: limits.map(|compared| compared.limit.unwrap_or(f64::NAN)).collect(),
        allowed: None,
        is_intersection: first.group.columns.len() > 1,
    }
}

/// A row above its neighbours.
pub fn of_unusual_row(unusual: &UnusualRow) -> Table {
    let headers: Vec<String> =
        ["", "distance"].into_iter().map(str::to_owned).chain(unusual.row.values.keys().cloned()).collect();
    let line = |(place, row): (usize, &crate::outcome::ShownRow)| {
        let distance = if place == 0 { String::new() } else { numbers::beside(row.distance, &[]) };
        Line {
            cells: [row.place.clone(), distance].into_iter().chain(row.values.values().cloned()).collect(),
            ..Line::default()
        }
    };
    Table {
        labels: headers.len(),
        headers,
        lines: [&unusual.row].into_iter().chain(&unusual.neighbours).enumerate().map(line).collect(),
        ..Table::default()
    }
}
