//! Confidence limits of single quantities, from which every interval is built.

use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::beta::inv_beta_reg;
use statrs::function::erf::{erfc, erfc_inv};

/// The number of standard deviations beyond which a normal variable lies with this chance, on one side.
pub fn z_for(tail: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(2.0 * tail.max(1e-300))
}

/// How far below and above a count its expectation may lie: the score limits of a Poisson count.
pub fn count_shifts(count: f64, z: f64) -> [f64; 2] {
    let (centre, radius) = (z * z / 2.0, z * (count + z * z / 4.0).sqrt());
    [(centre - radius).max(-count), centre + radius]
}

/// Student's t with the same tail as `z`. The Cornish-Fisher expansion is far quicker, and close but for tiny samples.
pub fn student(z: f64, freedom: f64) -> f64 {
    if freedom < 10.0 {
        let share = inv_beta_reg(freedom / 2.0, 0.5, erfc(z / std::f64::consts::SQRT_2).min(1.0));
        return (freedom * (1.0 - share) / share.max(1e-100)).sqrt();
    }
    let s = z * z;
    let terms = [
        (s + 1.0) / 4.0,
        (5.0 * s * s + 16.0 * s + 3.0) / 96.0,
        (3.0 * s * s * s + 19.0 * s * s + 17.0 * s - 15.0) / 384.0,
    ];
    z * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term.max(0.0)) / freedom))
}

/// How many times a normal sample's variance that of its population may be, with the same tail as `z`.
pub fn variance_factor(z: f64, freedom: f64) -> f64 {
    let tail = (erfc(z / std::f64::consts::SQRT_2) / 2.0).clamp(1e-300, 0.5);
    ChiSquared::new(freedom).map_or(f64::INFINITY, |squares| freedom / squares.inverse_cdf(tail))
}

/// The columns of a lower-triangular root of a covariance matrix. A variable that adds nothing has a zero column.
pub fn cholesky(size: usize, covariance: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    let mut columns: Vec<Vec<f64>> = Vec::new();
    for own in 0..size {
        let left = |other: usize| {
            covariance(own, other) - columns.iter().map(|column| column[own] * column[other]).sum::<f64>()
        };
        let is_new = left(own) > 1e-14 * covariance(own, own);
        let column =
            (0..size).map(|other| if is_new && other >= own { left(other) / left(own).sqrt() } else { 0.0 }).collect();
        columns.push(column);
    }
    columns
}
