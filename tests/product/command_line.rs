//! What scripts rely on: exit statuses, streams and colours.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Folder, repository, table, values};

const GATE: &str = "require demographic_parity(by sex) < 0.1";

fn unfair() -> String {
    table("sex,prediction", &[("F,0", 9), ("F,1", 1), ("M,1", 9), ("M,0", 1)])
}

#[test]
fn each_verdict_has_its_exit_status() {
    let fair = table("sex,prediction", &[("F,0", 5), ("F,1", 5), ("M,1", 5), ("M,0", 5)]);
    let folder =
        Folder::with(&[("fair.csv", &fair), ("unfair.csv", &unfair()), ("men.csv", "sex,prediction\nM,1\nM,0\n")]);
    let cases = [
        (GATE, "fair.csv", 0, "pass"),
        ("warn demographic_parity(by sex) < 0.1", "unfair.csv", 0, "none"),
        (GATE, "unfair.csv", 1, "fail"),
        (GATE, "absent.csv", 2, "error"),
        (GATE, "--no-such-option", 2, "error"),
        (GATE, "men.csv", 3, "undecided"),
    ];
    for (policy, data, status, verdict) in cases {
        let run = folder.run(&["check", "-e", policy, data, "--format", "json"]);
        assert_eq!((run.status, run.json()["verdict"].as_str()), (status, Some(verdict)));
        assert_eq!(folder.run(&["check", "-e", policy, data]).status, status);
    }
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let folder = Folder::with(&[("data.csv", &unfair())]);
    for format in ["text", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            folder.command(&["check", "-e", GATE, "data.csv", "--format", format]).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &[][..]));
    }
}

#[test]
fn colour_follows_the_terminal_and_the_environment() {
    let folder = Folder::with(&[("data.csv", &unfair())]);
    let has_colour = |variables: &[(&str, &str)]| {
        folder
            .command(&["check", "-e", GATE, "data.csv"])
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn data_can_come_from_standard_input() {
    let folder = Folder::with(&[]);
    let mut child =
        folder.command(&["check", "-e", GATE, "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(unfair().as_bytes()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
#[cfg(unix)]
fn a_report_does_not_replace_a_baseline_on_standard_input() {
    let folder = Folder::with(&[("new.csv", &unfair()), ("old.txt", &unfair())]);
    let policy = "require selection_rate >= baseline(selection_rate)";
    let status = |output: &str| {
        let mut command = folder.command(&["check", "-e", policy, "new.csv", "--baseline", "-", "--output", output]);
        command.stdin(std::fs::File::open(folder.path("old.txt")).unwrap()).output().unwrap().status.code()
    };
    assert_eq!((status("text=old.txt"), folder.read("old.txt")), (Some(2), unfair()));
    assert_eq!(status("json=report.json"), Some(0));
    assert!(folder.run(&["verify", "report.json"]).err.contains("the baseline came from standard input"));
}

#[test]
fn a_policy_may_have_a_byte_order_mark_and_windows_line_ends() {
    let policy = "\u{feff}# Parity.\r\ndata \"data.csv\";\r\nrequire demographic_parity(by sex)\r\n  < 0.1;\r\n";
    let folder = Folder::with(&[("model/gate.fair", policy), ("model/data.csv", &unfair())]);
    let outcome = folder.run(&["check", "model/gate.fair", "--format", "json"]).json();
    assert_eq!(values(&outcome, 0), [0.8]);
    assert_eq!(
        (&outcome["rules"][0]["name"], &outcome["rules"][0]["line"]),
        (&"demographic_parity(by sex) < 0.1".into(), &3.into())
    );
}

#[test]
fn options_settle_an_ambiguous_file() {
    let folder = Folder::with(&[("data.csv", "F;0\nM;1\nM;0\n")]);
    let run = folder.run(&[
        "check",
        "-e",
        GATE,
        "data.csv",
        "--delimiter",
        ";",
        "--columns",
        "sex,prediction",
        "--format",
        "json",
    ]);
    assert_eq!(values(&run.json(), 0), [0.5]);
}

#[test]
fn the_policy_in_the_readme_fails_on_opportunity_alone() {
    let run =
        Folder::with(&[]).run(&["check", repository("policies/adult.fair").to_str().unwrap(), "--format", "json"]);
    let verdicts: Vec<_> =
        run.json()["rules"].as_array().unwrap().iter().map(|rule| rule["verdict"].to_string()).collect();
    assert_eq!((run.status, verdicts.join(" ").as_str()), (1, "\"fail\" \"pass\" \"pass\" null"));
}
