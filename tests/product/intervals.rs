//! What intervals promise. Their coverage is measured by benches/coverage.py.

use serde_json::Value;

use crate::support::{adult_outcome, assert_near, outcome, said, table, values};

pub fn interval(outcome: &Value, rule: usize) -> Vec<f64> {
    outcome["rules"][rule]["results"][0]["interval"]
        .as_array()
        .unwrap_or_else(|| panic!("{outcome}"))
        .iter()
        .zip([f64::NEG_INFINITY, f64::INFINITY])
        .map(|(end, open)| end.as_f64().unwrap_or(open))
        .collect()
}

pub fn counts(groups: &[(&str, u64, u64)]) -> String {
    let lines: String =
        groups.iter().map(|(group, hits, rows)| format!("{group},1,{hits}\n{group},0,{}\n", rows - hits)).collect();
    format!("g,prediction,n\n{lines}")
}

fn wilson(hits: f64, rows: f64) -> [f64; 2] {
    let z: f64 = 1.959_963_984_540_054;
    let radius = z * (hits * (rows - hits) / rows + z * z / 4.0).sqrt();
    [-radius, radius].map(|radius| (hits + z * z / 2.0 + radius) / (rows + z * z))
}

#[test]
fn a_rate_is_close_to_wilsons_interval_and_equal_to_it_when_unanimous() {
    for (hits, rows, tolerance) in [(0, 12, 1e-9), (12, 12, 1e-9), (300, 1000, 2e-3)] {
        let found = outcome("frequency n; report selection_rate confidence 95%", &counts(&[("a", hits, rows)]));
        assert_near(&interval(&found, 0), &wilson(hits as f64, rows as f64), tolerance);
    }
}

#[test]
fn a_gap_between_two_groups_is_close_to_newcombes_interval() {
    let ([a_low, a_high], [b_low, b_high]) = (wilson(560.0, 700.0), wilson(480.0, 800.0));
    let newcombe = [0.2 - (0.8 - a_low).hypot(b_high - 0.6), 0.2 + (a_high - 0.8).hypot(0.6 - b_low)];
    let found = outcome(
        "frequency n; report demographic_parity(by g) confidence 95%",
        &counts(&[("a", 560, 700), ("b", 480, 800)]),
    );
    assert_near(&interval(&found, 0), &newcombe, 5e-3);
}

#[test]
fn a_mean_of_many_rows_has_the_usual_interval() {
    // Age in Adult's test rows has a mean of 38.767459 and a standard deviation of 13.849187.
    let radius = 1.96 * 13.849_187 / 16_281f64.sqrt();
    let ends = interval(&adult_outcome("report mean_of(age) confidence 95%"), 0);
    assert_near(&[38.767_459 - ends[0], ends[1] - 38.767_459], &[radius; 2], 0.03);
}

#[test]
fn no_interval_collapses_on_a_unanimous_sample() {
    let data = table("x,truth,prediction,score", &[("0,1,1,1", 6), ("9,0,0,0", 6)]);
    for metric in [
        "accuracy",
        "roc_auc",
        "average_precision",
        "brier",
        "mae",
        "consistency(features=[x])",
        "mean_of(x, where truth)",
        "sd_of(x, where truth)",
        "fp / total",
        "total(where truth and not prediction) / total",
    ] {
        let ends = interval(&outcome(&format!("report {metric} confidence 95%"), &data), 0);
        assert!(ends[1] - ends[0] > 0.1, "{metric}: {ends:?}");
    }
}

#[test]
fn scaling_the_weights_changes_no_interval() {
    let rules = "confidence 95%; report equalized_odds(by sex); report mean_of(age); report roc_auc;";
    let [plain, scaled] =
        ["fnlwgt", "fnlwgt / 12345"].map(|weight| adult_outcome(&format!("weight {weight}; {rules}")));
    let [unweighted, constant] = ["", "weight 1000;"].map(|weight| adult_outcome(&format!("{weight} {rules}")));
    for rule in 0..3 {
        assert_near(&interval(&scaled, rule), &interval(&plain, rule), 1e-9);
        assert_near(&interval(&constant, rule), &interval(&unweighted, rule), 1e-9);
    }
}

#[test]
fn calls_that_share_rows_vary_together() {
    let found = adult_outcome(
        "confidence 95%; report accuracy; report accuracy - accuracy(prediction = score > 0.49); report roc_auc; report roc_auc - roc_auc(score = score + age / 1e4)",
    );
    let width = |rule: usize| interval(&found, rule)[1] - interval(&found, rule)[0];
    assert!(width(1) < width(0) / 3.0 && width(3) < width(2) / 2.0, "{:?}", [0, 1, 2, 3].map(width));
}

#[test]
fn a_verdict_holds_over_the_whole_interval_or_is_undecided() {
    for (groups, verdict) in [
        ([("a", 3000, 10_000), ("b", 3100, 10_000)], "pass"),
        ([("a", 100, 1000), ("b", 500, 1000)], "fail"),
        ([("a", 6, 20), ("b", 7, 20)], "undecided"),
        ([("a", 6, 20), ("b", 9, 20)], "undecided"),
        ([("a", 5, 5), ("b", 4990, 5000)], "undecided"),
    ] {
        for rule in [
            "demographic_parity(by g) < 0.1",
            "0.1 > demographic_parity(by g)",
            "selection_rate(by g, agg max) < selection_rate(by g, agg min) + 0.1",
        ] {
            assert_eq!(
                outcome(&format!("frequency n; require {rule} confidence 95%"), &counts(&groups))["verdict"],
                verdict,
                "{rule} on {groups:?}"
            );
        }
    }
}

#[test]
fn an_undecided_rule_names_the_small_group_and_a_size_that_decides() {
    let run = |rows: u64| {
        outcome(
            "frequency n; require demographic_parity(by g) < 0.1 confidence 95%",
            &counts(&[("large", 30_000_000, 100_000_000), ("small", rows * 35 / 100, rows)]),
        )
    };
    let reason = run(100)["rules"][0]["results"][0]["reason"].as_str().unwrap().to_owned();
    assert!(reason.contains("g = small is too small at 100 rows"), "{reason}");
    let needed: u64 = reason.split("about ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert_eq!(
        (&run(needed * 11 / 10)["verdict"], &run(needed * 2 / 3)["verdict"]),
        (&"pass".into(), &"undecided".into())
    );
}

#[test]
fn without_confidence_a_verdict_on_few_rows_says_so() {
    let notes = |rows: u64| {
        outcome("frequency n; require demographic_parity(by g) < 0.5", &counts(&[("a", 10, rows), ("b", 50, 100)]))["rules"][0]["notes"].to_string()
    };
    assert!(notes(29).contains("only 29 rows for g = a"));
    assert_eq!(notes(30), "[]");
}

#[test]
fn exact_predictions_on_a_few_rows_prove_no_small_error() {
    let data = "truth,prediction\n50000,50000\n90000,90000\n";
    for rule in ["rmse < 5", "mean_error >= -1"] {
        assert_eq!(outcome(&format!("require {rule} confidence 99%"), data)["verdict"], "undecided", "{rule}");
    }
}

#[test]
fn a_weighted_rate_allows_for_its_heavy_rows_being_a_matter_of_chance() {
    let data = table("prediction,w", &[("1,1", 1000), ("0,1", 96), ("0,250", 4)]);
    let (refused, mean): (f64, f64) = (1096.0, 10.96);
    let error = (96.0 * (1.0 - mean).powi(2) + 4.0 * (250.0 - mean).powi(2)).sqrt();
    let high = interval(&outcome("weight w; report selection_rate confidence 95%", &data), 0)[1];
    assert!(high >= 1000.0 / (1000.0 + refused - 1.96 * error), "{high}");
}

#[test]
fn a_miss_that_happens_to_be_light_does_not_vouch_for_the_heavy_rows() {
    // Kish's effective size of twenty weights of 20 and eighty of 1.
    let size = 480f64.powi(2) / 8080.0;
    for (last, hits) in [("1,1", 480.0), ("0,1", 479.0), ("0,0", 480.0)] {
        let data = table("prediction,w", &[("1,20", 20), ("1,1", 79), (last, 1)]);
        for metric in ["selection_rate", "mean_of(min(max(prediction + 0 * w, 0), 1))"] {
            let low = interval(&outcome(&format!("weight w; report {metric} confidence 95%"), &data), 0)[0];
            assert_near(&[low], &[wilson(hits / 480.0 * size, size)[0]], 0.01);
        }
    }
}

#[test]
fn weights_too_small_to_square_give_the_same_rank_and_no_interval() {
    let data = "truth,score\n0,1\n1,2\n0,3\n1,4\n";
    for scale in ["1e-170", "1e170"] {
        assert_near(&values(&outcome(&format!("weight {scale}; report roc_auc"), data), 0), &[0.75], 1e-12);
        let said = said(&format!("weight {scale}; report roc_auc confidence 95%"), data);
        assert!(said.contains("cannot use weights that add up to 4e"), "{said}");
    }
}

#[test]
fn an_end_at_zero_has_no_sign() {
    let found = outcome("frequency n; report -max(selection_rate - 0.4, 0) confidence 95%", &counts(&[("a", 5, 10)]));
    assert_eq!(interval(&found, 0)[1].to_string(), "0");
}

#[test]
fn a_sum_of_no_rows_is_not_exact() {
    let data = table("prediction,truth,amount", &[("1,1,500", 15), ("0,0,700", 15)]);
    for (sum, unseen_row) in
        [("report sum_of(amount, where prediction and not truth)", 600.0), ("weight amount; report fp", 600.0)]
    {
        let high = interval(&outcome(&format!("{sum} confidence 95%"), &data), 0)[1];
        // Three such rows could have been missed by chance.
        assert!((3.0..5.0).contains(&(high / unseen_row)), "{sum}: {high}");
    }
}

#[test]
fn a_group_that_drew_no_heavy_outcome_allows_for_those_of_other_groups() {
    let data = table("g,prediction,w", &[("a,1,1", 800), ("a,0,20", 200), ("b,1,3", 40)]);
    // Over both groups, a refusal weighs so many times what a selection does.
    let (raw, times) = (wilson(40.0, 40.0)[0], 20.0 / (920.0 / 840.0));
    let low =
        outcome("weight w; report selection_rate(by g) confidence 95%", &data)["rules"][0]["results"][1]["interval"][0]
            .as_f64();
    assert_near(low.as_slice(), &[raw / (raw + times * (1.0 - raw))], 1e-9);
}

#[test]
fn a_median_that_could_lie_at_the_next_level_leaves_a_gate_undecided() {
    // Above the level 1, the groups are alike. Above the level 2, one has half the share of the other.
    // The median's rank among 2,000 rows may be off by 44, which is 22 in each group.
    for (lowest, verdict) in
        [(505, "undecided"), (520, "undecided"), (524, "pass"), (700, "pass"), (495, "undecided"), (470, "fail")]
    {
        let rest = |top: u64| format!("1,{lowest}\n@,2,{}\n@,3,{top}\n", 1000 - lowest - top);
        let data = format!("g,score,n\na,{}b,{}", rest(200).replace('@', "a"), rest(100).replace('@', "b"));
        assert_eq!(
            outcome("frequency n; require scoring_impact_ratio(by g) >= 0.8 confidence 95%", &data)["verdict"],
            verdict
        );
    }
}

#[test]
fn the_mean_of_many_small_rates_has_at_least_the_usual_margin() {
    let names = Vec::from_iter((0..50).map(|group| group.to_string()));
    let groups =
        Vec::from_iter(names.iter().zip([0, 1].into_iter().cycle()).map(|(name, hits)| (name.as_str(), hits, 10)));
    let low =
        interval(&outcome("frequency n; report selection_rate(by g, agg mean) confidence 95%", &counts(&groups)), 0)[0];
    assert_near(&[0.05 - low], &[1.96 * (25.0 * 0.1 * 0.9 / 10.0f64).sqrt() / 50.0], 0.03);
}

#[test]
fn the_deviation_of_a_few_rows_reaches_the_chi_square_limit() {
    // With one degree of freedom, 2.5% of chi-square lies below 0.000982.
    let high = interval(&outcome("report sd_of(x) confidence 95%", "x\n40\n41\n"), 0)[1];
    assert_near(&[high], &[(0.5 / 0.000_982f64).sqrt()], 0.01);
}

#[test]
fn a_bin_of_two_rows_does_not_leave_a_range_of_calibration_unbounded() {
    let rows =
        [("a,0.25,1", 250), ("a,0.25,0", 750), ("b,0.25,1", 100), ("b,0.25,0", 300), ("b,0.95,1", 1), ("b,0.95,0", 1)];
    let gate = "require calibration_error(by g, agg range) < 0.25 confidence 95%";
    assert_eq!(outcome(gate, &table("g,score,truth", &rows))["verdict"], "pass");
}

#[test]
fn a_column_of_zeros_is_taken_for_a_flag_only_if_the_policy_says_so() {
    let data = table("x", &[("0", 30)]);
    let found = outcome("require mean_of(x) < 0.5 confidence 95%", &data);
    assert!(found["verdict"] == "undecided" && found.to_string().contains("write a flag as `x == 1`"), "{found}");
    assert_eq!(outcome("require mean_of(x == 1) < 0.5 confidence 95%", &data)["verdict"], "pass");
}

#[test]
fn a_few_equal_errors_could_come_from_normal_ones_far_larger() {
    let data = table("g,truth,prediction", &[("few,0,3", 5), ("many,0,0", 500), ("many,0,1", 500)]);
    // With five degrees of freedom, 2.5% of chi-square lies below 0.831212.
    let high = interval(&outcome("report rmse(by g) confidence 95%", &data), 0)[1];
    assert_near(&[high], &[3.0 * (5.0 / 0.831_212f64).sqrt()], 1e-2);
}

#[test]
fn a_group_with_a_long_tail_keeps_its_interval_beside_a_tame_one() {
    let wild = [("a,1", 15), ("a,40", 4), ("a,200", 1)];
    let [alone, beside] = [0, 5000].map(|rows| {
        let data = table("g,x", &[&wild[..], &[("b,10", rows), ("b,60", rows)]].concat());
        interval(&outcome("report mean_of(x, by g) confidence 95%", &data), 0)[1]
    });
    assert_near(&[beside], &[alone], 1e-9);
}
