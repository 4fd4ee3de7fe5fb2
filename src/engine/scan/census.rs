//! Which labels occur in a value.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use serde::{Deserialize, Serialize};

use super::frame::View;
use super::values::{Texts, Values};
use crate::plan::{CensusPlan, Purpose};
use crate::{text, vector};

/// How many labels are kept beside the wanted ones, to list or to suggest.
const MOST_OTHERS: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    /// A spelling of each label, by its match key.
    pub wanted: BTreeMap<String, String>,
    /// The first in order of their keys, so that row order does not choose them.
    pub others: BTreeMap<String, String>,
    /// Whether the value was stored as numbers.
    pub numeric: bool,
    /// The distinct values of the last batch, and which of them have not been met yet.
    #[serde(skip)]
    unmet: Option<(Arc<Texts>, Vec<bool>, usize)>,
}

impl Census {
    /// Whether there are more labels than any classification has.
    pub fn is_overfull(&self) -> bool {
        self.others.len() >= MOST_OTHERS
    }

    /// Whether more rows could change what is said.
    pub fn is_open(&self, plan: &CensusPlan) -> bool {
        match plan.purpose {
            Purpose::Literals { .. } => !plan.wanted.iter().all(|literal| self.wanted.contains_key(&literal.key)),
            Purpose::Dropped => !self.is_overfull(),
            Purpose::Role(_) | Purpose::Sorted(_) => true,
        }
    }

    pub fn update(&mut self, plan: &CensusPlan, view: &View, len: usize, live: Option<&[u8]>) {
        let seeks_numbers = match plan.purpose {
            Purpose::Role(_) | Purpose::Dropped => false,
            Purpose::Literals { .. } => plan.wanted.iter().all(|literal| !literal.quoted),
            Purpose::Sorted(_) => true,
        };
        if seeks_numbers && matches!(view.values, Values::Numbers { .. }) {
            self.numeric = true;
            return;
        }
        let labels = view.values.labels();
        let (texts, mut unmet, mut left) =
            self.unmet.take().filter(|(texts, ..)| Arc::ptr_eq(texts, &labels.texts)).unwrap_or_else(|| {
                let unmet: Vec<bool> = labels.texts.iter().map(|label| label.is_some()).collect();
                let left = unmet.iter().filter(|unmet| **unmet).count();
                (labels.texts.clone(), unmet, left)
            });
        // A dictionary often has labels that no row has, so look at many rows at a time for any that is still unmet.
        let has_unmet = |(_, codes): &(usize, ScalarBuffer<u32>)| {
            let present = vector::fold(codes, 0u32, |present, code| present | 1 << (code % 32));
            labels
                .codes
                .iter()
                .enumerate()
                .any(|(code, &entry)| present >> (code % 32) & 1 == 1 && unmet[entry as usize])
        };
        let rows = if left > 0 && view.index.as_ref().is_none_or(has_unmet) { len } else { 0 };
        for row in 0..rows {
            if left == 0 {
                break;
            }
            let entry = labels.codes[view.position(row)];
            if unmet[entry as usize] && live.is_none_or(|live| live[row] == 1) {
                (unmet[entry as usize], left) = (false, left - 1);
                let label = texts.get(entry).unwrap_or_default();
                self.add(plan, text::match_key(label), text::display_label(label));
            }
        }
        self.unmet = Some((texts, unmet, left));
    }

    fn add(&mut self, plan: &CensusPlan, key: String, spelling: String) {
        let labels =
            if plan.wanted.iter().any(|literal| literal.key == key) { &mut self.wanted } else { &mut self.others };
        let known = labels.entry(key).or_insert_with(|| spelling.clone());
        if spelling < *known {
            *known = spelling;
        }
        if self.others.len() > MOST_OTHERS {
            self.others.pop_last();
        }
    }

    pub fn merge(&mut self, plan: &CensusPlan, other: Census) {
        self.numeric |= other.numeric;
        other.wanted.into_iter().chain(other.others).for_each(|(key, spelling)| self.add(plan, key, spelling));
    }
}
