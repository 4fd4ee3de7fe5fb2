//! What a report records of its inputs, and `verify`.

use crate::formats::{GATE, gap};
use crate::support::{Folder, repository};

#[test]
fn kept_reports_name_their_files_by_hash() {
    let folder = Folder::with(&[("fairness.fair", "\u{feff}report rows"), ("data.csv", "x\n1\n")]);
    folder.run(&[
        "check",
        "data.csv",
        "--as-of",
        "2027-01-01",
        "--seed",
        "77",
        "--output",
        "json=a",
        "--output",
        "html=b",
        "--output",
        "markdown=c",
    ]);
    // From sha256sum.
    for wanted in [
        "cec567e319431073cd5385c09ba0902abd887aa5097af320bacc7ca66eb81158",
        "daff832f802000e645771a60983c76c963f6ee602a6230e45237bd360e91cc1a",
        "2027-01-01",
        "77",
    ] {
        assert!(["a", "b", "c"].iter().all(|report| folder.read(report).contains(wanted)), "{wanted}");
    }
}

#[test]
fn verify_says_what_differs() {
    let folder = Folder::with(&[("fairness.fair", GATE), ("data.csv", &gap())]);
    folder.run(&["check", "data.csv", "--output", "json=report.json"]);
    assert_eq!(folder.run(&["verify", "report.json"]).status, 0);

    folder.write("forged.json", &folder.read("report.json").replace("\"fail\"", "\"pass\""));
    let forged = folder.run(&["verify", "forged.json"]);
    assert!(
        forged.status == 1 && forged.out.contains("verdict: the report has \"pass\", and now it is \"fail\""),
        "{}",
        forged.out
    );

    let mut gutted: serde_json::Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    gutted["rules"] = serde_json::json!([{}]);
    folder.write("gutted.json", &gutted.to_string());
    assert_eq!(folder.run(&["verify", "gutted.json"]).status, 1);

    std::fs::rename(folder.path("data.csv"), folder.path("moved.csv")).unwrap();
    assert_eq!(folder.run(&["verify", "report.json"]).status, 2);
    assert_eq!(folder.run(&["verify", "report.json", "moved.csv"]).status, 0);

    folder.write("data.csv", &(gap() + "b,1\n"));
    let changed = folder.run(&["verify", "report.json"]);
    assert!(
        changed.status == 1
            && changed.out.contains("data data.csv: it now has SHA-256")
            && changed.out.contains("the report has 0.25"),
        "{}",
        changed.out
    );
}

#[test]
fn a_stored_report_of_schema_1_still_verifies() {
    let run =
        Folder::with_adult(&[]).run(&["verify", repository("tests/stored/report-schema-1.json").to_str().unwrap()]);
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
}

#[test]
fn verify_sees_a_renamed_rule_and_a_dropped_reason() {
    let policy = "require parity: demographic_parity(by g) < 0.1 because \"Why.\"";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", "g,prediction\na,1\nb,0\n")]);
    folder.run(&["check", "data.csv", "--output", "json=report.json"]);
    for (old, new) in [("\"name\": \"parity\"", "\"name\": \"profiles\""), ("\"because\": \"Why.\",", "")] {
        folder.write("edited.json", &folder.read("report.json").replace(old, new));
        assert_eq!(folder.run(&["verify", "edited.json"]).status, 1, "{new}");
    }
}

#[test]
fn verify_sees_a_dropped_note_and_altered_wording_in_a_report_of_this_version() {
    let policy = "let limit = 0.1; require demographic_parity(by g) < limit";
    let folder = Folder::with(&[("fairness.fair", policy), ("data.csv", "g,prediction\na,1\nA,1\nb,0\n")]);
    folder.run(&["check", "data.csv", "--output", "json=report.json"]);
    for path in ["/diagnostics", "/definitions/0/text", "/rules/0/meaning", "/rules/0/notes"] {
        let mut report: serde_json::Value = serde_json::from_str(&folder.read("report.json")).unwrap();
        *report.pointer_mut(path).unwrap() = serde_json::json!([]);
        for (version, status) in [(env!("CARGO_PKG_VERSION"), 1), ("0.1.0", 0)] {
            report["evidence"]["version"] = version.into();
            folder.write("edited.json", &report.to_string());
            assert_eq!(folder.run(&["verify", "edited.json"]).status, status, "{path} {version}");
        }
    }
}

#[test]
fn a_report_with_warnings_verifies_after_its_files_are_renamed() {
    let (policy, data) = ("where x > 0; report rows - baseline(rows)", "x,y\n1,1\n,2\n");
    let folder =
        Folder::with(&[("a.fair", policy), ("z.fair", policy), ("a.csv", data), ("new.csv", data), ("old.csv", data)]);
    folder.run(&["check", "a.fair", "a.csv", "--baseline", "a.csv", "--output", "json=report.json"]);
    assert!(folder.read("report.json").contains("missing-in-where"));
    assert_eq!(folder.run(&["verify", "report.json", "z.fair", "new.csv", "--baseline", "old.csv"]).status, 0);
}
