//! The tokens of an expression.

use std::borrow::Cow;

use super::Comparator;
use super::fault::{Built, DefinitionFault, DefinitionSite, in_backticks};

/// A place in an expression.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    /// The whole expression. It has no span if the expression is inside a key.
    origin: DefinitionSite,
}

/// The ASCII characters of names and numbers.
const WORD_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// Whether an alias or a parameter can be called `text`.
pub(super) fn is_name(text: &str) -> bool {
    let mut cursor = Tokens::new(text, DefinitionSite::default());
    !cursor.at_number() && !text.is_empty() && cursor.word().len() == text.len() && text != "keyof"
}

/// The first comma that is outside all brackets, quotes and patterns.
pub(super) fn top_level_comma(text: &str) -> Option<usize> {
    let (mut cursor, mut depth) = (Tokens::new(text, DefinitionSite::default()), 0_usize);
    while let Some(byte) = cursor.peek() {
        match byte {
            b',' if depth == 0 => return Some(cursor.at),
            b'\'' | b'"' | b'`' | b'/' => _ = cursor.enclosed().ok()?,
            b'<' | b'>' if cursor.limit_ahead() => _ = cursor.comparator(),
            b'|' if cursor.eat("|>") => {}
            _ => {
                depth = depth.saturating_sub(usize::from(byte == b'>')) + usize::from(byte == b'<');
                cursor.at = text.ceil_char_boundary(cursor.at + 1);
            }
        }
    }
    None
}

impl<'a> Tokens<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, origin: DefinitionSite) -> Self {
        Self { text, at: 0, origin }
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Passes white space and shows the next byte.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'..0x80 => return Some(byte),
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                0x80.. if self.skip_wide_space() => {}
                byte => return Some(byte),
            }
        }
    }

    #[cold]
    fn skip_wide_space(&mut self) -> bool {
        let before = self.at;
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        self.at > before
    }

    /// Passes white space and gives the offset of the next token.
    #[inline(always)]
    pub(super) fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// Reads `token` if it comes next.
    #[inline(always)]
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Reads a `|` that is not part of `|>`.
    #[inline(always)]
    pub(super) fn eat_bar(&mut self) -> bool {
        self.peek() == Some(b'|') && !self.rest().starts_with(b"|>") && self.eat("|")
    }

    /// The bytes from `start` to the last token that was read.
    #[inline]
    pub(super) fn since(&self, start: usize) -> DefinitionSite {
        let spaces =
            self.text.as_bytes()[start..self.at].iter().rev().take_while(|it| it.is_ascii_whitespace());
        DefinitionSite { span: self.origin.span.map(|_| (start, self.at - spaces.count())), ..self.origin }
    }

    /// The mistake that the next token is not `wanted`.
    #[cold]
    pub(super) fn expected(&mut self, wanted: &str) -> DefinitionFault {
        let start = self.start();
        if self.word().is_empty() {
            self.at = self.text.ceil_char_boundary(start + 1);
        }
        let found = if start == self.text.len() {
            "the end".into()
        } else {
            in_backticks(&self.text[start..self.at])
        };
        self.since(start).fault(format!("expected {wanted}, found {found}"))
    }

    /// Reads a name or a number; nothing if neither comes next.
    #[inline(always)]
    pub(super) fn word(&mut self) -> &'a str {
        let start = self.at;
        loop {
            self.at += self.rest().iter().take_while(|&&byte| WORD_BYTES[usize::from(byte)]).count();
            if self.rest().first().is_none_or(u8::is_ascii) {
                return &self.text[start..self.at];
            }
            match self.text[self.at..].chars().next().filter(|letter| letter.is_alphanumeric()) {
                Some(letter) => self.at += letter.len_utf8(),
                None => return &self.text[start..self.at],
            }
        }
    }

    #[inline(always)]
    pub(super) fn at_number(&mut self) -> bool {
        matches!(self.peek(), Some(b'0'..=b'9' | b'-' | b'.'))
    }

    /// Whether a host language's literal comes next: `10n`, `d'2030-01-01'` or `x/re/`.
    #[inline(always)]
    pub(super) fn at_foreign_literal(&mut self) -> bool {
        match self.peek() {
            Some(b'd') => matches!(self.rest().get(1), Some(b'\'' | b'"')),
            Some(b'x') => self.rest().get(1) == Some(&b'/'),
            Some(b'0'..=b'9' | b'-') => {
                let mut after_digits = self.rest()[1..].iter().skip_while(|it| it.is_ascii_digit());
                after_digits.next() == Some(&b'n')
                    && !after_digits.next().is_some_and(u8::is_ascii_alphanumeric)
            }
            _ => false,
        }
    }

    /// Reads the literal that [`at_foreign_literal`](Self::at_foreign_literal) saw.
    pub(super) fn foreign_literal(&mut self) -> Built<&'a str> {
        let start = self.at;
        match self.word().as_bytes() {
            b"d" | b"x" => _ = self.enclosed()?,
            b"0n" => {}
            [b'0', ..] | [b'-', b'0', ..] => return Err(self.misspelt(start, &self.text[start..self.at])),
            _ => {}
        }
        Ok(&self.text[start..self.at])
    }

    /// Reads a number in its shortest plain spelling.
    #[inline(always)]
    pub(super) fn number(&mut self) -> Built<&'a str> {
        if !self.at_number() {
            return Err(self.expected("a number"));
        }
        let (start, word) = (self.at, self.word());
        let digits = word.strip_prefix('-').unwrap_or(word).as_bytes();
        let (whole, tail) = digits.split_at(digits.iter().take_while(|it| it.is_ascii_digit()).count());
        let plain_tail = match tail {
            [] => word != "-0",
            [b'.', fraction @ .., b'1'..=b'9'] => fraction.iter().all(u8::is_ascii_digit),
            _ => false,
        };
        if plain_tail && matches!(whole, [b'0'] | [b'1'..=b'9', ..]) {
            return Ok(word);
        }
        Err(self.misspelt(start, word))
    }

    #[cold]
    fn misspelt(&self, start: usize, word: &str) -> DefinitionFault {
        let plain =
            word.parse::<f64>().ok().filter(|it| it.abs() < 1e15).map(|it| format!("write `{}`", it + 0.0));
        self.since(start)
            .fault(format!("{} is not a number in its shortest plain spelling", in_backticks(word)))
            .maybe_hint(plain)
    }

    #[inline(always)]
    pub(super) fn comparator(&mut self) -> Option<Comparator> {
        self.peek()?;
        let (comparator, length) = match self.rest() {
            [b'<', b'=', ..] => (Comparator::AtMost, 2),
            [b'<', ..] => (Comparator::Below, 1),
            [b'>', b'=', ..] => (Comparator::AtLeast, 2),
            [b'>', ..] => (Comparator::Above, 1),
            [b'=', b'=', ..] => (Comparator::Exactly, 2),
            _ => return None,
        };
        self.at += length;
        Some(comparator)
    }

    /// Whether a comparator and a limit come next, and not the bracket of a generic.
    pub(super) fn limit_ahead(&self) -> bool {
        let mut ahead = self.clone();
        ahead.comparator().is_some() && (ahead.at_number() || ahead.at_foreign_literal())
    }

    /// Reads the quotes or slashes that start here, and gives what is between them as it is written.
    #[inline(always)]
    pub(super) fn enclosed(&mut self) -> Built<&'a str> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let (mut at, mut in_class) = (start + 1, false);
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'\\' => at += 1,
                b'[' | b']' if bytes[start] == b'/' => in_class = byte == b'[',
                _ if byte == bytes[start] && !in_class => {
                    self.at = at + 1;
                    return Ok(&self.text[start + 1..at]);
                }
                _ => {}
            }
            at += 1;
        }
        self.at = bytes.len();
        Err(self.since(start).fault(format!("this {} is never closed", char::from(bytes[start]))))
    }

    /// Reads a string literal. A backslash escapes the quote and itself, and is otherwise kept.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Built<Cow<'a, str>> {
        let quote = char::from(self.rest()[0]);
        let written = self.enclosed()?;
        if !written.bytes().any(|byte| byte == b'\\') {
            return Ok(written.into());
        }
        let (mut text, mut characters) = (String::new(), written.chars().peekable());
        while let Some(character) = characters.next() {
            let escaped = characters.next_if(|&next| character == '\\' && (next == quote || next == '\\'));
            text.push(escaped.unwrap_or(character));
        }
        Ok(text.into())
    }
}
