//! What the library's outcome holds for the reports to draw on.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray};
use fairpolicy::data::Source;
use fairpolicy::model::Model;
use fairpolicy::outcome::{Breakdown, Family, Reduction, ShownRow, Treatment};
use fairpolicy::{Outcome, Policy, Settings};

use crate::echo::Echo;
use crate::support::{Folder, assert_said, outcome, table};

const DATA: &str =
    "g,x,job,score,truth,prediction\na,1,cook,0.1,1,1\na,2,cook,0.2,0,1\nb,4,cook,0.9,1,0\nb,8,,0.3,0,1\n";

fn judged(policy: &str, data: &str, settings: &Settings) -> Outcome {
    let lines: Vec<Vec<&str>> = data.lines().map(|line| line.split(',').collect()).collect();
    let column = |place: usize| {
        let cells = StringArray::from_iter_values(lines[1..].iter().map(|line| line[place]));
        (lines[0][place], Arc::new(cells) as ArrayRef)
    };
    let batch = RecordBatch::try_from_iter((0..lines[0].len()).map(column)).unwrap();
    let source = Source::from_batches(RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap();
    let model = policy.contains("flip=").then_some(&Echo as &dyn Model);
    Policy::from_text(policy).check(&source, None, model, settings).unwrap()
}

fn breakdowns(rule: &str) -> Vec<Breakdown> {
    judged(rule, DATA, &Settings::default()).rules.remove(0).breakdowns
}

#[test]
fn each_expression_has_a_family() {
    for (expression, family) in [
        ("accuracy", Family::Overall),
        ("accuracy(by g)", Family::Groups),
        ("accuracy(by g, agg min)", Family::Gap),
        ("z_score(by g)", Family::Gap),
        ("consistency(k=1, by g, agg range)", Family::Gap),
        ("consistency(k=1, by g, agg min)", Family::Individual("consistency")),
        ("flip_rate(flip=g)", Family::Individual("flip_rate")),
        ("lipschitz_consistency", Family::Individual("lipschitz_consistency")),
    ] {
        let found = judged(&format!("features x; report {expression}"), DATA, &Settings::default());
        assert_eq!(found.rules[0].results[0].family, family, "{expression}");
    }
}

#[test]
fn only_a_ratio_of_named_counts_is_shown_as_a_fraction() {
    let fraction = |body: &str| {
        let definitions = "metric twice = 2 * tp; metric heads = rows;";
        breakdowns(&format!("{definitions} metric own = {body}; report own(by g)"))[0].fraction.clone()
    };
    assert_eq!(fraction("tp / positives"), Some(["tp".into(), "positives".into()]));
    for body in ["twice / positives", "tp / (tp + fn)", "tp / heads"] {
        assert_eq!(fraction(body), None, "{body}");
    }
}

#[test]
fn a_breakdown_knows_how_its_groups_are_used() {
    let used = |rule: &str| Vec::from_iter(breakdowns(rule).iter().map(|b| (b.reduction, b.is_whole)));
    assert_eq!(
        used("require max(accuracy(by g, agg range), selection_rate(by g, agg ratio)) < 0.9"),
        [(Some(Reduction::Range), false), (Some(Reduction::Ratio), false)]
    );
    assert_eq!(
        used("require min(accuracy(by g, agg ratio), selection_rate(by g, agg range)) < 0.9"),
        [(Some(Reduction::Ratio), false), (Some(Reduction::Range), false)]
    );
    assert_eq!(used("require accuracy(by g) > selection_rate(by g)"), [(None, true), (None, false)]);
}

#[test]
fn a_group_between_the_extremes_is_hidden_only_if_nothing_else_gives_it_away() {
    for (expression, only_extremes_matter) in [
        ("accuracy(by g, agg range)", true),
        ("accuracy(by g, agg mean)", false),
        ("max(accuracy(by g) * selection_rate(by g))", false),
        ("adverse_impact_ratio(by g, against=\"a\")", false),
        ("accuracy(by g, agg min) - accuracy", false),
    ] {
        let found = breakdowns(&format!("report {expression}"));
        assert_eq!(found[0].only_extremes_matter, only_extremes_matter, "{expression}");
    }
    let rows = Vec::from_iter(breakdowns("report accuracy(by g)")[0].groups.iter().map(|group| group.rows));
    assert_eq!(rows, [2, 2]);
}

#[test]
fn an_unusual_row_shows_what_its_metric_read() {
    let shown = |rule: &str| {
        let settings = Settings { explain_rows: 9, ..Settings::default() };
        let line = |ShownRow { place, values, .. }: &ShownRow| format!("{place} {:?}", Vec::from_iter(values.values()));
        let found = judged(&format!("features x, job; {rule}"), DATA, &settings);
        Vec::from_iter(found.rules[0].unusual_rows.iter().map(|unusual| line(&unusual.row).replace('"', "")))
    };
    // Only the third row differs from its nearest neighbour and has a score far from another's.
    assert_eq!(shown("report consistency(k=1, where x < 8)"), ["row 3 [negative, 4, cook]"]);
    assert_eq!(
        shown("group kind = job; report consistency(k=1, by kind, where x > 4)"),
        ["row 4 [positive, (missing), 8, (missing)]"]
    );
    assert_eq!(shown("report counterfactual_consistency(k=1, by g)"), ["row 3 [unfavorable, b, 4, cook]"]);
    assert_eq!(shown("classes 0, 1; report consistency(k=1, where x < 8)"), ["row 3 [0, 4, cook]"]);
    assert_eq!(shown("report lipschitz_consistency(where x > 3 and x < 8)"), ["row 3 [0.9, 4, cook]"]);
}

#[test]
fn a_feature_is_listed_once_for_each_way_that_strata_treat_it() {
    let data = "s,x,y,prediction\na,1,1,0\na,2,1,1\nb,1,1,0\nb,2,2,1\nc,1,1,0\nc,2,2,1\n";
    let found = judged("report consistency(k=1, features=[x, y]) per s", data, &Settings::default());
    let features = Vec::from_iter(found.rules[0].features.iter().map(|feature| (&feature.name[..], feature.treatment)));
    assert_eq!(features, [("x", Treatment::Scaled), ("y", Treatment::Constant), ("y", Treatment::Scaled)]);
    assert_eq!(Vec::from_iter(found.rules[0].results.iter().map(|result| result.value)), [Some(0.0); 3]);
}

#[test]
fn progress_adds_up_to_the_whole_search() {
    let done = Mutex::new(0.0);
    let progress = |work: &'static str, share: f64| *done.lock().unwrap() += share * f64::from(work != "reading");
    let settings = Settings { progress: Some(&progress), ..Settings::default() };
    judged("report consistency(k=1, features=[x]) per g", DATA, &settings);
    assert_eq!(*done.lock().unwrap(), 1.0);
}

#[test]
fn the_summary_names_a_positive_label_only_if_one_was_used() {
    for (policy, positive, is_favorable, dropped) in [
        ("where x > 1; report tpr, mean_score", Some("1 or true"), true, 1),
        ("positive is adverse; report mean_score", None, false, 0),
        ("classes 0, 1; report accuracy", None, true, 0),
    ] {
        let data = judged(policy, DATA, &Settings::default()).data.unwrap();
        assert_eq!(
            (data.positive.as_deref(), data.positive_is_favorable, data.dropped),
            (positive, is_favorable, dropped)
        );
    }
}

#[test]
fn a_label_is_shown_in_its_commonest_spelling() {
    let found = outcome("report rows(by g)", &table("g", &[("RED", 1), ("Red", 2), (" Red", 2), ("red", 3)]));
    assert_eq!(found["rules"][0]["results"][0]["group"]["g"], "Red");
}

#[test]
fn the_note_on_parity_and_equalized_odds_takes_the_tightest_caps_on_ranges() {
    // Base rates are 0.2 and 0.6. In both groups tpr is 0.75 and fpr is 0.25.
    let lines = [("a,1,1", 15), ("a,1,0", 5), ("a,0,1", 20), ("a,0,0", 60)];
    let data =
        table("g,truth,prediction", &[lines, [("b,1,1", 45), ("b,1,0", 15), ("b,0,1", 10), ("b,0,0", 30)]].concat());
    let with = |others: &str| format!("require demographic_parity(by g) < 0.05; {others}");
    let odds = |limit: f64| format!("require equalized_odds(by g) < {limit};");
    let note = "above 0.250 in these groups, and this one has 0.500 and 0.500";
    assert_said(
        &data,
        &[
            (&with(&(odds(0.9) + &odds(0.05) + &odds(0.8))), note),
            (&with(&odds(0.2)), ""),
            (&with("require 0.05 >= equalized_odds(by g)"), note),
            (&with("require equalized_odds(by g) != 0.05"), ""),
            (&with("require equalized_odds(by g) < 0.1 * accuracy"), ""),
            (&with("require equalized_odds(by g) < 0.9 and 0 * accuracy - selection_rate < -0.01"), ""),
        ],
    );
}

#[test]
fn an_unusual_row_is_placed_in_its_file_if_there_are_several() {
    let folder = Folder::with(&[("a.csv", "x,prediction\n1,1\n2,1\n"), ("b.csv", "x,prediction\n9,0\n")]);
    let run = folder.run(&["check", "-e", "report consistency(k=1)", "a.csv", "b.csv", "--explain-rows", "1"]);
    assert!(run.out.contains("row 1 of b.csv scores 0.000"), "{}", run.out);
}
