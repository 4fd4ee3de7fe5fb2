//! Built-in metrics against values from other tools, and their reference.

use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, BooleanArray, Float32Array, Int64Array, ListArray, RecordBatch};
use fairpolicy::{Outcome, Policy, Settings};

use crate::support::{Folder, adult_outcome, assert_near, outcome, repository, table, values};

#[test]
fn on_adult_they_equal_fairlearn_scikit_learn_and_scipy() {
    let expected = [
        ("equalized_odds(by race)", 0.116_310_328_894_862_81),
        ("disparate_impact(by race)", 0.339_474_695_707_879_5),
        ("equal_opportunity(by sex, weight = fnlwgt)", 0.055_861_932_797_738_545),
        ("mcc", 0.638_166_365_033_143_8),
        ("kappa", 0.634_099_959_908_905_2),
        ("f1", 0.712_890_901_372_576_7),
        ("roc_auc", 0.928_065_671_078_793_3),
        ("roc_auc(weight = fnlwgt)", 0.932_325_379_347_904_3),
        ("average_precision", 0.827_979_198_621_379_8),
        ("average_precision(weight = fnlwgt)", 0.835_819_634_192_982_3),
        ("brier", 0.087_270_920_700_228_97),
        ("log_loss", 0.275_065_961_952_321_5),
        ("kl_divergence(by sex, against=\"Male\", agg max)", 0.134_937_266_797_361_54),
        ("ln(chi_square_p(by race))", 6.262_463_797_743_766e-33_f64.ln()),
        ("ln(fisher_p(by race, against=\"White\", agg min))", 3.864_919_900_049_943e-35_f64.ln()),
    ];
    let found = adult_outcome(&format!("report {}", expected.map(|(metric, _)| metric).join(", ")));
    assert_near(&values(&found, 0), &expected.map(|(_, value)| value), 1e-9);
}

fn on_batch(policy: &str, columns: Vec<(&str, ArrayRef)>) -> Result<Outcome, fairpolicy::Error> {
    let plan = Policy::from_text(policy).plan(&columns.iter().map(|(name, _)| (*name).into()).collect::<Vec<_>>())?;
    let mut accumulator = plan.accumulator();
    accumulator.update(&RecordBatch::try_from_iter(columns).unwrap());
    accumulator.finish(&Settings::default())
}

fn first_values(outcome: &Outcome) -> Vec<f64> {
    outcome.rules[0].results.iter().map(|result| result.value.unwrap()).collect()
}

#[test]
fn a_32_bit_score_meets_a_limit_as_its_text_would() {
    let policy =
        "group band = bins(score, [0.7]); report rows(where score >= 0.7), rows(where 0.7 == score), rows(by band)";
    let outcome = on_batch(policy, vec![("score", Arc::new(Float32Array::from(vec![0.7, 0.7, 0.69])))]).unwrap();
    assert_eq!(first_values(&outcome), [2.0, 2.0, 1.0, 2.0]);
}

#[test]
fn ids_above_2_to_the_53_stay_distinct() {
    let ids = Int64Array::from(vec![9_007_199_254_740_992, 9_007_199_254_740_993, 9_007_199_254_740_993]);
    let outcome =
        on_batch("report rows(by id), rows(where id == 9007199254740993)", vec![("id", Arc::new(ids))]).unwrap();
    assert_eq!(first_values(&outcome), [1.0, 2.0, 2.0]);
}

#[test]
fn an_embedding_with_no_values_tells_no_rows_apart() {
    let lists = Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>([Some([None, None]); 4])) as ArrayRef;
    let columns = vec![("embedding", lists), ("prediction", Arc::new(Int64Array::from(vec![0, 1, 1, 1])) as ArrayRef)];
    let outcome = on_batch("features embedding; require consistency(k=1) > 0.1", columns).unwrap();
    assert_eq!(outcome.verdict.exit_status(), 3);
}

#[test]
fn a_list_column_is_that_many_features() {
    let lists = |rows: Vec<Vec<f32>>| {
        Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(
            rows.into_iter().map(|row| Some(row.into_iter().map(Some))),
        )) as ArrayRef
    };
    let prediction = || ("prediction", Arc::new(BooleanArray::from(vec![true, false, true, false])) as ArrayRef);
    // By its first value alone, each row is nearest to one with the other prediction.
    let even = lists(vec![vec![0.0, 0.0], vec![0.0, 9.0], vec![1.0, 0.0], vec![1.0, 9.0]]);
    let outcome =
        on_batch("report consistency(k=1, scale=\"none\")", vec![("embedding", even.clone()), prediction()]).unwrap();
    assert_eq!((first_values(&outcome), outcome.rules[0].features[0].width), (vec![1.0], 2));

    let uneven = lists(vec![vec![0.0, 0.0], vec![0.0], vec![1.0, 0.0], vec![1.0, 9.0]]);
    assert!(
        on_batch("report consistency(k=1)", vec![("embedding", uneven), prediction()])
            .unwrap_err()
            .to_string()
            .contains("differ in length")
    );
    assert!(
        on_batch("report rows(by embedding)", vec![("embedding", even)])
            .unwrap_err()
            .to_string()
            .contains("can only be features")
    );
}

#[test]
fn the_reference_page_is_what_the_prelude_says() {
    let page = std::fs::read_to_string(repository("docs/metrics.md")).unwrap();
    assert!(page == fairpolicy::builtins::markdown(), "run `cargo run -- metrics --markdown > docs/metrics.md`");
}

#[test]
fn every_built_in_has_a_meaning_and_a_formula_in_public_terms() {
    for builtin in fairpolicy::builtins::names().map(|name| fairpolicy::builtins::get(name).unwrap()) {
        let formula = &builtin.facts[0].1;
        assert!(builtin.meaning.ends_with('.'), "{builtin:?}");
        assert!(
            !formula.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.starts_with('_')),
            "{builtin:?}"
        );
        assert_eq!(builtin.facts[1].0 == "Range", builtin.section != "Aggregates", "{builtin:?}");
    }
}

#[test]
fn a_metric_is_found_by_another_name() {
    insta::assert_snapshot!(Folder::with(&[]).run(&["metrics", "Statistical parity"]).out);
}

#[test]
fn t_tests_and_the_area_by_trapezoids_agree_with_other_tools() {
    for (expression, theirs) in [
        // SciPy's ttest_ind.
        ("student_p(prediction, by sex, where truth)", 0.009820629338487544),
        ("welch_p(prediction, by sex, where truth)", 0.011766751599996855),
        // SciPy's minimize_scalar on the likelihood.
        ("bias_score(where sex == \"Male\")", 0.9671345654182062),
        // Aequitas.
        ("welch_p(truth, by sex, where not prediction) where race == \"Black\"", 4.4956505542945506e-05),
        // yardstick.
        ("pr_auc", 0.82799793),
        ("pr_auc(score = (score > 0.2) + (score > 0.5))", 0.78832491),
    ] {
        assert_near(&values(&adult_outcome(&format!("report {expression}")), 0)[..1], &[theirs], 1e-7);
    }
}

#[test]
fn the_bias_score_is_the_gain_in_likelihood_at_the_best_factor() {
    let data = table(
        "g,truth,score",
        &[("a,1,0.5", 8), ("a,0,0.5", 2), ("b,0,0.5", 3), ("c,1,0", 1), ("d,1,0.25", 1), ("d,0,0.25", 3)],
    );
    let gain = 8.0 * 1.6f64.ln() + 2.0 * 0.4f64.ln();
    assert_near(&values(&outcome("report bias_score(by g)", &data), 0), &[gain, 3.0 * 2f64.ln(), f64::NAN, 0.0], 1e-9);
}

#[test]
fn the_flip_test_asks_the_nearest_rows_of_the_reference() {
    // Near 0 all men are favored. At 10, three are drawn from two who are and two who are not.
    let data = table("sex,x,prediction", &[("M,0,1", 3), ("M,10,1", 2), ("M,10,0", 2), ("F,1,0", 3), ("F,9,1", 1)]);
    let found =
        outcome("features x; report flip_test(sex == \"M\", k=3, by sex); report flip_test(sex == \"M\", k=8)", &data);
    assert_near(&[values(&found, 0), values(&found, 1)].concat(), &[(3.0 - 0.5) / 4.0, f64::NAN, f64::NAN], 1e-12);
}

#[test]
fn each_missing_value_in_a_list_of_features_is_counted() {
    let line = |place: &str| format!("{{\"prediction\": 1, \"place\": {place}}}\n");
    let data = ["[1, 2]", "[2, null]", "[4, 3]", "[null, null]"].map(line).concat();
    let folder = Folder::with(&[("fairness.fair", "report consistency(k=1, features=[place])"), ("data.jsonl", &data)]);
    let run = folder.run(&["check", "data.jsonl", "--format", "json"]);
    assert!(run.out.contains("had 3 missing values"), "{}", run.out);
}

#[test]
fn a_low_score_is_the_better_one_if_positive_is_adverse() {
    let data = "g,score\na,0.1\na,0.2\na,0.3\nb,0.4\nb,0.5\n";
    assert_near(&values(&outcome("positive is adverse; report scoring_rate(by g)", data), 0), &[2.0 / 3.0, 0.0], 1e-9);
}

#[test]
fn the_median_of_scoring_rate_lies_between_the_middle_rows() {
    let rate = |policy: &str, data: &str| values(&outcome(policy, data), 0);
    assert_eq!(rate("report scoring_rate", "score\n0.1\n0.2\n0.3\n0.4\n"), [0.5]);
    assert_eq!(rate("frequency n; report scoring_rate", "score,n\n0.1,1\n0.2,3\n0.3,2\n0.4,2\n"), [0.5]);
}

#[test]
fn pr_auc_starts_from_no_precision_under_a_negative_that_scores_highest() {
    // At the only positive, the precision rises from 0 of 1 to 1 of 2.
    assert_eq!(values(&outcome("report pr_auc", "truth,score\n0,0.9\n1,0.5\n0,0.1\n"), 0), [0.25]);
}

#[test]
fn each_column_has_a_spread_of_its_own_in_each_group() {
    let found = outcome("report sd_of(x, by g) + 10 * sd_of(y, by g)", "g,x,y\na,0,0\na,2,4\nb,0,0\nb,6,8\n");
    let [a, b] = values(&found, 0)[..] else { panic!("{found}") };
    assert_near(&[a / b], &[21.0 / 43.0], 1e-12);
}
