//! What a report was made from, so that a reviewer can tell that it is about these files and no others.

mod differences;

use std::io::Read;
use std::path::Path;

pub(crate) use differences::differences;
use jiff::civil::Date;
use rayon::prelude::*;
use ring::digest::{Context, Digest, SHA256, digest};

use crate::data::Source;
use crate::diagnostic::{Diagnostic, PolicyFile};
use crate::outcome::Outcome;
use crate::outcome::evidence::today;
pub use crate::outcome::evidence::{Evidence, Fingerprint};

fn hex(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Evidence {
    /// Evidence that names no file yet, for a day or else today.
    pub fn new(as_of: Option<Date>, seed: u64) -> Evidence {
        let (version, as_of, none) = (env!("CARGO_PKG_VERSION").into(), as_of.unwrap_or_else(today), Vec::new);
        Evidence {
            version,
            as_of,
            seed,
            policies: none(),
            data: none(),
            baseline: none(),
            arguments: serde_json::Value::Null,
        }
    }

    /// Adds the hashes of an outcome's policy files, and of the files of its data and baseline.
    pub fn naming(
        self,
        outcome: &Outcome,
        data: Option<&Source>,
        baseline: Option<&Source>,
    ) -> Result<Evidence, Diagnostic> {
        let [data, baseline] = [data, baseline].map(|source| source.map_or(Ok(Vec::new()), Fingerprint::of_source));
        Ok(Evidence {
            policies: outcome.policies.iter().map(|file| Fingerprint::of_policy(file)).collect(),
            data: data?,
            baseline: baseline?,
            ..self
        })
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes))
}

impl Fingerprint {
    /// Of a policy file, as it was when it was read.
    fn of_policy(file: &PolicyFile) -> Fingerprint {
        let mark = if file.had_byte_order_mark { "\u{feff}" } else { "" };
        Fingerprint { name: file.name.clone(), sha256: sha256([mark, &file.text].concat().as_bytes()) }
    }

    /// Of each file of a source.
    fn of_source(source: &Source) -> Result<Vec<Fingerprint>, Diagnostic> {
        let hashed = source.files().par_iter().map(|file| match hash(&file.path) {
            Ok((sha256, bytes)) if bytes == file.bytes && !file.has_changed() => {
                Ok(Fingerprint { name: file.name.clone(), sha256 })
            }
            Ok(_) => {
                Err(Diagnostic::error("unreadable", format!("`{}` changed while it was being checked", file.name)))
            }
            Err(error) => Err(Diagnostic::error("unreadable", format!("cannot read `{}`: {error}", file.name))),
        });
        hashed.collect()
    }
}

fn hash(path: &Path) -> std::io::Result<(String, u64)> {
    let (mut file, mut hasher, mut block, mut bytes) =
        (std::fs::File::open(path)?, Context::new(&SHA256), vec![0; 1 << 18], 0);
    while let read @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..read]);
        bytes += read as u64;
    }
    Ok((hex(hasher.finish()), bytes))
}
