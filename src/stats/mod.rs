//! Sums, ranks, tests and limits: numbers in, numbers out.

pub mod crossing;
pub mod form;
pub mod limits;
pub mod moments;
pub mod order;
pub mod ranks;
pub mod significance;
pub mod spread;
#[cfg(test)]
mod tests;

/// The least and the greatest value; infinity and its negative if there are none.
#[inline]
pub fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| (least.min(value), most.max(value)))
}
