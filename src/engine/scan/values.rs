//! The value of one row expression on many rows.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{Array, StringArray};
use arrow_buffer::ScalarBuffer;
use indexmap::IndexSet;

use super::Spellings;
use super::table::MISSING;
use crate::check::row::Literal;
use crate::ops::Comparator;
use crate::{text, vector};

/// The third value of a condition, after 0 and 1.
pub const UNKNOWN: u8 = 2;

pub fn flag(value: Option<bool>) -> u8 {
    value.map_or(UNKNOWN, u8::from)
}

pub fn unflag(flag: u8) -> Option<bool> {
    (flag != UNKNOWN).then_some(flag == 1)
}

/// Labels as they are spelt, and then a missing one. Two may be the same.
pub struct Texts {
    array: StringArray,
    /// Each one's code in the state, or 0 until it has been looked up.
    ids: Vec<AtomicU32>,
}

impl Texts {
    /// Nulls are missing too.
    pub fn new(array: StringArray, is_present: impl Fn(&str) -> bool) -> Arc<Texts> {
        let mut ids = vec![MISSING; array.len() + 1];
        for (id, text) in ids.iter_mut().zip(&array) {
            *id = if text.is_some_and(&is_present) { 0 } else { MISSING };
        }
        Arc::new(Texts { ids: ids.into_iter().map(AtomicU32::new).collect(), array })
    }

    pub fn of<T: AsRef<str>>(texts: impl IntoIterator<Item = Option<T>>) -> Arc<Texts> {
        Texts::new(texts.into_iter().collect(), |_| true)
    }

    pub fn then_missing<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Arc<Texts> {
        Texts::of(texts.into_iter().map(Some))
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn get(&self, entry: u32) -> Option<&str> {
        (self.ids[entry as usize].load(Relaxed) != MISSING).then(|| self.array.value(entry as usize))
    }

    /// What an entry holds, even if that marks a missing value.
    pub fn written(&self, entry: u32) -> Option<&str> {
        let entry = Some(entry as usize).filter(|&entry| entry < self.array.len() && self.array.is_valid(entry))?;
        Some(self.array.value(entry).trim()).filter(|text| !text.is_empty())
    }

    /// The code in the state of each of these entries.
    pub fn codes(&self, entries: &[u32], spellings: &mut Spellings) -> Vec<u32> {
        let (ids, ends) = (&self.ids[..], self.array.value_offsets());
        let (mut unknown, mut count) = (vec![0; entries.len()], 0);
        for &entry in entries {
            unknown[count] = entry;
            count += usize::from(ids[entry as usize].load(Relaxed) == 0);
        }
        let spelling = |&entry: &u32| ends[entry as usize] as usize..ends[entry as usize + 1] as usize;
        let found = spellings.codes_of(self.array.value_data(), unknown[..count].iter().map(spelling));
        unknown.into_iter().zip(found).for_each(|(entry, code)| ids[entry as usize].store(code, Relaxed));
        entries.iter().map(move |&entry| ids[entry as usize].load(Relaxed)).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        (0..self.len() as u32).map(|entry| self.get(entry))
    }
}

#[derive(Clone)]
pub struct Labels {
    pub codes: ScalarBuffer<u32>,
    pub texts: Arc<Texts>,
}

impl Labels {
    /// Works out something once for each distinct label, and gives it for each row.
    pub fn map<T: Copy>(&self, of: impl FnMut(Option<&str>) -> T) -> Vec<T> {
        gather(&self.texts.iter().map(of).collect::<Vec<T>>(), &self.codes)
    }
}

pub fn gather<T: Copy>(values: &[T], index: &[impl Copy + TryInto<usize>]) -> Vec<T> {
    index.iter().map(|&at| values[at.try_into().unwrap_or(usize::MAX)]).collect()
}

/// Numbers each distinct item in order of first appearance.
pub fn number_distinct<T: Hash + Eq>(
    items: impl Iterator<Item = T>,
) -> (Vec<u32>, IndexSet<T, foldhash::fast::RandomState>) {
    let mut distinct: IndexSet<T, _> = IndexSet::default();
    let number = |item| distinct.get_index_of(&item).unwrap_or_else(|| distinct.insert_full(item).0) as u32;
    (items.map(number).collect(), distinct)
}

#[derive(Clone)]
pub enum Values {
    /// NaN is a missing value. `single` says that they were stored in 32 bits.
    Numbers {
        values: ScalarBuffer<f64>,
        single: bool,
    },
    Flags(ScalarBuffer<u8>),
    Labels(Labels),
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Values::Numbers { values: values.into(), single: false }
    }
}

impl From<Vec<u8>> for Values {
    fn from(flags: Vec<u8>) -> Self {
        Values::Flags(flags.into())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Values::Numbers { values, .. } => values.len(),
            Values::Flags(flags) => flags.len(),
            Values::Labels(labels) => labels.codes.len(),
        }
    }

    pub fn take(&self, index: &[u32]) -> Values {
        match self {
            Values::Numbers { values, single } => {
                Values::Numbers { values: gather(values, index).into(), single: *single }
            }
            Values::Flags(flags) => gather(flags, index).into(),
            Values::Labels(Labels { codes, texts }) => {
                Values::Labels(Labels { codes: gather(codes, index).into(), texts: texts.clone() })
            }
        }
    }

    pub fn slice(&self, start: usize, len: usize) -> Values {
        match self {
            Values::Numbers { values, single } => Values::Numbers { values: values.slice(start, len), single: *single },
            Values::Flags(flags) => Values::Flags(flags.slice(start, len)),
            Values::Labels(Labels { codes, texts }) => {
                Values::Labels(Labels { codes: codes.slice(start, len), texts: texts.clone() })
            }
        }
    }

    pub fn is_missing(&self, row: usize) -> bool {
        match self {
            Values::Numbers { values, .. } => values[row].is_nan(),
            Values::Flags(flags) => flags[row] == UNKNOWN,
            Values::Labels(labels) => labels.texts.get(labels.codes[row]).is_none(),
        }
    }

    /// For each row, one flag if its value is missing and another if not.
    pub fn missing_as(&self, missing: u8, present: u8) -> Vec<u8> {
        let pick = move |is_missing: bool| present ^ (u8::from(is_missing) * (missing ^ present));
        match self {
            Values::Numbers { values, .. } => vector::map(values, move |x| pick(x.is_nan())),
            Values::Flags(flags) => vector::map(flags, move |flag| pick(flag == UNKNOWN)),
            Values::Labels(labels) => labels.map(|text| pick(text.is_none())),
        }
    }

    pub fn count_missing(&self) -> usize {
        vector::fold(&self.missing_as(1, 0), 0, |count, missing| count + usize::from(missing))
    }

    /// A constant as it compares with these values: rounded to 32 bits if they were.
    pub fn rounded(&self, constant: f64) -> f64 {
        if matches!(self, Values::Numbers { single: true, .. }) { f64::from(constant as f32) } else { constant }
    }

    /// As numbers. What is not one becomes missing.
    pub fn numbers(&self) -> ScalarBuffer<f64> {
        match self {
            Values::Numbers { values, .. } => values.clone(),
            Values::Flags(flags) => {
                vector::map(flags, |flag| if flag == UNKNOWN { f64::NAN } else { f64::from(flag) }).into()
            }
            Values::Labels(labels) => labels.map(|text| text.and_then(text::parse_number).unwrap_or(f64::NAN)).into(),
        }
    }

    /// As conditions. What is not 0, 1, false or true becomes missing.
    pub fn flags(&self) -> ScalarBuffer<u8> {
        match self {
            Values::Flags(flags) => flags.clone(),
            _ => self
                .numbers()
                .iter()
                .map(|&x| {
                    if x == 0.0 {
                        0
                    } else if x == 1.0 {
                        1
                    } else {
                        UNKNOWN
                    }
                })
                .collect(),
        }
    }

    pub fn labels(&self) -> Labels {
        match self {
            Values::Labels(labels) => labels.clone(),
            Values::Flags(flags) => Labels {
                codes: flags.iter().map(|&flag| u32::from(flag)).collect(),
                texts: Texts::then_missing(["false", "true"]),
            },
            Values::Numbers { values, single } => {
                let (codes, distinct) = number_distinct(values.iter().map(|x| (x + 0.0).to_bits()));
                let spell = |x: f64| if *single { (x as f32).to_string() } else { x.to_string() };
                let texts = distinct.into_iter().map(f64::from_bits).map(|x| (!x.is_nan()).then(|| spell(x)));
                Labels { codes: codes.into(), texts: Texts::of(texts) }
            }
        }
    }

    /// Whether each value is the same label as the other's on its row.
    pub fn same_label(&self, other: &Values) -> Vec<u8> {
        if let (Values::Numbers { values: a, single }, Values::Numbers { values: b, single: also }) = (self, other)
            && single == also
        {
            return vector::zip(a, b, comparing(Comparator::Equal));
        }
        let (a, b) = (self.labels(), other.labels());
        let (ids, _) = number_distinct(
            [None].into_iter().chain(a.texts.iter().chain(b.texts.iter()).map(|label| label.map(text::match_key))),
        );
        let (of_a, of_b) = ids[1..].split_at(a.texts.len());
        let pairs = a.codes.iter().zip(&b.codes).map(|(&a, &b)| (of_a[a as usize], of_b[b as usize]));
        pairs.map(|(a, b)| flag((a != 0 && b != 0).then_some(a == b))).collect()
    }

    /// Whether each value is one of the literals.
    pub fn matches(&self, literals: &[Literal]) -> Vec<u8> {
        let Values::Numbers { values, .. } = self else {
            let keys: HashSet<&str> = literals.iter().map(|literal| literal.key.as_str()).collect();
            return self.labels().map(|label| flag(label.map(|label| keys.contains(text::match_key(label).as_str()))));
        };
        let numbers = literals.iter().filter_map(|literal| text::number_label(&literal.key)?.parse().ok());
        let mut wanted: Vec<f64> = numbers.map(|number| self.rounded(number)).collect();
        wanted.sort_by(f64::total_cmp);
        let test = |is_wanted: bool, x: f64| if x.is_nan() { UNKNOWN } else { u8::from(is_wanted) };
        match wanted[..] {
            [only] => vector::map(values, move |x| test(x == only, x)),
            _ => values.iter().map(|&x| test(wanted.get(wanted.partition_point(|&w| w < x)) == Some(&x), x)).collect(),
        }
    }
}

/// Gives the flag of a comparison without a branch.
pub fn comparing(comparator: Comparator) -> impl Fn(f64, f64) -> u8 + Copy {
    let [below, equal, above] = [-1.0, 0.0, 1.0].map(|x| u8::from(comparator.holds(x, 0.0)));
    move |a, b| {
        let unknown = u8::from(a.is_nan() | b.is_nan()) * UNKNOWN;
        (u8::from(a < b) & below) | (u8::from(a == b) & equal) | (u8::from(a > b) & above) | unknown
    }
}
