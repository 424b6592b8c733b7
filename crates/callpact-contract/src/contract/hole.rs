//! A marked hole: a part of a migration that a person has still to decide.

use callpact::Path;

use super::failure::complaint;
use super::{Failure, FailureKind, Pointer};

/// An entry of `migrate` that stands in place of steps. While a migration has one, no value takes it in
/// either direction, not even a value with nothing at the hole's place: the decision may be to add something.
#[derive(Clone, Debug)]
pub(crate) struct Hole {
    /// What failures call it.
    pub(crate) name: String,
    /// Where it is in the contract.
    pub(crate) place: Path,
    /// The place in a value that it is about.
    pub(crate) at: Pointer,
    /// What is to be decided, in words.
    pub(crate) decide: String,
}

impl Hole {
    /// The name of a hole at `at` that is not given one.
    pub(crate) fn default_name(at: &Pointer) -> String {
        format!("hole {at}").trim_end().to_owned()
    }

    /// The failure of any value that is on its way to `version` past this hole.
    pub(crate) fn failure(&self, version: u32) -> Failure {
        let problem = "cannot be migrated until the contract's hole is filled".to_owned();
        let error = complaint(Path::root(), "migrated by steps without a hole", problem);
        Failure::of(FailureKind::Step, Some(version), Some(&self.name), error)
    }
}
