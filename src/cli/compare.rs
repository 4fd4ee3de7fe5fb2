//! `fairpolicy compare`.

use std::path::PathBuf;

use jiff::civil::Date;

use super::inputs::{PolicyAndData, usage};
use super::output::Output;
use crate::diagnostic::Error;
use crate::{Policy, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The day against which waivers are held (default: today, UTC)
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    inputs: PolicyAndData,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { as_of, inputs, output }: &Args) -> Result<u8, Error> {
    output.refuse_formats_of_check()?;
    let compare = |policy: &Policy| {
        let Ok(sides): Result<[PathBuf; 2], _> = inputs.data(policy).try_into() else {
            return Err(usage(
                "`compare` takes two tables",
                "write `fairpolicy compare POLICY.fair BEFORE AFTER`, and put a glob in quotes",
            ));
        };
        inputs.reading.in_pool(|settings| {
            let [before, after] = sides.map(|side| inputs.reading.open(&[side]));
            policy.compare(&before?, &after?, &Settings { as_of: *as_of, ..settings })
        })
    };
    output.deliver(inputs, &[], compare, |comparison| comparison.after.verdict)
}
