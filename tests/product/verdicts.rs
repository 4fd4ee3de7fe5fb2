//! Cases in which a pass would be a pass on something that was not measured.

use crate::support::{Folder, assert_verdict, assert_verdicts, outcome, table, values};

/// A and B are served perfectly. C has no true positives, and is always flagged.
fn three_groups() -> String {
    table("race,truth,prediction", &[("A,1,1", 40), ("A,0,0", 40), ("B,1,1", 40), ("B,0,0", 40), ("C,0,1", 50)])
}

#[test]
fn a_limit_is_met_exactly() {
    let data = table("sex,prediction", &[("F,1", 28), ("F,0", 72), ("M,1", 35), ("M,0", 65)]);
    for (rule, verdict) in
        [(">= 0.8", "pass"), ("> 0.8", "fail"), ("== 80%", "pass"), ("!= 0.8", "fail"), ("between 0.8 and 0.9", "pass")]
    {
        assert_verdict(&format!("require disparate_impact(by sex) {rule}"), &data, verdict);
    }
    assert_verdict("require demographic_parity(by sex) < 0.07", &data, "fail");
    assert_verdict("require demographic_parity(by sex) <= 0.07", &data, "pass");
    assert_verdict("require demographic_parity(by sex) <= 0.06999999999", &data, "fail");
}

#[test]
fn what_is_undefined_is_undecided() {
    for (policy, verdict) in [
        ("require equal_opportunity(by race) < 0.1", "undecided"),
        ("require not equal_opportunity(by race) >= 0.1", "undecided"),
        ("require equal_opportunity(by race) < 0.1 or accuracy > 0.5", "pass"),
        ("require equal_opportunity(by race) < 0.1 and accuracy > 0.9", "fail"),
        ("require equal_opportunity(by race) < 0.1; require accuracy > 0.9", "fail"),
        ("require tpr(by race, agg min) > 0.5", "undecided"),
        ("require tpr(by race) * 0 < accuracy", "undecided"),
        ("require equal_opportunity(by race, where race != \"C\") < 0.1", "pass"),
        ("require mean_of(prediction, by race, where truth, agg range) < 0.1", "undecided"),
        ("require tpr(by race, where race == \"A\") >= tpr(by race, where race != \"C\")", "undecided"),
    ] {
        assert_verdict(policy, &three_groups(), verdict);
    }
}

#[test]
fn having_leaves_out_only_what_it_says() {
    for (policy, verdict) in [
        ("require equal_opportunity(by race, having positives >= 30) < 0.1", "pass"),
        ("require tpr(by race, having positives >= 30) > 0.7 and fpr(by race) < 0.1", "fail"),
        ("require fpr(by race, having tpr > 0.5) < 0.1", "fail"),
        ("require tpr(by race, having rows >= 1000) > 0.9 and accuracy > 0.4", "undecided"),
        ("having rows >= 1000; require accuracy(by race) > 0.1", "undecided"),
        ("require demographic_parity(by race, having rows < 60) < 0.1", "undecided"),
    ] {
        assert_verdict(policy, &three_groups(), verdict);
    }
}

#[test]
fn a_comparison_needs_two_groups_with_a_label() {
    let data = table("sex,prediction", &[("M,1", 5), ("M,0", 5), (",1", 1), (",0", 1)]);
    for metric in [
        "demographic_parity(by sex) < 0.1",
        "impact_ratio(by sex) >= 0.8",
        "adverse_impact_ratio(by sex, against=\"M\") >= 0.8",
        "fisher_p(by sex) > 0.05",
    ] {
        assert_verdict(&format!("require {metric}"), &data, "undecided");
    }
}

#[test]
fn a_model_that_treats_everyone_alike_does_not_pass() {
    let data = table("sex,x,prediction,score", &[("F,1,0,0.1", 10), ("M,2,0,0.2", 10)]);
    for policy in [
        "require demographic_parity(by sex) < 0.1",
        "require mean_of(prediction, by sex, agg range) < 0.1",
        "require consistency(features=[x]) > 0.9",
        "require demographic_parity(by sex, prediction = score > 0.5) < 0.1",
        "classes 0, 1; require demographic_parity(by sex) < 0.1",
    ] {
        assert_verdict(policy, &data, "undecided");
    }
    assert_verdict("require selection_rate > 0.1", &data, "fail");
    assert_verdict("truth x; require mae < 2", &data, "pass");
}

#[test]
fn no_rows_is_no_pass() {
    assert_verdict("require selected <= 5 where race == \"A\" and race == \"B\"", &three_groups(), "undecided");
    assert_verdict(
        "require selected <= 5 per truth where race == \"A\" and race == \"B\"",
        &three_groups(),
        "undecided",
    );
}

#[test]
fn opposite_gaps_in_classes_do_not_cancel() {
    let data = table(
        "sex,truth,prediction",
        &[("F,hire,reject", 5), ("F,reject,reject", 5), ("M,hire,hire", 5), ("M,reject,hire", 5)],
    );
    assert_verdict("classes \"hire\", \"reject\"; require equalized_odds(by sex) < 0.1", &data, "fail");
}

#[test]
fn an_importer_cannot_loosen_a_rule_but_can_waive_it() {
    let folder = Folder::with(&[
        ("base.fair", "require parity: demographic_parity(by race) < 0.1;"),
        ("data.csv", &three_groups()),
    ]);
    let status = |policy: &str, day: &str| {
        folder.run(&["check", "-e", &format!("import \"base.fair\"; {policy}"), "data.csv", "--as-of", day]).status
    };
    assert_eq!(status("having rows >= 60; metric demographic_parity = 0; let race = 1;", "2027-01-01"), 1);
    assert_eq!(status("waive parity until 2027-06-30 because \"Retraining.\"", "2027-06-30"), 0);
    assert_eq!(status("waive parity until 2027-06-30 because \"Retraining.\"", "2027-07-01"), 1);
}

#[test]
fn a_cell_that_cannot_be_read_is_never_just_missing() {
    let data = "kind,x,prediction\na,1,0\na,2,1\nb,many,1\n";
    for policy in [
        "report rows(where x > 1)",
        "group g = bins(x, [2]); report rows(by g)",
        "report rows(where (x + 1) is missing)",
        "features x + 0; report consistency(k=1)",
    ] {
        assert_verdict(policy, data, "error");
    }
    assert_eq!(values(&outcome("report mean_of(x, where kind == \"a\")", data), 0), [1.5]);
}

#[test]
fn a_group_that_only_the_baseline_has_is_undefined() {
    let folder = Folder::with(&[("old.csv", &three_groups()), ("new.csv", "race,prediction\nA,1\nA,0\nB,1\nB,0\n")]);
    let policy = "require abs(selection_rate(by race) - baseline(selection_rate(by race))) < 0.1";
    assert_eq!(folder.run(&["check", "-e", policy, "new.csv", "--baseline", "old.csv"]).status, 3);
    assert_eq!(folder.run(&["check", "-e", policy, "old.csv", "--baseline", "new.csv"]).status, 3);
}

#[test]
fn a_row_that_does_not_count_cannot_vouch_for_a_model_that_rejects_the_rest() {
    let data = table("g,prediction,w", &[("a,0,1", 50), ("b,0,1", 50), ("c,1,1", 3), ("a,1,0", 1)]);
    assert_verdict("where w > 0; require demographic_parity(by g, having rows >= 30) < 0.1", &data, "undecided");
    assert_verdict("weight w; where g != \"c\"; require demographic_parity(by g) < 0.1", &data, "undecided");
    assert_verdict("require demographic_parity(by g, having rows >= 30) < 0.1", &data, "pass");
}

#[test]
fn scores_that_tell_no_rows_apart_do_not_pass() {
    assert_verdict("require lipschitz_consistency(features=[x]) > 0.9", "x,score\n1,0\n2,0\n", "undecided");
    let tied = table("g,score", &[("a,1", 10), ("b,1", 2), ("b,0.1", 8)]);
    assert_verdict("require scoring_rate(by g, agg range) < 0.05", &tied, "undecided");
    assert_verdict(
        "require consistency(k=1, include_self=true, features=[x]) > 0.9",
        "x,prediction\n1,0\n2,1\n",
        "error",
    );
}

#[test]
fn a_stratum_or_class_with_no_group_left_is_undecided() {
    let data = "g,site,truth,prediction\nF,a,x,x\nF,a,x,x\nF,a,y,x\nF,a,x,y\nF,b,x,y\n";
    assert_verdict("positive \"x\"; require selection_rate(by g, having rows >= 2) >= 0.5 per site", data, "undecided");
    assert_verdict("classes \"x\", \"y\"; require tpr(by g, having positives >= 2) >= 0.5", data, "undecided");
}

#[test]
fn inequality_within_an_empty_group_is_not_zero() {
    let data = "g,x,truth,prediction\nF,1,1,1\nF,1,0,0\nM,0,1,0\n";
    assert_verdict("require within_group_entropy(by g, where x > 0) < 0.1", data, "undecided");
    assert_verdict("require between_group_entropy(by g, where x > 0, alpha=1) < 0.1", data, "undecided");
}

#[test]
fn a_negative_mean_does_not_make_a_spread_look_small() {
    assert_verdict("require mean_of(x, by g, agg cv) < 0.1", "g,x\na,-1\nb,-9\n", "fail");
}

#[test]
fn one_score_for_everyone_does_not_pass_on_ranks() {
    let data = table("sex,truth,score", &[("F,1,0.5", 5), ("F,0,0.5", 5), ("M,1,0.5", 5), ("M,0,0.5", 5)]);
    assert_verdict("require roc_auc(by sex, agg range) < 0.1", &data, "undecided");
    assert_verdict("require roc_auc > 0.6", &data, "fail");
}

#[test]
fn the_outcome_cannot_be_what_makes_rows_alike() {
    let data = table("x,prediction", &[("1,0", 10), ("2,1", 10)]);
    assert_verdict("require consistency(features=[x, prediction]) > 0.9", &data, "error");
    assert_verdict("require consistency(features=[x], prediction = x > 1) > 0.9", &data, "pass");
}

#[test]
fn a_ratio_of_negative_values_is_undecided() {
    // The lowest over the highest would be 9.
    let data = table("sex,gain", &[("F,-9", 10), ("M,-1", 10)]);
    assert_verdict("require mean_of(gain, by sex, agg ratio) >= 0.8", &data, "undecided");
}

#[test]
fn a_group_that_a_call_filters_out_cannot_vouch_for_the_rest() {
    let data = table(
        "g,truth,prediction,score",
        &[("a,1,0,0.5", 9), ("a,0,0,0.5", 9), ("b,1,0,0.5", 9), ("b,0,0,0.5", 9), ("c,1,1,0.9", 1)],
    );
    assert_verdict("require demographic_parity(by g, where g != \"c\") < 0.1", &data, "undecided");
    assert_verdict("require roc_auc(by g, having rows > 1, agg range) < 0.1", &data, "undecided");
    assert_verdict("require scoring_rate(by g, having rows > 1, agg range) < 0.1", &data, "undecided");
    assert_verdict("require fpr(by g, where g == \"a\") < 0.1", &data, "pass");
    assert_verdict("require scoring_rate(by g, where g == \"a\") < 0.1", &data, "pass");
}

#[test]
fn neighbours_that_compare_nothing_do_not_pass() {
    let apart = table("g,x,same,prediction", &[("a,0,1,0", 10), ("b,9,1,1", 8), ("b,9,1,0", 2)]);
    assert_verdict("require counterfactual_consistency(by g, features=[x]) > 0.9", &apart, "undecided");
    assert_verdict("require consistency(features=[same]) > 0.4", &apart, "undecided");
    assert_verdict("require consistency(features=[same, x]) > 0.4", &apart, "pass");
    let mixed = table("g,x,prediction", &[("a,0,0", 3), ("b,0,0", 3), ("a,5,1", 3), ("b,5,1", 3), ("c,99,0", 4)]);
    let beside =
        "require counterfactual_consistency(k=3, by g, features=[x]) > 0.9 and rows(by g, having rows > 4) > 5";
    assert_verdict(beside, &mixed, "undecided");
    assert_verdict("require counterfactual_consistency(k=3, by g, features=[x]) > 0.9", &mixed, "undecided");
    assert_verdict(
        "require counterfactual_consistency(k=3, by g, features=[x], having rows > 4) > 0.9",
        &mixed,
        "pass",
    );
}

#[test]
fn a_name_that_looks_like_a_role_is_not_ignored() {
    let data =
        table("sex,y_pred,score,w", &[("F,1,0.2,1", 20), ("F,0,0.1,9", 20), ("M,1,0.9,9", 20), ("M,0,0.8,1", 20)]);
    for (definition, verdict) in [
        ("let prediction = score >= 0.5", "error"),
        ("group prediction = score >= 0.5", "error"),
        ("let weight = w", "error"),
        ("let frequency = w", "error"),
        ("let weight = w; report mean_of(weight)", "pass"),
        ("let weight = w; weight weight", "fail"),
        ("let score = 1", "pass"),
    ] {
        assert_verdict(&format!("{definition}; require demographic_parity(by sex) < 0.1"), &data, verdict);
    }
}

#[test]
fn smoothing_does_not_stand_in_for_rows() {
    let data = table("sex,prediction,w", &[("F,1,0.001", 5), ("F,0,0.001", 45), ("M,1,0.001", 45), ("M,0,0.001", 5)]);
    assert_verdict("weight w; require differential_fairness(by sex) < 0.2", &data, "fail");
    assert_verdict("require differential_fairness(by sex, where w > 1) < 0.2", &data, "undecided");
}

#[test]
fn a_label_of_the_outcome_cannot_be_what_makes_rows_alike() {
    let data = table("x,decision", &[("1,yes", 10), ("1,no", 10)]);
    assert_verdict("prediction decision == \"yes\"; require consistency(features=[x, decision]) > 0.9", &data, "error");
}

#[test]
fn a_disparity_needs_a_stratum_with_both_sides() {
    let data = table("sex,dept,prediction", &[("M,a,1", 9), ("M,a,0", 1), ("F,b,1", 1), ("F,b,0", 9)]);
    assert_verdict("require abs(conditional_demographic_disparity(sex == \"F\", by dept)) < 0.05", &data, "undecided");
}

#[test]
fn a_stratum_that_only_the_baseline_has_is_undecided() {
    let folder = Folder::with(&[("old.csv", &three_groups()), ("new.csv", "race,truth,prediction\nA,1,1\nA,0,0\n")]);
    let status = |policy: &str| folder.run(&["check", "-e", policy, "new.csv", "--baseline", "old.csv"]).status;
    assert_eq!(status("require accuracy >= baseline(accuracy) per race"), 3);
    assert_eq!(status("require accuracy >= baseline(accuracy) per race where race == \"A\""), 0);
}

#[test]
fn shifts_that_cancel_cannot_be_a_gate() {
    for (rule, status) in [
        ("abs(flip_shift(flip=sex)) < 0.01", 2),
        ("abs(flip_shift(flip=sex, where sex is not missing)) < 0.01", 2),
        ("abs(flip_shift(flip=sex, by sex, agg mean)) < 0.01", 2),
        ("abs(flip_shift(flip=sex, by sex)) < 0.01", 0),
        ("abs(flip_shift(flip=sex)) < 0.01 per sex", 0),
        ("abs(flip_shift(flip=male, where not male)) < 0.01", 0),
        ("abs(flip_shift(flip=sex)) < 0.01 where sex == \"F\"", 0),
    ] {
        assert_eq!(
            Folder::with(&[("fairness.fair", &format!("require {rule}"))]).run(&["validate"]).status,
            status,
            "{rule}"
        );
    }
}

#[test]
fn scores_that_are_certain_and_wrong_do_not_cancel() {
    assert_verdict("require bias_score < 1", "truth,score\n1,0\n0,1\n", "undecided");
}

#[test]
fn a_flip_test_needs_a_feature_besides_the_group() {
    let data = table("sex,x,prediction", &[("F,1,0", 5), ("F,2,1", 5), ("M,1,0", 5), ("M,2,1", 5)]);
    assert_verdict("require abs(flip_test(sex == \"M\", features=[sex])) < 0.1", &data, "error");
    assert_verdict("require abs(flip_test(sex == \"M\", features=[x])) < 0.1", &data, "pass");
}

#[test]
fn the_median_of_an_even_number_of_groups_lies_between_the_middle_two() {
    let data = "g,x\na,1\nb,2\nc,4\nd,8\n";
    assert_eq!(values(&outcome("report sum_of(x, by g, agg median)", data), 0), [3.0]);
}

#[test]
fn the_reference_of_a_test_does_not_differ_from_itself() {
    // With no spread in the reference, the formulas would divide by zero.
    let found = outcome("report z_score(by g); report welch_p(prediction, by g)", "g,prediction\na,1\na,1\nb,0\nb,1\n");
    assert_eq!([0, 1].map(|rule| values(&found, rule)[0]), [0.0, 1.0]);
}

#[test]
fn each_side_of_a_condition_judges_the_groups_that_it_has() {
    let data = table("g,prediction", &[("a,1", 6), ("a,0", 2), ("b,1", 1), ("b,0", 1), ("c,1", 3), ("c,0", 1)]);
    let verdicts = |condition: &str| {
        let found = outcome(&format!("require {condition}"), &data);
        let verdict = |result: &serde_json::Value| format!("{} {}", result["group"]["g"], result["verdict"]);
        Vec::from_iter(found["rules"][0]["results"].as_array().unwrap().iter().map(verdict)).join(", ").replace('"', "")
    };
    let [not_a, not_b] = ["a", "b"].map(|group| format!("rows(by g, where g != \"{group}\") > 3"));
    for (condition, expected) in [
        (format!("{not_a} and {not_a}"), "b fail, c pass"),
        (format!("{not_a} and rows > 3"), "b fail, c pass"),
        (format!("rows > 3 and {not_a}"), "b fail, c pass"),
        (format!("{not_a} and {not_b}"), "a undecided, b fail, c pass"),
        ("rows(by g, having rows > 2) > 5 and rows(by g) > 2".into(), "a pass, b fail, c fail"),
        ("rows(by g, having rows > 2) > 5 and rows > 2".into(), "a pass, c fail"),
        ("rows(by g, having rows > 99) > 5 and rows(by g, having rows > 2) > 2".into(), "a undecided, c undecided"),
    ] {
        assert_eq!(verdicts(&condition), expected, "{condition}");
    }
}

#[test]
fn a_count_that_the_baseline_lacks_or_leaves_out_is_undefined() {
    let folder = Folder::with(&[("new.csv", "g\na\na\nb\nb\nc\nc\n"), ("old.csv", "g\na\na\nb\n")]);
    let policy = "report rows(by g) - baseline(rows(by g, having rows > 1))";
    let found = folder.run(&["check", "-e", policy, "new.csv", "--baseline", "old.csv", "--format", "json"]).json();
    let results = found["rules"][0]["results"].as_array().unwrap();
    let lacks = results.iter().map(|result| result["reason"].to_string().contains("the baseline has no value"));
    assert_eq!((Vec::from_iter(lacks), &results[0]["rows"]), (vec![false, true, false], &2.into()));
    assert!(results[1..].iter().all(|result| result["value"].is_null()));
}

#[test]
fn a_waiver_is_held_against_today_by_default() {
    let policy = |day: &str| format!("require many: rows > 5; waive many until {day} because \"Soon.\"");
    assert_verdicts("x\n1\n", &[(&policy("2020-01-01"), "fail"), (&policy("9999-01-01"), "pass")]);
}

#[test]
fn a_name_like_a_role_is_harmless_if_no_metric_reads_that_role() {
    assert_verdict("let score = 1; require mean_of(probability) > 0.1", "probability\n0.5\n", "pass");
}

#[test]
fn an_unused_definition_is_checked_inside_a_reference_too() {
    assert_verdict("metric idle = reference(tprr); report rows", "x\n1\n", "error");
}

#[test]
fn having_goes_by_the_value_and_not_its_interval() {
    let data = table("g,truth", &[("a,1", 1), ("a,0", 3), ("b,1", 2), ("b,0", 2)]);
    let found = crate::support::outcome("report base_rate(by g, having base_rate >= 0.3) confidence 95%", &data);
    assert_eq!(found["rules"][0]["excluded"], serde_json::json!([{"per": {}, "group": {"g": "a"}, "rows": 4}]));
}
