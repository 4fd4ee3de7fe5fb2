//! Which way an expression improves, by which `worst` chooses and a backwards limit is noticed.

use crate::support::{assert_said, assert_verdicts, outcome};

const DATA: &str = "truth,prediction\n1,1\n1,0\n0,0\n0,0\n0,1\n";

#[test]
fn a_direction_is_followed_through_arithmetic() {
    for (expression, direction) in [
        ("-tpr", "lower"),
        ("sqrt(tpr)", "higher"),
        ("abs(tpr)", "higher"),
        ("abs(tpr - 0.5)", ""),
        ("tpr * -2", "lower"),
        ("-2 * tpr", "lower"),
        ("2 * fpr", "lower"),
        ("tpr / 2", "higher"),
        ("2 / tpr", ""),
        ("tpr * tnr", ""),
        ("1 - tpr", "lower"),
        ("tpr - fpr", "higher"),
        ("tpr + fpr", ""),
    ] {
        let found = &outcome(&format!("report {expression}"), DATA)["rules"][0]["results"][0];
        assert_eq!((found.is_object(), found["direction"].as_str().unwrap_or("")), (true, direction), "{expression}");
    }
}

#[test]
fn two_negations_cancel() {
    assert_said(DATA, &[("require not not tpr > 0.4", ""), ("require not tpr > 0.4", "higher is better")]);
}

#[test]
fn a_value_can_be_held_against_a_list() {
    assert_verdicts(
        DATA,
        &[("require tpr in [0.25, 0.5]", "pass"), ("require tpr in [0.25, 1]", "fail"), ("require tpr in []", "error")],
    );
}
