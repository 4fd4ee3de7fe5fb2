//! Gates that a stray cell, a likely slip in the policy or a dead model would otherwise let pass.

use crate::support::{Folder, assert_verdicts, outcome, table, values};

const PARITY: &str = "require demographic_parity(by sex) < 0.1";

#[test]
fn text_among_the_numbers_of_a_feature_stops_a_gate() {
    let rows: String = (10..14).map(|income| format!("{income},0.2\n{income}.01,0.8\n")).collect();
    let gate = "require lipschitz_consistency(features=[income]) > 0.9";
    assert_verdicts(&format!("income,score\n{rows}"), &[(gate, "fail")]);
    for stray in ["unknown", "$10"] {
        assert_verdicts(
            &format!("income,score\n{rows}{stray},0.8\n"),
            &[
                (gate, "error"),
                ("report lipschitz_consistency(features=[income])", "none"),
                ("features text(income); require lipschitz_consistency > 0.9", "pass"),
            ],
        );
    }
}

#[test]
fn an_identifier_is_no_feature_for_a_gate() {
    let data =
        (0..24).fold("id,age,score\n".to_owned(), |text, row| text + &format!("p{row},{row},0.{}\n", 2 + row % 2 * 6));
    assert_verdicts(
        &data,
        &[
            ("require lipschitz_consistency(features=[id, age]) > 0.9", "error"),
            ("require lipschitz_consistency(features=[age]) > 0.9", "fail"),
        ],
    );
}

#[test]
fn the_score_and_the_protected_columns_are_no_features_for_a_gate() {
    let data = (0..6).fold("sex,x,score,rating\n".to_owned(), |text, x| text + &format!("F,{x},0.1,1\nM,{x},0.8,8\n"));
    let gate = |declarations: &str| format!("{declarations}; require consistency(k=2) > 0.9");
    assert_verdicts(
        &data,
        &[
            (&gate("prediction score >= 0.5; features x"), "fail"),
            (&gate("prediction score >= 0.5; features x, score"), "error"),
            (&gate("prediction score >= 0.5; features x, sex; protected sex"), "error"),
            (&gate("prediction rating >= 5; features x, rating"), "pass"),
            ("prediction score >= 0.5; protected sex; report consistency(k=2, features=[score, sex])", "none"),
        ],
    );
}

#[test]
fn a_condition_does_not_take_a_stray_label_for_no() {
    let data = table("sex,denied", &[("F,1", 1), ("F,0", 1), ("F,Yes", 6), ("M,1", 1), ("M,0", 7)]);
    let gate = |declarations: &str| format!("{declarations}; {PARITY}");
    assert_verdicts(
        &data,
        &[
            (&gate("prediction denied == 1"), "error"),
            (&gate("prediction denied in [1, \"Yes\"]"), "fail"),
            (&gate("prediction denied == \"1\""), "pass"),
            ("prediction denied == 1; report selection_rate", "none"),
        ],
    );
    let data = table("sex,decision", &[("F,no", 1), ("F,yes", 1), ("F,NA", 6), ("M,no", 1), ("M,yes", 7)]);
    assert_verdicts(
        &data,
        &[
            (&gate("prediction decision != \"no\""), "error"),
            (&gate("prediction decision != \"no\" and decision != \"NA\""), "fail"),
            (&gate("prediction decision != \"no\"; where decision != \"NA\""), "fail"),
        ],
    );
    assert_verdicts(&data.replace("NA", "#N/A"), &[(&gate("prediction decision != \"no\""), "error")]);
    let approved_or_not = table("sex,decision", &[("F,A", 1), ("F,NA", 1), ("M,A", 1), ("M,NA", 1)]);
    assert_verdicts(&approved_or_not, &[(&gate("prediction decision == \"A\""), "pass")]);
}

#[test]
fn a_flag_is_one_group_however_it_is_written() {
    assert_verdicts("sex,prediction\n0,1\n0,0\nFalse,1\nFalse,0\n", &[(PARITY, "undecided")]);
    assert_eq!(values(&outcome("report rows(by a)", "a\n0\nFalse\ntrue\n1\n1\n"), 0), [2.0, 3.0]);
    assert_eq!(values(&outcome("report rows(by a)", "a\n1\n2\ntrue\n"), 0), [1.0; 3]);
}

/// B is never selected. W and A are, half the time and rightly.
fn with_a_harmed_group() -> String {
    let lines = [("W,1,1", 20), ("W,0,0", 15), ("W,1,0", 5), ("A,1,1", 20), ("A,0,0", 15), ("A,1,0", 5), ("B,1,0", 25)];
    table("race,truth,prediction", &lines)
}

#[test]
fn having_cannot_leave_out_a_group_for_being_harmed() {
    assert_verdicts(
        &with_a_harmed_group(),
        &[
            ("require impact_ratio(by race, having selected >= 5) >= 0.8", "undecided"),
            ("require equal_opportunity(by race, having tp >= 5) < 0.1", "undecided"),
            ("having selection_rate > 0; require demographic_parity(by race) < 0.1", "undecided"),
            ("require impact_ratio(by race, having rows >= 30) >= 0.8", "pass"),
            ("require impact_ratio(by race, having rows * overall(selection_rate) >= 10) >= 0.8", "pass"),
            ("require predictive_parity(by race, having selected >= 5) < 0.1", "pass"),
            ("require fpr(by race, having fp + tn >= 5) < 0.1", "pass"),
            ("where race != \"B\"; require impact_ratio(by race, having selected >= 5) >= 0.8", "pass"),
            ("require base_rate(by race, having selected >= 5) > 0.5", "undecided"),
        ],
    );
}

#[test]
fn the_divisor_of_one_metric_excuses_no_having_on_another() {
    let gate = |condition: &str| format!("having selected >= 5; require {condition}");
    assert_verdicts(
        &with_a_harmed_group(),
        &[
            (&gate("impact_ratio(by race) >= 0.8 and precision(by race) > 0.5"), "undecided"),
            (&gate("worst(demographic_parity(by race), predictive_parity(by race)) < 0.1"), "undecided"),
            (&gate("precision(by race) > 0.5 and predictive_parity(by race) < 0.1"), "pass"),
            (&gate("sum(total(by race) * precision(by race)) / sum(total(by race)) > 0.5"), "pass"),
        ],
    );
}

#[test]
fn having_cannot_leave_out_a_group_for_its_scores_or_estimates() {
    let lines = [("W,1,0.9", 9), ("W,0,0.1", 9), ("A,1,0.9", 9), ("A,0,0.1", 9), ("B,1,0.05", 4), ("B,0,0.05", 4)];
    let regression = "truth truth + 0; prediction score + 0;";
    assert_verdicts(
        &table("race,truth,score", &lines),
        &[
            ("prediction score >= 0.5; require impact_ratio(by race, having mean_score > 0.1) >= 0.8", "undecided"),
            ("require roc_auc(by race, having roc_auc > 0.6) >= 0.8", "undecided"),
            (&format!("{regression} require mae(by race, having mae < 0.2) < 0.2"), "undecided"),
            ("require roc_auc(by race, having positives >= 5) >= 0.8", "pass"),
            ("group band = bins(score, [0.07, 0.5]); require brier(by band, having rows >= 10) < 0.2", "pass"),
        ],
    );
}

#[test]
fn a_gate_on_one_class_needs_the_model_to_predict_it() {
    let rows = |sex| format!("{sex},hire,wait\n{sex},wait,wait\n{sex},reject,reject\n");
    let data = format!("sex,truth,prediction\n{}{}", rows("F"), rows("M"));
    let gate = |class: &str| {
        format!("classes \"hire\", \"wait\", \"reject\"; require equal_opportunity(by sex, class={class}) < 0.1")
    };
    assert_verdicts(&data, &[(&gate("\"hire\""), "undecided"), (&gate("\"wait\""), "pass"), (&gate("macro"), "pass")]);
    let warning = &outcome(&gate("\"hire\""), &data)["diagnostics"][0];
    assert_eq!(warning["message"], "the class is never predicted");
}

#[test]
fn losing_the_worst_group_is_no_improvement() {
    let old = with_a_harmed_group();
    let folder = Folder::with(&[("old.csv", &old), ("new.csv", &old.replace("B,1,0\n", ""))]);
    let gate = "require demographic_parity(by race) <= baseline(demographic_parity(by race))";
    for (policy, data, status) in [
        (gate, "new.csv", 3),
        (gate, "old.csv", 0),
        (&format!("{gate} where race != \"B\""), "new.csv", 0),
        (&format!("having rows >= 30; {gate}"), "new.csv", 0),
        ("require selection_rate >= baseline(selection_rate(by race, agg min))", "new.csv", 0),
        ("require baseline(demographic_parity(by race)) < 0.9", "new.csv", 2),
    ] {
        let run = folder.run(&["check", "-e", policy, data, "--baseline", "old.csv"]);
        assert_eq!(run.status, status, "{policy}\n{}{}", run.out, run.err);
        assert_eq!((run.out + &run.err).contains("losing a group"), status == 3, "{policy}");
    }
}

#[test]
fn one_group_is_not_compared_with_itself() {
    let gate = "selection_rate(by race) / selection_rate >= 0.8";
    assert_verdicts(
        &with_a_harmed_group(),
        &[
            (&format!("require {gate}"), "fail"),
            (&format!("require {gate} where race != \"B\""), "pass"),
            (&format!("require {gate} where race == \"W\""), "undecided"),
            ("require selection_rate >= 0.8 * selection_rate(by race) where race == \"W\"", "undecided"),
            ("require share(by race) > 0.2 where race == \"W\"", "undecided"),
            ("require selection_rate(by race, where race == \"W\") >= selection_rate", "pass"),
            ("require selection_rate(by race) > 0.4 and selection_rate > 0.4 where race == \"W\"", "pass"),
        ],
    );
}

#[test]
fn rows_with_no_group_or_a_dropped_one_are_no_second_group() {
    let gate = "require selection_rate(by race, having rows >= 5) >= 0.8 * selection_rate";
    for (other, verdict) in [((",1", 9), "undecided"), (("B,1", 4), "undecided"), (("B,1", 5), "pass")] {
        assert_verdicts(&table("race,prediction", &[("W,1", 19), ("W,0", 1), other]), &[(gate, verdict)]);
    }
}

#[test]
fn the_warning_says_why_nothing_was_compared() {
    for (gate, cause, advice) in [
        ("impact_ratio(by race, having selected >= 5) >= 0.8", "for how the model treated it", "`having rows >= 30`"),
        ("share(by race) > 0.2 where race == \"W\"", "the only group is compared", "needs two groups"),
    ] {
        let warning = &outcome(&format!("require {gate}"), &with_a_harmed_group())["diagnostics"][0];
        assert!(
            warning["message"].to_string().contains(cause) && warning["help"].to_string().contains(advice),
            "{warning}"
        );
    }
}

#[test]
fn a_limit_that_the_best_off_group_sets_is_no_limit() {
    assert_verdicts(
        &with_a_harmed_group(),
        &[
            ("require z_score(by race) < 2", "error"),
            ("require z_score(by race) <= 0", "error"),
            ("require impact_ratio(by race, agg max) >= 0.8", "error"),
            ("require z_score(by race, agg min) < 2", "error"),
            ("require z_score(by race, agg mean) < 2", "error"),
            ("require fisher_p(by race, agg max) > 0.05", "error"),
            ("require adverse_impact_ratio(by race, against=\"W\", agg max) >= 0.8", "error"),
            ("require shortfall(by race, against=\"W\", agg min) <= 0", "error"),
            ("require min(abs(z_score(by race))) < 2", "error"),
            ("require tpr(by race) - tpr(by race, agg max) < 0.05", "error"),
            ("require tpr(by race) / tpr(by race, agg max) < 1.25", "error"),
            ("require tpr(by race) - fnr(by race, agg max) < -0.5", "fail"),
            ("require max(tpr(by race) / fnr(by race, agg max)) >= 0.9", "fail"),
            ("require max(fnr(by race) * fisher_p(by race)) > 0.5", "fail"),
            ("require z_score(by race, agg range) < 2", "fail"),
            ("require z_score(by race, agg count) < 2", "fail"),
            ("require shortfall(by race, against=\"W\", agg max) <= 0", "fail"),
            ("require z_score(by race) between -2 and 2", "fail"),
            ("require z_score(by race) > -2", "fail"),
            ("require z_score(by race, against=\"B\") < 2", "fail"),
            ("require impact_ratio(by race, agg min) >= 0.8", "fail"),
        ],
    );
}

#[test]
fn one_score_or_estimate_for_everyone_is_not_parity() {
    let gates = ["require mean_score(by sex, agg range) < 0.05", "require mean_prediction(by sex, agg range) < 0.05"];
    let dead = table("sex,score,prediction,x", &[("F,0.5,7,3", 4), ("M,0.5,7,3", 4)]);
    assert_verdicts(&dead, &gates.map(|gate| (gate, "undecided")));
    assert_verdicts(
        &dead,
        &[("require mean_score < 0.6", "pass"), ("require mean_of(x, by sex, agg range) < 0.05", "pass")],
    );
    let even = table("sex,score,prediction", &[("F,0.25,6", 2), ("F,0.75,8", 2), ("M,0.5,7", 4)]);
    assert_verdicts(&even, &gates.map(|gate| (gate, "pass")));
}

#[test]
fn a_gap_needs_some_difference_in_the_rows_that_its_call_keeps() {
    let lines = [
        ("F,low,,0", 5),
        ("F,high,1,1", 5),
        ("M,low,,0", 5),
        ("M,high,0,1", 1),
        ("M,high,1,1", 4),
        ("M,mid,,1", 1),
        ("F,mid,,1", 1),
    ];
    assert_verdicts(
        &table("sex,pay,truth,prediction", &lines),
        &[
            ("require equal_opportunity(by sex, where truth is not missing) < 0.1", "undecided"),
            ("require demographic_parity(by sex, where pay == \"low\") < 0.1", "undecided"),
            ("require demographic_parity(by sex, where prediction) < 0.1", "undecided"),
            ("require fisher_p(by sex, where pay == \"high\") > 0.05", "undecided"),
            ("require predictive_parity(by sex, where pay == \"high\") < 0.3", "pass"),
            ("require impact_ratio(by sex, where pay == \"high\") > 0.8", "undecided"),
            ("require demographic_parity(by sex, where pay != \"high\") < 0.1", "pass"),
            ("require selection_rate(by sex, where pay == \"high\") > 0.8", "pass"),
            ("require selection_rate(by sex, where pay == \"high\", agg min) > 0.8", "pass"),
            ("require mean_of(prediction, by sex, where truth, agg range) < 0.1", "pass"),
        ],
    );
}

#[test]
fn a_gap_of_nothing_is_found_however_it_is_written() {
    let lines = [("F,eng,1,0", 3), ("M,eng,1,0", 5), ("F,eng,0,0", 3), ("M,eng,0,0", 5)];
    let data = table("sex,job,truth,prediction", &lines) + "F,ops,1,1\nF,ops,1,0\nM,ops,1,1\nM,ops,1,0\n";
    for gap in [
        "equal_opportunity(ROWS, agg sd) < 0.05",
        "equal_opportunity(ROWS, agg max_abs_dev) < 0.05",
        "equal_opportunity(ROWS, agg first_vs_rest) < 0.05",
        "max(tpr(ROWS)) - min(tpr(ROWS)) < 0.05",
        "tpr(ROWS) >= 0.8 * tpr(ROWS, agg max)",
        "between_group_entropy(ROWS) < 0.01",
    ] {
        let gate = |job: &str| format!("require {}", gap.replace("ROWS", &format!("by sex, where job == \"{job}\"")));
        assert_verdicts(&data, &[(&gate("eng"), "undecided"), (&gate("ops"), "pass")]);
    }
}

#[test]
fn labels_that_only_look_alike_are_pointed_out() {
    let warning = |odd: &str| outcome("report rows(by sex)", &format!("sex\nMale\n{odd}\n"))["diagnostics"][0].clone();
    assert_eq!(warning("male.")["message"], "in `sex`, `male.` and `Male` look alike but are two labels");
    ["Ｍａｌｅ", "Male\u{200b}"].iter().for_each(|odd| assert_eq!(warning(odd)["code"], "similar-labels"));
    ["Female.", "Mále"].iter().for_each(|other| assert!(warning(other).is_null()));
}

#[test]
fn a_counterfactual_needs_a_second_group_in_its_own_data() {
    let data = |other: &str| format!("sex,x,prediction\nF,1,0\nF,2,1\n{other},3,0\n{other},4,1\n");
    let metric = "counterfactual_consistency(k=2, features=[x], by sex, agg min)";
    assert!(values(&outcome(&format!("report {metric}"), &data("")), 0)[0].is_nan());
    let policy = "report counterfactual_consistency(k=2, features=[x], by sex) + baseline(rows(by sex))";
    let folder = Folder::with(&[("fairness.fair", policy), ("new.csv", &data("F")), ("old.csv", &data("M"))]);
    assert!(
        values(&folder.run(&["check", "new.csv", "--baseline", "old.csv", "--format", "json"]).json(), 0)[0].is_nan()
    );
}

#[test]
fn a_scoring_rate_needs_some_score_above_the_median() {
    assert_verdicts("score\n0.1\n0.9\n0.9\n", &[("require scoring_rate < 0.5", "undecided")]);
    assert_verdicts("score\n0.1\n0.5\n0.9\n", &[("require scoring_rate < 0.5", "pass")]);
}
