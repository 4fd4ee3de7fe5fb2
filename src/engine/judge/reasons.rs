//! Why a value is undefined or a comparison undecided, in words.

use super::stratum::{Reason, Slot, Stratum, Why};
use crate::check::node::{Node, NodeId};
use crate::text;

impl Stratum<'_> {
    /// The words that place a group, if there is anything to say.
    pub fn located(&self, node: NodeId, group: usize, with_stratum: bool) -> String {
        let places = [Some(self.labeller(node)(group)), with_stratum.then(|| self.population.per.clone())];
        let named: Vec<String> =
            places.iter().flatten().filter(|place| !place.is_empty()).map(|place| place.named()).collect();
        if named.is_empty() { String::new() } else { format!(" for {}", named.join(", ")) }
    }

    pub fn explain(&self, Why { reason, node, group }: Why) -> String {
        let nodes = &self.run.graph.nodes;
        let place = || self.located(node, group as usize, false);
        match reason {
            Reason::Zero(divisor) => {
                let (is_largest, bare) = (matches!(nodes[node], Node::Aggregate(..)), nodes.bare(divisor));
                match nodes.name(divisor) {
                    _ if self
                        .measured
                        .get(&bare)
                        .is_some_and(|m| !is_largest && m.rows[self.own_group(bare, group as usize)] == 0.0) =>
                    {
                        format!("there are no rows{}", place())
                    }
                    Some(name) if is_largest => format!("`{name}` is 0 for every group, so their ratio is undefined"),
                    Some(name) => format!(
                        "`{name}` is 0{}, and nothing can be divided by it",
                        if self.is_grouped(divisor) { place() } else { String::new() }
                    ),
                    None => format!("it divides by 0{}", place()),
                }
            }
            Reason::NotFinite => format!("the result is not a finite number{}", place()),
            Reason::NoRows => format!("there are no rows with any weight{}", place()),
            Reason::OneClass => format!("the truth is the same on every row{}", place()),
            Reason::AllFavored => format!("no row has the unfavorable outcome{}", place()),
            Reason::FewNeighbours => "there are too few rows to find the neighbours".into(),
            Reason::Negative => "a ratio needs values that are not negative".into(),
            Reason::OneSided => format!("only one side has a value{}", place()),
            Reason::NoReference => "the `against` group is not among the groups that are left".into(),
            Reason::NotInBaseline => format!("the baseline has no value{}", place()),
            Reason::FewGroups => {
                let (label, slots) = (self.labeller(node), self.slots(node));
                let left: Vec<_> =
                    (0..slots.len()).filter(|&group| slots[group].takes_part()).take(10).map(label).collect();
                let cause = if slots.contains(&Slot::LeftOut) { " after `having`" } else { "" };
                match left.is_empty() {
                    true => format!("no group is left{cause}"),
                    false => format!(
                        "comparing needs two groups with a label, and{cause} there is only {}",
                        text::quoted_list(left)
                    ),
                }
            }
            Reason::Uncertain(varying) => self.doubt(node, varying, group as usize),
        }
    }

    /// Which group keeps an interval across its limit, and how large it would have to be.
    fn doubt(&self, comparison: NodeId, varying: NodeId, group: usize) -> String {
        let (nodes, spans) = (&self.run.graph.nodes, "the interval spans the limit");
        let limit = nodes[comparison].operands().into_iter().find_map(|side| nodes.constant(side)).unwrap_or(0.0);
        let (Some(interval), Some(value)) = (self.interval(varying, group), self.slot(varying, group).value()) else {
            return spans.into();
        };
        let side = usize::from(value < limit);
        if interval.margins[side].is_infinite() {
            let causes = "a divisor may be 0, or a number is the same on every row; write a flag as `x == 1`";
            return format!("the interval has no end, as happens if {causes}");
        }
        let Some((leaf, own)) = interval.weakest[side] else { return spans.into() };
        let rows = self.measured[&leaf].rows[own];
        let who = if self.is_grouped(leaf) { self.labeller(leaf)(own).named() } else { "the sample".into() };
        let size = text::counted(rows as u64, "row");
        let needed = rows * (interval.margins[side] / (value - limit)).powi(2);
        if crate::ops::nearly_equal(value, limit) || needed > 1e12 {
            return format!(
                "{spans}; {who} has {size}, and the value is too near the limit to say how many would decide it"
            );
        }
        let unit = 10f64.powf((needed.log10().floor() - 1.0).max(0.0));
        let needed = text::thousands(((needed / unit).ceil() * unit) as u64);
        format!(
            "{spans}; {who} is too small at {size}, and about {needed} would decide it if the values hold and any others keep pace"
        )
    }
}
