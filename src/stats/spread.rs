//! Where the finite values of a long column lie, worked out on all threads.

use rayon::prelude::*;

use super::extremes;
use super::moments::Sum;

/// It is fixed, so that the number of threads changes no result.
const VALUES_PER_TASK: usize = 1 << 16;

pub fn finite_extremes(values: &[f64]) -> (f64, f64) {
    let of_part = |part: &[f64]| <[f64; 2]>::from(extremes(part.iter().copied().filter(|value| value.is_finite())));
    let ends: Vec<f64> = values.par_chunks(VALUES_PER_TASK).flat_map_iter(of_part).collect();
    extremes(ends.into_iter().filter(|end| end.is_finite()))
}

/// The mean and the standard deviation, where each value counts so many `times`. Nothing overflows if `size` is about
/// that of the largest value.
pub fn mean_and_deviation(values: &[f64], size: f64, times: impl Fn(usize) -> f64 + Sync) -> (f64, f64) {
    let unit = power_of_two_below(size);
    let shrink = unit.recip();
    let mean = mean_of(values, &times, |value| value * shrink);
    (mean * unit, mean_of(values, &times, |value| (value * shrink - mean).powi(2)).sqrt() * unit)
}

/// It is summed in twice the usual precision, so that the order of the values does not show.
fn mean_of(values: &[f64], times: &(impl Fn(usize) -> f64 + Sync), of: impl Fn(f64) -> f64 + Sync) -> f64 {
    let of_part = |(part, values): (usize, &[f64])| {
        let (mut sum, mut total) = (Sum::default(), 0.0);
        for (&value, row) in values.iter().zip(part * VALUES_PER_TASK..).filter(|(value, _)| value.is_finite()) {
            sum.add_times(of(value), times(row));
            total += times(row);
        }
        (sum, total)
    };
    let (mut sum, mut total) = (Sum::default(), 0.0);
    for part in values.par_chunks(VALUES_PER_TASK).enumerate().map(of_part).collect::<Vec<_>>() {
        sum.merge(part.0);
        total += part.1;
    }
    sum.over(total)
}

/// The greatest normal power of two that is at most `value`, or the least one if there is none.
pub fn power_of_two_below(value: f64) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    f64::from_bits(value.to_bits() & EXPONENT_BITS).max(f64::MIN_POSITIVE)
}
