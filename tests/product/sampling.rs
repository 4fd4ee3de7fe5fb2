//! The doubt in each kind of leaf, held to the delta method on many rows and to docs/statistics.md on few.

use crate::intervals::interval;
use crate::support::{Folder, assert_near, outcome, table};

const Z: f64 = 1.959_964;
/// Student's t for five and for ten degrees of freedom.
const T5: f64 = 2.570_582;
const T10: f64 = 2.228_139;

/// The truth, score, amount and weight of each kind of row.
const KINDS: [(bool, f64, f64, f64); 8] = [
    (false, 0.1, 3.0, 1.0),
    (false, 0.3, 7.0, 4.0),
    (true, 0.3, 2.0, 2.0),
    (false, 0.5, 30.0, 1.0),
    (true, 0.5, 11.0, 3.0),
    (true, 0.7, 5.0, 0.5),
    (false, 0.8, 6.0, 2.0),
    (true, 0.9, 9.0, 1.0),
];
const COUNTS: [f64; 8] = [9e6, 5e6, 2e6, 4e6, 3e6, 6e6, 1e6, 7e6];

/// The total weight of each kind of row.
type Masses = [f64; 8];

fn total(masses: Masses, of: impl Fn(bool, f64, f64) -> f64) -> f64 {
    KINDS.iter().zip(masses).map(|(&(truth, score, amount, _), mass)| mass * of(truth, score, amount)).sum()
}

fn mean(masses: Masses, of: impl Fn(bool, f64, f64) -> f64) -> f64 {
    total(masses, of) / total(masses, |_, _, _| 1.0)
}

fn mean_of_positives(masses: Masses, of: impl Fn(f64) -> f64) -> f64 {
    total(masses, |truth, score, _| if truth { of(score) } else { 0.0 }) / total(masses, |truth, _, _| truth.into())
}

fn roc_auc(masses: Masses) -> f64 {
    let beats = |own: f64, other: f64| f64::from(own > other) + f64::from(own == other) / 2.0;
    let negatives = |of: &dyn Fn(f64) -> f64| total(masses, |truth, score, _| if truth { 0.0 } else { of(score) });
    mean_of_positives(masses, |own| negatives(&|other| beats(own, other)) / negatives(&|_| 1.0))
}

fn average_precision(masses: Masses) -> f64 {
    mean_of_positives(masses, |own| {
        total(masses, |truth, score, _| (truth && score >= own).into())
            / total(masses, |_, score, _| (score >= own).into())
    })
}

/// With straight lines between the points of the curve, which starts at a precision of 1.
fn pr_auc(masses: Masses) -> f64 {
    let above = mean_of_positives(masses, |own| match total(masses, |_, score, _| (score > own).into()) {
        0.0 => 1.0,
        selected => total(masses, |truth, score, _| (truth && score > own).into()) / selected,
    });
    average_precision(masses).midpoint(above)
}

fn deviation(masses: Masses) -> f64 {
    let centre = mean(masses, |_, _, amount| amount);
    mean(masses, |_, _, amount| (amount - centre).powi(2)).sqrt()
}

fn kinds() -> String {
    let line = |(&(truth, score, amount, weight), n): (&(bool, f64, f64, f64), f64)| {
        format!("{},{score},{amount},{weight},{n}\n", u8::from(truth))
    };
    "truth,score,amount,w,n\n".to_owned() + &KINDS.iter().zip(COUNTS).map(line).collect::<String>()
}

/// A metric's value, and its standard error if each count is a Poisson count.
fn delta_method(of: fn(Masses) -> f64, is_weighted: bool) -> (f64, f64) {
    let value = |counts: Masses| of(std::array::from_fn(|i| counts[i] * if is_weighted { KINDS[i].3 } else { 1.0 }));
    let variance = |kind: usize| {
        let mut moved = COUNTS;
        moved[kind] += 100.0;
        ((value(moved) - value(COUNTS)) / 100.0).powi(2) * COUNTS[kind]
    };
    (value(COUNTS), (0..KINDS.len()).map(variance).sum::<f64>().sqrt())
}

#[test]
fn on_many_rows_ranks_spreads_and_weighted_means_have_the_error_of_the_delta_method() {
    type Case = (&'static str, fn(Masses) -> f64);
    let cases: &[Case] = &[
        ("roc_auc", roc_auc),
        ("average_precision", average_precision),
        ("pr_auc", pr_auc),
        ("sum_of(1)", |masses| total(masses, |_, _, _| 1.0)),
        ("sd_of(amount)", deviation),
        ("mean_of(amount)", |masses| mean(masses, |_, _, amount| amount)),
        ("scoring_rate", |masses| mean(masses, |_, score, _| (score > 0.5).into())),
        ("roc_auc - mean_of(score)", |masses| roc_auc(masses) - mean(masses, |_, score, _| score)),
        ("mean_of(amount * truth) / sd_of(amount)", |masses| {
            mean(masses, |truth, _, amount| amount * f64::from(truth)) / deviation(masses)
        }),
    ];
    for weight in ["", "weight w;"] {
        let rules: String = cases.iter().map(|(text, _)| format!("report {text};")).collect();
        let found = outcome(&format!("frequency n; confidence 95%; {weight} {rules}"), &kinds());
        for (rule, (text, of)) in cases.iter().enumerate() {
            let ((value, error), ends) = (delta_method(*of, !weight.is_empty()), interval(&found, rule));
            println!("{weight} {text}");
            assert_near(&[(value - ends[0]) / error, (ends[1] - value) / error], &[Z; 2], 0.01);
        }
    }
}

#[test]
fn a_baseline_is_a_sample_of_its_own() {
    let policy = "frequency n; report roc_auc - baseline(roc_auc) confidence 95%";
    let folder = Folder::with(&[("fairness.fair", policy), ("new.csv", &kinds()), ("old.csv", &kinds())]);
    let found = folder.run(&["check", "new.csv", "--baseline", "old.csv", "--format", "json"]).json();
    let radius = Z * delta_method(roc_auc, false).1 * 2f64.sqrt();
    assert_near(&interval(&found, 0).iter().map(|end| end / radius).collect::<Vec<_>>(), &[-1.0, 1.0], 0.01);
}

/// How far a mean of so many rows moves if z² more come, each this far from it.
fn unseen(distance: f64, rows: f64) -> f64 {
    distance * Z * Z / (rows + Z * Z)
}

/// The margins below and above the mean of six values with this sum of squares, whose far values lie so far from it.
fn margins_of_six(student: f64, squares: f64, far: [f64; 2], skew: f64) -> [f64; 2] {
    let margin = student * (squares / 5.0 / 6.0).sqrt();
    let lean = (Z * Z * skew / 6.0).clamp(-margin, margin);
    [(margin - lean.min(0.0)).hypot(unseen(far[0], 6.0)), (margin + lean.max(0.0)).hypot(unseen(far[1], 6.0))]
}

#[test]
fn a_mean_of_few_rows_takes_students_t_and_leans_towards_its_long_tail() {
    // The values have a mean of 4, and their squared deviations add up to 82.
    let data = "x\n1\n2\n2\n3\n4\n12\n";
    let far = [82.0 / 6.0 / (12.0 - 4.0), 82.0 / 6.0 / (4.0 - 1.0)];
    let [below, above] = margins_of_six(T5, 82.0, far, far[1] - far[0]);
    for weight in ["", "weight 3;"] {
        let policy = "confidence 95%; report mean_of(x); report mean_of(-x)";
        let found = outcome(&format!("{weight} {policy}"), data);
        assert_near(&interval(&found, 0), &[4.0 - below, 4.0 + above], 1e-4);
        assert_near(&interval(&found, 1), &[-4.0 - above, below - 4.0], 1e-4);
    }
}

#[test]
fn the_unseen_rows_of_a_bounded_number_lie_at_its_bounds() {
    let found = outcome(
        "confidence 95%; let p = min(max(score, 0), 1); report mean_of(p); report mean_of(p + 5)",
        "score\n.1\n.2\n.2\n.3\n.4\n.6\n",
    );
    let [below, above] = margins_of_six(T10, 0.16, [0.3, 0.7], 0.0);
    assert_near(&interval(&found, 0), &[0.3 - below, 0.3 + above], 1e-4);
    assert_near(&interval(&found, 1), &[5.3 - below, 5.3 + above], 1e-5);
}

#[test]
fn one_value_on_every_row_bounds_a_mean_only_if_it_is_a_condition() {
    let rules = "report mean_of(none); report mean_of(x); report mean_of(x > 9, where x > 1); report mean_of(x > 8, where x > 9 or x > 2)";
    let found = outcome(&format!("confidence 95%; {rules}"), &table("none,x", &[("0,7", 10)]));
    assert_eq!([0, 1].map(|rule| interval(&found, rule)), [[f64::NEG_INFINITY, f64::INFINITY]; 2]);
    for rule in [2, 3] {
        assert_near(&interval(&found, rule), &[0.0, unseen(1.0, 10.0)], 1e-6);
    }
}

#[test]
fn the_doubt_in_a_variance_is_that_in_the_mean_of_its_squares() {
    let found =
        outcome("confidence 95%; report sd_of(x); report sd_of(even)", "x,even\n1,0\n2,0\n2,0\n3,4\n4,4\n12,4\n");
    let (squares, variance) = ([9.0, 4.0, 4.0, 1.0, 0.0, 64.0], 82.0 / 6.0);
    let spread = squares.map(|square: f64| (square - variance).powi(2)).iter().sum();
    let [_, above] = margins_of_six(T5, spread, [variance, 64.0 - variance], 64.0 - 2.0 * variance);
    // With five degrees of freedom, 2.5% of chi-square lies below 0.831212.
    let above = above.hypot(variance * (5.0 / 0.831_212 - 1.0));
    let sample = |variance: f64| (variance * 6.0 / 5.0).sqrt();
    assert_near(
        &[interval(&found, 0)[1], interval(&found, 1)[0]],
        &[sample(variance + above), sample(4.0 - unseen(4.0, 6.0))],
        1e-4,
    );
}

#[test]
fn a_kind_of_row_that_was_not_seen_moves_only_the_sums() {
    let data = table("g,score,prediction", &[("a,0.9,1", 300), ("a,0.8,0", 100), ("b,0.1,0", 500)]);
    let rules = "report scoring_rate; report scoring_rate + selection_rate(by g, agg mean) / 1000";
    let found = outcome(&format!("confidence 95%; {rules}"), &data);
    assert_near(&interval(&found, 1), &interval(&found, 0), 0.01);
}

#[test]
fn a_reversed_ranking_allows_for_rows_that_were_not_drawn() {
    let found = outcome("report roc_auc confidence 95%", &table("truth,score", &[("1,0.1", 20), ("0,0.9", 50)]));
    assert_near(&interval(&found, 0), &[0.0, unseen(1.0, 20.0).hypot(unseen(1.0, 50.0))], 1e-6);
    let found = outcome("report roc_auc confidence 95%", &table("truth,score", &[("1,0.5", 20), ("0,0.5", 50)]));
    let radius = unseen(0.5, 20.0).hypot(unseen(0.5, 50.0));
    assert_near(&interval(&found, 0), &[0.5 - radius, 0.5 + radius], 1e-6);
}

#[test]
fn what_picks_the_rows_or_their_group_cannot_be_otherwise() {
    let data = table("x", &[("1", 20), ("9", 20)]);
    let rules = "group high = x > 5; report mean_of(x > 5) where x > 5; report mean_of(not high, by high)";
    let found = outcome(&format!("confidence 95%; {rules}"), &data);
    assert_eq!([interval(&found, 0), interval(&found, 1)], [[1.0; 2]; 2]);
}

#[test]
fn a_source_leaves_an_influence_half_of_its_divisor() {
    let data = table("truth,score,w", &[("1,0.5,1", 6), ("0,0.9,0.1", 2)]);
    let found = outcome("weight w; report average_precision confidence 95%", &data);
    // The metric is P / (P + N), for the weights of the two classes. The limit of six positives is below three.
    let (positives, negatives) = (6.0, 0.2);
    let (value, square) = (positives / (positives + negatives), f64::powi(positives + negatives, 2));
    let radius = |count: f64| Z * (count + Z * Z / 4.0).sqrt();
    let falls = [
        (radius(6.0) - Z * Z / 2.0) * negatives / square * 2.0,
        (radius(2.0) + Z * Z / 2.0) * 0.1 * positives / square,
        unseen(value, 6.0),
        Z * Z * 0.1 * value / positives,
    ];
    assert_near(&interval(&found, 0)[..1], &[value - falls.into_iter().fold(0.0, f64::hypot)], 1e-5);
}

#[test]
fn uneven_weights_leave_a_unanimous_rate_with_kishs_effective_size() {
    let data = table("prediction,w", &[("0,1", 10), ("0,5", 10)]);
    let rows = 60.0 * 60.0 / 260.0;
    assert_near(
        &interval(&outcome("weight w; report selection_rate confidence 95%", &data), 0),
        &[0.0, unseen(1.0, rows)],
        1e-6,
    );
}

#[test]
fn a_perfect_ranking_allows_for_rows_that_were_not_drawn() {
    let data = table("truth,score", &[("1,0.9", 20), ("0,0.1", 50)]);
    let found = outcome(
        "confidence 95%; report roc_auc; report average_precision; report scoring_rate(where not truth)",
        &data,
    );
    assert_near(&interval(&found, 0), &[1.0 - unseen(1.0, 20.0).hypot(unseen(1.0, 50.0)), 1.0], 1e-6);
    // An unseen negative lowers the precision of the positives, and is not one of them.
    assert_near(&interval(&found, 1), &[1.0 - unseen(1.0, 20.0).hypot(Z * Z / 20.0), 1.0], 1e-6);
    assert_near(&interval(&found, 2), &[0.0, unseen(1.0, 50.0)], 1e-6);
}

mod neighbours {
    use super::*;

    /// Rows come in far-apart sets of four. This is each one's place in its set, and its two nearest there.
    const SET: [(usize, [usize; 2]); 4] = [(0, [1, 2]), (1, [0, 2]), (3, [0, 1]), (7, [1, 2])];
    /// How many rows count each of them as a neighbour, over k.
    const REACH: [f64; 4] = [1.0, 1.5, 1.5, 0.0];
    const SETS: usize = 3200;

    fn is_positive(set: usize, row: usize) -> bool {
        set >> row & 1 == 1
    }

    /// Holds an interval to the error of a weighted mean of independent scores, with its variance so many times as large.
    fn assert_inflated(rule: &str, weights: [f64; 4], score: impl Fn(usize, usize) -> Option<f64>, factor: f64) {
        let rows = || (0..SETS).flat_map(|set| (0..4).map(move |row| (set, row)));
        let line = |(set, row): (usize, usize)| {
            format!("{},{row},{},{}\n", 100 * set + SET[row].0, u8::from(is_positive(set, row)), weights[row])
        };
        let data = "x,place,prediction,w\n".to_owned() + &rows().map(line).collect::<String>();
        let ends = interval(&outcome(&format!("weight w; features x; confidence 95%; {rule}"), &data), 0);
        let scores = || rows().filter_map(|(set, row)| Some((score(set, row)?, weights[row])));
        let all: f64 = scores().map(|(_, weight)| weight).sum();
        let mean = scores().map(|(score, weight)| score * weight).sum::<f64>() / all;
        let error = scores().map(|(score, weight)| (weight * (score - mean) / all).powi(2)).sum::<f64>().sqrt();
        println!("{rule}");
        assert_near(&[(ends[0] + ends[1]) / 2.0], &[mean], 0.02);
        assert_near(&[(ends[1] - ends[0]) / 2.0 / error], &[Z * factor.sqrt()], 0.02);
    }

    fn mean_square(of: impl Fn(f64) -> f64) -> f64 {
        REACH.map(|reach| of(reach).powi(2)).iter().sum::<f64>() / 4.0
    }

    #[test]
    fn a_row_counts_again_in_each_row_that_it_is_a_neighbour_of() {
        let agreement = |set, row: usize| {
            Some(
                SET[row].1.iter().filter(|&&other| is_positive(set, other) == is_positive(set, row)).count() as f64
                    / 2.0,
            )
        };
        for weights in [[1.0; 4], [1.0, 1.0, 1.0, 3.0]] {
            assert_inflated("report consistency(k=2)", weights, agreement, mean_square(|reach| 1.0 + reach));
        }
        let no_rival = |set, row: usize| {
            let has_rival = SET[row].1.iter().any(|&other| other >= 2 && is_positive(set, other));
            (row < 2 && !is_positive(set, row)).then_some(f64::from(!has_rival))
        };
        let rule = "report counterfactual_consistency(k=2, by late); group late = place >= 2;";
        assert_inflated(rule, [1.0; 4], no_rival, mean_square(|reach| 1.0 + reach * 2f64.sqrt()));
    }

    #[test]
    fn a_lipschitz_score_has_twice_the_error() {
        // Only the first two of a set are near enough to fail.
        let rule = "report lipschitz_consistency(constant=1.5, scale=\"none\", score=prediction)";
        let holds = |set, row| Some(f64::from(row >= 2 || is_positive(set, 0) == is_positive(set, 1)));
        assert_inflated(rule, [1.0; 4], holds, 4.0);
    }

    #[test]
    fn a_vote_allows_for_the_doubt_in_its_voters() {
        // Three voters to each row that is asked, and each is one of the three neighbours of one.
        let rule = "report flip_test(place < 3, k=3, prediction = prediction == 1 and place < 3)";
        let vote =
            |set, row| (row == 3).then(|| f64::from((0..3).filter(|&voter| is_positive(set, voter)).count() >= 2));
        assert_inflated(rule, [1.0; 4], vote, 1.0 + 3.0 * (1.0 / 9.0) * 3.0);
    }
}

#[test]
fn the_sign_of_a_zero_makes_no_new_kind_of_row() {
    let data = table("truth,prediction", &[("0,0", 3), ("0,1", 4), ("1,0", 2), ("1,1", 5)]);
    let rules = "report mean_of((truth - 1) * prediction); report mean_of(truth * prediction - prediction)";
    let found = outcome(&format!("confidence 95%; {rules}"), &data);
    assert_eq!(interval(&found, 0), interval(&found, 1));
}

#[test]
fn a_rate_keeps_its_doubt_when_another_call_holds_its_outcome_fixed() {
    let lines = [("a,0,0,0.2", 5), ("a,0,1,0.7", 5), ("b,1,1,0.9", 500), ("b,0,0,0.1", 500)];
    let data = table("g,truth,prediction,score", &lines);
    // None of 10 rows is positive, for which Wilson's upper limit is 0.278. Each divisor is at most 1.
    for divisor in ["min(accuracy(by truth))", "roc_auc", "mean(accuracy(by g, truth, where g == \"b\"))"] {
        let found = outcome(&format!("report min(base_rate(by g)) / {divisor} confidence 95%"), &data);
        assert!(interval(&found, 0)[1] > 0.27, "{divisor}: {:?}", interval(&found, 0));
    }
}

#[test]
fn a_class_that_a_group_lacks_may_yet_turn_up_in_it() {
    let data = table("g,truth,prediction", &[("a,x,x", 5), ("a,y,y", 5), ("b,z,z", 9)]);
    let found = outcome("classes \"x\", \"y\", \"z\"; report accuracy(by g) confidence 95%", &data);
    // Wilson's lower limit for 10 of 10.
    assert_near(&interval(&found, 0), &[0.722_467, 1.0], 1e-5);
}

#[test]
fn a_condition_that_chooses_the_rows_twice_over_is_still_not_in_doubt() {
    for rule in ["mean_of(high) per high where high", "mean_of(high, by high) where high"] {
        let found = outcome(&format!("let high = x > 1; confidence 95%; report {rule}"), "x\n1\n2\n3\n");
        assert_eq!(interval(&found, 0), [1.0; 2], "{rule}");
    }
}
