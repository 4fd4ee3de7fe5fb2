//! Baselines and `compare`.

use crate::intervals::counts;
use crate::support::{ADULT_ROLES, Folder, table};

const SEE_SAW: &str =
    "features age, education_num, capital_gain, capital_loss, hours_per_week, workclass, marital_status, occupation;
require opportunity: equal_opportunity(by sex) < 0.05;
report accuracy, consistency(by sex), counterfactual_consistency(by sex);";

#[test]
fn compare_names_the_see_saw_and_takes_the_later_status() {
    let folder = Folder::with_adult(&[("fairness.fair", &format!("{ADULT_ROLES}{SEE_SAW}"))]);
    let run = folder.run(&["compare", "adult.parquet", "resampled.parquet"]);
    insta::assert_snapshot!(run.out);
    let back = folder.run(&["compare", "resampled.parquet", "adult.parquet", "--format", "json"]);
    assert_eq!((run.status, back.status), (0, 1));
    assert_eq!(back.json()["rules"][0]["changes"][0]["movement"], "worse");
}

#[test]
fn compare_keeps_a_group_that_one_side_lacks_and_finds_no_trade_in_none() {
    let [old, new] =
        [["F,1", "X,0"], ["f,1", "M,0"]].map(|lines| table("sex,prediction", &lines.map(|line| (line, 6))));
    let folder =
        Folder::with(&[("fairness.fair", "report favorable_rate(by sex)"), ("old.csv", &old), ("new.csv", &new)]);
    let report = folder.run(&["compare", "old.csv", "new.csv", "--format", "json"]).json();
    let sides: Vec<String> = report["rules"][0]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| format!("{} {} {}", c["before"], c["after"], c["movement"]))
        .collect();
    assert_eq!(sides, ["1.0 1.0 \"same\"", "null 0.0 \"changed\"", "0.0 null \"changed\""]);
    assert_eq!(report["see_saws"].to_string(), "[]");
}

fn compared(policy: &str, old: &str, new: &str) -> String {
    let folder =
        Folder::with(&[("fairness.fair", &format!("frequency n; {policy}")), ("old.csv", old), ("new.csv", new)]);
    folder.run(&["compare", "old.csv", "new.csv", "--as-of", "2027-01-01"]).out
}

#[test]
fn compare_shows_a_failing_group_among_many_that_moved() {
    let names = Vec::from_iter((0..70).map(|g| format!("g{g}")));
    let moving = |hits: u64| names.iter().map(move |name| (name.as_str(), hits, 100));
    let [old, new] = [99, 90].map(|hits| counts(&Vec::from_iter(moving(hits).chain([("stuck", 10, 100)]))));
    let out = compared("require selection_rate(by g) >= 0.8", &old, &new);
    assert!(out.lines().any(|line| line.contains("stuck") && line.contains("fail")), "{out}");
}

#[test]
fn a_gap_that_lost_its_worst_group_is_not_better() {
    let with_c = |rows: u64, b: u64| counts(&[("a", 50, 100), ("b", b, 100), ("c", 1, rows)]);
    let gate = "require parity: demographic_parity(by g, having rows >= 30) < 0.01; waive parity until 2027-02-01 because \"Soon.\"";
    let out = compared(gate, &with_c(40, 48), &with_c(20, 48));
    assert!(
        out.lines().filter(|line| line.contains("0.475")).all(|line| !line.contains("same")) && !out.contains("better"),
        "{out}"
    );
    for words in ["no longer measured: `g = c`", "left out by `having`: c (20 rows)", "waived until 2027-02-01: Soon."]
    {
        assert!(out.contains(words), "{words}: {out}");
    }
    assert!(compared(gate, &with_c(20, 40), &with_c(20, 48)).contains("better"));
}

#[test]
fn a_fault_of_the_baseline_says_so() {
    let folder = Folder::with(&[("new.csv", "prediction\n0\n1\n"), ("old.csv", "prediction\nno\nyes\n")]);
    let said = |data: &str| {
        folder.run(&["check", "-e", "report selected - baseline(selected)", data, "--baseline", "old.csv"]).err
    };
    assert!(
        said("new.csv").contains("in the baseline, the prediction") && !said("old.csv").contains("in the baseline")
    );
}

#[test]
fn a_note_says_what_parity_and_equalized_odds_together_allow() {
    // Base rates are 0.2 and 0.6, and the model is perfect.
    let data = table("g,truth,prediction", &[("a,1,1", 2), ("a,0,0", 8), ("b,1,1", 6), ("b,0,0", 4)]);
    let notes = |policy: &str| crate::support::outcome(policy, &data)["diagnostics"].to_string();
    assert!(
        notes("require demographic_parity(by g) < 0.05; require equalized_odds(by g) < 0.05")
            .contains("tpr - fpr above 0.250")
    );
    assert_eq!(notes("require demographic_parity(by g) < 0.3; require equalized_odds(by g) < 0.2"), "[]");
    assert_eq!(notes("require demographic_parity(by g) < 0.05 or equalized_odds(by g) < 0.05"), "[]");
}

#[test]
fn a_comparison_that_cannot_run_leaves_no_old_pass() {
    let folder = Folder::with(&[("fairness.fair", "require rows > 0"), ("a.csv", "x\n1\n")]);
    assert_eq!(folder.run(&["compare", "a.csv", "a.csv", "--output", "json=out.json"]).status, 0);
    assert_eq!(folder.run(&["compare", "a.csv", "--output", "json=out.json"]).status, 2);
    assert!(!folder.read("out.json").contains("\"pass\""));
}
