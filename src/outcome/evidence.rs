//! The part of an outcome that names the files it came from.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// What a report was made from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evidence {
    /// The version of fairpolicy.
    pub version: String,
    /// The day against which waivers were held.
    pub as_of: Date,
    /// The seed that was given.
    pub seed: u64,
    /// The policy and its imports.
    pub policies: Vec<Fingerprint>,
    /// The data files.
    pub data: Vec<Fingerprint>,
    /// The files of the baseline.
    pub baseline: Vec<Fingerprint>,
    /// The arguments that `verify` runs again.
    pub arguments: serde_json::Value,
}

/// One file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Its name, as it was given or found.
    pub name: String,
    /// The SHA-256 of its bytes.
    pub sha256: String,
}

/// The day in UTC.
pub(crate) fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}
