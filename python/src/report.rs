//! The result of any of the four jobs, ready to be written.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::Float64Array;
use clap::ValueEnum;
use fairpolicy::compare::Comparison;
use fairpolicy::data::Source;
use fairpolicy::evidence::Evidence;
use fairpolicy::explore::repair::Repair;
use fairpolicy::explore::scan::Scan;
use fairpolicy::report::{Format, Report as _};
use fairpolicy::{Outcome, files};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::column::Column;
use crate::work::{self, raise};

pub enum Found {
    /// With its evidence so far, which names no files until a report needs their hashes.
    Outcome(Box<Outcome>, Evidence),
    Comparison(Box<Comparison>),
    Scan(Scan),
    Repair(Repair),
}

#[pyclass(frozen, module = "fairpolicy._native")]
pub struct Report {
    pub found: Found,
    /// The data, and then any baseline or earlier table.
    pub sources: Vec<Arc<Source>>,
    /// The files that it was made from.
    pub inputs: Vec<PathBuf>,
}

impl Report {
    pub fn new(found: Found, policy: &fairpolicy::Policy, sources: Vec<Arc<Source>>) -> Report {
        let inputs = sources
            .iter()
            .flat_map(|source| source.files())
            .map(|file| file.path.clone())
            .chain(policy.inputs())
            .collect();
        Report { found, sources, inputs }
    }

    fn bytes(&self, format: &str, min_cell: u64) -> PyResult<Vec<u8>> {
        let (format, mut out) = (
            Format::from_str(format, true).map_err(|_| PyValueError::new_err(format!("unknown format {format:?}")))?,
            Vec::new(),
        );
        match &self.found {
            Found::Outcome(outcome, evidence) if matches!(format, Format::Html | Format::Markdown) => {
                let mut outcome = outcome.clone();
                let [data, baseline] = [0, 1].map(|place| self.sources.get(place).map(|source| &**source));
                outcome.evidence = Some(evidence.clone().naming(&outcome, data, baseline).map_err(raise)?);
                outcome.write_plain(format, min_cell, &mut out)
            }
            Found::Outcome(outcome, _) => outcome.write_plain(format, min_cell, &mut out),
            Found::Comparison(comparison) => comparison.write_plain(format, min_cell, &mut out),
            Found::Scan(scan) => scan.write_plain(format, min_cell, &mut out),
            Found::Repair(repair) => repair.write_plain(format, min_cell, &mut out),
        }
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(out)
    }

    fn repair(&self) -> PyResult<&Repair> {
        if let Found::Repair(repair) = &self.found {
            Ok(repair)
        } else {
            Err(PyValueError::new_err("this is not a repair"))
        }
    }
}

#[pymethods]
impl Report {
    fn render(&self, py: Python, format: &str, min_cell: u64) -> PyResult<String> {
        work::detached(py, || Ok(String::from_utf8_lossy_owned(self.bytes(format, min_cell)?)))
    }

    fn save(&self, py: Python, path: PathBuf, format: &str, min_cell: u64) -> PyResult<()> {
        work::detached(py, || {
            files::refuse_inputs(&path, &self.inputs).map_err(raise)?;
            let bytes = self.bytes(format, min_cell)?;
            files::write(&path, files::Existing::Replace, |out| out.write_all(&bytes)).map_err(raise)
        })
    }

    /// A repair's number of copies or weight for each of so many rows.
    fn factors(&self, rows: usize) -> PyResult<Column> {
        Ok(Column(Arc::new(Float64Array::from(self.repair()?.factors(rows)))))
    }

    /// The place of each row, once for each of its copies after resampling.
    fn resampled_rows(&self) -> PyResult<Column> {
        Ok(Column(Arc::new(self.repair()?.resampled_rows())))
    }

    fn save_table(&self, py: Python, path: PathBuf) -> PyResult<()> {
        files::refuse_inputs(&path, &self.inputs).map_err(raise)?;
        work::detached(py, || self.repair()?.save(&self.sources[0], &path).map_err(raise))
    }
}
