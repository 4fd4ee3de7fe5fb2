//! How doubt passes through each operator and aggregate, held to the delta method and to monotone functions.

use crate::intervals::counts;
use crate::support::{assert_near, outcome};

const RATES: &str = "frequency n; confidence 95%; metric r = selection_rate; metric top = r(by g, agg max);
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
        (
            "kl_divergence(by g, against=\"b\", truth=prediction)",
            |[a, b, _]| b * (b / a).ln() + (1.0 - b) * ((1.0 - b) / (1.0 - a)).ln(),
            [TWO; 2],
        ),
        ("r(by g, agg first)", |[a, ..]| a, [TWO; 2]),
        ("r(by g, agg sum)", |[a, b, c]| a + b + c, [TWO; 2]),
        ("r(by g, agg mean)", |[a, b, c]| (a + b + c) / 3.0, [TWO; 2]),
        ("r(by g, agg median)", |[_, b, _]| b, [THREE; 2]),
        ("r(by g, agg max)", |[.., c]| c, [THREE, TWO]),
        ("r(by g, agg min)", |[a, ..]| a, [TWO, THREE]),
        ("r(by g, agg range)", |[a, _, c]| c - a, [SIX, TWO]),
        ("range(r(by g) - 1)", |[a, _, c]| c - a, [SIX, TWO]),
        ("r(by g, agg ratio)", |[a, _, c]| a / c, [TWO, SIX]),
        // The end that had a choice changes sides wherever the result falls.
        ("top * 2 + 2 * a", |[a, _, c]| 2.0 * (a + c), [THREE, TWO]),
        ("2 * top", |[.., c]| 2.0 * c, [THREE, TWO]),
        ("top * -2", |[.., c]| -2.0 * c, [TWO, THREE]),
        ("-2 * top", |[.., c]| -2.0 * c, [TWO, THREE]),
        ("top / 2", |[.., c]| c / 2.0, [THREE, TWO]),
        ("top / -2", |[.., c]| c / -2.0, [TWO, THREE]),
        ("2 / top", |[.., c]| 2.0 / c, [TWO, THREE]),
        ("-2 / top", |[.., c]| -2.0 / c, [THREE, TWO]),
        ("top ^ b", |[_, b, c]| c.powf(b), [THREE, TWO]),
        ("top ^ (b - 1)", |[_, b, c]| c.powf(b - 1.0), [TWO, THREE]),
        ("top ^ 3", |[.., c]| c.powi(3), [THREE, TWO]),
        ("top ^ -1", |[.., c]| 1.0 / c, [TWO, THREE]),
        ("0.5 ^ top", |[.., c]| 0.5f64.powf(c), [TWO, THREE]),
        ("2 ^ top", |[.., c]| c.exp2(), [THREE, TWO]),
        ("max(r(by g, agg max), 0.1)", |[.., c]| c, [THREE, TWO]),
        ("max(0.1, r(by g, agg max))", |[.., c]| c, [THREE, TWO]),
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
        ("-(a - 0.9)", |a| 0.9 - a),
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
    let with_b = intervals(&["(a - 0.25) ^ 2 * (b - 0.5)", "b / min(a - 0.32, 0)"], [(6, 20), (60, 100), (1, 2)]);
    assert_eq!([with_b[0][0], with_b[1][0]], [0.0, f64::NEG_INFINITY]);
    assert_eq!(found[2..], [[f64::NEG_INFINITY, f64::INFINITY]; 2]);
    // A divisor that cannot pass zero leaves the other end closed.
    let found = intervals(&["abs(a - 0.25)", "1 / abs(a - 0.25)", "1 / -abs(a - 0.25)"], [(6, 20), (1, 2), (1, 2)]);
    assert_near(&[found[1][0], -found[2][1]], &[1.0 / found[0][1]; 2], 1e-9);
}

#[test]
fn a_count_of_groups_has_no_doubt() {
    assert_eq!(intervals(&["r(by g, agg count)"], [(6, 20), (1, 2), (1, 2)]), [[3.0; 2]]);
}

#[test]
fn a_definition_with_branches_has_the_interval_of_the_one_that_is_taken() {
    let policy = "confidence 95%; frequency n; let b = prediction - truth + 1; report generalized_entropy(alpha=2);
        report (mean_of(b ^ 2) / mean_of(b) ^ 2 - 1) / 2";
    let found = outcome(policy, "truth,prediction,n\n1,1,30000\n0,0,40000\n1,0,20000\n0,1,10000\n");
    let [own, written] = [0, 1].map(|rule| crate::intervals::interval(&found, rule));
    assert_near(&[own[1] - own[0]], &[written[1] - written[0]], 0.02);
}

#[test]
fn terms_that_had_choices_add_their_doubt_in_full() {
    let [low, high] = intervals(&["sum(abs(r(by g) - 0.1))"], [(500_000, 1_000_000); 3])[0];
    let error = 3.0 * (0.25f64 / 1e6).sqrt();
    assert_near(&[(1.2 - low) / error, (high - 1.2) / error], &[SIX, TWO], 0.005);
}

#[test]
fn a_number_of_many_sources_meets_the_groups_at_its_limit() {
    let groups: Vec<String> = (0..200).map(|group| format!("g{group}")).collect();
    let data = counts(&Vec::from_iter(groups.iter().map(|group| (group.as_str(), 500_000, 1_000_000))));
    let mean = "r(by g, agg mean)";
    let found = outcome(&format!("{RATES} report r(by g) + 10 * {mean}; report {mean} - 0.5 * {mean}"), &data);
    let error = (0.25f64 / 1e6).sqrt();
    let radius = |rule| {
        Vec::from_iter(
            crate::intervals::interval(&found, rule).windows(2).map(|ends| (ends[1] - ends[0]) / 2.0 / error),
        )
    };
    // The two margins then add in full. Between two single numbers, shared rows still cancel.
    assert_near(&radius(0), &[TWO * (1.0 + 10.0 / 200f64.sqrt())], 0.005);
    assert_near(&radius(1), &[TWO * 0.5 / 200f64.sqrt()], 0.005);
}

#[test]
fn a_rate_of_zero_can_only_raise_a_factor_or_an_exponent() {
    // Here `b` is 0, and the others are so precise that its doubt is all there is. Only `top` at its low end has choices.
    let rows = 1e6;
    let found = intervals(
        &["top * b", "b * top", "top ^ b", "(1 + b) ^ top"],
        [(200_000_000, 1_000_000_000), (0, 1_000_000), (700_000_000, 1_000_000_000)],
    );
    let most = |z: f64| z * z / rows;
    assert_near(
        &[found[0][1], found[1][1], 1.0 - found[2][0], found[3][1] - 1.0].map(|margin| margin * rows),
        &[0.7 * most(TWO), 0.7 * most(TWO), -f64::ln(0.7) * most(THREE), 0.7 * most(TWO)].map(|margin| margin * rows),
        0.005,
    );
}

#[test]
fn no_end_is_a_negative_zero() {
    let found = intervals(&["-a", "-(b - 1)", "-a * 0"], [(0, 20), (20, 20), (1, 2)]);
    assert_eq!([found[0][1], found[1][0], found[2][0], found[2][1]].map(f64::to_bits), [0; 4]);
}
