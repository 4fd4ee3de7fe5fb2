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
    /// The code of the spelling at each of these places in `text`.
    pub fn codes_of(&mut self, text: &[u8], spellings: impl Iterator<Item = Range<usize>> + Clone) -> Vec<u32> {
        // Spellings that were sent from elsewhere have no numbering yet.
        for known in self.numbering.count()..self.ends.len() {
            self.numbering.number(self.text.as_bytes(), self.span(known), FIRST_LABEL + known as u32);
        }
        let mut codes = self.numbering.known(text, spellings.clone());
        for (code, spelling) in codes.iter_mut().zip(spellings).filter(|(code, _)| **code == Numbering::UNKNOWN) {
            let new = self.codes() as u32;
            *code = self.numbering.number(text, spelling.clone(), new);
            if *code == new {
                self.text.push_str(str::from_utf8(&text[spelling]).expect("a spelling is a whole text"));
                self.ends.push(self.text.len());
            }
        }
        codes
    }

    /// Takes in other spellings. `codes` has what their first codes became, and gets the rest.
    pub fn merge(&mut self, other: &Spellings, codes: &mut Vec<u32>) {
        codes.extend(codes.len() as u32..FIRST_LABEL);
        let new = (codes.len() - FIRST_LABEL as usize..other.ends.len()).map(|number| other.span(number));
        codes.extend(self.codes_of(other.text.as_bytes(), new));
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
