//! A rule's results and verdict, from the values of its nodes in each stratum.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::Run;
use super::breakdown::{Base, is_count};
use super::search::SearchKey;
use super::stratum::{Slot, Stratum};
use super::vacuity::Vacuity;
use crate::check::node::{Node, NodeId};
use crate::check::{Comparison, Item, Rule, Value};
use crate::diagnostic::Diagnostic;
use crate::outcome::{
    Breakdown, Compared, Exclusion, Family, Feature, Group, RESTS_ON, RuleOutcome, RuleResult, Verdict, WaiverOutcome,
    located,
};
use crate::plan::ItemPlan;
use crate::syntax::ast::Level;
use crate::syntax::one_line;
use crate::text;

/// An item for one class, with all that does not depend on the stratum.
pub struct Expression<'a> {
    pub index: usize,
    pub class: Option<Arc<str>>,
    pub value: &'a Value,
    /// The node whose value is shown, and its text.
    pub shown: (NodeId, Arc<str>),
    pub order: Vec<NodeId>,
    /// The measurements that it is computed from.
    pub bases: Vec<Base>,
    family: Family,
    /// Whether some column of `per` has no label in the data.
    pub lacks_strata: bool,
    pub watched: Vec<(NodeId, NodeId)>,
    /// The texts of the two sides of each comparison, and the family of the first.
    sides: Vec<([Arc<str>; 2], Family)>,
}

/// What one item finds in one stratum.
#[derive(Default)]
struct Findings {
    results: Vec<RuleResult>,
    excluded: Vec<Exclusion>,
    breakdowns: Vec<Breakdown>,
    vacuity: Option<Vacuity>,
    /// Where no group was left, in words.
    empty: Vec<String>,
    /// The smallest denominator, in rows, and what it is.
    scarcest: Option<(u64, String)>,
}

fn verdict_of(slot: Slot) -> Verdict {
    slot.value().map_or(Verdict::Undecided, |holds| if holds == 1.0 { Verdict::Pass } else { Verdict::Fail })
}

impl<'a> Run<'a> {
    pub fn rule(&'a self, rule: &'a Rule, plans: &'a [ItemPlan]) -> (RuleOutcome, Vec<Diagnostic>) {
        let waiver = rule.waiver.as_ref().map(|w| WaiverOutcome {
            until: w.until,
            because: w.because.clone(),
            expired: w.until < self.today,
        });
        let absentees = self.absentees(rule, plans);
        let mut outcome = RuleOutcome {
            name: rule.name.clone(),
            is_named: rule.is_named,
            level: rule.level,
            verdict: None,
            span: Some(rule.span.clone()),
            because: rule.because.clone(),
            meaning: rule.meaning.clone(),
            expressions: rule.items.iter().map(|item| item.text.clone()).collect(),
            terms: rule.terms.clone(),
            confidence: rule.confidence,
            waiver,
            results: Vec::new(),
            excluded: Vec::new(),
            breakdowns: Vec::new(),
            features: Vec::new(),
            unusual_rows: Vec::new(),
            has_lost_labels: !absentees.is_empty(),
            notes: Vec::new(),
        };
        let (mut warnings, mut excluded, mut scarcest) = (Vec::new(), IndexMap::new(), None::<(u64, String)>);
        let mut empty = Vec::new();
        for (index, (item, plan)) in rule.items.iter().zip(plans).enumerate() {
            let lacks_strata = self.sheets_of(plan)[0].is_some_and(|sheet| {
                let lacks = |key| !sheet.ranks(key).iter().any(|&rank| self.catalog.labels(key).is_real(rank));
                self.keys(&rule.per).into_iter().any(lacks)
            });
            let expressions: Vec<Expression> = item
                .values
                .iter()
                .map(|(class, value)| self.expression(index, item, class, value, lacks_strata))
                .collect();
            let (populations, vanished): (Vec<_>, Vec<_>) = self
                .populations(rule, plan)
                .into_iter()
                .partition(|population| rule.per.is_empty() || !population.cells[0].is_empty());
            // A stratum that only the baseline has is not measured, just as such a group is not.
            empty.extend(vanished.iter().map(|population| population.per.named()));
            let found: Vec<Findings> = populations
                .par_iter()
                .map(|population| Stratum::new(self, rule, population).findings(&expressions))
                .collect();
            if let Some(vacuity) = found.iter().filter_map(|found| found.vacuity).min() {
                let strata = populations.iter().zip(&found).filter(|(_, found)| found.vacuity == Some(vacuity));
                let strata: Vec<&Group> = strata.map(|(population, _)| &population.per).collect();
                warnings.extend(vacuity_warning(vacuity, &strata).map(|warning| warning.at(&rule.items[0].span)));
            }
            for found in found {
                outcome.results.extend(found.results);
                empty.extend(found.empty);
                outcome.breakdowns.extend(found.breakdowns);
                found
                    .excluded
                    .into_iter()
                    .for_each(|group| _ = excluded.entry((group.per.clone(), group.group.clone())).or_insert(group));
                scarcest = scarcest.into_iter().chain(found.scarcest).min_by_key(|(rows, _)| *rows);
            }
        }
        outcome.excluded = excluded.into_values().collect();
        self.add_individuals(rule, plans, &mut outcome);
        if rule.level != Level::Report {
            // A stratum or class with no group left has no result, but was not measured either.
            let verdicts = outcome
                .results
                .iter()
                .filter_map(|result| result.verdict)
                .chain(empty.first().map(|_| Verdict::Undecided));
            let verdict = Verdict::worst(verdicts).unwrap_or(Verdict::Undecided);
            let is_waived = verdict != Verdict::Pass && outcome.waiver.as_ref().is_some_and(|waiver| !waiver.expired);
            outcome.verdict = Some(if is_waived { Verdict::Waived } else { verdict });
            let scarce = scarcest.filter(|_| verdict != Verdict::Undecided);
            outcome
                .notes
                .extend(scarce.map(|(_, what)| format!("{RESTS_ON} {what}; `confidence 95%` would allow for chance")));
        }
        outcome.notes.extend(absentees);
        if outcome.results.is_empty() {
            outcome.notes.push("no rows or groups are left to measure".into());
        } else if empty.iter().any(|place| !place.is_empty()) {
            outcome.notes.push(format!("no group is left to measure for {}", text::quoted_list(empty)));
        }
        (outcome, warnings)
    }

    fn expression(
        &self,
        index: usize,
        item: &Item,
        class: &Option<String>,
        value: &'a Value,
        lacks_strata: bool,
    ) -> Expression<'a> {
        let sides: Vec<[Arc<str>; 2]> = value
            .comparisons
            .iter()
            .map(|c| c.sides.each_ref().map(|(_, span)| one_line(span.text()).into()))
            .collect();
        let shown = match value.comparisons.first().map(|first| (first, &self.graph.nodes[first.node])) {
            Some((first, &Node::Compare { left, .. })) => {
                (left, sides[0][usize::from(first.sides[0].0 != left)].clone())
            }
            _ => (value.node, item.text.as_str().into()),
        };
        let order: Vec<NodeId> = self.graph.nodes.reach([value.node]).into_iter().collect();
        let measured: Vec<_> =
            value.comparisons.iter().zip(&sides).map(|(c, [text, _])| (c.sides[0].0, text.clone())).collect();
        Expression {
            index,
            class: class.as_deref().map(Arc::from),
            value,
            shown,
            lacks_strata,
            watched: self.watched(&order),
            order,
            bases: self.bases(value.node, &measured),
            family: self.family(value.node),
            sides: sides.into_iter().zip(&measured).map(|(texts, (node, _))| (texts, self.family(*node))).collect(),
        }
    }

    /// Adds the features and the unusual rows of a rule's individual metrics.
    fn add_individuals(&self, rule: &Rule, plans: &[ItemPlan], outcome: &mut RuleOutcome) {
        let (mut unusual, mut features) = (Vec::new(), IndexSet::<&Feature>::new());
        for (item, plan) in rule.items.iter().zip(plans) {
            for (id, leaf) in item.leaves(&self.graph.nodes) {
                let key =
                    self.sheets_of(plan)[leaf.dataset as usize].and_then(|sheet| SearchKey::new(rule, leaf, sheet));
                let Some(search) = key.and_then(|key| self.searches.get()?.get(&key)) else { continue };
                features.extend(&search.features);
                unusual.extend(search.unusual.get(&id).into_iter().flatten());
            }
        }
        outcome.features = features.into_iter().cloned().collect();
        unusual.sort_by(|a, b| a.1.value.total_cmp(&b.1.value).then(a.0.cmp(&b.0)));
        let mut seen = std::collections::HashSet::new();
        let distinct = unusual.into_iter().map(|(_, row)| row).filter(|row| seen.insert(&row.row.place));
        outcome.unusual_rows = distinct.take(self.settings.explain_rows).cloned().collect();
    }
}

fn vacuity_warning(vacuity: Vacuity, strata: &[&Group]) -> Option<Diagnostic> {
    let place = match strata {
        [] => return None,
        [only] if only.is_empty() => String::new(),
        [only] => format!(" where {}", only.named()),
        [first, rest @ ..] => format!(" where {} and in {} more", first.named(), text::thousands(rest.len() as u64)),
    };
    Some(Diagnostic::warning("constant-prediction", format!("{}{place}", vacuity.describe())).help(vacuity.advice()))
}

impl Stratum<'_> {
    fn findings(mut self, expressions: &[Expression]) -> Findings {
        let mut found = Findings::default();
        for expression in expressions {
            self.evaluate(&expression.order);
            let vacuity = self.vacuity(expression);
            found.vacuity = found.vacuity.or(vacuity);
            let unmeasured = match self.population.cells[0].is_empty() {
                true => Some("no rows are left to measure".to_owned()),
                false => vacuity.map(|vacuity| format!("{}, so nothing was measured", vacuity.describe())),
            };
            let measured = expression.value.comparisons.iter().map(|comparison| comparison.sides[0].0);
            measured
                .chain([expression.shown.0])
                .chain(expression.bases.iter().map(|base| base.node))
                .for_each(|node| self.estimate(node));
            let results = self.results(expression, unmeasured.as_deref());
            if results.is_empty() {
                found.empty.push(located(&self.population.per, expression.class.as_deref(), &Group::default()));
            }
            found.results.extend(results);
            found.excluded.extend(self.exclusions(&expression.order));
            found.breakdowns.extend(expression.bases.iter().map(|base| self.breakdown(expression, base)));
            if self.rule.level != Level::Report && self.confidence.is_none() {
                found.scarcest = found
                    .scarcest
                    .into_iter()
                    .chain(self.scarcest(expression.value.node))
                    .min_by_key(|(rows, _)| *rows);
            }
        }
        found
    }

    pub fn labeller(&self, node: NodeId) -> impl Fn(usize) -> Group {
        self.run.labeller(self.rule, self.run.graph.nodes.by(node), &self.groups(node).partition)
    }

    /// A node's value and interval for one group of another node.
    fn seen_from(&self, root: NodeId, group: usize, node: NodeId) -> (Slot, Option<[f64; 2]>) {
        let own = if self.is_grouped(node) { self.same_group(root, group, node) } else { Some(0) };
        own.map_or((Slot::Absent, None), |own| {
            (self.slot(node, own), self.interval(node, own).map(|interval| interval.ends))
        })
    }

    fn results(&self, expression: &Expression, unmeasured: Option<&str>) -> Vec<RuleResult> {
        let (root, Expression { value, shown: (shown, metric), .. }) = (expression.value.node, expression);
        let (label, rows) = (self.labeller(root), &self.groups(root).rows[0]);
        let is_count = is_count(&self.run.graph.nodes, *shown);
        let result = |(group, &slot): (usize, &Slot)| {
            let (own, interval) = self.seen_from(root, group, *shown);
            let mut verdict = (self.rule.level != Level::Report).then(|| verdict_of(slot));
            let mut reason = if let Slot::Undefined(why) = slot { Some(self.explain(why)) } else { None };
            if let Some(unmeasured) = unmeasured
                .filter(|_| verdict == Some(Verdict::Pass) || self.population.cells[0].is_empty() && reason.is_some())
            {
                (verdict, reason) = (verdict.map(|_| Verdict::Undecided), Some(unmeasured.into()));
            }
            let compared = value
                .comparisons
                .iter()
                .zip(&expression.sides)
                .filter_map(|(comparison, sides)| self.compared(root, group, comparison, sides));
            RuleResult {
                metric: metric.clone(),
                per: self.population.per.clone(),
                class: expression.class.clone(),
                group: label(group),
                value: own.value(),
                interval,
                verdict,
                rows: rows[group] as u64,
                direction: value.direction,
                family: expression.family,
                is_count,
                reason,
                comparisons: compared.collect(),
                expression: expression.index,
            }
        };
        self.taking_part(root).map(result).collect()
    }

    fn compared(
        &self,
        root: NodeId,
        group: usize,
        comparison: &Comparison,
        ([metric, other], family): &([Arc<str>; 2], Family),
    ) -> Option<Compared> {
        let [(measured, span), (limit, _)] = &comparison.sides;
        let holds = Some(self.seen_from(root, group, comparison.node).0).filter(|slot| slot.takes_part())?;
        let (value, interval) = self.seen_from(root, group, *measured);
        Some(Compared {
            metric: metric.clone(),
            value: value.value(),
            interval,
            comparator: comparison.required(),
            limit: self.seen_from(root, group, *limit).0.value(),
            limit_metric: self.run.graph.nodes.constant(*limit).is_none().then(|| other.clone()),
            verdict: verdict_of(
                holds.value().map_or(holds, |holds| Slot::Value(f64::from((holds == 1.0) != comparison.negated))),
            ),
            direction: comparison.direction,
            family: *family,
            span: span.clone(),
        })
    }

    fn exclusions(&self, order: &[NodeId]) -> Vec<Exclusion> {
        let (mut excluded, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for &id in order {
            let Node::Having { value, rows, .. } = self.run.graph.nodes[id] else { continue };
            let (label, by) = (self.labeller(id), self.run.graph.nodes.by(id));
            let is_left_out = |&group: &usize| self.is_dropped(id, value, group);
            for group in (0..self.slots(id).len()).filter(is_left_out).filter(|&group| seen.insert((by, group))) {
                let rows = self.slot(rows, group).value().unwrap_or_default() as u64;
                excluded.push((by, group, Exclusion { per: self.population.per.clone(), group: label(group), rows }));
            }
        }
        excluded.sort_by_key(|&(by, group, _)| (by, group));
        excluded.into_iter().map(|(.., exclusion)| exclusion).collect()
    }
}
