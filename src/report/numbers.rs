//! Numbers for people. One that is judged gets as many digits as it takes to show which side of its limit it is on.

use crate::ops::nearly_equal;
use crate::text;

const USUAL_DIGITS: usize = 3;
/// How a NaN is shown. An outcome has none until `privacy` hides a value.
pub const HIDDEN: &str = "hidden";

fn with_digits(value: f64, digits: usize) -> String {
    match value.abs() {
        size if size.is_nan() => HIDDEN.into(),
        size if size != 0.0 && !(1e-4..1e15).contains(&size) => format!("{value:.*e}", digits - 2),
        size if size != 0.0 && size < 1e-3 => format!("{value:.*}", digits + 2),
        size if size >= 1e3 => format!("{value:.*}", digits - 2),
        _ => format!("{value:.digits$}"),
    }
}

fn order(a: f64, b: f64) -> Option<std::cmp::Ordering> {
    if nearly_equal(a, b) { Some(std::cmp::Ordering::Equal) } else { a.partial_cmp(&b) }
}

/// A value that reads as above, at or below each of these limits exactly when it is.
pub fn beside(value: f64, limits: &[f64]) -> String {
    if value.is_nan() {
        return HIDDEN.into();
    }
    if value.is_infinite() {
        return if value > 0.0 { "∞" } else { "-∞" }.into();
    }
    if value.fract() == 0.0 && (2.0..1e15).contains(&value.abs()) {
        return count(value);
    }
    let value = limits.iter().copied().find(|&limit| nearly_equal(value, limit)).unwrap_or(value);
    let agrees = |text: &String| {
        text.parse().is_ok_and(|shown: f64| limits.iter().all(|&limit| order(shown, limit) == order(value, limit)))
    };
    (USUAL_DIGITS..17).map(|digits| with_digits(value, digits)).find(agrees).unwrap_or_else(|| value.to_string())
}

/// A value with at least as many decimals as another number shows.
pub fn as_fine_as(value: f64, other: &str) -> String {
    let decimals =
        |text: &str| text.split_once('.').filter(|_| !text.contains('e')).map(|(_, decimals)| decimals.len());
    let usual = beside(value, &[]);
    match decimals(&usual).zip(decimals(other)) {
        Some((own, finer)) if own < finer => format!("{value:.finer$}"),
        _ => usual,
    }
}

/// Two measured values, with enough digits to tell them apart.
pub fn pair(a: f64, b: f64) -> [String; 2] {
    let b = if nearly_equal(a, b) { a } else { b };
    let shown = |digits: usize| [a, b].map(|value| with_digits(value, digits));
    (USUAL_DIGITS..17)
        .map(shown)
        .find(|[x, y]| a == b || x != y || a.is_nan())
        .unwrap_or_else(|| [a, b].map(|value| value.to_string()))
}

pub fn value(value: Option<f64>, limits: &[f64]) -> String {
    value.map_or("undefined".into(), |value| beside(value, limits))
}

/// Likewise, but a whole count has no decimals.
pub fn measured(number: Option<f64>, is_count: bool, limits: &[f64]) -> String {
    number.filter(|number| is_count && number.fract() == 0.0).map_or_else(|| value(number, limits), count)
}

pub fn interval([low, high]: [f64; 2], limits: &[f64]) -> String {
    if low == high { "exact".into() } else { format!("{} to {}", beside(low, limits), beside(high, limits)) }
}

/// A count of rows or a sum of weights.
pub fn count(value: f64) -> String {
    match value.abs() {
        size if size < 1e15 && (size.fract() == 0.0 || size >= 1e3) => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, text::thousands(size.round() as u64))
        }
        _ => with_digits(value, USUAL_DIGITS),
    }
}

pub fn percent(share: f64) -> String {
    format!("{}%", text::constant(share * 100.0))
}

#[test]
fn a_value_gains_decimals_to_match_another_and_loses_none() {
    assert_eq!(["0.0501", "1200.5", "1.0e-7"].map(|other| as_fine_as(0.25, other)), ["0.2500", "0.250", "0.250"]);
}
