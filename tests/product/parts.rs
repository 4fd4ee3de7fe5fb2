//! Tables that are counted in many parts, or that have more labels than a batch has rows.

use crate::support::{Folder, assert_near, values};

const ROWS: usize = 21_000;

/// A column that no rule reads spreads the rows over six parts.
fn spread(header: &str, line: impl Fn(usize) -> String) -> String {
    let filler = "x".repeat(1000);
    format!("{header},filler\n") + &(0..ROWS).map(|row| format!("{},{filler}\n", line(row))).collect::<String>()
}

#[test]
fn groups_that_come_and_go_keep_their_own_rows() {
    let (group, x) = (|row: usize| (row / 2000 + row % 3) % 7, |row: usize| (row * row % 101) as f64 / 100.0);
    let data = spread("g,x", |row| format!("g{},{}", group(row), x(row)));
    let policy = "score x; report rows(by g); report mean_of(x, by g) confidence 95%; report sd_of(x, by g);
        report scoring_rate(by g)";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]);
    let [one, many] =
        ["1", "4"].map(|threads| folder.run(&["check", "data.csv", "--format", "json", "--threads", threads]).json());
    assert_eq!(one["rules"], many["rules"]);

    let mut sorted: Vec<f64> = (0..ROWS).map(x).collect();
    sorted.sort_by(f64::total_cmp);
    let median = sorted[ROWS / 2 - 1].midpoint(sorted[ROWS / 2]);
    let expected = (0..7).map(|own| {
        let xs: Vec<f64> = (0..ROWS).filter(|&row| group(row) == own).map(x).collect();
        let mean = |of: &dyn Fn(f64) -> f64| xs.iter().map(|&x| of(x)).sum::<f64>() / xs.len() as f64;
        let (rows, centre) = (xs.len() as f64, mean(&|x| x));
        [rows, centre, (mean(&|x| (x - centre).powi(2)) * rows / (rows - 1.0)).sqrt(), mean(&|x| f64::from(x > median))]
    });
    let expected: Vec<[f64; 4]> = expected.collect();
    for rule in 0..4 {
        assert_near(&values(&one, rule), &Vec::from_iter(expected.iter().map(|group| group[rule])), 1e-9);
    }
}

#[test]
fn a_fault_in_a_late_part_is_told_with_its_row() {
    let data = spread("x", |row| if [17_000, 20_500].contains(&row) { format!("bad{row}") } else { "1".into() });
    let run = Folder::with(&[("data.csv", &data)]).run(&[
        "check",
        "-e",
        "report mean_of(x)",
        "data.csv",
        "--threads",
        "1",
        "--format",
        "json",
    ]);
    assert!(run.status == 2 && run.out.contains("bad17000") && run.out.contains("row 17001 "), "{}", run.out);
}

#[test]
fn labels_that_outnumber_a_batch_are_still_one_group_each() {
    let long = "y".repeat(300);
    let label = |row: usize| match row % 100 {
        0 => format!("{long}{}", row % 300),
        1 => " ".into(),
        _ => format!("label {}", row % 10_000),
    };
    let data = "g,x\n".to_owned() + &(0..30_000).map(|row| format!("{},1\n", label(row))).collect::<String>();
    let policy = "report rows(by g) where g is not missing; report rows where g is missing";
    let found = crate::support::outcome(policy, &data);
    assert_eq!(values(&found, 0), [vec![3.0; 9800], vec![100.0; 3]].concat());
    assert_eq!(values(&found, 1), [300.0]);
}

#[cfg(unix)]
#[test]
fn each_part_meets_its_own_answers() {
    // The score is x, plus 1 for M. Some rows have no label, and some are left out.
    let line = |row: usize| {
        format!("{},{row},{},{}", ["F", "M", "", "F", "M"][row % 5], row + usize::from(row % 5 % 3 == 1), row % 7)
    };
    let data = spread("sex,x,score,day", line);
    let policy = "where day > 0; report flip_shift(flip=sex, by sex) where sex is not missing;
        report flip_shift(flip=sex) where sex is missing";
    let model = r#"awk -F, 'NR == 1 { print "score"; next } { print $2 + ($1 == "M") }'"#;
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]);
    let found = folder.run(&["check", "data.csv", "--model", model, "--format", "json"]).json();
    assert_eq!([values(&found, 0), values(&found, 1)].concat(), [1.0, -1.0, 0.5]);
}

#[cfg(unix)]
#[test]
fn two_parts_cannot_each_find_a_label_of_their_own() {
    let data = spread("sex,prediction", |row| format!("{},yes", ["F", "M"][row % 2]));
    let folder =
        Folder::with(&[("fairness.fair", "positive \"yes\"; report flip_rate(flip=sex)"), ("data.csv", &data)]);
    let model = r#"awk '{ print NR == 1 ? "prediction" : NR == 2 ? "no" : NR == 20000 ? "maybe" : "yes" }'"#;
    let run = folder.run(&["check", "data.csv", "--model", model]);
    assert!(run.status == 2 && run.err.contains("predicted `maybe`"), "{}", run.err);
}
