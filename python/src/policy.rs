//! A policy, and the four jobs that it can do.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use fairpolicy::evidence::Evidence;
use fairpolicy::explore::repair::{Method, RepairOptions};
use fairpolicy::explore::scan::ScanOptions;
use fairpolicy::model::Model;
use fairpolicy::{Defaults, Role, Settings};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::model::Callable;
use crate::report::{Found, Report};
use crate::source::Source;
use crate::work::{self, raise};

#[pyclass(frozen, module = "fairpolicy._native")]
pub struct Policy(pub Arc<fairpolicy::Policy>);

/// The evidence of a run on a day, or else today.
pub fn evidence(as_of: Option<&str>) -> PyResult<Evidence> {
    Ok(Evidence::new(as_of.map(str::parse).transpose().map_err(|_| PyValueError::new_err("as_of must be a date"))?, 0))
}

impl Policy {
    fn run(
        &self,
        py: Python,
        sources: Vec<&Source>,
        job: impl FnOnce(&fairpolicy::Policy, &[Arc<fairpolicy::data::Source>], Settings) -> PyResult<Found>
        + Send
        + 'static,
    ) -> PyResult<Report> {
        let (policy, sources): (_, Vec<_>) =
            (self.0.clone(), sources.into_iter().map(|source| source.0.clone()).collect());
        work::run(py, move |interrupt| {
            let found =
                job(&policy, &sources, Settings { progress: Some(&|_, _| interrupt.check()), ..Settings::default() })?;
            Ok(Report::new(found, &policy, sources))
        })
    }
}

#[pymethods]
impl Policy {
    /// `roles` holds the columns of truth, prediction, score and weight, where they are given.
    #[new]
    fn new(path: Option<PathBuf>, text: &str, roles: [Option<String>; 4], positive: Option<String>) -> Self {
        let roles = [Role::Truth, Role::Prediction, Role::Score, Role::Weight].into_iter().zip(roles);
        let defaults = Defaults { roles: roles.filter_map(|(role, column)| Some((role, column?))).collect(), positive };
        Policy(Arc::new(
            path.map_or_else(|| fairpolicy::Policy::from_text(text), fairpolicy::Policy::from_path)
                .with_defaults(&defaults),
        ))
    }

    #[getter]
    fn data(&self) -> Option<PathBuf> {
        self.0.data()
    }

    fn validate(&self) -> PyResult<()> {
        self.0.validate().map(drop).map_err(raise)
    }

    /// The columns that a check reads of the data, and of a baseline.
    fn columns(&self, headers: Vec<String>) -> PyResult<(Vec<String>, Vec<String>)> {
        let plan = self.0.plan(&headers).map_err(raise)?;
        Ok((plan.columns(), plan.baseline_columns()))
    }

    fn explored_columns(&self, headers: Vec<String>) -> PyResult<Vec<String>> {
        self.0.explored_columns(&headers).map_err(raise)
    }

    /// The headers that these names mean.
    #[staticmethod]
    fn matching(names: Vec<String>, headers: Vec<String>) -> Vec<String> {
        names.iter().filter_map(|name| Some(headers[fairpolicy::data::find_column(name, &headers)?].clone())).collect()
    }

    fn bundle(&self) -> Vec<u8> {
        self.0.to_bundle()
    }

    fn check(
        &self,
        py: Python,
        data: &Source,
        baseline: Option<&Source>,
        model: Option<Py<PyAny>>,
        as_of: Option<&str>,
        explain_rows: usize,
    ) -> PyResult<Report> {
        let (model, evidence) = (model.map(Callable::new), evidence(as_of)?);
        self.run(py, [data].into_iter().chain(baseline).collect(), move |policy, sources, settings| {
            let (settings, baseline) = (
                Settings { as_of: Some(evidence.as_of), explain_rows, ..settings },
                sources.get(1).map(|source| &**source),
            );
            let outcome =
                policy.check(&sources[0], baseline, model.as_ref().map(|model| model as &dyn Model), &settings);
            let raised = model.and_then(|model| model.raised.into_inner());
            let outcome = outcome.map_err(|error| raised.unwrap_or_else(|| raise(error)))?;
            Ok(Found::Outcome(Box::new(outcome), evidence))
        })
    }

    fn compare(&self, py: Python, before: &Source, after: &Source, as_of: Option<&str>) -> PyResult<Report> {
        let as_of = Some(evidence(as_of)?.as_of);
        self.run(py, vec![after, before], move |policy, sources, settings| {
            Ok(Found::Comparison(Box::new(
                policy.compare(&sources[1], &sources[0], &Settings { as_of, ..settings }).map_err(raise)?,
            )))
        })
    }

    fn scan(&self, py: Python, data: &Source, segments: usize, cutoff: f64, seed: u64) -> PyResult<Report> {
        self.run(py, vec![data], move |policy, sources, settings| {
            policy.scan(&sources[0], &ScanOptions { segments, cutoff, seed }, &settings).map(Found::Scan).map_err(raise)
        })
    }

    fn repair(
        &self,
        py: Python,
        data: &Source,
        method: &str,
        strength: f64,
        segments: usize,
        seed: u64,
    ) -> PyResult<Report> {
        let method = Method::from_str(method, false)
            .map_err(|_| PyValueError::new_err("method must be \"resample\" or \"reweigh\""))?;
        self.run(py, vec![data], move |policy, sources, settings| {
            policy
                .repair(&sources[0], &RepairOptions { method, strength, segments, seed }, &settings)
                .map(Found::Repair)
                .map_err(raise)
        })
    }
}
