//! What an outcome says beside its verdict: why a value is undefined, and what each comparison found.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use fairpolicy::{Policy, Settings};
use serde_json::{Value, json};

use crate::support::{Folder, outcome, table, values};

/// Nobody in b is truly positive, and nobody at all is picked.
fn lopsided() -> String {
    table("g,h,truth,prediction,picked", &[("a,x,1,1,0", 40), ("a,y,0,0,0", 40), ("b,x,0,1,0", 10), ("b,y,0,0,0", 30)])
}

fn rule(policy: &str) -> Value {
    outcome(policy, &lopsided())["rules"][0].clone()
}

#[test]
fn an_undefined_value_names_its_first_cause() {
    for (expression, reason) in [
        ("2 * tpr(by g) + 1", "`positives` is 0 for g = b"),
        ("mean_of(picked, by g, agg ratio)", "is 0 for every group"),
        ("z_score(by g, where truth)", "there are no rows with any weight for g = b"),
        ("tp(by g) / rows(by g, where h == \"x\" and truth)", "there are no rows for g = b"),
        ("mean_of(picked, by g) / 0", "it divides by 0 for g = b"),
        ("ratio(selected(by g, where picked == 1))", "`selected` is 0 for every group"),
        ("max(rest(rest(rows(by g))))", "no group is left"),
        ("rows / sum_of(picked) where picked == 1", "no rows are left to measure"),
    ] {
        let found = rule(&format!("report {expression}"));
        let last = found["results"].as_array().unwrap().last().unwrap();
        assert!(last["value"].is_null() && last["reason"].as_str().unwrap().contains(reason), "{expression}: {last}");
    }
    assert!(rule("report rows where picked == 1")["results"][0]["reason"].is_null());
}

#[test]
fn groups_are_matched_whatever_the_order_of_their_columns() {
    assert_eq!(values(&outcome("report rows(by g, h) - selected(by h, g)", &lopsided()), 0), [0.0, 40.0, 0.0, 30.0]);
    assert_eq!(values(&outcome("report sum(rest(rows(by g)) + rows(by g))", &lopsided()), 0), [80.0]);
}

#[test]
fn each_comparison_is_shown_as_it_must_hold() {
    let result = &rule("require 100 < rows and not selected > 20")["results"][0];
    assert_eq!((&result["metric"], &result["value"]), (&json!("100"), &json!(100.0)));
    let compared = |place: usize| ["metric", "comparator", "verdict"].map(|key| &result["comparisons"][place][key]);
    assert_eq!([compared(0), compared(1)], [["rows", ">", "pass"], ["selected", "<=", "fail"]]);
}

#[test]
fn a_limit_on_either_side_is_held_to_the_interval_of_the_value() {
    for (condition, verdict) in
        [("selection_rate > 0.2", "pass"), ("0.2 < selection_rate", "pass"), ("0.7 < selection_rate", "fail")]
    {
        assert_eq!(rule(&format!("require {condition} confidence 95%"))["verdict"], verdict, "{condition}");
    }
    // Where all rows agree, the rate's own bounds end its interval. Those of a difference would not.
    for condition in ["accuracy(where g == \"a\") < 1", "1 > accuracy(where g == \"a\")"] {
        let reason = rule(&format!("require {condition} confidence 95%"))["results"][0]["reason"].to_string();
        assert!(reason.contains("too near the limit"), "{reason}");
    }
    for condition in ["selection_rate > 0.45", "0.45 < selection_rate"] {
        let doubt = rule(&format!("require {condition} confidence 95%"))["results"][0]["reason"].to_string();
        assert!(doubt.contains("too small at 120 rows"), "{doubt}");
    }
}

#[test]
fn notes_say_what_a_verdict_rests_on() {
    let few = "precision(by g) >= rows - rows";
    for (policy, notes) in [
        (format!("require {few}"), "only 10 rows of `selected` for g = b"),
        ("require tp / (selected(where g == \"b\") + fp) > 0.1".into(), "only 20 rows"),
        ("report precision(by g)".into(), "[]"),
        (format!("require {few} confidence 95%"), "[]"),
        (format!("require {few} and tpr(by g) > 0.5"), "[]"),
        ("require rows(by h, having rows > 30) > 1 per g".into(), "no group is left to measure for `g = b`"),
    ] {
        assert!(rule(&policy)["notes"].to_string().contains(notes), "{policy}: {}", rule(&policy)["notes"]);
    }
}

#[test]
fn a_warning_says_where_nothing_was_measured_and_what_to_do() {
    for (policy, message, help) in [
        ("prediction picked; require selected < 5", "the prediction is the same on every row that counts", "alike"),
        ("prediction `truth`; require selected < 99 per g", "that counts where g = b", "alike"),
        ("require consistency(features=[picked]) > 0.1", "every feature is the same on all rows", "list features"),
        (
            "group side = if(g == \"b\", 1, 2); require counterfactual_consistency(by side, features=[g]) > 0.1",
            "a neighbour in another",
            "raise `k`",
        ),
        ("require mean_of(prediction, prediction = picked) < 1", "that counts", "alike"),
    ] {
        let found = outcome(policy, &lopsided());
        let [said, advice] = ["message", "help"].map(|key| found["diagnostics"][0][key].as_str().unwrap_or_default());
        assert!(found["verdict"] == "undecided" && said.ends_with(message) && advice.contains(help), "{found:#}");
    }
    assert_eq!(outcome("weight picked; require selected < 5", "picked,prediction\n0,0\n")["verdict"], "undecided");
    assert_eq!(outcome("require mean_of(prediction) < 9", "prediction\n2\n3\n")["verdict"], "pass");
}

#[test]
fn a_fault_is_placed_in_its_own_file() {
    let folder = Folder::with(&[("a.csv", "x,y\n1,1\n1,1\n"), ("b.csv", "x,y\nmany,1\n"), ("none.csv", "x,y\n")]);
    let error = |args: &[&str]| {
        folder.run(&[&["check", "--format", "json", "-e"], args].concat()).json()["diagnostics"][0]["message"]
            .to_string()
    };
    assert!(error(&["report sum_of(x)", "a.csv", "b.csv"]).contains("row 1 of b.csv"));
    assert!(
        error(&["report baseline(rows)", "a.csv", "--baseline", "none.csv"])
            .contains("in the baseline, the data has no rows")
    );
}

#[test]
fn the_library_does_not_judge_a_flip_that_no_model_scored() {
    let column = || Arc::new(BooleanArray::from(vec![false, true])) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("sex", column()), ("prediction", column())]).unwrap();
    let plan =
        Policy::from_text("require flip_rate(flip=sex) < 0.1").plan(&["sex".into(), "prediction".into()]).unwrap();
    let mut accumulator = plan.accumulator();
    assert_eq!(accumulator.finish(&Settings::default()).unwrap_err().diagnostics[0].code, "no-rows");
    accumulator.update(&batch);
    assert_eq!(accumulator.finish(&Settings::default()).unwrap_err().diagnostics[0].code, "needs-model");
}

#[test]
fn zero_has_no_sign() {
    assert_eq!(rule("report -sum_of(picked)")["results"][0]["value"].to_string(), "0.0");
}

#[track_caller]
fn assert_reasons(declarations: &str, data: &str, cases: &[(&str, usize, &str)]) {
    for (expression, group, reason) in cases {
        let found = outcome(&format!("{declarations} report {expression}"), data);
        let given = found["rules"][0]["results"][group]["reason"].to_string();
        assert!(given.contains(reason), "{expression}: {given}");
    }
}

#[test]
fn a_mean_of_no_weight_is_told_from_one_with_nobody_to_ask() {
    let data = "g,x,score,prediction,w\na,1,0.1,0,1\na,2,0.2,1,1\na,3,0.9,1,1\nb,4,0.8,1,0\nc,5,0.3,0,0\n";
    let cases = [
        ("counterfactual_consistency(k=1, by g)", 1, "no row has the unfavorable outcome"),
        ("counterfactual_consistency(k=1, by g)", 2, "no rows with any weight"),
        ("flip_test(g == \"a\" or g == \"b\", k=1, where g != \"a\")", 0, "no rows with any weight"),
        ("scoring_rate(by g)", 1, "no rows with any weight"),
        ("sd_of(x, by g)", 1, "no rows with any weight"),
    ];
    assert_reasons("weight w; features x;", data, &cases);
}

#[test]
fn a_metric_of_ranks_says_what_it_lacks() {
    let data = "g,truth,score\na,0,0.2\na,0,0.4\nb,1,0\nb,0,0.3\nb,1,0.5\n";
    let cases = [
        ("average_precision(by g)", 0, "the truth is the same on every row"),
        ("roc_auc(by g)", 0, "the truth is the same on every row"),
        ("bias_score(by g)", 1, "finite"),
        ("bias_score(by g, where score > 0.45)", 0, "no rows"),
    ];
    assert_reasons("", data, &cases);
}

#[test]
fn an_undecided_rule_says_about_how_many_rows_would_decide_it() {
    let doubt = |hits: u64, rows: u64, limit: f64| {
        let policy = format!("frequency n; require selection_rate > {limit} confidence 95%");
        outcome(&policy, &crate::intervals::counts(&[("a", hits, rows)]))["rules"][0]["results"][0]["reason"]
            .to_string()
    };
    // A half is told from a limit that lies d away by (1.96 / 2d)² rows, which is rounded up to two digits.
    for (rows, limit, words) in [
        (1_000_000, 0.499_7, "about 11,000,000 would"),
        (1_000_000, 0.499_999_9, "too near the limit"),
        (1_000_000, 0.5, "too near the limit"),
    ] {
        assert!(doubt(rows / 2, rows, limit).contains(words), "{}", doubt(rows / 2, rows, limit));
    }
}

#[test]
fn groups_are_ordered_as_numbers_only_if_all_are() {
    let huge = ["-9007199254740993", "-9007199254740992", "-0.5", "2", "10", "9007199254740992", "9007199254740993"];
    let long = ["10", "2", "a", "a label that is long: 10", "a label that is long: 2", "B", "\u{e9}"];
    for labels in [huge, long] {
        let data = labels.iter().rev().fold("g\n".to_owned(), |text, label| text + label + "\n");
        let results = crate::support::outcome("report rows(by g)", &data)["rules"][0]["results"].clone();
        assert_eq!(Vec::from_iter(results.as_array().unwrap().iter().map(|result| &result["group"]["g"])), labels);
    }
}
