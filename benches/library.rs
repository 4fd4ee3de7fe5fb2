//! Times the Rust library on a Parquet file that it first loads into memory, for speed.py.
//!
//! Usage: library JOB POLICY_TEXT FILE RUNS. It prints the least number of seconds that the job took.

mod echo;

use std::error::Error;
use std::fs::File;
use std::time::Instant;

use echo::Echo;
use fairpolicy::data::Source;
use fairpolicy::explore::repair::{Method, RepairOptions};
use fairpolicy::model::Model;
use fairpolicy::{Policy, Settings};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What takes this long is timed only twice. The first run also pays for fresh memory.
const LONG_SECONDS: f64 = 2.0;

fn run(job: &str, policy: &Policy, source: &Source) -> Result<(), fairpolicy::Error> {
    let settings = &Settings::default();
    let repair =
        |method| policy.repair(source, &RepairOptions { method, ..RepairOptions::default() }, settings).map(drop);
    match job {
        "compare" => policy.compare(source, source, settings).map(drop),
        "scan" => policy.scan(source, &Default::default(), settings).map(drop),
        "reweigh" => repair(Method::Reweigh),
        "resample" => repair(Method::Resample),
        _ => policy.check(source, None, (job == "flip").then_some(&Echo as &dyn Model), settings).map(drop),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, job, text, path, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a job, the text of a policy, a Parquet file and a number of runs".into());
    };
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let headers: Vec<String> = file.schema().fields().iter().map(|field| field.name().clone()).collect();
    let wanted = match job.as_str() {
        "check" | "compare" => Policy::from_text(text).plan(&headers)?.columns(),
        _ => headers,
    };
    let columns = ProjectionMask::columns(file.parquet_schema(), wanted.iter().map(String::as_str));
    let source = Source::from_batches(file.with_projection(columns).with_batch_size(1 << 20).build()?)?;

    let mut least = f64::INFINITY;
    for run_number in 1..=runs.parse::<u32>()? {
        let start = Instant::now();
        run(job, &Policy::from_text(text), &source)?;
        least = least.min(start.elapsed().as_secs_f64());
        if least > LONG_SECONDS && run_number == 2 {
            break;
        }
    }
    println!("{least}");
    Ok(())
}
