//! Sums and moments that stay accurate over many rows and can be merged.

use serde::{Deserialize, Serialize};

/// A sum that carries its own rounding error.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sum(f64, f64);

impl Sum {
    #[inline(always)]
    pub fn add(&mut self, x: f64) {
        let sum = self.0 + x;
        let part = sum - self.0;
        self.1 += (self.0 - (sum - part)) + (x - part);
        self.0 = sum;
    }

    /// Adds a product, with the error of that too.
    #[inline(always)]
    pub fn add_times(&mut self, x: f64, times: f64) {
        if times != 1.0 {
            self.1 += x.mul_add(times, -(x * times));
        }
        self.add(x * times);
    }

    /// A quotient that is rounded only once.
    pub fn over(self, divisor: f64) -> f64 {
        let rough = self.0 / divisor;
        rough + (rough.mul_add(-divisor, self.0) + self.1) / divisor
    }

    pub fn merge(&mut self, other: Sum) {
        self.add(other.0);
        self.1 += other.1;
    }

    pub fn value(self) -> f64 {
        self.0 + self.1
    }

    pub fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut sum = Sum::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum.value()
    }
}

/// The weighted means, co-moments and extremes of several variables.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Moments {
    pub weight: f64,
    pub variables: Vec<Variable>,
    /// Sums of products of deviations from the means, by row of the lower triangle.
    products: Vec<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Variable {
    /// The mean is kept as its distance from the first value, so that a large offset costs no digits.
    origin: f64,
    offset: f64,
    pub min: f64,
    pub max: f64,
}

impl Variable {
    pub fn mean(self) -> f64 {
        self.origin + self.offset
    }

    fn gap_to(self, other: Variable) -> f64 {
        (other.origin - self.origin) + (other.offset - self.offset)
    }
}

impl Moments {
    pub fn new(variables: usize) -> Self {
        let empty = Variable { origin: 0.0, offset: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY };
        Self { weight: 0.0, variables: vec![empty; variables], products: vec![0.0; variables * (variables + 1) / 2] }
    }

    /// The sum of products of the deviations of two variables.
    pub fn product(&self, a: usize, b: usize) -> f64 {
        self.products[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)]
    }

    #[inline]
    pub fn add(&mut self, weight: f64, values: &[f64]) {
        self.include(weight, |i| Variable { origin: values[i], offset: 0.0, min: values[i], max: values[i] });
    }

    pub fn merge(&mut self, other: &Moments) {
        self.include(other.weight, |i| other.variables[i]);
        self.products.iter_mut().zip(&other.products).for_each(|(product, other)| *product += other);
    }

    /// Merges, and leaves the other empty.
    pub fn absorb(&mut self, other: &mut Moments) {
        if other.weight > 0.0 {
            self.merge(&std::mem::replace(other, Moments::new(self.variables.len())));
        }
    }

    /// The same moments for some of the variables.
    pub fn select(&self, chosen: &[usize]) -> Moments {
        let pairs = (0..chosen.len()).flat_map(|a| (0..=a).map(move |b| self.product(chosen[a], chosen[b])));
        Moments {
            weight: self.weight,
            variables: chosen.iter().map(|&i| self.variables[i]).collect(),
            products: pairs.collect(),
        }
    }

    /// Chan, Golub and LeVeque's update, less the other side's own products.
    #[inline]
    fn include(&mut self, weight: f64, other: impl Fn(usize) -> Variable) {
        if weight <= 0.0 {
            return;
        }
        if self.weight == 0.0 {
            self.variables.iter_mut().enumerate().for_each(|(index, own)| *own = other(index));
        }
        let share = weight / (self.weight + weight);
        let (scale, mut at) = (self.weight * share, 0);
        for a in 0..self.variables.len() {
            let gap = self.variables[a].gap_to(other(a)) * scale;
            for b in 0..=a {
                self.products[at] += gap * self.variables[b].gap_to(other(b));
                at += 1;
            }
        }
        for (index, own) in self.variables.iter_mut().enumerate() {
            let other = other(index);
            own.offset += own.gap_to(other) * share;
            (own.min, own.max) = (own.min.min(other.min), own.max.max(other.max));
        }
        self.weight += weight;
    }
}
