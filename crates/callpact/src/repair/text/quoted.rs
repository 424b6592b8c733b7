//! Strings as models write them.

use super::flaw::{Flaw, Kind};
use super::read::Reader;
use crate::json::{SyntaxErrorKind, Text, token, vector};
use crate::repair::RepairCode;

/// The quote that ends a string which `open` starts.
pub(super) fn closing_quote(open: char) -> Option<char> {
    match open {
        '"' | '\'' => Some(open),
        '“' | '”' => Some('”'),
        '‘' | '’' => Some('’'),
        _ => None,
    }
}

/// Whether the character at `at` has a letter on each side.
pub(super) fn between_letters(text: &str, at: usize) -> bool {
    text[at..].chars().nth(1).is_some_and(char::is_alphabetic) && text[..at].ends_with(char::is_alphabetic)
}

/// What a string held that JSON does not allow.
#[derive(Clone, Copy, Default)]
pub(super) struct Liberties {
    quotes: bool,
    control: bool,
    invalid_escape: bool,
    inner_quote: bool,
}

impl Liberties {
    pub(super) fn codes(self) -> impl Iterator<Item = RepairCode> {
        [
            (self.quotes, RepairCode::Quotes),
            (self.control, RepairCode::ControlCharacter),
            (self.invalid_escape, RepairCode::InvalidEscape),
            (self.inner_quote, RepairCode::InnerQuote),
        ]
        .into_iter()
        .filter_map(|(taken, code)| taken.then_some(code))
    }
}

impl Reader<'_> {
    /// Reads the string that the quote `open` starts here and `close` ends.
    pub(super) fn string(&mut self, open: char, close: char) -> Result<(Text, Liberties), Flaw> {
        let (text, bytes, start) = (self.text, self.text.as_bytes(), self.at);
        let mut liberties = Liberties { quotes: open != '"', ..Liberties::default() };
        let mut content = Text::default();
        let mut valid_escape = false;
        let mut at = start + open.len_utf8();
        loop {
            let special = if open == '"' { vector::next_special(bytes, at) } else { next_special(bytes, at) };
            let Some(character) = text[special..].chars().next() else {
                return Err(Kind::CUT_OFF.at(text.len()));
            };
            if content.is_empty() {
                content = Text::new(&text[at..special]);
            } else {
                content.push_str(&text[at..special]);
            }
            at = special + character.len_utf8();
            // In curly quotes, a second opening quote or a straight one may be the end as well.
            let may_end =
                character == close || matches!((close, character), ('”', '“' | '"') | ('’', '‘' | '\''));
            match character {
                '\\' => {
                    let (meaning, end) = escape(text, special, close)?;
                    liberties.invalid_escape |= end == at;
                    valid_escape |= end > at && !matches!(bytes[at], b'"' | b'\'');
                    content.push(meaning);
                    at = end;
                    continue;
                }
                _ if may_end && between_letters(text, special) => liberties.inner_quote = true,
                _ if character == close => break,
                _ if may_end => return Err(Kind::BareQuote.at(special)),
                _ => liberties.control |= character < ' ',
            }
            content.push(character);
        }
        self.at = at;
        if liberties.invalid_escape && valid_escape {
            return Err(Kind::MixedEscapes.at(start));
        }
        Ok((content, liberties))
    }
}

/// The next backslash, control character or possible quote. Curly quotes start with 0xE2.
fn next_special(bytes: &[u8], from: usize) -> usize {
    let special = |byte: &u8| matches!(byte, b'"' | b'\'' | b'\\' | ..0x20 | 0xE2);
    bytes[from..].iter().position(special).map_or(bytes.len(), |length| from + length)
}

/// What the backslash at `at` stands for, and the offset after it. An invalid escape is a backslash.
fn escape(text: &str, at: usize, close: char) -> Result<(char, usize), Flaw> {
    let bytes = text.as_bytes();
    let half_a_pair = || matches!(bytes.get(at + 1..at + 6), Some([b'u', hex @ ..]) if hex.iter().all(u8::is_ascii_hexdigit));
    match (token::escape(bytes, at), bytes.get(at + 1)) {
        (Ok(valid), _) => Ok(valid),
        (_, Some(b'\'')) if matches!(close, '\'' | '’') => Ok(('\'', at + 2)),
        (_, Some(b'\'')) => Err(Kind::EscapedApostrophe.at(at)),
        (Err(error), _) if error.kind == SyntaxErrorKind::UnexpectedEnd || half_a_pair() => Err(error.into()),
        _ if is_foreign_escape(&bytes[at + 1..], close) => Err(Kind::ForeignEscape.at(at)),
        (Err(_), _) => Ok(('\\', at + 1)),
    }
}

/// Whether Python or JavaScript would read a character here. In JSON's quotes, `\x41` is a pattern's.
fn is_foreign_escape(after_backslash: &[u8], close: char) -> bool {
    let (digits, count) = match after_backslash {
        [b'x', digits @ ..] if close != '"' => (digits, 2),
        [b'U', digits @ ..] => (digits, 8),
        [b'u', b'{', digits @ ..] => (digits, 1),
        _ => return false,
    };
    digits.get(..count).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
}
