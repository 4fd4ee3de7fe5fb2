//! The arithmetic, against SciPy, printed tables and cases that can be worked by hand.

use super::crossing::divide;
use super::form::{Form, Shift, Side};
use super::limits::{cholesky, student, z_for};
use super::moments::Sum;
use super::order::{sort, step, value_at};
use super::significance::{Rate, bias_score, fisher_p, t_test_p, z_score};
use super::spread::mean_and_deviation;
use crate::ops::Binary;

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}

fn rate(hits: u32, rows: u32) -> Rate {
    Rate { hits: hits.into(), rows: rows.into() }
}

#[test]
fn student_agrees_with_printed_tables_and_scipy() {
    for (tail, freedom, t, tolerance) in [
        (0.025, 1.0, 12.706, 1e-4),
        (0.025, 2.0, 4.303, 1e-4),
        (0.0005, 3.0, 12.924, 1e-4),
        (0.025, 9.5, 2.244_137_461, 1e-6),
        (0.025, 10.0, 2.228_138_852, 1e-4),
        (0.0005, 12.0, 4.317_791_284, 1e-3),
        (0.0001, 20.0, 4.538_520_854, 1e-3),
        (0.1, 100.0, 1.290074761347, 3e-9),
        (0.001, 1000.0, 3.098402163913, 1e-10),
    ] {
        assert_near(student(z_for(tail), freedom), t, tolerance);
    }
}

#[test]
fn tests_of_two_rates_agree_with_scipy() {
    // From fisher_exact, and the root of chi2_contingency without correction.
    for (group, reference, p, z) in [
        (rate(3, 20), rate(12, 30), 0.069_262_613_564_018_3, -1.889_822_365_046_136),
        (rate(0, 5), rate(5, 5), 0.007_936_507_936_507_938, -3.162_277_660_168_379_5),
        (rate(9, 10), rate(1, 3), 0.108_391_608_391_608_39, 2.043_145_722_762_927_3),
        (rate(500, 100_000), rate(1500, 200_000), 4.925_624_287_871_365e-16, -7.932_178_962_129_405),
        (rate(2, 4), rate(2, 4), 1.0, 0.0),
    ] {
        assert_near(fisher_p(group, reference), p, 1e-8);
        assert_near(z_score(group, reference), z, 1e-12);
    }
}

#[test]
fn a_chance_too_small_to_hold_is_zero_and_a_test_without_spread_has_none() {
    assert_eq!(fisher_p(rate(0, 100_000), rate(100_000, 100_000)), 0.0);
    assert!(t_test_p(rate(0, 5), rate(5, 5), true).is_nan());
}

#[test]
fn the_bias_score_of_one_chance_is_the_likelihood_ratio_of_its_rate() {
    for (chance, hits, rows) in [(0.5, 8.0, 10.0), (0.01, 900.0, 1000.0), (0.999, 1.0, 1e6), (0.3, 3.001e8, 1e9_f64)] {
        let gain = hits * (hits / rows / chance).ln() + (rows - hits) * ((1.0 - hits / rows) / (1.0 - chance)).ln();
        assert_near(bias_score(hits, || [(chance, rows)].into_iter()), gain, 1e-7);
    }
}

#[test]
fn a_sum_keeps_what_rounding_would_lose() {
    let sum = |terms: &[f64]| terms.iter().fold(Sum::default(), |mut sum, &term| (sum.add(term), sum).1);
    for terms in [[1e17, 3.0, -1e17], [3.0, 1e17, -1e17]] {
        assert_eq!(Sum::of(terms), 3.0);
    }
    let mut merged = sum(&[-1e17, 2.0]);
    merged.merge(sum(&[1e17, 3.0]));
    assert_eq!((merged.value(), merged.over(2.0)), (5.0, 2.5));

    // The square of 2^30 + 1 has 61 bits.
    let (mut square, x) = (Sum::default(), 2f64.powi(30) + 1.0);
    square.add_times(x, x);
    square.add(-(2f64.powi(60) + 2f64.powi(31)));
    assert_eq!(square.value(), 1.0);
    // Three times 2^53 - 1 has to be rounded, and a third of that is not the same number again.
    let (mut thrice, x) = (Sum::default(), 2f64.powi(53) - 1.0);
    thrice.add_times(x, 3.0);
    assert_eq!(thrice.over(3.0), x);
    // With no error to carry, a division has rounded once already.
    for (x, divisor) in (1..40).flat_map(|x| (1..40).map(move |divisor| (f64::from(x), f64::from(divisor)))) {
        assert_eq!(sum(&[x]).over(divisor), x / divisor);
    }
}

#[test]
fn a_mean_and_a_deviation_count_each_finite_value_so_many_times() {
    // Values of 8 that count once, and of 40 that count three times, over several threads' shares.
    let values = Vec::from_iter([8.0, 40.0, f64::NAN].into_iter().cycle().take(150_000));
    let (mean, deviation) = mean_and_deviation(&values, 40.0, |row| [1.0, 3.0, 9.0][row % 3]);
    assert_near(mean, 32.0, 1e-15);
    assert_near(deviation, 192f64.sqrt(), 1e-15);
}

#[test]
fn steps_are_in_the_order_of_their_values() {
    let values = [f64::NEG_INFINITY, -2.0, -1.5, -1e-300, 0.0, 1e-300, 1.5, f64::MAX];
    assert!(values.map(step).is_sorted_by(|a, b| a < b));
    assert_eq!((values.map(step).map(value_at), step(-0.0)), (values, step(0.0)));

    let mut shuffled = Vec::from_iter((0..200_003).map(|place| place * 7919 % 200_003));
    sort(&mut shuffled, |&number| number);
    assert!(shuffled.into_iter().eq(0..200_003));
}

#[test]
fn rows_are_numbered_in_sorted_order_however_far_apart_their_codes_are() {
    for far in [2, 1_000_000] {
        let (parts, distinct) = divide(5, &[[far, 0, far, u32::MAX, 0], [1, far, 0, 0, far]]);
        assert_eq!((parts, distinct), (vec![2, 0, 1, 3, 0], vec![vec![0, far, far, u32::MAX], vec![far, 0, 1, 0]]));
    }
}

#[test]
fn a_small_variable_is_not_taken_for_one_that_adds_nothing() {
    let covariance = [[4e-20, 2e-20], [2e-20, 2e-20]];
    let root = cholesky(2, |a, b| covariance[a][b]).concat();
    root.into_iter().zip([2e-10, 1e-10, 0.0, 1e-10]).for_each(|(found, expected)| assert_near(found, expected, 1e-12));
}

fn form(value: f64, source: u32, to: [f64; 2]) -> Form {
    Form::new(value, vec![Shift { source, to }])
}

fn limits(form: &Form) -> [f64; 2] {
    [Side::Low, Side::High].map(|side| form.limit(side))
}

#[test]
fn a_source_that_moves_a_value_one_way_at_both_limits_may_move_it_the_other_way_between() {
    let turning = form(5.0, 7, [6.0, 8.0]);
    assert_eq!((limits(&turning), turning.weakest(Side::Low)), ([2.0, 8.0], Some((3.0, 7))));
}

#[test]
fn a_rate_of_no_rows_stays_put_and_what_is_unbounded_stays_so() {
    assert_eq!(form(2.0, 0, [0.0, 9.0]).combine(Binary::Divide, &form(4.0, 0, [0.0, 12.0])).shifts[0].to, [0.5, 0.75]);
    let unbounded = form(2.0, 0, [1.0, f64::INFINITY]).combine(Binary::Multiply, &form(1.0, 0, [1.0, 0.0]));
    assert_eq!(unbounded.limit(Side::High), f64::INFINITY);
}

#[test]
fn fiellers_limit_is_not_taken_where_a_part_may_be_zero() {
    let rough = |source| form(1.0, source, [-1.0, 3.0]);
    let (steady, half) = (form(4.0, 0, [3.0, 5.0]), form(4.0, 1, [2.0, 8.0]));
    let touching = form(1.0, 0, [0.0, 2.0]);
    for (above, below, side) in
        [(&steady, &rough(1), Side::High), (&rough(0), &half, Side::Low), (&touching, &half, Side::Low)]
    {
        assert_eq!(above.divided(below, side).limit(side), above.combine(Binary::Divide, below).limit(side));
    }
}

#[test]
fn a_limit_maps_exactly_even_where_a_function_is_flat_or_infinite() {
    assert_eq!(form(1.0, 0, [0.0, 2.0]).transform(Side::Low, f64::ln).limit(Side::Low), f64::NEG_INFINITY);
    assert_eq!(Form::exact(4.0).transform(Side::High, f64::sqrt).limit(Side::High), 2.0);
}

#[test]
fn only_terms_on_separate_sources_add_their_doubt_in_squares() {
    let (a, b) = (form(10.0, 0, [7.0, 15.0]), form(20.0, 1, [16.0, 32.0]));
    assert_eq!(Form::independent_sum([&a, &b].into_iter()).as_ref().map(limits), Some([25.0, 43.0]));
    assert!(Form::independent_sum([&a, &a].into_iter()).is_none());
}
