//! Data and policies as teams really write them, with the slips that could turn a failure into a pass.

use crate::support::{Folder, assert_said, assert_verdicts, check, table};

fn started(data: &str, options: &[&str]) -> Folder {
    let folder = Folder::with(&[("data.csv", data)]);
    assert_eq!(folder.run(&[&["init", "data.csv"], options].concat()).status, 0);
    folder
}

#[test]
fn no_template_takes_a_declined_application_for_a_missing_decision() {
    let lines = ["Male,White,30,0.6,Approved", "Male,Black,70,0.4,Approved", "Female,White,70,0.4,Declined"];
    let data = table("sex,race,age,score,y_pred", &lines.map(|line| (line, 40)));
    for template in ["fair-lending", "four-fifths"] {
        assert_eq!(started(&data, &["--template", template, "--positive", "Approved"]).run(&["check"]).status, 1);
    }
}

#[test]
fn a_decision_that_the_policy_lists_as_missing_is_named() {
    let policy = "missing \"declined\"; positive \"yes\"; report selection_rate";
    let named = "the first is row 2 of data.csv, which holds `Declined`: `missing` lists `Declined`";
    assert_said("sex,prediction\nF,yes\nF,Declined\n", &[(policy, named)]);
    assert_said("sex,prediction\nF,yes\nF,\n", &[(policy, "the first is row 2 of data.csv: mend the data")]);
    assert_said("x\n1\nNA\n", &[("report mean_of(x)", "which holds `NA`: mend the data")]);
}

#[test]
fn the_four_fifths_template_compares_a_race_that_is_a_small_share_of_many_rows() {
    for (rejected, status) in [(29, 0), (30, 1)] {
        let lines = ["M,White,1", "M,White,0", "F,Asian,1", "F,Asian,0"].map(|line| (line, 1000));
        let data = table("sex,race,y_pred", &[&lines[..], &[("F,Black,0", rejected)]].concat());
        assert_eq!(started(&data, &["--template", "four-fifths"]).run(&["check"]).status, status);
    }
}

#[test]
fn init_gates_each_protected_column_or_says_why_not() {
    let data = |column: &str, labels: usize| {
        let row = |i: usize| format!("{},g{},{},{}\n", ["F", "M"][i / labels % 2], i % labels, i % 7, i % labels % 2);
        (0..labels * 20).fold(format!("sex,{column},x,y_pred\n"), |text, i| text + &row(i))
    };
    for (column, labels) in [("race", 22), ("is_female", 2), ("National Origin", 4)] {
        let folder = started(&data(column, labels), &[]);
        assert_eq!(folder.run(&["check"]).status, 1, "{column}");
        assert!(folder.read("fairness.fair").contains("\nfeatures x;"), "{column}");
    }
    for (labels, why) in [(1, "fewer than two labels"), (150, "fractions or very many labels")] {
        let policy = started(&data("race", labels), &[]).read("fairness.fair");
        assert!(policy.contains(&format!("CHOOSE: how to compare groups by `race`, whose first rows have {why}")));
        assert!(policy.contains("\nfeatures x;"));
    }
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
    assert_said(&data(39, 0), &[(gate, "")]);
    assert_said(&data(40, 1), &[(gate, ""), (classes, "")]);
}

#[test]
fn a_date_is_never_read_as_a_subtraction() {
    let advice = "a date is a label";
    assert_said("day\n20250601\n", &[("where day >= 2026-01-01; report rows", advice)]);
    assert_said("day\n20250601\n", &[("where day >= 2026 - 10 - 10; report rows", "")]);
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
    assert_said("race\nEU\nNA\n", &[(policy, "")]);
}

#[test]
fn a_header_among_the_rows_is_named() {
    let part = "sex,x,y_pred,decision\nF,1,1,yes\nM,2,0,no\n";
    let policies =
        ["report selection_rate", "report mean_of(x)", "prediction decision == \"yes\"; require selection_rate > 0.1"];
    assert_said(&part.repeat(2), &policies.map(|policy| (policy, "a header seems to be repeated")));
    assert_said("fraud\nfraud\nok\n", &[("prediction fraud; positive \"ok\"; report selection_rate", "")]);
    assert_said("fraud\nfraud\nok\n", &[("prediction fraud == \"ok\"; require selection_rate > 0.1", "")]);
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
