//! `fairpolicy scan`.

use super::inputs::PolicyAndData;
use super::output::Output;
use crate::diagnostic::Error;
use crate::explore::scan::ScanOptions;
use crate::{Policy, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// How many segments of similar rows to make
    #[arg(long, value_name = "N", default_value_t = ScanOptions::default().segments)]
    segments: usize,
    /// The gap from which a segment of similar rows is flagged
    #[arg(long, value_name = "GAP", default_value_t = ScanOptions::default().cutoff)]
    cutoff: f64,
    /// Decides which rows are held out, and where the segments start from
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    inputs: PolicyAndData,
    #[command(flatten)]
    output: Output,
}

pub fn run(&Args { segments, cutoff, seed, ref inputs, ref output }: &Args) -> Result<u8, Error> {
    output.refuse_formats_of_check()?;
    let options = ScanOptions { segments, cutoff, seed };
    let scan =
        |policy: &Policy| inputs.reading.in_pool(|settings| policy.scan(&inputs.source(policy)?, &options, &settings));
    output.deliver(inputs, &[], scan, |_| Verdict::None)
}
