//! `fairpolicy explain`.

use super::inputs::PolicyAndData;
use crate::diagnostic::Error;
use crate::text::inert;

pub fn run(inputs: &PolicyAndData) -> Result<u8, Error> {
    let policy = inputs.policy()?;
    // Headers settle which columns take the roles. A policy can be read without them, unless data was asked for.
    let source =
        inputs.source(&policy).map(Some).or_else(|error| if inputs.names_data() { Err(error) } else { Ok(None) })?;
    let plan = policy.plan_for(source.as_ref().map(|source| source.headers()))?;
    super::print_diagnostics(&plan.graph.warnings);
    super::print_text(&plan.explain().iter().map(|line| inert(line) + "\n").collect::<String>()).map(|()| 0)
}
