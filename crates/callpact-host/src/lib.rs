//! What callpact's bindings share. It knows none of Node-API, WebAssembly and PyO3.
//!
//! A binding converts its arguments to JSON, makes one call here or in the core, and converts the
//! result. So each option is read in one place ([`Options`]), and each rule about the numbers that a
//! language can hold stands once ([`rounding`], [`python`] and [`js::numbers`]).

pub mod contract;
pub mod converters;
pub mod diff;
mod error;
pub mod exchange;
pub mod faults;
pub mod guard;
pub mod js;
mod options;
pub mod python;
pub mod rounding;
pub mod stored;
#[cfg(feature = "ledger")]
pub mod testing;
pub mod wire;
pub mod wire_checks;

pub use error::{HostError, Result};
pub use options::Options;

/// The only key of an object that stands, in a definition, for a part which is not JSON, such as a function. It
/// starts with NUL so that it is no key of a user's own definition.
pub const EMBEDDED: &str = "\0embedded";

/// `report` with its `text` for people, which is made of `lines`.
fn with_text(mut report: callpact::Value, lines: impl IntoIterator<Item = String>) -> callpact::Value {
    let lines: Vec<_> =
        lines.into_iter().map(|line| callpact::escape::one_line(&line).into_owned()).collect();
    if let Some(members) = report.as_object_mut() {
        members.insert("text", lines.join("\n").into());
    }
    report
}

/// The language of the calling program, which decides how options are spelt and what advice says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Options are in camel case.
    JavaScript,
    /// Options are in snake case.
    Python,
}
