//! Keeping other people's text from acting on a terminal.
//!
//! Escapes take JSON's form, `\u001b`, so that escaped JSON still means the same value.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` for one line: every control character is escaped, line ends too.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, acts_on_terminal)
}

/// `text` with its line feeds and tabs, and every other control character escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |character| acts_on_terminal(character) && !matches!(character, '\n' | '\t'))
}

/// Control characters, and those that reorder or break a line.
fn acts_on_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            _ if !is_unsafe(character) => escaped.push(character),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ => _ = write!(escaped, "\\u{:04x}", u32::from(character)),
        }
    }
    Cow::Owned(escaped)
}
