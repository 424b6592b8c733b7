//! Questions about schemas, each answered with a proof, a witness or an honest `unknown`.
//!
//! | Module | Question |
//! |---|---|
//! | [`diff`] | Does every value of one schema fit another, and what has changed? |
//! | [`canonical`] | Are two schemas the same but for their spelling? |
//! | [`sample`] | Which values reach every part of a schema? |
//! | [`snapshot`] | Is a list of tools still what it was? |
//! | [`verify`], [`stats`] | Does a wire form keep its schema's meaning, and what does it cost? |
//!
//! ```
//! use callpact::Schema;
//! use callpact_analysis::diff::{Objects, Verdict, inclusion};
//!
//! let old = Schema::define(&"1 <= number.integer <= 5".into())?;
//! let new = Schema::define(&"1 <= number.integer <= 3".into())?;
//! assert_eq!(inclusion(&new, &old, Objects::AsParsed), Verdict::Yes);
//! assert_eq!(inclusion(&old, &new, Objects::AsParsed), Verdict::No { witness: 4.into() });
//! # Ok::<(), callpact::SchemaError>(())
//! ```

mod as_parsed;
pub mod canonical;
pub mod diff;
pub mod sample;
pub mod snapshot;
mod solve;
pub mod stats;
pub mod verify;
