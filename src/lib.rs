//! Decides whether a model is fair enough to ship.
//!
//! Compile a [`Policy`], plan it for your columns, feed an [`Accumulator`] Arrow batches, and read the [`Outcome`]:
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray};
//! use fairpolicy::{Policy, Settings, Verdict};
//!
//! let batch = RecordBatch::try_from_iter([
//!     ("sex", Arc::new(StringArray::from(vec!["F", "F", "M", "M"])) as ArrayRef),
//!     ("prediction", Arc::new(BooleanArray::from(vec![false, true, true, true]))),
//! ])?;
//!
//! let policy = Policy::from_text("require demographic_parity(by sex) < 0.1");
//! let plan = policy.plan(&["sex".into(), "prediction".into()])?;
//! let mut accumulator = plan.accumulator();
//! accumulator.update(&batch);
//! let outcome = accumulator.finish(&Settings::default())?;
//!
//! assert_eq!(outcome.verdict, Verdict::Fail);
//! assert_eq!(outcome.rules[0].results[0].value, Some(0.5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Policy::check`] does all that for files, on all cores, and [`report`] writes an outcome for people.

#![warn(missing_docs)]

pub mod builtins;
mod check;
pub mod cli;
pub mod compare;
pub mod data;
mod diagnostic;
mod engine;
pub mod evidence;
pub mod explore;
pub mod files;
mod limits;
pub mod model;
mod neighbours;
mod ops;
pub mod outcome;
mod plan;
mod policy;
pub mod report;
mod starter;
mod stats;
mod syntax;
mod text;
mod vector;

pub use check::program::Defaults;
pub use diagnostic::{Diagnostic, Error, PolicyFile, Severity, Span};
pub use engine::{Accumulator, Settings};
pub use ops::{Comparator, Direction};
pub use outcome::{Outcome, Verdict};
pub use plan::Plan;
pub use policy::{Policy, format};
pub use syntax::ast::{Level, Role};
