//! The refusal of a call that names no tool.

use super::Guard;
use crate::check::{Code, Error, likely_meant, quoted};
use crate::json::Path;

/// The most names that the error for an unknown tool lists.
const NAMES_LISTED: usize = 12;

/// A name is only ever suggested: running the tool that it resembles would be a guess.
pub(super) fn tool(guard: &Guard, namespace: Option<&str>, name: &str) -> Error {
    let neighbours = guard.tools().filter(|tool| tool.namespace() == namespace);
    let names: Vec<_> = neighbours.map(|tool| tool.wire_name()).collect();
    let expected = match likely_meant(name, names.iter().copied()) {
        Some(nearest) => format!("a call of a known tool, perhaps {}", quoted(nearest)),
        None if guard.tools().len() == 0 => "an answer with no tool call".into(),
        None if names.is_empty() || names.len() > NAMES_LISTED => "a call of a known tool".into(),
        None => {
            format!("a call of {}", names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(" or "))
        }
    };
    let place = namespace.map(|namespace| format!(" in {}", quoted(namespace))).unwrap_or_default();
    Error::new(Code::UnknownTool, Path::root(), expected, quoted(name) + &place)
}

/// The refusal of a call whose tool was left out of the request, as its schema cannot be read.
pub(super) fn unusable(name: &str) -> Error {
    let actual = format!("{}, whose schema cannot be read", quoted(name));
    Error::new(Code::UnknownTool, Path::root(), "a call of another tool", actual)
}

/// The refusal of an answer where only tools were offered.
pub(super) fn answer() -> Error {
    Error::new(Code::Response, Path::root(), "a tool call", "an answer")
}
