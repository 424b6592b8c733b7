//! Writing JSON text.

use std::fmt::{self, Write};

use super::{Value, token, vector};

/// Appends `text` as a JSON string, quotes included.
pub fn write_string(text: &str, out: &mut String) {
    out.reserve(text.len() + 2);
    out.push('"');
    let mut at = 0;
    loop {
        let special = vector::next_special(text.as_bytes(), at);
        out.push_str(&text[at..special]);
        match text.as_bytes().get(special) {
            None => break,
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(control) => _ = write!(out, "\\u{control:04x}"),
        }
        at = special + 1;
    }
    out.push('"');
}

/// Appends the valid JSON `text` without the white space between its tokens.
pub fn write_minified(text: &str, out: &mut String) {
    let bytes = text.as_bytes();
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let special = vector::next_special(bytes, at + 1);
                at = token::closing_quote(bytes, special).map_or(bytes.len(), |quote| quote + 1);
            }
            b' ' | b'\n' | b'\t' | b'\r' => {
                out.push_str(&text[copied..at]);
                at = token::skip_space(bytes, at);
                copied = at;
            }
            _ => at += 1,
        }
    }
    out.push_str(&text[copied..]);
}

impl Value {
    /// Appends the value as compact JSON.
    pub fn write(&self, out: &mut String) {
        self.write_indented(None, out);
    }

    fn write_indented(&self, level: Option<usize>, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number.as_str()),
            Self::String(text) => write_string(text, out),
            Self::Array(items) => write_list(['[', ']'], items.iter().map(|item| (None, item)), level, out),
            Self::Object(members) => {
                write_list(['{', '}'], members.iter().map(|(key, value)| (Some(key), value)), level, out);
            }
        }
    }
}

fn write_list<'a>(
    [open, close]: [char; 2],
    entries: impl ExactSizeIterator<Item = (Option<&'a str>, &'a Value)>,
    level: Option<usize>,
    out: &mut String,
) {
    let new_line = |level: Option<usize>, out: &mut String| {
        if let Some(level) = level {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", level));
        }
    };
    let level = level.filter(|_| entries.len() > 0);
    let inner = level.map(|level| level + 1);
    out.push(open);
    for (position, (key, value)) in entries.enumerate() {
        if position > 0 {
            out.push(',');
        }
        new_line(inner, out);
        if let Some(key) = key {
            write_string(key, out);
            out.push_str(if inner.is_some() { ": " } else { ":" });
        }
        value.write_indented(inner, out);
    }
    new_line(level, out);
    out.push(close);
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = String::new();
        self.write_indented(f.alternate().then_some(0), &mut out);
        f.write_str(&out)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
