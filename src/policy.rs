//! The way through the stages, for callers: from a policy to a plan, and from a table to an outcome.

use std::path::{Path, PathBuf};

use crate::check::bounds::Real;

use crate::check::program::{Defaults, Program};
use crate::check::row::Row;
use crate::compare::Comparison;
use crate::data::Source;
use crate::diagnostic::{Diagnostic, Error};
use crate::engine::Settings;
use crate::model::{self, Model};
use crate::outcome::Outcome;
use crate::plan::Plan;
use crate::syntax::ast::StatementKind;

/// A policy and its imports, parsed. Its mistakes are reported together, by [`Self::validate`] or [`Self::plan`].
pub struct Policy {
    pub(crate) program: Program,
}

impl Policy {
    /// Reads a `.fair` file. Its imports and its `data` are relative to it.
    pub fn from_path(path: impl AsRef<Path>) -> Policy {
        Policy { program: Program::from_path(path.as_ref()) }
    }

    /// Parses policy text. Its imports and its `data` are relative to the working directory.
    pub fn from_text(text: &str) -> Policy {
        Policy { program: Program::from_text(text) }
    }

    /// Adds roles and a positive label that the policy does not declare. One that it declares too is an error.
    pub fn with_defaults(mut self, defaults: &Defaults) -> Policy {
        self.program.add_defaults(defaults);
        self
    }

    /// The file, folder or glob that its `data` statement names.
    pub fn data(&self) -> Option<PathBuf> {
        self.program.statements.iter().find_map(|(file, statement)| match &statement.kind {
            StatementKind::Data(path) => Some(self.program.relative_to(*file, path)),
            _ => None,
        })
    }

    /// Checks all that can be checked without data, and gives the warnings.
    pub fn validate(&self) -> Result<Vec<Diagnostic>, Error> {
        crate::check::check(&self.program, None).map(|graph| graph.warnings)
    }

    /// Checks the policy against a table with these columns, and plans one pass over it.
    pub fn plan(&self, columns: &[String]) -> Result<Plan, Error> {
        self.plan_for(Some(columns))
    }

    pub(crate) fn plan_for(&self, columns: Option<&[String]>) -> Result<Plan, Error> {
        crate::check::check(&self.program, columns).map(|graph| self.stamped(Plan::new(graph), columns, false))
    }

    /// Like [`Self::plan`], for a table whose parts are counted elsewhere. Its accumulators can collapse equal rows.
    pub fn plan_for_parts(&self, columns: &[String]) -> Result<Plan, Error> {
        let plan = self.plan(columns)?;
        if plan.scans.iter().flatten().flat_map(|scan| &scan.tables).all(|table| table.kept.is_empty()) {
            return Ok(plan);
        }
        let mut graph = plan.graph;
        let once = graph.rows.add(Row::Number(Real(1.0)), &graph.rules[0].span);
        graph.frequency.get_or_insert(once);
        Ok(self.stamped(Plan::new(graph), Some(columns), true))
    }

    fn stamped(&self, plan: Plan, columns: Option<&[String]>, collapses: bool) -> Plan {
        let texts: Vec<&str> = self.program.statements.iter().map(|(_, statement)| statement.span.text()).collect();
        Plan { hash: crate::evidence::sha256(format!("{texts:?} {columns:?} {collapses}").as_bytes()), ..plan }
    }

    /// The policy with its imports and defaults, for a machine that does not have its files.
    pub fn to_bundle(&self) -> Vec<u8> {
        postcard::to_vec(&self.program.bundle).unwrap_or_default()
    }

    /// The policy that [`Self::to_bundle`] of the same version wrote.
    pub fn from_bundle(bundle: &[u8]) -> Result<Policy, Error> {
        let bundle = postcard::from_bytes(bundle)
            .map_err(|_| Diagnostic::error("state", "the policy was sent by another version"))?;
        Ok(Policy { program: Program::from_bundle(bundle) })
    }

    /// Those of a table's columns that [`Self::scan`] and [`Self::repair`] may read.
    pub fn explored_columns(&self, columns: &[String]) -> Result<Vec<String>, Error> {
        let (graph, _) = crate::check::explore(&self.program, columns)?;
        Ok(graph.columns.into_iter().filter(|column| column.fault.is_none()).map(|column| column.name).collect())
    }

    /// Reads all rows of a table and judges them, on the current rayon pool.
    pub fn check(
        &self,
        data: &Source,
        baseline: Option<&Source>,
        model: Option<&dyn Model>,
        settings: &Settings,
    ) -> Result<Outcome, Error> {
        let plan = self.plan(data.headers())?;
        plan.expect(baseline.is_some(), model.is_some())?;
        let (mut current, mut earlier) = (plan.accumulator(), plan.baseline_accumulator());
        match model {
            Some(model) => model::read_with_flips(&mut current, data, model, settings)?,
            None => current.read(data, settings)?,
        }
        earlier.iter_mut().zip(baseline).try_for_each(|(earlier, source)| earlier.read(source, settings))?;
        current.finish_against(earlier.as_ref(), settings)
    }

    /// Checks two tables. If the policy reads a baseline, that is the first for both.
    pub fn compare(&self, before: &Source, after: &Source, settings: &Settings) -> Result<Comparison, Error> {
        let plan = self.plan(after.headers())?;
        if let Some(error) = plan.needs_model() {
            return Err(error.help("a flip needs each table's own model, so check each with `--model`").into());
        }
        let check = |data: &Source| self.check(data, plan.needs_baseline().map(|_| before), None, settings);
        Ok(Comparison { before: check(before)?, after: check(after)? })
    }

    /// The files that it was read from: its own, then its imports.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.program.files.iter().filter_map(|file| file.text.path.clone()).collect()
    }

    /// What no output may replace: those files, its data, and any file that a statement with a mistake seems to name.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let broken =
            self.program.statements.iter().filter(|(_, statement)| matches!(statement.kind, StatementKind::Broken(_)));
        let quoted = broken.flat_map(|(file, statement)| {
            statement.span.text().split(['"', '\'', '“', '”']).map(|text| self.program.relative_to(*file, text))
        });
        self.paths().into_iter().chain(self.data()).chain(quoted.filter(|path| path.is_file())).collect()
    }
}

/// Policy text in the usual layout, with its comments. Text with a syntax error is refused.
pub fn format(text: &str) -> Result<String, Error> {
    crate::syntax::format(&crate::PolicyFile::new("policy", None, text))
}
