//! Gates that cannot fail, because too many rows have no other near enough to be compared with.

use super::results::Expression;
use super::stratum::{Slot, Stratum};
use crate::check::node::NodeId;

/// Which groups of a leaf are as low as they could be. The others are at 1.
#[derive(Clone, Copy)]
enum Fallen {
    All,
    /// The one that can fall furthest, which makes the widest gap.
    Lowest,
}

impl Stratum<'_> {
    /// Whether the rule holds for some group however low its leaves could be, and would not if they could be 0.
    pub fn is_held_up(&self, expression: &Expression, leaves: &[NodeId]) -> bool {
        let holds_down_to = |share: f64| {
            let [all, lowest] =
                [Fallen::All, Fallen::Lowest].map(|which| self.supposing(expression, leaves, which, share));
            all.into_iter().zip(lowest).map(|(all, lowest)| all && lowest)
        };
        !leaves.is_empty() && holds_down_to(1.0).zip(holds_down_to(0.0)).any(|(floored, free)| floored && !free)
    }

    /// Whether the rule would hold for each group, if some values fell to a share of their floors.
    fn supposing(&self, expression: &Expression, leaves: &[NodeId], which: Fallen, share: f64) -> Vec<bool> {
        let mut supposed = Stratum::new(self.run, self.rule, self.population);
        supposed.confidence = None;
        for &leaf in leaves {
            let floors = &self.measured[&leaf].floors;
            let lowest = (0..floors.len()).min_by(|&a, &b| floors[a].total_cmp(&floors[b]));
            let slot = |(group, &slot): (usize, &Slot)| match (slot, which) {
                (Slot::Value(_), Fallen::Lowest) if Some(group) != lowest => Slot::Value(1.0),
                (Slot::Value(_), _) => Slot::Value(share * floors[group]),
                _ => slot,
            };
            supposed.assume(leaf, self.slots(leaf).iter().enumerate().map(slot).collect());
        }
        supposed.evaluate(&expression.order);
        supposed.slots(expression.value.node).iter().map(|&slot| slot == Slot::Value(1.0)).collect()
    }
}
