//! Every policy in the docs and in policies/ runs.

use std::path::PathBuf;

use crate::support::{ADULT_ROLES, Folder, adult_outcome, assert_near, repository, values};

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

#[test]
fn policy_blocks_run() {
    let folder = Folder::with_adult(&[("shared.fair", "require parity: demographic_parity(by sex) < 0.2;")]);
    std::fs::copy(folder.path("adult.parquet"), folder.path("predictions.parquet")).unwrap();
    let mut blocks = 0;
    for page in files("docs", "md").into_iter().chain([repository("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for block in text.split("```fair\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let starts = |words: &[&str]| block.lines().any(|line| words.iter().any(|word| line.starts_with(word)));
            let roles = if starts(&["truth "]) { "" } else { ADULT_ROLES };
            let rule = if starts(&["require ", "warn ", "report "]) { "" } else { "report rows" };
            folder.write("fairness.fair", &format!("{roles}{block}{rule}"));
            let mut args = vec![if block.contains("flip_") { "validate" } else { "check" }];
            args.extend((args[0] == "check").then_some("predictions.parquet"));
            args.extend(
                block.contains("baseline(").then_some(["--baseline", "resampled.parquet"]).into_iter().flatten(),
            );
            let run = folder.run(&args);
            assert_ne!(run.status, 2, "{}:\n{block}\n{}", page.display(), run.err);
            blocks += 1;
        }
    }
    assert!(blocks >= 5, "only {blocks} blocks were found");
}

#[test]
fn the_metrics_of_other_tools_give_their_values() {
    let page = std::fs::read_to_string(repository("docs/other-tools.md")).unwrap();
    let tables = page.split("| Theirs | fairpolicy | On Adult |\n").skip(1);
    let lines = tables.flat_map(|table| table.lines().skip(1).take_while(|line| line.starts_with('|')));
    let rows: Vec<Vec<&str>> = lines.map(|line| line.split('|').map(str::trim).collect()).collect();
    let outcome = adult_outcome(
        &rows.iter().map(|cells| format!("report {};\n", cells[2].trim_matches('`'))).collect::<String>(),
    );
    assert!(rows.len() > 50, "only {} rows were found", rows.len());
    for (rule, cells) in rows.iter().enumerate() {
        let (found, theirs): (_, Vec<f64>) =
            (values(&outcome, rule), cells[3].split_terminator(", ").map(|value| value.parse().unwrap()).collect());
        let agrees = found.len() == theirs.len() && found.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 5.1e-5);
        assert!(agrees || theirs.is_empty(), "{cells:?} gives {found:?}");
    }
}

#[test]
fn templates_run_without_a_warning() {
    for template in files("policies", "fair") {
        let run = Folder::with(&[]).run(&["check", template.to_str().unwrap(), "--format", "json"]);
        assert_eq!(run.json()["diagnostics"].to_string(), "[]", "{}", template.display());
    }
}

#[test]
fn the_graded_metrics_of_yardstick_give_the_values_in_their_comments() {
    let page = std::fs::read_to_string(repository("docs/other-tools.md")).unwrap();
    let block = page
        .split("```")
        .find_map(|block| block.strip_prefix("fair\n").filter(|block| block.contains("hand_till")))
        .unwrap();
    let outcome =
        Folder::with_adult(&[("fairness.fair", block)]).run(&["check", "adult.parquet", "--format", "json"]).json();
    let stated = block
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| line.rsplit(": ").next().unwrap().parse().unwrap());
    assert_near(&[0, 1, 2].map(|rule| values(&outcome, rule)[0]), &stated.collect::<Vec<f64>>(), 2e-4);
}
