//! The sentences that all formats share.

use indexmap::IndexSet;

use super::numbers;
use super::privacy::is_hidden;
use crate::ops::Comparator;
use crate::outcome::{
    Breakdown, Compared, DataSummary, Feature, Outcome, Reduction, RuleOutcome, RuleResult, Treatment, Verdict, located,
};
use crate::syntax::ast::{Level, Role};
use crate::text::{counted, thousands};

/// The word for a rule's standing. A `warn` that does not pass is not a failure of the run.
pub fn status(rule: &RuleOutcome) -> &'static str {
    match (rule.verdict, rule.level) {
        (None, _) => "REPORT",
        (Some(Verdict::Pass), _) => "PASS",
        (Some(Verdict::Waived), _) => "WAIVED",
        (Some(_), Level::Warn) => "WARN",
        (Some(Verdict::Fail), _) => "FAIL",
        (Some(_), _) => "UNDECIDED",
    }
}

/// A rule's results, one run for each of its expressions.
pub fn expressions(rule: &RuleOutcome) -> impl Iterator<Item = &[RuleResult]> {
    rule.results.chunk_by(|a, b| a.expression == b.expression)
}

/// The limits that a result's own value is held against.
pub fn limits(result: &RuleResult) -> Vec<f64> {
    result
        .comparisons
        .iter()
        .filter(|compared| compared.metric == result.metric)
        .filter_map(|compared| compared.limit)
        .collect()
}

pub fn with_interval(value: String, interval: Option<[f64; 2]>, limits: &[f64], rule: &RuleOutcome) -> String {
    match interval.zip(rule.confidence) {
        Some((ends, level)) => format!("{value} ({}: {})", numbers::percent(level), numbers::interval(ends, limits)),
        None => value,
    }
}

/// A result's own value.
pub fn value(result: &RuleResult) -> String {
    numbers::measured(result.value, result.is_count, &limits(result))
}

/// What a comparison asks for: `< 0.05`.
pub fn demand(compared: &Compared) -> String {
    let limit = compared
        .limit_metric
        .as_deref()
        .map_or_else(|| compared.limit.map_or("undefined".into(), crate::text::constant), str::to_owned);
    format!("{} {limit}", compared.comparator.symbol())
}

/// One result in words: `equal_opportunity(by sex) = 0.055, must be < 0.05`.
pub fn result(result: &RuleResult, rule: &RuleOutcome) -> String {
    let is = |value: Option<f64>| if value.is_some() { "=" } else { "is" };
    if result.comparisons.is_empty() {
        return format!(
            "{} {} {}",
            result.metric,
            is(result.value),
            with_interval(value(result), result.interval, &[], rule)
        );
    }
    let sides = result
        .comparisons
        .chunk_by(|a, b| a.metric == b.metric && a.limit_metric.is_none() && b.limit_metric.is_none());
    let words = sides.map(|same| {
        let (first, limits): (_, Vec<f64>) = (&same[0], same.iter().filter_map(|compared| compared.limit).collect());
        let (value, other) = match (first.value, first.limit.filter(|_| first.limit_metric.is_some())) {
            (Some(a), Some(b)) => {
                let [a, b] = numbers::pair(a, b);
                (a, format!(" = {b}"))
            }
            _ if first.metric == result.metric => (value(result), String::new()),
            _ => (numbers::value(first.value, &limits), String::new()),
        };
        let demands = same.iter().map(demand).collect::<Vec<_>>().join(", ");
        let must =
            if result.comparisons.len() > same.len() || result.verdict.is_none() { "tested for" } else { "must be" };
        format!(
            "{} {} {}, {must} {demands}{other}",
            first.metric,
            is(first.value),
            with_interval(value, first.interval, &limits, rule)
        )
    });
    words.collect::<Vec<_>>().join("; ")
}

/// Whether an expression has one result, for all rows.
pub fn is_single(results: &[RuleResult]) -> bool {
    matches!(results, [only] if only.per.is_empty() && only.group.is_empty() && only.class.is_none())
}

/// A whole rule in a line.
pub fn summary(rule: &RuleOutcome) -> String {
    let lines: Vec<String> = expressions(rule).map(|results| headline(results, rule)).collect();
    if lines.is_empty() { headline(&[], rule) } else { lines.join("; ") }
}

/// Where all groups must lie for their range or ratio to meet its limit, given the highest.
pub fn allowed(breakdown: &Breakdown, result: &RuleResult) -> Option<[f64; 2]> {
    let compared = result
        .comparisons
        .iter()
        .find(|compared| breakdown.sides.contains(&compared.metric) && compared.limit_metric.is_none())?;
    let highest = breakdown
        .groups
        .iter()
        .filter_map(|group| group.value)
        .reduce(f64::max)
        .filter(|_| result.value.is_some_and(f64::is_finite))?;
    match (breakdown.reduction?, compared.comparator) {
        (Reduction::Range, Comparator::Less | Comparator::AtMost) => Some([highest - compared.limit?, highest]),
        (Reduction::Ratio, Comparator::Greater | Comparator::AtLeast) => Some([highest * compared.limit?, highest]),
        _ => None,
    }
}

/// The results of one expression in a line.
pub fn headline(results: &[RuleResult], rule: &RuleOutcome) -> String {
    let first = match results {
        [] => return "nothing was measured".into(),
        [only] if is_single(results) => return result(only, rule),
        [first, ..] if first.verdict.is_none() => return rule.expressions[first.expression].clone(),
        [first, ..] => first,
    };
    let tests: IndexSet<String> =
        results.iter().flat_map(|r| &r.comparisons).map(|c| format!("{} {}", c.metric, demand(c))).collect();
    let noun = if first.per.is_empty() && first.class.is_none() { "group" } else { "case" };
    let count = |verdict: Verdict| results.iter().filter(|result| result.verdict == Some(verdict)).count() as u64;
    let all = counted(results.len() as u64, noun);
    let standing = match [count(Verdict::Fail), count(Verdict::Undecided)].map(|count| (count, thousands(count))) {
        [(0, _), (0, _)] if results.len() == 1 => format!("holds for the only {noun}, {}", place(first)),
        [(0, _), (0, _)] if results.len() == 2 => format!("holds for both {noun}s"),
        [(0, _), (0, _)] => format!("holds for all {all}"),
        [(_, failed), (0, _)] => format!("fails for {failed} of {all}"),
        [(0, _), (_, undecided)] => format!("is undecided for {undecided} of {all}"),
        [(_, failed), (_, undecided)] => format!("fails for {failed} and is undecided for {undecided} of {all}"),
    };
    format!("{} {standing}", tests.first().filter(|_| tests.len() == 1).unwrap_or(&rule.expressions[first.expression]))
}

/// The stratum, class and group of a result, in words.
pub fn place(result: &RuleResult) -> String {
    located(&result.per, result.class.as_deref(), &result.group)
}

/// The measurements behind a result.
pub fn breakdowns<'a>(rule: &'a RuleOutcome, result: &'a RuleResult) -> impl Iterator<Item = &'a Breakdown> {
    rule.breakdowns
        .iter()
        .filter(|b| b.expression == result.expression && b.per == result.per && b.class == result.class)
}

/// The two groups that lie furthest apart in a measurement.
pub fn extremes(breakdown: &Breakdown) -> Option<(f64, String)> {
    let values = || {
        breakdown.groups.iter().filter_map(|group| Some((group.value.filter(|value| !value.is_nan())?, &group.group)))
    };
    let ((low, lowest), (high, highest)) =
        (values().min_by(|a, b| a.0.total_cmp(&b.0))?, values().max_by(|a, b| a.0.total_cmp(&b.0))?);
    let [shown_low, shown_high] = numbers::pair(low, high);
    let among =
        if breakdown.groups.iter().any(|group| is_hidden(group.value)) { " among the groups shown" } else { "" };
    let words = format!("{} runs from {shown_low} ({lowest}) to {shown_high} ({highest}){among}", breakdown.metric);
    (low < high).then_some((high - low, words))
}

/// Why results are undefined or undecided, each reason once.
pub fn reasons(results: &[RuleResult]) -> IndexSet<String> {
    let reason = |result: &RuleResult| {
        let reason = result.reason.as_ref()?;
        Some(if result.per.is_empty() { reason.clone() } else { format!("where {}, {reason}", result.per.named()) })
    };
    results.iter().filter_map(reason).collect()
}

pub fn waiver(rule: &RuleOutcome) -> Option<String> {
    let waiver = rule.waiver.as_ref()?;
    Some(match (waiver.expired, rule.verdict) {
        (true, _) => format!("its waiver expired on {}: {}", waiver.until, waiver.because),
        (_, Some(Verdict::Waived)) => format!("waived until {}: {}", waiver.until, waiver.because),
        _ => format!("its waiver until {} is not needed", waiver.until),
    })
}

/// The groups that `having` left out.
pub fn left_out(rule: &RuleOutcome) -> Option<String> {
    const MOST_NAMED: usize = 12;
    let named = rule.excluded.iter().take(MOST_NAMED).map(|excluded| {
        let stratum = if excluded.per.is_empty() { String::new() } else { format!(" where {}", excluded.per.named()) };
        format!("{}{stratum} ({})", excluded.group, counted(excluded.rows, "row"))
    });
    let more = rule
        .excluded
        .len()
        .checked_sub(MOST_NAMED)
        .filter(|&more| more > 0)
        .map(|more| format!("and {} more", thousands(more as u64)));
    (!rule.excluded.is_empty())
        .then(|| format!("left out by `having`: {}", named.chain(more).collect::<Vec<_>>().join("; ")))
}

/// The features, sorted by how they are treated.
pub fn features(features: &[Feature]) -> Vec<String> {
    let kinds = [
        (Treatment::Scaled, "numbers, each over its standard deviation"),
        (Treatment::Unscaled, "numbers, as they are"),
        (Treatment::Category, "categories"),
        (Treatment::Constant, "constant, so of no effect"),
    ];
    let name = |feature: &Feature| match (feature.width, feature.missing) {
        (1, 0) => feature.name.clone(),
        (1, missing) => format!("{} ({} missing)", feature.name, thousands(missing)),
        (width, _) => format!("{} ({width} values a row)", feature.name),
    };
    let line = |(treatment, words): (Treatment, &str)| {
        let names: Vec<String> = features.iter().filter(|feature| feature.treatment == treatment).map(name).collect();
        (!names.is_empty()).then(|| format!("features that are {words}: {}", names.join(", ")))
    };
    kinds.into_iter().filter_map(line).collect()
}

/// The verdict of the run, in a word or a few.
pub fn verdict(outcome: &Outcome) -> &'static str {
    match outcome.verdict {
        Verdict::Pass | Verdict::Waived => "PASS",
        Verdict::Fail => "FAIL",
        Verdict::Undecided => "UNDECIDED",
        Verdict::None => "NO GATE",
        Verdict::Error => "ERROR",
    }
}

/// How the rules stand, and what was measured and left out.
pub fn tally(outcome: &Outcome) -> Vec<String> {
    let kinds = [
        ("FAIL", "failed"),
        ("UNDECIDED", "undecided"),
        ("WAIVED", "waived"),
        ("WARN", "warned"),
        ("PASS", "passed"),
        ("REPORT", "reported"),
    ];
    let counts = kinds.map(|(word, did)| (outcome.rules.iter().filter(|rule| status(rule) == word).count(), did));
    let mut parts = vec![
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, did)| format!("{count} {did}"))
            .collect::<Vec<_>>()
            .join(", "),
    ];
    let Some(data) = &outcome.data else { return parts };
    parts.push(counted(data.rows - data.dropped, "row"));
    let mut excluded = std::collections::HashMap::new();
    for exclusion in outcome.rules.iter().flat_map(|rule| &rule.excluded) {
        let rows = excluded.entry((&exclusion.per, &exclusion.group)).or_insert(0);
        *rows = exclusion.rows.max(*rows);
    }
    let rows = excluded.values().copied().fold(0, u64::saturating_add);
    parts.extend((data.dropped > 0).then(|| format!("{} dropped by `where`", counted(data.dropped, "more row"))));
    parts.extend(match excluded.len() {
        0 if outcome.rules.iter().any(|rule| rule.has_lost_labels) => None,
        0 => Some("no group left out".into()),
        groups => Some(format!("{} of {} left out", counted(groups as u64, "group"), counted(rows, "row"))),
    });
    parts
}

/// The roles, the positive label and which outcome is favorable.
pub fn roles(data: &DataSummary) -> Vec<String> {
    let mut parts: Vec<String> =
        data.roles.iter().map(|(role, column)| format!("{} is {column}", role.name())).collect();
    parts.extend((!data.classes.is_empty()).then(|| format!("classes are {}", data.classes.join(", "))));
    let outcome = if data.positive_is_favorable { "favorable" } else { "adverse" };
    let reads_outcomes =
        data.roles.contains_key(&Role::Prediction) || data.roles.contains_key(&Role::Score) || data.positive.is_some();
    parts.extend(reads_outcomes.then(|| {
        data.positive
            .as_ref()
            .map_or(format!("positive is {outcome}"), |label| format!("positive is {label}, which is {outcome}"))
    }));
    parts
}
