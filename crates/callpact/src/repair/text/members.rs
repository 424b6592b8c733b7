//! Prose that gives a declared key a value which the JSON does not have.

use hashbrown::HashSet;

use super::markup::is_listed;
use super::quoted::closing_quote;
use super::read::{Reader, is_word_character, word};
use crate::json::{Text, Value};
use crate::repair::budget::RepairBudget;
use crate::repair::vocabulary::Vocabulary;
use crate::schema::spelling::fold;

/// The words that may stand between a key and its value, as in `limit should be 5`.
const LINKS: &str = "is be should must to actually really set";
/// The verbs with which a sentence gives a key a value, as in `set limit to 5`.
const SETTING_VERBS: &str = "set sets setting";
/// The signs that may stand between a key and its value. None comes after one that it starts with.
pub(super) const SIGNS: [&str; 7] = ["=>", "->", "→", ":=", ":", "=", "："];
/// The characters that those signs start with.
pub(super) const SIGN_STARTS: [char; 5] = ['=', '-', '→', ':', '：'];
/// Prose may write a key as at most so many words.
const KEY_WORDS: usize = 4;
/// A value is looked for only in so many bytes after its key, which keeps the search linear.
const REACH: usize = 200;

/// Each key of a value at any depth, with each scalar that it holds, alone or in an array.
pub(super) struct Members {
    scalars: HashSet<(Text, Value)>,
    /// The keys that hold anything but null.
    keys: HashSet<Text>,
}

impl Members {
    pub(super) fn of(value: &Value) -> Self {
        let (mut members, mut left) = (HashSet::new(), vec![("", value)]);
        let mut keys = HashSet::new();
        while let Some((key, value)) = left.pop() {
            if !value.is_null() {
                keys.insert(fold(key));
            }
            match value {
                Value::Array(items) => left.extend(items.iter().map(|item| (key, item))),
                Value::Object(inner) => left.extend(inner.iter()),
                scalar => _ = members.insert((fold(key), comparable(scalar.clone()))),
            }
        }
        Self { scalars: members, keys }
    }

    pub(super) fn has(&self, key: &str, value: Value) -> bool {
        self.scalars.contains(&(fold(key), comparable(value)))
    }

    /// Whether a table's cell says no more of `key` than the JSON does. Beside a key that the JSON has, a phrase
    /// or a figure with a sign (`$1,200`) only describes its value.
    pub(super) fn has_cell(&self, key: &str, cell: &str) -> bool {
        let is_description = word(cell) != cell && self.keys.contains(&fold(key));
        is_description || self.has(key, cell.into()) || self.has(key, cell.trim_start_matches('$').into())
    }
}

/// Prose does not keep a string's case, nor tell `"5"` from `5`.
fn comparable(scalar: Value) -> Value {
    match scalar.as_str() {
        Some(text) => text.parse().unwrap_or_else(|_| text.to_lowercase().into()),
        None => scalar,
    }
}

/// Each key in `prose` that is given a value, and that value. Only what follows the JSON can correct it, so
/// only there is a sentence such as `limit should be 5` read. One that sets a key is read anywhere.
pub(super) fn stated_members<'t>(
    prose: &'t str,
    follows_value: bool,
    vocabulary: &'t Vocabulary,
) -> Vec<(&'t str, Value)> {
    let mut stated = Vec::new();
    for line in prose.lines() {
        let mut rest = line.trim_start();
        let (mut is_first, mut follows_verb) = (true, false);
        while let Some(start) = rest.find(is_word_character) {
            let starts_line = is_first && start == 0;
            rest = &rest[start..];
            let first = word(rest);
            let near = |length: usize| &rest[length..rest.floor_char_boundary(length + REACH)];
            let mut length = first.len();
            let member = key_spellings(rest).into_iter().rev().find_map(|written| {
                let key = vocabulary.key_spelled(written)?;
                let is_plain = written.eq_ignore_ascii_case(key);
                // Only a sentence or a label gives a key a capital letter. Elsewhere that makes a name.
                if is_plain && written != key && !is_first {
                    return None;
                }
                let reads_sentence = follows_value || follows_verb;
                let value = stated_value(near(written.len()), starts_line && is_plain, reads_sentence)?;
                Some((written.len(), key, value))
            });
            if let Some((written, key, value)) = member {
                stated.push((key, value));
                length = written;
            } else if starts_line && first.starts_with(char::is_lowercase) && !vocabulary.has_exactly(first) {
                stated.extend(lone_literal(near(length)).map(|it| (first, it)));
            }
            follows_verb = is_listed(SETTING_VERBS, first) || (follows_verb && first == "the");
            (rest, is_first) = (&rest[length..], false);
        }
    }
    stated
}

/// The starts of `text` that may be a key: its first word, its first two, and so on.
fn key_spellings(text: &str) -> Vec<&str> {
    let mut spellings = Vec::new();
    let mut start = 0;
    while spellings.len() < KEY_WORDS && text[start..].starts_with(is_word_character) {
        let end = start + word(&text[start..]).len();
        // The hyphen of an arrow is no part of the key before it.
        let is_arrow = text[..end].ends_with('-') && text[end..].starts_with('>');
        spellings.extend(Some(&text[..end - usize::from(is_arrow)]).filter(|it| !it.is_empty()));
        if !text[end..].starts_with(' ') {
            break;
        }
        start = end + 1;
    }
    spellings
}

/// The JSON scalar that is all the rest of a line such as `to: "ann"`, which is a member whatever its key.
fn lone_literal(after_key: &str) -> Option<Value> {
    after_key.strip_prefix(':')?.trim().trim_end_matches(',').parse().ok()
}

/// The value that `after_key` gives. A bare word counts only where key and value are all of a line.
fn stated_value(after_key: &str, starts_line: bool, reads_sentence: bool) -> Option<Value> {
    let is_quote = |it| closing_quote(it).is_some();
    let is_decoration = |it| matches!(it, ' ' | '`' | '*' | '[');
    let is_quoted = after_key.starts_with(is_quote);
    let mut rest = after_key.trim_start_matches(is_quote).trim_start_matches(is_decoration);
    let mut is_linked = false;
    if let Some(after) = SIGNS.iter().find_map(|sign| rest.strip_prefix(sign)) {
        (rest, is_linked) = (after.trim_start_matches(is_decoration), true);
        if starts_line && !rest.is_empty() && !rest.trim_end().contains(' ') && !rest.starts_with(is_quote) {
            return Some(rest.trim_end_matches([' ', '\r', ',', '.', ']', '`', '*']).into());
        }
    }
    let is_set = ["set to ", "is set to "].iter().any(|it| rest.starts_with(it));
    while (reads_sentence || is_set) && is_listed(LINKS, word(rest)) {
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
