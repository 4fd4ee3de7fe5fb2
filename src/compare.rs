//! Two outcomes of one policy side by side, and what was traded for what.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use crate::ops::Direction;
use crate::outcome::{Family, Group, Outcome, RuleOutcome, Verdict};

/// The outcomes before and after a change.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// On the earlier data.
    pub before: Outcome,
    /// On the later data. Its verdict is the comparison's.
    pub after: Outcome,
}

/// Which way a value moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Movement {
    /// In the direction that the metric prefers.
    Better,
    /// Against it.
    Worse,
    /// Not at all.
    Same,
    /// It has no direction, is undefined on one side, or is a gap that has lost a group.
    Changed,
}

/// One value before and after.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// The expression, or a measurement behind it.
    pub metric: Arc<str>,
    /// Whether it is a measurement behind a result, rather than a result.
    pub is_behind: bool,
    /// What kind of fairness it is about.
    pub family: Family,
    /// The stratum.
    pub per: Group,
    /// The class.
    pub class: Option<Arc<str>>,
    /// The group.
    pub group: Group,
    /// `None` if it was undefined or absent.
    pub before: Option<f64>,
    /// Likewise.
    pub after: Option<f64>,
    /// Which way it moved.
    pub movement: Movement,
    /// The verdict of its result after the change, if it is compared in a gate.
    pub verdict: Option<Verdict>,
    /// The constants that it is held against.
    pub limits: Vec<f64>,
    #[serde(skip)]
    pub(crate) expression: usize,
}

/// One rule before and after.
#[derive(Debug, Clone, Serialize)]
pub struct RuleChange {
    /// Its name.
    pub name: String,
    /// Its verdict before.
    pub before: Option<Verdict>,
    /// Its verdict after.
    pub after: Option<Verdict>,
    /// Each of its values that either side has.
    pub changes: Vec<Change>,
}

/// Two values that moved in opposite directions.
#[derive(Debug, Clone, Serialize)]
pub struct Trade {
    /// The one that improved.
    pub better: Change,
    /// The one that did not.
    pub worse: Change,
}

/// All that differs between the outcomes.
#[derive(Debug, Clone, Serialize)]
pub struct Differences {
    /// In the policy's order.
    pub rules: Vec<RuleChange>,
    /// For each individual metric that worsened while a group metric improved, the largest of each.
    pub see_saws: Vec<Trade>,
    /// For each pair of individual metrics that moved in opposite directions on the same rows, the clearest case.
    pub disagreements: Vec<Trade>,
}

impl Change {
    /// Whether it had a value, and has none now.
    pub(crate) fn is_lost(&self) -> bool {
        self.before.is_some() && self.after.is_none()
    }

    fn size(&self) -> f64 {
        self.after.zip(self.before).map_or(0.0, |(after, before)| (after - before).abs())
    }
}

fn movement(before: Option<f64>, after: Option<f64>, direction: Option<Direction>) -> Movement {
    match (before, after, direction) {
        (None, None, _) => Movement::Same,
        (Some(a), Some(b), _) if crate::ops::is_same_result(a, b) => Movement::Same,
        (Some(a), Some(b), Some(direction)) if !(a - b).is_nan() => {
            if (b > a) == (direction == Direction::Higher) {
                Movement::Better
            } else {
                Movement::Worse
            }
        }
        _ => Movement::Changed,
    }
}

/// Each value of a rule, with only its `after` filled in.
fn values(rule: &RuleOutcome) -> Vec<(Change, Option<Direction>)> {
    let new = |expression: usize,
               metric: &Arc<str>,
               (per, class, group): (&Group, &Option<Arc<str>>, &Group),
               after,
               family| Change {
        metric: metric.clone(),
        is_behind: false,
        family,
        per: per.clone(),
        class: class.clone(),
        group: group.clone(),
        before: None,
        after,
        movement: Movement::Same,
        verdict: None,
        limits: Vec::new(),
        expression,
    };
    let mut values = Vec::new();
    for result in &rule.results {
        let place = (&result.per, &result.class, &result.group);
        if result.comparisons.is_empty() {
            values.push((new(result.expression, &result.metric, place, result.value, result.family), result.direction));
        }
        for same in result.comparisons.chunk_by(|a, b| a.metric == b.metric) {
            let limits = same
                .iter()
                .filter(|compared| compared.limit_metric.is_none())
                .filter_map(|compared| compared.limit)
                .collect();
            values.push((
                Change {
                    limits,
                    verdict: result.verdict,
                    ..new(result.expression, &same[0].metric, place, same[0].value, same[0].family)
                },
                same[0].direction,
            ));
        }
    }
    for breakdown in rule.breakdowns.iter().filter(|breakdown| !breakdown.is_whole) {
        let metric: Arc<str> = breakdown.metric.as_str().into();
        values.extend(breakdown.groups.iter().filter(|own| !own.group.is_empty()).map(|own| {
            let change = new(
                breakdown.expression,
                &metric,
                (&breakdown.per, &breakdown.class, &own.group),
                own.value,
                breakdown.family,
            );
            (Change { is_behind: true, ..change }, breakdown.direction)
        }));
    }
    values
}

fn rule_change(before: &RuleOutcome, after: &RuleOutcome) -> RuleChange {
    let mut changes = IndexMap::new();
    // The two data sets may spell a label differently.
    let labels = |group: &Group| {
        group.labels.iter().map(|label| label.as_deref().map(crate::text::match_key)).collect::<Vec<_>>()
    };
    let key =
        |c: &Change| (c.expression, c.is_behind, c.metric.clone(), labels(&c.per), c.class.clone(), labels(&c.group));
    changes.extend(values(after).into_iter().map(|(change, direction)| (key(&change), (change, direction))));
    for (earlier, direction) in values(before) {
        let value = earlier.after;
        changes
            .entry(key(&earlier))
            .or_insert((Change { after: None, verdict: None, ..earlier }, direction))
            .0
            .before = value;
    }
    // Losing a group can narrow a gap between the others, which is no improvement.
    let case = |c: &Change| (c.expression, labels(&c.per), c.class.clone());
    let lost: HashSet<_> = changes.values().map(|(c, _)| c).filter(|c| c.is_behind && c.is_lost()).map(case).collect();
    let moved = |(c, direction): (Change, _)| match movement(c.before, c.after, direction) {
        Movement::Better if c.family == Family::Gap && lost.contains(&case(&c)) => {
            Change { movement: Movement::Changed, ..c }
        }
        movement => Change { movement, ..c },
    };
    let mut changes: Vec<Change> = changes.into_values().map(moved).collect();
    changes.sort_by_cached_key(|change| (change.expression, change.is_behind, change.metric.clone()));
    RuleChange { name: after.name.clone(), before: before.verdict, after: after.verdict, changes }
}

impl Comparison {
    /// Matches the two outcomes value by value.
    pub fn differences(&self) -> Differences {
        let rules: Vec<RuleChange> =
            self.before.rules.iter().zip(&self.after.rules).map(|(before, after)| rule_change(before, after)).collect();
        let moved = |movement: Movement| {
            rules.iter().flat_map(|rule| &rule.changes).filter(move |change| change.movement == movement)
        };
        let individual =
            |movement: Movement| moved(movement).filter_map(|change| Some((change.family.individual()?, change)));
        let keep_largest = |trades: &mut IndexMap<_, Trade>, key, better: &Change, worse: &Change| {
            if trades.get(&key).is_none_or(|known: &Trade| known.worse.size() < worse.size()) {
                trades.insert(key, Trade { better: better.clone(), worse: worse.clone() });
            }
        };
        // A gap that closed says more than one group's rate that rose.
        let gains = moved(Movement::Better).filter(|change| matches!(change.family, Family::Gap | Family::Groups));
        let gain = gains.max_by(|a, b| {
            (a.family == Family::Gap).cmp(&(b.family == Family::Gap)).then(a.size().total_cmp(&b.size()))
        });
        let (mut see_saws, mut disagreements) = (IndexMap::new(), IndexMap::new());
        // The largest gain of each individual metric, on each group and (under `None`) on any.
        let mut improved: IndexMap<(&Group, Option<&Group>), IndexMap<&str, &Change>> = IndexMap::new();
        for (name, change) in individual(Movement::Better) {
            for group in [Some(&change.group), None] {
                let known = improved.entry((&change.per, group)).or_default().entry(name).or_insert(change);
                *known = if change.size() > known.size() { change } else { known };
            }
        }
        let all_rows = Group::default();
        for (name, worse) in individual(Movement::Worse) {
            gain.into_iter().for_each(|gain| keep_largest(&mut see_saws, (name, name), gain, worse));
            let overlapping = if worse.group.is_empty() { [None, None] } else { [Some(&worse.group), Some(&all_rows)] };
            let others = overlapping.into_iter().filter_map(|group| improved.get(&(&worse.per, group))).flatten();
            others
                .filter(|(other, _)| **other != name)
                .for_each(|(other, better)| keep_largest(&mut disagreements, (name, other), better, worse));
        }
        Differences {
            see_saws: see_saws.into_values().collect(),
            disagreements: disagreements.into_values().collect(),
            rules,
        }
    }
}
