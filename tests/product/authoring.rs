//! The commands that help to write a policy: init, validate, fmt, explain and completions.

use crate::support::{ADULT_ROLES, Folder, repository, table};

#[test]
fn init_fits_adult_and_leaves_the_positive_label_open() {
    let folder = Folder::with_adult(&[]);
    let said = folder.run(&["init", "adult.parquet"]).out;
    insta::assert_snapshot!(said + "\n" + &folder.read("fairness.fair"));
    assert_eq!((folder.run(&["check"]).status, folder.run(&["fmt", "--check"]).status), (1, 0));
}

#[test]
fn init_never_overwrites() {
    let folder = Folder::with_adult(&[("fairness.fair", "mine")]);
    assert_eq!((folder.run(&["init", "adult.parquet"]).status, folder.read("fairness.fair").as_str()), (2, "mine"));
}

#[test]
fn what_init_writes_runs_on_tables_of_many_shapes() {
    let rows = |header: &str, row: &dyn Fn(usize) -> String| {
        (0..200).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n")
    };
    let sex = |i: usize| ["F", "M"][i % 2];
    for data in [
        rows("id,Applicant Gender,y_true,y_pred,years-employed", &|i| {
            format!("{i},{},{},{},{}", sex(i), i / 2 % 2, i / 4 % 2, i % 9)
        }),
        rows("race_sex,sex² sex,sex-sex,sex_sex,prediction", &|i| format!("{0},{0},{0},{0},{1}", sex(i), i / 2 % 2)),
        rows("a`b,tolerance,prediction", &|i| format!("{0},{0},{1}", sex(i), i / 2 % 2)),
        rows("sex,probability", &|i| format!("{},0.{}", sex(i), i % 97)),
        rows("sex,target,prediction", &|i| format!("{},{}.5,{}.25", sex(i), i % 31, i % 29)),
        rows("sex,label,prediction", &|i| format!("{},{},0.{}", sex(i), i / 2 % 2, i % 97)),
        rows("region,prediction", &|i| {
            format!("{},\"{}\"", ["north", "south"][i % 2], ["say \"\"yes\"\"", "no"][i / 2 % 2])
        }),
        rows("sex,truth,prediction", &|i| format!("{},{},{}", sex(i), ["", "0", "1"][i % 3], i / 2 % 2)),
    ] {
        let folder = Folder::with(&[("data.csv", &data)]);
        assert_eq!(folder.run(&["init", "data.csv"]).status, 0);
        let run = folder.run(&["check"]);
        assert!(run.status != 2 && !run.out.contains("NO GATE"), "{}\n{}", folder.read("fairness.fair"), run.err);
    }
}

#[test]
fn init_does_not_guess_the_prediction() {
    let folder = Folder::with(&[("data.csv", &table("sex,hired,shortlisted", &[("F,0,1", 40), ("M,1,0", 40)]))]);
    assert!(folder.run(&["init", "data.csv"]).out.contains("the model's decision"));
    assert_eq!(folder.run(&["check"]).status, 2);
}

#[test]
fn init_fits_each_template_to_the_data() {
    let files = std::fs::read_dir(repository("policies")).unwrap().map(|entry| entry.unwrap().path());
    for template in files.filter(|path| !path.ends_with("adult.fair")) {
        let (name, text) =
            (template.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&template).unwrap());
        assert!(text.contains("not legal advice"), "{name}");
        let folder = Folder::with_adult(&[]);
        assert_eq!(folder.run(&["init", "adult.parquet", "--template", name, "--positive", ">50K"]).status, 0);
        assert!(folder.read("fairness.fair").ends_with(text.split("# --- Rules ---").nth(1).unwrap()), "{name}");
        assert_ne!(folder.run(&["check"]).status, 2, "{name}");
        assert_eq!(folder.run(&["fmt", "--check", template.to_str().unwrap()]).status, 0, "{name}");
    }
}

#[test]
fn validate_needs_no_data() {
    let folder = Folder::with(&[
        ("fairness.fair", "import \"limits.fair\"; require tpr(by sex) > least"),
        ("limits.fair", "let least = 0.5"),
        ("bad.fair", "report tprr"),
    ]);
    let status = |args: &[&str]| folder.run(&[&["validate"], args].concat()).status;
    assert_eq!(
        [status(&[]), status(&["fairness.fair", "limits.fair"]), status(&["fairness.fair", "bad.fair"])],
        [0, 0, 2]
    );
}

const UNTIDY: &str = "


#  Heading
truth   income;prediction predicted ;positive '>50K';;
   # About cost.
metric cost( miss=5 )=( miss*fn+fp )/total,within[ 0,1e1 ],lower is better   # after
;



group band=bins(age,[ -1,25 ]);
require  a :cost(miss = 2,by sex,prediction=score>=.5)- -1<5 and not(tpr>0.9)
      # inside
         per band where`marital_status`not in['x#;']because \"two  spaces\";
report -tpr ^-2,worst(
tpr,
   tnr
  ) # last";

#[test]
fn fmt_keeps_comments_and_meaning_and_is_idempotent() {
    let folder = Folder::with_adult(&[("fairness.fair", UNTIDY)]);
    let results = || {
        folder.run(&["check", "adult.parquet", "--format", "json"]).json()["rules"][1]["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|r| r["value"].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    let before = results();
    assert_eq!((folder.run(&["fmt", "--check"]).status, folder.read("fairness.fair").as_str()), (1, UNTIDY));
    assert_eq!(folder.run(&["fmt"]).status, 0);
    insta::assert_snapshot!(folder.read("fairness.fair"));
    assert_eq!((folder.run(&["fmt", "--check"]).status, results()), (0, before));
}

#[test]
fn fmt_leaves_a_file_with_a_syntax_error_alone() {
    let folder = Folder::with(&[("fairness.fair", "report   tpr(")]);
    assert_eq!((folder.run(&["fmt"]).status, folder.read("fairness.fair").as_str()), (2, "report   tpr("));
}

#[test]
fn explain_gives_each_rule_in_words_and_then_the_plan() {
    let policy = "let tolerance = 5%; where age >= 18;
# What errors cost on average.
metric cost = (5 * fn + fp) / total, lower is better;
require opportunity: equal_opportunity(by sex, having rows >= 30) < tolerance confidence 95% because \"The same chance.\";
warn cost(by race, sex) <= 0.6 or not accuracy between 0.8 and 0.9 where hours_per_week > 20;
report roc_auc(by sex, agg min), mean_of(age) per workclass;";
    insta::assert_snapshot!(
        Folder::with(&[("fairness.fair", &format!("{ADULT_ROLES}{policy}"))]).run(&["explain"]).out
    );
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::with(&[]).run(&["completions", "bash"]).out.contains("--min-cell"));
}

#[test]
fn init_lists_only_features_that_a_gate_takes() {
    let rows = (0..40).map(|row| {
        format!("r{},{},{},0.{row:02},{}\n", row / 2 % 2, ["F", "M"][row % 2], ["0", "1", "2+"][row % 3], row / 20)
    });
    let folder = Folder::with(&[(
        "data.csv",
        &rows.fold("race,sex,children,y_prob,y_pred\n".to_owned(), |text, row| text + &row),
    )]);
    assert_eq!(folder.run(&["init", "data.csv", "--template", "what-you-see-is-what-you-get"]).status, 0);
    assert!(folder.read("fairness.fair").contains("\nfeatures text(children);"));
    assert_eq!(folder.run(&["check"]).status, 1);
}

#[test]
fn init_reads_a_column_that_is_named_like_a_role_as_the_column() {
    let row = |i: usize| format!("{},{},0.{},{}\n", ["F", "M"][i % 2], 500 + i % 50, i % 7, u8::from(i % 7 > 3));
    let data = (0..200).fold("sex,score,p,prediction\n".to_owned(), |text, i| text + &row(i));
    let folder = Folder::with(&[("data.csv", &data)]);
    folder.run(&["init", "data.csv", "--score", "p"]);
    let found = folder.run(&["check", "--format", "json"]).json();
    let features = &found["rules"].as_array().unwrap().last().unwrap()["features"];
    assert_eq!((&features[0]["name"], &features[1]), (&"score".into(), &().into()), "{}", folder.read("fairness.fair"));
}

#[test]
fn explain_keeps_all_of_a_comment() {
    let policy = "# Paper: our audit manual\nmetric miss = fn / total; report miss";
    assert!(Folder::with(&[]).run(&["explain", "-e", policy]).out.contains("Paper: our audit manual"));
}
