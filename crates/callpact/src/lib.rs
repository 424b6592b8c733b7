//! The contract layer between a language model and the code that acts on its output.
//!
//! A call is never lost in silence, and never run on a guess.
//!
//! # Parsing what a model wrote
//!
//! A [`Schema`] comes from a definition, from JSON Schema or from a Rust type. [`Schema::parse`] repairs
//! what has exactly one reading, and reports each change.
//!
//! ```
//! let transfer = callpact::def!({ "to": "string", "cents": "number.integer > 0", "dry_run?": "boolean" })?;
//!
//! let call = transfer.parse(r#"Sure: {'to': 'Ada', 'cents': "1500"}"#)?;
//! assert_eq!(call.value().to_string(), r#"{"to":"Ada","cents":1500}"#);
//! assert!(call.repairs().iter().any(|repair| repair.code == callpact::RepairCode::StringToNumber));
//!
//! // Everything else is refused, with feedback to send to the model.
//! let misspelt = transfer.parse(r#"{"to": "Ada", "cents": 1500, "dry_rnu": true}"#).unwrap_err();
//! assert!(misspelt.feedback().contains("dry_run"));
//! let cut_off = transfer.parse(r#"{"to": "Ada", "cents": 15"#).unwrap_err();
//! assert_eq!(cut_off.errors()[0].code, callpact::Code::Truncated);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to go next
//!
//! | To | See |
//! |---|---|
//! | Check a value exactly, with no repair | [`Schema::validate`] |
//! | Parse into your own type | [`Typed`] |
//! | Read or write JSON Schema, or a schema file | [`json_schema`], [`document`] |
//! | Send a schema in the form that a provider accepts | [`wire`] |
//! | Offer tools under one policy, and judge each call | [`guard`] |
//! | Read a provider's whole or streamed response | [`reply`] |
//! | Stand between a client and a provider, and ask again after a refusal | [`exchange`] |
//! | Keep sensitive values out of logs | [`mask`] |
//!
//! This crate reads no file, socket or clock. Versions and migrations are in `callpact-contract`, diffs in
//! `callpact-analysis`, and recorded calls in `callpact-ledger`.

// Some helpers serve only the modules behind this feature.
#![cfg_attr(not(feature = "providers"), allow(dead_code, unused_imports))]

pub mod check;
mod compiled;
pub mod define;
pub mod document;
#[doc(hidden)]
pub mod escape;
#[cfg(feature = "providers")]
pub mod exchange;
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
