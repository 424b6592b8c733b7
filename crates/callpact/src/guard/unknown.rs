//! The refusal of a call that names no tool.

use super::Guard;
use crate::check::{Code, Error, quoted};
use crate::json::Path;

/// The most names that the error for an unknown tool lists.
const NAMES_LISTED: usize = 12;
/// Twice the longest name that any provider allows. Comparing longer ones would be slow.
const LONGEST_COMPARED: usize = 256;
/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const ALIKE: f64 = 0.6;

/// A name is only ever suggested: running the tool that it resembles would be a guess.
pub(super) fn tool(guard: &Guard, namespace: Option<&str>, name: &str) -> Error {
    let neighbours = guard.tools().filter(|tool| tool.namespace() == namespace);
    let names: Vec<_> = neighbours.map(|tool| tool.wire_name()).collect();
    let expected = match nearest(name, &names) {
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

/// The refusal of an answer where only tools were offered.
pub(super) fn answer() -> Error {
    Error::new(Code::Response, Path::root(), "a tool call", "an answer")
}

/// The name most like `name`, apart from case, separators and a prefix such as `functions.`.
fn nearest<'n>(name: &str, names: &[&'n str]) -> Option<&'n str> {
    let fold = |name: &str| -> String {
        name.chars()
            .take(LONGEST_COMPARED)
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    };
    let name = fold(name);
    let likeness = |known: &str| {
        let known = fold(known);
        let longest = name.chars().count().max(known.chars().count()).max(1);
        let edited = 1.0 - strsim::osa_distance(&name, &known) as f64 / longest as f64;
        let contained = name.len().min(known.len()) > 3 && (name.contains(&known) || known.contains(&name));
        if contained { ALIKE + (1.0 - ALIKE) * edited } else { edited }
    };
    let scored = names.iter().rev().map(|known| (likeness(known), *known));
    scored.filter(|(score, _)| *score >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, known)| known)
}
