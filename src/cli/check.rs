//! `fairpolicy check`.

use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::inputs::{PolicyAndData, usage};
use super::output::Output;
use crate::diagnostic::Error;
use crate::evidence::Evidence;
use crate::model::{CommandModel, Model};

use crate::{Outcome, Policy, Settings};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    output: Output,
}

/// All that decides an outcome. A report keeps it, so that `verify` can run it again.
#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// The earlier predictions that `baseline(...)` reads
    #[arg(long, value_name = "DATA")]
    pub baseline: Vec<PathBuf>,
    /// The command that scores rows again for `flip_rate` and `flip_shift`: CSV in, CSV out
    // A report may come from anyone, so it never holds a command for `verify` to run.
    #[arg(long, value_name = "COMMAND")]
    #[serde(skip)]
    pub model: Option<String>,
    /// The day against which waivers are held (default: today, UTC)
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub as_of: Option<Date>,
    /// Recorded in the evidence. No result of a check depends on chance
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Show the N rows that are treated most unlike their neighbours. No row is shown without this
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    explain_rows: usize,
    #[command(flatten)]
    pub inputs: PolicyAndData,
}

pub fn run(Args { job, output }: &Args) -> Result<u8, Error> {
    let model = job.model.as_deref().and_then(CommandModel::new).map_or_default(|model| model.files());
    let check = |policy: &Policy| job.run(policy, output.needs_evidence());
    output.deliver(&job.inputs, &[job.baseline.clone(), model].concat(), check, |outcome| outcome.verdict)
}

impl Job {
    pub fn run(&self, policy: &Policy, with_evidence: bool) -> Result<Outcome, Error> {
        self.inputs.reading.in_pool(|settings| self.judge(policy, with_evidence, settings))
    }

    fn judge(&self, policy: &Policy, with_evidence: bool, settings: Settings) -> Result<Outcome, Error> {
        let source = self.inputs.source(policy)?;
        let baseline = (!self.baseline.is_empty()).then(|| self.inputs.reading.open(&self.baseline)).transpose()?;
        let split = |command: &String| {
            CommandModel::new(command).ok_or_else(|| usage("`--model` is empty or has an open quote", "give a command"))
        };
        let (model, evidence) = (self.model.as_ref().map(split).transpose()?, Evidence::new(self.as_of, self.seed));
        let settings = Settings { as_of: Some(evidence.as_of), explain_rows: self.explain_rows, ..settings };
        let mut outcome =
            policy.check(&source, baseline.as_ref(), model.as_ref().map(|model| model as &dyn Model), &settings)?;
        if with_evidence {
            let evidence = Evidence { arguments: serde_json::to_value(self).unwrap_or_default(), ..evidence };
            outcome.evidence = Some(evidence.naming(&outcome, Some(&source), baseline.as_ref())?);
        }
        Ok(outcome)
    }
}
