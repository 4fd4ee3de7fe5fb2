//! A call that reads rows: which rows and groups it uses, and what it sees of them.

use std::collections::BTreeSet;

use super::across_groups::{Groups, chi_square_p, entropy_part, test_group};
use super::expressions::{Clauses, Scope};
use super::formulas::{Observation, measure};
use super::individual::{are_indistinct, row_isolation, row_scores};
use super::rows::{Key, Label, conjuncts, finite, holds, key, label, number, reads_only, text_label};
use super::values::{Slot, Value, reduce};
use crate::table::{Labels, Row};
use crate::tree::{Call, Name, RowExpr};

const READ_NO_LABEL: &str =
    "rows share total mean_of sum_of sd_of sd_score mean_score scoring_rate lipschitz_consistency";
const READ_TRUTH_ALONE: &str =
    "positives negatives roc_auc average_precision brier log_loss calibration_error calibration_ratio";
const READ_PREDICTION_ALONE: &str =
    "selected favorable_rate mean_prediction consistency counterfactual_consistency z_score fisher_p chi_square_p";
const REGRESSION: &str = "mae mse rmse r2 mean_error mean_prediction";
const MULTI_CLASS: &str = "accuracy error_rate mcc kappa consistency";
const SIGNIFICANCE: &str = "z_score fisher_p chi_square_p";
const INDIVIDUAL: &str = "consistency counterfactual_consistency lipschitz_consistency";

fn is(call: &Call, kind: &str) -> bool {
    kind.split(' ').any(|name| name == call.name)
}

impl Scope<'_> {
    pub fn primitive(&self, call: &Call) -> Value<f64> {
        let (name, adverse, parameter) = (call.name, self.policy.adverse, call.parameter.map(|(_, value)| value));
        let mut groups = self.groups(call);
        if self.clauses.by.is_empty() {
            self.note_vacuity(call, &groups, &BTreeSet::new());
            return Value::One(finite(measure(name, &groups.remove(&vec![]).unwrap_or_default(), parameter, adverse)));
        }
        let left_out = self.left_out(&groups);
        self.note_vacuity(call, &groups, &left_out);
        groups.retain(|key, _| !left_out.contains(key));
        let per_group = |value: &dyn Fn(&Key) -> Option<f64>| {
            let kept = groups.keys().map(|key| (key.clone(), Slot::Kept(value(key).and_then(finite))));
            Value::PerGroup(kept.chain(left_out.iter().map(|key| (key.clone(), Slot::LeftOut))).collect())
        };
        let has_two = per_group(&|_| None).has_two_groups();
        let against = self.clauses.against.map(|label| vec![text_label(label)]);
        match name {
            "z_score" | "fisher_p" => {
                per_group(&|key| test_group(name, key, &groups, against.as_ref(), adverse).filter(|_| has_two))
            }
            "chi_square_p" => Value::One(finite(chi_square_p(&groups, adverse)).filter(|_| has_two)),
            "between_group_entropy" | "within_group_entropy" => {
                Value::One(finite(entropy_part(name, &groups, parameter.unwrap_or(2.0))).filter(|_| has_two))
            }
            "counterfactual_consistency" if !self.population_has_two_groups() => per_group(&|_| None),
            _ => per_group(&|key| Some(measure(name, &groups[key], parameter, adverse))),
        }
    }

    /// A call measures nothing if the rows that count share one prediction or score, or if its neighbours compare nothing.
    fn note_vacuity(&self, call: &Call, groups: &Groups, left_out: &BTreeSet<Key>) {
        let (rows, policy) = (self.population, self.policy);
        let keys: Vec<Key> = rows.iter().map(|row| key(&self.clauses.by, row, policy)).collect();
        let seen = self.observations(call, &keys);
        let prediction = self.clauses.prediction.as_ref().unwrap_or(&policy.prediction);
        let kept: Vec<_> = groups.iter().filter(|(key, _)| !left_out.contains(*key)).collect();
        let is_filtered_out = |key: &Key| !groups.contains_key(key) && groups.len() >= 2;
        let counted = || {
            (0..rows.len())
                .filter(|&row| seen[row].weight > 0.0 && !left_out.contains(&keys[row]) && !is_filtered_out(&keys[row]))
        };
        let labels: BTreeSet<Label> = counted()
            .map(|row| label(prediction, &rows[row], policy))
            .filter(|label| *label != Label::Missing)
            .collect();
        let is_one_score =
            |rows: Vec<usize>| rows.iter().map(|&row| seen[row].score.to_bits()).collect::<BTreeSet<_>>().len() == 1;
        let values = || {
            kept.iter()
                .map(|(key, group)| (*key, measure(call.name, group, None, policy.adverse)))
                .filter(|(_, value)| value.is_finite())
        };
        let is_isolated = |key: &Key| {
            let (isolation, in_call) = (row_isolation(call, rows, &keys, policy), |row: &Row| {
                self.clauses.filters.iter().all(|filter| holds(filter, row, policy))
            });
            counted().filter(|&row| keys[row] == *key && in_call(&rows[row])).all(|row| isolation[row] == 1.0)
        };
        let is_vacuous = match call.name {
            "scoring_rate" => {
                seen.iter().all(|seen| seen.own == 0.0)
                    || values().count() >= 2 && values().all(|(_, rate)| rate == 0.0)
            }
            "lipschitz_consistency" | "roc_auc" | "average_precision" => {
                is_one_score(counted().collect()) || is_one_score((0..rows.len()).collect())
            }
            "counterfactual_consistency"
                if self.population_has_two_groups() && values().any(|(key, _)| is_isolated(key)) =>
            {
                true
            }
            _ => labels.len() == 1 && [READ_NO_LABEL, READ_TRUTH_ALONE, REGRESSION].iter().all(|kind| !is(call, kind)),
        };
        let chosen =
            || counted().filter(|&row| self.clauses.filters.iter().all(|filter| holds(filter, &rows[row], policy)));
        let chosen_labels: BTreeSet<Label> = chosen()
            .map(|row| label(prediction, &rows[row], policy))
            .filter(|label| *label != Label::Missing)
            .collect();
        let named = keys.iter().filter(|key| !key.contains(&Label::Missing) && !left_out.contains(*key));
        self.trace.borrow_mut().has_thin_call |= !self.clauses.by.is_empty()
            && (chosen_labels.len() < 2
                || is_one_score(chosen().collect())
                || named.collect::<BTreeSet<_>>().len() < 2);
        let was_searched = is(call, INDIVIDUAL)
            && seen.iter().any(|seen| !seen.own.is_nan())
            && (call.name != "counterfactual_consistency" || self.population_has_two_groups());
        self.trace.borrow_mut().has_constant_prediction |=
            (is_vacuous || was_searched && are_indistinct(rows, policy)) && !self.clauses.in_baseline;
    }

    /// Neighbours come from the whole population, so a group that a call leaves out is still another group.
    fn population_has_two_groups(&self) -> bool {
        let keys = self.population.iter().map(|row| key(&self.clauses.by, row, self.policy));
        keys.filter(|key| !key.contains(&Label::Missing)).collect::<BTreeSet<_>>().len() >= 2
    }

    fn groups(&self, call: &Call) -> Groups {
        let (policy, by) = (self.policy, &self.clauses.by);
        let keys: Vec<Key> = self.population.iter().map(|row| key(by, row, policy)).collect();
        let filters: Vec<&RowExpr> = self.clauses.filters.iter().flat_map(conjuncts).collect();
        let mut groups = Groups::new();
        for ((row, seen), key) in self.population.iter().zip(self.observations(call, &keys)).zip(keys.clone()) {
            let failed: Vec<_> = filters.iter().filter(|filter| !holds(filter, row, policy)).collect();
            let lacks_argument = call.argument.is_some() && seen.own.is_nan();
            let lacks_own_part = lacks_argument || seen.weight.is_nan();
            let lacks_label = seen.truth.is_nan() || seen.prediction.is_nan();
            // Any row of the population may be a neighbour.
            if failed.is_empty() && (lacks_own_part || lacks_label) || lacks_label && is(call, INDIVIDUAL) {
                self.refuse("a missing value on a row that a call uses");
            }
            if !failed.iter().any(|filter| reads_only(filter, by)) {
                groups.entry(key).or_default().extend(failed.is_empty().then_some(seen));
            }
        }
        groups
    }

    fn left_out(&self, groups: &Groups) -> BTreeSet<Key> {
        let mut left_out = BTreeSet::new();
        for (condition, written_in) in &self.clauses.havings {
            let Clauses { by, in_baseline, .. } = self.clauses.clone();
            let scope = self.changed(|clauses| *clauses = Clauses { by, in_baseline, ..written_in.clone() });
            let verdicts = scope.judge(condition);
            left_out.extend(groups.keys().filter(|key| verdicts.get(key) == Some(false)).cloned());
        }
        self.trace.borrow_mut().excluded.extend(left_out.iter().map(|key| (self.clauses.by.clone(), key.clone())));
        left_out
    }

    /// One for each row of the population. What the metric does not read is 0, and what is missing NaN.
    fn observations(&self, call: &Call, keys: &[Key]) -> Vec<Observation> {
        let (policy, rows) = (self.policy, self.population);
        let truth = self.clauses.truth.as_ref().unwrap_or(&RowExpr::Column("y"));
        let truth = (!is(call, READ_NO_LABEL) && !is(call, READ_PREDICTION_ALONE)).then_some(truth);
        let prediction = self.clauses.prediction.as_ref().unwrap_or(&policy.prediction);
        let prediction = (!is(call, READ_NO_LABEL) && !is(call, READ_TRUTH_ALONE)).then_some(prediction);
        let weight = self.clauses.weight.as_ref().or(policy.weighted.then_some(&RowExpr::Column("w")));
        if weight.is_some() && is(call, SIGNIFICANCE) {
            self.refuse("a weight in a significance test");
        }
        let weight = weight.filter(|_| !is(call, "rows share"));
        let as_number = |expr: &RowExpr, row: &Row| number(expr, row, policy).unwrap_or(f64::NAN);
        let reads_labels = !is(call, REGRESSION) && !is(call, READ_NO_LABEL);
        let positive = if reads_labels { self.positive_label(call) } else { None };
        if reads_labels {
            self.note_labels(truth, prediction);
        }
        let role = |expr: Option<&RowExpr>, row: &Row| match expr {
            Some(column @ RowExpr::Column(_)) if reads_labels => self.code(&label(column, row, policy), positive),
            _ => expr.map_or(0.0, |expr| as_number(expr, row)),
        };
        let scores: Vec<f64> = rows.iter().map(|row| as_number(&RowExpr::Column("s"), row)).collect();
        let median = reduce("median", &scores);
        let observe = |(row, score): (&Row, f64)| Observation {
            weight: weight.map_or(1.0, |weight| as_number(weight, row)),
            truth: role(truth, row),
            prediction: role(prediction, row),
            score,
            own: match call.name {
                "share" => 1.0 / rows.len() as f64,
                "scoring_rate" => (if policy.adverse { score < median } else { score > median }).into(),
                _ => call.argument.as_ref().map_or(0.0, |argument| as_number(argument, row)),
            },
        };
        let seen: Vec<Observation> = rows.iter().zip(scores).map(observe).collect();
        if !is(call, INDIVIDUAL) {
            return seen;
        }
        let parts = row_scores(call, rows, &seen, keys, policy);
        seen.into_iter().zip(parts).map(|(seen, own)| Observation { own, ..seen }).collect()
    }

    /// `None` for a multi-class form.
    fn positive_label(&self, call: &Call) -> Option<Name> {
        let labels = self.policy.labels;
        match self.clauses.class {
            _ if labels != Labels::Classes => Some(labels.all()[1]),
            None | Some("macro") if is(call, MULTI_CLASS) => None,
            None => {
                self.trace.borrow_mut().needs_each_class = true;
                self.each_class
            }
            class => class,
        }
    }

    fn code(&self, found: &Label, positive: Option<Name>) -> f64 {
        let place = self.policy.labels.all().iter().position(|label| text_label(label) == *found);
        match (found, positive) {
            (Label::Missing, _) => f64::NAN,
            (_, Some(positive)) => (text_label(positive) == *found).into(),
            (_, None) => place.unwrap_or(0) as f64,
        }
    }

    fn note_labels(&self, truth: Option<&RowExpr>, prediction: Option<&RowExpr>) {
        let mut trace = self.trace.borrow_mut();
        for role in [truth, prediction] {
            if let Some(RowExpr::Column(column)) = role {
                trace.label_columns.insert((self.clauses.in_baseline, column));
            }
        }
        if let Some(prediction) = prediction.filter(|_| !self.clauses.in_baseline) {
            let mut found: BTreeSet<_> =
                self.population.iter().map(|row| label(prediction, row, self.policy)).collect();
            found.remove(&Label::Missing);
            trace.has_constant_prediction |= found.len() == 1;
        }
    }
}
