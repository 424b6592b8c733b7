//! Literals in Python's spelling and in Gemma's, rewritten as JSON text.

use super::cursor::Cursor;
use super::flaw::Flaw;
use crate::json::{token, write_string};

/// The marks that Gemma 4 and FunctionGemma put on both sides of a string.
pub(super) const GEMMA_STRING_MARKS: [&str; 2] = ["<|\"|>", "<escape>"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Python,
    /// Python's, with bare keys and with strings between marks.
    Gemma,
}

/// Reads `key=value, …)`, which follows the opening bracket of a call in Python.
pub(super) fn python_keywords(cursor: &mut Cursor) -> Result<String, Flaw> {
    LiteralReader::read(cursor, Dialect::Python, |reader, depth| {
        let member = |reader: &mut LiteralReader| {
            let key = reader.cursor.name();
            reader.cursor.space();
            if key.is_empty() || !reader.cursor.eat("=") {
                return Err(if reader.cursor.hit_end { Flaw::CutOff } else { Flaw::Positional });
            }
            write_string(key, &mut reader.json);
            reader.json.push(':');
            reader.value(depth)
        };
        reader.sequence(")", ['{', '}'], member).map(drop)
    })
}

/// Reads one value in Gemma's spelling.
pub(super) fn gemma_value(cursor: &mut Cursor) -> Result<String, Flaw> {
    LiteralReader::read(cursor, Dialect::Gemma, |reader, depth| reader.value(depth))
}

/// The JSON of the cursor's text, if all of that is one literal of Python.
pub(super) fn whole_python(mut cursor: Cursor) -> Option<String> {
    let json = LiteralReader::read(&mut cursor, Dialect::Python, |reader, depth| reader.value(depth)).ok()?;
    cursor.rest().trim().is_empty().then_some(json)
}

struct LiteralReader<'c, 't> {
    cursor: &'c mut Cursor<'t>,
    dialect: Dialect,
    json: String,
    /// An invalid escape or a raw line break has shown that the writer does not escape, as LFM does not.
    is_raw: bool,
    has_escape: bool,
}

impl<'c, 't> LiteralReader<'c, 't> {
    fn read(
        cursor: &'c mut Cursor<'t>,
        dialect: Dialect,
        read: impl FnOnce(&mut Self, usize) -> Result<(), Flaw>,
    ) -> Result<String, Flaw> {
        let depth = cursor.tools.limits().depth();
        let mut reader = Self { cursor, dialect, json: String::new(), is_raw: false, has_escape: false };
        read(&mut reader, depth)?;
        if reader.is_raw && reader.has_escape { Err(Flaw::UnclearEscape) } else { Ok(reader.json) }
    }

    fn not_literal(&self) -> Flaw {
        if self.cursor.hit_end { Flaw::CutOff } else { Flaw::NotLiteral }
    }

    /// Reads items up to `close`, writes them between `brackets`, and says whether they are only one with no
    /// comma after it.
    fn sequence(
        &mut self,
        close: &str,
        brackets: [char; 2],
        mut item: impl FnMut(&mut LiteralReader) -> Result<(), Flaw>,
    ) -> Result<bool, Flaw> {
        self.json.push(brackets[0]);
        let (mut items, mut commas) = (0_usize, 0_usize);
        loop {
            self.cursor.space();
            if self.cursor.eat(close) {
                self.json.push(brackets[1]);
                return Ok((items, commas) == (1, 0));
            }
            if commas < items {
                return Err(self.not_literal());
            }
            self.json.push_str(if items > 0 { "," } else { "" });
            item(self)?;
            items += 1;
            self.cursor.space();
            commas += usize::from(self.cursor.eat(","));
        }
    }

    fn value(&mut self, depth: usize) -> Result<(), Flaw> {
        self.cursor.space();
        let Some(open) = self.cursor.eat_any(&["[", "(", "{"]) else {
            return if self.string()? { Ok(()) } else { self.scalar() };
        };
        let depth = depth.checked_sub(1).ok_or(Flaw::TooDeep)?;
        match open {
            "[" => self.sequence("]", ['[', ']'], |reader| reader.value(depth)).map(drop),
            "{" => self.sequence("}", ['{', '}'], |reader| reader.member(depth)).map(drop),
            // `(1)` is a number to Python, and perhaps a tuple to the model.
            _ if self.sequence(")", ['[', ']'], |reader| reader.value(depth))? => Err(Flaw::NotLiteral),
            _ => Ok(()),
        }
    }

    fn member(&mut self, depth: usize) -> Result<(), Flaw> {
        if !self.string()? {
            let key = self.cursor.run(|byte| !b":,{}[]<>\"'\n".contains(&byte)).trim_end();
            if self.dialect == Dialect::Python || key.is_empty() {
                return Err(self.not_literal());
            }
            write_string(key, &mut self.json);
        }
        self.cursor.expect(":")?;
        self.json.push(':');
        self.value(depth)
    }

    fn scalar(&mut self) -> Result<(), Flaw> {
        let word = self.cursor.run(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
        let json = match word {
            "True" | "true" => "true",
            "False" | "false" => "false",
            "None" | "null" => "null",
            _ if token::number_end(word.as_bytes(), 0) == Ok(word.len()) => word,
            _ => return Err(self.not_literal()),
        };
        self.json.push_str(json);
        Ok(())
    }

    /// Reads the string that comes next, if one does.
    fn string(&mut self) -> Result<bool, Flaw> {
        if self.dialect == Dialect::Gemma
            && let Some(mark) = self.cursor.eat_any(&GEMMA_STRING_MARKS)
        {
            write_string(self.cursor.until(mark)?, &mut self.json);
            return Ok(true);
        }
        let has_prefix = (self.cursor.sees("r'") || self.cursor.sees("r\"")) && self.cursor.eat("r");
        let Some(quote) = self.cursor.eat_any(&["'''", "\"\"\"", "'", "\""]) else { return Ok(false) };
        let (text, mut content) = (self.cursor.rest(), String::new());
        let mut at = 0;
        while !text[at..].starts_with(quote) {
            let mut characters = text[at..].chars();
            match (characters.next(), characters.next()) {
                (None, _) | (Some('\\'), None) => return Err(self.cursor.open_value()),
                (Some('\\'), Some(next)) if has_prefix => {
                    content.extend(['\\', next]);
                    at += 1 + next.len_utf8();
                }
                (Some('\\'), Some(_)) => {
                    let escaped = self.escape(text, at);
                    let (meaning, end) = escaped.inspect_err(|_| self.cursor.at += at)?;
                    content.push(meaning);
                    at = end;
                }
                (Some(character), _) => {
                    self.is_raw |= character == '\n' && quote.len() == 1;
                    content.push(character);
                    at += character.len_utf8();
                }
            }
        }
        self.cursor.at += at + quote.len();
        write_string(&content, &mut self.json);
        Ok(true)
    }

    /// What the backslash at `at` stands for, and the offset after that.
    fn escape(&mut self, text: &str, at: usize) -> Result<(char, usize), Flaw> {
        let hex = |digits: usize| {
            let code =
                text.get(at + 2..at + 2 + digits).filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))?;
            Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, at + 2 + digits))
        };
        let escaped = match text.as_bytes()[at + 1] {
            quote @ (b'\'' | b'"') => return Ok((char::from(quote), at + 2)),
            // Python and JSON disagree on the first, and the others are more often part of a path or a pattern.
            b'/' | b'a' | b'v' | b'N' | b'\n' | b'0'..=b'7' => None,
            b'x' => hex(2),
            b'U' => hex(8),
            b'\\' | b'n' | b'r' | b't' | b'b' | b'f' | b'u' => token::escape(text.as_bytes(), at).ok(),
            _ => {
                self.is_raw = true;
                return Ok(('\\', at + 1));
            }
        };
        self.has_escape = true;
        escaped.ok_or(Flaw::UnclearEscape)
    }
}
