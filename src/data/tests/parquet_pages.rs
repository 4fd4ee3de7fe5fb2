//! Labels are decoded from Parquet's pages by our own code, so it is held to what the `parquet` crate wrote.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int8Array, Int64Array, RecordBatch, StringArray};
use parquet::basic::Encoding;
use parquet::file::properties::{WriterProperties, WriterVersion};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, contextualize_config};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Folder;
use super::columnar::parquet;

const COLUMNS: &str = "text small wide";

/// A file, and each of its rows as it must be read.
fn files(most_rows: usize) -> impl Strategy<Value = (Vec<u8>, Vec<String>)> {
    let cells = (
        any::<u64>(),
        1..most_rows,
        select(&[1, 2, 3, 9, 17, 300, 70_000]),
        select(&[0.0, 0.5, 0.98]),
        select(&[0.0, 0.01, 0.5, 1.0]),
    );
    let pages = (select(&[7, 100, 20_000]), select(&[0, 40, 1 << 20]), any::<[bool; 3]>());
    (cells, pages).prop_map(
        |((seed, rows, labels, repeats, nulls), (page_rows, dictionary_bytes, [is_v2, is_required, is_delta]))| {
            let (mut rng, mut label) = (Xoshiro256PlusPlus::seed_from_u64(seed), 0i64);
            let mut next = |_| {
                label = if rng.random_bool(repeats) { label } else { rng.random_range(0..labels) };
                (is_required || !rng.random_bool(nulls)).then_some(label)
            };
            let labels: Vec<Option<i64>> = (0..rows).map(&mut next).collect();
            let text = |label: i64| format!("{}{label}", "é".repeat(label as usize % 11));
            let (small, wide) = (|label: i64| (label - 1) as i8, |label: i64| i64::MIN + label);
            let columns: [ArrayRef; 3] = [
                Arc::new(StringArray::from_iter(labels.iter().map(|label| label.map(text)))),
                Arc::new(Int8Array::from_iter(labels.iter().map(|label| label.map(small)))),
                Arc::new(Int64Array::from_iter(labels.iter().map(|label| label.map(wide)))),
            ];
            let columns = COLUMNS.split(' ').zip(columns).map(|(name, array)| (name, array, !is_required));
            let properties = WriterProperties::builder()
                .set_writer_version(if is_v2 { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 })
                .set_encoding(Encoding::PLAIN)
                .set_column_encoding(
                    "text".into(),
                    if is_delta && is_v2 { Encoding::DELTA_BYTE_ARRAY } else { Encoding::PLAIN },
                )
                .set_dictionary_enabled(dictionary_bytes > 0)
                .set_dictionary_page_size_limit(dictionary_bytes)
                .set_write_batch_size(page_rows)
                .set_data_page_row_count_limit(page_rows);
            let row = |label: &Option<i64>| {
                label.map_or("||".into(), |label| format!("{}|{}|{}", text(label), small(label), wide(label)))
            };
            (
                parquet(&RecordBatch::try_from_iter_with_nullable(columns).unwrap(), properties),
                labels.iter().map(row).collect(),
            )
        },
    )
}

proptest! {
    #![proptest_config(contextualize_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }))]

    #[test]
    fn every_layout_of_pages_gives_its_rows((file, rows) in files(3000), part_rows in select(&[333, 1 << 20])) {
        prop_assert!(Folder::of("a.parquet", file).parts_of(part_rows).rows(COLUMNS) == rows);
    }

    #[test]
    fn a_damaged_page_gives_an_error_or_every_row((mut file, rows) in files(300), damage: [(prop::sample::Index, u8); 2]) {
        for (place, byte) in damage {
            *place.get_mut(&mut file) = byte;
        }
        if let Ok(batches) = Folder::of("a.parquet", file).batches(COLUMNS) {
            prop_assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), rows.len());
            for column in batches.iter().flat_map(RecordBatch::columns) {
                prop_assert!(column.to_data().validate_full().is_ok());
            }
        }
    }
}

#[test]
fn a_column_of_many_labels_is_read_ahead_without_losing_its_place() {
    let labels: Vec<String> = (0..100_000).map(|row| format!("g{}", row * 7919 % 20_011)).collect();
    let batch =
        RecordBatch::try_from_iter([("text", Arc::new(StringArray::from(labels.clone())) as ArrayRef)]).unwrap();
    let file = parquet(&batch, WriterProperties::builder().set_dictionary_page_size_limit(10_000));
    assert!(Folder::of("a.parquet", file).rows("text") == labels);
}
