//! Small tables whose scores can be worked out on paper.

use super::super::{Index, Points, Query};
use super::assert_scores;

fn line(values: &[f64]) -> Points {
    Points { rows: values.len(), numbers: vec![values.to_vec()], standardise: true, ..Points::default() }
}

#[track_caller]
fn assert_agreement(points: Points, k: usize, labels: &[u32], expected: &[f64]) {
    let query = Query::Agreement { k, include_self: false, labels };
    assert_scores(&Index::new(points), &[query], &[Some(expected.to_vec())]);
}

#[test]
fn a_row_is_its_own_neighbour_only_if_asked() {
    let query = |include_self| Query::Agreement { k: 1, include_self, labels: &[0, 1, 0, 1] };
    let index = Index::new(line(&[1.0, 2.0, 4.0, 8.0]));
    assert_scores(&index, &[query(false), query(true)], &[Some(vec![0.0; 4]), Some(vec![1.0; 4])]);
}

#[test]
fn without_features_all_rows_tie() {
    // Each of the first three draws two of four others, two of them rivals: (2/4)(1/3).
    let (groups, marked) = (&[0, 0, 0, 1, 1], &[false, false, false, true, true]);
    let query = Query::NoRival { k: 2, include_self: false, groups, marked };
    let index = Index::new(Points { rows: 5, ..Points::default() });
    assert_scores(&index, &[query], &[Some(vec![1.0 / 6.0, 1.0 / 6.0, 1.0 / 6.0, 1.0, 1.0])]);
}

#[test]
fn a_tie_has_a_relative_tolerance() {
    assert_agreement(line(&[0.0, -1.0, 1.0 + 4e-10]), 1, &[0, 0, 1], &[0.5, 1.0, 0.0]);
    assert_agreement(line(&[0.0, -1.0, 1.0 + 6e-10]), 1, &[0, 0, 1], &[1.0, 1.0, 0.0]);
}

#[test]
fn a_missing_value_ties_with_a_value_at_the_mean() {
    let (labels, expected) = ([0, 0, 1, 1], [0.5, 0.0, 0.5, 0.0]);
    assert_agreement(line(&[1.1, 1.2, 1.3, f64::NAN]), 1, &labels, &expected);
    let points = Points { frequencies: Some(vec![1, 1, 1, 2]), ..line(&[1.1, 1.2, 1.3, f64::NAN]) };
    assert_agreement(points, 1, &labels, &[1.0 / 3.0, 0.0, 2.0 / 3.0, 0.5]);
}

#[test]
fn values_of_any_size_keep_their_order() {
    for standardise in [true, false] {
        for size in [5e-324, 1e-300, 1e-160, 1e160, f64::MAX / 4.0] {
            let points = Points { standardise, ..line(&[-4.0, -3.0, -2.0, 4.0].map(|value| value * size)) };
            assert_agreement(points, 1, &[0, 0, 1, 1], &[1.0, 0.5, 0.0, 1.0]);
        }
        let points = Points { standardise, ..line(&[1.0, 2.0, 4.0, 1e250]) };
        assert_agreement(points, 1, &[0, 0, 1, 1], &[1.0, 1.0, 0.0, 1.0 / 3.0]);
    }
}

#[test]
fn frequencies_may_sum_past_a_u64() {
    let points = Points { frequencies: Some(vec![u64::MAX, u64::MAX, 1]), ..line(&[0.0, 0.0, 1.0]) };
    let queries = [
        Query::Agreement { k: 1000, include_self: false, labels: &[0, 1, 1] },
        Query::NoRival { k: 2, include_self: false, groups: &[0, 1, 2], marked: &[true; 3] },
        Query::Reach { k: 5, include_self: false },
    ];
    let expected = [vec![0.5; 3], vec![0.25, 0.25, 0.0], vec![1.0, 1.0, 0.0]];
    assert_scores(&Index::new(points), &queries, &expected.map(Some));
}

#[test]
fn a_tie_among_many_labels_is_not_quadratic() {
    // Visiting each pair would take minutes.
    let rows = 30_000;
    let index = Index::new(Points { rows, categories: vec![(0..rows as u32).collect()], ..Points::default() });
    let scores =
        index.scores(&[rows / 2; 2], &[Query::Agreement { k: 1, include_self: false, labels: &[7, 3] }], &|_| {});
    assert_eq!(scores, [Some(vec![14_999.0 / 29_999.0; rows])]);
}

#[test]
fn a_tie_along_a_whole_line_is_not_quadratic() {
    // Beside the last value, the differences between the others count as zero.
    let values: Vec<f64> = (0..100_000).map(|row| f64::from(row) * 1e-20).chain([f64::MAX]).collect();

    let scores = Index::new(line(&values)).scores(
        &[50_000, 50_001],
        &[Query::Agreement { k: 1, include_self: false, labels: &[7, 3] }],
        &|_| {},
    );
    assert_eq!(scores[0].as_ref().unwrap()[..100_000], vec![49_999.0 / 99_999.0; 100_000]);
}

#[test]
fn a_difference_exactly_at_the_allowance_passes() {
    let index = Index::new(Points { standardise: false, ..line(&[0.0, 1.0, 3.0]) });
    let query = |constant| Query::Lipschitz { constant, scores: &[0.0, 0.5, 0.5] };
    assert_scores(&index, &[query(1.0), query(0.999)], &[Some(vec![1.0; 3]), Some(vec![0.0, 0.0, 1.0])]);
}

#[test]
fn the_largest_constant_does_not_hide_a_pair_at_distance_zero() {
    let query = Query::Lipschitz { constant: f64::MAX, scores: &[f64::MAX, f64::MIN, 0.0] };
    let index = Index::new(Points { standardise: false, ..line(&[0.0, 0.0, f64::MAX]) });
    assert_scores(&index, &[query], &[Some(vec![0.0, 0.0, 1.0])]);
}

#[test]
fn what_cannot_be_scored_is_undefined() {
    let queries = [
        Query::Reach { k: 0, include_self: true },
        Query::Reach { k: 1, include_self: false },
        Query::Reach { k: usize::MAX, include_self: false },
        Query::Lipschitz { constant: 1.0, scores: &[0.5] },
        Query::Agreement { k: 2, include_self: true, labels: &[0] },
    ];
    for values in [&[][..], &[1.0]] {
        let index = Index::new(line(values));
        assert_scores(&index, &queries, &vec![None; queries.len()]);
        assert_eq!(index.nearest(0, 3), []);
    }
}
