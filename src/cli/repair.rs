//! `fairpolicy repair`.

use std::path::PathBuf;

use super::inputs::{PolicyAndData, usage};
use super::output::Output;
use crate::diagnostic::Error;
use crate::explore::repair::{Method, RepairOptions};
use crate::{Policy, Verdict, files};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the repaired table: a .csv or .parquet file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How to repair
    #[arg(long, value_enum, default_value = "resample")]
    method: Method,
    /// For resample: 0 changes nothing, and 1 (the default) evens the odds in each segment
    #[arg(long, value_name = "S")]
    strength: Option<f64>,
    /// For resample: how many segments of similar rows to make
    #[arg(long, value_name = "N", default_value_t = RepairOptions::default().segments)]
    segments: usize,
    /// Decides where the segments start from, and which rows are repeated
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    inputs: PolicyAndData,
    #[command(flatten)]
    output: Output,
}

pub fn run(&Args { ref out, method, strength, segments, seed, ref inputs, ref output }: &Args) -> Result<u8, Error> {
    // The policy's own `data` is what a model is judged on, and must not be trained on.
    if !inputs.names_data() {
        return Err(usage(
            "no training data was given",
            "write `fairpolicy repair POLICY.fair TRAINING_DATA --out FILE`",
        ));
    }
    if method == Method::Reweigh && strength.is_some() {
        return Err(usage("`--strength` is for `--method resample`", "drop it"));
    }
    crate::explore::table_format(out)?;
    output.refuse_formats_of_check()?;
    let options =
        RepairOptions { method, strength: strength.unwrap_or(RepairOptions::default().strength), segments, seed };
    let repair = |policy: &Policy| {
        files::refuse_inputs(out, &inputs.paths(Some(policy)))?;
        inputs.reading.in_pool(|settings| {
            let source = inputs.source(policy)?;
            let repair = policy.repair(&source, &options, &settings)?;
            repair.save(&source, out).map(|()| repair)
        })
    };
    output.deliver(inputs, &[], repair, |_| Verdict::None)
}
