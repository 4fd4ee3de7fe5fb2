//! The native half of the Python package. It converts values, and leaves all else to the library.

mod column;
mod model;
mod parts;
mod policy;
mod report;
mod source;
mod work;

use std::ffi::OsString;

use pyo3::prelude::*;

// On macOS, a second copy of mimalloc has crashed beside PyArrow's.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line, and gives its exit status.
#[pyfunction]
fn run(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| fairpolicy::cli::run(args))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("CHANGED", fairpolicy::model::CHANGED)?;
    module.add("MIN_CELL", fairpolicy::report::MIN_CELL)?;
    module.add("WEIGHT_COLUMN", fairpolicy::explore::repair::WEIGHT_COLUMN)?;
    module.add_class::<column::Column>()?;
    module.add_class::<parts::Counter>()?;
    module.add_class::<policy::Policy>()?;
    module.add_class::<report::Report>()?;
    module.add_class::<source::Source>()?;
    module.add_class::<source::Stream>()?;
    module.add_function(wrap_pyfunction!(run, module)?)
}
