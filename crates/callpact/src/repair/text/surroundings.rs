//! What the text around a value says about it. Removing that text must not change the call.

use std::ops::Range;

use hashbrown::HashSet;

use super::quoted::closing_quote;
use super::read::{Reader, is_word_character};
use crate::check::{Code, Error, show};
use crate::json::{Path, Value};
use crate::repair::room::Room;
use crate::repair::{ParseOptions, Repair, RepairCode};

/// The attributes with which a tag names a tool, as in `<function=search>`.
const NAMING: [&str; 2] = ["name", "function"];

/// A chosen value in its text.
pub(in crate::repair) struct Surroundings<'a> {
    pub(in crate::repair) text: &'a str,
    pub(in crate::repair) span: &'a Range<usize>,
    pub(in crate::repair) value: &'a Value,
    /// The record of removing all the rest.
    pub(in crate::repair) removals: &'a [Repair],
}

impl Surroundings<'_> {
    /// Refuses a value that its text shows to be something else, or only a part of the call.
    pub(in crate::repair) fn check(
        &self,
        options: &ParseOptions,
        declares: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let fault = |code, expected, actual| Err(Error::new(code, Path::root(), expected, actual));
        if self.removals.is_empty() {
            return Ok(());
        }
        self.callees().try_for_each(|name| options.check_tool(name, Path::root()))?;
        let in_tag = self.attributes().map(|(key, _)| key).find(|key| !NAMING.contains(key) && declares(key));
        if let Some(key) = in_tag.or_else(|| self.member_in_prose(&declares)) {
            let actual = format!("one with {} outside it", show(&Value::from(key)));
            return Err(Error::new(Code::Syntax, Path::root(), "one JSON value with all its keys", actual));
        }
        if self.opens_another_call() {
            return fault(Code::Truncated, "complete output", "cut off at the start of another call");
        }
        if self.is_array_of_the_prose() {
            return fault(Code::Ambiguous, "a JSON array on a line of its own", "brackets inside other text");
        }
        Ok(())
    }

    fn removed(&self, code: RepairCode) -> impl Iterator<Item = &str> {
        self.removals.iter().filter(move |it| it.code == code).filter_map(|it| it.was.as_str())
    }

    fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let words = self.removed(RepairCode::Tag).flat_map(|tag| tag[1..tag.len() - 1].split_whitespace());
        words.filter_map(|word| word.split_once('=')).map(|(key, it)| (key, it.trim_matches(['"', '\''])))
    }

    /// The tools named in tags, and the one in `search({})` or `search[ARGS]{}`.
    fn callees(&self) -> impl Iterator<Item = &str> {
        let before = self.text[..self.span.start].trim_end();
        let head = before.strip_suffix('(').or_else(|| before.strip_suffix("[ARGS]"));
        let called = head.and_then(|head| head.rsplit(|it| !is_word_character(it)).next());
        let named = self.attributes().filter(|(key, _)| NAMING.contains(key)).map(|(_, name)| name);
        named.chain(called).filter(|name| !name.is_empty())
    }

    /// A declared key that the prose gives in quotes and with a value, unless the value has that too.
    fn member_in_prose(&self, declares: impl Fn(&str) -> bool) -> Option<&str> {
        let mut own = None;
        let members = self.removed(RepairCode::Prose).flat_map(|prose| {
            let mut from = 0;
            prose.match_indices(':').filter_map(move |(colon, _)| {
                let key = last_quoted(&prose[std::mem::replace(&mut from, colon + 1)..colon])?;
                Some((key, prose[colon + 1..].trim_start()))
            })
        });
        members.filter(|(key, _)| declares(key)).find_map(|(key, rest)| {
            let scalar = if rest.starts_with(['{', '[']) {
                None
            } else {
                Some(Reader::new(rest, 1, &mut Room::default()).read(0).ok()?.0.value)
            };
            let own = own.get_or_insert_with(|| members_at_any_depth(self.value));
            (!own.contains(&(key, scalar))).then_some(key)
        })
    }

    /// Whether the text ends as in `</tool_call><tool_call>`.
    fn opens_another_call(&self) -> bool {
        let [.., closed, opened] = self.removals else { return false };
        let name = closed.was.as_str().and_then(|tag| tag.strip_prefix("</"));
        opened.code == RepairCode::Tag
            && name.is_some_and(|name| self.text.trim_end().ends_with(&format!("<{name}")))
    }

    /// Whether the value is an index, a citation or a check box, or a term as in `[1, 2] * 3`.
    fn is_array_of_the_prose(&self) -> bool {
        let Some(items) = self.value.as_array() else { return false };
        let before = self.text[..self.span.start].rsplit('\n').next().unwrap_or_default();
        let after = self.text[self.span.end..].lines().next().unwrap_or_default();
        let is_short = matches!(items, [] | [Value::Number(_)]);
        let is_announced = before.trim_end_matches([' ', '`']).ends_with(':');
        let has_words = |side| super::margin::after_markup(side, |_, _| {}).contains(char::is_alphanumeric);
        let goes_on = (after.trim_start().strip_prefix([',', '*', '+']))
            .is_some_and(|next| next.trim_start().starts_with(|first: char| first.is_ascii_digit()));
        let has_prose = self.removed(RepairCode::Prose).next().is_some();
        goes_on || is_short && has_prose && (has_words(after) || has_words(before) && !is_announced)
    }
}

/// The quoted text that `text` ends with.
fn last_quoted(text: &str) -> Option<&str> {
    let is_quote = |character| closing_quote(character).is_some();
    Some(text.trim_end().strip_suffix(is_quote)?.rsplit_once(is_quote)?.1)
}

/// Each key, with its value where that is a scalar.
fn members_at_any_depth(value: &Value) -> HashSet<(&str, Option<Value>)> {
    let (mut found, mut left) = (HashSet::new(), vec![value]);
    while let Some(value) = left.pop() {
        left.extend(value.as_array().into_iter().flatten());
        for (key, member) in value.as_object().into_iter().flat_map(|members| members.iter()) {
            let is_scalar = !matches!(member, Value::Array(_) | Value::Object(_));
            found.insert((key, is_scalar.then(|| member.clone())));
            left.push(member);
        }
    }
    found
}
