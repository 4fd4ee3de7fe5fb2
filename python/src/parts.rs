//! Counts one part of a table on an executor, and merges the parts' states on the driver.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_pyarrow::FromPyArrow;
use fairpolicy::{Accumulator, Plan, Settings};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::report::{Found, Report};
use crate::work::{self, raise};

/// Of the data, and of the baseline if the policy reads one.
type Sides<'p> = Vec<Accumulator<'p>>;

self_cell::self_cell! {
    struct Counting {
        owner: Plan,
        #[not_covariant]
        dependent: Sides,
    }
}

#[pyclass(frozen, module = "fairpolicy._native")]
pub struct Counter {
    /// `None` once it has been judged.
    counting: Mutex<Option<Counting>>,
    inputs: Vec<std::path::PathBuf>,
}

impl Counter {
    fn with_side<T: Send>(
        &self,
        py: Python,
        side: usize,
        work: impl FnOnce(&mut Accumulator) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        work::detached(py, || {
            let mut counting = self.counting.lock().map_err(|_| spent())?;
            counting.as_mut().ok_or_else(spent)?.with_dependent_mut(|_, sides| {
                work(sides.get_mut(side).ok_or(PyValueError::new_err("no rule reads a baseline"))?)
            })
        })
    }
}

fn spent() -> PyErr {
    PyRuntimeError::new_err("this counter can no longer be used")
}

#[pymethods]
impl Counter {
    #[new]
    fn new(bundle: &[u8], headers: Vec<String>) -> PyResult<Self> {
        let policy = fairpolicy::Policy::from_bundle(bundle).map_err(raise)?;
        let plan = policy.plan_for_parts(&headers).map_err(raise)?;
        let counting =
            Counting::new(plan, |plan| [plan.accumulator()].into_iter().chain(plan.baseline_accumulator()).collect());
        Ok(Counter { counting: Mutex::new(Some(counting)), inputs: policy.paths() })
    }

    /// Counts a batch into the data (side 0) or the baseline (side 1), and gives the size of the rows kept so far.
    fn update(&self, py: Python, side: usize, batch: &Bound<PyAny>) -> PyResult<usize> {
        let batch = RecordBatch::from_pyarrow_bound(batch)?;
        self.with_side(py, side, |accumulator| {
            accumulator.update(&batch);
            Ok(accumulator.kept_bytes())
        })
    }

    /// Makes equal kept rows one, and gives the size of those that are left.
    fn collapse(&self, py: Python, side: usize) -> PyResult<usize> {
        self.with_side(py, side, |accumulator| {
            accumulator.collapse();
            Ok(accumulator.kept_bytes())
        })
    }

    fn state(&self, py: Python, side: usize) -> PyResult<Vec<u8>> {
        self.with_side(py, side, |accumulator| Ok(accumulator.to_bytes()))
    }

    fn merge(&self, py: Python, side: usize, state: &[u8]) -> PyResult<()> {
        self.with_side(py, side, |accumulator| accumulator.merge_bytes(state).map_err(raise))
    }

    /// Refuses a baseline that is lacking or unused, and a flip, before any row is counted.
    fn expect(&self, has_baseline: bool) -> PyResult<()> {
        let counting = self.counting.lock().map_err(|_| spent())?;
        counting.as_ref().ok_or_else(spent)?.borrow_owner().expect(has_baseline, false).map_err(raise)
    }

    fn finish(&self, py: Python, as_of: Option<&str>, explain_rows: usize) -> PyResult<Report> {
        let (evidence, inputs) = (crate::policy::evidence(as_of)?, self.inputs.clone());
        let counting = self.counting.lock().ok().and_then(|mut counting| counting.take()).ok_or_else(spent)?;
        work::run(py, move |interrupt| {
            let settings =
                Settings { as_of: Some(evidence.as_of), explain_rows, progress: Some(&|_, _| interrupt.check()) };
            let outcome = counting.with_dependent(|_, sides| sides[0].finish_against(sides.get(1), &settings));
            Ok(Report {
                found: Found::Outcome(Box::new(outcome.map_err(raise)?), evidence),
                sources: Vec::new(),
                inputs,
            })
        })
    }
}
