//! Prose that gives a declared key a value which the JSON does not have.

use hashbrown::HashSet;

use super::markup::is_listed;
use super::quoted::closing_quote;
use super::read::{Reader, is_word_character, word};
use crate::json::Value;
use crate::repair::budget::RepairBudget;

/// The words that may stand between a key and its value, as in `limit should be 5`.
const LINKS: &str = "is be should must to actually really";
/// A value is looked for only in so many bytes after its key, which keeps the search linear.
const REACH: usize = 200;

/// Each key of a value at any depth, with each scalar that it holds, alone or in an array.
pub(super) struct Members {
    scalars: HashSet<(String, Value)>,
    /// The keys that hold anything but null.
    keys: HashSet<String>,
}

impl Members {
    pub(super) fn of(value: &Value) -> Self {
        let (mut members, mut left) = (HashSet::new(), vec![("", value)]);
        let mut keys = HashSet::new();
        while let Some((key, value)) = left.pop() {
            if !value.is_null() {
                keys.insert(key.to_lowercase());
            }
            match value {
                Value::Array(items) => left.extend(items.iter().map(|item| (key, item))),
                Value::Object(inner) => left.extend(inner.iter()),
                scalar => _ = members.insert((key.to_lowercase(), comparable(scalar.clone()))),
            }
        }
        Self { scalars: members, keys }
    }

    pub(super) fn has(&self, key: &str, value: Value) -> bool {
        self.scalars.contains(&(key.to_lowercase(), comparable(value)))
    }

    /// Whether a table's cell says no more of `key` than the JSON does. Beside a key that the JSON has, a phrase
    /// or a figure with a sign (`$1,200`) only describes its value.
    pub(super) fn has_cell(&self, key: &str, cell: &str) -> bool {
        let is_description = word(cell) != cell && self.keys.contains(&key.to_lowercase());
        is_description || self.has(key, cell.into())
    }
}

/// Prose does not keep a string's case, nor tell `"5"` from `5`.
fn comparable(scalar: Value) -> Value {
    match scalar.as_str() {
        Some(text) => text.parse().unwrap_or_else(|_| text.to_lowercase().into()),
        None => scalar,
    }
}

/// Each key in `prose` that is given a value, and that value. Only what follows the JSON can
/// correct it, so only there is a sentence such as `limit should be 5` read.
pub(super) fn stated_members<'t>(
    prose: &'t str,
    follows_value: bool,
    declares: &dyn Fn(&str) -> bool,
) -> Vec<(&'t str, Value)> {
    let mut stated = Vec::new();
    for line in prose.lines() {
        let mut rest = line.trim_start();
        let mut starts_line = true;
        while let Some(start) = rest.find(is_word_character) {
            let key = word(&rest[start..]);
            rest = &rest[start + key.len()..];
            let near = &rest[..rest.floor_char_boundary(REACH)];
            let starts_line_here = starts_line && start == 0;
            // A sentence or a label gives a key a capital letter.
            if declares(key) || (starts_line_here && declares(&key.to_lowercase())) {
                stated.extend(stated_value(near, starts_line_here, follows_value).map(|it| (key, it)));
            } else if starts_line_here && key.starts_with(char::is_lowercase) {
                stated.extend(lone_literal(near).map(|it| (key, it)));
            }
            starts_line = false;
        }
    }
    stated
}

/// The JSON scalar that is all the rest of a line such as `to: "ann"`, which is a member whatever its key.
fn lone_literal(after_key: &str) -> Option<Value> {
    after_key.strip_prefix(':')?.trim().trim_end_matches(',').parse().ok()
}

/// The value that `after_key` gives. A bare word counts only where key and value are all of a line.
fn stated_value(after_key: &str, starts_line: bool, follows_value: bool) -> Option<Value> {
    let is_quote = |it| closing_quote(it).is_some();
    let is_decoration = |it| matches!(it, ' ' | '`' | '*' | '[');
    let is_quoted = after_key.starts_with(is_quote);
    let mut rest = after_key.trim_start_matches(is_quote).trim_start_matches(is_decoration);
    let mut is_linked = false;
    if let Some(after) = rest.strip_prefix([':', '=', '：']) {
        (rest, is_linked) = (after.trim_start_matches(is_decoration), true);
        if starts_line && !rest.is_empty() && !rest.trim_end().contains(' ') && !rest.starts_with(is_quote) {
            return Some(rest.trim_end_matches([' ', '\r', ',', '.', ']', '`', '*']).into());
        }
    }
    while follows_value && is_listed(LINKS, word(rest)) {
        (rest, is_linked) = (rest[word(rest).len()..].trim_start_matches(is_decoration), true);
    }
    if !is_linked {
        return None;
    }
    // The full stop of the sentence is no part of a number or a literal.
    let bare = word(rest).trim_end_matches('.');
    let after = rest[bare.len()..].trim_start();
    let is_sum = after.starts_with(['*', '/', '+', '^', '×', '%']) || after.starts_with(",0");
    let scalar = if bare.is_empty() { rest } else { bare };
    let Ok((read, _)) = Reader::new(scalar, 0, &mut RepairBudget::default()).read(0) else {
        // A string that runs on out of reach cannot be shown to be the JSON's own.
        return scalar.starts_with('"').then(|| scalar.into());
    };
    (is_quoted || !(is_sum || read.value.is_null())).then_some(read.value)
}
