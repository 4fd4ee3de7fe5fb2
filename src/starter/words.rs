//! The words by which a name hints at what a column is.

use crate::text;

/// The first three are the names that templates use.
pub const PROTECTED: [(&str, &str); 5] = [
    ("sex", "sex gender"),
    ("race", "race ethnicity ethnic"),
    ("age", "age"),
    ("", "female male hispanic"),
    ("", "religion disability disabled nationality national-origin citizenship orientation marital pregnant veteran"),
];
pub const IDENTIFIER: &str = "id index";
pub const OUTPUT: &str = "prob proba probability logit pred prediction predicted";
pub const WEIGHT: &str = "weight weights";
/// Outcomes that harm the person.
pub const ADVERSE: &str = "deny denied denial reject rejected decline declined fraud default defaulted flag flagged risk recid recidivism bad";

/// Whether a name has one of these words. `applicantRace` and `RACE1` both have `race`.
pub fn has_word(name: &str, words: &str) -> bool {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some('-'));
        spaced.push(if c.is_alphabetic() { c } else { '-' });
        previous = c;
    }
    let spaced = format!("-{}-", text::fold(&spaced));
    words.split(' ').any(|word| spaced.contains(&format!("-{word}-")))
}
