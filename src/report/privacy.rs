//! Hides the values of very small groups from the formats that are passed on. A hidden number is NaN.

use std::collections::{HashMap, HashSet};

use crate::outcome::{Breakdown, Group, Outcome, RESTS_ON, RuleOutcome};
use crate::stats::extremes;

const HIDDEN: Option<f64> = Some(f64::NAN);

pub fn is_hidden(value: Option<f64>) -> bool {
    value.is_some_and(f64::is_nan)
}

/// The outcome without what would tell of a group with fewer than `least` rows. Verdicts stay as they are.
pub fn conceal(outcome: &Outcome, least: u64) -> Outcome {
    let mut outcome = outcome.clone();
    if least > 1 && outcome.rules.iter_mut().fold(false, |any, rule| any | conceal_rule(rule, least)) {
        // That note quotes the rates of two groups.
        outcome.diagnostics.retain(|diagnostic| diagnostic.code != "incompatible-rules");
    }
    outcome
}

/// What a stratum's measurements hide.
#[derive(Default)]
struct Hidden {
    groups: HashSet<Group>,
    /// Whether a value that is computed across groups would give a hidden one away.
    across: bool,
    /// Whether the interval of such a value would.
    doubt: bool,
}

fn conceal_breakdown(breakdown: &mut Breakdown, is_small: impl Fn(u64) -> bool, hidden: &mut Hidden) {
    let shown = breakdown.groups.iter().filter(|group| !is_small(group.rows)).filter_map(|group| group.value);
    let (low, high) = extremes(shown);
    for group in breakdown.groups.iter_mut().filter(|group| is_small(group.rows)) {
        let is_inside =
            group.value.is_some_and(|value| value <= high && (value >= low || breakdown.only_highest_matters));
        hidden.across |= !(breakdown.is_whole || breakdown.only_extremes_matter && is_inside);
        hidden.doubt |= !breakdown.is_whole;
        hidden.groups.insert(group.group.clone());
        (group.value, group.interval, group.mixing) = (HIDDEN, None, group.mixing.and(HIDDEN));
        group.fraction = group.fraction.map(|_| [f64::NAN; 2]);
    }
}

/// Says whether there was anything to hide.
fn conceal_rule(rule: &mut RuleOutcome, least: u64) -> bool {
    let is_small = |rows: u64| (1..least).contains(&rows);
    let mut strata: HashMap<_, Hidden> = HashMap::new();
    for breakdown in &mut rule.breakdowns {
        let hidden = strata.entry((breakdown.expression, breakdown.per.clone(), breakdown.class.clone())).or_default();
        conceal_breakdown(breakdown, is_small, hidden);
    }
    let (nothing, mut any) = (Hidden::default(), false);
    for result in &mut rule.results {
        let hidden = strata.get(&(result.expression, result.per.clone(), result.class.clone())).unwrap_or(&nothing);
        let is_own =
            is_small(result.rows) || hidden.groups.contains(&result.group) || hidden.groups.contains(&Group::default());
        if is_own
            || hidden.doubt
            || hidden.groups.iter().next().is_some_and(|group| group.columns != result.group.columns)
                && result.reason.is_some()
        {
            result.reason =
                result.reason.as_ref().map(|_| "the reason is hidden, as it may tell of a very small group".into());
        }
        if hidden.doubt {
            result.interval = None;
            result.comparisons.iter_mut().for_each(|compared| compared.interval = None);
        }
        if is_own || hidden.across {
            (result.value, result.interval) = (result.value.and(HIDDEN).or(HIDDEN.filter(|_| is_own)), None);
            for compared in &mut result.comparisons {
                (compared.value, compared.interval) = (result.value.or(compared.value.and(HIDDEN)).and(HIDDEN), None);
                compared.limit = if compared.limit_metric.is_some() { HIDDEN } else { compared.limit };
            }
        }
        any |= is_own || !hidden.groups.is_empty();
    }
    if any {
        rule.notes.retain(|note| !note.starts_with(RESTS_ON));
        rule.notes.push(format!(
            "groups of fewer than {least} rows count towards the verdict, but values that would tell of them are hidden"
        ));
    }
    rule.unusual_rows.clear();
    any
}
