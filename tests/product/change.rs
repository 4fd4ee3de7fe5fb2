//! Baselines, flips and `compare`.

use crate::support::{ADULT_ROLES, Folder, assert_near, table, values};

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

fn rates(groups: impl IntoIterator<Item = (String, usize, usize)>) -> String {
    let lines = groups.into_iter().map(|(group, hits, rows)| format!("{group},1,{hits}\n{group},0,{}\n", rows - hits));
    "g,prediction,n\n".to_owned() + &lines.collect::<String>()
}

fn compared(policy: &str, old: &str, new: &str) -> String {
    let folder =
        Folder::with(&[("fairness.fair", &format!("frequency n; {policy}")), ("old.csv", old), ("new.csv", new)]);
    folder.run(&["compare", "old.csv", "new.csv", "--as-of", "2027-01-01"]).out
}

#[test]
fn compare_shows_a_failing_group_among_many_that_moved() {
    let [old, new] =
        [99, 90].map(|hits| rates((0..70).map(|g| (format!("g{g}"), hits, 100)).chain([("stuck".into(), 10, 100)])));
    let out = compared("require selection_rate(by g) >= 0.8", &old, &new);
    assert!(out.lines().any(|line| line.contains("stuck") && line.contains("fail")), "{out}");
}

#[test]
fn a_gap_that_lost_its_worst_group_is_not_better() {
    let with_c = |rows: usize, b: usize| rates([("a".into(), 50, 100), ("b".into(), b, 100), ("c".into(), 1, rows)]);
    let gate = "require parity: demographic_parity(by g, having rows >= 30) < 0.01; waive parity until 2027-02-01 because \"Soon.\"";
    let out = compared(gate, &with_c(40, 48), &with_c(20, 48));
    assert!(!out.contains("better"), "{out}");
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

#[cfg(unix)]
mod flips {
    use super::*;

    const POLICY: &str =
        "prediction score > 0.5; report flip_rate(flip=sex, by sex); report flip_shift(flip=sex, by sex);";
    /// The score is x / 10, plus 0.2 for M and 0.1 for X. It fails if it is shown the truth.
    const MODEL: &str = r#"awk -F, 'NR == 1 { if ($0 != "sex,x,score") exit 7; print "score"; next } { print $2 / 10 + 0.2 * ($1 == "M") + 0.1 * ($1 == "X") }'"#;

    fn scored(policy: &str, data: &str, model: &str) -> crate::support::Run {
        Folder::with(&[("fairness.fair", policy), ("data.csv", data)])
            .run(&["check", "data.csv", "--model", model, "--format", "json"])
    }

    fn run(model: &str, times: usize) -> crate::support::Run {
        let rows = ["F,1,0,0.1", "F,3.5,1,0.35", "M,4,1,0.6", "M,7,0,0.9", "X,0,0,0.1"].map(|row| (row, times));
        scored(POLICY, &table("sex,x,truth,score", &rows), model)
    }

    #[test]
    fn each_row_is_scored_with_each_other_label_however_many_rows_there_are() {
        for times in [1, 10_000] {
            let outcome = run(MODEL, times).json();
            assert_near(&values(&outcome, 0), &[0.5, 0.5, 0.0], 1e-9);
            assert_near(&values(&outcome, 1), &[0.15, -0.15, 0.0], 1e-9);
        }
    }

    #[test]
    fn a_flipped_column_is_sent_as_written_though_it_is_read_as_a_number_too() {
        let model = r#"awk -F, 'NR == 1 { print "prediction"; next } { print ($1 == "1.50") }'"#;
        let found = scored("where code > 0; report flip_rate(flip=code)", "code,prediction\n1.50,1\n2.50,0\n", model);
        assert_eq!(values(&found.json(), 0), [1.0]);
    }

    #[test]
    fn a_row_without_a_label_gets_every_label_and_one_that_is_left_out_gets_none() {
        let policy = "where x < 9; prediction score > 0.5; report flip_shift(flip=sex, by x);";
        let data = "sex,x,truth,score\nF,1,0,0.1\nQ,9,0,0.9\n,2,1,0.2\nM,3,1,0.5\nX,4,1,0.5\n";
        let outcome = scored(policy, data, MODEL).json();
        assert_near(&values(&outcome, 0), &[0.15, 0.1, -0.15, 0.0], 1e-9);
    }

    #[test]
    fn a_prediction_that_reads_the_flipped_column_sees_its_new_label() {
        let policy = "prediction score > 0.5 or sex == \"M\"; report flip_rate(flip=sex, by x);";
        let data = "sex,x,score\nF,1,0.1\nM,2,0.4\nF,7,0.7\n";
        let outcome = scored(policy, data, MODEL).json();
        assert_near(&values(&outcome, 0), &[1.0, 1.0, 0.0], 0.0);
    }

    #[test]
    fn answers_meet_their_rows_in_a_file_so_wide_that_it_is_read_in_smaller_batches() {
        let line =
            |row: usize| format!("{},{},{},{row:x>2000}\n", ["F", "M"][row % 3 % 2], row % 2, u8::from(row % 7 < 3));
        let data = "sex,truth,prediction,text\n".to_owned() + &(0..9000).map(line).collect::<String>();
        let folder = Folder::with(&[("fairness.fair", "protected sex; features truth;"), ("wide.csv", &data)]);
        assert_eq!(folder.run(&["repair", "wide.csv", "--method", "reweigh", "--out", "wide.parquet"]).status, 0);
        let policy = "report flip_rate(flip=sex)";
        let run = folder.run(&["check", "-e", policy, "wide.parquet", "--model", "cut -d, -f2", "--format", "json"]);
        assert_eq!(values(&run.json(), 0), [0.0]);
    }

    #[test]
    fn a_model_that_does_not_answer_properly_is_an_error() {
        for (model, words) in [
            ("no-such-program", "cannot be run"),
            ("sh -c 'echo out of memory >&2; exit 3'", "out of memory"),
            ("awk 'NR == 1 { print \"score\" } NR == 2 { print 0.5 }'", "was given 10 rows and gave back 1"),
            ("awk 'NR == 1 { print \"other\"; next } { print 0.5 }'", "no column `score`"),
            ("awk 'NR == 1 { print \"score\"; next } { print \"high\" }'", "missing or unreadable"),
        ] {
            let run = run(model, 1);
            assert!(run.status == 2 && run.out.contains(words), "{model}: {}", run.out);
        }
    }

    #[test]
    fn a_gate_refuses_a_model_that_hands_back_the_old_predictions() {
        let (gate, data) = ("require flip_rate(flip=sex) < 1%", "sex,x,prediction\nF,1,0\nM,2,1\nF,2,1\n");
        let answering = |row: &str| format!("awk -F, 'NR == 1 {{ print \"prediction\"; next }} {{ {row} }}'");
        for (model, status) in [
            ("cat".to_owned(), 2),
            (answering("print $3"), 2),
            (answering("print $2 - 1"), 0),
            (answering("if ($3 != 0 && $3 != 1) exit 1; print $2 - 1"), 0),
            (answering("print int($3)"), 2),
        ] {
            let run = scored(gate, data, &model);
            assert_eq!((run.status, run.out.contains("hands back `prediction`")), (status, status == 2), "{model}");
        }
        let new_scores = "awk -F, 'NR == 1 { print; next } { print $1 \",0.5,\" $3 }'";
        let data = "sex,score,prediction\nF,0.1,0\nM,0.9,1\n";
        assert_eq!(scored(&format!("{gate}; report flip_shift(flip=sex)"), data, new_scores).status, 2);
    }

    #[test]
    fn a_gate_refuses_a_model_that_did_not_score_the_data() {
        // Only selected men are positive, and they are under 5% of the rows.
        let rare = table("sex,x,prediction", &[("F,0,0", 50), ("M,0,0", 48), ("M,1,1", 2)]);
        let sorted = table("sex,x,prediction", &[("F,0,0", 50), ("M,0,1", 50)]);
        let answering = |row: &str| format!("awk -F, 'NR == 1 {{ print \"prediction\"; next }} {{ {row} }}'");
        let by_group = "sh -c 'echo prediction; tail -n +2 | sort | cut -c1 | tr FM 01'";
        for (data, model, status) in [
            (&rare, answering("print 0"), 2),
            (&rare, answering("print ($1 == \"M\" && $2 == 1)"), 0),
            (&sorted, answering("print ($1 == \"M\")"), 1),
            (&sorted, by_group.to_owned(), 2),
        ] {
            let run = scored("require flip_rate(flip=sex) < 5%", data, &model);
            assert_eq!((run.status, run.out.contains("nothing was flipped")), (status, status == 2), "{model}");
        }
    }

    #[test]
    fn a_gate_on_scores_allows_for_rounding_but_not_for_copying() {
        let (gate, data) = ("require abs(flip_shift(flip=sex, by sex)) < 0.01", "sex,x,score\nF,1,0.333\nM,2,0.667\n");
        let answering = |row: &str| format!("awk -F, 'NR == 1 {{ print \"score\"; next }} {{ {row} }}'");
        assert_eq!(scored(gate, data, &answering("print $2 / 3")).status, 0);
        assert!(scored(gate, data, &answering("printf \"%.2f\\n\", $3")).out.contains("hands back `score`"));
        assert!(scored(gate, "sex,x,score\nF,1,0.5\nM,2,0.5\n", "cat").out.contains("the same on every row"));
    }

    #[test]
    fn a_column_that_the_model_is_not_given_cannot_be_flipped() {
        let run = scored("require flip_rate(flip=truth) < 1%", "truth,prediction\n0,0\n1,1\n", "cat");
        assert!(run.status == 2 && run.out.contains("the model is not given"), "{}", run.out);
    }

    #[test]
    fn a_prediction_that_reads_no_column_never_changes() {
        let folder =
            Folder::with(&[("fairness.fair", "prediction true; report flip_rate(flip=z)"), ("data.csv", "z\na\nb\n")]);
        assert_eq!(values(&folder.run(&["check", "data.csv", "--model", "cat", "--format", "json"]).json(), 0), [0.0]);
    }

    #[test]
    fn a_flip_changes_no_other_metric() {
        let line = |row: usize| {
            format!("{{\"sex\": \"{}\", \"place\": [{row}, 0], \"prediction\": {}}}\n", ["F", "M"][row % 2], row / 10)
        };
        let policy = "report consistency(k=2, features=[place]); report flip_rate(flip=sex)";
        let folder = Folder::with(&[("fairness.fair", policy), ("data.jsonl", &(0..20).map(line).collect::<String>())]);
        let model = "awk 'NR == 1 { print \"prediction\"; next } { print 1 }'";
        // Only the two rows at the border have a neighbour across it.
        assert_near(
            &values(&folder.run(&["check", "data.jsonl", "--model", model, "--format", "json"]).json(), 0),
            &[0.95],
            1e-9,
        );
    }

    #[test]
    fn a_model_that_answers_in_other_labels_is_an_error() {
        let folder = Folder::with(&[
            ("fairness.fair", "positive \"yes\"; report flip_rate(flip=sex)"),
            ("data.csv", "sex,prediction\nF,no\nM,yes\n"),
        ]);
        let run =
            folder.run(&["check", "data.csv", "--model", "awk 'NR == 1 { print \"prediction\"; next } { print 1 }'"]);
        assert!(run.status == 2 && run.err.contains("predicted `1`"), "{}", run.err);
    }
}

#[test]
fn a_comparison_that_cannot_run_leaves_no_old_pass() {
    let folder = Folder::with(&[("fairness.fair", "require rows > 0"), ("a.csv", "x\n1\n")]);
    assert_eq!(folder.run(&["compare", "a.csv", "a.csv", "--output", "json=out.json"]).status, 0);
    assert_eq!(folder.run(&["compare", "a.csv", "--output", "json=out.json"]).status, 2);
    assert!(!folder.read("out.json").contains("\"pass\""));
}
