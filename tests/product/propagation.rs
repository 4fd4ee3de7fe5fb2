//! How doubt passes through each operator and aggregate, held to the delta method and to monotone functions.

use crate::intervals::counts;
use crate::support::{assert_near, outcome};

const RATES: &str = "frequency n; confidence 95%; metric r = selection_rate;
    metric a = r(where g == \"a\"); metric b = r(where g == \"b\"); metric c = r(where g == \"c\");";

/// The normal quantiles for 5% shared among two, three, four and six claims.
const TWO: f64 = 1.959_964;
const THREE: f64 = 2.128_045;
const FOUR: f64 = 2.241_403;
const SIX: f64 = 2.393_980;

/// The interval of each expression's first result, on groups with these hits and rows.
fn intervals(expressions: &[&str], groups: [(u64, u64); 3]) -> Vec<[f64; 2]> {
    let policy = expressions.iter().fold(RATES.to_owned(), |policy, expression| policy + "report " + expression + ";");
    let groups = [0, 1, 2].map(|group| (["a", "b", "c"][group], groups[group].0, groups[group].1));
    let found = outcome(&policy, &counts(&groups));
    (0..expressions.len()).map(|rule| crate::intervals::interval(&found, rule).try_into().unwrap()).collect()
}

#[test]
fn on_many_rows_an_interval_is_that_of_the_delta_method() {
    type Case = (&'static str, fn([f64; 3]) -> f64, [f64; 2]);
    let cases: &[Case] = &[
        ("a + b - c", |[a, b, c]| a + b - c, [TWO; 2]),
        ("a * b", |[a, b, _]| a * b, [TWO; 2]),
        ("a / b", |[a, b, _]| a / b, [TWO; 2]),
        ("c / (a - b)", |[a, b, c]| c / (a - b), [TWO; 2]),
        ("(a - c) / (a - b)", |[a, b, c]| (a - c) / (a - b), [TWO; 2]),
        ("(a - b) * (a - c)", |[a, b, c]| (a - b) * (a - c), [TWO; 2]),
        ("a ^ b", |[a, b, _]| a.powf(b), [TWO; 2]),
        ("adverse_impact_ratio(by g, against=\"b\")", |[a, b, _]| a / b, [TWO; 2]),
        ("r(by g, agg first)", |[a, ..]| a, [TWO; 2]),
        ("r(by g, agg sum)", |[a, b, c]| a + b + c, [TWO; 2]),
        ("r(by g, agg mean)", |[a, b, c]| (a + b + c) / 3.0, [TWO; 2]),
        ("r(by g, agg median)", |[_, b, _]| b, [THREE; 2]),
        ("r(by g, agg max)", |[.., c]| c, [THREE, TWO]),
        ("r(by g, agg min)", |[a, ..]| a, [TWO, THREE]),
        ("r(by g, agg range)", |[a, _, c]| c - a, [SIX, TWO]),
        ("r(by g, agg ratio)", |[a, _, c]| a / c, [TWO, SIX]),
        ("max(r(by g, agg max), 0.1)", |[.., c]| c, [THREE, TWO]),
        ("max(r(by g, agg max), a)", |[.., c]| c, [FOUR, TWO]),
        ("min(r(by g, agg min), c)", |[a, ..]| a, [TWO, FOUR]),
        ("abs(r(by g, agg max))", |[.., c]| c, [THREE, TWO]),
        // A size can be high because the value is low, and that end had three choices.
        ("abs(r(by g, agg max) - 0.1)", |[.., c]| c - 0.1, [FOUR, THREE]),
        ("max(a, b) + r(by g, agg max)", |[_, b, c]| b + c, [SIX, TWO]),
    ];
    let groups = [(800_000, 4_000_000), (4_500_000, 9_000_000), (1_400_000, 2_000_000)];
    let rates = groups.map(|(hits, rows)| hits as f64 / rows as f64);
    let found = intervals(&Vec::from_iter(cases.iter().map(|case| case.0)), groups);
    for ((text, of, quantiles), [low, high]) in cases.iter().zip(found) {
        let variance = |group: usize| {
            let mut moved = rates;
            moved[group] += 1e-7;
            ((of(moved) - of(rates)) / 1e-7).powi(2) * rates[group] * (1.0 - rates[group]) / groups[group].1 as f64
        };
        let error = (0..3).map(variance).sum::<f64>().sqrt();
        println!("{text}");
        assert_near(&[(of(rates) - low) / error, (high - of(rates)) / error], quantiles, 0.005);
    }
}

#[test]
fn a_monotone_function_of_a_rate_has_that_function_of_its_ends() {
    type Case = (&'static str, fn(f64) -> f64);
    let cases: &[Case] = &[
        ("a", |a| a),
        ("-a", |a| -a),
        ("1 - a", |a| 1.0 - a),
        ("-3 * a", |a| -3.0 * a),
        ("(a - 1) * -3", |a| 3.0 - 3.0 * a),
        ("a / -2", |a| a / -2.0),
        ("2 / a", |a| 2.0 / a),
        ("sqrt(a)", f64::sqrt),
        ("ln(a)", f64::ln),
        ("exp(a - 1)", |a| (a - 1.0).exp()),
        ("abs(a - 0.9)", |a| 0.9 - a),
        ("(a - 0.9) * (a - 0.9)", |a| (a - 0.9).powi(2)),
        ("(a - 0.2) ^ 3", |a| (a - 0.2).powi(3)),
        ("(a - 0.9) ^ -1", |a| 1.0 / (a - 0.9)),
        ("(a - 0.9) ^ -2", |a| (a - 0.9).powi(-2)),
        ("a ^ -1", |a| 1.0 / a),
        ("0.5 ^ a", |a| 0.5f64.powf(a)),
        ("2 ^ a", f64::exp2),
    ];
    let found = intervals(&Vec::from_iter(cases.iter().map(|case| case.0)), [(6, 20), (1, 2), (1, 2)]);
    for ((text, of), ends) in cases.iter().zip(&found) {
        let [x, y] = found[0].map(of);
        println!("{text}");
        assert_near(ends, &[x.min(y), x.max(y)], 0.01);
    }
}

#[test]
fn what_may_be_zero_leaves_a_size_at_zero_and_a_quotient_unbounded() {
    let found =
        intervals(&["abs(a - 0.25)", "(a - 0.25) ^ 2", "1 / (a - 0.25)", "1 / (0.25 - a)"], [(6, 20), (1, 2), (1, 2)]);
    assert_eq!([found[0][0], found[1][0]], [0.0; 2]);
    assert_eq!(found[2..], [[f64::NEG_INFINITY, f64::INFINITY]; 2]);
}
