//! A value together with how each independent source of doubt moves it.
//!
//! Its limits add those movements in squares, each side on its own. This is the method of variance estimates
//! recovery (Zou and Donner 2008), of which Newcombe's interval for a difference of rates is a case.

use crate::ops::Binary;

/// An end of an interval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Low,
    High,
}

impl Side {
    /// A number measured in this direction.
    pub fn along(self, x: f64) -> f64 {
        if self == Side::Low { -x } else { x }
    }

    /// This side, or the other one if `reverse`.
    pub fn reversed_if(self, reverse: bool) -> Side {
        if (self == Side::Low) != reverse { Side::Low } else { Side::High }
    }
}

/// What a value becomes when one source alone is at each of its two limits.
#[derive(Debug, Clone, Copy)]
pub struct Shift {
    pub source: u32,
    pub to: [f64; 2],
}

#[derive(Debug, Clone)]
pub struct Form {
    pub value: f64,
    /// In order of source.
    pub shifts: Vec<Shift>,
    /// The largest movement that is already part of `value`, and its source.
    absorbed: Option<(f64, u32)>,
}

impl Form {
    pub fn new(value: f64, shifts: Vec<Shift>) -> Form {
        Form { value, shifts, absorbed: None }
    }

    pub fn exact(value: f64) -> Form {
        Form::new(value, Vec::new())
    }

    /// How far a source can move the value towards a side.
    fn movement(&self, shift: &Shift, side: Side) -> f64 {
        let [a, b] = shift.to.map(|to| side.along(to - self.value));
        // If both limits move it away, it turns somewhere between them, by up to as much.
        if a.max(b) < 0.0 { -a.min(b) } else { a.max(b).max(0.0) }
    }

    pub fn limit(&self, side: Side) -> f64 {
        let squares: f64 = self.shifts.iter().map(|shift| self.movement(shift, side).powi(2)).sum();
        let limit = self.value + side.along(squares.sqrt());
        if limit.is_nan() { side.along(f64::INFINITY) } else { limit }
    }

    /// The largest movement towards a side, and its source.
    pub fn weakest(&self, side: Side) -> Option<(f64, u32)> {
        let movements = self.shifts.iter().map(|shift| (self.movement(shift, side), shift.source));
        self.absorbed.into_iter().chain(movements).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The limit as a fixed number. It then adds in full to whatever it meets, which is safe under any correlation.
    pub fn at_limit(&self, side: Side) -> Form {
        self.replaced(self.limit(side), side)
    }

    /// A fixed number whose doubt is put down to this form's weakest source.
    pub fn replaced(&self, value: f64, side: Side) -> Form {
        Form { value, shifts: Vec::new(), absorbed: self.weakest(side) }
    }

    /// The same value, with each movement so many times as large.
    pub fn stretched(&self, factor: f64) -> Form {
        self.map(|to| self.value + (to - self.value) * factor)
    }

    pub fn combine(&self, op: Binary, other: &Form) -> Form {
        let value = op.apply(self.value, other.value);
        let apply = |a: f64, b: f64| match op.apply(a, b) {
            // A rate of no rows has not moved; what is unbounded stays so.
            moved if moved.is_nan() => {
                if a.is_finite() && b.is_finite() {
                    value
                } else {
                    f64::INFINITY
                }
            }
            moved => moved,
        };
        let (mut own, mut theirs) = (self.shifts.iter().peekable(), other.shifts.iter().peekable());
        let mut shifts = Vec::with_capacity(self.shifts.len().max(other.shifts.len()));
        while let Some(source) = [own.peek(), theirs.peek()].into_iter().flatten().map(|shift| shift.source).min() {
            let a = own.next_if(|shift| shift.source == source).map_or([self.value; 2], |shift| shift.to);
            let b = theirs.next_if(|shift| shift.source == source).map_or([other.value; 2], |shift| shift.to);
            shifts.push(Shift { source, to: [apply(a[0], b[0]), apply(a[1], b[1])] });
        }
        Form {
            value,
            shifts,
            absorbed: self.absorbed.into_iter().chain(other.absorbed).max_by(|a, b| a.0.total_cmp(&b.0)),
        }
    }

    /// A quotient. That of two independent positive values takes Fieller's limit, which holds when the divisor is rough.
    pub fn divided(&self, divisor: &Form, side: Side) -> Form {
        let quotient = self.combine(Binary::Divide, divisor);
        let (a, b, independent) =
            (self.value, divisor.value, quotient.shifts.len() == self.shifts.len() + divisor.shifts.len());
        if !(independent && a >= 0.0 && b > 0.0) {
            return quotient;
        }
        let (above, below) = (self.limit(side) - a, divisor.limit(side.reversed_if(true)) - b);
        let (upper, lower) = (a * a - above * above, b * b - below * below);
        let root = (a * a * b * b - upper * lower).sqrt();
        let limit = match side {
            Side::High if lower > 0.0 => (a * b + root) / lower,
            Side::Low if upper > 0.0 => upper / (a * b + root),
            _ => return quotient,
        };
        let stretch = (limit - quotient.value) / (quotient.limit(side) - quotient.value);
        if stretch.is_normal() { quotient.stretched(stretch) } else { quotient }
    }

    /// Applies a function to the value and to each of its movements.
    pub fn map(&self, apply: impl Fn(f64) -> f64) -> Form {
        let shifts = self.shifts.iter().map(|shift| Shift { to: shift.to.map(&apply), ..*shift });
        Form { value: apply(self.value), shifts: shifts.collect(), absorbed: self.absorbed }
    }

    /// Applies a function that only rises or only falls, so that the limit on this side maps exactly.
    pub fn transform(&self, side: Side, apply: impl Fn(f64) -> f64) -> Form {
        let (limit, value) = (self.limit(side), apply(self.value));
        let slope = (apply(limit) - value) / (limit - self.value);
        if slope.is_finite() && slope != 0.0 {
            self.map(|to| value + (to - self.value) * slope)
        } else {
            self.replaced(apply(limit), side)
        }
    }

    /// The sum of forms, or `None` if two of them share a source.
    pub fn independent_sum<'a>(terms: impl Iterator<Item = &'a Form> + Clone) -> Option<Form> {
        let value: f64 = terms.clone().map(|term| term.value).sum();
        let moved = |term: &'a Form| {
            term.shifts.iter().map(move |shift| Shift { to: shift.to.map(|to| value + (to - term.value)), ..*shift })
        };
        let mut shifts: Vec<Shift> = terms.clone().flat_map(moved).collect();
        shifts.sort_by_key(|shift| shift.source);
        let absorbed = terms.filter_map(|term| term.absorbed).max_by(|a, b| a.0.total_cmp(&b.0));
        shifts.is_sorted_by(|a, b| a.source < b.source).then_some(Form { value, shifts, absorbed })
    }
}
