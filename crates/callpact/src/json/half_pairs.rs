//! Records whose strings hold half a surrogate pair, as JavaScript writes an emoji that was cut in two.

use std::borrow::Cow;

use super::{Scanner, Span};

/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// The JSON text `json` with each half of a surrogate pair written so that its string holds the escape itself.
///
/// No Rust string can hold such a half. Keeping its escape loses nothing, and a model's text that has one inside a
/// value is still refused when it is parsed, where a replacement character would pass as a changed value.
pub fn keep_half_pairs(json: &str) -> Cow<'_, str> {
    let unit =
        |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok();
    let (mut kept, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(distance) = json.as_bytes().iter().skip(at).position(|&byte| byte == b'\\') {
        at += distance;
        match (unit(at), unit(at + ESCAPE_BYTES)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += ESCAPE_BYTES,
            (Some(0xD800..0xE000), _) => {
                kept.extend([&json[copied..at], "\\"]);
                copied = at;
            }
            _ => {}
        }
        at += 2;
    }
    if kept.is_empty() { Cow::Borrowed(json) } else { Cow::Owned(kept + &json[copied..]) }
}

/// The model's text in the member `key` of a record: what a string holds, with its halves of pairs kept as escapes, or
/// the JSON of an object or array as it is written.
pub fn text_with_half_pairs(record: &str, key: &str) -> Option<String> {
    let record = Span::read(record.as_bytes(), 1).ok()?;
    let json = record[key].json().ok()??;
    if !record[key].is_string() {
        return Some(json.into());
    }
    Scanner::new(&keep_half_pairs(json)).string().ok().map(Cow::into_owned)
}
