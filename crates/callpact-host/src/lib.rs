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
pub mod wire;

pub use error::{HostError, Result};
pub use options::Options;

/// The only key of an object that stands, in a definition, for a part which is not JSON, such as a function. It
/// starts with NUL so that it is no key of a user's own definition.
pub const EMBEDDED: &str = "\0embedded";

/// The language of the calling program, which decides how options are spelt and what advice says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Options are in camel case.
    JavaScript,
    /// Options are in snake case.
    Python,
}
