//! Gates that would pass because groups are compared with too little, or with nothing.

use crate::support::{Folder, assert_said, assert_verdict, assert_verdicts, check, outcome, table};

/// Each group with how many of its rows are selected, and how many it has.
fn selections(groups: &[(&str, usize, usize)]) -> String {
    let lines = |&(label, selected, rows): &(&str, usize, usize)| {
        format!("{label},1\n").repeat(selected) + &format!("{label},0\n").repeat(rows - selected)
    };
    "race,prediction\n".to_owned() + &groups.iter().map(lines).collect::<String>()
}

#[test]
fn a_small_best_off_group_does_not_hide_a_gap_between_large_ones() {
    // By SciPy, B's p-value is 0.094 against A and 0.00002 against W.
    let gate = "require impact_ratio(by race) >= 0.8 or fisher_p(by race) >= 0.05";
    assert_verdicts(
        &selections(&[("W", 420, 700), ("B", 135, 300), ("A", 16, 25)]),
        &[
            (gate, "undecided"),
            ("require abs(z_score(by race)) < 2", "undecided"),
            ("require abs(z_score(by race)) < 5", "pass"),
            ("require fisher_p(by race) >= 0.1", "fail"),
            ("require fisher_p(by race, against=\"A\") >= 0.05", "pass"),
            ("require fisher_p(by race, against=\"W\") >= 0.05", "fail"),
        ],
    );
    assert_verdict(gate, &selections(&[("W", 420, 700), ("B", 175, 300), ("A", 16, 25)]), "pass");
    assert_verdict(gate, &selections(&[("W", 300, 500), ("B", 150, 500), ("", 1, 1)]), "undecided");
    // Neither the best-off group nor the largest shows B's gap.
    let groups = [("A", 2, 2), ("W", 60, 100), ("X", 50, 120), ("B", 40, 100)];
    assert_verdict("require fisher_p(by race) >= 0.05", &selections(&groups), "undecided");
}

#[test]
fn groups_that_have_no_labels_are_not_measured() {
    let (floor, parity) = ("require selection_rate(by race) > 0.4", "require demographic_parity(by race) < 0.1");
    let data = |labels: &[&str]| selections(&Vec::from_iter(labels.iter().map(|&label| (label, 2, 4))));
    assert_verdicts(&data(&[""]), &[(floor, "undecided"), ("require selection_rate > 0.4 per race", "undecided")]);
    assert_verdicts(&data(&["W", ""]), &[(floor, "pass"), ("require selection_rate > 0.4 per race", "pass")]);
    for mark in ["NA", "null", "#N/A", "<NA>", "\\N"] {
        assert_verdict(parity, &data(&["W", mark]), "undecided");
        assert_verdict(parity, &data(&["W", "B", mark]), "pass");
    }
    assert_verdicts(&data(&["NA"]), &[(floor, "undecided"), ("require selection_rate > 0.4 per race", "undecided")]);
    assert_verdicts(
        &data(&["EMEA", "NA"]),
        &[(floor, "pass"), ("require selection_rate(by race) / selection_rate > 0.8", "undecided")],
    );
    assert_verdict(parity, &data(&["EU", "NA"]), "pass");
    assert_verdict(
        "require selection_rate(by race, having rows > 9) > 0.9 or selection_rate > 0.4",
        &data(&["W"]),
        "pass",
    );
    assert_verdict(parity, &data(&["Eu", "NA"]), "undecided");
    assert_verdict(&format!("having rows >= 4; {parity}"), &(data(&["W", "NA"]) + "B,0\n"), "undecided");
}

#[test]
fn the_baseline_lends_no_labels_to_the_data() {
    let folder = Folder::with(&[("old.csv", &selections(&[("W", 2, 4)])), ("new.csv", &selections(&[("", 2, 4)]))]);
    let policy = "require selection_rate > 0.4 per race; report baseline(selection_rate(by race))";
    assert_eq!(folder.run(&["check", "-e", policy, "new.csv", "--baseline", "old.csv"]).status, 3);
}

#[test]
fn a_group_that_shrinks_below_having_does_not_narrow_a_gap() {
    let old = selections(&[("W", 50, 100), ("A", 48, 100), ("B", 12, 40)]);
    let gate = "require demographic_parity(by race) <= baseline(demographic_parity(by race))";
    let new = selections(&[("W", 50, 100), ("A", 49, 100), ("B", 0, 29)]);
    let folder = Folder::with(&[("old.csv", &old), ("new.csv", &new)]);
    for (policy, status) in [
        (format!("having rows >= 20; {gate}"), 1),
        (format!("having rows >= 30; {gate}"), 3),
        (format!("having rows >= 50; {gate}"), 0),
        (format!("{gate} + 0.4 and selection_rate(by race, having rows >= 30) > 0.4"), 0),
    ] {
        assert_eq!(
            folder.run(&["check", "-e", &policy, "new.csv", "--baseline", "old.csv"]).status,
            status,
            "{policy}"
        );
    }
}

#[test]
fn a_margin_that_no_data_can_exceed_is_refused() {
    let never_fails = "always true, since the left side less the right lies between 4 and 6: check the sides";
    assert_said(
        &selections(&[("W", 2, 4), ("B", 1, 4)]),
        &[
            ("require selection_rate(by race) >= selection_rate - 5", never_fails),
            ("require selection_rate(by race) > selection_rate + 2", "never true"),
            ("require selection_rate(by race) >= selection_rate - 5%", ""),
        ],
    );
}

#[test]
fn a_gate_on_neighbours_cannot_have_its_groups_as_a_feature() {
    let data = (0..6).fold("sex,x,prediction\n".to_owned(), |text, x| text + &format!("F,{x},0\nM,{x},1\n"));
    assert_verdicts(
        &data,
        &[
            ("require counterfactual_consistency(features=[x, sex], by sex) > 0.9", "error"),
            ("require counterfactual_consistency(features=[x], by sex) > 0.9", "fail"),
            ("report counterfactual_consistency(features=[x, sex], by sex)", "none"),
            ("protected x; require counterfactual_consistency(features=[sex], by sex) > 0.9", "error"),
            ("require consistency(features=[x, sex], by sex) > 0.9", "error"),
            ("require consistency(features=[x], by sex) > 0.9", "fail"),
            ("protected sex; require consistency(features=[x], by x) > 0.9", "fail"),
        ],
    );
}

#[test]
fn having_cannot_drop_a_group_by_spelling_out_the_prediction() {
    let data = table("race,decision", &[("W,yes", 5), ("W,no", 5), ("A,yes", 5), ("A,no", 5), ("B,no", 4)]);
    let gate =
        |having| format!("prediction decision == \"yes\"; require impact_ratio(by race, having {having}) >= 0.8");
    assert_verdicts(
        &data,
        &[
            (&gate("sum_of(decision == \"yes\") >= 5"), "undecided"),
            (&gate("rows(where decision == \"yes\") >= 5"), "undecided"),
            (&gate("rows >= 5"), "pass"),
            (&gate("rows >= 5, where (decision == \"yes\" or race != \"B\")"), "pass"),
        ],
    );
}

#[test]
fn a_condition_does_not_take_a_look_alike_of_its_label_for_no() {
    let data = table("sex,decision", &[("F,denied", 1), ("F,Denied.", 6), ("M,denied", 1), ("M,granted", 6)]);
    let gate = |role| format!("prediction decision {role}; require demographic_parity(by sex) < 0.1");
    assert_verdicts(&data, &[(&gate("== \"denied\""), "error"), (&gate("in [\"denied\", \"denied.\"]"), "fail")]);
}

#[test]
fn a_confidence_that_reaches_no_rule_is_pointed_out() {
    let (gate, data) = ("require demographic_parity(by race) < 0.1;", selections(&[("W", 1, 2), ("B", 1, 2)]));
    let folder = Folder::with(&[("shared.fair", gate), ("data.csv", &data)]);
    for (own, is_idle) in [("", true), ("report rows;", false)] {
        folder.write("fairness.fair", &format!("import \"shared.fair\"; confidence 95%; {own}"));
        let said = folder.run(&["check", "data.csv", "--format", "json"]).json()["diagnostics"].to_string();
        assert_eq!(said.contains("its `confidence` does nothing"), is_idle, "{said}");
    }
}

#[test]
fn the_labels_that_a_condition_lumps_together_are_shown() {
    let gate = "prediction decision != \"denied\"; require demographic_parity(by sex) < 0.1";
    let lines = [("F,denied", 1), ("F,granted", 3), ("M,denied", 1), ("M,granted", 3), ("F,declined", 3)];
    assert_said(&table("sex,decision", &lines), &[(gate, "treats `declined` and `granted` alike")]);
    assert_said(&table("sex,decision", &lines[..4]), &[(gate, "")]);
}

#[test]
fn a_lipschitz_limit_that_any_scores_would_meet_is_undecided() {
    // Two rows of each group are less than 2 apart, so at least 0.5 of A's rows meet the condition, and 0.75 of B's.
    let rows = [0, 1, 10, 20, 30, 31, 40, 50, 60, 70, 80, 90].into_iter().enumerate();
    let rows = rows.map(|(row, x)| format!("{},{x},{x},0.{}\n", if row < 4 { "A" } else { "B" }, row % 2));
    let data = "g,x,y,score\n".to_owned() + &rows.collect::<String>();
    for features in ["x", "x, y"] {
        for (policy, verdict) in [
            ("require near >= 0.6", "undecided"),
            ("require 1 - near <= 0.4", "undecided"),
            ("require near >= 0.6 confidence 60%", "undecided"),
            ("require near >= 0.7", "pass"),
            ("require near between 0.7 and 1", "pass"),
            ("require near >= 0.6 or mean_of(x) > 1", "pass"),
            ("require near(c=0.01) >= 0.6", "fail"),
            ("require near(c=2) > 0.99", "undecided"),
            ("require near(by g) >= 0.8", "pass"),
            ("require near(by g) >= 0.75", "undecided"),
            ("require near(by g, having mean_of(x) < 20) >= 0.75", "pass"),
            ("require near(by g, agg min) >= 0.75", "pass"),
            ("require near(by g, agg min) >= 0.5", "undecided"),
            ("require near(by g, agg range) < 0.4", "pass"),
            ("require near(by g, agg range) < 0.6", "undecided"),
            ("group high = x > 35; require near(by high, agg min) > 0.9", "undecided"),
        ] {
            let near = format!("lipschitz_consistency(constant=c, features=[{features}], scale=\"none\")");
            assert_verdict(&format!("metric near(c = 1) = {near}; {policy}"), &data, verdict);
        }
    }
}

#[test]
fn matched_pairs_are_measured_however_far_apart() {
    let gates = ["consistency(k=1)", "lipschitz_consistency"]
        .map(|metric| format!("prediction score > 0.5; features x; require {metric} > 0.9"));
    for (score, verdict) in [("0.9", "pass"), ("0.1", "fail")] {
        let data = format!("sex,x,score\nF,0,0.1\nM,0,0.1\nM,9,0.9\nF,9,{score}\n");
        gates.iter().for_each(|gate| assert_verdict(gate, &data, verdict));
    }
}

#[test]
fn a_group_that_a_where_removes_whole_is_named() {
    let lines = [("W,50,1,1", 40), ("W,50,0,1", 40), ("W,9,0,1", 1), ("B,50,1,1", 40), ("B,50,0,1", 40)];
    let data = table("race,income,prediction,n", &[&lines[..], &[("Z,9,0,1", 5), ("Y,9,0,0", 1)]].concat());
    let gate = "require demographic_parity(by race) < 0.1";
    for (policy, absent) in [
        (format!("where income > 10; {gate}"), "`Y` and `Z`"),
        (format!("{gate} where income > 10"), "`Y` and `Z`"),
        (format!("frequency n; where income > 10; {gate}"), "`Z`"),
        (format!("where n > 0; {gate} where income > 10"), "`Y` and `Z`"),
        ("where income > 10; require selection_rate > 0.1 per race".into(), "`Y` and `Z`"),
        (format!("where race is not missing; where n > 0; {gate} where income > 10"), "`Y` and `Z`"),
        ("where race != \"W\" or income > 10; require rows(by race) > 0".into(), ""),
        ("where income > 10; report demographic_parity(by race)".into(), ""),
    ] {
        let notes = outcome(&policy, &data)["rules"][0]["notes"].clone();
        let expected = format!("not measured, as `where` left no rows: {absent} of `race`");
        assert_eq!(check(&policy, &data).out.contains("no group left out"), absent.is_empty(), "{policy}");
        let marks =
            Folder::with(&[("data.csv", &data)]).run(&["check", "-e", &policy, "data.csv", "--format", "github"]);
        assert_eq!(marks.out.contains(&expected), !absent.is_empty(), "{policy}");
        assert_eq!(notes, serde_json::json!(Vec::from_iter((!absent.is_empty()).then_some(expected))), "{policy}");
    }
}

#[test]
fn each_grouping_names_its_own_absent_labels() {
    let data = table("race,region,ok", &[("W,north,1", 2), ("B,north,0", 1), ("W,south,0", 1)]);
    let notes = outcome("where ok == 1; require rows(by race) > 1 per region", &data)["rules"][0]["notes"].to_string();
    assert!(notes.contains("rows: `B` of `race`") && notes.contains("rows: `south` of `region`"), "{notes}");
}

#[test]
fn a_misspelt_label_in_a_rule_is_pointed_out_for_each_table_that_the_rule_reads() {
    let folder = Folder::with(&[("old.csv", &selections(&[("W", 1, 2)])), ("new.csv", &selections(&[("B", 1, 2)]))]);
    let warns = |rule: &str| {
        let policy = format!("report baseline(rows); report {rule}");
        folder
            .run(&["check", "-e", &policy, "new.csv", "--baseline", "old.csv", "--format", "json"])
            .out
            .contains("never occurs")
    };
    assert!(!warns("rows where race == \"B\""));
    assert!(warns("rows - baseline(rows) where race == \"B\""));
    assert!(warns("baseline(rows) where race == \"W\""));
}

#[test]
fn each_kind_of_doubt_has_its_own_advice() {
    let parity = "require fisher_p(by race) >= 0.05";
    assert_said(&selections(&[("W", 2, 4), ("null", 2, 4)]), &[(parity, "rename it with `group`")]);
    assert_said(&selections(&[("W", 420, 700), ("B", 135, 300), ("A", 16, 25)]), &[(parity, "with `against`")]);
    assert_said("x,score\n0,0\n9,1\n", &[("features x; require lipschitz_consistency > 0.5", "lower `constant`")]);
}
