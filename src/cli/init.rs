//! `fairpolicy init`.

use std::path::{Path, PathBuf};

use super::inputs::{DEFAULT_POLICY, Reading, Roles, usage};
use crate::diagnostic::Error;
use crate::files::{self, Existing};
use crate::starter::{self, Template};

#[derive(clap::Args)]
pub struct Args {
    /// The predictions: a file, a folder or a glob
    data: PathBuf,
    /// The rules to start from
    #[arg(long, value_enum, value_name = "NAME")]
    template: Option<Template>,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Result<u8, Error> {
    let path = Path::new(DEFAULT_POLICY);
    if path.symlink_metadata().is_ok() {
        return Err(usage("`fairness.fair` already exists", "edit it, or move it away to start again"));
    }
    let Some(data) = args.data.to_str().filter(|data| *data != "-") else {
        return Err(usage("a policy names its data by a path in UTF-8", "save the data to a file, and give that"));
    };
    let source = args.reading.open(std::slice::from_ref(&args.data))?;
    let starter = args.reading.in_pool(|_| starter::write(data, &source, &args.roles.defaults(), args.template))?;
    files::write(path, Existing::Keep, |out| out.write_all(starter.text.as_bytes()))?;
    let choices: String =
        starter.choices.iter().map(|choice| format!("  - {}\n", crate::text::inert(choice))).collect();
    let choices = if choices.is_empty() {
        choices
    } else {
        format!("The data could not tell these, which are marked CHOOSE in it:\n{choices}")
    };
    super::print_text(
        &format!("Wrote fairness.fair.\n{choices}Read it, then run: fairpolicy check {}\n", args.reading.options())
            .replace(" \n", "\n"),
    )
    .map(|()| 0)
}
