//! Every label that a cell holds, as it is spelt. Spellings are merged into labels only at the end.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::table::FIRST_LABEL;
use crate::data::Numbering;

#[derive(Default, Serialize, Deserialize)]
pub struct Spellings {
    /// One after another.
    text: String,
    ends: Vec<usize>,
    #[serde(skip)]
    numbering: Numbering,
}

impl Spellings {
    /// The code of the spelling at this place in `text`.
    #[inline]
    pub fn code(&mut self, text: &[u8], spelling: Range<usize>) -> u32 {
        // Spellings that were sent from elsewhere have no numbering yet.
        for known in self.numbering.count()..self.ends.len() {
            self.numbering.number(self.text.as_bytes(), self.span(known));
        }
        let number = self.numbering.number(text, spelling.clone());
        if number as usize == self.ends.len() {
            self.text.push_str(&String::from_utf8_lossy(&text[spelling]));
            self.ends.push(self.text.len());
        }
        FIRST_LABEL + number
    }

    /// Takes in other spellings, and gives what each of their codes becomes.
    pub fn merge(&mut self, other: &Spellings) -> Vec<u32> {
        let labels = (0..other.ends.len()).map(|number| self.code(other.text.as_bytes(), other.span(number)));
        (0..FIRST_LABEL).chain(labels).collect()
    }

    pub fn text(&self, code: u32) -> &str {
        &self.text[self.span((code - FIRST_LABEL) as usize)]
    }

    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        FIRST_LABEL as usize + self.ends.len()
    }

    fn span(&self, number: usize) -> Range<usize> {
        number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]
    }
}
