//! Properties of generated tables.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::super::neighbourhood::Neighbourhoods;
use super::super::search::{Method, cheapest};
use super::super::{Index, Points, Query};
use super::brute_force::BruteForce;
use super::{METHODS, assert_scores, own_kinds};

/// Repeatable values below `levels` that look random. They are far quicker to make than by a strategy per value.
fn noise(seed: u64, rows: usize, levels: u32) -> Vec<u32> {
    let mut state = seed;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32 % levels
    };
    (0..rows).map(next).collect()
}

fn floats(values: Vec<u32>, step: f64) -> Vec<f64> {
    values.into_iter().map(|value| f64::from(value) * step).collect()
}

fn cloud(rows: usize, width: u64) -> Points {
    let numbers = (0..width).map(|seed| floats(noise(seed, rows, 1000), 1.0)).collect();
    Points { rows, numbers, standardise: true, ..Points::default() }
}

/// The recipe for a table. Its numbers are multiples of 1/8, so adding an offset rounds none.
#[derive(Clone, Debug)]
struct Table {
    seed: u64,
    rows: usize,
    /// The levels, step, offset and missing percentage of each number.
    numbers: Vec<(u32, f64, f64, u32)>,
    /// The labels of each category.
    categories: Vec<u32>,
    /// The frequencies to choose among.
    frequencies: Option<&'static [u64]>,
    has_outlier: bool,
    standardise: bool,
}

impl Table {
    fn noise(&self, stream: usize, levels: u32) -> Vec<u32> {
        noise(self.seed ^ (stream as u64) << 40, self.rows, levels)
    }

    fn points(&self, with_offsets: bool) -> Points {
        let number = |(i, &(levels, step, offset, missing)): (usize, &(u32, f64, f64, u32))| {
            let mut values = floats(self.noise(100 + i, levels), step);
            values[0] += if self.has_outlier { 4096.0 } else { 0.0 };
            for (value, percentile) in values.iter_mut().zip(self.noise(200 + i, 100)) {
                *value += if with_offsets { offset } else { 0.0 };
                *value = if percentile < missing { f64::NAN } else { *value };
            }
            values
        };
        Points {
            rows: self.rows,
            numbers: self.numbers.iter().enumerate().map(number).collect(),
            categories: self.categories.iter().enumerate().map(|(i, &labels)| self.noise(300 + i, labels)).collect(),
            frequencies: self
                .frequencies
                .map(|among| self.noise(0, among.len() as u32).iter().map(|&i| among[i as usize]).collect()),
            standardise: self.standardise,
        }
    }
}

fn tables() -> impl Strategy<Value = Table> {
    let number = || {
        let (levels, steps) = (select(&[1, 2, 3, 7, 5000]), select(&[0.125, 1.0, 100.0]));
        (levels, steps, select(&[0.0, 1e9, -1e9]), select(&[0, 0, 0, 20, 100]))
    };
    (
        any::<u64>(),
        prop_oneof![2 => 1..8usize, 6 => 8..70usize, 1 => 130..300usize],
        prop_oneof![1 => vec(number(), 0), 3 => vec(number(), 1), 3 => vec(number(), 2..4), 1 => vec(number(), 9..24)],
        prop_oneof![1 => Just(Vec::new()), 1 => vec(select(&[1, 2, 5, 40, u32::MAX]), 1..4)],
        select(vec![None, None, Some(&[1, 1, 2, 3][..]), Some(&[1, 1, 1, 1, 1, 1, 2, 1000][..])]),
        any::<(bool, bool)>(),
    )
        .prop_map(|(seed, rows, numbers, categories, frequencies, (has_outlier, standardise))| Table {
            seed,
            rows,
            numbers,
            categories,
            frequencies,
            has_outlier,
            standardise,
        })
}

fn repeatable() -> ProptestConfig {
    ProptestConfig { cases: 192, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(repeatable())]

    #[test]
    fn every_method_equals_brute_force(
        table in tables(),
        ks in [1..4usize, 1..8usize, 1..30usize],
        include_self: [bool; 3],
        labels in select(&[2, 3, 50]),
        constant in select(&[0.0, 0.01, 0.5, 1.0, 4.0]),
    ) {
        let labels = &table.noise(1, labels);
        let marked: &Vec<bool> = &table.noise(2, 3).iter().map(|&third| third == 0).collect();
        let (scores, ballots) = (&floats(table.noise(3, 5), 0.25), &table.noise(4, 3));
        let queries = [
            Query::Agreement { k: ks[0], include_self: include_self[0], labels },
            Query::Lipschitz { constant, scores },
            Query::Remote { constant },
            Query::NoRival { k: ks[1], include_self: include_self[1], groups: labels, marked },
            Query::Reach { k: ks[2], include_self: include_self[2] },
            Query::Vote { k: ks[1], ballots },
        ];
        // Only the search sees the offsets, so they are shown to change nothing.
        let brute_force = BruteForce::new(&table.points(false));
        let index = Index::new(table.points(true));
        assert_scores(&index, &queries, &queries.map(|query| brute_force.scores(&query)));

        let mut others = brute_force.squared[0][1..].to_vec();
        others.sort_by(f64::total_cmp);
        let nearest = index.nearest(0, ks[2]);
        prop_assert_eq!(nearest.len(), others.len().min(ks[2]));
        for ((row, distance), squared) in nearest.into_iter().zip(others) {
            for expected in [squared, brute_force.squared[0][row]] {
                prop_assert!(row != 0 && (distance * distance - expected).abs() <= 1e-9 * expected);
            }
        }
    }

    #[test]
    fn methods_agree_on_extreme_values(
        table in tables(),
        sizes in vec(select(&[0.0, 5e-324, -1e-308, 1e-160, 1.0, -3.0, 1e160, f64::MAX, f64::MIN, f64::NAN]), 2..5),
        frequency in select(&[1, u64::MAX]),
        constant in select(&[0.0, 5e-324, 1.0, f64::MAX]),
        is_line: bool,
    ) {
        let table = Table { rows: table.rows.min(50), ..table };
        let extreme = |stream| -> Vec<f64> {
            table.noise(stream, sizes.len() as u32).iter().map(|&i| sizes[i as usize]).collect()
        };
        let mut points = table.points(true);
        points.numbers.extend([extreme(1), extreme(2)]);
        if is_line {
            (points.numbers, points.categories) = (vec![extreme(1)], Vec::new());
        }
        points.frequencies.iter_mut().for_each(|frequencies| frequencies[0] = frequency);
        let scores: &Vec<f64> = &extreme(3).iter().map(|&score| if score.is_nan() { 0.5 } else { score }).collect();
        let queries = [Query::Reach { k: 3, include_self: false }, Query::Lipschitz { constant, scores }];
        let index = Index::new(points);
        assert_scores(&index, &queries, &index.scores(&own_kinds(&index), &queries, &|_| {}));
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let rows = 600;
    let points = Points { categories: vec![noise(7, rows, 40), noise(8, rows, 40)], ..cloud(rows, 0) };
    let labels = &noise(9, rows, 3);
    let queries = [Query::Agreement { k: 7, include_self: false, labels }, Query::Reach { k: 7, include_self: false }];
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            METHODS.map(|method| Index::new(points.clone()).scores_by(method, &vec![1; rows], &queries, &|_| {}))
        })
    };
    assert_eq!(with_threads(1), with_threads(3));
}

#[test]
fn narrow_data_takes_the_tree_and_wide_data_the_scan() {
    for (points, expected) in [(cloud(8000, 2), Method::Tree), (cloud(1000, 32), Method::Scan)] {
        let index = Index::new(points);
        let job = Neighbourhoods::new(&index.space, &[], &[Query::Reach { k: 5, include_self: false }]);
        assert_eq!(cheapest(&index, &job).0, expected);
    }
}
