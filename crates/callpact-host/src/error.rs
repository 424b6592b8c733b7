//! Mistakes of the calling program, which a binding raises as exceptions.

use std::fmt::Display;

use callpact::{Path, SchemaError};
use callpact_contract::contract::ContractError;

use crate::Language;

/// The result of an operation that the calling program can get wrong.
pub type Result<T, E = HostError> = std::result::Result<T, E>;

/// A mistake of the calling program. A model's bad output is never one: that is a refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostError {
    /// An option does not exist, or an argument has the wrong type.
    Type(String),
    /// An argument has the right type and cannot be used.
    Value(String),
    /// A definition, a JSON Schema or a contract is wrong.
    Schema {
        /// What is wrong, with its place.
        message: String,
        /// The place in the document.
        path: Path,
    },
}

impl HostError {
    /// An argument that cannot be used.
    pub fn value(message: impl Display) -> Self {
        Self::Value(message.to_string())
    }

    /// `error` for a document that was given as data. The core's advice about definitions is for files.
    pub fn in_data(error: SchemaError, language: Language) -> Self {
        let how = match language {
            Language::JavaScript => "build it with `type(...)`",
            Language::Python => "pass it to `callpact.define`",
        };
        error.with_definition_hint(how).into()
    }
}

impl From<SchemaError> for HostError {
    fn from(error: SchemaError) -> Self {
        Self::Schema { message: error.to_string(), path: error.path }
    }
}

impl From<ContractError> for HostError {
    fn from(error: ContractError) -> Self {
        Self::Schema { message: error.to_string(), path: error.mistakes[0].error.path.clone() }
    }
}
