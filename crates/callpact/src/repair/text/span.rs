//! What can still be told about bracketed text that does not parse.

use super::quoted::{between_letters, closing_quote};
use super::read::{is_word_character, word};
use super::thinking::Thinking;

/// Where the bracket at `start` is closed, or where a think-block's end cuts it off.
pub(super) fn end(text: &str, start: usize) -> Option<usize> {
    let mut depth = 0_usize;
    // A quote opens a string only where a key or value can start, as prose has apostrophes.
    let mut value_may_start = false;
    let mut characters = text[start..].char_indices().map(|(at, character)| (start + at, character));
    while let Some((at, character)) = characters.next() {
        match character {
            '{' | '[' => depth += 1,
            '}' | ']' if depth == 1 => return Some(at + 1),
            '}' | ']' => depth -= 1,
            '<' if matches!(Thinking::at(&text[at..]), Some(Thinking::Ends(_))) => return Some(at),
            _ if value_may_start && let Some(close) = closing_quote(character) => loop {
                match characters.next()? {
                    (_, '\\') => _ = characters.next(),
                    (at, inner) if inner == close && !between_letters(text, at) => break,
                    _ => {}
                }
            },
            _ if character.is_whitespace() => continue,
            _ => {}
        }
        value_may_start = matches!(character, '{' | '[' | ',' | ':');
    }
    None
}

pub(super) fn starts_with_quote(text: &str) -> bool {
    text.chars().next().and_then(closing_quote).is_some()
}

/// Whether `text`, which starts with a bracket, is meant as a value and not as prose.
pub(super) fn is_meant_as_value(text: &str) -> bool {
    let mut inner = text[1..].trim_start();
    while let Some(rest) = ["\\n", "\\r", "\\t"].iter().find_map(|space| inner.strip_prefix(space)) {
        inner = rest.trim_start();
    }
    starts_with_quote(inner)
        || inner.starts_with(['{', '['])
        || inner.starts_with("\\\"")
        || inner.starts_with("\\\\")
        || inner.starts_with("//")
        || inner.starts_with("/*")
        || (text.starts_with('{') && leading_key(inner).is_some())
}

/// Whether the bracket that `text` starts with, which is never closed, is known to belong to prose:
/// it opens an interval such as `[0, 1)`, or only words follow it. Any other may hold what comes next.
pub(super) fn may_stay_open(text: &str) -> bool {
    let inner = text[1..].split(['{', '[', '\n']).next().unwrap_or_default();
    let is_interval = inner.split_once(')').is_some_and(|(bounds, _)| !bounds.contains(['(', '"', '\'']));
    let is_words = inner.contains(char::is_alphabetic)
        && inner.contains(' ')
        && !inner.contains(['"', '=', ',', '(', '\\']);
    !is_meant_as_value(text) && (is_interval || is_words)
}

/// The key that `text` starts with, in quotes or bare, and what follows its colon or equals sign.
pub(super) fn leading_key(text: &str) -> Option<(&str, &str)> {
    let mut characters = text.chars();
    let (key, rest) = match closing_quote(characters.next()?) {
        Some(close) => characters.as_str().split_once(close)?,
        None => Some(text.split_at(word(text).len())).filter(|(key, _)| !key.is_empty())?,
    };
    Some((key, rest.trim_start().strip_prefix([':', '='])?.trim_start()))
}

/// Everything in `text` that stands where a key would: before a colon or an equals sign.
pub(in crate::repair) fn keys_in(text: &str) -> impl Iterator<Item = &str> {
    let is_quote = |character| closing_quote(character).is_some() || character == '\\';
    text.split_inclusive([':', '=', '：']).filter_map(move |piece| {
        let before = piece.strip_suffix([':', '=', '：'])?.trim_end();
        let unquoted = before.trim_end_matches(is_quote);
        if unquoted.len() < before.len() {
            unquoted.rsplit(is_quote).next()
        } else {
            before.rsplit(|character| !is_word_character(character)).next()
        }
    })
}
