//! What a key's name gives away.

use std::collections::HashSet;

use super::secrets::Secrets;
use super::{Part, Pointer};
use crate::json::Text;
use crate::{Schema, Value};

/// The longest undeclared key that is stored.
const LONGEST_NAME: usize = 48;

/// The names in all the versions of one contract or tool.
#[derive(Debug)]
pub(super) struct Names {
    /// The last key of each sensitive path, as its [`letters`].
    sensitive: Vec<String>,
    declared: HashSet<Text>,
}

impl Names {
    pub(super) fn new<'a>(
        schemas: impl Iterator<Item = &'a Schema>,
        paths: impl Iterator<Item = &'a Pointer>,
    ) -> Self {
        let last_key = |pointer: &Pointer| {
            pointer.iter().rev().find_map(|part| match part {
                Part::Key(key) if key.parse::<usize>().is_err() => Some(letters(key)),
                _ => None,
            })
        };
        let rules = schemas.flat_map(|it| it.graph().ids().filter_map(|id| it.graph()[id].object.as_ref()));
        Self {
            sensitive: paths.filter_map(last_key).filter(|name| !name.is_empty()).collect(),
            declared: rules.flat_map(|rules| rules.properties.keys()).map(Text::from).collect(),
        }
    }

    /// Whether the schema's author wrote `key` somewhere.
    pub(super) fn is_declared(&self, key: &str) -> bool {
        self.declared.contains(key)
    }

    /// Whether `text` has a sensitive name in it, however it is spelled.
    pub(super) fn occur_in(&self, text: &str) -> bool {
        let text = letters(text);
        self.sensitive.iter().any(|name| text.contains(name))
    }

    /// Whether `key` holds a sensitive name, or is a typo of one.
    pub(super) fn resemble(&self, key: &str) -> bool {
        let folded = &letters(key);
        self.sensitive.iter().any(|name| match name.len() {
            ..4 => folded.ends_with(name),
            length => {
                let edits = if length < 6 { 1 } else { 2 };
                let near =
                    || length.abs_diff(folded.len()) <= edits && strsim::osa_distance(name, folded) <= edits;
                folded.contains(name) || near()
            }
        })
    }

    /// Whether `text` gives a sensitive name a value, as broken quoting or JSON in a string does.
    pub(super) fn are_assigned_in(&self, text: &str) -> bool {
        text.split_inclusive([':', '=']).filter(|piece| piece.ends_with([':', '='])).any(|piece| {
            let before = piece[..piece.len() - 1].trim_end_matches(|it: char| !it.is_alphanumeric());
            let mut joined = String::new();
            let in_name = |it: char| it.is_alphanumeric() || matches!(it, '_' | '-');
            // A name may be written as up to three words.
            before.rsplit(|it| !in_name(it)).take(3).any(|word| {
                joined.insert_str(0, &letters(word));
                self.sensitive.contains(&joined)
            })
        })
    }

    /// Adds the values that an undeclared member holds under something like a sensitive name.
    pub(super) fn find_secrets(&self, key: &str, value: &Value, secrets: &mut Secrets) {
        match value {
            _ if self.resemble(key) => secrets.add(value, self),
            Value::Object(members) => {
                for (key, member) in members.iter() {
                    self.find_secrets(key, member, secrets);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.find_secrets("", item, secrets);
                }
            }
            _ => {}
        }
    }
}

/// Whether an undeclared key reads as a name. One such as an address or a number may be a value.
pub(super) fn is_name(key: &str) -> bool {
    let digits = key.chars().filter(|character| character.is_numeric()).count();
    let plain = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-' | '$');
    key.len() <= LONGEST_NAME && digits <= 2 && key.chars().all(plain)
}

/// Only the letters and digits, in lower case: looser than the folding by which `parse` matches keys.
pub(super) fn letters(key: &str) -> String {
    key.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
