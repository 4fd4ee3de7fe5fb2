//! `scan` and `repair`. benches/planted.py measures how often a scan is right.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{ADULT_ROLES, Folder, assert_near, repository, table, values};

/// Women are selected less by `gap` among nurses of 50 and over.
fn planted(gap: f64) -> String {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut row = |_| {
        let (sex, job, age) = (
            ["F", "M"][rng.random_range(0..2)],
            ["cook", "nurse", "clerk"][rng.random_range(0..3)],
            rng.random_range(20..60),
        );
        let chance = if sex == "F" && job == "nurse" && age >= 50 { 0.6 - gap } else { 0.6 };
        format!(
            "{sex},{job},{age},{},{}\n",
            ["NA", "1", "2"][rng.random_range(0..3)],
            u8::from(rng.random_bool(chance))
        )
    };
    "sex,job,age,noise,prediction\n".to_owned() + &(0..12_000).map(&mut row).collect::<String>()
}

#[test]
fn scan_finds_a_planted_segment_as_a_where_that_can_be_pasted() {
    let folder = Folder::with(&[
        ("fairness.fair", "require demographic_parity(by sex) < 0.1"),
        ("biased.csv", &planted(0.5)),
        ("fair.csv", &planted(0.0)),
    ]);
    let scan = folder.run(&["scan", "biased.csv", "--format", "json"]).json();
    let first = &scan["segments"][0];
    assert_eq!(first["where"], "job == \"nurse\" and age >= 50");
    let pasted = format!("report rows, demographic_parity(by sex) where {}", first["where"].as_str().unwrap());
    let claimed = ["rows", "gap"].map(|key| first[key].as_f64().unwrap());
    assert_near(
        &values(&folder.run(&["check", "-e", &pasted, "biased.csv", "--format", "json"]).json(), 0),
        &claimed,
        1e-9,
    );
    assert_eq!(folder.run(&["scan", "fair.csv", "--format", "json"]).json()["segments"].to_string(), "[]");
}

#[test]
fn scan_finds_proxies_and_thin_groups_in_training_data() {
    let lines = [("F,north,1,0", 95), ("M,north,1,1", 5), ("F,south,1,0", 5), ("M,south,1,1", 95)];
    let folder = Folder::with(&[
        ("fairness.fair", "require equal_opportunity(by sex) < 0.1"),
        ("train.csv", &table("sex,region,x,truth", &lines)),
    ]);
    let scan = folder.run(&["scan", "train.csv", "--format", "json"]).json();
    assert_eq!(
        (&scan["proxies"][0]["feature"], &scan["proxies"][0]["guessed"], &scan["proxies"][1]),
        (&"region".into(), &0.95.into(), &().into())
    );
    assert_eq!(
        (&scan["clusters"][0]["thin"][0]["rows"], &scan["clusters"][0]["thin"][0]["expected"]),
        (&5.into(), &50.into())
    );
    assert_eq!(
        (&scan["gaps"][0]["metric"], &scan["diagnostics"][0]["code"]),
        (&"base_rate(by sex)".into(), &"skipped".into())
    );
}

#[test]
fn scan_and_repair_repeat_for_a_seed_on_any_number_of_threads() {
    let folder =
        Folder::with_adult(&[("fairness.fair", &format!("{ADULT_ROLES}features age, occupation; report tpr(by sex)"))]);
    let scan = |threads: &str| {
        folder.run(&["scan", "adult.parquet", "--format", "json", "--segments", "5", "--threads", threads]).out
    };
    assert_eq!(scan("1"), scan("3"));
    let repair = |seed: &str, threads: &str| {
        assert_eq!(
            folder
                .run(&[
                    "repair",
                    "adult.parquet",
                    "--out",
                    "out.csv",
                    "--segments",
                    "5",
                    "--seed",
                    seed,
                    "--threads",
                    threads
                ])
                .status,
            0
        );
        folder.read("out.csv")
    };
    assert!(repair("1", "1") == repair("1", "3") && repair("1", "1") != repair("2", "1"));
}

const PROTECTED: &str = "protected sex; features x; report rows";

#[test]
fn resampling_evens_the_odds_where_they_differ_and_nowhere_else() {
    // Where x is 0 the odds are 1 for men and 1/3 for women. Where it is 9 they are equal.
    let data = table(
        "sex,x,truth",
        &[
            ("M,0,1", 2000),
            ("M,0,0", 2000),
            ("F,0,1", 1000),
            ("F,0,0", 3000),
            ("M,9,1", 100),
            ("M,9,0", 300),
            ("F,9,1", 100),
            ("F,9,0", 300),
        ],
    );
    let folder = Folder::with(&[("fairness.fair", PROTECTED), ("train.csv", &data)]);
    for (strength, favored_women) in [("1", 3000.0), ("0.5", 1732.0), ("0", 1000.0)] {
        assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.parquet", "--strength", strength]).status, 0);
        let counts =
            folder.run(&["check", "-e", "report rows(by x, sex, truth)", "out.parquet", "--format", "json"]).json();
        assert_near(&values(&counts, 0), &[3000.0, favored_women, 2000.0, 2000.0, 300.0, 100.0, 300.0, 100.0], 1e-3);
    }
}

#[test]
fn reweighing_makes_the_truth_independent_of_the_group() {
    let folder = Folder::with(&[("fairness.fair", "truth income; positive \">50K\"; protected sex; report rows")]);
    let train = repository("examples/adult_train.parquet");
    assert_eq!(
        folder.run(&["repair", train.to_str().unwrap(), "--out", "out.parquet", "--method", "reweigh"]).status,
        0
    );
    let outcome = folder
        .run(&["check", "-e", "report mean_of(fair_weight, by sex, income)", "out.parquet", "--format", "json"])
        .json();
    // AIF360's Reweighing on the same rows.
    assert_near(
        &values(&outcome, 0),
        &[0.8525062819796572, 2.1999658551748333, 1.093519284984871, 0.7876373846816078],
        1e-9,
    );
}

#[test]
fn repair_keeps_every_cell_as_it_was() {
    let data =
        ",sex,x,zip,code,list,truth\n0,F,1.50,02139,+49,\"1,5\",0\n1,M,2,10001,12e3,\"say \"\"3,4\"\"\",1\n2,M,,,,,0\n";
    let folder = Folder::with(&[("fairness.fair", PROTECTED), ("train.csv", data)]);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.csv", "--strength", "0"]).status, 0);
    assert_eq!(folder.read("out.csv"), data);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.parquet", "--strength", "0"]).status, 0);
    assert_eq!(folder.run(&["repair", "out.parquet", "--out", "again.csv", "--strength", "0"]).status, 0);
    assert_eq!(folder.read("again.csv"), data.replace("1.50", "1.5").replace("M,2,", "M,2.0,"));
}

#[test]
fn repair_never_writes_over_its_input() {
    let data = "sex,x,truth\nF,1,0\nM,1,1\n";
    let folder = Folder::with(&[("fairness.fair", PROTECTED), ("train.csv", data)]);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "./train.csv", "--method", "reweigh"]).status, 2);
    if cfg!(target_os = "linux") {
        let input = std::fs::File::open(folder.path("train.csv")).unwrap();
        assert_eq!(
            folder
                .command(&["repair", "-", "--out", "train.csv", "--method", "reweigh"])
                .stdin(input)
                .output()
                .unwrap()
                .status
                .code(),
            Some(2)
        );
    }
    assert_eq!(folder.read("train.csv"), data);
}

#[test]
fn scan_keeps_apart_the_gaps_of_rules_with_different_rows() {
    let data = table(
        "sex,area,prediction",
        &[("F,a,1", 20), ("F,a,0", 20), ("M,a,1", 20), ("M,a,0", 20), ("F,b,0", 40), ("M,b,1", 40)],
    );
    let policy =
        "report selection_rate(by sex) where area == \"a\"; report selection_rate(by sex, where area == \"b\")";
    let scan = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)])
        .run(&["scan", "data.csv", "--format", "json"])
        .json();
    let gaps = [0, 1]
        .map(|place| format!("{} {}", scan["gaps"][place]["metric"].as_str().unwrap(), scan["gaps"][place]["gap"]));
    assert_eq!(
        gaps,
        ["selection_rate(by sex, where area == \"a\") 0.0", "selection_rate(by sex, where area == \"b\") 1.0"]
    );
}

#[test]
fn scan_tells_long_numbers_apart() {
    let data = table("sex,day,prediction", &[("F,0,1", 2), ("F,20240101,1", 100), ("M,20240102,0", 100)]);
    let folder = Folder::with(&[("fairness.fair", "report selection_rate(by sex)"), ("data.csv", &data)]);
    assert_eq!(folder.run(&["scan", "data.csv", "--format", "json"]).json()["proxies"][0]["feature"], "day");
}

#[test]
fn scan_takes_a_policy_nested_to_the_limit() {
    let policy = format!("report tpr(by sex), {}tpr{}", ("-".repeat(126) + "(").repeat(62), ")".repeat(62));
    let folder =
        Folder::with(&[("fairness.fair", &policy), ("data.csv", "sex,x,truth,prediction\nF,1,1,1\nM,1,1,0\n")]);
    assert_eq!(folder.run(&["scan", "data.csv"]).status, 0);
}

#[test]
fn a_repaired_table_has_the_numbers_and_weights_of_its_source() {
    let data = "sex;x;pay;w;truth\nF;0,5;1.250;100;0\nM;1,5;2.000;100;1\nM;1;3.000;70;\n";
    let policy = "weight w; where truth is not missing; protected sex; features x; report rows";
    let folder = Folder::with(&[("fairness.fair", policy), ("train.csv", data)]);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.csv", "--method", "reweigh"]).status, 0);
    let sums = "report sum_of(x), sum_of(pay), sum_of(fair_weight, where truth is missing)";
    assert_eq!(
        values(&folder.run(&["check", "-e", sums, "out.csv", "--format", "json"]).json(), 0),
        [3.0, 6250.0, 70.0]
    );
}

#[test]
fn repair_raises_nobody_towards_the_rows_with_no_group() {
    let data =
        table("sex,x,truth", &[("F,1,1", 10), ("F,1,0", 30), ("M,1,1", 20), ("M,1,0", 20), (",1,1", 39), (",1,0", 1)]);
    let folder = Folder::with(&[("fairness.fair", PROTECTED), ("train.csv", &data)]);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.csv", "--format", "json"]).json()["reference"], "M");
}

#[test]
fn repair_does_not_drop_a_key_that_comes_late() {
    let padding = "x".repeat(1 << 19);
    let line = |sex: &str, more: &str| format!("{{\"sex\": \"{sex}\", \"x\": \"{padding}\", \"truth\": 1{more}}}\n");
    let data = line("F", "") + &line("M", "") + &line("M", ", \"late\": 1");
    let run = Folder::with(&[("fairness.fair", PROTECTED), ("train.jsonl", &data)]).run(&[
        "repair",
        "train.jsonl",
        "--out",
        "out.csv",
    ]);
    assert!(run.status == 2 && run.err.contains("`late`"), "{}", run.err);
}

#[test]
fn a_policys_own_names_do_not_change_what_scan_and_repair_count() {
    let data = table("sex,x,truth,prediction", &[("F,1,1,0", 10), ("F,2,0,1", 30), ("M,1,1,0", 30), ("M,2,0,0", 10)]);
    let policy = format!("{PROTECTED}; metric positives = tp + fp; let total = x + 1");
    let folder = Folder::with(&[("fairness.fair", &policy), ("train.csv", &data)]);
    assert_eq!(folder.run(&["scan", "train.csv"]).status, 0);
    assert_eq!(folder.run(&["repair", "train.csv", "--out", "out.csv", "--method", "reweigh"]).status, 0);
    let rates = ["check", "-e", "report base_rate(by sex, weight=fair_weight)", "out.csv", "--format", "json"];
    assert_near(&values(&folder.run(&rates).json(), 0), &[0.5, 0.5], 1e-12);
}

#[test]
fn scan_keeps_apart_the_gaps_of_two_predictions() {
    let data = table("sex,x,prediction,other", &[("F,1,1,0", 20), ("F,2,0,0", 20), ("M,1,1,1", 20), ("M,2,0,1", 20)]);
    let policy = "features x; report selection_rate(by sex), selection_rate(by sex, prediction=other)";
    let out = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]).run(&["scan", "data.csv"]).out;
    let (first, second) = out.split_once("selection_rate(by sex) (2)").unwrap();
    assert!(first.contains("0.500") && second.contains("1.000") && !second.contains("0.500"), "{out}");
}

#[test]
fn a_repaired_table_of_many_row_groups_has_every_row_once() {
    let data = table("sex,truth,x", &[("F,0,1", 500_000), ("F,1,2", 100_000), ("M,0,3", 300_000), ("M,1,4", 300_000)]);
    let folder = Folder::with(&[("fairness.fair", "protected sex; features x;"), ("train.csv", &data)]);
    for out in ["out.parquet", "out.csv"] {
        assert_eq!(folder.run(&["repair", "train.csv", "--method", "reweigh", "--out", out]).status, 0);
        let policy = "report rows(by x); report mean_of(fair_weight, by x)";
        let found = folder.run(&["check", "-e", policy, out, "--format", "json"]).json();
        assert_eq!(values(&found, 0), [5e5, 1e5, 3e5, 3e5]);
        assert_near(&values(&found, 1), &[0.8, 2.0, 4.0 / 3.0, 2.0 / 3.0], 1e-9);
    }
}

#[test]
fn similar_rows_are_found_among_numbers_of_any_size() {
    let data = table("sex,truth,x", &[("F,0,0", 20), ("M,1,0", 20), ("F,1,1e300", 15), ("M,0,1e300", 15)]);
    let folder = Folder::with(&[("fairness.fair", "protected sex; features x;"), ("train.csv", &data)]);
    let scan = folder.run(&["scan", "train.csv", "--format", "json"]).json();
    assert_eq!([&scan["clusters"][0]["rows"], &scan["clusters"][1]["rows"]], [40, 30]);
}

#[test]
fn reweighing_parquet_files_keeps_their_columns_whether_or_not_they_are_alike() {
    let folder = Folder::with(&[("fairness.fair", PROTECTED)]);
    let as_parquet = |path: &str, rows: &str| {
        folder.write("rows.csv", &format!("sex,x,truth\n{rows}"));
        assert_eq!(folder.run(&["repair", "rows.csv", "--out", path, "--strength", "0"]).status, 0);
    };
    let reweighed = |data: &str| {
        assert_eq!(folder.run(&["repair", data, "--out", "out.parquet", "--method", "reweigh"]).status, 0);
        assert_eq!(folder.run(&["repair", "out.parquet", "--out", "out.csv", "--strength", "0"]).status, 0);
        folder.read("out.csv")
    };
    for first in ["alike/a.parquet", "unlike/a.parquet", "keyed/year=1/a.parquet"] {
        as_parquet(first, "F,1,0\nF,2,0\nM,,1\nM,4,0\n");
    }
    as_parquet("alike/b.parquet", "F,5,0\nM,6,1\nF,7,1\nM,8,1\n");
    as_parquet("unlike/b.parquet", "F,5.5,0\nM,6,1\nF,7,1\nM,8,1\n");
    let expected =
        "sex,x,truth,fair_weight\nF,1,0,w\nF,2,0,w\nM,,1,w\nM,4,0,2.0\nF,5,0,w\nM,6,1,w\nF,7,1,2.0\nM,8,1,w\n";
    assert_eq!(reweighed("alike"), expected.replace(",w", &format!(",{}", 2.0 / 3.0)));
    assert!(reweighed("unlike").contains("\nM,4.0,0,2.0\nF,5.5,0,"));
    assert!(reweighed("keyed").starts_with("sex,x,truth,year,fair_weight\nF,1,0,1,"));
}

#[test]
fn scan_keeps_a_listed_number_that_differs_on_every_row() {
    let row = |i: usize| format!("{},{i},{}\n", ["F", "M"][i % 2], u8::from(i % 2 == 1 || i >= 1000));
    let folder =
        Folder::with(&[("data.csv", &(0..4000).fold("sex,income,prediction\n".to_owned(), |text, i| text + &row(i)))]);
    let scan = |features: &str| {
        let policy = format!("{features} require demographic_parity(by sex) < 0.1");
        folder.run(&["scan", "-e", &policy, "data.csv", "--format", "json"]).json()
    };
    assert_eq!(scan("features income;")["segments"][0]["gap"], 1.0);
    assert!(scan("")["diagnostics"].to_string().contains("`income` differs on every row"));
}

#[test]
fn the_overall_gap_of_a_scan_has_every_group() {
    let large: String = (0..40).map(|group| format!("g{group},1,1\ng{group},2,0\n").repeat(6)).collect();
    let data = table("g,x,prediction", &[("few,1,0", 9)]) + &large;
    let folder =
        Folder::with(&[("fairness.fair", "features x; require demographic_parity(by g) < 0.1"), ("a.csv", &data)]);
    let found = folder.run(&["scan", "a.csv", "--format", "json"]).json();
    let (large, all) = (&found["gaps"][0], &found["gaps_with_small_groups"][0]);
    assert_eq!((&large["gap"], &all["gap"], &all["low"]["group"]), (&0.0.into(), &0.5.into(), &"few".into()));
    let page = |least: &str| folder.run(&["scan", "a.csv", "--format", "markdown", "--min-cell", least]).out;
    assert!(page("9").contains("| few 0.000 |") && !page("10").contains("| few"), "{}", page("10"));
}
