//! A state as bytes, so that parts of a table can be counted on other machines.

use serde::{Deserialize, Serialize};

use super::{Accumulator, State};
use crate::diagnostic::{Diagnostic, Error};

/// What a state was counted by. It comes first, and keeps this layout in every version.
#[derive(Serialize, Deserialize)]
struct Stamp {
    version: String,
    plan: String,
}

impl<'p> Accumulator<'p> {
    fn stamp(&self) -> Stamp {
        Stamp { version: env!("CARGO_PKG_VERSION").into(), plan: format!("{} {:?}", self.plan.hash, self.dataset) }
    }

    /// How many bytes the rows take that rank and neighbour metrics need. All else is a few for each group.
    pub fn kept_bytes(&self) -> usize {
        self.state.tables.iter().flat_map(|table| &table.kept).map(|values| size_of_val(&values[..])).sum()
    }

    /// Its state, for [`Self::merge_bytes`] of the same version and plan.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(&(self.stamp(), &self.state)).expect("a state has nothing that cannot be written")
    }

    /// Adds the rows of a state that was counted elsewhere, as coming after its own.
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let refuse = |why: String| {
            Error::from(
                Diagnostic::error("state", format!("a part was counted {why}"))
                    .help("use the same version, policy and columns everywhere"),
            )
        };
        let ((theirs, rest), own) = (
            postcard::take_from_bytes::<Stamp>(bytes)
                .map_err(|_| refuse("into something that is not a state".into()))?,
            self.stamp(),
        );
        if theirs.version != own.version {
            return Err(refuse(format!("by version {}, and this is {}", theirs.version, own.version)));
        }
        if theirs.plan != own.plan {
            return Err(refuse("for another plan".into()));
        }
        let state: State = postcard::from_bytes(rest).map_err(|_| refuse("into a state that is cut short".into()))?;
        self.merge(Accumulator {
            state,
            ..Accumulator::new(self.plan, self.dataset, self.scan, self.has_too_many_groups)
        });
        Ok(())
    }
}
