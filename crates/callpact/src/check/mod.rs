//! Checking values against a schema, exactly.
//!
//! The interpreter reads any [`Input`] and is the only source of errors and outputs.

mod array;
mod cycles;
mod error;
mod input;
mod logic;
mod object;
mod phrase;
mod run;
mod scalar;
mod union;
mod walk;

pub(crate) use crate::codes;
pub use error::{Code, Error, Quotes, Remedy};
#[doc(hidden)]
pub use input::foreign_key_name;
pub use input::{Input, View};
pub(crate) use phrase::kind;
#[doc(hidden)]
pub use phrase::{SHOWN_LENGTH, UNDECLARED_KEY, describe, likely_meant, list, missing_key, quoted, show};
pub(crate) use run::Run;
#[doc(hidden)]
pub use walk::{Top, Walk};
