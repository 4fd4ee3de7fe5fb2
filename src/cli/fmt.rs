//! `fairpolicy fmt`.

use std::path::PathBuf;

use super::inputs::DEFAULT_POLICY;
use crate::check::program::read_policy;
use crate::diagnostic::{Error, settle};
use crate::files::{self, Existing};
use crate::text::inert;

#[derive(clap::Args)]
pub struct Args {
    /// The policies
    #[arg(value_name = "POLICY.fair", default_value = DEFAULT_POLICY)]
    policies: Vec<PathBuf>,
    /// Change nothing, and exit with 1 if a file would change
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<u8, Error> {
    let (mut errors, mut changed) = (Vec::new(), false);
    for path in &args.policies {
        let mut format = || -> Result<(), Error> {
            let file = read_policy(path)?;
            let formatted = crate::syntax::format(&file)?;
            if formatted == file.text {
                return Ok(());
            }
            changed = true;
            if !args.check {
                files::write(path, Existing::Replace, |out| out.write_all(formatted.as_bytes()))?;
            }
            super::print_text(&format!(
                "{} {}\n",
                if args.check { "would format" } else { "formatted" },
                inert(&file.name)
            ))
        };
        errors.extend(format().err().into_iter().flat_map(|error| error.diagnostics));
    }
    settle(errors)?;
    Ok(u8::from(changed && args.check))
}
