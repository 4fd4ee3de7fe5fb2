//! The least and greatest value that an expression can have.

use std::hash::{Hash, Hasher};

use crate::ops::{Binary, Unary};

/// A number that can be part of a hashed node.
#[derive(Debug, Clone, Copy)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const ANY: Bounds = Bounds { low: f64::NEG_INFINITY, high: f64::INFINITY };
    pub const NOT_NEGATIVE: Bounds = Bounds { low: 0.0, high: f64::INFINITY };
    pub const UNIT: Bounds = Bounds { low: 0.0, high: 1.0 };

    /// The narrowest bounds that hold all these values.
    pub fn around(values: &[f64]) -> Bounds {
        if values.iter().any(|value| value.is_nan()) {
            return Bounds::ANY;
        }
        let extreme = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick).unwrap_or_default();
        Bounds { low: extreme(f64::min), high: extreme(f64::max) }
    }

    pub fn ends(self) -> [f64; 2] {
        [self.low, self.high]
    }

    pub fn either(self, other: Bounds) -> Bounds {
        Bounds::around(&[self.low, self.high, other.low, other.high])
    }

    pub fn both(self, other: Bounds) -> Bounds {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        if low <= high { Bounds { low, high } } else { self }
    }

    pub fn clamp(self, value: f64) -> f64 {
        if value < self.low {
            self.low
        } else if value > self.high {
            self.high
        } else {
            value
        }
    }

    /// The bounds of a difference between two such values, taken as positive.
    pub fn gap(self) -> Bounds {
        Bounds::around(&[0.0, self.high - self.low])
    }

    /// The bounds of a sum of any number of such values.
    pub fn summed(self) -> Bounds {
        self.binary(Binary::Multiply, Bounds::NOT_NEGATIVE)
    }

    pub fn unary(self, op: Unary) -> Bounds {
        let domain = if matches!(op, Unary::Sqrt | Unary::Ln) { self.both(Bounds::NOT_NEGATIVE) } else { self };
        Bounds::around(&[domain.low, domain.clamp(0.0), domain.high].map(|x| op.apply(x)))
    }

    pub fn binary(self, op: Binary, other: Bounds) -> Bounds {
        let corners = |a: Bounds, b: Bounds, apply: &dyn Fn(f64, f64) -> f64| {
            Bounds::around(&[apply(a.low, b.low), apply(a.low, b.high), apply(a.high, b.low), apply(a.high, b.high)])
        };
        match op {
            Binary::Add => Bounds::around(&[self.low + other.low, self.high + other.high]),
            Binary::Subtract => self.binary(Binary::Add, other.unary(Unary::Negate)),
            // Values are finite even where their bounds are not, so zero times anything is zero.
            Binary::Multiply => corners(self, other, &|a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            Binary::Divide if other.low >= 0.0 || other.high < 0.0 => {
                self.binary(Binary::Multiply, Bounds::around(&other.ends().map(|x| 1.0 / (x + 0.0))))
            }
            Binary::Power if other.low == other.high && other.low % 2.0 == 0.0 => {
                corners(self.unary(Unary::Abs), other, &f64::powf)
            }
            Binary::Power if self.low >= 0.0 => corners(self, other, &f64::powf),
            Binary::Min | Binary::Max => corners(self, other, &|a, b| op.apply(a, b)),
            Binary::Divide | Binary::Power => Bounds::ANY,
        }
    }
}

#[test]
fn the_sign_of_a_zero_tells_constants_apart_but_not_divisors() {
    assert_ne!(Real(0.0), Real(-0.0));
    assert_eq!(Bounds::UNIT.binary(Binary::Divide, Bounds { low: -0.0, high: 1.0 }), Bounds::NOT_NEGATIVE);
}
