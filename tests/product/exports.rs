//! Data and policies as teams really write them, with the slips that could turn a failure into a pass.

use crate::support::{Folder, assert_said, assert_verdicts, check, outcome, table};

#[test]
fn a_decision_that_the_policy_lists_as_missing_is_named() {
    let policy = "missing \"declined\"; positive \"yes\"; report selection_rate";
    let named = "the first is row 2 of data.csv, which holds `Declined`: `missing` lists `Declined`";
    assert_said("sex,prediction\nF,yes\nF,Declined\n", &[(policy, named)]);
    assert_said("sex,prediction\nF,yes\nF,\n", &[(policy, "the first is row 2 of data.csv: mend the data")]);
    assert_said("x\n1\nNA\n", &[("report mean_of(x)", "which holds `NA`: mend the data")]);
}

#[test]
fn a_prediction_that_copies_the_truth_is_pointed_out() {
    let (gate, warning) =
        ("require equal_opportunity(by sex) < 0.1", "the prediction equals the truth on all 100 rows");
    let data = |right: usize, wrong: usize| {
        table(
            "sex,truth,prediction",
            &[("M,1,1", 40), ("M,0,0", 10), ("F,1,1", 10), ("F,0,0", right), ("F,0,1", wrong)],
        )
    };
    let classes = "classes 0, 1; require accuracy > 0.5";
    assert_said(&data(40, 0), &[(gate, warning), (classes, warning), ("report tpr(by sex)", "")]);
    let known = format!("{gate} where truth is not missing");
    assert_said(&(data(40, 0) + "F,,1\n"), &[(&known, warning)]);
    assert_said(&data(39, 0), &[(gate, "")]);
    assert_said(&data(40, 1), &[(gate, ""), (classes, "")]);
}

#[test]
fn a_date_is_never_read_as_arithmetic() {
    let advice = "a date is a label";
    let dates = ["2026-01-01", "2026/1/1", "31-01-1999", "1/1/2026"].map(|date| (date, advice));
    for (limit, said) in dates.into_iter().chain(["2026 - 10 - 10", "2000/2/2.5", "100/4/5"].map(|sum| (sum, ""))) {
        assert_said("day\n20250601\n", &[(&format!("where day >= {limit}; report rows"), said)]);
    }
    let ordered = ["where day >= \"2026-01-01\"; report rows", "where day >= 20260101; report rows"];
    assert_said("day\n2025-06-01\n", &ordered.map(|policy| (policy, advice)));
    assert_said("day\n2025-06-01\n", &[("where day == \"2025-06-01\"; report rows", "")]);
}

#[test]
fn a_gate_on_calibration_refuses_scores_in_percent() {
    let data = |men: &str, women: &str| format!("sex,score,truth\nM,{men},1\nM,{men},0\nF,{women},1\nF,{women},1\n");
    let (gate, report) = ("require calibration_ratio(by sex, agg range) < 0.1", "report calibration_ratio(by sex)");
    assert_verdicts(&data("0.5", "0.2"), &[(gate, "fail")]);
    assert_verdicts(&data("50", "20"), &[(gate, "error"), (report, "none"), (&format!("{report}; {gate}"), "error")]);
}

#[test]
fn a_group_that_may_mark_a_missing_value_is_pointed_out() {
    let (policy, note) = ("report rows(by race)", "in `race`, `NA` is a group like any other");
    assert_said("race\nWhite\nBlack\nNA\n", &[(policy, note), ("report rows per race", note)]);
    assert_said("race\nWhite\nBlack\nNA\n", &[("missing \"NA\"; report rows(by race)", "")]);
    assert_said("race\nWhite\nBlack\nNA\n", &[("report rows(by race, where race != \"NA\")", "")]);
    assert_said("race\nEU\nNA\n", &[(policy, "")]);
}

#[test]
fn a_header_among_the_rows_is_named() {
    let part = "sex,x,y_pred,decision\nF,1,1,yes\nM,2,0,no\n";
    let policies = ["report selection_rate", "report mean_of(x)", "report rows(by sex)"];
    assert_said(&part.repeat(2), &policies.map(|policy| (policy, "if a header is repeated")));
    assert_said("veteran\nveteran\nother\n", &[("report rows(by veteran)", "")]);
    assert_verdicts(
        "fraud\nfraud\nok\nreview\n",
        &[("prediction fraud == \"ok\"; require selection_rate > 0.1", "pass")],
    );
}

#[test]
fn a_range_says_when_it_leaves_out_hidden_groups() {
    let data = table("race,prediction", &[("A,1", 5), ("A,0", 5), ("B,1", 6), ("B,0", 4), ("C,0", 1)]);
    let folder = Folder::with(&[("data.csv", &data), ("fairness.fair", "require demographic_parity(by race) < 0.1")]);
    let said = |least| folder.run(&["check", "data.csv", "--format", "github", "--min-cell", least]).out;
    assert!(said("5").contains("from 0.500 (A) to 0.600 (B) among the groups shown"));
    assert!(said("1").contains("from 0.000 (C) to 0.600 (B)") && !said("1").contains("among"));
}

#[test]
fn a_count_of_one_has_no_decimals() {
    let shown = check("report z_score(by sex)", &table("sex,prediction", &[("M,1", 5), ("F,1", 1), ("F,0", 9)])).out;
    assert!(shown.contains("favored") && !shown.contains("1.000"), "{shown}");
}

#[test]
fn a_group_has_all_its_rows_beside_a_metric_that_is_summed_over_bins() {
    let data = "g,truth,score\na,1,0.95\na,0,0.95\na,0,0.5\nb,1,0.95\nb,0,0.05\n";
    let groups = &outcome("report calibration_error(by g)", data)["rules"][0]["breakdowns"][0]["groups"];
    assert_eq!([&groups[0]["rows"], &groups[1]["rows"]], [3, 2]);
}

#[test]
fn a_label_that_is_not_alike_is_not_offered_as_the_reference() {
    let (policy, data) = (
        "report adverse_impact_ratio(by race, against=\"White\")",
        "race,prediction\nAfrican-American,0\nCaucasian,1\n",
    );
    assert_said(data, &[(policy, "choose the reference among `African-American` and `Caucasian`")]);
}

#[test]
fn a_group_that_hides_a_column_and_does_not_read_it_is_pointed_out() {
    let cases =
        [("group race = sex", "`race` hides the column"), ("let r = `Race`; group race = if(r == \"W\", 1, 0)", "")];
    for (group, said) in cases {
        assert_said("sex,race\nF,W\n", &[(&format!("{group}; report rows(by race)"), said)]);
    }
}
