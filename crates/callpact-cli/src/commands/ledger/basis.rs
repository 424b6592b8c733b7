//! What `record`, `replay` and `fixtures` judge calls by: a contract, or a list of tools.

use std::path::Path;

use callpact::Unknown;
use callpact::document::Form;
use callpact::guard::{Guard, Policy};
use callpact_contract::contract::Contract;

use super::Parsing;
use crate::failure::Failure;
use crate::load::{SchemaFile, SchemaOptions};
use crate::policy::LevelOptions;

pub(super) enum Basis {
    Contract(Contract),
    Tools(Box<SchemaFile>),
}

impl Basis {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        Self::of(SchemaOptions::default().open(path)?)
    }

    pub(super) fn of(file: SchemaFile) -> Result<Self, Failure> {
        Ok(if file.form() == Form::Tools {
            Self::Tools(Box::new(file))
        } else {
            Self::Contract(file.contract()?)
        })
    }

    /// The name under which its calls are stored, if they all have one.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Contract(contract) => Some(contract.name()),
            Self::Tools(_) => None,
        }
    }

    /// Refuses options that only tools have, where they would do nothing.
    pub(super) fn check_options(&self, levels: &LevelOptions, has_sensitive: bool) -> Result<(), Failure> {
        let has_levels = levels.added_to(Policy::default()) != Policy::default();
        match self {
            Self::Contract(_) if has_levels || has_sensitive => Err(Failure::usage(
                "a contract says itself what is destructive and sensitive, so those options need a list of tools",
            )),
            _ => Ok(()),
        }
    }
}

/// The guard of the tools in `file`, with what the options add to `preset`.
pub(super) fn guard_of(
    file: &SchemaFile,
    preset: Policy,
    parsing: &Parsing,
    levels: &LevelOptions,
) -> Result<Guard, Failure> {
    let unknown = if parsing.unknown == Unknown::default() { preset.unknown } else { parsing.unknown };
    let policy = levels.added_to(Policy { unknown, defaults: parsing.defaults, ..preset });
    file.guard(policy)
}
