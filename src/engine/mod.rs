//! Runs a plan: `scan` counts batches into a mergeable state, and `judge` turns a state into an outcome.

mod judge;
mod run;
mod scan;

pub use judge::Settings;
pub use scan::arrays::is_missing_number;
pub use scan::profile::{Profile, profile};
pub use scan::series::Series;
pub use scan::values::Values;
pub(crate) use scan::values::gather;
pub use scan::{Accumulator, evaluate_on};
