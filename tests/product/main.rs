//! The product as its users meet it: through the command line and the library.

mod authoring;
mod bounds;
mod change;
mod command_line;
mod comparands;
mod diagnostics;
mod directions;
mod docs;
#[path = "../../benches/echo.rs"]
mod echo;
mod evidence;
mod explanations;
mod exploration;
mod exports;
mod faults;
#[cfg(unix)]
mod flips;
mod formats;
mod intervals;
mod limits;
mod metrics;
mod mutations;
mod parts;
mod propagation;
mod reasons;
mod sampling;
mod starters;
mod support;
mod terminal;
mod unearned;
mod verdicts;
