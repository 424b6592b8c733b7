//! Finding a sensitive value where a model has repeated it.

use aho_corasick::Input;
use aho_corasick::automaton::Automaton as _;
use aho_corasick::nfa::noncontiguous::NFA;

use super::names::Names;
use crate::Value;

/// Shorter values occur by chance, and would mask everything.
const SHORTEST: usize = 4;
/// Up to this many values are looked for one by one, which beats building an automaton.
const FEW: usize = 8;
/// A longer value is recognised by its start, which bounds the automaton.
const LONGEST: usize = 64;

/// The strings and numbers that were masked in one call, in lower case.
#[derive(Default)]
pub(super) struct Secrets {
    texts: Vec<String>,
    automaton: Option<NFA>,
}

impl Secrets {
    /// Adds all that `value` holds. The keys of a map are part of that, and declared keys are not.
    pub(super) fn add(&mut self, value: &Value, names: &Names) {
        match value {
            Value::String(text) => self.add_text(text.trim()),
            Value::Number(number) => self.add_text(number.as_str()),
            Value::Array(items) => {
                for item in items {
                    self.add(item, names);
                }
            }
            Value::Object(members) => {
                for (key, member) in members.iter() {
                    if !names.is_declared(key) {
                        self.add_text(key);
                    }
                    self.add(member, names);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    pub(super) fn add_text(&mut self, text: &str) {
        // Two characters of a script without letters can be a name, so that bytes are counted.
        if text.len() >= SHORTEST && !text.starts_with(super::MASK) {
            self.texts.push(text[..text.floor_char_boundary(LONGEST)].to_lowercase());
            self.automaton = None;
        }
    }

    /// Gets ready for searching.
    pub(super) fn index(&mut self) {
        self.texts.sort_unstable();
        self.texts.dedup();
        if self.texts.len() > FEW {
            self.automaton = NFA::builder().prefilter(false).build(&self.texts).ok();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub(super) fn are_in_text(&self, text: &str) -> bool {
        if self.is_empty() || text.len() < SHORTEST || text == super::MASK {
            return false;
        }
        let text = text.to_lowercase();
        match &self.automaton {
            Some(automaton) => !matches!(automaton.try_find(&Input::new(&text)), Ok(None)),
            None => self.texts.iter().any(|secret| text.contains(secret)),
        }
    }

    pub(super) fn are_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.are_in_text(text),
            Value::Number(number) => self.are_in_text(number.as_str()),
            Value::Array(items) => items.iter().any(|item| self.are_in(item)),
            Value::Object(members) => {
                members.iter().any(|(key, it)| self.are_in_text(key) || self.are_in(it))
            }
            Value::Null | Value::Bool(_) => false,
        }
    }
}
