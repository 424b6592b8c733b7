//! Strings as models write them.

use super::flaw::{Flaw, Kind};
use super::notation::is_notation;
use super::read::Reader;
use crate::json::{Segment, SyntaxErrorKind, Text, token, vector};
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

/// Whether `text` has a `quote` that is not one of a pair which opens before a word and closes after it.
/// Such text may be the rest of a string whose quotes were not escaped.
pub(super) fn has_stray_quote(text: &str, quote: char) -> bool {
    let mut is_open = false;
    for (at, _) in text.match_indices(quote) {
        if quote == '\'' && between_letters(text, at) {
            continue;
        }
        let follows_word =
            text[..at].ends_with(|it: char| it.is_ascii_alphanumeric() || ")]}>;".contains(it));
        if !is_open && (follows_word || !text[at + 1..].starts_with(|it: char| !it.is_whitespace())) {
            return true;
        }
        is_open = !is_open;
    }
    is_open
}

/// Whether the quote at `at` opens or closes a quotation beside CJK punctuation.
///
/// One that opens must have a word after it: in `["甲"，"乙"]` the comma parts two strings.
fn quotes_cjk_text(text: &str, at: usize, opens: bool) -> bool {
    let is_punctuation = |it: char| "，。、：；！？（）《》【】「」…—".contains(it);
    let (Some(before), Some(after)) = (text[..at].chars().next_back(), text[at..].chars().nth(1)) else {
        return false;
    };
    if opens {
        is_punctuation(before) && after.is_alphanumeric()
    } else {
        is_punctuation(after)
            || (is_punctuation(before) && before != '：' && (after.is_alphanumeric() || after == '"'))
    }
}

/// How the writer of one value treats backslashes. It is judged over all the value's strings.
#[derive(Default)]
pub(super) struct Escaping {
    /// An invalid escape or a raw line break has shown that strings were written as they are.
    is_raw: bool,
    /// There is an escape, other than of a quote, which in a raw string would be two characters.
    has_escape: bool,
    /// White space is escaped between tokens, so all the text may have been escaped once too often.
    pub(super) is_doubled: bool,
    has_escaped_backslash: bool,
}

impl Escaping {
    /// Whether any further escape might give the value two readings.
    pub(super) fn is_irregular(&self) -> bool {
        self.is_raw || self.is_doubled
    }

    pub(super) fn has_two_readings(&self) -> bool {
        (self.is_raw && self.has_escape) || (self.is_doubled && self.has_escaped_backslash)
    }
}

/// What a string held that JSON does not allow.
#[derive(Clone, Copy, Default)]
pub(super) struct StringRepairs {
    quotes: bool,
    control: bool,
    invalid_escape: bool,
    inner_quote: bool,
}

impl StringRepairs {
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
    pub(super) fn string(&mut self, open: char, close: char) -> Result<(Text, StringRepairs), Flaw> {
        let (text, bytes, start) = (self.text, self.text.as_bytes(), self.at);
        let mut repairs = StringRepairs { quotes: open != '"', ..StringRepairs::default() };
        let mut content = Text::default();
        let (mut inner_quotes, mut must_pair) = (0_usize, false);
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
                    repairs.invalid_escape |= end == at;
                    // A writer that escapes has no need to escape `"` between single quotes.
                    if meaning == '"' && close == '\'' {
                        return Err(Kind::MixedEscapes.at(start));
                    }
                    self.escaping.is_raw |= end == at;
                    self.escaping.has_escape |= end > at && !matches!(bytes[at], b'"' | b'\'');
                    self.escaping.has_escaped_backslash |= end > at && meaning == '\\';
                    content.push(meaning);
                    at = end;
                    continue;
                }
                _ if may_end && between_letters(text, special) => inner_quotes += 1,
                '"' if close == '"' && quotes_cjk_text(text, special, inner_quotes.is_multiple_of(2)) => {
                    inner_quotes += 1;
                    must_pair = true;
                }
                _ if character == close => break,
                _ if may_end => return Err(Kind::BareQuote.at(special)),
                _ => {
                    repairs.control |= character < ' ';
                    self.escaping.is_raw |= matches!(character, '\n' | '\r');
                }
            }
            content.push(character);
        }
        self.at = at;
        repairs.inner_quote = inner_quotes > 0;
        self.has_single_quotes |= open == '\'';
        // In a list, two bare quotes may end one item and start the next, with a word for a comma.
        let is_item = matches!(self.path.last(), Some(Segment::Index(_)));
        let may_be_two_items = is_item && inner_quotes > 1 && matches!(close, '"' | '”');
        if may_be_two_items || (must_pair && !inner_quotes.is_multiple_of(2)) {
            return Err(Kind::BareQuote.at(start));
        }
        if repairs.control && may_end_in_other_quote(&text[start + open.len_utf8()..at], close) {
            return Err(Kind::BareQuote.at(start));
        }
        if repairs.invalid_escape && !is_notation(&content, self.path.last()) {
            return Err(Kind::ForeignEscape.at(start));
        }
        if self.escaping.has_two_readings() {
            return Err(Kind::MixedEscapes.at(start));
        }
        Ok((content, repairs))
    }
}

/// Whether a line of a string ends as a member does, with a comma after a lone quote of another kind than `close`.
/// The writer may have closed the string with that quote, so that the lines after it are further members.
fn may_end_in_other_quote(written: &str, close: char) -> bool {
    written.lines().filter_map(|line| line.trim_end().strip_suffix(',')).any(|line| {
        match line.chars().next_back().filter(|&last| last != close) {
            Some(quote @ ('"' | '\'')) => {
                line.match_indices(quote).filter(|(at, _)| !between_letters(line, *at)).count() % 2 == 1
            }
            Some('”') => !line.contains('“'),
            Some('’') => !line.contains('‘'),
            _ => false,
        }
    })
}

/// The next backslash, control character or possible quote. Curly quotes start with 0xE2.
fn next_special(bytes: &[u8], from: usize) -> usize {
    let special =
        |&byte: &u8| (byte == b'"') | (byte == b'\'') | (byte == b'\\') | (byte < 0x20) | (byte == 0xE2);
    // A test of a whole block with no early exit is compiled to vector instructions.
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |found, byte| found | special(byte));
    let from = from + 16 * bytes[from..].as_chunks().0.iter().take_while(is_plain).count();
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
        _ if keeps_backslash(&bytes[at + 1..]) => Ok(('\\', at + 1)),
        _ => Err(Kind::ForeignEscape.at(at)),
    }
}

/// Whether a backslash before this is known to be meant as itself, as in a path, a pattern or TeX.
///
/// Elsewhere it may be an escape of Python, JavaScript, a shell or Markdown: `\xe9`, `\033`, `\$`, `\_`.
fn keeps_backslash(after: &[u8]) -> bool {
    let are_hex =
        |digits: &[u8], count| digits.get(..count).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
    match after {
        [b'x', digits @ ..] => !are_hex(digits, 2),
        [b'U', digits @ ..] => !are_hex(digits, 8),
        [b'u' | b'N', b'{', ..]
        | [b'u', b'0'..=b'9', ..]
        | [b'0', ..]
        | [b'1'..=b'3', b'0'..=b'7', b'0'..=b'7', ..] => false,
        [b'a' | b'e' | b'v', next, ..] => next.is_ascii_alphabetic(),
        [first, ..] => {
            first.is_ascii_alphanumeric() || !first.is_ascii() || b".()[]{}+*?^|- ".contains(first)
        }
        [] => true,
    }
}
