//! Where the entries of a tool list stand in a document.

use super::tool::{GROUPS, HOLDERS, INPUTS, first_of};
use crate::SchemaError;
use crate::json::{Path, Value};

/// Where a list of tools stands: a file, a request body, a JSON-RPC response, or a Bedrock request.
const LISTS: [&[&str]; 4] =
    [&["tools"], &["result", "tools"], &["toolConfig", "tools"], &["config", "tools"]];

fn list_in(document: &Value) -> Option<(&Value, Path)> {
    // OpenAI's older requests have `functions`. SDKs then write `tools` as null, if at all.
    if document["tools"].is_null() && document["functions"].as_array().is_some() {
        return Some((&document["functions"], Path::root().join("functions")));
    }
    LISTS.iter().find_map(|keys| {
        let list = keys.iter().try_fold(document, |value, key| value.get(key))?;
        Some((list, keys.iter().copied().collect()))
    })
}

pub(super) fn holds_tools(document: &Value) -> bool {
    let has_object = |keys| first_of(document, keys).is_some_and(|(_, value)| value.as_object().is_some());
    document.as_array().is_some()
        || list_in(document).is_some()
        || first_of(document, &GROUPS).is_some()
        || first_of(document, &HOLDERS).is_some_and(|(_, tool)| tool.get("name").is_some())
        || document.get("name").is_some()
            && (has_object(&INPUTS) || document["type"].as_str() == Some("function"))
}

/// Each entry of the document's list, with its path.
pub(super) fn outer_entries(document: &Value) -> Result<Vec<(&Value, Path)>, SchemaError> {
    match list_in(document) {
        Some((list, path)) => items(list, &path),
        None if document.as_array().is_some() => items(document, &Path::root()),
        None => Ok(vec![(document, Path::root())]),
    }
}

/// The same, with Gemini's groups opened.
pub(super) fn entries(document: &Value) -> Result<Vec<(&Value, Path)>, SchemaError> {
    let mut found = Vec::new();
    for (entry, path) in outer_entries(document)? {
        match first_of(entry, &GROUPS) {
            Some((key, group)) => found.extend(items(group, &path.join(key))?),
            None => found.push((entry, path)),
        }
    }
    Ok(found)
}

/// The entries that a request of the Responses API adds in the course of its `input`.
pub(super) fn added_in_input(document: &Value) -> Result<Vec<(&Value, Path)>, SchemaError> {
    let mut found = Vec::new();
    for (index, item) in document["input"].as_array().unwrap_or_default().iter().enumerate() {
        if matches!(item["type"].as_str(), Some("additional_tools" | "tool_search_output")) {
            found.extend(items(&item["tools"], &Path::root().join("input").join(index).join("tools"))?);
        }
    }
    Ok(found)
}

pub(super) fn items<'v>(list: &'v Value, path: &Path) -> Result<Vec<(&'v Value, Path)>, SchemaError> {
    let items = list.as_array().ok_or_else(|| SchemaError::new(path.clone(), "expected a list of tools"))?;
    Ok(items.iter().enumerate().map(|(index, item)| (item, path.join(index))).collect())
}
