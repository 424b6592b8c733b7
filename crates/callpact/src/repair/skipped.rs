//! The parts of a value that were not read, because the single pass had passed them.
//!
//! An *outline* is a [`Value`] with a placeholder for each such part. A placeholder is the part's position in the
//! list of them, written as a number with a leading zero. JSON has no such number, so no input can pass for one,
//! and no text that holds one is accepted.

use std::borrow::Cow;
use std::ops::Range;

use compact_str::format_compact;

use crate::json::{MAX_DEPTH, Number, Scanner, Value, write_string};

/// One value, or several items of an array in a row. It is strict JSON.
///
/// As the value of a member it is never blank, nor a word that the value stage knows.
#[derive(Clone, Debug)]
pub(super) struct SkippedPart {
    pub(super) span: Range<usize>,
    /// How many values it has.
    pub(super) count: usize,
    /// Whether any of them is an array.
    pub(super) has_array: bool,
    /// Whether they are all known to fit their place as they are.
    pub(super) is_clean: bool,
}

/// The skipped parts of one outline.
#[derive(Clone, Debug, Default)]
pub(super) struct SkippedParts(Vec<SkippedPart>);

impl SkippedParts {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &SkippedPart> {
        self.0.iter()
    }

    /// Keeps `part`, and gives its placeholder.
    pub(super) fn add(&mut self, part: SkippedPart) -> Value {
        self.0.push(part);
        Number::known(&format_compact!("0{}", self.0.len() - 1)).into()
    }

    /// The part that `value` stands for, if it is a placeholder.
    #[inline]
    pub(super) fn get(&self, value: &Value) -> Option<&SkippedPart> {
        let position = value.as_number()?.as_str().strip_prefix('0')?;
        self.0.get(position.parse::<usize>().ok()?)
    }

    /// Whether `value` is a placeholder, or holds one at any depth.
    pub(super) fn occur_in(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.occur_in(item)),
            Value::Object(members) => members.values().any(|member| self.occur_in(member)),
            _ => self.get(value).is_some(),
        }
    }

    /// The value that `outline`, which was read from `text`, stands for.
    pub(super) fn filled(&self, mut outline: Value, text: &str) -> Value {
        if !self.is_empty() {
            self.fill(&mut outline, text);
        }
        outline
    }

    fn fill(&self, outline: &mut Value, text: &str) {
        match outline {
            Value::Array(items) => {
                for mut item in std::mem::take(items) {
                    if let Some(part) = self.get(&item) {
                        items.extend(part.values(text));
                    } else {
                        self.fill(&mut item, text);
                        items.push(item);
                    }
                }
            }
            Value::Object(members) => {
                for (_, member) in members.iter_mut() {
                    self.fill(member, text);
                }
            }
            _ => {
                if let Some(value) = self.get(outline).and_then(|part| part.values(text).next()) {
                    *outline = value;
                }
            }
        }
    }

    /// The same value as strict JSON. The skipped parts are copied from `text` as they are.
    pub(super) fn json<'t>(&self, outline: &Value, text: &'t str) -> Cow<'t, str> {
        if let Some(part) = self.get(outline) {
            return text[part.span.clone()].into();
        }
        let mut json = String::with_capacity(text.len() + text.len() / 16);
        self.write(outline, text, &mut json);
        json.into()
    }

    fn write(&self, outline: &Value, text: &str, out: &mut String) {
        match outline {
            Value::Array(items) => {
                out.push('[');
                for (position, item) in items.iter().enumerate() {
                    out.push_str(if position > 0 { "," } else { "" });
                    self.write(item, text, out);
                }
                out.push(']');
            }
            Value::Object(members) => {
                out.push('{');
                for (position, (key, member)) in members.iter().enumerate() {
                    out.push_str(if position > 0 { "," } else { "" });
                    write_string(key, out);
                    out.push(':');
                    self.write(member, text, out);
                }
                out.push('}');
            }
            _ => match self.get(outline) {
                Some(part) => out.push_str(&text[part.span.clone()]),
                None => outline.write(out),
            },
        }
    }
}

impl SkippedPart {
    fn values(&self, text: &str) -> impl Iterator<Item = Value> {
        let mut scanner = Scanner::starting_at(text, self.span.start);
        (0..self.count).map(move |position| {
            // The single pass has read these values and the commas between them, so that this cannot fail.
            if position > 0 {
                _ = scanner.more(b']');
            }
            scanner.value(MAX_DEPTH).unwrap_or_default()
        })
    }
}
