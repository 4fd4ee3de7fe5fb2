//! The operators of the language and what they do to numbers. Rows, metrics and intervals all use these.

use serde::Serialize;

/// An operator on one number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Ln,
    Exp,
}

impl Unary {
    pub const FUNCTIONS: [(&str, Unary); 4] =
        [("abs", Unary::Abs), ("sqrt", Unary::Sqrt), ("ln", Unary::Ln), ("exp", Unary::Exp)];

    pub fn named(name: &str) -> Option<Unary> {
        Self::FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, op)| *op)
    }

    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Unary::Negate => -x,
            Unary::Abs => x.abs(),
            Unary::Sqrt => x.sqrt(),
            Unary::Ln => x.ln(),
            Unary::Exp => x.exp(),
        }
    }
}

/// An operator on two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

impl Binary {
    /// NaN, which stands for a missing value, passes through every operator.
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Binary::Power if b == 2.0 => a * a,
            Binary::Power => a.powf(b),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
        }
    }
}

/// A result that is not finite is missing.
#[inline(always)]
pub fn finite(x: f64) -> f64 {
    if x.is_finite() { x } else { f64::NAN }
}

/// A comparison of two numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Comparator {
    /// `<`
    #[serde(rename = "<")]
    Less,
    /// `<=`
    #[serde(rename = "<=")]
    AtMost,
    /// `>`
    #[serde(rename = ">")]
    Greater,
    /// `>=`
    #[serde(rename = ">=")]
    AtLeast,
    /// `==`
    #[serde(rename = "==")]
    Equal,
    /// `!=`
    #[serde(rename = "!=")]
    Unequal,
}

impl Comparator {
    pub(crate) const ALL: [Comparator; 6] =
        [Self::Less, Self::AtMost, Self::Greater, Self::AtLeast, Self::Equal, Self::Unequal];

    /// How it is written.
    pub fn symbol(self) -> &'static str {
        ["<", "<=", ">", ">=", "==", "!="][self as usize]
    }

    /// The comparison that says the same with its sides exchanged.
    pub(crate) fn mirrored(self) -> Self {
        [Self::Greater, Self::AtLeast, Self::Less, Self::AtMost, Self::Equal, Self::Unequal][self as usize]
    }

    /// The comparison that holds where this one does not.
    pub(crate) fn negated(self) -> Self {
        [Self::AtLeast, Self::Greater, Self::AtMost, Self::Less, Self::Unequal, Self::Equal][self as usize]
    }

    /// The exact comparison, as rows use it.
    #[inline(always)]
    pub(crate) fn holds(self, a: f64, b: f64) -> bool {
        match self {
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Greater => a > b,
            Self::AtLeast => a >= b,
            Self::Equal => a == b,
            Self::Unequal => a != b,
        }
    }

    /// The comparison of a verdict, in which numbers that differ only by rounding are equal.
    pub(crate) fn judges(self, a: f64, b: f64) -> bool {
        self.holds(if nearly_equal(a, b) { b } else { a }, b)
    }

    /// Whether it holds for all numbers from `low` to `high`, or for none. `None` if it holds for some.
    pub(crate) fn judges_all(self, [low, high]: [f64; 2], b: f64) -> Option<bool> {
        let (at_low, at_high) = (self.judges(low, b), self.judges(high, b));
        let differs_inside = (low..=high).contains(&b) && self.judges(b, b) != at_low;
        (at_low == at_high && !differs_inside).then_some(at_low)
    }
}

pub fn nearly_equal(a: f64, b: f64) -> bool {
    (a - b).is_finite() && (a - b).abs() <= 1e-12 * a.abs().max(b.abs()).max(1.0)
}

/// Whether two runs agree, as far as the order of their sums allows.
pub fn is_same_result(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs()) + 1e-15
}

/// `and` or `or`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
}

impl Logic {
    /// Three-valued logic, with `None` for unknown.
    pub fn apply(self, a: Option<bool>, b: Option<bool>) -> Option<bool> {
        let decisive = Some(self == Logic::Or);
        if a == decisive || b == decisive { decisive } else { a.and(b) }
    }
}

/// Which way a metric improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Lower is better.
    Lower,
    /// Higher is better.
    Higher,
}

impl Direction {
    pub(crate) fn reversed(self) -> Self {
        if self == Self::Lower { Self::Higher } else { Self::Lower }
    }

    /// `lower` or `higher`.
    pub fn word(self) -> &'static str {
        if self == Self::Lower { "lower" } else { "higher" }
    }
}

#[cfg(test)]
mod tests {
    use super::{Binary, Comparator, is_same_result, nearly_equal};

    #[test]
    fn an_interval_decides_only_if_all_of_it_agrees() {
        for (comparator, ends, verdict) in [
            (Comparator::Less, [0.0, 0.9], Some(true)),
            (Comparator::Less, [0.0, 1.0], None),
            (Comparator::Less, [1.0, 2.0], Some(false)),
            (Comparator::Unequal, [0.0, 2.0], None),
            (Comparator::Unequal, [0.0, 0.5], Some(true)),
            (Comparator::Equal, [1.5, 2.0], Some(false)),
        ] {
            assert_eq!(comparator.judges_all(ends, 1.0), verdict, "{comparator:?} {ends:?}");
        }
    }

    #[test]
    fn a_missing_value_passes_through_every_operator() {
        for op in [Binary::Power, Binary::Min, Binary::Max] {
            assert!(op.apply(f64::NAN, 0.0).is_nan() && op.apply(1.0, f64::NAN).is_nan(), "{op:?}");
        }
    }

    #[test]
    fn a_square_is_the_rounded_product_whatever_the_system_library_gives() {
        let two = std::hint::black_box(2.0);
        assert!((0..100_000).map(|n| f64::from(n) / 7.0).all(|x| Binary::Power.apply(x, two) == x * x));
    }

    #[test]
    fn two_runs_agree_to_nine_digits() {
        assert!(is_same_result(1e6, 1e6 + 5e-4) && is_same_result(0.0, 5e-16));
        assert!(!is_same_result(1e6, 1e6 + 2e-3) && !is_same_result(0.0, 1e-14));
    }

    #[test]
    fn the_tolerance_is_absolute_below_one_and_relative_above() {
        for (a, b) in [(5e-13, 0.0), (1e6 + 5e-7, 1e6), (f64::MAX, f64::MAX)] {
            assert!(nearly_equal(a, b), "{a} and {b}");
        }
        for (a, b) in [(2e-12, 0.0), (1e6 + 2e-6, 1e6), (f64::INFINITY, 1.0)] {
            assert!(!nearly_equal(a, b), "{a} and {b}");
        }
    }
}
