//! The report formats, and the files that they are written to.

use crate::support::{ADULT_ROLES, Folder, table};

const PASSED_ON: [&str; 5] = ["markdown", "html", "junit", "sarif", "github"];
pub const GATE: &str = "require parity: demographic_parity(by g) < 0.1;";

pub fn gap() -> String {
    table("g,prediction", &[("a,1", 20), ("a,0", 20), ("b,1", 10), ("b,0", 30)])
}

fn printed(folder: &Folder, format: &str, options: &[&str]) -> String {
    let run = folder.run(&[&["check", "data.csv", "--format", format, "--as-of", "2027-01-01"], options].concat());
    assert!(run.status != 2, "{}{}", run.out, run.err);
    run.out
}

#[test]
fn each_format_on_adult() {
    let policy = "# The cost of errors, with a miss as bad as five false alarms.
metric cost = (5 * fn + fp) / total, lower is better;
require opportunity: equal_opportunity(by sex) < 0.05 confidence 95% because \"The same chance.\";
require impact: impact_ratio(by race, having share >= 2%) >= 0.8;
require useful: accuracy > 0.8;
warn cost(by sex) < 0.5;
waive impact until 2027-06-30 because \"Retraining is scheduled.\";\n";
    let folder = Folder::with_adult(&[("fairness.fair", &format!("{ADULT_ROLES}{policy}"))]);
    for format in ["markdown", "junit", "github"] {
        let run = folder.run(&["check", "adult.parquet", "--format", format, "--as-of", "2027-01-01"]);
        assert_eq!(run.status, 3);
        insta::assert_snapshot!(format, run.out.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    }
}

#[test]
fn labels_and_policy_text_stay_text() {
    let labels = [
        "<script>alert(1)</script>",
        "a|b",
        "::error::x",
        "]]>",
        "two\n::warning::lines",
        "\u{1b}[31mred",
        "[link](http://example.com)",
        "##[error]x",
    ];
    let lines: String = labels.iter().map(|label| format!("\"{label}\",0\n").repeat(6)).collect();
    let policy =
        "# </pre><script>\u{1b}[2J\nrequire selection_rate(by g) > 0.5 because \"<b>|\\n::error::y ]]> \u{1b}[0m\";";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", &format!("g,prediction\n{lines}fine,1\n"))]);
    for format in PASSED_ON.into_iter().chain(["text"]) {
        let out = printed(&folder, format, &[]);
        assert!(out.contains("alert(1)") && !out.contains('\u{1b}') && !out.contains("##["), "{format}: {out}");
        let commands = out.lines().filter(|line| line.trim_start().starts_with("::")).count();
        assert_eq!(commands, usize::from(format == "github"), "{format}: {out}");
        let prose: String = out.lines().filter(|line| format != "markdown" || !line.starts_with("    ")).collect();
        if ["html", "junit", "markdown"].contains(&format) {
            assert!(!prose.contains("<script") && !prose.contains("]]>") && !prose.contains("<b>|"), "{format}: {out}");
        }
    }
    let markdown = printed(&folder, "markdown", &[]);
    assert!(
        markdown.contains("| a\\|b |") && !markdown.contains("[link](") && !markdown.contains("http://"),
        "{markdown}"
    );
}

#[test]
fn the_values_of_tiny_groups_are_hidden_from_what_is_passed_on() {
    // The tiny group's rate is 0.333, its gap to the best 0.467, and its ratio 0.417.
    let data = table(
        "g,prediction",
        &[("large,1", 80), ("large,0", 20), ("other,1", 70), ("other,0", 30), ("tiny,1", 1), ("tiny,0", 2)],
    );
    let policy =
        "require selection_rate(by g) > 0.5; require demographic_parity(by g) < 0.1; require impact_ratio(by g) > 0.8;
                  require selection_rate(where g == \"tiny\") > 0.5; report selection_rate per g;";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]);
    let tells = |out: &str| ["0.333", "0.467", "0.417", "cx=\"41.7%\""].iter().any(|value| out.contains(value));
    for format in PASSED_ON {
        let out = printed(&folder, format, &[]);
        assert!(!tells(&out) && out.contains("hidden") && out.to_lowercase().contains("fail"), "{format}: {out}");
        assert!(tells(&printed(&folder, format, &["--min-cell", "3"])), "{format}");
    }
    assert!(printed(&folder, "markdown", &[]).contains("| large | 0.800 |"));
    assert!(tells(&printed(&folder, "text", &[])) && tells(&printed(&folder, "json", &[])));
}

#[test]
fn one_run_writes_every_format_and_keeps_its_status() {
    let folder = Folder::with(&[("fairness.fair", GATE), ("data.csv", &gap())]);
    let formats = ["text", "json", "markdown", "html", "junit", "sarif", "github"];
    let outputs = formats.map(|format| format!("--output={format}=out/{format}"));
    let run = folder.run(&[&["check", "data.csv"], &outputs.each_ref().map(String::as_str)[..]].concat());
    assert_eq!((run.status, folder.read("out/text")), (1, run.out));
    assert!(formats.iter().all(|format| folder.read(&format!("out/{format}")).contains("parity")));
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), formats.len());
}

#[test]
fn a_report_is_never_written_over_an_input() {
    let files = [
        ("gate", "report rows"),
        ("fairness.fair", "import \"gate\"; data \"runs/*.txt\";"),
        ("runs/a.txt", "x\n1\n"),
        ("more/b", "x\n1\n"),
    ];
    let folder = Folder::with(&files);
    for args in [
        &["json=gate"][..],
        &["json=runs/../runs/a.txt"],
        &["json=runs/new.txt"],
        &["json=more/b", "more"],
        &["json=a", "--output", "html=./a"],
    ] {
        assert_eq!(folder.run(&[&["check", "--output"], args].concat()).status, 2, "{args:?}");
    }
    assert!(files.iter().all(|(name, text)| folder.read(name) == *text));
}

#[test]
fn a_run_that_fails_replaces_an_old_report() {
    let folder = Folder::with(&[("fairness.fair", GATE), ("report.html", "PASS")]);
    assert_eq!(folder.run(&["check", "absent.csv", "--output", "html=report.html"]).status, 2);
    assert!(
        folder.read("report.html").contains("Fairness check: ERROR")
            && folder.read("report.html").contains("absent.csv")
    );
}

#[test]
fn a_tiny_group_of_the_baseline_is_hidden_too() {
    let policy = "report baseline(mean_of(pay, by g)); require mean_of(pay, by g) > baseline(mean_of(pay, by g))";
    let [old, new] =
        [1, 9].map(|rows| table("g,pay", &[("large,10", 20), (if rows == 1 { "tiny,777" } else { "tiny,5" }, rows)]));
    let folder = Folder::with(&[("fairness.fair", policy), ("old.csv", &old), ("data.csv", &new)]);
    assert!(printed(&folder, "text", &["--baseline", "old.csv"]).contains(" 777 "));
    for format in PASSED_ON {
        assert!(
            !printed(&folder, format, &["--baseline", "old.csv"])
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == "777"),
            "{format}"
        );
    }
}

#[test]
fn a_report_never_replaces_the_data_of_a_policy_with_a_typo() {
    let folder = Folder::with(&[("fairness.fair", "dat \"rows.json\"; report rows"), ("rows.json", "{\"x\": 1}")]);
    assert_eq!(folder.run(&["check", "--output", "json=rows.json"]).status, 2);
    assert_eq!(folder.read("rows.json"), "{\"x\": 1}");
}

#[test]
fn results_are_named_for_what_was_computed() {
    let policy = "group x = x < 3; set both = tpr - fpr, tpr(where x); report both(by g); report rows(by x, `x`)";
    let found = crate::support::outcome(policy, "g,x,truth,prediction\na,1,1,1\n");
    assert_eq!(found["rules"][0]["expressions"], serde_json::json!(["(tpr - fpr) by g", "tpr(where x, by g)"]));
    assert_eq!(found["rules"][1]["results"][0]["group"], serde_json::json!({"x": "true", "`x`": "1"}));
}

#[test]
fn no_note_tells_the_rates_of_a_tiny_group() {
    let data = table("g,truth,prediction", &[("large,1,1", 80), ("large,0,0", 20), ("tiny,1,1", 1), ("tiny,0,0", 3)]);
    let policy = "require demographic_parity(by g) < 0.05; require equalized_odds(by g) < 0.05";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]);
    assert!(printed(&folder, "markdown", &["--min-cell", "4"]).contains("0.250 for tiny"));
    PASSED_ON.iter().for_each(|format| assert!(!printed(&folder, format, &[]).contains("0.250"), "{format}"));
    let compared = folder.run(&["compare", "data.csv", "data.csv", "--format", "markdown"]).out;
    assert!(compared.contains("0.800") && !compared.contains("0.250"), "{compared}");
}

#[test]
fn hiding_a_group_keeps_the_reason_for_a_verdict() {
    let data = table("site,g,x", &[("a,large,1", 40), ("a,tiny,1", 3), ("b,large,1", 2)]);
    let policy = "require mean_of(x, by g, having rows >= 3) > 0 per site";
    let out = printed(&Folder::with(&[("fairness.fair", policy), ("data.csv", &data)]), "markdown", &[]);
    assert!(out.contains("No group is left to measure") && out.contains("are hidden"), "{out}");
}

#[test]
fn a_long_list_of_exclusions_is_cut_with_its_count() {
    let data = (0..100).fold(table("g", &[("large", 9)]), |text, group| text + &format!("g{group}\n"));
    let folder = Folder::with(&[("fairness.fair", "report rows(by g, having rows >= 5)"), ("data.csv", &data)]);
    let out = printed(&folder, "markdown", &[]);
    assert_eq!(out.matches("| g = g").count(), 60, "{out}");
    assert!(out.contains("| 40 more, listed in the JSON report | 40 |"), "{out}");
}

fn shown(policy: &str, data: &str, format: &str) -> String {
    printed(&Folder::with(&[("fairness.fair", policy), ("data.csv", data)]), format, &[])
}

#[test]
fn an_annotation_names_the_failing_group_however_many_are_undefined() {
    let undefined: String = (0..12).map(|group| format!("g{group},0,0\n").repeat(5)).collect();
    let data = table("g,truth,prediction", &[("y,1,1", 9), ("z,1,0", 9)]) + &undefined;
    for format in ["github", "junit", "sarif"] {
        let out = shown("require tpr(by g) >= 0.8", &data, format);
        assert!(out.contains("g = z: tpr(by g) = 0.000") && out.contains("and 3 more"), "{out}");
    }
}

#[test]
fn a_tiny_group_hides_the_impact_ratios_of_others_only_if_it_is_the_best_off() {
    for (tiny, is_shown) in [("c,0", true), ("c,1", false)] {
        let data = table("g,prediction", &[("a,1", 80), ("a,0", 20), ("b,1", 50), ("b,0", 50), (tiny, 3)]);
        let out = shown("require impact_ratio(by g) >= 0.8", &data, "markdown");
        assert_eq!((out.contains("| b | 0.625 |"), out.contains("| b | hidden |")), (is_shown, !is_shown), "{out}");
        assert!(out.contains("| c | hidden |"), "{out}");
    }
}

#[test]
fn a_long_table_keeps_its_extremes_among_hidden_groups() {
    let lines = (0..70).map(|group| format!("tiny{group},0,1\nlarge{group},1,{}\nlarge{group},0,100\n", group + 10));
    let data = "g,prediction,n\n".to_owned() + &lines.collect::<String>();
    let out = shown("frequency n; require demographic_parity(by g) < 0.05", &data, "markdown");
    assert!(out.contains("| large0 |") && out.contains("| large69 |"), "{out}");
}

#[test]
fn the_worst_of_many_failing_strata_is_drawn() {
    let lines = (10..25).map(|site| format!("s{site},a,1,50\ns{site},b,1,50\ns{site},b,0,{site}\n"));
    let data = "site,g,prediction,n\n".to_owned() + &lines.collect::<String>();
    let out = shown("frequency n; require demographic_parity(by g) < 0.05 per site", &data, "markdown");
    assert!(out.contains("behind it, for site = s24") && out.contains("groups of 3 more cases"), "{out}");
}

#[test]
fn a_table_shows_what_decided_its_verdict() {
    let data = "g,truth,prediction,n\na,1,1,8000\na,1,0,2000\nb,1,1,7499\nb,1,0,2501\n";
    let out = shown("frequency n; require demographic_parity(by g) <= 0.05", data, "markdown");
    assert!(out.contains("| a | 0.8000 |") && out.contains("| b | 0.7499 |"), "{out}");
    // Wilson's interval for 7,499 of 10,000.
    let out =
        shown("frequency n; require accuracy > 0.1 and selection_rate(by g) >= 0.75 confidence 95%", data, "text");
    assert!(out.contains("0.7499 (95%: 0.741 to 0.758)"), "{out}");
}

#[test]
fn no_interval_tells_of_a_tiny_group() {
    let lines = [0, 1].map(|hits| {
        let rows = [("a,1", 80), ("a,0", 20), ("b,1", 70), ("b,0", 30), ("c,1", hits), ("c,0", 4 - hits)];
        let out = shown("require impact_ratio(by g) >= 0.8 confidence 95%", &table("g,prediction", &rows), "markdown");
        assert!(out.contains("| b | 0.875 |  |") && !out.contains("would decide"), "{out}");
        out.lines().find(|line| line.starts_with("| b |")).map(str::to_owned)
    });
    assert_eq!(lines[0], lines[1]);
}
