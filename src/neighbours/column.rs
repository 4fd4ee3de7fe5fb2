//! Prepares one feature for measuring, without rounding any value that is present.

use foldhash::HashMap;

use crate::stats::spread::{finite_extremes, mean_and_deviation, power_of_two_below};
use crate::vector;

/// A numeric feature: two rows differ in it by `(a - b) * weight`.
pub struct Numbers {
    /// All finite, and less than 2 in size.
    pub values: Vec<f64>,
    pub weight: f64,
}

impl Numbers {
    /// `None` if the feature is constant, and so adds nothing to any distance.
    pub fn new(mut values: Vec<f64>, frequencies: Option<&[u64]>, standardise: bool) -> Option<Numbers> {
        let (least, most) = finite_extremes(&values);
        if least >= most {
            return None;
        }
        // Removing a large offset keeps the mean precise. Subtraction is exact between numbers within a factor of
        // two, and so is scaling by a power of two, which keeps every later step from overflowing.
        let is_offset = (least > 0.0 && most <= 2.0 * least) || (most < 0.0 && least >= 2.0 * most);
        let origin = if is_offset { least } else { 0.0 };
        let magnitude = power_of_two_below((most - origin).abs().max((least - origin).abs()));
        let shrink = magnitude.recip();
        // Adding zero turns -0.0 into 0.0, so that equal values have equal bits.
        values.iter_mut().for_each(|value| *value = (*value - origin) * shrink + 0.0);

        let (mean, deviation) = mean_and_deviation(&values, 1.0, |row| frequencies.map_or(1.0, |all| all[row] as f64));
        let weight = if standardise { deviation.recip() } else { magnitude };
        if vector::any(&values, |value| !value.is_finite()) {
            // A mean that rounds to a value in the column, as that of 1.1, 1.2 and 1.3 does, is that value.
            let rounded = (mean * magnitude + origin - origin) * shrink + 0.0;
            let fill = if values.contains(&rounded) { rounded } else { mean + 0.0 };
            values.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = fill);
        }
        Some(Numbers { values, weight })
    }
}

/// A categorical feature. Its codes are held as floats so that a point is one slice.
pub struct Category {
    /// Counted from 0, commonest label first.
    pub codes: Vec<f64>,
    pub labels: usize,
}

impl Category {
    /// `None` if the feature is constant.
    pub fn new(codes: Vec<u32>) -> Option<Category> {
        let mut counts: HashMap<u32, usize> = HashMap::default();
        codes.iter().for_each(|&code| *counts.entry(code).or_default() += 1);
        let mut commonest: Vec<_> = counts.into_iter().collect();
        commonest.sort_unstable_by_key(|&(code, count)| (std::cmp::Reverse(count), code));
        let ranks: HashMap<u32, f64> = commonest.iter().zip(0..).map(|(&(code, _), n)| (code, f64::from(n))).collect();
        let labels = ranks.len();
        (labels > 1).then(|| Category { codes: codes.iter().map(|code| ranks[code]).collect(), labels })
    }
}
