//! Past each limit there is a clear refusal, and up to it an answer.

use crate::support::{Folder, outcome, values};

const DATA: &str = "x,prediction\n1,0\n2,1\n";

#[track_caller]
fn assert_refused(policy: &str, data: &str, words: &str) {
    let outcome = outcome(policy, data);
    assert!(
        outcome["verdict"] == "error" && outcome["diagnostics"][0]["message"].as_str().unwrap().contains(words),
        "{}",
        outcome["diagnostics"]
    );
}

/// Definitions `d0` to `d{levels - 1}`, each made from the one before.
fn chain(levels: usize, first: &str, next: impl Fn(usize) -> String) -> String {
    let kind = first.split(' ').next().unwrap();
    (1..levels).fold(format!("{first};"), |policy, level| format!("{policy}\n{kind} d{level} = {};", next(level - 1)))
}

#[test]
fn brackets() {
    let nested = |levels: usize| format!("report {}rows{}", "(".repeat(levels), ")".repeat(levels));
    assert_eq!(values(&outcome(&nested(64), DATA), 0), [2.0]);
    assert_refused(&nested(65), DATA, "64 levels");
    assert_refused(&format!("report {}1", "-".repeat(100_000)), DATA, "64 levels");
}

#[test]
fn definitions() {
    let nested =
        |levels: usize| chain(levels, "metric d0 = rows", |d| format!("d{d} + 1")) + &format!("report d{}", levels - 1);
    assert_eq!(values(&outcome(&nested(64), DATA), 0), [65.0]);
    assert_refused(&nested(65), DATA, "64 levels");
}

#[test]
fn definitions_that_double_are_answered_or_refused() {
    let doubled = 2f64.powi(60);
    let metrics = chain(60, "metric d0 = total", |d| format!("d{d} + d{d}"));
    assert_eq!(values(&outcome(&format!("{metrics} report d59 confidence 95%"), DATA), 0), [doubled]);
    let lets = chain(60, "let d0 = x", |d| format!("d{d} + d{d}"));
    assert_eq!(values(&outcome(&format!("{lets} report mean_of(d59)"), DATA), 0), [0.75 * doubled]);
    let filters = chain(60, "metric d0 = rows", |d| format!("d{d}(where x > {d}) + d{d}(where x < {d})"));
    assert_refused(&format!("{filters} report d59"), DATA, "100,000 plan nodes");
    let sets = chain(60, "set d0 = rows", |d| format!("d{d}, d{d}"));
    assert_refused(&format!("{sets} report d59"), DATA, "100,000 plan nodes");
}

#[test]
fn a_long_sum_needs_no_deep_stack() {
    let sum = |term: &str| vec![term; 20_000].join(" + ");
    assert_eq!(values(&outcome(&format!("report {} confidence 95%", sum("total")), DATA), 0), [40_000.0]);
    assert_eq!(values(&outcome(&format!("report sum_of({})", sum("x")), DATA), 0), [60_000.0]);
}

#[test]
fn imports() {
    let folder = Folder::with(&[("data.csv", DATA), ("65.fair", "report rows")]);
    (0..65).for_each(|level| folder.write(&format!("{level}.fair"), &format!("import \"{}.fair\"", level + 1)));
    assert_eq!(folder.run(&["check", "1.fair", "data.csv"]).status, 0);
    assert!(folder.run(&["check", "0.fair", "data.csv"]).err.contains("imports are nested more than 64 levels"));
}

#[test]
fn size_of_a_policy() {
    let padded = |bytes: usize| format!("report rows{}", " ".repeat(bytes - 11));
    assert_eq!(values(&outcome(&padded(1 << 20), DATA), 0), [2.0]);
    assert_refused(&padded((1 << 20) + 1), DATA, "1 MiB");
}

#[test]
fn groups_times_strata() {
    let data =
        |rows: usize| (0..rows).fold("a,b\n".to_owned(), |data, row| data + &format!("{},{}\n", row / 10, row % 10));
    assert_eq!(values(&outcome("report rows(by a, agg count) per b", &data(100_000)), 0), [10_000.0; 10]);
    assert_refused("report rows(by a) per b", &data(100_001), "100,000 groups");
}

#[test]
fn neighbours() {
    assert!(values(&outcome("report consistency(k=1000)", DATA), 0)[0].is_nan());
    assert_refused("report consistency(k=1001)", DATA, "1 to 1,000");
}

#[test]
fn groups_are_counted_while_reading_and_only_where_a_rule_looks() {
    let ids = |rows: usize| (0..rows).fold("id\n".to_owned(), |data, row| data + &format!("{row}\n"));
    let folder = Folder::with(&[("a.csv", &ids(120_000)), ("b.csv", &(ids(999) + "\"open"))]);
    // The second file is broken, but the first is enough to refuse.
    let many = folder.run(&["check", "-e", "report rows(by id)", "a.csv", "b.csv", "--format", "json"]);
    assert!(many.out.contains("100,000 groups"), "{}", many.out);
    let few = folder.run(&[
        "check",
        "-e",
        "report rows, rows(by id, agg count) where id >= 20000",
        "a.csv",
        "--format",
        "json",
    ]);
    assert_eq!(values(&few.json(), 0), [100_000.0; 2]);
}
