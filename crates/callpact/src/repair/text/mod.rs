//! The text stage: finding the values in a model's text, and reading their syntax.

mod flaw;
mod margin;
mod quoted;
mod read;
mod scan;
mod span;
mod surroundings;

pub(crate) use margin::Thinking;
pub(super) use read::{Read, read_encoded, starts_encoded};
pub(super) use scan::{Found, Scan};
pub(super) use span::keys_in;
pub(super) use surroundings::Surroundings;
