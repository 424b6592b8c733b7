//! A mistake in a document, before its path is known.

use crate::json::{Path, Segment, Value};
use crate::schema::with_stack;

/// A mistake at a value of the document. The value's address in memory gives its path later.
pub(super) struct ImportFault<'a> {
    pub(super) at: &'a Value,
    pub(super) message: String,
    pub(super) hint: Option<String>,
}

pub(super) type Result<'a, T> = std::result::Result<T, Box<ImportFault<'a>>>;

#[cold]
pub(super) fn fault<'a>(at: &'a Value, message: impl Into<String>) -> Box<ImportFault<'a>> {
    Box::new(ImportFault { at, message: message.into(), hint: None })
}

#[cold]
pub(super) fn hinted<'a>(
    at: &'a Value,
    message: impl Into<String>,
    hint: impl Into<String>,
) -> Box<ImportFault<'a>> {
    Box::new(ImportFault { at, message: message.into(), hint: Some(hint.into()) })
}

pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Where `part` is inside `whole`.
pub(super) fn path_to(whole: &Value, part: &Value) -> Option<Path> {
    Some(steps_back(whole, part)?.into_iter().rev().collect())
}

fn steps_back(whole: &Value, part: &Value) -> Option<Vec<Segment>> {
    let inside = |child| with_stack(|| steps_back(child, part));
    let (mut steps, step) = match whole {
        _ if std::ptr::eq(whole, part) => return Some(Vec::new()),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, it)| Some((inside(it)?, at.into())))?
        }
        Value::Object(members) => members.iter().find_map(|(key, it)| Some((inside(it)?, key.into())))?,
        _ => return None,
    };
    steps.push(step);
    Some(steps)
}
