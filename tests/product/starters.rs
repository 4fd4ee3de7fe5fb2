//! `init` and the templates choose for the user, so a plainly unfair model must not pass what they write.

use crate::support::{Folder, table};

fn started(data: &str, options: &[&str]) -> Folder {
    let folder = Folder::with(&[("data.csv", data)]);
    assert_eq!(folder.run(&[&["init", "data.csv"], options].concat()).status, 0);
    folder
}

#[test]
fn no_template_takes_a_declined_application_for_a_missing_decision() {
    let lines = ["Male,White,30,0.6,Approved", "Male,Black,70,0.4,Approved", "Female,White,70,0.4,Declined"];
    let data = table("sex,race,age,score,y_pred", &lines.map(|line| (line, 40)));
    for template in ["fair-lending", "four-fifths"] {
        assert_eq!(started(&data, &["--template", template, "--positive", "Approved"]).run(&["check"]).status, 1);
    }
}

#[test]
fn the_four_fifths_template_compares_a_race_that_is_a_small_share_of_many_rows() {
    for (rejected, status) in [(29, 0), (30, 1)] {
        let lines = ["M,White,1", "M,White,0", "F,Asian,1", "F,Asian,0"].map(|line| (line, 1000));
        let data = table("sex,race,y_pred", &[&lines[..], &[("F,Black,0", rejected)]].concat());
        assert_eq!(started(&data, &["--template", "four-fifths"]).run(&["check"]).status, status);
    }
}

#[test]
fn init_gates_each_protected_column_or_says_why_not() {
    let data = |column: &str, labels: usize| {
        let row = |i: usize| format!("{},g{},{},{}\n", ["F", "M"][i / labels % 2], i % labels, i % 7, i % labels % 2);
        (0..labels * 20).fold(format!("sex,{column},x,y_pred\n"), |text, i| text + &row(i))
    };
    for (column, labels) in [("applicantRace", 2), ("is_female", 2), ("National Origin", 4), ("RACE1", 22)] {
        let folder = started(&data(column, labels), &[]);
        assert_eq!(folder.run(&["check"]).status, 1, "{column}");
        assert!(folder.read("fairness.fair").contains("\nfeatures x;"), "{column}");
    }
    for (labels, why) in [(1, "how to compare groups by `race`"), (150, "how to group the many values of `race`")] {
        let policy = started(&data("race", labels), &[]).read("fairness.fair");
        assert!(policy.contains(&format!("CHOOSE: {why}")) && policy.contains("\nfeatures x;"), "{policy}");
    }
    assert_eq!(started(&data("age_group", 2), &[]).run(&["check"]).status, 1);
}

#[test]
fn init_gates_every_candidate_if_it_knows_no_protected_column() {
    let data = table("vehicle_age,Geschlecht,prediction", &["1,w,0", "1,m,1", "2,w,0", "2,m,1"].map(|line| (line, 9)));
    assert_eq!(started(&data, &[]).run(&["check"]).status, 1);
}

#[test]
fn rows_without_a_truth_still_count_towards_parity() {
    // Among those with a truth, both sexes are selected at 8 in 9. In all, it is 80% and 16%.
    let men = [("M,W,1,1", 40), ("M,B,0,1", 40), ("M,W,0,0", 5), ("M,B,1,0", 5), ("M,W,,0", 10)];
    let women = [("F,W,1,1", 8), ("F,B,0,1", 8), ("F,W,0,0", 1), ("F,B,1,0", 1), ("F,W,,0", 82)];
    let data = table("sex,race,truth,prediction", &[men, women].concat());
    let verdicts = |options: &[&str]| {
        let found = started(&data, options).run(&["check", "--format", "json"]).json();
        Vec::from_iter(
            found["rules"].as_array().unwrap().iter().map(|rule| format!("{} {}", rule["name"], rule["verdict"])),
        )
    };
    assert_eq!(verdicts(&["--template", "four-fifths"])[0], r#""four_fifths_by_sex" "fail""#);
    let by_sex = [r#""opportunity_by_sex" "pass""#, r#""false_positives_by_sex" "pass""#, r#""parity_by_sex" "fail""#];
    assert_eq!(verdicts(&[])[..3], by_sex);
}

#[test]
fn rules_leave_out_rows_without_a_truth_while_the_positive_label_is_open() {
    let data = "sex,race,age,score,truth,prediction\nF,W,30,0.2,no,no\nM,B,70,0.8,yes,yes\nM,B,70,0.8,,yes\n";
    let folder = started(data, &["--template", "clinical-risk"]);
    folder.write("fairness.fair", &folder.read("fairness.fair").replace("classes \"no\", \"yes\"", "positive \"yes\""));
    assert_eq!(folder.run(&["check"]).status, 3);
}

#[test]
fn the_first_rules_catch_errors_in_either_direction() {
    let flags = table("race,truth,prediction", &["W,1,1", "B,1,1", "W,0,0", "B,0,1"].map(|line| (line, 9)));
    let amounts = table(
        "sex,truth,prediction",
        &["M,10.5,18.5", "M,20.5,28.5", "F,10.5,2.5", "F,20.5,12.5"].map(|line| (line, 9)),
    );
    assert_eq!([flags, amounts].map(|data| started(&data, &[]).run(&["check"]).status), [1, 1]);
}

#[test]
fn a_template_takes_no_column_for_race_unless_it_is_plain_which() {
    let data = table("sex,race_Asian,race_Black,y_pred", &["F,1,0,1", "M,0,0,1", "F,0,1,0"].map(|line| (line, 9)));
    let folder = started(&data, &["--template", "four-fifths"]);
    assert!(
        folder.read("fairness.fair").contains("Candidates: `race_Asian` and `race_Black`.\n# group race = COLUMN;")
    );
    assert_eq!(folder.run(&["check"]).status, 2);
    for data in ["sex,is_hispanic,y_pred\nF,1,1\nM,0,0\n", "sex,race_share,y_pred\nF,0.1,1\nM,0.5,0\n"] {
        assert!(started(data, &["--template", "four-fifths"]).read("fairness.fair").contains("# group race = COLUMN;"));
    }
}

#[test]
fn what_init_leaves_open_shows_in_each_check_until_it_is_settled() {
    let data = table("gender,race,ethnicity,sample_weight,truth,denied", &[("F,W,H,1,0,1", 9), ("M,B,N,2,1,0", 9)]);
    let folder = started(&data, &["--template", "four-fifths", "--prediction", "denied"]);
    let policy = folder.read("fairness.fair");
    for asked in
        ["# weight sample_weight;", "as `denied` suggests", "rules for `ethnicity`, which", "\ngroup sex = gender;"]
    {
        assert!(policy.contains(asked), "{policy}");
    }
    let said = || folder.run(&["check", "--format", "github"]).out;
    assert!(said().contains("the policy leaves 3 choices open") && !policy.contains("\nfeatures"));
    folder.write("fairness.fair", &policy.replace("CHOOSE", "Chosen"));
    assert!(!said().contains("open"));
}

#[test]
fn init_writes_only_what_the_table_calls_for() {
    let (plain, scored) = ("sex,job,y_pred\nF,a1,1\nM,b2,0\n", "sex,x,probability\nF,1,0.2\nM,2,0.7\n");
    let (four_fifths, hot) =
        (&["--template", "four-fifths"][..], "sex,race_a,race_b,religion,y_pred\nF,1,0,x,1\nM,0,1,y,0\n");
    for (data, options, wanted, unwanted) in [
        (plain, &[][..], "\nprediction y_pred;", "by job"),
        (plain, &[], "\nfeatures job;", "whether `"),
        (scored, &[], "# prediction score >= 0.5;", "consistency"),
        (scored, &[], "require scoring_by_sex", "# prediction COLUMN;"),
        ("sex,y_pred,probability\nF,1,0.2\nM,0,0.7\n", &[], "require parity_by_sex", "consistency"),
        ("sex,x\nF,1\nM,2\n", &[], "# prediction COLUMN;", "score >= 0.5"),
        ("sex,outcome_seen,y_pred\nF,no,no\nM,yes,yes\n", &[], "whether `outcome_seen` is what", "whether `y_pred`"),
        ("sex,y_pred\nF,no\nM,no\n", &[], "# positive \"no\";", "\nclasses"),
        (hot, four_fifths, "rules for `religion`, which", "group sex"),
        ("sex,race,y_pred\nF,a,1\nM,b,0\n", &["--template", "nyc-local-law-144"], "# Not yet", "\nreport scoring"),
    ] {
        let policy = started(data, options).read("fairness.fair");
        assert!(policy.contains(wanted) && !policy.contains(unwanted), "{wanted}, and not {unwanted}:\n{policy}");
    }
}
