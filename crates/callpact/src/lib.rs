//! The contract layer between a language model and the code that acts on its output.
//!
//! A call is never lost in silence, and never run on a guess.

// Some helpers serve only the modules behind this feature.
#![cfg_attr(not(feature = "providers"), allow(dead_code, unused_imports))]

pub mod check;
mod compiled;
pub mod define;
pub mod document;
#[cfg(feature = "providers")]
pub mod guard;
mod handle;
pub mod json;
pub mod json_schema;
mod limits;
pub mod mask;
mod outcome;
pub mod repair;
#[cfg(feature = "providers")]
pub mod reply;
pub mod schema;
#[cfg(feature = "typed")]
pub mod typed;
#[cfg(feature = "providers")]
pub mod wire;

pub use check::{Code, Error, Quotes, Remedy};
pub use define::{Definition, Scope};
pub use handle::Schema;
pub use json::{Path, Value};
pub use limits::Limits;
pub use outcome::{Accepted, Outcome, Refusal};
pub use repair::{Level, Mark, ParseOptions, Repair, RepairCode, Unknown};
pub use schema::SchemaError;
#[cfg(feature = "typed")]
pub use typed::{Parsed, Typed};
