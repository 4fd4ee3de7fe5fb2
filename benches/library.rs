//! Times the Rust library on a Parquet file that it first loads into memory, for speed.py.
//!
//! Usage: library POLICY_TEXT FILE RUNS. It prints the least number of seconds that a check took.

use std::error::Error;
use std::fs::File;
use std::time::Instant;

use fairpolicy::data::Source;
use fairpolicy::{Policy, Settings};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, text, path, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give the text of a policy, a Parquet file and a number of runs".into());
    };
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let headers: Vec<String> = file.schema().fields().iter().map(|field| field.name().clone()).collect();
    let wanted = Policy::from_text(text).plan(&headers)?.columns();
    let columns = ProjectionMask::columns(file.parquet_schema(), wanted.iter().map(String::as_str));
    let source = Source::from_batches(file.with_projection(columns).with_batch_size(1 << 20).build()?)?;

    let mut least = f64::INFINITY;
    for _ in 0..runs.parse()? {
        let start = Instant::now();
        Policy::from_text(text).check(&source, None, None, &Settings::default())?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    println!("{least}");
    Ok(())
}
