//! The values that an expression can have, as the refusal of a limit beyond them states.

use crate::support::{assert_said, assert_verdicts, outcome, values};

const DATA: &str = "g,x,truth,prediction\na,1,1,1\na,2,0,0\nb,3,1,0\nb,-4,0,1\n";

#[test]
fn bounds_are_followed_through_operators_and_aggregates() {
    for (expression, bounds) in [
        ("rate", "between 1 and 3"),
        ("clipped", "between 0.5 and 1"),
        ("impossible", "between 4 and 5"),
        ("range(rate(by g))", "between 0 and 2"),
        ("ratio(rate(by g))", "between 0 and 1"),
        ("chi_square_p(by g) * 2", "between 0 and 2"),
        ("6 / rate", "between 2 and 6"),
        ("6 / -rate", "between -6 and -2"),
        ("2 ^ rate", "between 2 and 8"),
        ("abs(rate - 2)", "between 0 and 1"),
        ("abs(rate + 1)", "between 2 and 4"),
        ("abs(rate - 5)", "between 2 and 4"),
        ("-1 / tpr", "is never above -1"),
        ("1 - tpr * rows", "is never above 1"),
        ("rate * (1 + 1)", "between 2 and 6"),
    ] {
        let metrics = "metric rate = mean_of(x), within [1, 3]; metric clipped = tpr, within [0.5, 7];
            metric impossible = tpr, within [4, 5];";
        assert_said(DATA, &[(&format!("{metrics} require {expression} < 100"), bounds)]);
    }
}

#[test]
fn a_share_of_the_highest_value_can_exceed_one_if_that_is_negative() {
    assert_verdicts(DATA, &[("require mean_of(x - 9, by g) / mean_of(x - 9, by g, agg max) <= 1.1", "fail")]);
}

#[test]
fn a_metric_may_be_a_constant_or_a_condition() {
    let policy = "metric level = 0.9 + 0.05; metric is_fine = tpr > 0.4; require is_fine; report tpr confidence level";
    let found = outcome(policy, DATA);
    assert_eq!((found["verdict"].as_str(), values(&found, 1)), (Some("pass"), vec![0.5]));
}

#[test]
fn only_a_named_cut_off_of_having_may_keep_every_group() {
    assert_verdicts(
        DATA,
        &[
            ("let least = 0; require rows(by g, having share >= least) > 1", "pass"),
            ("require rows(by g, having share >= 0) > 1", "error"),
            ("let least = 0; require tpr >= least", "error"),
        ],
    );
}

#[test]
fn the_advice_fits_the_limit_that_cannot_be_missed() {
    assert_said(
        DATA,
        &[
            ("require tpr < 5", "did you mean `5%`?"),
            ("require tpr <= 1", "choose a threshold inside"),
            ("require tpr < 500", "choose a threshold inside"),
            ("require max(impact_ratio(by g)) > 0.5", "is always 1: measure something that can vary"),
        ],
    );
}

#[test]
fn a_limit_that_is_not_finite_is_undefined() {
    assert_verdicts(DATA, &[("require tpr < 1 / 0", "undecided"), ("require tpr < exp(1000)", "undecided")]);
}
