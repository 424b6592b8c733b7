//! The contract layer between a language model and the code that acts on its output.
//!
//! A call is never lost in silence, and never run on a guess.

pub mod check;
mod compiled;
pub mod define;
pub mod document;
mod handle;
pub mod json;
pub mod json_schema;
mod limits;
mod outcome;
pub mod repair;
pub mod reply;
pub mod schema;
pub mod typed;
pub mod wire;

pub use check::{Code, Error, Quotes, Remedy};
pub use define::{Definition, Scope};
pub use handle::Schema;
pub use json::{Path, Value};
pub use limits::Limits;
pub use outcome::{Accepted, Outcome, Refusal};
pub use repair::{Level, Mark, ParseOptions, Repair, RepairCode, Unknown};
pub use schema::SchemaError;
pub use typed::{Parsed, Typed};
