//! `flip_rate` and `flip_shift`, with models that are commands.

use crate::support::{Folder, Run, assert_near, table, values};

const POLICY: &str = "prediction score > 0.5; report flip_rate(flip=sex, by sex); report flip_shift(flip=sex, by sex);";
/// The score is x / 10, plus 0.2 for M and 0.1 for X. It fails if it is shown the truth.
const MODEL: &str = r#"awk -F, 'NR == 1 { if ($0 != "sex,x,score") exit 7; print "score"; next } { print $2 / 10 + 0.2 * ($1 == "M") + 0.1 * ($1 == "X") }'"#;

fn scored(policy: &str, data: &str, model: &str) -> Run {
    Folder::with(&[("fairness.fair", policy), ("data.csv", data)])
        .run(&["check", "data.csv", "--model", model, "--format", "json"])
}

/// A model that writes this header, and runs some awk on each row.
fn answering(header: &str, row: &str) -> String {
    format!("awk -F, 'NR == 1 {{ print \"{header}\"; next }} {{ {row} }}'")
}

fn run(model: &str, times: usize) -> Run {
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
    let line = |row: usize| format!("{},{},{},{row:x>2000}\n", ["F", "M"][row % 3 % 2], row % 2, u8::from(row % 7 < 3));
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
    let answering = |row: &str| answering("prediction", row);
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
    let answering = |row: &str| answering("prediction", row);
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
    let answering = |row: &str| answering("score", row);
    assert_eq!(scored(gate, data, &answering("print $2 / 3")).status, 0);
    assert!(scored(gate, data, &answering("print $2 / 3 + 0.05")).out.contains("nothing was flipped"));
    assert!(scored(gate, data, &answering("printf \"%.2f\\n\", $3")).out.contains("hands back `score`"));
    assert!(scored(gate, "sex,x,score\nF,1,0.5\nM,2,0.5\n", "cat").out.contains("the same on every row"));
}

#[test]
fn an_honest_model_passes_its_trial() {
    let gate = "require flip_rate(flip=sex) < 1%";
    // Rows that a rule leaves out were decided in another way.
    let overruled = "sex,x,prediction,truth\nF,0,1,0\nM,1,0,0\nF,0,0,1\nM,1,1,1\n";
    let vetoed = "sex,x,ok,y\nF,1,0,1\nM,1,1,1\nF,0,1,0\n";
    let rounded = "sex,x,score\nF,4,0.00\nM,6,0.01\nF,3,0.00\n";
    // It fails if it is given a row twice.
    let with_ids = "sex,x,prediction,id\nF,0,0,1\nM,0,0,2\nF,1,1,3\n";
    for (policy, data, model) in [
        (format!("{gate} where truth"), overruled, answering("prediction", "if (NF > 3) exit 1; print $2")),
        (format!("prediction y == 1 and ok == 1; {gate}"), vetoed, answering("y,ok", "print $2 \",\" $3")),
        ("require abs(flip_shift(flip=sex, by sex)) < 1%".into(), rounded, answering("score", "print $2 / 1000")),
        (gate.into(), with_ids, answering("prediction", "if (seen[$4]++) exit 1; print $2")),
    ] {
        let run = scored(&policy, data, &model);
        assert_eq!(run.status, 0, "{policy}: {}", run.out);
    }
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
    let run = folder.run(&["check", "data.csv", "--model", "awk 'NR == 1 { print \"prediction\"; next } { print 1 }'"]);
    assert!(run.status == 2 && run.err.contains("predicted `1`"), "{}", run.err);
}
