mod brute_force;
mod cases;
mod generated;

use std::sync::Mutex;

use super::search::Method;
use super::{Index, Query};

/// Without one, a single number is searched along its line.
const METHODS: [Option<Method>; 5] =
    [None, Some(Method::Tree), Some(Method::Forest(1)), Some(Method::Forest(2)), Some(Method::Scan)];

/// Makes each row a kind of its own.
fn own_kinds(index: &Index) -> Vec<usize> {
    vec![1; index.space.rows()]
}

/// Checks what every method gives for `queries`, and that its progress adds up to 1.
#[track_caller]
fn assert_scores(index: &Index, queries: &[Query], expected: &[Option<Vec<f64>>]) {
    for method in METHODS {
        let done = Mutex::new(0.0);
        let found = index.scores_by(method, &own_kinds(index), queries, &|fraction| *done.lock().unwrap() += fraction);
        assert!((done.into_inner().unwrap() - 1.0).abs() < 1e-9, "{method:?}");
        assert_eq!(found.len(), expected.len());
        for (query, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert_eq!(found.as_ref().map(Vec::len), expected.as_ref().map(Vec::len), "{method:?}, query {query}");
            for (row, (found, expected)) in found.iter().flatten().zip(expected.iter().flatten()).enumerate() {
                let is_close = (found - expected).abs() <= 1e-9;
                assert!(is_close, "{method:?}, query {query}, row {row}: found {found}, expected {expected}");
            }
        }
    }
}
