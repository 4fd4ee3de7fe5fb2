//! The nodes that read several groups at once: aggregates, references and significance tests.

use super::stratum::{Reason, Slot, Stratum};
use crate::check::node::{Aggregate, NodeId, Test};
use crate::check::row::Literal;
use crate::stats::extremes;
use crate::stats::moments::Sum;
use crate::stats::significance::{self, Rate};

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The best-off group, and then each that is larger than the last. Leaving out those that are hardly larger keeps them few.
fn leaders(mut groups: Vec<(usize, Rate)>) -> Vec<(usize, Rate)> {
    groups.sort_by(|(_, a), (_, b)| b.value().total_cmp(&a.value()).then(b.rows.total_cmp(&a.rows)));
    groups.dedup_by(|(_, later), (_, kept)| later.rows <= 1.05 * kept.rows);
    groups
}

impl Stratum<'_> {
    /// A comparison needs two groups, of which `(missing)` is never one.
    fn two_groups(&self, x: NodeId) -> Result<(), Slot> {
        let partition = &self.groups(x).partition;
        let counts = |&(group, slot): &(usize, &Slot)| {
            (slot.takes_part() || *slot == Slot::Skipped) && !partition.has_missing_label(group)
        };
        self.slots(x).iter().enumerate().filter(counts).nth(1).map(drop).ok_or(Slot::undefined(Reason::FewGroups, x, 0))
    }

    /// The groups that take part, with their values, if all are defined.
    pub fn members(&self, x: NodeId) -> Result<Vec<(usize, f64)>, Slot> {
        let members = self.slots(x).iter().enumerate().filter(|(_, slot)| slot.takes_part());
        members.map(|(group, slot)| slot.value().map(|value| (group, value)).ok_or(*slot)).collect()
    }

    pub fn aggregate(&self, id: NodeId, aggregate: Aggregate, x: NodeId) -> Slot {
        let members = match self.two_groups(x).and_then(|()| self.members(x)) {
            Ok(members) if members.is_empty() => return Slot::undefined(Reason::FewGroups, x, 0),
            Ok(members) => members,
            Err(undefined) => return undefined,
        };
        let values = || members.iter().map(|&(_, value)| value);
        let (least, most) = extremes(values());
        let value = match aggregate {
            Aggregate::Ratio if least < 0.0 => return Slot::undefined(Reason::Negative, x, 0),
            Aggregate::Ratio if most == 0.0 => return Slot::undefined(Reason::Zero(x), id, 0),
            Aggregate::Ratio => least / most,
            Aggregate::Range => most - least,
            Aggregate::Min => least,
            Aggregate::Max => most,
            Aggregate::Mean => Sum::of(values()) / members.len() as f64,
            Aggregate::Median => median(values().collect()),
            Aggregate::Sum => Sum::of(values()),
            Aggregate::Count => members.len() as f64,
            Aggregate::First => members[0].1,
        };
        Slot::of(value, id, 0)
    }

    /// The group that `against` names.
    pub fn reference(&self, id: NodeId, x: NodeId, against: &[Literal]) -> Result<usize, Slot> {
        self.two_groups(x)?;
        let graph = self.run.graph;
        let key = graph
            .nodes
            .by(x)
            .iter()
            .zip(against)
            .map(|(&by, label)| self.run.catalog.labels(graph.rows.unmarked(by)).find(&label.key));
        let group = key.collect::<Option<Vec<u32>>>().and_then(|key| self.groups(x).partition.find(&key));
        group.filter(|&group| self.slot(x, group).takes_part()).ok_or(Slot::undefined(Reason::NoReference, id, 0))
    }

    pub fn significance(
        &self,
        id: NodeId,
        test: Test,
        favored: NodeId,
        total: NodeId,
        against: Option<&[Literal]>,
    ) -> Vec<Slot> {
        let rate = |group: usize| match (self.slot(favored, group), self.slot(total, group)) {
            (Slot::Value(hits), Slot::Value(rows)) if rows > 0.0 => Ok(Rate { hits, rows }),
            (Slot::Value(_), _) => Err(Slot::undefined(Reason::NoRows, total, group)),
            (other, _) => Err(other),
        };
        let all = || -> Result<Vec<(usize, Rate)>, Slot> {
            self.two_groups(total)?;
            self.members(total)?.into_iter().map(|(group, _)| Ok((group, rate(group)?))).collect()
        };
        if test == Test::ChiSquare {
            let p =
                all().map(|all| significance::chi_square_p(&all.into_iter().map(|(_, rate)| rate).collect::<Vec<_>>()));
            return vec![p.map_or_else(|undefined| undefined, |p| Slot::of(p, id, 0))];
        }
        let references = match against {
            Some(against) => self.reference(id, total, against).and_then(|group| Ok(vec![(group, rate(group)?)])),
            None => all().map(leaders),
        };
        let value = |group: usize| -> Result<f64, Slot> {
            let (own, references) = (rate(group)?, references.as_ref().map_err(|undefined| *undefined)?);
            let z = |(_, other): &&(usize, Rate)| significance::z_score(own, *other).min(0.0);
            let candidates = references.iter().take(if self.takes_clearest_reference { usize::MAX } else { 1 });
            let clearest = candidates.min_by(|a, b| z(a).total_cmp(&z(b)));
            let &(place, reference) = clearest.ok_or(Slot::undefined(Reason::FewGroups, total, 0))?;
            Ok(match test {
                Test::Z if place == group => 0.0,
                Test::Z => significance::z_score(own, reference),
                _ if place == group => 1.0,
                Test::Student | Test::Welch => significance::t_test_p(own, reference, test == Test::Student),
                _ => significance::fisher_p(own, reference),
            })
        };
        (0..self.slots(total).len())
            .map(|group| value(group).map_or_else(|slot| slot, |value| Slot::of(value, id, group)))
            .collect()
    }
}

#[test]
fn a_leader_is_clearly_larger_than_all_that_are_better_off() {
    let groups = [(90.0, 100.0), (80.0, 104.0), (70.0, 106.0), (10.0, 50.0)].map(|(hits, rows)| Rate { hits, rows });
    let kept = leaders(groups.into_iter().enumerate().collect());
    assert_eq!(Vec::from_iter(kept.into_iter().map(|(group, _)| group)), [0, 2]);
}
