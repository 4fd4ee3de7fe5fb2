//! One key of a table, on the rows of a batch.

use super::Spellings;
use super::frame::View;
use super::table::UNREADABLE;
use super::values::{Labels, Values, gather};

pub struct Key {
    pub view: View,
    /// 1 for each row on which it is missing because a cell is unreadable, if there are such cells.
    pub unreadable: Option<Vec<u8>>,
}

impl Key {
    /// Its code on each of these rows. Each step is a loop of its own, so that many reads from memory can overlap.
    pub fn codes(&self, rows: &[u32], spellings: &mut Spellings) -> Vec<u32> {
        let positions = self.view.index.as_ref().map_or_else(|| rows.to_vec(), |(_, codes)| gather(codes, rows));
        let mut codes: Vec<u32> = match &self.view.values {
            Values::Labels(Labels { codes, texts }) => texts.codes(&gather(codes, &positions), spellings),
            Values::Flags(flags) => gather(flags, &positions).into_iter().map(u32::from).collect(),
            Values::Numbers { .. } => unreachable!("keys are conditions or labels"),
        };
        if let Some(unreadable) = &self.unreadable {
            codes
                .iter_mut()
                .zip(rows)
                .filter(|(_, row)| unreadable[**row as usize] == 1)
                .for_each(|(code, _)| *code = UNREADABLE);
        }
        codes
    }
}
