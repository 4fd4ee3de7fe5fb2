//! `fairpolicy validate`.

use std::path::PathBuf;

use super::inputs::DEFAULT_POLICY;
use crate::diagnostic::{Error, settle};
use crate::text::inert;
use crate::{Policy, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// The policies. A file that they import is checked with them, and need have no rule of its own
    #[arg(value_name = "POLICY.fair", default_value = DEFAULT_POLICY)]
    policies: Vec<PathBuf>,
    /// A policy's text, instead of files
    #[arg(short = 'e', long = "expression", value_name = "TEXT", conflicts_with = "policies")]
    text: Option<String>,
}

pub fn run(args: &Args) -> Result<u8, Error> {
    let policies: Vec<Policy> = match &args.text {
        Some(text) => vec![Policy::from_text(text)],
        None => args.policies.iter().map(Policy::from_path).collect(),
    };
    let paths: Vec<Vec<PathBuf>> = policies
        .iter()
        .map(|policy| policy.paths().iter().map(|path| crate::files::resolved(path)).collect())
        .collect();
    let mut diagnostics = Vec::new();
    for (policy, own) in policies.iter().zip(&paths) {
        let found = policy.validate().unwrap_or_else(|error| error.diagnostics);
        let is_imported = paths.iter().any(|other| other.iter().skip(1).any(|path| Some(path) == own.first()));
        diagnostics.extend(found.into_iter().filter(|diagnostic| !(is_imported && diagnostic.code == "no-rule")));
    }
    super::print_diagnostics(&settle(diagnostics)?);
    let names = args.policies.iter().map(|path| inert(&path.to_string_lossy())).collect::<Vec<_>>().join(", ");
    super::print_text(&format!("valid: {}\n", if args.text.is_some() { "the policy" } else { &names }))?;
    Ok(Verdict::Pass.exit_status())
}
